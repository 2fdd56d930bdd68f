"""One benchmark run: find the data, evaluate each variant, and write the results."""

import logging
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from mfhodg._atomic import draft_beside
from mfhodg._channels import desc_for, descs_of
from mfhodg._recipes import recipe_of
from mfhodg._settings import changed_together, flatten, parse_pairs
from mfhodg.benchmarks._command import Benchmark, Options
from mfhodg.benchmarks.tasks import TASKS
from mfhodg.benchmarks.tasks._outcome import Outcome, Setup
from mfhodg.datasets._loaders import loader_of
from mfhodg.datasets.clips import Dataset
from mfhodg.errors import bad_input
from mfhodg.evaluation._evaluation import EvaluationParams, skipping
from mfhodg.export._writer import output_folder, sources_of, write_record
from mfhodg.runtime._cache import Cache
from mfhodg.runtime._cluster import connect
from mfhodg.runtime._keys import key_of
from mfhodg.runtime._machine import machine, versions
from mfhodg.runtime._runner import Runner

log = logging.getLogger(__name__)
FORMAT_VERSION = 2
Groups = dict[str, Any]  # sets of parameters, by the prefix of their settings


@dataclass(frozen=True)
class _Variant:
    """One value of a sweep, or the only setup. `settings` has every setting's value."""

    dataset: Dataset
    setup: Setup
    settings: dict[str, Any]


def run(benchmark: Benchmark, options: Options) -> str:
    """Write the results into `options.out`, and give the table as text."""
    task = import_module(f"mfhodg.benchmarks.tasks.{TASKS[options.task]}")
    options = replace(options, recipe=options.recipe or task.RECIPE)
    cache = Cache(options.cache)
    if options.cache_gb is not None:
        cache.set_limit(options.cache_gb)
    root, variants = _variants(benchmark, options, cache)
    out = options.out or Path("runs") / (benchmark.name + "-demo" * options.demo)
    inputs = [source for variant in variants for source in sources_of(variant.dataset)]
    with (
        output_folder(out, names=task.FILES, inputs=inputs, force=options.force) as folder,
        connect(options.scheduler, root) as client,
    ):
        runner = Runner(cache, options.jobs, progress=True, client=client)
        outcomes = [_evaluate(task, variant, runner, options) for variant in variants]
        record = _record(benchmark, options, outcomes, runner)
        text = task.write(folder, outcomes, record)
        write_record(folder, record)
    cache.trim()
    log.info("results are in %s", out)
    return text


def _variants(benchmark: Benchmark, options: Options, cache: Cache) -> tuple[Path, list[_Variant]]:
    """The data's folder, and all that will be run on it. Settings are checked before the data."""
    loader = loader_of(benchmark.name)
    chosen = _chosen(benchmark, loader, options)
    desc = options.desc or benchmark.desc
    descs = descs_of(desc) if desc else []
    if options.demo:
        root = _demo(benchmark, loader, options, cache)
    else:
        root = _root(benchmark, loader, options)
    variants = []
    for name, groups in chosen.items():
        dataset = _loaded(loader, root, groups["protocol."])
        if options.demo:
            dataset = replace(dataset, name=f"{benchmark.name} (generated data)")
        variants.append(_variant(name, dataset, descs, groups, options))
    return root, variants


def _chosen(benchmark: Benchmark, loader: ModuleType, options: Options) -> dict[str, Groups]:
    """Each variant's parameters, by its name."""
    common = {**(benchmark.demo_settings if options.demo else {}), **options.settings}
    defaults = {
        "": recipe_of(str(options.recipe)),
        "protocol.": loader.Protocol(),
        "evaluation.": EvaluationParams(),
    }
    return {
        name: dict(zip(defaults, changed_together(defaults, {**common, **own}), strict=True))
        for name, own in _sweep(options.sweep)
    }


def _loaded(loader: ModuleType, root: Path, protocol: Any) -> Dataset:
    dataset = loader.load(root, protocol)
    if not dataset.examples:
        cause = ". ".join(["it holds no labelled clips", *dataset.notes])
        raise _not_there(root, cause, loader)
    return dataset


