"""Which files in a folder an earlier run wrote."""

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from mfhodg._atomic import replacing

FORMAT_VERSION = 1
FOLDER_LEDGER = ".mfhodg"
RECORDS = ("run.json", "features.json")
# What a run may have left in a folder that has a record, but has lost its ledger or never had one.
RECORDED = (
    "*.csv",
    "table?.*",
    "report.html",
    "plots/*",
    "mapping.txt",
    "splits/*.bundle",
    "features/*.npy",
    "groundTruth/*.txt",
    *RECORDS,
)
SAME_RUN_SECONDS = 60
TABLE_STARTS = (b"dataset,", b"desc,", b"method,", b"work,", b"video,")


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_ledger(ledger: Path, digests: Mapping[str, str]) -> None:
    """`digests` has each file's, by its name relative to the ledger's folder."""
    if not digests:
        ledger.unlink(missing_ok=True)
        return
    with replacing(ledger) as draft:
        draft.write_text(json.dumps({"format_version": FORMAT_VERSION, "files": digests}), "utf-8")


def written_earlier(ledger: Path) -> set[str]:
    """The names of the files that an earlier run wrote, and that nobody has changed since."""
    folder = ledger.parent
    if not ledger.exists():
        return _recorded(folder) if ledger.name == FOLDER_LEDGER else set()
    try:
        listed = dict(json.loads(ledger.read_text("utf-8"))["files"])
    except (ValueError, LookupError, TypeError):
        return set()
    inside = [name for name in listed if not (os.path.isabs(name) or ".." in Path(name).parts)]
    there = [name for name in inside if (folder / name).is_file()]
    return {name for name in there if digest_of(folder / name) == listed[name]}


def _recorded(folder: Path) -> set[str]:
    """The files that were written along with a record of mfhodg's."""
    for name in RECORDS:
        with suppress(OSError, ValueError, TypeError):
            record = json.loads((folder / name).read_text("utf-8"))
            if "format_version" in record and ("versions" in record or "window_frames" in record):
                written = (folder / name).stat().st_mtime
                found = (path for pattern in RECORDED for path in folder.glob(pattern))
                return {p.relative_to(folder).as_posix() for p in found if _of_run(p, written)}
    return set()


def _of_run(path: Path, written: float) -> bool:
    """Tables are written with the record. Features come before it, each in its own time."""
    if path.suffix == ".csv":
        with path.open("rb") as file:
            if not file.readline().startswith(TABLE_STARTS):
                return False
    age = written - path.stat().st_mtime
    slow = path.parent.name in ("features", "groundTruth")
    return age > -SAME_RUN_SECONDS and (slow or age < SAME_RUN_SECONDS)
