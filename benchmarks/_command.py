"""The options and the error handling that the commands share. It imports nothing heavy."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click

from mfhodg.errors import InputError

PATH = click.Path(path_type=Path)


class Command(click.Command):
    """Prints progress to standard error, and bad input as a line per fault."""

    def invoke(self, ctx: click.Context) -> Any:
        handler, log = logging.StreamHandler(), logging.getLogger("mfhodg")
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except InputError as error:
            raise click.ClickException("\nError: ".join(str(error).split("\n"))) from error
        except OSError as error:
            cause = f"{error.filename or 'a file'}: {error.strerror or error}"
            raise click.ClickException(
                f"{cause}. Check the path, its permissions and the free space."
            ) from error
        finally:
            log.removeHandler(handler)


def _not_zero(_: click.Context, __: click.Parameter, value: int) -> int:
    if value == 0:
        raise click.BadParameter("give 1 or more, or -1 for every core")
    return value


def recipe_option(default: str) -> Callable:
    choices = click.Choice(["paper", "tuned"])
    return click.option("--recipe", type=choices, default=default, show_default=True)


set_option = click.option(
    "--set",
    "pairs",
    multiple=True,
    metavar="NAME=VALUE",
    help="Change a parameter, such as svm.c=10.",
)
jobs_option = click.option(
    "--jobs", default=-1, callback=_not_zero, help="Cores to use.  [default: all]"
)
seed_option = click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
cache_option = click.option(
    "--cache", type=PATH, help="Folder for work that can be reused.  [default: the user's]"
)
skip_option = click.option("--skip-bad", is_flag=True, help="Leave out unusable clips, and say so.")


@dataclass(frozen=True)
class Benchmark:
    """`name` is also its loader's, in `mfhodg.datasets`. `demo_settings` apply under --demo."""

    name: str
    summary: str
    root: str | None
    desc: str | None
    demo_root: str = ""
    demo_settings: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Options:
    root: Path | None = None
    demo: bool = False
    desc: str | None = None
    recipe: str = "paper"
    task: str = "classify"
    pairs: tuple[str, ...] = ()
    sweep: tuple[str, ...] = ()
    out: Path | None = None
    cache: Path | None = None
    cache_gb: float = 20.0
    jobs: int = -1
    seed: int = 0
    scheduler: str | None = None
    skip_bad: bool = False


# A network that learns generated events in seconds, with nothing to download.
DEMO_CNN = {
    **{"cnn.backbone": "test_resnet", "cnn.pretrained": False, "cnn.input_px": 32},
    **{"cnn.epochs": 15, "cnn.batch": 16, "cnn.lr": 5e-3, "cnn.anneal": True},
}


def command_for(benchmark: Benchmark) -> click.Command:
    @click.command(benchmark.name, cls=Command, help=benchmark.summary)
    @click.option("--root", type=PATH, help=f"The data.  [default: {benchmark.root or 'none'}]")
    @click.option("--demo", is_flag=True, help="Run on a small generated set in the same layout.")
    @click.option(
        "--desc",
        help="Descriptors: + fuses, a comma starts another row. mf, hog, hof, mbh, hodg, dflow, "
        "dt, dt-hodg, timestamp-cnn, count-cnn, or paper.  "
        f"[default: {benchmark.desc or 'to suit the streams'}]",
    )
    @recipe_option("paper")
    @click.option(
        "--task", type=click.Choice(["classify", "segment"]), default="classify", show_default=True
    )
    @set_option
    @click.option(
        "--sweep",
        metavar="NAME=A,B,...",
        multiple=True,
        help="Repeat the rows for each value. Several sweeps change one parameter at a time.",
    )
    @click.option(
        "--out", type=PATH, help=f"Folder for the tables.  [default: runs/{benchmark.name}]"
    )
    @cache_option
    @click.option(
        "--cache-gb",
        type=click.FloatRange(0),
        default=Options.cache_gb,
        show_default=True,
        help="The cache's size limit.",
    )
    @jobs_option
    @seed_option
    @click.option("--scheduler", metavar="tcp://HOST:8786", help="Run on this Dask cluster.")
    @skip_option
    def main(**options: Any) -> None:
        from mfhodg.benchmarks._experiment import run

        click.echo(run(benchmark, Options(**options)))

    return main
