"""Write a file whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DRAFT_PREFIX = ".draft-"


@contextmanager
def draft_beside(path: Path) -> Iterator[Path]:
    """A free name with the suffix of `path`, in its folder. Nothing is left there afterwards."""
    draft = path.with_name(f"{DRAFT_PREFIX}{uuid.uuid4().hex}{path.suffix}")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield draft
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        else:
            draft.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path, *, suffix: str | None = None) -> Iterator[Path]:
    """A draft to write a file or folder to, which becomes `path` if the block ends well.

    It has the given `suffix`, or that of `path`.
    """
    with draft_beside(path.with_name(f"draft{path.suffix if suffix is None else suffix}")) as draft:
        yield draft
        if path.is_file():
            shutil.copymode(path, draft)
        os.replace(draft, path)
