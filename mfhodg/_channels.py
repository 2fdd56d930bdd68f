"""The names that `--desc` takes, and the channels that they stand for."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from mfhodg.datasets.clips import Clip
from mfhodg.errors import bad_input


@dataclass(frozen=True)
class Channel:
    """One `kind` of descriptor, which `method` computes from `stream`."""

    stream: str
    method: str
    kind: str


CHANNELS = {
    **{kind: Channel("rgb", "volumes", kind) for kind in ("hog", "hof", "mbhx", "mbhy")},
    "hodg": Channel("depth", "volumes", "hodg"),
    **{f"dflow-{kind}": Channel("depth", "volumes", kind) for kind in ("hof", "mbhx", "mbhy")},
    **{f"dflow-{kind}": Channel("depth", "volumes", kind) for kind in ("dz", "xt", "yt")},
    **{f"dt-{k}": Channel("rgb", "tracks", k) for k in ("shape", "hog", "hof", "mbhx", "mbhy")},
    "dt-hodg": Channel("depth", "tracks", "hodg"),
    **{f"{kind}-cnn": Channel("events", "cnn", kind) for kind in ("timestamp", "count")},
}
GROUPS = {
    "mbh": ("mbhx", "mbhy"),
    "mf": ("hog", "hof", "mbhx", "mbhy"),
    "dflow": ("dflow-hof", "dflow-mbhx", "dflow-mbhy"),
    "dt": ("dt-hog", "dt-hof", "dt-mbhx", "dt-mbhy"),
}
CHANGE = ("dflow-dz", "dflow-xt", "dflow-yt")
SUITED = {"rgb": "mf", "depth": "hodg+dflow", "events": "timestamp-cnn"}
PAPER_ROWS = ("mf", "hodg", "mf+hodg", "dt", "dt-hodg", "dt+dt-hodg")


def rows_of(desc: str) -> list[str]:
    """The rows of a `--desc`, checked and in lower case, with `paper` spelt out."""
    written = [row for row in "".join(desc.lower().split()).split(",") if row] or [""]
    rows = [r for row in written for r in (PAPER_ROWS if row == "paper" else [row])]
    for row in rows:
        channels_of(row)
    return list(dict.fromkeys(rows))


def channels_of(row: str, change: bool = False) -> list[str]:
    """The channels that one row fuses. `change` is the setting `volume.change`."""
    channels: list[str] = []
    for name in "".join(row.lower().split()).split("+"):
        if name not in GROUPS and name not in CHANNELS:
            known = [*GROUPS, *CHANNELS]
            hint = "".join(f" (did you mean {n}?)" for n in get_close_matches(name, known, 1))
            remedy = f"Join any of these with +: {', '.join(known)}"
            raise bad_input(f"desc {row!r}", f"{name!r} is no descriptor{hint}", remedy)
        channels += [*GROUPS.get(name, [name]), *(CHANGE if change and name == "dflow" else ())]
    channels = list(dict.fromkeys(channels))
    if len(channels) > 1 and any(CHANNELS[c].method == "cnn" for c in channels):
        raise bad_input(f"desc {row!r}", "a CNN is not fused", "Give it a row of its own")
    return channels


def channels_in(rows: list[str], change: bool) -> list[str]:
    return list(dict.fromkeys(channel for row in rows for channel in channels_of(row, change)))


def desc_for(clips: Sequence[Clip]) -> str:
    """The descriptors that suit the streams which every clip has."""
    common = [s for s in SUITED if all(getattr(clip, s) is not None for clip in clips)]
    if not common:
        raise bad_input("the clips", "no stream is common to all", "Give each the same streams")
    return "+".join(SUITED[s] for s in common if s != "events") or SUITED["events"]


def passes_of(channels: list[str]) -> dict[tuple[str, str], list[str]]:
    """The channels by stream and method: those of one group come from one pass over a file."""
    passes: dict[tuple[str, str], list[str]] = {}
    for name in channels:
        passes.setdefault((CHANNELS[name].stream, CHANNELS[name].method), []).append(name)
    return passes
