"""How well the motion fields of videos agree with dense optical flow, codec by codec."""

import tempfile
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import click

from mfhodg.cli._options import PATH, Command, force_option
from mfhodg.errors import bad_input

MAX_FRAMES = 100
MOVING_PX = 1.0
CODECS = {
    "MPEG-4, P-only": ("avi", "mpeg4", {"qmin": "3", "qmax": "3"}),
    "MPEG-4, B-frames": ("avi", "mpeg4", {"qmin": "3", "qmax": "3", "bf": "2"}),
    "MPEG-2": ("ts", "mpeg2video", {"qmin": "3", "qmax": "3"}),
    "MPEG-2, B-frames": ("ts", "mpeg2video", {"qmin": "3", "qmax": "3", "bf": "2"}),
    "H.264, one reference": ("mp4", "libx264", {"bf": "0", "refs": "1"}),
    "H.264, x264 defaults": ("mp4", "libx264", {}),
    "HEVC": ("mp4", "libx265", {"x265-params": "log-level=none"}),
    "VP9": ("webm", "libvpx-vp9", {"cpu-used": "6", "crf": "30", "b": "0"}),
    "MJPEG": ("avi", "mjpeg", {"qmin": "3", "qmax": "3", "strict": "unofficial"}),
}


@click.command("motion", cls=Command, help=__doc__)
@click.argument("videos", type=PATH, nargs=-1, required=True)
@click.option("--out", type=PATH, default=Path("runs/motion"), show_default=True)
@force_option
def main(videos: tuple[Path, ...], out: Path, force: bool) -> None:
    import pandas as pd

    from mfhodg.benchmarks.report._csv import write_table
    from mfhodg.benchmarks.report._tables import as_text
    from mfhodg.export._writer import output_folder, write_record
    from mfhodg.runtime._machine import machine, versions

    output = output_folder(out, names=["motion.csv"], inputs=videos, force=force)
    with output as folder, tempfile.TemporaryDirectory() as scratch:
        lines = [line for video in videos for line in _lines(video, Path(scratch))]
        table = pd.DataFrame(lines).round(2)
        write_table(folder / "motion.csv", table)
        write_record(folder, {"format_version": 1, "versions": versions(), "machine": machine()})
    means = table.groupby("codec", sort=False).mean(numeric_only=True).round(2).reset_index()
    click.echo(as_text("Moving blocks against Farnebäck flow, mean over the videos", [means], []))


def _lines(video: Path, scratch: Path) -> Iterator[dict[str, Any]]:
    """The video as it is, and its frames coded again in each of `CODECS`."""
    import numpy as np

    from mfhodg.datasets.frames._sources import read_images
    from mfhodg.datasets.frames._writing import write_video

    frames = list(islice(read_images(video, depth=False), MAX_FRAMES))
    dense = np.array([_dense(*pair) for pair in pairwise(frames)])
    if not len(dense) or np.linalg.norm(dense, axis=3).max(initial=0) <= MOVING_PX:
        raise bad_input(video, "nothing moves in its first frames", "Give another video")
    yield {"video": video.name, "codec": "as it is", **_agreement(video, dense)}
    even = [frame[: len(frame) // 2 * 2, : frame.shape[1] // 2 * 2] for frame in frames]
    for name, (suffix, codec, options) in CODECS.items():
        copy = write_video(scratch / f"copy.{suffix}", even, codec, options, fps=25)
        yield {"video": video.name, "codec": name, **_agreement(copy, dense)}


def _agreement(video: Path, dense: Any) -> dict[str, float]:
    """A video's fields against (frames - 1, rows, cols, 2) `dense` flow, where that moves."""
    import numpy as np

    from mfhodg._extraction import motion_fields

    count, rows, cols, _ = dense.shape
    fields = list(islice(motion_fields(video), 1, count + 1))
    flows = np.array([field.flow_px[:rows, :cols] for field in fields])
    errors = np.linalg.norm(flows - dense, axis=3)[np.linalg.norm(dense, axis=3) > MOVING_PX]
    return {
        "median_error_px": float(np.median(errors)),
        "within_1px": 100 * float(np.mean(errors < 1)),
        "own_vectors": 100 * float(np.mean([field.source == "stream" for field in fields])),
    }


def _dense(before: Any, now: Any) -> Any:
    """Flow per 8 px block of the later frame, which is where coded vectors sit."""
    import cv2

    rows, cols = (n // 8 for n in now.shape)
    back = cv2.calcOpticalFlowFarneback(now, before, None, 0.5, 4, 15, 3, 7, 1.5, 0)  # type: ignore[call-overload]
    return -back[: 8 * rows, : 8 * cols].reshape(rows, 8, cols, 8, 2).mean(axis=(1, 3))


if __name__ == "__main__":
    main()
