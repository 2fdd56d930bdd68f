"""Test a recogniser as it is used: taught and untaught movements, stillness, and wrong labels."""

from pathlib import Path
from typing import Any

import click

from mfhodg.cli._options import (
    PATH,
    Command,
    cache_option,
    force_option,
    jobs_option,
    seed_option,
    set_option,
)
from mfhodg.errors import bad_input

FILES = ["recogniser.csv", "stream.csv"]


@click.command("recogniser", cls=Command, help=__doc__)
@click.option("--utd-mhad", type=PATH, help="UTD-MHAD, for a depth stream and a still person.")
@click.option("--cgd2011", type=PATH, help="A ChaLearn batch, for a still person in RGB.")
@click.option("--labelled", type=PATH, help="Any labelled clips, to plant wrong labels in.")
@click.option("--development", is_flag=True, help="Leave the datasets' test recordings alone.")
@click.option(
    "--minutes",
    type=click.FloatRange(0, 600),
    default=10.0,
    show_default=True,
    help="Of each still person.",
)
@click.option("--out", type=PATH, default=Path("runs/recogniser"), show_default=True)
@set_option
@cache_option
@jobs_option
@seed_option
@force_option
def main(out: Path, force: bool, **options: Any) -> None:
    import pandas as pd

    from mfhodg.benchmarks._trials import Trials
    from mfhodg.benchmarks.report._csv import write_table
    from mfhodg.benchmarks.report._tables import as_text
    from mfhodg.export._writer import output_folder, write_record
    from mfhodg.runtime._machine import machine, versions

    roots = {name: options.pop(name) for name in ("utd_mhad", "cgd2011", "labelled")}
    roots = {name: root for name, root in roots.items() if root}
    if not roots:
        raise bad_input("the command", "it has no data", "Give --utd-mhad, --cgd2011 or --labelled")
    trials = Trials(**options)
    with output_folder(out, names=FILES, inputs=list(roots.values()), force=force) as folder:
        lines = [line for name, root in roots.items() for line in getattr(trials, name)(root)]
        table = pd.DataFrame(lines, columns=["trial", "measure", "value", "of"]).round(2)
        write_table(folder / "recogniser.csv", table)
        if trials.streamed:
            write_table(folder / "stream.csv", pd.DataFrame(trials.streamed).round(2))
        about = {name: options[name] for name in ("development", "minutes", "settings", "seed")}
        record = {"format_version": 1, **about, "versions": versions(), "machine": machine()}
        write_record(folder, record)
    click.echo(as_text("The default recipe as a recogniser", [table], []))


if __name__ == "__main__":
    main()
