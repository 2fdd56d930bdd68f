"""Recordings kept as numbered images, in a folder or a zip archive."""

import io
import os
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from natsort import natsorted
from PIL import Image

from mfhodg.datasets.frames._pictures import MAX_SIDE_PX, check_size
from mfhodg.errors import bad_input

IMAGE_SUFFIXES = (".png", ".pgm", ".ppm", ".pnm", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")
MAX_IMAGE_BYTES = 8 * MAX_SIDE_PX**2


def image_names(home: Path) -> list[str]:
    """The images in a folder or archive, in no order."""
    if home.is_dir():
        names = os.listdir(home)
    else:
        with _archive(home) as archive:
            names = archive.namelist()
    return [n for n in names if n.lower().endswith(IMAGE_SUFFIXES) and "/." not in f"/{n}"]


def frame_names(home: Path) -> list[str]:
    """The one series of numbered images in `home`, in order. Stray files are left out."""
    by_pattern = defaultdict(list)
    for name in image_names(home):
        by_pattern[re.sub(r"\d+", "#", name.lower().replace(".jpeg", ".jpg"))].append(name)
    numbered = [names for pattern, names in by_pattern.items() if "#" in pattern]
    series = sorted(numbered, key=len, reverse=True)
    if not series:
        raise bad_input(home, "it holds no numbered images", "Name the frames like 1.png, 2.png")
    if len(series) > 1 and 2 * len(series[1]) > len(series[0]):
        cause = f"it holds two series of images, such as {min(series[0])} and {min(series[1])}"
        raise bad_input(home, cause, "Give each stream a folder of its own")
    return natsorted(series[0], key=str.lower)


@contextmanager
def _archive(home: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(home) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise bad_input(home, f"the archive is damaged ({error})", "Copy it again") from error


@contextmanager
def _byte_reader(home: Path) -> Iterator[Callable[[str], bytes]]:
    if home.is_dir():
        yield lambda name: (home / name).read_bytes()
        return
    with _archive(home) as archive:
        if max((i.file_size for i in archive.infolist()), default=0) > MAX_IMAGE_BYTES:
            raise bad_input(home, "it holds a file too large for a picture", "Remove that file")
        yield archive.read


@contextmanager
def image_reader(home: Path, depth: bool) -> Iterator[Callable[[str], np.ndarray]]:
    """A function from a name to its image: 8-bit grey, or for depth as it is stored."""
    swapped: bool | None = None

    def read(name: str) -> np.ndarray:
        nonlocal swapped
        image = _decode(home / name, read_bytes(name), depth)
        if image.dtype != np.uint16 or not name.lower().endswith(".pgm"):
            return image
        # PGM is big-endian, but some recorders dump their memory. The smoother reading is right.
        if swapped is None and image.any():
            swapped = _roughness(image.byteswap()) < _roughness(image) / 4 and bool(
                (image % 256).any()
            )
        return image.byteswap() if swapped else image

    with _byte_reader(home) as read_bytes:
        yield read


def _roughness(image: np.ndarray) -> float:
    """The mean step between neighbours, as a share of the mean, leaving holes out."""
    left, right = image[::8, :-1].astype(np.float32), image[::8, 1:].astype(np.float32)
    solid = (left > 0) & (right > 0)
    return float(np.abs(left - right)[solid].sum() / (left[solid].sum() + 1))


def _decode(path: Path, data: bytes, depth: bool) -> np.ndarray:
    damaged = bad_input(path, "the image is empty, truncated or corrupt", "Replace or remove it")
    try:
        check_size(path, *Image.open(io.BytesIO(data)).size)  # from the header alone
    except Image.DecompressionBombError as error:
        cause = f"the picture is over the limit of {MAX_SIDE_PX} px a side"
        raise bad_input(path, cause, "Scale the recording down") from error
    except (OSError, SyntaxError) as error:
        raise damaged from error
    if data.startswith(b"\x89PNG") and b"IEND" not in data[-4096:]:
        raise damaged
    image = cv2.imdecode(
        np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED if depth else cv2.IMREAD_GRAYSCALE
    )
    if image is None:
        raise damaged
    return image
