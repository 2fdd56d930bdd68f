"""Timelines for the eye: their measures, and ribbons of the true and the found actions."""

from dataclasses import dataclass

import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from natsort import natsorted

from mfhodg.benchmarks.report._cells import Cell, Table, marked, number
from mfhodg.benchmarks.report._plots import LINE_INCHES, PAGE_INCHES, short
from mfhodg.benchmarks.report._rows import NAMING, name_of
from mfhodg.datasets.clips import BACKGROUND

HIGHER_IS_BETTER = ("accuracy", "edit", "f1")
RECORDING_KEYS = ("seed", "split", "fold", "recording")
MAX_SHOWN = 100
MAX_PLOTTED = 4
MAX_LEGEND = 40
# Told apart easily, and light enough for dark text.
PALETTE = [
    to_hex(colormaps[name](index))
    for name, indices in {
        "tab20": (1, 3, 5, 7, 9, 11, 13, 17, 19, 2, 12, 16, 18),
        "Set2": (0, 1, 2, 4, 5, 6),
        "tab20b": (3, 6, 10, 14, 18),
        "Set3": (1, 9, 6, 3),
    }.items()
    for index in indices
]


@dataclass(frozen=True)
class Recording:
    """`ribbons` are tables of label, start_frame, end_frame and colour, by what they show."""

    name: str
    frames: int
    ribbons: dict[str, pd.DataFrame]


def measures_table(measures: pd.DataFrame, truth: pd.DataFrame) -> Table:
    """A line per row and mode. The best is marked within each mode."""
    names = [_name_with_mode(line) for line in measures.to_dict("records")]
    cells = pd.DataFrame({"desc": names}, measures.index)
    for name in measures.columns.drop([*NAMING, "mode"], errors="ignore"):
        modes = [
            pd.Series(_figures_of(name, own), own.index)
            for _, own in measures[name].groupby(measures["mode"])
        ]
        cells[name.replace("_", " ")] = pd.concat(modes)
    actions = truth[truth["label"] != BACKGROUND].drop_duplicates(["recording", "start_frame"])
    note = f"{truth['recording'].nunique():,} test recordings with {len(actions):,} actions"
    return Table("Timelines of the test recordings", cells, [note])


def _figures_of(measure: str, values: pd.Series) -> list[Cell]:
    cells = [number(value) for value in values]
    if "error" in measure:
        return marked(cells, lowest=True)
    return marked(cells) if measure.startswith(HIGHER_IS_BETTER) else cells


def recordings_of(truth: pd.DataFrame, segments: pd.DataFrame, names: list[str]) -> list[Recording]:
    """The first recordings, each in its first trial, with a ribbon for each of `names`."""
    labels = natsorted({*truth["label"], *segments["label"]} - {BACKGROUND})
    colours = {label: PALETTE[index % len(PALETTE)] for index, label in enumerate(labels)}
    truth = truth.assign(colour=truth["label"].map(colours))
    segments = segments.assign(colour=segments["label"].map(colours))
    segments = segments.assign(
        ribbon=[_name_with_mode(line) for line in segments.to_dict("records")]
    )
    keys = [key for key in RECORDING_KEYS if key in truth and key in segments]
    firsts = truth.drop_duplicates("recording").head(MAX_SHOWN)[keys]
    recordings = []
    for index in range(len(firsts)):
        first = firsts.iloc[[index]]
        recordings.append(_recording(truth.merge(first), segments.merge(first), names))
    return recordings


def _name_with_mode(line: dict) -> str:
    return name_of(line) + (", live" if line["mode"] == "live" else "")


def _recording(true: pd.DataFrame, found: pd.DataFrame, names: list[str]) -> Recording:
    frames = max([*true["end_frame"], *found["end_frame"], 1])
    ribbons = {"true": true.drop_duplicates(["label", "start_frame", "end_frame"])}
    ribbons |= {name: found[found["ribbon"] == name] for name in names}
    actions = {name: own[own["label"] != BACKGROUND] for name, own in ribbons.items()}
    return Recording(true["recording"].iloc[0], frames, actions)


def plot(recordings: list[Recording]) -> Figure:
    """The first few recordings, with a legend of their actions."""
    shown = recordings[:MAX_PLOTTED]
    actions = pd.concat([own for recording in shown for own in recording.ribbons.values()])
    colours = dict(natsorted(zip(actions["label"], actions["colour"], strict=True)))
    named = list(colours)[:MAX_LEGEND]
    lines = sum(len(recording.ribbons) + 3 for recording in shown) + len(named) / 5 + 2
    figure = Figure((PAGE_INCHES, LINE_INCHES * lines), layout="constrained")
    for axes, recording in zip(
        figure.subplots(len(shown), squeeze=False)[:, 0], shown, strict=True
    ):
        for place, own in enumerate(recording.ribbons.values()):
            spans = zip(own["start_frame"], own["end_frame"] - own["start_frame"], strict=True)
            axes.broken_barh(list(spans), (place - 0.45, 0.9), facecolors=list(own["colour"]))
        axes.set_yticks(range(len(recording.ribbons)), [short(name) for name in recording.ribbons])
        axes.set(xlim=(0, recording.frames), ylim=(len(recording.ribbons) - 0.5, -0.5))
        axes.set_title(short(recording.name), loc="left", fontsize=8, pad=2)
    axes.set_xlabel("frame")
    patches = [Patch(color=colours[label]) for label in named]
    figure.legend(patches, [short(name, 16) for name in named], loc="outside lower center", ncols=5)
    return figure
