"""The command that every dataset's benchmark is. It imports nothing heavy."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click

from mfhodg.benchmarks.tasks import TASKS
from mfhodg.cli._options import (
    PATH,
    Command,
    cache_option,
    force_option,
    jobs_option,
    method_option,
    recipe_option,
    seed_option,
    set_option,
    skip_option,
)

# A network that learns generated events in seconds, with nothing to download.
DEMO_CNN = {
    "cnn.backbone": "test_resnet",
    "cnn.pretrained": False,
    "cnn.input_px": 32,
    "cnn.epochs": 15,
    "cnn.batch": 16,
    "cnn.lr": 5e-3,
    "cnn.anneal": True,
}


@dataclass(frozen=True)
class Benchmark:
    """`name` is also its loader's, in `mfhodg.datasets`. `root`, `desc` and `task` are the
    defaults of those options, and `demo_settings` apply under --demo."""

    name: str
    summary: str
    root: str | None
    desc: str | None
    demo_root: str = ""
    demo_settings: Mapping[str, object] = field(default_factory=dict)
    task: str = "classify"
    recipe: str | None = None


@dataclass(frozen=True)
class Options:
    """The command's, under their names."""

    root: Path | None
    demo: bool
    desc: str | None
    recipe: str | None
    task: str
    settings: Mapping[str, str]
    sweep: tuple[str, ...]
    methods: tuple[str, ...]
    out: Path | None
    frames: bool
    cache: Path | None
    cache_gb: float | None
    jobs: int
    seed: int
    scheduler: str | None
    skip_bad: bool
    force: bool


def command_for(benchmark: Benchmark) -> click.Command:
    @click.command(benchmark.name, cls=Command, help=benchmark.summary)
    @click.option("--root", type=PATH, help=f"The data.  [default: {benchmark.root or 'none'}]")
    @click.option("--demo", is_flag=True, help="Run on a small generated set in the same layout.")
    @click.option(
        "--desc",
        help="Descriptors: + fuses, a comma starts another row. mf, hog, hof, mbh, hodg, dflow, "
        "dt, dt-hodg, idt, net, features, timestamp-cnn, count-cnn, or paper.  "
        f"[default: {benchmark.desc or 'to suit the streams'}]",
    )
    @recipe_option(benchmark.recipe)
    @click.option("--task", type=click.Choice(TASKS), default=benchmark.task, show_default=True)
    @set_option
    @click.option(
        "--sweep",
        metavar="NAME=A,B,...",
        multiple=True,
        help="Repeat the rows for each value. Several sweeps change one setting at a time.",
    )
    @method_option
    @click.option(
        "--out", type=PATH, help=f"Folder for the tables.  [default: runs/{benchmark.name}]"
    )
    @click.option("--frames", is_flag=True, help="Show frames of the worst mistakes in the report.")
    @cache_option
    @click.option(
        "--cache-gb",
        type=click.FloatRange(0),
        help="Give the cache this size limit from now on.  [default: as before, or 20]",
    )
    @jobs_option
    @seed_option
    @click.option("--scheduler", metavar="tcp://HOST:8786", help="Run on this Dask cluster.")
    @skip_option
    @force_option
    def main(**options: Any) -> None:
        from mfhodg.benchmarks._experiment import run

        click.echo(run(benchmark, Options(**options)))

    return main
