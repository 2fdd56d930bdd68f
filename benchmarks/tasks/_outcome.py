"""What a task is given and gives back, and how its files reach the results folder."""

import json
import os
import platform
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import av
import pandas as pd
from joblib import cpu_count
from llvmlite.binding import get_host_cpu_name

import mfhodg
from mfhodg._recipes import Recipe
from mfhodg.datasets.clips import Dataset
from mfhodg.evaluation._evaluation import EvaluationParams
from mfhodg.export._exports import as_text
from mfhodg.runtime._cache import LIBRARIES

# Files that only some runs write. One left by an earlier run would be taken for this run's.
OPTIONAL_FILES = ("gains.csv", "subjects.csv", "scores_parts.csv")


@dataclass(frozen=True)
class Setup:
    """`variant` names the value of a sweep, and is empty without one."""

    rows: list[str]
    recipe_name: str
    variant: str
    recipe: Recipe
    evaluation: EvaluationParams
    seed: int


@dataclass
class Outcome:
    """One variant's `tables`, by file name."""

    dataset: Dataset
    setup: Setup
    tables: dict[str, pd.DataFrame]
    notes: list[str]
    motion: dict[str, dict[str, int]]
    skipped: list[dict[str, str]] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)

    def all_notes(self) -> list[str]:
        left_out = [f"{len(self.skipped)} unusable clips were left out; run.json lists them"]
        return [*self.dataset.notes, *self.notes, *(left_out if self.skipped else [])]


def joined(outcomes: list[Outcome], name: str, described: bool = False) -> pd.DataFrame:
    """The variants' tables of one name as one. `described` puts what was run on each line."""
    parts = []
    for outcome in outcomes:
        about = {"dataset": outcome.dataset.name}
        if described:
            about |= {"protocol": outcome.dataset.protocol, "recipe": outcome.setup.recipe_name}
        if outcome.setup.variant:
            about["variant"] = outcome.setup.variant
        table = outcome.tables[name]
        parts.append(pd.concat([pd.DataFrame(about, index=table.index), table], axis=1))
        if described:
            parts[-1]["skipped"] = len(outcome.skipped)
    return pd.concat(parts, ignore_index=True)


def write_table(path: Path, table: pd.DataFrame) -> None:
    words = table.select_dtypes(exclude="number").map(as_text)
    table.assign(**words).to_csv(path, index=False, lineterminator="\n")


def write_record(folder: Path, record: dict[str, Any]) -> None:
    (folder / "run.json").write_text(json.dumps(record, indent=1) + "\n", "utf-8")


@contextmanager
def writing(out: Path) -> Iterator[Path]:
    """A folder whose files move into `out` only once all are written."""
    out.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=out).close()  # an unwritable folder is found before the long work
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=out) as draft:
        yield Path(draft)
        if (out / "run.json").exists():
            for name in OPTIONAL_FILES:
                (out / name).unlink(missing_ok=True)
        for path in [path for path in Path(draft).rglob("*") if path.is_file()]:
            target = out / path.relative_to(draft)
            target.parent.mkdir(exist_ok=True)
            os.replace(path, target)


def versions() -> dict[str, str]:
    own = {
        "mfhodg": mfhodg.__version__,
        "python": platform.python_version(),
        "ffmpeg": av.ffmpeg_version_info,
    }
    return own | {name: version(name) for name in LIBRARIES}


def machine() -> dict[str, Any]:
    processor = f"{platform.machine()}, {get_host_cpu_name()}"
    return {"system": platform.system(), "processor": processor, "cores": cpu_count()}
