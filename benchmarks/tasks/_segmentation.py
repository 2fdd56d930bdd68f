"""The task "segment": timelines of untrimmed test recordings, scored against their labels.

A dataset of trimmed clips has no such recordings, so each test subject's clips are joined end
to end in random order, and the tables say so.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mfhodg.benchmarks.report._results import write_segmentation
from mfhodg.benchmarks.tasks._outcome import Outcome, Setup, joined, write_record
from mfhodg.datasets.clips import Clip, Dataset, Example, Joined
from mfhodg.errors import bad_input
from mfhodg.evaluation._evaluation import Evaluation
from mfhodg.evaluation._metrics import segmentation_scores
from mfhodg.pipeline._model import Model
from mfhodg.runtime._runner import Runner
from mfhodg.temporal._timeline import by_recording, timelines_of, true_labels, with_gaps


@dataclass(frozen=True)
class Untrimmed:
    name: str
    clip: Clip
    examples: list[Example]


def evaluate(dataset: Dataset, setup: Setup, runner: Runner) -> Outcome:
    natural = any(example.clip.is_cut for example in dataset.examples)
    trained = replace(dataset, examples=with_gaps(dataset.examples))
    evaluation = Evaluation(trained, setup.rows, setup.recipe, runner, setup.evaluation, setup.seed)
    if evaluation.classical != evaluation.channels or any(
        evaluation.stand_ins(row) for row in setup.rows
    ):
        raise bad_input(
            "--task segment", "it does not take event data or a CNN", "Use RGB or depth rows"
        )
    measures, segments, truth = [], [], []
    for v, (seed, fold) in enumerate(evaluation.turns):
        recordings = _natural(dataset, fold) if natural else _joined(evaluation, fold, seed)
        truth += [
            (seed, "", fold + 1, r.name, e.label, e.clip.start_frame, e.clip.end_frame)
            for r in recordings
            for e in r.examples
        ]
        for row in setup.rows:
            model = Model.from_encoded(
                row, evaluation.encoded, v, evaluation.classes, evaluation.labels
            )
            pairs = []
            for recording, timeline in zip(
                recordings, timelines_of(model, [r.clip for r in recordings], runner), strict=True
            ):
                found = timeline.frame_labels()
                pairs.append((found, true_labels(recording.examples, len(found))))
                segments += [
                    (row, seed, fold + 1, recording.name, s.label, s.start_frame, s.end_frame)
                    for s in timeline.segments
                ]
            measures.append({"desc": row, **segmentation_scores(pairs)})
    found_tables = {
        "segmentation": pd.DataFrame(measures)
        .groupby("desc", sort=False)
        .mean()
        .round(2)
        .reset_index(),
        "segments": pd.DataFrame(
            segments,
            columns=["desc", "seed", "fold", "recording", "label", "start_frame", "end_frame"],
        ),
    }
    found_tables = {name: table.assign(mode="timeline") for name, table in found_tables.items()}
    found_tables["runs"] = pd.DataFrame({"desc": setup.rows, "configuration": ""})
    columns = ["seed", "split", "fold", "recording", "label", "start_frame", "end_frame"]
    found_tables["truth"] = pd.DataFrame(truth, columns=columns).dropna()
    protocol = dataset.protocol + ("" if natural else ", joined clips (not natural recordings)")
    return Outcome(
        replace(dataset, protocol=protocol),
        setup,
        found_tables,
        evaluation.notes(),
        evaluation.encoded.motion,
    )


def _natural(dataset: Dataset, fold: int) -> list[Untrimmed]:
    groups = [
        group for group in by_recording(dataset.examples) if any(e.fold == fold for e in group)
    ]
    for group in groups:
        if any(example.fold != fold for example in group):
            cause = "its clips are in several folds, so its timeline would be trained on"
            raise bad_input(group[0].clip, cause, "Keep each recording in one group or split")
    return [
        Untrimmed(
            g[0].name.rpartition(":")[0] or g[0].name,
            replace(g[0].clip, start_frame=0, end_frame=None),
            g,
        )
        for g in groups
    ]


def _joined(evaluation: Evaluation, fold: int, seed: int) -> list[Untrimmed]:
    inputs, examples, recordings = evaluation.inputs, evaluation.dataset.examples, []
    order = np.random.default_rng(seed).permutation(np.flatnonzero(evaluation.folds == fold))
    for group in sorted({examples[k].group for k in order}):
        members = [k for k in order if examples[k].group == group]
        if any(inputs.rate(k, "depth") != 1 for k in members if inputs.read(k).depth is not None):
            cause = "its clips' RGB and depth differ in length, so they cannot be joined in step"
            raise bad_input(evaluation.dataset.name, cause, "Run the RGB and the depth rows apart")
        parts = {s: tuple(getattr(inputs.read(k), s) for k in members) for s in ("rgb", "depth")}
        rgb, depth = (None if own[0] is None else Joined(own) for own in parts.values())
        clip = Clip(rgb, depth)
        ends = np.cumsum([inputs.frames(k) for k in members]).tolist()
        cuts = [
            replace(clip, start_frame=a, end_frame=b)
            for a, b in zip([0, *ends], ends, strict=False)
        ]
        recordings.append(
            Untrimmed(
                group or "all",
                clip,
                [replace(examples[k], clip=cut) for k, cut in zip(members, cuts, strict=True)],
            )
        )
    return recordings


def write(folder: Path, outcomes: list[Outcome], record: dict[str, Any]) -> str:
    found = {name: joined(outcomes, name, described=name == "runs") for name in outcomes[0].tables}
    write_record(folder, record)
    return write_segmentation(folder, found, record)
