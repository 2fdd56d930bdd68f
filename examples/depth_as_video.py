"""Write UTD-MHAD's depth as 8-bit video, to train on MPEG-4 and test on each codec.

python examples/depth_as_video.py data/utd_mhad data/depth_video
"""

import sys
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from mfhodg.datasets import utd_mhad
from mfhodg.datasets.clips import TRAIN_ONLY, Example
from mfhodg.datasets.frames._sources import read_images
from mfhodg.datasets.frames._writing import write_video

CODECS = {
    "mpeg4": ("mpeg4", None),
    "h264": ("libx264", {}),
    "hevc": ("libx265", {"x265-params": "log-level=none"}),
}
RANGE_MM = (1500, 4000)
LEVELS = (40, 255)  # holes stay 0


def convert(example: Example, out: Path) -> dict[str, str]:
    """The example's line in each codec's manifest."""
    depth = np.array(list(read_images(example.clip.depth, depth=True)))
    frames = np.uint8(np.interp(depth, RANGE_MM, LEVELS) * (depth > 0))
    split = "train" if example.fold == TRAIN_ONLY else "test"
    lines = {}
    for name in CODECS:
        file = f"{example.name}-{name if split == 'test' else 'mpeg4'}.mp4"
        if split == "test" or name == "mpeg4":
            write_video(out / file, frames, *CODECS[name])
        lines[name] = f"{file},{example.label},{example.group},{split}\n"
    return lines


if __name__ == "__main__":
    root, out = map(Path, sys.argv[1:])
    out.mkdir(parents=True, exist_ok=True)
    examples = utd_mhad.load(root, utd_mhad.Protocol()).examples
    rows = Parallel(-1, "threading")(delayed(convert)(example, out) for example in examples)
    for name in CODECS:
        text = "depth,label,group,split\n" + "".join(row[name] for row in rows)
        (out / f"{name}.csv").write_text(text)
