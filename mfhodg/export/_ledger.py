"""Which files in a folder an earlier run wrote."""

import hashlib
import json
import os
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
Digests = dict[str, str]  # each file's, by its name relative to the ledger's folder


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_ledger(ledger: Path, files: Digests, *, earlier: Digests | None = None) -> None:
    """While `files` take the place of `earlier` ones, it lists both, in case that is stopped."""
    if not (files or earlier):
        ledger.unlink(missing_ok=True)
        return
    content = {"format_version": FORMAT_VERSION, "files": files, "earlier": earlier or {}}
    with replacing(ledger) as draft:
        draft.write_text(json.dumps(content), "utf-8")


def written_earlier(ledger: Path) -> Digests:
    """The files that an earlier run wrote, and that nobody has changed since."""
    folder = ledger.parent
    if not ledger.exists() and ledger.name == FOLDER_LEDGER:
        return {path.relative_to(folder).as_posix(): digest_of(path) for path in _recorded(folder)}
    found = {}
    for name, digest in _listed(ledger):
        is_inside = not os.path.isabs(name) and ".." not in Path(name).parts
        if is_inside and (folder / name).is_file() and digest_of(folder / name) == digest:
            found[name] = digest
    return found


def _listed(ledger: Path) -> list[tuple[str, str]]:
    """Names and digests. A missing or damaged ledger has none."""
    with suppress(FileNotFoundError, ValueError, LookupError, TypeError, AttributeError):
        content = json.loads(ledger.read_text("utf-8"))
        return [*content["files"].items(), *content.get("earlier", {}).items()]
    return []


def _recorded(folder: Path) -> list[Path]:
    """The files that were written along with a record of mfhodg's."""
    for name in RECORDS:
        if _is_record(folder / name):
            written = (folder / name).stat().st_mtime
            found = (path for pattern in RECORDED for path in folder.glob(pattern))
            return [path for path in found if path.is_file() and _of_run(path, written)]
    return []


def _is_record(path: Path) -> bool:
    with suppress(OSError, ValueError, TypeError):
        record = json.loads(path.read_text("utf-8"))
        return "format_version" in record and ("versions" in record or "window_frames" in record)
    return False


def _of_run(path: Path, written: float) -> bool:
    """Tables are written with the record. Features come before it, each in its own time."""
    if path.suffix == ".csv":
        with path.open("rb") as file:
            if not file.readline().startswith(TABLE_STARTS):
                return False
    age = written - path.stat().st_mtime
    slow = path.parent.name in ("features", "groundTruth")
    return age > -SAME_RUN_SECONDS and (slow or age < SAME_RUN_SECONDS)
