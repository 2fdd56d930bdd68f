"""`mfhodg features`"""

from pathlib import Path

import click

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
)
from mfhodg.datasets._loaders import NAMES, loader_of

MAX_DIMENSIONS = 2048
MAX_WINDOW_FRAMES = 10_000
DEFAULTS = {"salads50": {"protocol.labels": "actions"}}


@click.command("features", cls=Command)
@click.argument("data", type=PATH)
@click.option(
    "-o", "--out", type=PATH, required=True, help="The folder to write; one for each fold."
)
@click.option(
    "--dataset",
    "layout",
    type=click.Choice(NAMES),
    default="custom",
    show_default=True,
    help="The layout of DATA.",
)
@click.option(
    "--fold",
    type=click.IntRange(1),
    default=1,
    show_default=True,
    help="The test fold or given split, which nothing is fitted on.",
)
@click.option(
    "--dimensions", type=click.IntRange(1, MAX_DIMENSIONS), default=512, show_default=True
)
@click.option(
    "--window-frames", type=click.IntRange(1, MAX_WINDOW_FRAMES), default=16, show_default=True
)
@click.option("--desc", help="Descriptors, joined with +.  [default: to suit the streams]")
@recipe_option("tuned")
@set_option
@method_option
@cache_option
@jobs_option
@seed_option
@force_option
def main(
    data: Path,
    out: Path,
    layout: str,
    fold: int,
    dimensions: int,
    window_frames: int,
    desc: str | None,
    recipe: str,
    settings: dict[str, str],
    methods: tuple[str, ...],
    cache: Path | None,
    jobs: int,
    seed: int,
    force: bool,
) -> None:
    """Write one vector per frame of DATA, in the layout that MS-TCN reads."""
    from mfhodg._channels import desc_for
    from mfhodg.evaluation._loading import load_for_training
    from mfhodg.export._feature_folder import FeatureParams, write_features
    from mfhodg.runtime._cache import Cache
    from mfhodg.runtime._runner import Runner

    settings = DEFAULTS.get(layout, {}) | settings
    dataset, chosen, _ = load_for_training(loader_of(layout), data, recipe, settings)
    desc = desc or desc_for([example.clip for example in dataset.examples])
    params = FeatureParams(desc, fold, dimensions, window_frames, seed)
    runner = Runner(Cache(cache), jobs, progress=True)
    for note in write_features(dataset, params, chosen, out, runner, force=force):
        click.echo(f"Note: {note}.")
    click.echo(f"features: {out}")
