"""What a user has on disk, and the commands that they run on it."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from mfhodg.datasets.demo._footage import film
from tests.commands import SMALL, run

ACTIONS = ("wipe", "chop", "stir")
TAKES = list(product(ACTIONS, range(1, 7)))
QUICK = ("--desc", "hof", "--recipe", "paper", "--jobs", 1, *SMALL)
# Each takes the data's path next.
COMMANDS = {
    "train": ("train", "-o", "model.npz", *QUICK),
    "benchmark": ("benchmark", "custom", "--out", "out", *QUICK, "--root"),
    "features": ("features", "-o", "out", "--dimensions", 4, *QUICK),
}


def table(header, rows, name="data.csv"):
    """Write a manifest into the working folder."""
    Path(name).write_text("\n".join([header, *rows]) + "\n", "utf-8")
    return name


def footage(script, seed=5):
    """(T, H, W, 3) RGB and (T, H, W) depth."""
    rgb, depth = zip(*film(script, np.random.default_rng(seed)), strict=True)
    return np.stack(rgb), np.stack(depth)


def trained(data, *words):
    """What `train` prints. The model is model.npz."""
    return run(*COMMANDS["train"], data, *words)


def scored(data, *words):
    """The benchmark's scores. Its folder is out."""
    run(*COMMANDS["benchmark"], data, *words)
    return pd.read_csv("out/scores.csv")


def predicted(model, *words):
    return json.loads(run("predict", model, *words, "--format", "json", "--jobs", 1))
