"""What the speed benchmark runs on: one video, and the other streams made from it."""

from functools import cached_property
from itertools import chain, cycle, islice
from pathlib import Path

import numpy as np

from mfhodg._classifier import ActionClassifier
from mfhodg.datasets.clips import Clip
from mfhodg.datasets.demo._footage import film
from mfhodg.datasets.frames._sources import probe, read_images
from mfhodg.datasets.frames._writing import write_video

GENERATED_SHAPE, GENERATED_FRAMES = (480, 640), 400
HELD_FRAMES = 300  # in memory, for the rows that start from frames
CLIP_FRAMES = 60


class Footage:
    def __init__(
        self, video: Path | None, depth: Path | None, scratch: Path, programs: dict[str, Path]
    ) -> None:
        self.scratch, self.programs, self._depth = scratch, programs, depth
        self.name = video.name if video else "generated footage"
        self.depth_name = depth.name if depth else "made from the video's luma"
        if video is None:
            script = [(action, GENERATED_FRAMES // 8) for action in range(8)]
            frames = (rgb for rgb, _ in film(script, np.random.default_rng(0), GENERATED_SHAPE))
            video = write_video(scratch / "rgb.avi", frames)
        self.video, self.info = video, probe(video, depth=False)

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
        return write_video(self.scratch / "depth.avi", read_images(self.video, depth=False))

    def model(self, recipe: str, desc: str) -> ActionClassifier:
        """Of six classes that mean nothing, since only its size matters here."""
        starts = np.linspace(0, max(self.info.frames - CLIP_FRAMES, 0), 12).astype(int).tolist()
        clips = [
            Clip(self.video, self.coded_depth, None, a, min(a + CLIP_FRAMES, self.info.frames))
            for a in starts
        ]
        classifier = ActionClassifier(desc, recipe, n_jobs=1, cache=self.scratch / "cache")
        return classifier.fit(clips, np.arange(len(clips)) % 6)
