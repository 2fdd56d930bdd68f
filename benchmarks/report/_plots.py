"""The plots, each as wide as a paper's column or page, and saved as PDF and SVG."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps, style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from mfhodg.benchmarks.report import _mistakes
from mfhodg.benchmarks.report._cells import one_line
from mfhodg.benchmarks.report._rows import Row
from mfhodg.evaluation import _figures

STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "mfhodg",
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "font.size": 8,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "legend.fontsize": 7,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.alpha": 0.3,
}
COLUMN_INCHES = 3.3
PAGE_INCHES = 6.8
LINE_INCHES = 0.16
MAX_NAME = 44
MARKERS = "osD^vP*X"
DASHES = ("-", "--", ":", "-.")
RECALLS = np.linspace(0.01, 1, 100)


def save_plots(
    folder: Path, plots: Mapping[str, Callable[[], Figure]], record: Mapping[str, Any]
) -> None:
    """Draw each of `plots`, and write it under its name into the subfolder plots/."""
    (folder / "plots").mkdir(exist_ok=True)
    with style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a browser draws the text in its own fonts
        for name, draw in plots.items():
            figure = draw()
            if record.get("generated"):
                figure.suptitle("generated data", fontsize=8)
            stem = folder / "plots" / name
            figure.savefig(stem.with_suffix(".svg"), metadata={"Date": None, "Creator": None})
            figure.set_layout_engine("none")
            figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})


def short(name: str, length: int = MAX_NAME) -> str:
    """`name` in one line, without its middle if it is long."""
    name = one_line(name)
    half = (length - 1) // 2
    return name if len(name) <= length else f"{name[:half]}…{name[-half:]}"


def speed(rows: list[Row]) -> Figure:
    """Accuracy with its interval, against frames per second."""
    figure, axes = _with_legend_room([row.name for row in rows])
    marks = []
    for row, (hue, shape) in zip(rows, _looks(rows), strict=True):
        accuracy = row.estimates["accuracy"]
        axes.vlines(row.rate, accuracy.low, accuracy.high, color=_colour(hue), alpha=0.45)
        marker = MARKERS[shape % len(MARKERS)]
        marks += axes.plot(row.rate, accuracy.value, marker, color=_colour(hue), markersize=5)
    axes.set(xscale="log", xlabel="frames per second, one core", ylabel="accuracy, %")
    _label_rates(axes, [row.rate for row in rows])
    _add_legend(figure, marks, [row.name for row in rows])
    return figure


def _label_rates(axes: Axes, rates: list[float]) -> None:
    axes.set_xlim(min(rates) / 2, max(rates) * 2)
    steps = (1,) if max(rates) > 20 * min(rates) else (1, 2, 5)
    axes.xaxis.set_major_locator(LogLocator(subs=steps))
    axes.xaxis.set_major_formatter("{x:,.7g}")
    axes.tick_params(which="minor", labelbottom=False)


def precision_recall(rows: list[Row]) -> Figure:
    """Each row's precision at each recall, as the mean over classes and trials."""
    figure, axes = _with_legend_room([row.name for row in rows])
    marks = []
    for row, (hue, shape) in zip(rows, _looks(rows), strict=True):
        dashes = DASHES[shape % len(DASHES)]
        marks += axes.plot(100 * RECALLS, _mean_curve(row.scores), dashes, color=_colour(hue))
    axes.set(xlabel="recall, %", ylabel="mean precision, %", xlim=(0, 100), ylim=(0, 102))
    _add_legend(figure, marks, [row.name for row in rows])
    return figure


def _mean_curve(scores: pd.DataFrame) -> np.ndarray:
    curves = []
    for trial in _figures.trials_of(scores):
        precisions = _figures.clip_precisions(trial)
        for _, values, own in _figures.rankings(trial):
            ranked = precisions[own][np.argsort(-values[own])]
            curves.append(ranked[np.ceil(RECALLS * len(ranked) - 1e-9).astype(int) - 1])
    return _figures.mean_of_known(curves)


