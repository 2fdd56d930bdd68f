"""Per-frame features, in the layout that action segmentation code such as MS-TCN reads."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from mfhodg._channels import passes_of
from mfhodg._recipes import Recipe
from mfhodg._settings import flatten
from mfhodg.datasets.clips import BACKGROUND, Dataset, Example
from mfhodg.errors import bad_input
from mfhodg.evaluation._evaluation import Evaluation
from mfhodg.evaluation._splits import Turn, turn_numbered
from mfhodg.export._writer import OutputSet, sources_of, write_record
from mfhodg.pipeline.reading._inputs import Inputs
from mfhodg.runtime._runner import Job, Runner
from mfhodg.temporal._frame_features import fit_projection, frame_features
from mfhodg.temporal._recordings import by_recording, frames_of, true_labels

FORMAT_VERSION = 1
RECORD = "features.json"


@dataclass(frozen=True)
class FeatureParams:
    """Everything is fitted on the training recordings of `fold`, which counts from 1."""

    desc: str
    fold: int
    dimensions: int
    window_frames: int
    seed: int


def write_features(
    dataset: Dataset,
    params: FeatureParams,
    recipe: Recipe,
    out: Path,
    runner: Runner,
    *,
    force: bool,
) -> list[str]:
    """Gives the notes that the user should see."""
    _check_streams(dataset, params.desc, recipe)
    turn = turn_numbered(dataset, params.fold)
    layout = _Layout(dataset, turn, params.fold)
    _check_fold(out, params.fold)
    output = OutputSet(out, layout.files(), inputs=sources_of(dataset), force=force)
    timed = any(example.clip.is_cut for example in dataset.examples)
    checked = partial(Evaluation, descs=[params.desc], recipe=recipe, runner=runner, timed=timed)
    clips = checked(dataset, [turn]).inputs
    wholes = checked(layout.wholes, [layout.turn])
    recordings = wholes.trainer.inputs(0)
    with output.writing() as draft:
        for number, values in _features(recordings, layout.turn.train, params, runner):
            layout.write_recording(draft, number, values, clips)
        for name, lines in layout.lists.items():
            _write_lines(draft / name, lines)
        about = {"format_version": FORMAT_VERSION, **asdict(params)}
        write_record(draft, about | {"settings": flatten(recordings.recipe)}, RECORD)
    return [*dataset.notes, *wholes.notes()]


class _Layout:
    """A dataset as whole recordings, and their files.

    Attributes:
        wholes: The dataset with an example for each recording.
        turn: Which of those are on each side.
        lists: The lines of the mapping and of each side's bundle, by file.
    """

    def __init__(self, dataset: Dataset, turn: Turn, fold: int) -> None:
        self._examples = dataset.examples
        self._members = by_recording(dataset.examples)
        firsts = [dataset.examples[own[0]] for own in self._members]
        self._names = _file_names(firsts)
        self._words = _words(dataset)
        self.wholes = replace(dataset, examples=[replace(e, clip=e.clip.whole()) for e in firsts])
        self.turn = _by_recording(turn, self._members)
        self.lists = {"mapping.txt": [f"{k} {word}" for k, word in enumerate(self._words.values())]}
        for side in ("train", "test", "val"):
            lines = [f"{self._names[k]}.txt" for k in getattr(self.turn, side)]
            if lines or side == "test":
                self.lists[f"splits/{side}.split{fold}.bundle"] = lines

    def files(self) -> list[str]:
        values = [f"features/{name}.npy" for name in self._names]
        truths = [f"groundTruth/{name}.txt" for name in self._names]
        return [*values, *truths, *self.lists, RECORD]

    def write_recording(self, folder: Path, number: int, values: np.ndarray, clips: Inputs) -> None:
        """Its (dimensions, frames) `values`, and each frame's label from the checked `clips`."""
        name = self._names[number]
        (folder / "features").mkdir(exist_ok=True)
        np.save(folder / "features" / f"{name}.npy", values)
        stretches = [
            (frames_of(clips.placements[k], clips.passes), self._words[self._examples[k].label])
            for k in self._members[number]
        ]
        truth = true_labels(stretches, values.shape[1])
        _write_lines(folder / "groundTruth" / f"{name}.txt", truth)


def _features(
    recordings: Inputs, training: np.ndarray, params: FeatureParams, runner: Runner
) -> Iterator[tuple[int, np.ndarray]]:
    """Each recording's number and its (dimensions, frames) values, in any order."""
    window = params.window_frames
    readout = fit_projection(recordings, training, params.dimensions, window, runner, params.seed)
    threaded = any(reading.method.threaded for reading in readout.passes)
    jobs = []
    for number, placement in enumerate(recordings.placements):
        work = partial(frame_features, readout, placement, window)
        jobs.append(Job(work, {"features": None}, (number,), threaded=threaded))
    for job, results in runner.run("features", jobs):
        yield job.clips[0], results["features"]["values"]


def _check_streams(dataset: Dataset, desc: str, recipe: Recipe) -> None:
    streams = {reading.stream for reading in passes_of([desc], recipe)}
    stood_in = any(e.clip.events is not None and e.clip.rgb is None for e in dataset.examples)
    if streams - {"rgb", "depth"} or (stood_in and "rgb" in streams):
        raise bad_input("features", "they are not made from events or by a CNN", "Use RGB or depth")


def _check_fold(out: Path, fold: int) -> None:
    """Features fitted for one fold have seen the others' test subjects, and must not meet their
    split files."""
    if any(not p.name.endswith(f".split{fold}.bundle") for p in out.glob("splits/*.bundle")):
        raise bad_input(out, "it holds another fold's files", "Choose a new folder")


def _by_recording(turn: Turn, members: list[list[int]]) -> Turn:
    """The turn of whole recordings. One with any scored clip is not trained on."""

    def holding(clips: np.ndarray) -> np.ndarray:
        some = set(clips.tolist())
        return np.flatnonzero([not some.isdisjoint(own) for own in members])

    test = holding(turn.test)
    val = np.setdiff1d(holding(turn.val), test)
    train = np.setdiff1d(holding(turn.train), [*test, *val])
    if not len(train):
        cause = "it leaves no whole recording to train on"
        raise bad_input(f"fold {turn.fold}", cause, "Choose another, or add recordings")
    return replace(turn, train=train, test=test, val=val)


def _distinct(names: list[str]) -> list[str]:
    taken: dict[str, str] = {}
    for name in names:
        while name.lower() in taken:
            name += "_"
        taken[name.lower()] = name
    return list(taken.values())


def _file_names(examples: Sequence[Example]) -> list[str]:
    """Each recording's stem, after as many of its folders as it takes to tell them apart."""
    paths = [Path(str(example.clip)).absolute() for example in examples]
    for parents in range(4):
        joined = ("_".join([*path.parts[-1 - parents : -1], path.stem]) for path in paths)
        names = [re.sub(r"[^\w-]", "_", name) for name in joined]
        if len(set(names)) == len(names):
            break
    return _distinct(names)


def _words(dataset: Dataset) -> dict[str, str]:
    """Each label as one word, since `mapping.txt` is split at spaces."""
    labels = list(dict.fromkeys([*sorted({e.label for e in dataset.examples}), BACKGROUND]))
    return dict(zip(labels, _distinct(["_".join(label.split()) for label in labels]), strict=True))


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8", newline="\n")