def _variant(
    name: str, dataset: Dataset, descs: list[str], groups: Groups, options: Options
) -> _Variant:
    setup = Setup(
        descs=descs or [desc_for([example.clip for example in dataset.examples])],
        recipe_name=str(options.recipe),
        variant=name,
        recipe=groups[""],
        params=groups["evaluation."],
        seed=options.seed,
        frames=options.frames,
    )
    settings: dict[str, Any] = {}
    for prefix, group in groups.items():
        settings |= flatten(group, prefix)
    return _Variant(dataset, setup, settings)


def _evaluate(task: ModuleType, variant: _Variant, runner: Runner, options: Options) -> Outcome:
    work = partial(task.evaluate, setup=variant.setup, runner=runner)
    outcome, skipped = skipping(task.prepare(variant.dataset), work, skip=options.skip_bad)
    outcome.skipped = [{"clip": example.name, "why": why} for example, why in skipped]
    outcome.settings = variant.settings
    return outcome


def _sweep(sweeps: tuple[str, ...]) -> list[tuple[str, Mapping[str, str]]]:
    """Each variant's name and its setting."""
    variants: list[tuple[str, Mapping[str, str]]] = []
    for sweep in sweeps:
        ((name, values),) = parse_pairs([sweep]).items()
        variants += [(f"{name}={value.strip()}", {name: value}) for value in values.split(",")]
    return variants or [("", {})]


def _not_there(root: object, cause: str, loader: ModuleType) -> Exception:
    source, layout = (" ".join(text.split()).rstrip(".") for text in (loader.SOURCE, loader.LAYOUT))
    remedy = f"Get the data from {source}, and point --root at {layout}"
    return bad_input(root, cause, f"{remedy}. Or try --demo, on generated data")


def _root(benchmark: Benchmark, loader: ModuleType, options: Options) -> Path:
    root = options.root or benchmark.root
    if root is None or not Path(root).exists():
        raise _not_there(root or "--root", "there is no dataset", loader)
    return Path(root)


def _demo(benchmark: Benchmark, loader: ModuleType, options: Options, cache: Cache) -> Path:
    """Generated once into the cache, so that a second run finds the first one's work."""
    if options.root is not None:
        raise bad_input("--demo", "it makes its own data", "Leave out --root, or --demo")
    home = cache.demos / f"{benchmark.name}-{key_of(options.seed)[:12]}"
    if not home.exists():
        log.info("generating the demo data")
        with draft_beside(home) as draft:
            draft.mkdir()
            loader.write_demo(draft, options.seed)
            with suppress(OSError):  # another run was first
                draft.rename(home)
    return home / benchmark.demo_root


def _command(benchmark: Benchmark, options: Options) -> str:
    named = {name: getattr(options, name) for name in ("root", "desc", "recipe", "task", "seed")}
    words = [f"--{name}={value}" for name, value in named.items() if value]
    words += [f"--set={name}={value}" for name, value in options.settings.items()]
    words += [f"--sweep={sweep}" for sweep in options.sweep]
    words += [f"--method={method}" for method in options.methods]
    flags = {"--demo": options.demo, "--skip-bad": options.skip_bad, "--frames": options.frames}
    words += [flag for flag, given in flags.items() if given]
    return f"mfhodg benchmark {benchmark.name} {shlex.join(words)}"


def _record(
    benchmark: Benchmark, options: Options, outcomes: list[Outcome], runner: Runner
) -> dict[str, Any]:
    skipped = {line["clip"]: line for outcome in outcomes for line in outcome.skipped}
    return {
        "format_version": FORMAT_VERSION,
        "command": _command(benchmark, options),
        "dataset": outcomes[0].dataset.name,
        "generated": options.demo,
        "recipe": options.recipe,
        "seed": options.seed,
        "workers": runner.workers,
        "settings": outcomes[0].settings,
        "sweep": options.sweep,
        "motion_sources": outcomes[0].motion,
        "skipped": list(skipped.values()),
        "notes": list(dict.fromkeys(note for outcome in outcomes for note in outcome.all_notes())),
        "wall_seconds": {step: round(seconds, 2) for step, seconds in runner.seconds.items()},
        "versions": versions(),
        "machine": machine(),
    }
