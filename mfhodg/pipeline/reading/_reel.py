"""A stream as describers read it: pictures, with their place in time."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, replace

from mfhodg.datasets._vectors import read_vectors
from mfhodg.datasets.clips import Source, name_of
from mfhodg.datasets.frames._pictures import Picture
from mfhodg.datasets.frames._sources import probe, read_pictures
from mfhodg.errors import bad_input
from mfhodg.pipeline.reading._clock import ASSUMED_FPS, Pace

MAX_RATE_RATIO = 100  # between a stream's rate and the working rate
Pictures = Generator[tuple[int, Picture], None, None]
Wanted = Callable[[int], bool]


@dataclass(frozen=True, eq=False)
class Reel:
    """The frames of `source`, whose pictures are of `shape` (H, W), at the working `pace`.

    A subclass makes its pictures in another way. `key` stands for them and their pace in the cache.
    It is `seekable` if reading from any frame costs little more than the frames that are read.
    """

    source: Source
    shape: tuple[int, int]
    pace: Pace
    depth: bool = False
    key: str = ""
    seekable: bool = False

    @property
    def name(self) -> str:
        return name_of(self.source)

    def pictures(self, first: int, wanted: Wanted) -> Pictures:
        """The index and picture of each wanted frame, from `first` on."""
        return read_pictures(self.source, depth=self.depth, wanted=wanted, first=first)

    def at(self, fps: float) -> "Reel":
        """The same stream at the working rate `fps`; 0 keeps its own."""
        own = self.pace.fps
        if fps and max(fps / own, own / fps) > MAX_RATE_RATIO:
            cause = f"its {own:g} fps are too far from the working rate of {fps:g} fps"
            raise bad_input(self.name, cause, "Correct its rate, or its times, which are seconds")
        return replace(self, pace=self.pace.at(fps), key=f"{self.key} at {fps}")

    def source_frames(self, frames: int) -> int:
        """How many of the source's frames went into that many of the reel's."""
        return frames


class FeatureReel(Reel):
    """A clip's own (n, D) vectors, as one picture."""

    def pictures(self, first: int, wanted: Wanted) -> Pictures:
        values = read_vectors(self.source)
        yield 0, Picture(values if len(values) else None)


def reel_of(source: Source, *, depth: bool) -> Reel:
    """One stream on its own, at its own rate."""
    info = probe(source, depth=depth)
    return Reel(source, info.shape, Pace.of(info, ASSUMED_FPS), depth)
