"""`mfhodg extract`"""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from mfhodg.cli._options import (
    PATH,
    Command,
    force_option,
    jobs_option,
    method_option,
    recipe_option,
    set_option,
)
from mfhodg.errors import bad_input

if TYPE_CHECKING:
    from mfhodg._channels import Pass
    from mfhodg.export._writer import OutputFile
    from mfhodg.pipeline.reading._reel import Reel

    Plan = Sequence[tuple[Reel, Pass]]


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
@method_option
@jobs_option
@force_option
def main(
    video: Path | None,
    depth: Path | None,
    desc: str | None,
    out: Path | None,
    style: str,
    recipe: str,
    settings: dict[str, str],
    methods: tuple[str, ...],
    jobs: int,
    force: bool,
) -> None:
    """Write the local descriptors of a recording."""
    from mfhodg._extraction import plan
    from mfhodg._recipes import recipe_of
    from mfhodg.export._kinds import Kind
    from mfhodg.export._writer import OutputFile
    from mfhodg.pipeline.reading._clips import missing_stream, paired

    if out is None and style != "text":
        raise bad_input("extract", "it has nowhere to write", "Give -o out.npz, or --format text")
    kind = Kind.TEXT if style == "text" else Kind.DESCRIPTORS
    output = OutputFile(out, kind, inputs=[video, depth], force=force) if out else None
    clip = paired(video, depth)
    if clip.events is not None:
        raise missing_stream(clip, "rgb")
    passes = plan(clip.rgb, clip.depth, desc, recipe_of(recipe, settings))
    _write(passes, output, style, jobs)


def _write(passes: "Plan", output: "OutputFile | None", style: str, jobs: int) -> None:
    from mfhodg.export._descriptor_file import save_descriptors

    if output is None:
        _write_text(passes, sys.stdout.buffer)
    elif style == "text":
        with output.writing() as draft, draft.open("wb") as file:
            _write_text(passes, file)
    else:
        with output.writing() as draft:
            counts = save_descriptors(draft, passes, jobs)
        summary = ", ".join(f"{count:,} {name}" for name, count in counts.items())
        click.echo(f"{output.path}: {summary}", err=output.is_stream)


def _write_text(passes: "Plan", file: BinaryIO) -> None:
    from mfhodg.export._descriptor_text import text_lines
    from mfhodg.pipeline._describe import describe_whole

    if len(passes) > 1:
        cause = "its lines hold one set of points, and these descriptors have several"
        remedy = "Run once for each, such as --desc mf and --desc hodg"
        raise bad_input("--format text", cause, remedy)
    reel, reading = passes[0]
    for batch in describe_whole(reel, reading):
        file.write(text_lines(batch, reel, reading.method.recipe))
