"""Per-frame features, in the layout that action segmentation code such as MS-TCN reads."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from mfhodg._channels import passes_of
from mfhodg._recipes import Recipe
from mfhodg._settings import flatten
from mfhodg.datasets.clips import Dataset, Example
from mfhodg.errors import bad_input
from mfhodg.evaluation._evaluation import Evaluation
from mfhodg.evaluation._metrics import BACKGROUND
from mfhodg.evaluation._splits import Turn, turn_numbered
from mfhodg.export._writer import OutputSet, sources_of, write_record
from mfhodg.runtime._runner import Job, Runner
from mfhodg.temporal._frame_features import fit_projection, frame_features
from mfhodg.temporal._recordings import by_recording, frames_of, true_labels

FORMAT_VERSION = 1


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
    members = by_recording(dataset.examples)
    names = _file_names([dataset.examples[own[0]] for own in members])
    whole_turn = _by_recording(turn, members)
    lists = _lists(dataset, names, whole_turn, params.fold)
    files = [f for name in names for f in (f"features/{name}.npy", f"groundTruth/{name}.txt")]
    _check_fold(out, params.fold)
    output = OutputSet(
        out, [*files, *lists, "features.json"], inputs=sources_of(dataset), force=force
    )
    timed = any(example.clip.is_cut for example in dataset.examples)
    clips = Evaluation(dataset, [turn], [params.desc], recipe, runner, timed=timed).inputs
    firsts = (dataset.examples[own[0]] for own in members)
    wholes = replace(dataset, examples=[replace(e, clip=e.clip.whole()) for e in firsts])
    evaluation = Evaluation(wholes, [whole_turn], [params.desc], recipe, runner, timed=timed)
    recordings = evaluation.trainer.inputs(0)
    sizes = params.dimensions, params.window_frames
    readout = fit_projection(recordings, whole_turn.train, *sizes, runner, params.seed)
    threaded = any(reading.method.threaded for reading in readout.passes)
    jobs = [
        Job(
            partial(frame_features, readout, one, sizes[1]),
            {"features": None},
            (k,),
            threaded=threaded,
        )
        for k, one in enumerate(recordings.placements)
    ]
    words = _words(dataset)
    with output.writing() as draft:
        for name, lines in lists.items():
            _write_lines(draft / name, lines)
        (draft / "features").mkdir()
        for job, results in runner.run("features", jobs):
            (k,) = job.clips
            values = results["features"]["values"]
            np.save(draft / "features" / f"{names[k]}.npy", values)
            spans = [frames_of(clips.placements[clip], clips.passes) for clip in members[k]]
            labels = [words[dataset.examples[clip].label] for clip in members[k]]
            truth = true_labels(list(zip(spans, labels, strict=True)), values.shape[1])
            _write_lines(draft / "groundTruth" / f"{names[k]}.txt", truth)
        about = {
            "format_version": FORMAT_VERSION,
            **asdict(params),
            "settings": flatten(recordings.recipe),
        }
        write_record(draft, about, "features.json")
    return [*dataset.notes, *evaluation.notes()]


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


def _lists(dataset: Dataset, names: list[str], turn: Turn, fold: int) -> dict[str, list[str]]:
    """The lines of the mapping and of each side's bundle, by file."""
    sides = {"train": turn.train, "test": turn.test} | ({"val": turn.val} if len(turn.val) else {})
    lists = {
        f"splits/{side}.split{fold}.bundle": [f"{names[k]}.txt" for k in own]
        for side, own in sides.items()
    }
    return lists | {"mapping.txt": [f"{k} {w}" for k, w in enumerate(_words(dataset).values())]}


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
