"""The task "robustness": accuracy when the test clips come as from another camera."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mfhodg._channels import passes_of
from mfhodg.benchmarks.report._results import ROBUSTNESS_FILES, write_robustness
from mfhodg.benchmarks.tasks import _other_cameras
from mfhodg.benchmarks.tasks._changed_clips import footage_of, scores_of
from mfhodg.benchmarks.tasks._other_cameras import Footage
from mfhodg.benchmarks.tasks._outcome import Outcome, Setup, joined
from mfhodg.datasets.clips import Dataset
from mfhodg.errors import bad_input
from mfhodg.evaluation._evaluation import Evaluation
from mfhodg.evaluation._figures import SCORE
from mfhodg.pipeline._model import Model
from mfhodg.pipeline.reading._placement import Placement
from mfhodg.runtime._runner import Job, Results, Runner

RECIPE = "tuned"
FILES = ROBUSTNESS_FILES
ROOM = "noisy room behind, in depth"
CHANGES: dict[str, Callable[[Footage], Footage]] = {
    "unchanged": replace,
    "half the rate": _other_cameras.half_rate,
    "double the rate": _other_cameras.double_rate,
    "size x0.6": partial(_other_cameras.sized, factor=0.6),
    "size x2": partial(_other_cameras.sized, factor=2),
    "person x0.6": partial(_other_cameras.zoomed, factor=0.6),
    "person x1.3": partial(_other_cameras.zoomed, factor=1.3),
    "shake of 1% of the width": _other_cameras.shaken,
    ROOM: _other_cameras.in_room,
}
SECOND_PERSON = "second person, no region"
SHUT_OUT = "second person, outside the region"
NOTE = "the changes are simulated on the test clips; no other camera recorded them"


def prepare(dataset: Dataset) -> Dataset:
    return dataset


def evaluate(dataset: Dataset, setup: Setup, runner: Runner) -> Outcome:
    _check(dataset, setup)
    evaluation = setup.evaluation(dataset, runner)
    turns = range(len(evaluation.turns))
    scores = pd.concat([_scores(evaluation, desc, t) for desc in setup.descs for t in turns])
    outcome = Outcome.of(evaluation, setup, {"scores": scores.reset_index(drop=True)})
    outcome.notes.append(NOTE)
    return outcome


def _check(dataset: Dataset, setup: Setup) -> None:
    for reading in passes_of(setup.descs, setup.recipe):
        held = all(reading.stream in example.clip.sources for example in dataset.examples)
        given = any("events" in example.clip.sources for example in dataset.examples)
        if reading.stream not in ("rgb", "depth") or (given and not held):
            cause = "it changes frames of RGB and depth, not events or features"
            raise bad_input("--task robustness", cause, "Use descriptors and clips of those")
    if setup.params.observed < 1:
        raise bad_input("evaluation.observed", "this task scores whole clips", "Leave it out")


def _scores(evaluation: Evaluation, desc: str, t: int) -> pd.DataFrame:
    """A line per change and test clip of turn t."""
    turn = evaluation.turns[t]
    model = evaluation.trainer.model(desc, t)
    placements = evaluation.inputs.placements
    local = Runner(evaluation.runner.cache, 1)
    threaded = any(reading.method.threaded for reading in model.head.passes)
    jobs = []
    for clip, other in zip(turn.test.tolist(), _second_people(evaluation, turn.test), strict=True):
        work = partial(_score_changes, model, placements[clip], placements[other], clip, local)
        jobs.append(Job(work, {"scores": None}, (clip,), threaded=threaded))
    found = {job.clips[0]: own["scores"] for job, own in evaluation.runner.run("changes", jobs)}
    lines = []
    for change in found[turn.test[0]]:
        for clip in turn.test:
            example = evaluation.dataset.examples[clip]
            about = turn.seed, turn.split, turn.fold, example.name, example.group, example.label
            lines.append((desc, change, *about, *found[clip][change].round(6)))
    columns = ["desc", "change", "seed", "split", "fold", "clip", "group", "label"]
    return pd.DataFrame(lines, columns=columns + [SCORE + label for label in model.classes])


def _second_people(evaluation: Evaluation, test: np.ndarray) -> list[int]:
    """For each test clip another, of another class if there is any."""
    codes = evaluation.labels.codes
    rng = np.random.default_rng(0)
    others = (test[codes[test] != codes[clip]] for clip in test)
    return [int(rng.choice(own if len(own) else test)) for own in others]


def _score_changes(
    model: Model, placement: Placement, other: Placement, seed: int, runner: Runner, _: list[str]
) -> Results:
    """`scores` has, by change, one clip's (classes,) scores."""
    streams = {reading.stream for reading in model.head.passes}
    own = {stream: footage_of(model, placement, stream, seed) for stream in streams}
    scores = {}
    for name, change in CHANGES.items():
        if name != ROOM or "depth" in streams:
            changed = {stream: change(footage) for stream, footage in own.items()}
            scores[name] = scores_of(model, placement, changed, runner)
    both = {s: _other_cameras.beside(own[s], footage_of(model, other, s, seed)) for s in streams}
    scores[SECOND_PERSON] = scores_of(model, placement, both, runner)
    region = _other_cameras.first_half(model.recipe.view.region, placement.reel(min(streams)).shape)
    scores[SHUT_OUT] = scores_of(model.adjusted({"view.region": region}), placement, both, runner)
    return {"scores": scores}


def write(folder: Path, outcomes: list[Outcome], record: dict[str, Any]) -> str:
    return write_robustness(folder, joined(outcomes), record)
