"""Time each kind of work beside its yardstick, in one run."""

from pathlib import Path

import click

from mfhodg.cli._options import PATH, Command, force_option

# Each group of rows is the function of its name, in this module.
GROUPS = {
    **dict.fromkeys(("mf", "hodg", "dt", "fisher", "events", "check"), "_parts"),
    **dict.fromkeys(("scores", "live", "start", "net"), "_models"),
    "cores": "_cores",
}
PROGRAM = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("speed", cls=Command, help=__doc__)
@click.argument("video", type=PATH, required=False)
@click.option(
    "--depth",
    type=PATH,
    help="Real depth for the rows without vectors.  [default: made from VIDEO]",
)
@click.option("--only", type=click.Choice(GROUPS), multiple=True, help="Time these groups alone.")
@click.option("--repeats", type=click.IntRange(1), default=5, show_default=True)
@click.option("--fastvideofeat", type=PROGRAM, help="That program, to time beside ours.")
@click.option("--densetrack", type=PROGRAM, help="That program, to time beside ours.")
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
    import tempfile

    from mfhodg.benchmarks.speed._footage import Footage
    from mfhodg.benchmarks.speed._table import run
    from mfhodg.export._writer import OutputSet

    output = OutputSet(out, ["speed.csv", "run.json"], inputs=[video, depth], force=force)
    named = {"fastvideofeat": fastvideofeat, "DenseTrack": densetrack}
    programs = {name: path for name, path in named.items() if path}
    with tempfile.TemporaryDirectory() as scratch:
        footage = Footage(video, depth, Path(scratch), programs)
        click.echo(run(footage, {name: GROUPS[name] for name in only or GROUPS}, repeats, output))
