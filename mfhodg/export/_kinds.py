"""What an existing file is, as far as that decides whether an output may replace it."""

import codecs
import re
import zipfile
from contextlib import suppress
from enum import Enum
from pathlib import Path

from mfhodg.datasets._text import find_header
from mfhodg.datasets.events._columns import names_events
from mfhodg.datasets.labels._columns import is_header
from mfhodg.pipeline._model_file import is_model

SIGNATURE = "Drawn by mfhodg"  # in the metadata of its pictures and videos
GLIMPSE_BYTES = 1 << 16
HEADER_LINES = 20
CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")
# How XML and the recordings with a header of text begin, and a line of events without a header.
OTHERS_START = re.compile(r"\s*<|YUV4MPEG|#!AER|% |P[1-6]\s|(-?[\d.]+[,; \t]+){3}-?[\d.]+\r?\n")
TOOLS_KEYS = re.compile(r'"(annotations?|observations|annotator|project_format_version)"\s*:')


class Kind(Enum):
    """The value is how messages name it."""

    TEXT = "text"
    LABELS = "a file of labels"
    MODEL = "a model"
    DESCRIPTORS = "a file of descriptors"
    DRAWING = "a picture or video that mfhodg drew"
    OTHER = "a recording or another program's file"


def kind_of(path: Path) -> Kind:
    """By what the file holds, whatever its name."""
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
        if not CONTROL.search(text):
            return _kind_of_text(text)
    return Kind.DRAWING if SIGNATURE.encode() in start + end else Kind.OTHER


def _kind_of_text(text: str) -> Kind:
    """Tables of events are recordings, and labels are a user's work."""
    lines = text.splitlines()[:HEADER_LINES]
    if OTHERS_START.match(text) or find_header(lines, names_events):
        return Kind.OTHER
    if TOOLS_KEYS.search(text) or find_header(lines, _names_labels):
        return Kind.LABELS
    return Kind.TEXT


def _names_labels(names: list[str]) -> bool:
    """A model's answers have labels too, but each with its probability."""
    if "probability" in names:
        return False
    return "label" in names or is_header(names)
