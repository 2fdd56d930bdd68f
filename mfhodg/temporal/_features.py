"""One vector per frame, in the layout that action segmentation code such as MS-TCN reads."""

import json
import re
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from mfhodg._channels import CHANNELS, channels_of
from mfhodg._recipes import Recipe
from mfhodg._settings import flatten
from mfhodg.datasets.clips import Clip, Dataset, Example
from mfhodg.errors import bad_input
from mfhodg.evaluation._metrics import BACKGROUND
from mfhodg.export._files import replacing
from mfhodg.pipeline._encoded import Encoded, Training
from mfhodg.pipeline._inputs import Inputs
from mfhodg.pipeline._model import Linear
from mfhodg.runtime._runner import Job, Results, Runner
from mfhodg.temporal._timeline import by_recording, true_labels
from mfhodg.temporal._windows import sweep

FORMAT_VERSION = 1
MIN_WINDOWS = 1000  # that the projection is fitted on, or 1.25 per dimension if that is more


@dataclass(frozen=True)
class FeatureParams:
    """Everything is fitted on the recordings outside `fold`, which counts from 1."""

    desc: str
    fold: int
    dimensions: int
    window_frames: int
    seed: int


def write_features(
    dataset: Dataset, params: FeatureParams, recipe: Recipe, out: Path, runner: Runner
) -> None:
    groups = by_recording(dataset.examples)
    channels = channels_of(params.desc, recipe.volume.change)
    fold, window_frames = params.fold - 1, params.window_frames
    if CHANNELS[channels[0]].method == "cnn" or any(
        e.clip.events is not None for e in dataset.examples
    ):
        raise bad_input("features", "they are not made from events or by a CNN", "Use RGB or depth")
    _check_folder(out, params.fold)
    tested = np.array([any(example.fold == fold for example in group) for group in groups])
    if tested.all() or (fold and not tested.any()):
        raise bad_input(
            f"fold {fold + 1}", "it leaves nothing to train on, or is not there", "Choose another"
        )
    whole = [replace(group[0].clip, start_frame=0, end_frame=None) for group in groups]
    inputs = Inputs(
        whole, channels, recipe, runner, timed=any(e.clip.is_cut for e in dataset.examples)
    )
    count = max(MIN_WINDOWS, params.dimensions * 5 // 4)
    windows = _windows(inputs, np.flatnonzero(~tested), window_frames, count)
    head = _projection(
        Inputs(windows, channels, recipe, runner),
        channels,
        recipe,
        params.dimensions,
        runner,
        params.seed,
    )
    names, words = _file_names(groups), _words(dataset)
    todo = [
        Job(
            _frame_features,
            partial(tuple, (head, recipe, window_frames, inputs.only(k))),
            {"features": None},
            (k,),
        )
        for k in range(len(groups))
    ]
    for job, results in runner.run("features", todo):
        (k,), values = job.clips, results["features"]["values"]
        with replacing(out / "features" / f"{names[k]}.npy") as draft:
            np.save(draft, values)
        _write_lines(
            out / "groundTruth" / f"{names[k]}.txt",
            [words[n] for n in true_labels(groups[k], values.shape[1])],
        )
    _write_lines(
        out / "mapping.txt", [f"{number} {word}" for number, word in enumerate(words.values())]
    )
    for side, members in (("train", ~tested), ("test", tested)):
        _write_lines(
            out / "splits" / f"{side}.split{fold + 1}.bundle",
            [f"{names[k]}.txt" for k in np.flatnonzero(members)],
        )
    about = {"format_version": FORMAT_VERSION, **asdict(params), "settings": flatten(recipe)}
    _write_lines(out / "features.json", [json.dumps(about, indent=1)])


def _check_folder(out: Path, fold: int) -> None:
    """Features fitted for one fold have seen the others' test subjects, and must not meet their
    split files; nor may they replace features from elsewhere."""
    others = [p for p in out.glob("splits/*.bundle") if not p.name.endswith(f".split{fold}.bundle")]
    foreign = not (out / "features.json").exists() and (out / "mapping.txt").exists()
    if others or foreign:
        raise bad_input(
            out, "it holds another fold's or another program's files", "Choose a new folder"
        )


def _windows(inputs: Inputs, training: np.ndarray, length: int, count: int) -> list[Clip]:
    """Up to `count` windows, spread evenly over the training recordings."""
    places = [(k, start) for k in training for start in range(0, inputs.frames(k), -(-length // 2))]
    chosen = (
        [places[i * len(places) // count] for i in range(count)] if len(places) > count else places
    )
    return [
        replace(inputs.read(k), start_frame=a, end_frame=min(a + length, inputs.frames(k)))
        for k, a in chosen
    ]


def _projection(
    windows: Inputs, channels: list[str], recipe: Recipe, dimensions: int, runner: Runner, seed: int
) -> Linear:
    """The principal components of the windows' Fisher vectors, from their Gram matrix."""
    rows = np.arange(len(windows.clips))
    encoded = Encoded(windows, channels, recipe, [Training(rows, seed)], runner)
    vectors = {channel: own[0] for channel, own in encoded.vectors(channels).items()}
    gram = np.float64(sum(own.gram(rows) for own in vectors.values()))
    variances, axes = np.linalg.eigh(
        gram - gram.mean(axis=0) - gram.mean(axis=1)[:, None] + gram.mean()
    )
    kept = np.flatnonzero(variances > 1e-5 * variances[-1])[::-1][:dimensions]
    # Scaled so that the values have a mean variance of 1, which networks expect.
    dual = (axes[:, kept] - axes[:, kept].mean(axis=0)) / np.sqrt(
        variances[kept] * variances[kept].mean() / len(rows)
    )
    vocabularies = {channel: own[0] for channel, own in encoded.vocabularies(channels).items()}
    return Linear(
        vocabularies,
        {c: own.combined(rows, dual) for c, own in vectors.items()},
        -gram.mean(axis=0) @ dual,
    )


def _frame_features(
    _: list[str], head: Linear, recipe: Recipe, window_frames: int, inputs: Inputs
) -> Results:
    windows, block = sweep(head, recipe, window_frames, inputs, 0), recipe.timeline.block_frames
    centres = (np.arange(len(windows.outputs)) + 1 - windows.blocks / 2) * block - 0.5
    values = np.empty((windows.outputs.shape[1], windows.frames), np.float32)
    for row, known in zip(values, windows.outputs.T, strict=True):
        row[:] = np.interp(np.arange(windows.frames), centres, known)
    return {"features": {"values": values}}


def _distinct(names: list[str]) -> list[str]:
    taken: dict[str, str] = {}
    for name in names:
        while name.lower() in taken:
            name += "_"
        taken[name.lower()] = name
    return list(taken.values())


def _file_names(groups: list[list[Example]]) -> list[str]:
    """Each recording's stem, after as many of its folders as it takes to tell them apart."""
    paths = [Path(str(group[0].clip)).absolute() for group in groups]
    for parents in range(4):
        names = [
            re.sub(r"[^\w-]", "_", "_".join([*p.parts[-1 - parents : -1], p.stem])) for p in paths
        ]
        if len(set(names)) == len(names):
            break
    return _distinct(names)


def _words(dataset: Dataset) -> dict[str, str]:
    """Each label as one word, since `mapping.txt` is split at spaces."""
    labels = list(dict.fromkeys([*sorted({e.label for e in dataset.examples}), BACKGROUND]))
    return dict(zip(labels, _distinct(["_".join(label.split()) for label in labels]), strict=True))


def _write_lines(path: Path, lines: list[str]) -> None:
    with replacing(path) as draft:
        draft.write_text("".join(f"{line}\n" for line in lines), "utf-8", newline="\n")
