"""`mfhodg extract`"""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from mfhodg.benchmarks._command import PATH, Command, jobs_option, recipe_option, set_option
from mfhodg.errors import bad_input


@click.command("extract", cls=Command)
@click.argument("video", type=PATH, required=False)
@click.option("--depth", type=PATH, help="The depth stream.")
@click.option("--desc", help="Descriptors, joined with +.  [default: mf for VIDEO, hodg for depth]")
@click.option(
    "-o", "--out", type=PATH, help="The file to write. Text goes to standard output without it."
)
@click.option(
    "--format",
    "style",
    type=click.Choice(["npz", "text"]),
    default="npz",
    show_default=True,
    help="text has the columns of fastvideofeat, or for dt those of DenseTrack.",
)
@recipe_option("paper")
@set_option
@jobs_option
def main(
    video: Path | None,
    depth: Path | None,
    desc: str | None,
    out: Path | None,
    style: str,
    recipe: str,
    pairs: tuple[str, ...],
    jobs: int,
) -> None:
    """Write the local descriptors of a recording."""
    from mfhodg._extraction import plan
    from mfhodg._recipes import recipe_of
    from mfhodg._settings import parse_pairs
    from mfhodg.datasets.frames._sources import clip_of
    from mfhodg.export._descriptor_file import save_descriptors
    from mfhodg.export._files import check_not_input

    chosen = recipe_of(recipe, parse_pairs(pairs))
    if video and not depth and clip_of(video).depth is not None:
        video, depth = None, video
    if out:
        check_not_input(out, video, depth)
    if style == "text":
        _write_text(video, depth, desc, chosen, out)
        return
    if out is None:
        raise bad_input("extract", "it has nowhere to write", "Give -o out.npz, or --format text")
    counts = save_descriptors(out, plan(video, depth, desc, chosen), chosen, jobs)
    click.echo(f"{out}: " + ", ".join(f"{count:,} {name}" for name, count in counts.items()))


def _write_text(
    video: Path | None, depth: Path | None, desc: str | None, recipe: Any, out: Path | None
) -> None:
    from mfhodg._extraction import plan
    from mfhodg.datasets.frames._sources import probe
    from mfhodg.export._exports import text_lines
    from mfhodg.export._files import replacing
    from mfhodg.pipeline._describe import describe

    (source, channels), *others = plan(video, depth, desc, recipe)
    if others:
        cause = "its lines hold one set of points, and these descriptors have several"
        raise bad_input(
            "--format text", cause, "Run once for each, such as --desc mf and --desc hodg"
        )
    info = probe(source, depth=source is depth)
    with ExitStack() as stack:
        file = (
            stack.enter_context(stack.enter_context(replacing(out)).open("wb"))
            if out
            else sys.stdout.buffer
        )
        for batch in describe(source, channels, recipe):
            file.write(text_lines(batch, info, recipe))
