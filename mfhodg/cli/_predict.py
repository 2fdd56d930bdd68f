"""`mfhodg predict`"""

import io
import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from mfhodg.benchmarks._command import PATH, Command, cache_option, jobs_option, set_option
from mfhodg.errors import Faults, bad_input

Line = dict[str, Any]


@click.command("predict", cls=Command)
@click.argument("model_file", metavar="MODEL", type=PATH)
@click.argument("videos", metavar="VIDEO...", type=PATH, nargs=-1)
@click.option(
    "--depth",
    "depths",
    type=PATH,
    multiple=True,
    help="A depth stream; one for each VIDEO, in order.",
)
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "csv", "json"]),
    help="[default: text, or by the suffix of --out]",
)
@click.option("--timeline", is_flag=True, help="Find which action happens when.")
@click.option(
    "-o", "--out", type=PATH, help="Write to this file; a timeline's subtitles go beside it."
)
@click.option(
    "--fps",
    type=click.FloatRange(0, min_open=True),
    default=30.0,
    show_default=True,
    help="For frames without a rate.",
)
@set_option
@cache_option
@jobs_option
def main(
    model_file: Path,
    videos: tuple[Path, ...],
    depths: tuple[Path, ...],
    style: str | None,
    timeline: bool,
    out: Path | None,
    fps: float,
    pairs: tuple[str, ...],
    cache: Path | None,
    jobs: int,
) -> None:
    """Name the action in each VIDEO, which may also be a depth or event recording."""
    from mfhodg._recipes import recipe_of
    from mfhodg._settings import parse_pairs
    from mfhodg.export._files import check_not_input, replacing
    from mfhodg.pipeline._model import Model
    from mfhodg.runtime._cache import Cache
    from mfhodg.runtime._runner import Runner

    model, runner, settings = Model.load(model_file), Runner(Cache(cache), jobs), parse_pairs(pairs)
    if fixed := [name for name in settings if not name.startswith("timeline.")]:
        raise bad_input(
            fixed[0], "training fixed it", "Only the timeline.* settings can change here"
        )
    model, clips = (
        replace(model, recipe=recipe_of(model.recipe, settings)),
        clips_for(model, videos, depths),
    )
    if out:
        check_not_input(out, model_file, *videos, *depths)
    lines = _timeline(model, clips, runner, fps, out) if timeline else _labels(model, clips, runner)
    text = _formatted(
        lines,
        style or {".csv": "csv", ".json": "json"}.get(out.suffix.lower() if out else "", "text"),
    )
    if out is None:
        click.echo(text, nl=False)
    elif not (timeline and out.suffix == ".srt"):  # which the subtitles already fill
        with replacing(out) as draft:
            draft.write_text(text, "utf-8")


def clips_for(model: Any, videos: tuple[Path, ...], depths: tuple[Path, ...]) -> list[Any]:
    from mfhodg.datasets.clips import Clip
    from mfhodg.datasets.frames._sources import clip_of

    if not (videos or depths) or (videos and depths and len(videos) != len(depths)):
        cause = f"there are {len(videos)} recordings and {len(depths)} depth streams"
        raise bad_input("the command", cause, "Give a recording, and one --depth for each or none")
    if depths:
        return [
            Clip(rgb, depth)
            for rgb, depth in zip(videos or [None] * len(depths), depths, strict=True)
        ]
    clips = []
    with Faults() as faults:
        for video in videos:
            with faults.catch():
                clips.append(clip_of(video, model.streams[0]))
    return clips


def _labels(model: Any, clips: list[Any], runner: Any) -> list[Line]:
    scores, names = model.scores(clips, runner), model.classes.tolist()
    return [
        {
            "file": str(clip),
            "label": names[own.argmax()],
            "probability": round(float(shares.max()), 4),
        }
        | {"scores": dict(zip(map(str, names), own.round(6).tolist(), strict=True))}
        for clip, own, shares in zip(clips, scores, model.probabilities(scores), strict=True)
    ]


def _timeline(
    model: Any, clips: list[Any], runner: Any, fps: float, out: Path | None
) -> list[Line]:
    import numpy as np

    from mfhodg.datasets.frames._sources import frame_times
    from mfhodg.export._exports import subtitles
    from mfhodg.export._files import replacing
    from mfhodg.temporal._timeline import timelines_of

    lines = []
    for number, (clip, found) in enumerate(
        zip(clips, timelines_of(model, clips, runner), strict=True), 1
    ):
        frames = found.segments[-1].end_frame
        times = np.arange(frames + 1) * model.recipe.events.video_window_ms / 1000
        if clip.events is None:
            times = frame_times(clip.rgb or clip.depth, frames, fps)
        for segment in found.segments:
            seconds = {
                "start_s": round(times[segment.start_frame], 3),
                "end_s": round(times[segment.end_frame], 3),
            }
            lines.append(
                {
                    "file": str(clip),
                    **asdict(segment),
                    "probability": round(segment.probability, 4),
                    **seconds,
                }
            )
        if out:
            with replacing(
                out.with_suffix(".srt" if len(clips) == 1 else f".{number}.srt")
            ) as draft:
                draft.write_text("".join(subtitles(found.segments, times)), "utf-8")
    return lines


def _formatted(lines: list[Line], style: str) -> str:
    from tabulate import tabulate

    from mfhodg.export._exports import write_csv

    if style == "json":
        return json.dumps(lines, indent=1) + "\n"
    flat = [{k: v for k, v in line.items() if k != "scores"} for line in lines]
    for own, line in zip(flat, lines, strict=True):
        scores = line.get("scores", {})
        if style == "csv":
            own |= {f"score:{name}": score for name, score in scores.items()}
        elif scores:
            own["best scores"] = ", ".join(
                f"{n} {scores[n]:.2f}" for n in sorted(scores, key=scores.get, reverse=True)[:3]
            )
    if style == "text":
        return tabulate(flat, "keys", disable_numparse=True) + "\n"
    write_csv(text := io.StringIO(), [list(flat[0]), *(list(line.values()) for line in flat)])
    return text.getvalue()
