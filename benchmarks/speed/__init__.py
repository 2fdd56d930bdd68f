"""Time each kind of work beside its yardstick, in one run."""

from pathlib import Path

import click

from mfhodg.cli._options import PATH, Command, force_option

GROUPS = ("mf", "hodg", "dt", "fisher", "scores", "live", "cores", "events")


@click.command("speed", cls=Command, help=__doc__)
@click.argument("video", type=PATH, required=False)
@click.option(
    "--depth",
    type=PATH,
    help="Real depth for the rows without vectors.  [default: made from VIDEO]",
)
@click.option("--only", type=click.Choice(GROUPS), multiple=True, help="Time these groups alone.")
@click.option("--repeats", type=click.IntRange(1), default=5, show_default=True)
@click.option(
    "--fastvideofeat",
    type=click.Path(True, dir_okay=False, path_type=Path),
    help="That program, to time beside ours.",
)
@click.option(
    "--densetrack",
    type=click.Path(True, dir_okay=False, path_type=Path),
    help="That program, to time beside ours.",
)
@click.option("--out", type=PATH, default=Path("runs/speed"), show_default=True)
@force_option
def main(
    video: Path | None,
    depth: Path | None,
    only: tuple[str, ...],
    repeats: int,
    fastvideofeat: Path | None,
    densetrack: Path | None,
    out: Path,
    force: bool,
) -> None:
    from mfhodg.benchmarks.speed._table import run

    programs = {"fastvideofeat": fastvideofeat, "DenseTrack": densetrack}
    click.echo(
        run(
            video,
            depth,
            only or GROUPS,
            repeats,
            {k: v for k, v in programs.items() if v},
            out,
            force=force,
        )
    )
