"""`mfhodg features`"""

from importlib import import_module
from pathlib import Path

import click

from mfhodg.benchmarks._command import (
    PATH,
    Command,
    cache_option,
    jobs_option,
    recipe_option,
    seed_option,
    set_option,
)
from mfhodg.errors import bad_input

MAX_DIMENSIONS = 2048


@click.command("features", cls=Command)
@click.argument("data", type=PATH)
@click.option(
    "-o", "--out", type=PATH, required=True, help="The folder to write; one for each fold."
)
@click.option(
    "--dataset",
    "layout",
    type=click.Choice(["custom", "salads50", "ace", "utd_mhad"]),
    default="custom",
    show_default=True,
    help="The layout of DATA.",
)
@click.option(
    "--fold",
    type=click.IntRange(1),
    default=1,
    show_default=True,
    help="The test fold, which nothing is fitted on.",
)
@click.option(
    "--dimensions",
    type=click.IntRange(1, MAX_DIMENSIONS),
    default=512,
    show_default=True,
    help="At most this many.",
)
@click.option("--window-frames", type=click.IntRange(1), default=16, show_default=True)
@click.option("--desc", help="Descriptors, joined with +.  [default: to suit the streams]")
@recipe_option("tuned")
@set_option
@cache_option
@jobs_option
@seed_option
def main(
    data: Path,
    out: Path,
    layout: str,
    fold: int,
    dimensions: int,
    window_frames: int,
    desc: str | None,
    recipe: str,
    pairs: tuple[str, ...],
    cache: Path | None,
    jobs: int,
    seed: int,
) -> None:
    """Write one vector per frame of DATA, in the layout that MS-TCN reads."""
    from mfhodg._channels import desc_for
    from mfhodg._settings import parse_pairs
    from mfhodg.benchmarks._experiment import parameters
    from mfhodg.runtime._cache import Cache
    from mfhodg.runtime._runner import Runner
    from mfhodg.temporal._features import FeatureParams, write_features

    loader = import_module(f"mfhodg.datasets.{layout}")
    defaults = {"protocol.labels": "actions"} if layout == "salads50" else {}
    chosen, protocol, _ = parameters(loader, recipe, defaults | parse_pairs(pairs))
    dataset = loader.load(data, protocol)
    if not dataset.examples:
        raise bad_input(data, "it holds no labelled clips", f"Give {loader.LAYOUT}")
    params = FeatureParams(
        desc or desc_for([e.clip for e in dataset.examples]), fold, dimensions, window_frames, seed
    )
    write_features(dataset, params, chosen, out, Runner(Cache(cache), jobs, progress=True))
    click.echo(f"features: {out}")
