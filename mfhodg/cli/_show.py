"""`mfhodg show`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from mfhodg.cli._options import (
    PATH,
    Command,
    force_option,
    method_option,
    recipe_option,
    set_option,
)
from mfhodg.errors import bad_input

if TYPE_CHECKING:
    from mfhodg._recipes import Recipe
    from mfhodg.datasets.clips import Clip
    from mfhodg.export._canvas import Canvas, Drawing
    from mfhodg.pipeline._model import Model

MODEL_KINDS = ("timeline", "evidence")
KINDS = ("vectors", "points", "gradients", "trajectories", "events", *MODEL_KINDS)


@click.command("show", cls=Command)
@click.argument("video", type=PATH, required=False)
@click.option("--depth", type=PATH, help="The depth stream, which is then the one shown.")
@click.option(
    "--what",
    type=click.Choice(KINDS),
    help="[default: vectors; timeline with a model; events for an event file]",
)
@click.option(
    "--model",
    "model_file",
    type=PATH,
    help="Show this model's timeline, or the evidence for its answer.",
)
@click.option(
    "-o", "--out", type=PATH, required=True, help="A video (.mp4) or a contact sheet (.png)."
)
@click.option(
    "--frames",
    type=click.IntRange(1, 64),
    default=8,
    show_default=True,
    help="Pictures on a contact sheet.",
)
@recipe_option("paper")
@set_option
@method_option
@force_option
def main(
    video: Path | None,
    depth: Path | None,
    what: str | None,
    model_file: Path | None,
    out: Path,
    frames: int,
    recipe: str,
    settings: dict[str, str],
    methods: tuple[str, ...],
    force: bool,
) -> None:
    """Draw what the methods see in a recording."""
    from mfhodg._recipes import recipe_of
    from mfhodg.export._canvas import SHEETS, VIDEOS, save
    from mfhodg.export._kinds import Kind
    from mfhodg.export._writer import OutputFile
    from mfhodg.pipeline._model_file import load_model
    from mfhodg.pipeline.reading._clips import paired

    if out.suffix.lower() not in SHEETS + VIDEOS:
        raise bad_input(out, "its suffix is unknown", f"Use one of {', '.join(SHEETS + VIDEOS)}")
    if what and (what in MODEL_KINDS) != bool(model_file):
        cause = "--model goes with timeline and evidence, and with no other"
        raise bad_input(f"--what {what}", cause, "Add --model, or leave it out")
    output = OutputFile(out, Kind.DRAWING, inputs=[video, depth, model_file], force=force)
    if model_file:
        model = load_model(model_file).adjusted(settings)
        clip = paired(video, depth, model.streams)
        if what == "evidence":
            shown = _evidence(model, clip)
        else:
            shown = _timeline(model, clip, in_depth=depth is not None)
    else:
        clip = paired(video, depth)
        shown = _seen(clip, what, recipe_of(recipe, settings), in_depth=depth is not None)
    with output.writing() as draft:
        save(draft, *shown, sheet_frames=frames)
    click.echo(out, err=output.is_stream)


def _seen(
    clip: "Clip", what: str | None, recipe: "Recipe", *, in_depth: bool
) -> tuple["Canvas", "Drawing", str]:
    from mfhodg._channels import passes_of
    from mfhodg.export import _drawing
    from mfhodg.export._canvas import Canvas
    from mfhodg.pipeline.reading._inputs import Inputs
    from mfhodg.runtime._cache import Cache
    from mfhodg.runtime._runner import Runner

    what = what or ("events" if clip.events is not None else "vectors")
    only_depth = list(clip.sources) == ["depth"]
    if what == "events" and only_depth:
        raise bad_input(
            clip, "events are not simulated from depth", "Give a video or an event file"
        )
    desc = "hodg" if in_depth or only_depth else "hog"
    passes = passes_of(["timestamp-cnn" if what == "events" else desc], recipe)
    reel, _ = Inputs([clip], passes, Runner(Cache())).placements[0].read(passes[0])
    canvas = Canvas(reel, recipe)
    if what != "events":
        return canvas, getattr(_drawing, what)(canvas), what
    return canvas, _drawing.frames(canvas), "simulated events" if clip.events is None else "events"


def _timeline(model: "Model", clip: "Clip", *, in_depth: bool) -> tuple["Canvas", "Drawing", str]:
    from mfhodg.export._canvas import Canvas
    from mfhodg.export._drawing_timeline import timeline
    from mfhodg.runtime._cache import Cache
    from mfhodg.runtime._runner import Runner
    from mfhodg.temporal._timeline import timelines_of

    runner = Runner(Cache())
    segments = timelines_of(model, [clip], runner)[0].segments
    placement = model.inputs([clip], runner, timed=True).placements[0]
    if placement.clock:
        has_depth = "depth" in placement.streams
        reel = placement.reel("depth" if in_depth and has_depth else placement.clock.base)
    else:
        reel, _ = placement.read(model.head.passes[0])
    canvas = Canvas(reel, model.recipe)
    return canvas, timeline(canvas, segments, model.classes.astype(str).tolist()), "timeline"


def _evidence(model: "Model", clip: "Clip") -> tuple["Canvas", "Drawing", str]:
    from mfhodg.export._canvas import Canvas
    from mfhodg.export._drawing import evidence
    from mfhodg.runtime._cache import Cache
    from mfhodg.runtime._runner import Runner

    local = [reading for reading in model.head.passes if reading.method.follows_motion]
    if not local:
        cause = "its descriptors have no places, so it gives no map of evidence"
        raise bad_input(model.desc, cause, "Train one with --desc mf")
    passes = [reading for reading in local if reading.stream == "depth"] or local
    runner = Runner(Cache())
    inputs = model.inputs([clip], runner)
    best = int(model.head.scores(inputs, runner).values.argmax())
    canvas = Canvas(inputs.placements[0].read(passes[0])[0], model.recipe)
    drawing = evidence(canvas, model.head.readout, passes, best)
    return canvas, drawing, f"{model.classes[best]}: red for, blue against"
