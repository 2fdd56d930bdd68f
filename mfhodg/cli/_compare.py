"""`mfhodg compare`: set the results of several runs side by side."""

import shlex
from pathlib import Path

import click

from mfhodg.cli._options import PATH, Command, force_option
from mfhodg.errors import bad_input


@click.command("compare", cls=Command)
@click.argument("runs", metavar="RUN...", nargs=-1, required=True, type=PATH)
@click.option(
    "--against",
    metavar="ROW",
    help="The row that all others are set against, as the table names it.  "
    "[default: the first of the same desc, or else the first]",
)
@click.option(
    "--out", type=PATH, default="runs/compare", show_default=True, help="Folder for the tables."
)
@force_option
def main(runs: tuple[Path, ...], against: str | None, out: Path, force: bool) -> None:
    """Put runs on the same test clips into one table and plot, with paired differences.

    Each RUN is a results folder of `mfhodg benchmark`.
    """
    from mfhodg.benchmarks.report._comparison import compare, write_comparison
    from mfhodg.benchmarks.report._results import COMPARISON_FILES
    from mfhodg.export._writer import output_folder

    if (out / "scores.csv").exists():
        cause = "it holds a benchmark's scores, which a comparison would replace"
        raise bad_input(out, cause, "Give --out another folder")
    comparison = compare(runs, against=against)
    words = [*map(str, runs), *([f"--against={against}"] if against else [])]
    inputs = [path for run in runs for path in run.iterdir()]
    with output_folder(out, inputs=inputs, names=COMPARISON_FILES, force=force) as draft:
        text = write_comparison(draft, comparison, f"mfhodg compare {shlex.join(words)}")
    click.echo(text)
    click.echo(f"results are in {out}", err=True)
