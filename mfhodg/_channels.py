"""The names that `--desc` takes, and the methods behind them.

A channel is one kind of descriptor of one stream. A desc is one or more channels that are fused
into one result, written with `+`.
"""

import hashlib
import re
import runpy
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from inspect import isabstract, isfunction
from pathlib import Path
from typing import TypeVar

from mfhodg._recipes import Recipe
from mfhodg.datasets.clips import Clip
from mfhodg.errors import bad_input
from mfhodg.pipeline.methods._event_images import CountImages, TimestampImages
from mfhodg.pipeline.methods._given import Given
from mfhodg.pipeline.methods._improved import ImprovedTracks
from mfhodg.pipeline.methods._method import Method
from mfhodg.pipeline.methods._net import Net
from mfhodg.pipeline.methods._tracks import Tracks
from mfhodg.pipeline.methods._volumes import Volumes

M = TypeVar("M", bound=type[Method])
BUILT_IN: tuple[type[Method], ...] = (
    Volumes,
    Tracks,
    ImprovedTracks,
    Net,
    TimestampImages,
    CountImages,
    Given,
)
GROUPS = {
    "mbh": ("mbhx", "mbhy"),
    "mf": ("hog", "hof", "mbhx", "mbhy"),
    "dflow": ("dflow-hof", "dflow-mbhx", "dflow-mbhy"),
    "dt": ("dt-hog", "dt-hof", "dt-mbhx", "dt-mbhy"),
    "idt": tuple(ImprovedTracks.channels),
}
CHANGE = ("dflow-dz", "dflow-xt", "dflow-yt")  # join `dflow` under the setting `volume.change`
PAPER_DESCS = ("mf", "hodg", "mf+hodg", "dt", "dt-hodg", "dt+dt-hodg")

_methods = {channel: method for method in BUILT_IN for channel in method.channels}
_source_digests: dict[type[Method], str] = {}


@dataclass(frozen=True, eq=False)
class Pass:
    """The `channels` that `method` computes in one reading of `stream`.

    `code` stands for the source of a user's method, in cache keys.
    """

    stream: str
    method: Method
    channels: tuple[str, ...]
    code: str = ""

    def only(self, channels: Iterable[str]) -> "Pass":
        return replace(self, channels=tuple(c for c in self.channels if c in channels))


def register(method: M) -> M:
    """Make a method's channels known to `desc`. It can be used as a class decorator.

    Args:
        method: A subclass of `Method`. It replaces any earlier one of the user's with its names.
    """
    if not (isinstance(method, type) and issubclass(method, Method)) or isabstract(method):
        remedy = "Derive it from mfhodg.FrameMethod, and give it width and describe"
        raise bad_input(getattr(method, "__name__", method), "it is no whole Method", remedy)
    for name, stream in getattr(method, "channels", {"": ""}).items():
        taken = name in (*GROUPS, "paper") or _methods.get(name) in BUILT_IN
        if (
            taken
            or not re.fullmatch(r"[a-z0-9_-]+", name)
            or stream not in ("rgb", "depth", "events")
        ):
            cause = f"its channel {name!r} of the stream {stream!r} cannot be used"
            remedy = 'Give it a new name in lower case, as in channels = {"edges": "rgb"}'
            raise bad_input(method.__name__, cause, remedy)
    _methods.update(dict.fromkeys(method.channels, method))
    _source_digests[method] = _source_digest(method)
    return method


def register_file(named: str) -> None:
    """Run a file that the user has named as `FILE.py:Class`, and register that class."""
    file, _, name = named.rpartition(":")
    if not Path(file).is_file():
        raise bad_input(f"--method {named}", "there is no such file", "Write FILE.py:Class")
    found = runpy.run_path(file)
    if name not in found:
        raise bad_input(file, f"it defines no {name}", "Check the name of the class")
    register(found[name])


def _source_digest(method: type[Method]) -> str:
    """Of the files that define it. Code without a file, as in a notebook, is new every time."""
    digest = hashlib.sha256(method.__name__.encode())
    members = (member for base in method.__mro__ for member in vars(base).values())
    for file in sorted({Path(m.__code__.co_filename) for m in members if isfunction(m)}):
        digest.update(file.read_bytes() if file.is_file() else uuid.uuid4().bytes)
    return digest.hexdigest()


def is_known(name: str) -> bool:
    return name in GROUPS or name in _methods


def names_in(desc: str) -> list[str]:
    return "".join(desc.lower().split()).split("+")


def descs_of(text: str) -> list[str]:
    """The descs that commas part in `text`, checked and in lower case, with `paper` spelt out."""
    descs: list[str] = []
    for desc in "".join(text.lower().split()).strip(",").split(","):
        descs += PAPER_DESCS if desc == "paper" else [desc]
    for desc in descs:
        channels_of(desc, Recipe())
    return list(dict.fromkeys(descs))


def channels_of(desc: str, recipe: Recipe) -> list[str]:
    """The channels that a desc fuses."""
    channels: list[str] = []
    for name in names_in(desc):
        if not is_known(name):
            known = [*GROUPS, *_methods]
            hint = "".join(f" (did you mean {n}?)" for n in get_close_matches(name, known, 1))
            remedy = f"Join any of these with +: {', '.join(known)}"
            raise bad_input(f"desc {desc!r}", f"{name!r} is no descriptor{hint}", remedy)
        channels += GROUPS.get(name, [name])
        if name == "dflow" and recipe.volume.change:
            channels += CHANGE
    return list(dict.fromkeys(channels))


def passes_of(descs: Iterable[str], recipe: Recipe) -> list[Pass]:
    """The readings that give every channel of `descs`."""
    together: dict[tuple[str, type[Method]], list[str]] = {}
    for channel in dict.fromkeys(c for desc in descs for c in channels_of(desc, recipe)):
        method = _methods[channel]
        together.setdefault((method.channels[channel], method), []).append(channel)
    return [
        Pass(stream, method(recipe), tuple(channels), _source_digests.get(method, ""))
        for (stream, method), channels in together.items()
    ]


def narrowed(passes: Iterable[Pass], channels: Sequence[str]) -> list[Pass]:
    """The passes that give any of `channels`, with only those."""
    some = (one.only(channels) for one in passes)
    return [one for one in some if one.channels]


def desc_for(clips: Sequence[Clip]) -> str:
    """The descriptors that suit the clips' streams. A clip that lacks one will be refused."""
    streams = {stream for clip in clips for stream in clip.sources}
    suited = [desc for s, desc in (("rgb", "mf"), ("depth", "hodg+dflow")) if s in streams]
    if not suited and "events" in streams:
        return "timestamp-cnn"
    return "+".join(suited + ["features"] * ("features" in streams))
