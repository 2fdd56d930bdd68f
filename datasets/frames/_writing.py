"""Write frames as a video."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

MPEG4 = {"qmin": "3", "qmax": "3"}


def write_video(
    path: Path,
    frames: Iterable[np.ndarray],
    codec: str = "mpeg4",
    options: Mapping[str, str] | None = None,
    pix_fmt: str = "yuv420p",
    fps: float = 30,
    *,
    comment: str = "",
) -> Path:
    """Write (H, W) grey or (H, W, 3) RGB frames.

    The suffix of `path` picks the container, in whose metadata a `comment` is kept.
    """
    if options is None:
        options = MPEG4 if codec == "mpeg4" else {}
    with av.open(path, "w") as container:
        if comment:
            container.metadata["comment"] = comment
        stream = container.add_stream(codec, Fraction(fps).limit_denominator(1001), dict(options))
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.pix_fmt = pix_fmt
        encoder.thread_count = 1
        for index, image in enumerate(frames):
            if index == 0:
                encoder.height, encoder.width = image.shape[:2]
            container.mux(stream.encode(video_frame(image, pix_fmt)))
        container.mux(stream.encode())
    return path


def video_frame(image: np.ndarray, pix_fmt: str) -> av.VideoFrame:
    """An (H, W) grey or (H, W, 3) RGB image in that pixel format, and in its usual range."""
    grey = "gray16le" if image.itemsize == 2 else "gray"
    layout = "rgb24" if image.ndim == 3 else grey
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format=layout)
    levels = "MPEG" if pix_fmt.startswith("yuv4") else "JPEG"
    return frame.reformat(format=pix_fmt, dst_color_range=levels)
