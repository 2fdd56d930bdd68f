"""What the speed benchmark runs on: one video, and the other recordings made from it."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain, cycle, islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mfhodg._classifier import ActionClassifier
from mfhodg.datasets.clips import Clip
from mfhodg.datasets.demo._footage import film
from mfhodg.datasets.frames._sources import probe, read_images
from mfhodg.datasets.frames._writing import write_video

TRAINING_SIZE = (640, 480)
PHONE_SIZE = (1920, 1080)
PHONE_CODING = {"preset": "veryfast", "b": "16M"}
GENERATED_FRAMES = 400
HELD_FRAMES = 300  # in memory, for the rows that start from frames
LONG_FRAMES = 6000
CLIP_FRAMES = 60
CLIPS = 12
CLASSES = 6


class Footage:
    def __init__(
        self, video: Path | None, depth: Path | None, scratch: Path, programs: dict[str, Path]
    ) -> None:
        self.scratch = scratch
        self.programs = programs
        self.name = video.name if video else "generated footage"
        self.depth_name = depth.name if depth else "made from the video's luma"
        self.video = video or _generated(scratch / "rgb.avi")
        self.info = probe(self.video, depth=False)
        self._depth = depth
        self._models: dict[tuple, ActionClassifier] = {}

    @cached_property
    def luma(self) -> np.ndarray:
        return np.stack(list(islice(read_images(self.video, depth=False), HELD_FRAMES)))

    @cached_property
    def depth(self) -> np.ndarray:
        """16-bit, as long as `luma`. Real depth runs back and forth to that length."""
        if self._depth is None:
            return 1000 + 2 * self.luma.astype(np.uint16)
        frames = list(islice(read_images(self._depth, depth=True), HELD_FRAMES))
        return np.stack(list(islice(cycle(chain(frames, frames[-2:0:-1])), len(self.luma))))

    @cached_property
    def coded_depth(self) -> Path:
        """The video's luma as 8-bit MPEG-4, whose darkest parts count as holes."""
        frames = read_images(self.video, depth=False)
        return write_video(self.scratch / "depth.avi", frames, fps=self.info.fps or 30)

    def coded(self, name: str, frames: int, size: tuple[int, int], **coding: Any) -> Path:
        """That many of the video's frames at `size`, looped, at its rate. By default in MPEG-4."""
        path = self.scratch / name
        if not path.exists():
            write_video(path, self._looped(frames, size), fps=self.info.fps or 30, **coding)
        return path

    def _looped(self, frames: int, size: tuple[int, int]) -> Iterator[np.ndarray]:
        for image in islice(cycle(self.luma), frames):
            yield cv2.resize(image, size, interpolation=cv2.INTER_CUBIC)

    def phone(self) -> Path:
        return self.coded(
            "phone.mp4", len(self.luma), PHONE_SIZE, codec="libx264", options=PHONE_CODING
        )

    def long(self) -> Path:
        return self.coded("long.avi", LONG_FRAMES, TRAINING_SIZE)

    def training(self) -> Path:
        return self.coded("training.avi", len(self.luma), TRAINING_SIZE)

    def model(
        self, desc: str, recipe: str = "tuned", settings: dict[str, object] | None = None
    ) -> ActionClassifier:
        """Trained at 640x480, on classes that mean nothing, since only its size matters here."""
        if (desc, recipe) not in self._models:
            video = self.training()
            length = min(CLIP_FRAMES, len(self.luma))
            starts = np.linspace(0, len(self.luma) - length, CLIPS).astype(int).tolist()
            clips = [Clip(video, video, None, start, start + length) for start in starts]
            classifier = ActionClassifier(desc, recipe, settings, 1, self.scratch / "cache")
            self._models[desc, recipe] = classifier.fit(clips, np.arange(CLIPS) % CLASSES)
        return self._models[desc, recipe]


def _generated(path: Path) -> Path:
    script = [(action, GENERATED_FRAMES // 8) for action in range(8)]
    frames = film(script, np.random.default_rng(0), TRAINING_SIZE[::-1])
    return write_video(path, (rgb for rgb, _ in frames))
