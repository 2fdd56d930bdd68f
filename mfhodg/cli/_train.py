"""`mfhodg train`"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from mfhodg.benchmarks._command import (
    PATH,
    Command,
    cache_option,
    jobs_option,
    recipe_option,
    seed_option,
    set_option,
    skip_option,
)
from mfhodg.errors import Faults, bad_input


@click.command("train", cls=Command)
@click.argument("data", type=PATH)
@click.option("-o", "--out", type=PATH, required=True, help="The model file to write.")
@click.option("--desc", help="Descriptors, joined with +.  [default: to suit the streams]")
@recipe_option("tuned")
@set_option
@click.option(
    "--background", is_flag=True, help="Learn a background class from the gaps between clips."
)
@cache_option
@jobs_option
@seed_option
@skip_option
def main(
    data: Path,
    out: Path,
    desc: str | None,
    recipe: str,
    pairs: tuple[str, ...],
    background: bool,
    cache: Path | None,
    jobs: int,
    seed: int,
    skip_bad: bool,
) -> None:
    """Train a model on DATA, a folder of class folders or a CSV manifest.

    Rows whose split is "test" are scored, and never trained on.
    """
    from mfhodg._channels import desc_for
    from mfhodg._settings import parse_pairs
    from mfhodg.benchmarks._experiment import parameters
    from mfhodg.datasets import custom
    from mfhodg.evaluation._evaluation import skipping
    from mfhodg.export._files import check_not_input, check_writable
    from mfhodg.runtime._cache import Cache
    from mfhodg.runtime._runner import Runner
    from mfhodg.temporal._timeline import with_gaps

    check_not_input(out, data)
    check_writable(out)
    chosen, protocol, _ = parameters(custom, recipe, parse_pairs(pairs))
    dataset, runner = custom.load(data, protocol), Runner(Cache(cache), jobs, progress=True)
    if not dataset.examples:
        raise bad_input(data, "it holds no labelled clips", f"Give {custom.LAYOUT}")
    if background:
        dataset = replace(dataset, examples=with_gaps(dataset.examples))
    desc = desc or desc_for([example.clip for example in dataset.examples])
    (model, lines), skipped = skipping(
        dataset, skip_bad, lambda own: _train(own, desc, chosen, protocol, runner, seed)
    )
    model.save(out)
    runner.cache.trim()
    click.echo(
        "\n".join([*lines, *(f"left out {e.name}: {why}" for e, why in skipped), f"model: {out}"])
    )


def _train(
    dataset: Any, desc: str, recipe: Any, protocol: Any, runner: Any, seed: int
) -> tuple[Any, list[str]]:
    import numpy as np

    from mfhodg._channels import channels_of
    from mfhodg.datasets._folds import folded
    from mfhodg.datasets.clips import TRAIN_ONLY
    from mfhodg.pipeline._inputs import Inputs
    from mfhodg.pipeline._learning import Labels
    from mfhodg.pipeline._model import Model
    from mfhodg.runtime._runner import BadClips

    everything = dataset.examples
    Inputs([e.clip for e in everything], channels_of(desc, recipe.volume.change), recipe, runner)
    split = any(e.fold == TRAIN_ONLY for e in everything)
    taught = [k for k, e in enumerate(everything) if e.fold == TRAIN_ONLY or not split]
    held = [k for k, e in enumerate(everything) if e.fold != TRAIN_ONLY and split]
    examples = [everything[k] for k in taught]
    classes, codes = np.unique([e.label for e in examples], return_inverse=True)
    if len(classes) < 2:
        raise bad_input(dataset.name, "its training clips are all of one class", "Add another")
    lines = [f"{desc}, trained on {len(examples)} clips of {len(classes)} classes"]
    with BadClips.renumbered(taught):
        lines += _cross_validate(
            folded(replace(dataset, examples=examples), protocol.folds), desc, recipe, runner, seed
        )
        labels = Labels(codes, len(classes), [e.group for e in examples])
        model = Model.fit(desc, recipe, [e.clip for e in examples], classes, labels, runner, seed)
    if held:
        with BadClips.renumbered(held):
            found = classes[model.scores([everything[k].clip for k in held], runner).argmax(axis=1)]
        right = np.mean(found == [everything[k].label for k in held])
        lines.append(f"test accuracy: {100 * right:.1f}% ({len(held)} clips)")
    return model, lines


def _cross_validate(dataset: Any, desc: str, recipe: Any, runner: Any, seed: int) -> list[str]:
    from mfhodg.evaluation import _figures as figures
    from mfhodg.evaluation._evaluation import Evaluation, EvaluationParams, check_folds

    check_folds(dataset, faults := Faults())
    if faults.lines:
        return [f"not cross-validated: {faults.lines[0]}"]
    evaluation = Evaluation(dataset, [desc], recipe, runner, EvaluationParams(), seed)
    scores = evaluation.scores(desc)
    result = (
        f"{figures.accuracy(scores):.1f}%, mAP {figures.mean_ap(scores):.1f} ({dataset.protocol})"
    )
    return [f"cross-validated accuracy: {result}", *evaluation.notes()]
