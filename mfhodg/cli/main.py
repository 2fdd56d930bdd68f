"""The `mfhodg` command. Its subcommands import what they need only when they run."""

from importlib import import_module
from pathlib import Path

import click

from mfhodg import __version__
from mfhodg.benchmarks._command import Command, cache_option
from mfhodg.cli import _extract as extract
from mfhodg.cli import _features as features
from mfhodg.cli import _predict as predict
from mfhodg.cli import _show as show
from mfhodg.cli import _train as train

DATASETS = ("salads50", "ace", "utd_mhad", "custom", "dvs_gesture", "ucf11_events")
BENCHMARKS = (*DATASETS, "speed", "motion", "stand_in")


@click.group(commands=[extract.main, train.main, predict.main, features.main, show.main])
@click.version_option(__version__, prog_name="mfhodg")
def main() -> None:
    """Recognise actions in RGB, depth and event-camera recordings."""


@main.group(commands=[import_module(f"mfhodg.benchmarks.{name}").main for name in BENCHMARKS])
def benchmark() -> None:
    """Compare the methods on a dataset, or time them."""


@main.command("cache", cls=Command)
@cache_option
@click.option("--clear", is_flag=True, help="Remove everything in it.")
def show_cache(cache: Path | None, clear: bool) -> None:
    """Show where the cache is and how large, or clear it."""
    from mfhodg.runtime._cache import Cache

    store = Cache(cache, limit_gb=float("inf"))
    if clear:
        store.clear()
    click.echo(f"{store.entries.parent}: {store.trim() / 1e9:.2f} GB")
