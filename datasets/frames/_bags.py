"""ROS 1 and RealSense bags, and ROS 2 bags in SQLite or MCAP. Each image topic is a track."""

from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mfhodg.datasets.frames._pictures import StreamInfo
from mfhodg.datasets.frames._reader import (
    SIDE_CHANNEL,
    Address,
    Frame,
    ImageReader,
    Track,
    Wanted,
    choose_track,
    version_of,
)
from mfhodg.datasets.frames._ros_images import COMPRESSED_TYPE, RAW_TYPE, ImageMessage, stamp_ns
from mfhodg.errors import InputError, bad_input

ROS2_SUFFIXES = (".db3", ".mcap")
BAG_SUFFIXES = (".bag", *ROS2_SUFFIXES)
REALSENSE_TOPIC = "/file_version"
MAX_LATENCY_NS = 2 * 10**9  # topics whose delays differ by more are stamped by different clocks


def is_bag_folder(path: Path) -> bool:
    """Whether this is the folder of a ROS 2 bag."""
    if not (path / "metadata.yaml").is_file():
        return False
    return any(suffix in file.suffixes for file in path.iterdir() for suffix in ROS2_SUFFIXES)


class _Opening(NamedTuple):
    """What a topic's first message shows, when it was recorded, and its own stamp."""

    kind: str
    recorded_ns: int
    stamp_ns: int


class _Bag:
    """An open bag's image topics."""

    def __init__(self, address: Address, reader: Any) -> None:
        self._address = address
        self._reader = reader
        self._cdr = address.path.suffix.lower() != ".bag"
        self._topics = defaultdict(list)
        for connection in reader.connections:
            if connection.msgtype in (RAW_TYPE, COMPRESSED_TYPE):
                self._topics[connection.topic].append(connection)
        openings = {topic: self._opening(topic) for topic in sorted(self._topics)}
        self._openings = {topic: opening for topic, opening in openings.items() if opening}

    def _opening(self, topic: str) -> _Opening | None:
        with closing(self.messages(topic)) as messages:
            for recorded_ns, data in messages:
                kind = self.image(topic, data).kind
                return _Opening(kind, recorded_ns, stamp_ns(data, cdr=self._cdr))
        return None

    def messages(self, topic: str, start_ns: int | None = None) -> Generator[tuple[int, bytes]]:
        """When each message was recorded, and its bytes."""
        for _, recorded_ns, data in self._reader.messages(self._topics[topic], start=start_ns):
            yield recorded_ns, data

    def image(self, topic: str, data: bytes) -> ImageMessage:
        name = Address(self._address.path, topic)
        return ImageMessage(name, data, self._topics[topic][0].msgtype, cdr=self._cdr)

    def tracks(self) -> list[Track]:
        """Infrared is spare, as is grey beside colour."""
        kinds = {topic: opening.kind for topic, opening in self._openings.items()}
        spare_kinds = ("unknown", "grey") if "colour" in kinds.values() else ("unknown",)
        tracks = []
        for topic, kind in kinds.items():
            is_side = bool(SIDE_CHANNEL.search(topic)) and "depth" not in topic.lower()
            is_side |= bool(SIDE_CHANNEL.search(topic.rpartition("/")[2]))
            stream = "depth" if kind == "depth" else "rgb"
            tracks.append(Track(topic, stream, spare=is_side or kind in spare_kinds))
        return tracks

    def topic(self, *, depth: bool) -> str:
        if not self._openings:
            raise bad_input(self._address, "it has no image topic", "Record the camera's images")
        return choose_track(self._address, self.tracks(), depth=depth).name

    def times(self, topic: str) -> tuple[np.ndarray, np.ndarray]:
        """When each frame was recorded, in ns, and when it was taken, in s from the bag's start.

        RealSense's own player goes by the former, which its index holds.
        """
        if any(c.topic == REALSENSE_TOPIC for c in self._reader.connections) and not self._cdr:
            indexes = [self._reader.indexes[connection.id] for connection in self._topics[topic]]
            recorded_ns = np.sort([entry.time for index in indexes for entry in index])
            return recorded_ns, (recorded_ns - self._reader.start_time) / 1e9
        pairs = [(at, stamp_ns(data, cdr=self._cdr)) for at, data in self.messages(topic)]
        recorded_ns, stamps_ns = np.array(pairs, np.int64).T
        steps = np.diff(stamps_ns)
        usable = (steps >= 0).all() and 2 * np.count_nonzero(steps) >= len(steps)
        taken_ns = stamps_ns + self._delay_ns(topic) if usable else recorded_ns
        return recorded_ns, (taken_ns - self._start_ns()) / 1e9

    def _delay_ns(self, topic: str) -> int:
        """What takes a topic's stamps to the bag's clock; the same for all that share a clock."""
        delays = {
            name: first.recorded_ns - first.stamp_ns for name, first in self._openings.items()
        }
        return min(d for d in delays.values() if abs(d - delays[topic]) < MAX_LATENCY_NS)

    def _start_ns(self) -> int:
        firsts = [first.stamp_ns + self._delay_ns(name) for name, first in self._openings.items()]
        return min(self._reader.start_time, *firsts)


@contextmanager
def _open(address: Address) -> Iterator[_Bag]:
    try:
        from rosbags import rosbag1, rosbag2
    except ImportError as error:
        cause = "reading bags needs the rosbags package"
        raise bad_input(address, cause, "Run: pip install 'mfhodg[bags]'") from error
    library = rosbag1 if address.path.suffix.lower() == ".bag" else rosbag2
    try:
        with library.Reader(address.path) as reader:
            yield _Bag(address, reader)
    except InputError:
        raise
    except Exception as error:  # each storage and decompressor has errors of its own
        reason = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        cause = f"the bag is truncated or corrupt ({reason})"
        raise bad_input(address, cause, "Copy it again, or reindex it with ROS's tools") from error


@lru_cache(maxsize=16)  # each stretch of a long recording asks for them
def _times(address: Address, _version: object, *, depth: bool) -> tuple[np.ndarray, np.ndarray]:
    with _open(address) as bag:
        return bag.times(bag.topic(depth=depth))


class BagReader(ImageReader):
    """A bag's file, or the folder of a ROS 2 bag."""

    def __init__(self, address: Address) -> None:
        self.name = self._address = address

    def _times(self, *, depth: bool) -> tuple[np.ndarray, np.ndarray]:
        path = self._address.path
        files = sorted(path.iterdir()) if path.is_dir() else [path]
        return _times(self._address, tuple(map(version_of, files)), depth=depth)

    def tracks(self) -> list[Track]:
        with _open(self._address) as bag:
            return bag.tracks()

    def probe(self, *, depth: bool) -> StreamInfo:
        _, times_s = self._times(depth=depth)
        return self.info(len(times_s), depth=depth, times_s=times_s)

    def frames(self, *, depth: bool, wanted: Wanted, first: int) -> Generator[Frame]:
        start_ns = None
        start = 0
        if first:
            recorded_ns, _ = self._times(depth=depth)
            start_ns = int(recorded_ns[min(first, len(recorded_ns) - 1)])
            start = int(np.searchsorted(recorded_ns, start_ns))
        with _open(self._address) as bag:
            topic = bag.topic(depth=depth)
            with closing(bag.messages(topic, start_ns)) as messages:
                for number, (_, data) in enumerate(messages, start):
                    if number >= first and wanted(number):
                        yield bag.image(topic, data).frame(number, depth=depth)
