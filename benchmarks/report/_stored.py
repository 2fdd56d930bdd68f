"""Read the raw tables of a classification back from its results folder, of any release."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mfhodg._formulas import unguarded
from mfhodg.benchmarks.report._rows import NAMING, ROW_KEYS, Tables
from mfhodg.errors import InputError, bad_input
from mfhodg.evaluation._figures import SCORE, classes_of

NEWEST_VERSION = 2
SCORES = ["desc", "seed", "fold", "clip", "group", "label"]
FPS = ["desc", "stream", "stage", "fps"]
RUNS = ["dataset", "protocol", "recipe", "variant", "desc", "configuration", "skipped"]
NUMBERS = {"seed": int, "fold": int, "skipped": int, "frames": int, "seconds": float, "fps": float}
REMEDY = "Give the folder as `mfhodg benchmark` wrote it, or run that again"


def read_results(folder: Path) -> tuple[Tables, dict[str, Any]]:
    """The tables and record that `write_classification` takes. Only scores.csv must be there."""
    _check_kind(folder)
    record = _record(folder / "run.json")
    tables = {"scores": _scores(folder / "scores.csv")}
    for name in ("scores_parts", "scores_val"):
        path = folder / f"{name}.csv"
        tables[name] = _scores(path) if path.exists() else tables["scores"][:0]
    path = folder / "fps.csv"
    tables["fps"] = _fps(path) if path.exists() else pd.DataFrame(columns=FPS)
    tables["runs"] = _runs(folder / "map.csv", tables["scores"], record)
    return tables, record


def _check_kind(folder: Path) -> None:
    remedy = "Give the results folder of `mfhodg benchmark` with --task classify"
    if not folder.is_dir():
        raise bad_input(folder, "there is no such folder", remedy)
    if not (folder / "scores.csv").is_file():
        raise bad_input(folder, "it has no scores.csv", remedy)
    if "change" in _columns(folder / "scores.csv"):
        raise bad_input(folder, "its test clips were changed to measure robustness", remedy)


def _record(path: Path) -> dict[str, Any]:
    record: dict[str, Any] = {"format_version": 1, "notes": [], "recipe": "", "machine": {}}
    if not path.exists():
        return record
    try:
        stored = record | json.loads(path.read_bytes())
    except (ValueError, TypeError) as error:
        raise bad_input(path, "it is damaged", REMEDY) from error
    if any(not isinstance(stored[key], type(usual)) for key, usual in record.items()):
        raise bad_input(path, "it is no record of a run", REMEDY)
    if stored["format_version"] > NEWEST_VERSION:
        raise bad_input(path, "a later release wrote it", "Upgrade mfhodg")
    return stored


def _unreadable(path: Path, error: Exception) -> InputError:
    return bad_input(path, f"it is damaged ({' '.join(str(error).split())})", REMEDY)


def _columns(path: Path) -> list[str]:
    try:
        return list(pd.read_csv(path, nrows=0).columns)
    except ValueError as error:
        raise _unreadable(path, error) from error


def _table(path: Path, needed: list[str]) -> pd.DataFrame:
    """Text stays text, be it 007 or NA, and loses its guard against formulas."""
    columns = _columns(path)
    missing = [name for name in needed if name not in columns]
    if missing:
        raise bad_input(path, f"it has no column {missing[0]!r}", REMEDY)
    scores = {name: float for name in columns if name.startswith(SCORE)}
    types = defaultdict(lambda: str, NUMBERS | scores)
    try:
        table = pd.read_csv(path, dtype=types, keep_default_na=False, index_col=False)
    except (ValueError, OverflowError) as error:
        raise _unreadable(path, error) from error
    words = table.select_dtypes(exclude="number").map(unguarded)
    return pd.concat([words, table.select_dtypes("number")], axis=1)[columns].copy()


def _scores(path: Path) -> pd.DataFrame:
    scores = _table(path, SCORES)
    if scores.empty:
        raise bad_input(path, "it has no lines", REMEDY)
    if "split" not in scores:
        scores.insert(scores.columns.get_loc("fold"), "split", "")
    # The first format guarded no apostrophe of a label's own; the headers show where one was.
    classes = classes_of(scores)
    restored = {unguarded(name): name for name in classes} | {name: name for name in classes}
    labels = scores["label"].map(restored)
    if labels.isna().any():
        unknown = scores["label"][labels.isna()].iloc[0]
        raise bad_input(path, f"the label {unknown!r} has no column of scores", REMEDY)
    return scores.assign(label=labels)


def _fps(path: Path) -> pd.DataFrame:
    fps = _table(path, FPS)
    if not (np.isfinite(fps["fps"]) & (fps["fps"] > 0)).all():
        raise bad_input(path, "a rate in it is not over 0", REMEDY)
    return fps


def _runs(path: Path, scores: pd.DataFrame, record: dict[str, Any]) -> pd.DataFrame:
    """The rows that have scores, with what map.csv says was run. Its figures are not read."""
    keys = [key for key in ROW_KEYS if key in scores]
    runs = scores.drop_duplicates(keys).filter(NAMING)
    if path.exists():
        described = _table(path, keys).filter(RUNS).drop(columns="dataset", errors="ignore")
        if len(described.merge(runs)) != len(runs) or len(described) != len(runs):
            raise bad_input(path, "its rows are not those of scores.csv", REMEDY)
        runs = runs.merge(described)
    usual = {"dataset": "", "protocol": "", "recipe": record["recipe"], "configuration": ""}
    lacking = {key: value for key, value in (usual | {"skipped": 0}).items() if key not in runs}
    return runs.assign(**lacking).filter(RUNS)
