"""The task "segment": the timelines and live detections of untrimmed test recordings, scored.

A dataset of trimmed clips has no such recordings, so each test subject's clips are joined end
to end in random order, and the tables say so.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mfhodg.benchmarks.report._results import SEGMENTATION_FILES, write_segmentation
from mfhodg.benchmarks.tasks._outcome import Outcome, Setup, joined
from mfhodg.datasets.clips import BACKGROUND, Clip, Dataset, Joined
from mfhodg.errors import bad_input
from mfhodg.evaluation._evaluation import Evaluation
from mfhodg.evaluation._metrics import edit_distance, segmentation_scores
from mfhodg.evaluation._splits import Turn, turns_of
from mfhodg.pipeline.reading._clock import Span
from mfhodg.runtime._runner import BadClips, Runner
from mfhodg.temporal._recordings import by_recording, frames_of, true_labels, with_gaps
from mfhodg.temporal._spotter import Segment
from mfhodg.temporal._teaching import detecting_model
from mfhodg.temporal._timeline import traces_of

RECIPE = "paper"
FILES = SEGMENTATION_FILES
STRETCH_COLUMNS = ["seed", "split", "fold", "recording", "label", "start_frame", "end_frame"]
Found = tuple[int, list[Segment]]  # a recording's frames, and the segments that were found in it


@dataclass(frozen=True)
class Untrimmed:
    """A test recording, with the indices of its `clips`, and their frames and labels."""

    name: str
    clip: Clip
    clips: list[int]
    truth: list[tuple[Span, str]]

    @property
    def actions(self) -> list[tuple[str, int, int]]:
        """In order of time: the label, start and end of all but background."""
        return [(label, *span) for span, label in sorted(self.truth) if label != BACKGROUND]


def prepare(dataset: Dataset) -> Dataset:
    """With its gaps as a class of background, if every turn has some to learn from.

    This comes before any clip is left out, so that an unusable action does not become background.
    """
    padded = with_gaps(dataset)
    gaps = np.array([example.label == BACKGROUND for example in padded.examples])
    return padded if all(gaps[turn.train].any() for turn in turns_of(padded)) else dataset


def evaluate(dataset: Dataset, setup: Setup, runner: Runner) -> Outcome:
    natural = any(example.clip.is_cut for example in dataset.examples)
    evaluation = setup.evaluation(dataset, runner)
    measures = []
    segments = []
    truth = []
    for t, turn in enumerate(evaluation.turns):
        recordings = list((_natural if natural else _joined)(evaluation, turn))
        about = turn.seed, turn.split, turn.fold
        truth += [(*about, one.name, *action) for one in recordings for action in one.actions]
        for desc, mode, found in _decoded(evaluation, setup.descs, t, recordings):
            measures.append({"desc": desc, "mode": mode, **_measures(recordings, found)})
            for recording, (_, own) in zip(recordings, found, strict=True):
                stretches = [(one.label, one.start_frame, one.end_frame) for one in own]
                segments += [(desc, *about, recording.name, *one, mode) for one in stretches]
    means = pd.DataFrame(measures).groupby(["desc", "mode"], sort=False).mean()
    tables = {
        "segmentation": means.reset_index(),
        "segments": pd.DataFrame(segments, columns=["desc", *STRETCH_COLUMNS, "mode"]),
        "truth": pd.DataFrame(truth, columns=STRETCH_COLUMNS),
    }
    outcome = Outcome.of(evaluation, setup, tables)
    if not natural:
        protocol = f"{dataset.protocol}, joined clips (not natural recordings)"
        outcome.dataset = replace(dataset, protocol=protocol)
    return outcome


def _decoded(
    evaluation: Evaluation, descs: list[str], t: int, recordings: list[Untrimmed]
) -> Iterator[tuple[str, str, list[Found]]]:
    """Each desc and mode, with what it finds in each recording."""
    for desc in descs:
        model = detecting_model(evaluation.trainer, desc, t)
        with BadClips.blamed_on([recording.clips for recording in recordings]):
            traces = traces_of(model, [one.clip for one in recordings], evaluation.runner)
        timelines = [trace.timeline().segments for trace in traces]
        frames = [segments[-1].end_frame for segments in timelines]
        yield desc, "timeline", list(zip(frames, timelines, strict=True))
        yield desc, "live", list(zip(frames, [one.detections() for one in traces], strict=True))


def _measures(recordings: list[Untrimmed], found: list[Found]) -> dict[str, float]:
    """Those of the frames' labels, and ChaLearn's, in which repeats count apart."""
    pairs = []
    errors = 0
    for recording, (frames, segments) in zip(recordings, found, strict=True):
        stretches = [((one.start_frame, one.end_frame), one.label) for one in segments]
        pairs.append((true_labels(stretches, frames), true_labels(recording.truth, frames)))
        labels = [one.label for one in segments if one.label != BACKGROUND]
        errors += edit_distance(labels, [label for label, _, _ in recording.actions])
    actions = sum(len(recording.actions) for recording in recordings)
    return {"edit_errors_per_100": 100 * errors / max(actions, 1), **segmentation_scores(pairs)}


def _natural(evaluation: Evaluation, turn: Turn) -> Iterator[Untrimmed]:
    examples = evaluation.dataset.examples
    inputs = evaluation.inputs
    tested = set(turn.test.tolist())
    for members in by_recording(examples):
        if tested.isdisjoint(members):
            continue
        first = examples[members[0]]
        if not tested.issuperset(members):
            cause = "its clips are in several folds, so its timeline would be trained on"
            raise bad_input(first.clip, cause, "Keep each recording in one group or split")
        truth = [
            (frames_of(inputs.placements[k], inputs.passes), examples[k].label) for k in members
        ]
        name = first.name.rpartition(":")[0] or first.name
        yield Untrimmed(name, first.clip.whole(), members, truth)


def _joined(evaluation: Evaluation, turn: Turn) -> Iterator[Untrimmed]:
    examples = evaluation.dataset.examples
    order = np.random.default_rng(turn.seed).permutation(turn.test).tolist()
    for group in sorted({examples[k].group for k in order}):
        members = [k for k in order if examples[k].group == group]
        placements = [evaluation.inputs.placements[k] for k in members]
        streams = set(placements[0].streams)
        lengths = [{probed.info.frames for probed in one.streams.values()} for one in placements]
        if streams - {"rgb", "depth"}:
            cause = "clips of events or features cannot be joined"
            raise bad_input("--task segment", cause, "Use RGB or depth, or untrimmed recordings")
        if any(len(own) > 1 for own in lengths):
            cause = "its clips' RGB and depth differ in length, so they cannot be joined in step"
            raise bad_input(evaluation.dataset.name, cause, "Run the RGB and the depth rows apart")
        parts: dict[str, Any] = {
            s: Joined(tuple(p.streams[s].source for p in placements)) for s in streams
        }
        edges = np.cumsum([0, *(min(own) for own in lengths)]).tolist()
        labels = [examples[k].label for k in members]
        truth = list(zip(pairwise(edges), labels, strict=True))
        yield Untrimmed(group or "all", Clip(**parts), members, truth)


def write(folder: Path, outcomes: list[Outcome], record: dict[str, Any]) -> str:
    return write_segmentation(folder, joined(outcomes), record)
