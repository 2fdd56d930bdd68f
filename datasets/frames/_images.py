"""Decode single images, and the pages of a TIFF."""

import io
import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager

import cv2
import numpy as np
from PIL import Image, TiffImagePlugin

from mfhodg.datasets.frames._pictures import MAX_SIDE_PX, StreamInfo, check_size, depth_as_rgb
from mfhodg.datasets.frames._reader import Address, Frame, ImageReader, Track, Wanted, choose_track
from mfhodg.errors import InputError, bad_input

TIFF_SUFFIXES = (".tif", ".tiff")
IMAGE_SUFFIXES = (".png", ".pgm", ".ppm", ".pnm", ".jpg", ".jpeg", ".bmp", ".webp", *TIFF_SUFFIXES)
FORMATS = ("PNG", "JPEG", "PPM", "TIFF", "BMP", "WEBP", "GIF")
PLAIN_MODES = ("L", "RGB", "RGBA")


def _damaged(name: object) -> InputError:
    return bad_input(name, "the image is empty, truncated or corrupt", "Replace or remove it")


@contextmanager
def _pillow(name: object) -> Iterator[None]:
    try:
        yield
    except Image.DecompressionBombError as error:
        cause = f"the picture is over the limit of {MAX_SIDE_PX} px a side"
        raise bad_input(name, cause, "Scale the recording down") from error
    except InputError:
        raise
    except Exception as error:  # Pillow raises many types on a damaged header
        raise _damaged(name) from error


def header_of(name: object, data: bytes) -> Image.Image:
    """The image, of which nothing is decoded yet."""
    with _pillow(name):
        image = Image.open(io.BytesIO(data), formats=FORMATS)
    check_size(name, *image.size)
    return image


def is_deep(image: Image.Image) -> bool:
    """Whether it has one channel of more than 8 bits."""
    return image.mode.startswith(("I", "F"))


def is_stack(image: Image.Image) -> bool:
    """Whether it is a TIFF of several pages, not counting a thumbnail."""
    if not isinstance(image, TiffImagePlugin.TiffImageFile) or not image.is_animated:
        return False
    size = image.size
    with _pillow("a TIFF"):
        image.seek(1)
        second_size = image.size
        image.seek(0)
    return second_size == size


def decode_image(name: object, data: bytes, *, depth: bool) -> np.ndarray:
    """(H, W) uint8 grey, or for depth the image as it is stored."""
    header = header_of(name, data)
    if is_stack(header):
        cause = "it has several pages, so it is a recording and not a frame"
        raise bad_input(name, cause, "Give that file by itself")
    if is_deep(header) and not depth:
        raise depth_as_rgb(name)
    if data.startswith(b"\x89PNG") and b"IEND" not in data[-4096:]:
        raise _damaged(name)
    return _opencv(name, data, cv2.IMREAD_UNCHANGED if depth else cv2.IMREAD_GRAYSCALE)


def decode_colour(name: object, data: bytes) -> np.ndarray:
    """(H, W, 3) uint8 RGB of an image that `decode_image` has accepted."""
    return cv2.cvtColor(_opencv(name, data, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)


def _opencv(name: object, data: bytes, mode: int) -> np.ndarray:
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), mode)
    except cv2.error as error:
        raise _damaged(name) from error
    if image is None:
        raise _damaged(name)
    return image


def is_byte_swapped(image: np.ndarray) -> bool:
    """PGM is big-endian, but some recorders dump their memory. The smoother reading is right."""
    return _roughness(image.byteswap()) < _roughness(image) / 4 and bool((image % 256).any())


def _roughness(image: np.ndarray) -> float:
    """The mean step between neighbours, as a share of the mean, leaving holes out."""
    left = image[::8, :-1].astype(np.float32)
    right = image[::8, 1:].astype(np.float32)
    solid = (left > 0) & (right > 0)
    return float(np.abs(left - right)[solid].sum() / (left[solid].sum() + 1))


class TiffReader(ImageReader):
    """A TIFF with a frame on each page."""

    def __init__(self, address: Address) -> None:
        self.name = self._address = address

    @contextmanager
    def _open(self) -> Iterator[TiffImagePlugin.TiffImageFile]:
        with _pillow(self.name), TiffImagePlugin.TiffImageFile(self._address.path) as stack:
            yield stack

    def tracks(self) -> list[Track]:
        with self._open() as stack:
            return [Track("0", "depth" if is_deep(stack) else "rgb")] if is_stack(stack) else []

    def probe(self, *, depth: bool) -> StreamInfo:
        with self._open() as stack:
            count = self._count(stack)
        return self.info(count, depth=depth)

    def frames(self, *, depth: bool, wanted: Wanted, first: int) -> Generator[Frame]:
        choose_track(self._address, self.tracks(), depth=depth)
        with self._open() as stack:
            for index in filter(wanted, range(first, self._count(stack))):
                stack.seek(index)
                check_size(self.name, *stack.size)
                plain = is_deep(stack) or stack.mode in PLAIN_MODES
                yield Frame(index, np.asarray(stack if plain else stack.convert("RGB")))

    def _count(self, stack: TiffImagePlugin.TiffImageFile) -> int:
        """Its pages. Pillow stops without a word where their chain is cut."""
        description = str(stack.tag_v2.get(TiffImagePlugin.IMAGEDESCRIPTION, ""))
        if description.startswith("ImageJ") and re.search(r"\nchannels=(?!1\n)", description):
            cause = "its pages hold several channels in turn"
            raise bad_input(self.name, cause, "Save each channel as a stack of its own")
        count = stack.n_frames
        stack.seek(count - 1)
        if stack.tag_v2.next:
            raise _damaged(self.name)
        return count
