"""What an existing file is, as far as that decides whether an output may replace it."""

import codecs
import re
import zipfile
from contextlib import suppress
from enum import Enum
from pathlib import Path

from mfhodg.pipeline._model_file import is_model

SIGNATURE = "Drawn by mfhodg"  # in the metadata of its pictures and videos
GLIMPSE_BYTES = 1 << 16
CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")
TEXT_HEADERS = re.compile(r"YUV4MPEG|#!AER|% |P[1-6]\s")  # of recordings


class Kind(Enum):
    """The value is how messages name it."""

    TEXT = "text"
    LABELS = "a file of labels"
    MODEL = "a model"
    DESCRIPTORS = "a file of descriptors"
    DRAWING = "a picture or video that mfhodg drew"
    OTHER = "a recording or another program's file"


def kind_of(path: Path) -> Kind:
    if is_model(path):
        return Kind.MODEL
    with suppress(Exception), zipfile.ZipFile(path) as archive:
        if "format_version.npy" in archive.namelist():
            return Kind.DESCRIPTORS
    with path.open("rb") as file:
        start = file.read(GLIMPSE_BYTES)
        file.seek(max(path.stat().st_size - GLIMPSE_BYTES, 0))
        end = file.read()
    with suppress(UnicodeDecodeError):
        text = codecs.getincrementaldecoder("utf-8-sig")().decode(start)
        if not CONTROL.search(text) and not TEXT_HEADERS.match(text):
            return _kind_of_text(text)
    return Kind.DRAWING if SIGNATURE.encode() in start + end else Kind.OTHER


def _kind_of_text(text: str) -> Kind:
    """Tables of events are recordings, and labels are a user's work."""
    if text.lstrip().startswith("<"):
        return Kind.OTHER
    for line in text.lower().splitlines()[:20]:
        cells = {cell.strip(' "') for cell in re.split(r"[,;\t|]", line)}
        if {"x", "y"} <= cells or {"xs", "ys"} <= cells:
            return Kind.OTHER
        if "label" in cells and "probability" not in cells:
            return Kind.LABELS
    return Kind.TEXT
