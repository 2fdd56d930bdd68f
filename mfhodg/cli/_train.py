"""`mfhodg train`"""

from functools import partial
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
    skip_option,
)


@click.command("train", cls=Command)
@click.argument("data", type=PATH)
@click.option("-o", "--out", type=PATH, required=True, help="The model file to write.")
@click.option("--desc", help="Descriptors, joined with +.  [default: to suit the streams]")
@recipe_option("tuned")
@set_option
@click.option(
    "--background", is_flag=True, help="Learn a background class from the gaps between clips."
)
@method_option
@cache_option
@jobs_option
@seed_option
@skip_option
@force_option
def main(
    data: Path,
    out: Path,
    desc: str | None,
    recipe: str,
    settings: dict[str, str],
    background: bool,
    methods: tuple[str, ...],
    cache: Path | None,
    jobs: int,
    seed: int,
    skip_bad: bool,
    force: bool,
) -> None:
    """Train a model on DATA: a folder of class folders, a manifest or an annotation tool's file.

    Rows whose split is "test" or "val" are scored, and never trained on.
    """
    from mfhodg._channels import desc_for
    from mfhodg.datasets import custom
    from mfhodg.evaluation._evaluation import skipping
    from mfhodg.evaluation._loading import load_for_training
    from mfhodg.evaluation._validated import train_validated
    from mfhodg.export._kinds import Kind
    from mfhodg.export._writer import OutputFile, sources_of
    from mfhodg.pipeline._model_file import model_arrays
    from mfhodg.runtime._arrays import write_arrays
    from mfhodg.runtime._cache import Cache
    from mfhodg.runtime._runner import Runner
    from mfhodg.temporal._recordings import with_gaps

    dataset, chosen, protocol = load_for_training(custom, data, recipe, settings)
    output = OutputFile(out, Kind.MODEL, inputs=sources_of(dataset), force=force)
    if background:
        dataset = with_gaps(dataset)
    desc = desc or desc_for([example.clip for example in dataset.examples])
    runner = Runner(Cache(cache), jobs, progress=True)
    options = {"fold_count": protocol.fold_count, "seed": seed}
    work = partial(train_validated, desc=desc, recipe=chosen, runner=runner, **options)
    (model, lines), skipped = skipping(dataset, work, skip=skip_bad)
    with output.writing() as draft:
        write_arrays(draft, model_arrays(model))
    runner.cache.trim()
    lines += [f"left out {example.name}: {why}" for example, why in skipped]
    click.echo("\n".join([*lines, f"model: {out}"]), err=output.is_stream)
