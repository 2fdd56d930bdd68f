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
) -> Path:
    """Write (H, W) grey or (H, W, 3) RGB frames. The suffix of `path` picks the container."""
    if options is None:
        options = MPEG4 if codec == "mpeg4" else {}
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, Fraction(fps).limit_denominator(1001), dict(options))
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.pix_fmt, encoder.thread_count = pix_fmt, 1
        for index, image in enumerate(frames):
            if index == 0:
                encoder.height, encoder.width = image.shape[:2]
            layout = "rgb24" if image.ndim == 3 else "gray16le" if image.itemsize == 2 else "gray"
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format=layout)
            container.mux(
                stream.encode(frame.reformat(format=pix_fmt, dst_color_range=_range(pix_fmt)))
            )
        container.mux(stream.encode())
    return path


def _range(pix_fmt: str) -> str:
    return "MPEG" if pix_fmt.startswith("yuv4") else "JPEG"