def confusions(row: Row) -> Figure:
    """The share of each true class that went to each predicted class."""
    _, shares = _mistakes.matrix(_mistakes.confusions(row.scores))
    inches = COLUMN_INCHES if len(shares) <= 12 else PAGE_INCHES
    figure = Figure((inches, 0.9 * inches), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(100 * shares, cmap="Blues", vmin=0, vmax=100, interpolation="none")
    size = min(7, 300 / max(shares.shape))
    true, predicted = ([short(name, 18) for name in names] for names in shares.axes)
    axes.set_xticks(range(len(predicted)), predicted, rotation=90, fontsize=size)
    axes.set_yticks(range(len(true)), true, fontsize=size)
    axes.set(xlabel=f"predicted by {short(row.name, 24)}", ylabel="true")
    axes.tick_params(length=0)
    figure.colorbar(image, shrink=0.6, label="% of the true class")
    return figure


def stages(rows: list[Row]) -> Figure:
    """The share of each row's time per frame that each stage takes."""
    parts = [row.fps[row.fps["stream"] != "all"] for row in rows]
    seconds = pd.DataFrame([(1 / own["fps"]).groupby(own["stage"]).sum() for own in parts])
    shares = 100 * seconds.fillna(0).div(seconds.sum(axis=1), axis=0)
    starts = shares.cumsum(axis=1) - shares
    figure, axes = _with_lines([row.name for row in rows], LINE_INCHES)
    colours = colormaps["Blues"](np.linspace(0.35, 0.95, shares.shape[1]))
    for stage, colour in zip(shares, colours, strict=True):
        axes.barh(range(len(rows)), shares[stage], left=starts[stage], color=colour, label=stage)
    axes.set(xlabel="share of the time per frame, %", xlim=(0, 100))
    figure.legend(loc="outside right center")
    return figure


def changes(accuracies: pd.DataFrame) -> Figure:
    """Bars of (changes, rows) accuracies."""
    count = accuracies.shape[1]
    figure, axes = _with_lines(list(accuracies.index), 0.08 * (count + 1))
    height = 0.8 / count
    marks: list[Any] = []
    for index, name in enumerate(accuracies):
        places = np.arange(len(accuracies)) - 0.4 + height * (index + 0.5)
        marks.append(axes.barh(places, accuracies[name], height, color=_colour(index)))
    axes.set(xlabel="accuracy, %", xlim=(0, 100))
    axes.grid(axis="x")
    figure.legend(marks, [short(name, 30) for name in accuracies], loc="outside right upper")
    return figure


def _colour(index: int) -> Any:
    return colormaps["tab10"](index % 10)


def _looks(rows: list[Row]) -> list[tuple[int, int]]:
    """Each row's hue and shape. Among several runs, a desc keeps its hue and a run its shape."""
    kinds = pd.DataFrame(row.about for row in rows).reindex(columns=["run", "variant", "desc"])
    hues = kinds.groupby(["variant", "desc"], sort=False, dropna=False).ngroup()
    runs = kinds.groupby("run", sort=False, dropna=False).ngroup()
    shapes = runs + (runs.max() + 1) * (hues // 10)
    return list(zip(hues, shapes, strict=True))


def _legend_columns(names: Sequence[str]) -> int:
    return int(np.clip(50 // (max(map(len, names)) + 6), 1, 3))


def _with_legend_room(names: Sequence[str]) -> tuple[Figure, Axes]:
    lines = np.ceil(len(names) / _legend_columns(names))
    figure = Figure((COLUMN_INCHES, 2.4 + LINE_INCHES * lines), layout="constrained")
    axes = figure.subplots()
    axes.grid()
    return figure, axes


def _add_legend(figure: Figure, marks: Sequence[Artist], names: Sequence[str]) -> None:
    labels = [short(name) for name in names]
    columns = _legend_columns(names)
    figure.legend(marks, labels, loc="outside lower center", ncols=columns, columnspacing=1)


def _with_lines(names: Sequence[str], inches_each: float) -> tuple[Figure, Axes]:
    figure = Figure((PAGE_INCHES, 0.9 + inches_each * len(names)), layout="constrained")
    axes = figure.subplots()
    axes.set_yticks(range(len(names)), [short(name) for name in names])
    axes.invert_yaxis()
    return figure, axes
