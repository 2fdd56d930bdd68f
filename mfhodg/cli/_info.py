"""`mfhodg info`"""

import json
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mfhodg.cli._options import PATH, Command, method_option
from mfhodg.errors import Faults, InputError, bad_input

if TYPE_CHECKING:
    from mfhodg.datasets.frames._pictures import StreamInfo
    from mfhodg.datasets.frames._reader import Track

HOLE_SAMPLES = 8  # frames that the share of holes is taken from
Facts = dict[str, Any]


@click.command("info", cls=Command)
@click.argument("files", type=PATH, nargs=-1, required=True)
@click.option(
    "--format", "style", type=click.Choice(["text", "json"]), default="text", show_default=True
)
@method_option
def main(files: tuple[Path, ...], style: str, methods: tuple[str, ...]) -> None:
    """Say what is in recordings or models."""
    found = []
    with Faults() as faults:
        for path in files:
            with faults.catch():
                found.append(_model_facts(path) or _recording_facts(path, faults))
        if style == "json":
            click.echo(json.dumps(found, indent=2))
        elif found:
            click.echo("\n".join(line for facts in found for line in _lines(facts)))


def _model_facts(path: Path) -> Facts | None:
    if not (path.is_file() and zipfile.is_zipfile(path)):  # a recording needs no pipeline
        return None
    from mfhodg.pipeline._model_file import is_model, load_model

    return {"file": str(path), "model": load_model(path).summary()} if is_model(path) else None


def _recording_facts(path: Path, faults: Faults) -> Facts:
    """A track that cannot be read is a fault only if it would be used."""
    from mfhodg.datasets.frames._reader import main_tracks
    from mfhodg.datasets.frames._sources import tracks_in

    tracks = tracks_in(path)
    if not tracks:
        raise bad_input(path, "it is no recording or model", "Give a video, bag, array or frames")
    described = []
    for track in tracks:
        is_main = track in main_tracks(tracks)
        facts = {"track": track.name, "title": track.title, "stream": track.stream, "main": is_main}
        try:
            facts |= _track_facts(path, track, alone=len(tracks) == 1)
        except InputError as error:
            facts["error"] = str(error)
            if is_main:
                faults.add(error)
        described.append(facts)
    return {"file": str(path), "tracks": described}


def _track_facts(path: Path, track: "Track", *, alone: bool) -> Facts:
    from mfhodg.datasets.frames._sources import file_of, probe

    if track.stream == "events":
        return _event_facts(file_of(path))
    source = path if alone else Path(f"{file_of(path)}#{track.name}")
    depth = track.stream == "depth"
    info = probe(source, depth=depth)
    facts = {"width": info.width, "height": info.height, "frames": info.frames}
    holes = {"hole_share": _hole_share(source, info)} if depth else {}
    return facts | _clock_facts(info) | holes


def _clock_facts(info: "StreamInfo") -> Facts:
    from mfhodg.datasets.frames._clock import gaps_in

    if info.times_s is None or info.fps is None:
        return {"fps": None}
    gaps_s = gaps_in(info.times_s, info.fps)
    return {
        "fps": info.fps,
        "start_s": float(info.times_s[0]),
        "length_s": float(info.times_s[-1] - info.times_s[0] + 1 / info.fps),
        "epoch_s": info.epoch_s,
        "gaps": len(gaps_s),
        "missing_frames": int(((gaps_s * info.fps).round() - 1).sum()),
        "longest_gap_s": float(gaps_s.max(initial=0)),
    }


def _hole_share(source: Path, info: "StreamInfo") -> float:
    """From a few frames spread over the stream: key frames, since they cost least to reach."""
    from contextlib import closing

    import numpy as np

    from mfhodg.datasets.frames._sources import read_pictures

    starts = np.arange(info.frames) if info.key_frames is None else info.key_frames
    places = np.unique(np.linspace(0, len(starts) - 1, HOLE_SAMPLES).round().astype(int))
    shares = []
    for first in starts[places].tolist():
        with closing(read_pictures(source, depth=True, first=first)) as pictures:
            pixels = next(pictures)[1].pixels
        shares.append(1 if pixels is None else np.mean(pixels == 0))
    return float(np.mean(shares))


def _event_facts(path: Path) -> Facts:
    from mfhodg.datasets.events._recording import read_recording

    recording = read_recording(path)
    times_us = recording.events["t"]
    return {
        "width": recording.width,
        "height": recording.height,
        "size_stated": recording.stated,
        "events": len(times_us),
        "stray_events": recording.dropped,
        "start_us": int(times_us[0]) if len(times_us) else None,
        "length_s": int(times_us[-1] - times_us[0]) / 1e6 if len(times_us) else 0.0,
    }


def _lines(facts: Facts) -> list[str]:
    if "model" in facts:
        return [facts["file"], *_outline(facts["model"], indent="  ")]
    tracks = facts["tracks"]
    return [facts["file"], *(_track_line(track, alone=len(tracks) == 1) for track in tracks)]


def _outline(facts: Facts, *, indent: str) -> list[str]:
    lines = []
    for name, value in facts.items():
        label = f"{indent}{name.replace('trained_on', 'trained on')}:"
        if isinstance(value, dict) and value:
            lines += [label, *_outline(value, indent=indent + "  ")]
        elif isinstance(value, list | tuple):
            lines.append(f"{label} {', '.join(map(str, value))}".rstrip())
        else:
            lines.append(f"{label} {'not recorded' if value == {} else value}")
    return lines


def _track_line(facts: Facts, *, alone: bool) -> str:
    name = "" if alone else f"#{facts['track']} {facts['title']}".strip() + ": "
    role = facts["stream"] if facts["main"] else f"{facts['stream']} if named"
    if "error" in facts:
        return f"  {name}cannot be read"
    details = _event_words(facts) if facts["stream"] == "events" else _frame_words(facts)
    return f"  {name}{role}, {facts['width']}x{facts['height']}{', '.join(details)}"


def _event_words(facts: Facts) -> list[str]:
    words = ["" if facts["size_stated"] else " (guessed)", _count(facts["events"], "event")]
    if facts["events"]:
        words.append(f"{facts['length_s']:.3f} s from {facts['start_us']:,} us")
    if facts["stray_events"]:
        words.append(f"{_count(facts['stray_events'], 'stray')} left out")
    return words


def _frame_words(facts: Facts) -> list[str]:
    words = ["", _count(facts["frames"], "frame")]
    if facts["fps"] is None:
        words.append("no clock")
    else:
        start_s = facts["start_s"] + (facts["epoch_s"] or 0)
        words += [f"{facts['fps']:.5g} fps", f"{facts['length_s']:.2f} s from {start_s:.2f} s"]
    if facts.get("gaps"):
        missing = _count(facts["missing_frames"], "frame")
        longest = f"the longest {facts['longest_gap_s']:.2f} s"
        words.append(f"{_count(facts['gaps'], 'gap')} ({missing}, {longest})")
    if "hole_share" in facts:
        words.append(f"{facts['hole_share']:.0%} holes")
    return words


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + "s" * (number != 1)
