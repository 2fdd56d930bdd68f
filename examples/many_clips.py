"""Generate many distinct clips of 100 classes, to measure time and memory with.

python examples/many_clips.py 15000 data/many

A textured square swings along one of ten directions, at one of ten rhythms. Every clip has its own
textures, place and phase. Seven in ten are for training.
"""

import sys
from pathlib import Path

import av
import cv2
import numpy as np
from joblib import Parallel, delayed

WIDTH = 160
HEIGHT = 120
FRAMES = 30
SQUARE_PX = 44
CLASSES = 100


def texture(rng: np.random.Generator, height: int, width: int) -> np.ndarray:
    coarse = rng.integers(30, 226, (height // 4, width // 4), np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def write_clip(number: int, out: Path) -> str:
    """Gives the clip's line in the manifest."""
    rng = np.random.default_rng(number)
    take, label = divmod(number, CLASSES)
    direction, rhythm = divmod(label, 10)
    angle = np.pi * direction / 10
    swing = 14 * np.sin(np.arange(FRAMES) * 0.15 * 1.2**rhythm + rng.uniform(0, 2 * np.pi))
    corners = rng.uniform((30, 20), (85, 55)) + np.outer(swing, (np.cos(angle), np.sin(angle)))
    scene = texture(rng, HEIGHT, WIDTH)
    square = texture(rng, SQUARE_PX, SQUARE_PX)
    name = f"{label:02d}/{take}.avi"
    (out / name).parent.mkdir(exist_ok=True)
    with av.open(out / name, "w") as file:
        stream = file.add_stream(
            "mpeg4", 30, {"qmin": "4", "qmax": "4"}, width=WIDTH, height=HEIGHT
        )
        for left, top in corners.round().astype(int):
            planes = np.vstack([scene, np.full((HEIGHT // 2, WIDTH), 128, np.uint8)])
            planes[top : top + SQUARE_PX, left : left + SQUARE_PX] = square
            file.mux(stream.encode(av.VideoFrame.from_ndarray(planes, format="yuv420p")))
        file.mux(stream.encode())
    return f"{name},c{label:02d},{'test' if take % 10 in (2, 5, 8) else 'train'}\n"


if __name__ == "__main__":
    out = Path(sys.argv[2])
    out.mkdir(parents=True)
    lines = Parallel(-1)(delayed(write_clip)(number, out) for number in range(int(sys.argv[1])))
    (out / "generated.csv").write_text("rgb,label,split\n" + "".join(lines))
