"""`mfhodg show`"""

from pathlib import Path
from typing import Any

import click

from mfhodg.benchmarks._command import PATH, Command, recipe_option, set_option
from mfhodg.cli._predict import clips_for
from mfhodg.errors import bad_input

KINDS = ("vectors", "points", "gradients", "trajectories", "events", "evidence")
SHEETS, VIDEOS = (".png", ".jpg", ".jpeg"), (".mp4", ".mkv", ".mov", ".avi")


@click.command("show", cls=Command)
@click.argument("video", type=PATH, required=False)
@click.option("--depth", type=PATH, help="The depth stream, which is then the one shown.")
@click.option(
    "--what",
    type=click.Choice(KINDS),
    help="[default: vectors; evidence with a model; events for an event file]",
)
@click.option(
    "--model", "model_file", type=PATH, help="Show the regions that drove this model's answer."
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
def main(
    video: Path | None,
    depth: Path | None,
    what: str | None,
    model_file: Path | None,
    out: Path,
    frames: int,
    recipe: str,
    pairs: tuple[str, ...],
) -> None:
    """Draw what the methods see in a recording."""
    from mfhodg._recipes import recipe_of
    from mfhodg._settings import parse_pairs
    from mfhodg.datasets.clips import Clip
    from mfhodg.datasets.frames._sources import clip_of
    from mfhodg.export import _drawing as drawing
    from mfhodg.export._files import check_not_input
    from mfhodg.pipeline._event_video import as_video, stack_of

    if out.suffix.lower() not in SHEETS + VIDEOS:
        raise bad_input(out, "its suffix is unknown", f"Use one of {', '.join(SHEETS + VIDEOS)}")
    check_not_input(out, video, depth, model_file)
    if (what == "evidence") != bool(model_file) and what:
        raise bad_input("--what evidence", "it goes with --model", "Give both, or neither")
    if model_file:
        _save(out, frames, *_evidence(model_file, video, depth))
        return
    chosen = recipe_of(recipe, parse_pairs(pairs))
    clip = clip_of(video) if video and not depth else Clip(video, depth)
    what = what or ("events" if clip.events is not None else "vectors")
    if what == "events":
        if clip.events is None and clip.rgb is None:
            raise bad_input(
                clip, "events are not simulated from depth", "Give a video or an event file"
            )
        canvas = drawing.Canvas(
            stack_of(clip, "timestamp", chosen.events.window_ms, chosen), False, chosen
        )
        caption = "simulated events" if clip.events is None else "events"
        _save(out, frames, canvas, drawing.frames(canvas), caption, 1000 / chosen.events.window_ms)
    else:
        canvas = drawing.Canvas(
            clip.depth or clip.rgb or as_video(clip, chosen), clip.depth is not None, chosen
        )
        _save(out, frames, canvas, getattr(drawing, what)(canvas), what)


def _evidence(model_file: Path, video: Path | None, depth: Path | None) -> tuple[Any, Any, str]:
    from mfhodg.export import _drawing as drawing
    from mfhodg.pipeline._event_video import as_video
    from mfhodg.pipeline._model import Model
    from mfhodg.runtime._cache import Cache
    from mfhodg.runtime._runner import Runner

    model = Model.load(model_file)
    head = model.linear("map of evidence")
    (clip,) = clips_for(model, (video,) if video else (), (depth,) if depth else ())
    best = int(model.scores([clip], Runner(Cache())).argmax())
    in_depth = "depth" in model.streams
    canvas = drawing.Canvas(
        clip.depth if in_depth else clip.rgb or as_video(clip, model.recipe), in_depth, model.recipe
    )
    return canvas, drawing.evidence(canvas, head, best), f"evidence for {model.classes[best]}"


def _save(
    out: Path, count: int, canvas: Any, pictures: Any, caption: str, fps: float | None = None
) -> None:
    from PIL import Image

    from mfhodg.datasets.frames._writing import write_video
    from mfhodg.export._drawing import captioned, contact_sheet
    from mfhodg.export._files import replacing

    sheet = out.suffix.lower() in SHEETS
    wanted = {(k + 1) * canvas.info.frames // (count + 1) for k in range(count)}
    images = (
        captioned(draw(), f"{caption}, frame {k}")
        for k, draw in enumerate(pictures)
        if k in wanted or not sheet
    )
    with replacing(out) as draft:
        if sheet:
            Image.fromarray(contact_sheet(list(images))).save(draft)
        else:
            write_video(
                draft, images, "libx264", {"preset": "veryfast"}, fps=fps or canvas.info.fps or 30
            )
    click.echo(out)
