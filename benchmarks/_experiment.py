"""One benchmark run: find the data, evaluate each variant, and write the results."""

import logging
import shlex
import tempfile
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from mfhodg._channels import desc_for, rows_of
from mfhodg._recipes import recipe_of
from mfhodg._settings import changed, flatten, parse_pairs
from mfhodg.benchmarks._command import Benchmark, Options
from mfhodg.benchmarks.tasks import _classification as classification
from mfhodg.benchmarks.tasks import _segmentation as segmentation
from mfhodg.benchmarks.tasks._outcome import Outcome, Setup, machine, versions, writing
from mfhodg.errors import bad_input
from mfhodg.evaluation._evaluation import EvaluationParams, skipping
from mfhodg.runtime._cache import Cache, key_of
from mfhodg.runtime._cluster import connect
from mfhodg.runtime._runner import Runner

log = logging.getLogger(__name__)
FORMAT_VERSION = 1
TASKS = {"classify": classification, "segment": segmentation}


def run(benchmark: Benchmark, options: Options) -> str:
    """Write the results into `options.out`, and give the table as text."""
    loader, task = import_module(f"mfhodg.datasets.{benchmark.name}"), TASKS[options.task]
    settings = {**(benchmark.demo_settings if options.demo else {}), **parse_pairs(options.pairs)}
    variants = {
        name: parameters(loader, options.recipe, settings | own)
        for name, own in _sweep(options.sweep)
    }
    rows = rows_of(desc) if (desc := options.desc or benchmark.desc) else None
    cache = Cache(options.cache, options.cache_gb)
    root = (
        _demo(benchmark, loader, options, cache)
        if options.demo
        else _root(benchmark, loader, options)
    )
    out = options.out or Path("runs") / (benchmark.name + "-demo" * options.demo)
    with writing(out) as folder, connect(options.scheduler, root) as client:
        runner, outcomes = Runner(cache, options.jobs, progress=True, client=client), []
        for name, (recipe, protocol, evaluation) in variants.items():
            dataset = loader.load(root, protocol)
            if not dataset.examples:
                raise _not_there(root, "it holds no labelled clips", loader)
            if options.demo:
                dataset = replace(dataset, name=f"{benchmark.name} (generated data)")
            own_rows = rows or [desc_for([example.clip for example in dataset.examples])]
            setup = Setup(own_rows, options.recipe, name, recipe, evaluation, options.seed)
            outcome, skipped = skipping(
                dataset, options.skip_bad, partial(task.evaluate, setup=setup, runner=runner)
            )
            outcome.skipped = [{"clip": example.name, "why": why} for example, why in skipped]
            outcome.settings = (
                flatten(recipe)
                | flatten(protocol, "protocol.")
                | flatten(evaluation, "evaluation.")
            )
            outcomes.append(outcome)
        text = task.write(folder, outcomes, _record(benchmark, options, outcomes, runner))
    cache.trim()
    log.info("results are in %s", out)
    return text


def parameters(loader: ModuleType, recipe: str, settings: dict[str, Any]) -> tuple:
    """The recipe, the dataset's protocol and the evaluation's parameters, under `settings`."""
    parts = {"protocol": loader.Protocol(), "evaluation": EvaluationParams()}
    others = [name for prefix, part in parts.items() for name in flatten(part, f"{prefix}.")]
    own = changed(recipe_of(recipe), {k: v for k, v in settings.items() if k not in others}, others)
    for prefix, part in parts.items():
        mine = {
            k.removeprefix(f"{prefix}."): v
            for k, v in settings.items()
            if k.startswith(f"{prefix}.")
        }
        parts[prefix] = changed(part, mine)
    return own, *parts.values()


def _sweep(sweeps: tuple[str, ...]) -> list[tuple[str, dict[str, str]]]:
    pairs = [pair for sweep in sweeps for pair in parse_pairs([sweep]).items()]
    variants = [(f"{name}={v.strip()}", {name: v}) for name, own in pairs for v in own.split(",")]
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
        cache.demos.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache.demos) as draft:
            (fresh := Path(draft) / "data").mkdir()
            loader.write_demo(fresh, options.seed)
            with suppress(OSError):  # another run was first
                fresh.rename(home)
    return home / benchmark.demo_root


def _record(
    benchmark: Benchmark, options: Options, outcomes: list[Outcome], runner: Runner
) -> dict[str, Any]:
    words = [
        f"--{name}={value}"
        for name in ("root", "desc", "recipe", "task", "seed")
        if (value := getattr(options, name))
    ]
    words += [f"--set={pair}" for pair in options.pairs]
    words += [f"--sweep={pair}" for pair in options.sweep]
    words += ["--demo"] * options.demo + ["--skip-bad"] * options.skip_bad
    return {
        "format_version": FORMAT_VERSION,
        "command": f"mfhodg benchmark {benchmark.name} {shlex.join(words)}",
        "dataset": outcomes[0].dataset.name,
        "generated": options.demo,
        "recipe": options.recipe,
        "seed": options.seed,
        "workers": runner.workers,
        "settings": outcomes[0].settings,
        "sweep": options.sweep,
        "motion_sources": outcomes[0].motion,
        "skipped": list({s["clip"]: s for outcome in outcomes for s in outcome.skipped}.values()),
        "notes": list(dict.fromkeys(note for outcome in outcomes for note in outcome.all_notes())),
        "wall_seconds": {step: round(seconds, 2) for step, seconds in runner.seconds.items()},
        "versions": versions(),
        "machine": machine(),
    }
