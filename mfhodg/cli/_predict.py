"""`mfhodg predict`"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mfhodg.cli._options import (
    PATH,
    Command,
    cache_option,
    force_option,
    fps_option,
    jobs_option,
    method_option,
    set_option,
)
from mfhodg.errors import bad_input

if TYPE_CHECKING:
    from mfhodg.datasets.clips import Clip
    from mfhodg.export._writer import OutputFile
    from mfhodg.pipeline._model import Model
    from mfhodg.runtime._runner import Runner

SUFFIX_FORMATS = {".csv": "csv", ".json": "json"}
NOTHING_MOVES = "nothing moves"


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
    "--features",
    type=PATH,
    multiple=True,
    help="A .npy of your own features, if the model fuses them; one for each VIDEO.",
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
@fps_option
@set_option
@method_option
@cache_option
@jobs_option
@force_option
def main(
    model_file: Path,
    videos: tuple[Path, ...],
    depths: tuple[Path, ...],
    features: tuple[Path, ...],
    style: str | None,
    timeline: bool,
    out: Path | None,
    fps: float | None,
    settings: dict[str, str],
    methods: tuple[str, ...],
    cache: Path | None,
    jobs: int,
    force: bool,
) -> None:
    """Name the action in each VIDEO, which may also be a depth or event recording.

    The field "background" says whether it shows none of the actions that were taught.
    """
    from mfhodg.export._answers import FORMATS
    from mfhodg.export._kinds import Kind
    from mfhodg.export._writer import OutputFile
    from mfhodg.pipeline._model_file import load_model
    from mfhodg.runtime._cache import Cache
    from mfhodg.runtime._runner import Runner

    method_files = [Path(named.rpartition(":")[0]) for named in methods]
    inputs = [model_file, *videos, *depths, *features, *method_files]
    output = OutputFile(out, Kind.TEXT, inputs=inputs, force=force) if out else None
    model = load_model(model_file).adjusted(settings)
    clips = [replace(clip, fps=fps) for clip in _clips(model, videos, depths, features)]
    runner = Runner(Cache(cache), jobs)
    if timeline:
        answers = _timelines(model, clips, runner, output, inputs=inputs, force=force)
    else:
        answers = _labels(model, clips, runner)
    suffix = out.suffix.lower() if out else ""
    text = FORMATS[style or SUFFIX_FORMATS.get(suffix, "text")](answers)
    if output is None:
        click.echo(text, nl=False)
    elif not (timeline and suffix == ".srt"):  # which the subtitles already fill
        output.write_text(text)


def _clips(
    model: "Model", videos: Sequence[Path], depths: Sequence[Path], features: Sequence[Path]
) -> list["Clip"]:
    from mfhodg.datasets.clips import Clip

    if len({len(files) for files in (videos, depths, features) if files}) != 1:
        cause = f"there are {len(videos)} recordings and {len(depths or features)} other streams"
        remedy = "Give a recording, and one --depth or --features for each or none"
        raise bad_input("the command", cause, remedy)
    for stream, files in (("depth", depths), ("features", features)):
        if files and stream not in model.streams:
            click.echo(f"Note: the model reads no {stream}, so --{stream} is not used.", err=True)
    if depths:
        clips = [Clip(rgb, depth) for rgb, depth in zip_longest(videos, depths)]
    else:
        clips = model.clips(videos or features)
    if features:
        clips = [replace(clip, features=own) for clip, own in zip(clips, features, strict=True)]
    return clips


def _labels(model: "Model", clips: list["Clip"], runner: "Runner") -> list[dict[str, Any]]:
    scores = model.scores(clips, runner)
    labels = model.classes.tolist()
    answers = []
    columns = clips, scores.values, scores.seen, model.is_background(scores).tolist()
    for clip, values, seen, is_background in zip(*columns, strict=True):
        if not seen:
            click.echo(f"Note: {clip}: {NOTHING_MOVES} in it.", err=True)
        answer = {
            "file": str(clip),
            "label": labels[values.argmax()] if values.max() > values.min() else NOTHING_MOVES,
            "probability": round(float(model.head.probabilities(values).max()), 4),
            "scores": dict(zip(map(str, labels), values.round(6).tolist(), strict=True)),
            "background": is_background,
        }
        answers.append(answer)
    return answers


def _timelines(
    model: "Model",
    clips: list["Clip"],
    runner: "Runner",
    output: "OutputFile | None",
    *,
    inputs: list[Path],
    force: bool,
) -> list[dict[str, Any]]:
    from mfhodg.export._answers import fields_of
    from mfhodg.export._subtitles import Subtitles
    from mfhodg.temporal._timeline import timelines_of

    subtitles = Subtitles(output, len(clips), inputs=inputs, force=force) if output else None
    timelines = timelines_of(model, clips, runner)
    if subtitles:
        subtitles.write(timelines)
    answers = []
    for clip, timeline in zip(clips, timelines, strict=True):
        apart = clip.rgb is not None and clip.depth not in (None, clip.rgb)
        for segment in timeline.segments:
            answer = {"file": str(clip), **fields_of(segment)}
            answers.append(answer | ({"depth": str(clip.depth)} if apart else {}))
    return answers
