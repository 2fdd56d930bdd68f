"""A model's file: arrays and settings in one `.npz`, with no pickle."""

import os
import zipfile
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from mfhodg import __version__
from mfhodg._channels import is_known, names_in, passes_of
from mfhodg._recipes import recipe_of
from mfhodg._settings import flatten
from mfhodg.datasets.frames._sources import existing
from mfhodg.errors import InputError, bad_input
from mfhodg.pipeline._calibration import Calibration
from mfhodg.pipeline._model import Model
from mfhodg.pipeline.heads import HEADS
from mfhodg.pipeline.heads._detector import Detector
from mfhodg.runtime._arrays import Arrays, from_json, prefixed, read_arrays, to_json, under

FORMAT = "mfhodg-model"
FORMAT_VERSION = 2
DETECTOR = "detector:"  # no channel has such a name
Header = dict[str, Any]


def model_arrays(model: Model) -> Arrays:
    """All that its file holds."""
    header = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "mfhodg": __version__,
        "desc": model.desc,
        "classes": model.classes.tolist(),
        "streams": model.streams,
        "sensor": model.sensor,
        "trained_on": model.trained_on,
        "head": model.head.name,
        "calibration": asdict(model.head.calibration),
        "recipe": flatten(model.recipe),
    }
    arrays = model.head.to_arrays()
    if model.detector:
        arrays |= prefixed(DETECTOR, model.detector.to_arrays())
    if not all(np.isfinite(array).all() for array in arrays.values() if array.dtype.kind == "f"):
        raise bad_input(model.desc, "training gave NaN or infinite weights", "Check the settings")
    return {"header": to_json(header), **arrays}


def is_model(path: Path) -> bool:
    """Whether the file says that it is a model, whole or not."""
    with suppress(Exception), zipfile.ZipFile(path) as archive, archive.open("header.npy") as file:
        return from_json(np.lib.format.read_array(file))["format"] == FORMAT
    return False


def load_model(path: str | os.PathLike[str]) -> Model:
    try:
        arrays = read_arrays(existing(path))
        header = from_json(arrays["header"])
        if header["format"] != FORMAT:
            raise ValueError(header["format"])
        if header["version"] > FORMAT_VERSION:
            raise bad_input(path, f"it was written by mfhodg {header['mfhodg']}", "Upgrade mfhodg")
        if header["version"] == 1:
            header, arrays = _from_version_1(header, arrays)
        return _model(path, header, arrays)
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        cause = "it is no mfhodg model, or a damaged one"
        raise bad_input(path, cause, "Copy or train it again") from error


def _model(path: object, header: Header, arrays: Arrays) -> Model:
    for name in names_in(header["desc"]):
        if not is_known(name):
            cause = f"it needs the user's own descriptor {name!r}, whose code it does not hold"
            raise bad_input(path, cause, "Give --method FILE.py:Class, or call mfhodg.register")
    recipe = recipe_of("paper", header["recipe"])
    classes = np.array(header["classes"])
    passes = passes_of([header["desc"]], recipe)
    calibration = Calibration(**header["calibration"])
    head = HEADS[header["head"]].from_arrays(passes, len(classes), calibration, arrays)
    facts = tuple(header["streams"]), tuple(header["sensor"]), header["trained_on"]
    stored = under(DETECTOR, arrays)
    detector = Detector.from_arrays(stored, head.readout.encoders, len(classes)) if stored else None
    return Model(header["desc"], recipe, classes, head, *facts, detector)


def _from_version_1(header: Header, arrays: Arrays) -> tuple[Header, Arrays]:
    calibration = {name: header[name] for name in ("sharpness", "clip_frames", "points_per_frame")}
    header = header | {"sensor": (), "trained_on": {}, "calibration": calibration}
    cnn = under("cnn", arrays)
    if not cnn:
        return header | {"head": "svm"}, arrays | {"unseen": np.full(len(header["classes"]), -1.0)}
    state = {name.removeprefix("network."): a for name, a in cnn.items() if "network." in name}
    if "coef" in cnn:  # a logistic regression on a frozen backbone
        state |= {"top.weight": cnn["coef"], "top.bias": cnn["intercept"]}
    return header | {"head": "cnn"}, prefixed("cnn", state)
