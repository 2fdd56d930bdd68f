"""`report.html`: one page with the tables and plots, which needs no other file."""

import base64
import io
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Template
from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure

from mfhodg.benchmarks.report import _tables as tables
from mfhodg.benchmarks.report._tables import Tables, row_names
from mfhodg.evaluation import _figures as figures
from mfhodg.evaluation._figures import SCORE
from mfhodg.evaluation._metrics import precision_recall

STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "mfhodg",
    "font.size": 9,
}
RECALLS = np.linspace(0.01, 1, 100)
MAX_MATRIX_CLASSES = 60


def write_report(
    path: Path, title: str, found: Tables, shown: Tables, record: dict[str, Any]
) -> None:
    named = {
        name: table.assign(row=row_names(table)) for name, table in found.items() if len(table)
    }
    best = named["map"].loc[named["map"]["map"].idxmax(), "row"]
    with rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text, with its own fonts
        plots = {
            "trade_off": _trade_off(named),
            "curves": _curves(named["scores"]),
            "time": _time(named["fps"], record),
        }
    page = Template(
        Path(__file__).with_name("report.html").read_text("utf-8"),
        autoescape=True,
        trim_blocks=True,
    )
    sections = {
        f"Table {name[-1]}: {tables.CAPTIONS[name]}": table for name, table in shown.items()
    }
    text = page.render(
        title=title,
        record=record,
        tables={"Overview": tables.overview(found)} | sections | tables.details(found),
        plots=plots,
        class_aps=named["ap"].pivot_table("ap", "class", "row", sort=False).sort_index(),
        best=best,
        confusion=_confusion(named["scores"][named["scores"]["row"] == best]),
    )
    path.write_text(text, "utf-8")


def _svg(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()


def _colour(index: int) -> Any:
    return colormaps["tab10"](index % 10)


def _trade_off(named: Tables) -> str:
    figure = Figure((5.2, 3.8), layout="constrained")
    axes, rates = figure.subplots(), named["fps"].loc[named["fps"]["stream"] == "all", "fps"]
    for k, (line, rate) in enumerate(zip(named["map"].itertuples(), rates, strict=True)):
        axes.vlines(rate, line.map_low, line.map_high, color=_colour(k), alpha=0.4)
        axes.plot(rate, line.map, "o", color=_colour(k), label=line.row)
        axes.plot(rate, line.accuracy, "x", color=_colour(k))
    axes.set(
        xscale="log",
        xlabel="frames per second, one core",
        ylabel="mAP (dot) and accuracy (cross), %",
    )
    axes.set_xlim(
        10 ** np.floor(np.log10(rates.min() / 1.2)), 10 ** np.ceil(np.log10(rates.max() * 1.2))
    )
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.tick_params(which="minor", labelbottom=False)
    axes.grid(alpha=0.3)
    axes.legend()
    return _svg(figure)


def _curves(scores: pd.DataFrame) -> str:
    figure = Figure((5.2, 3.8), layout="constrained")
    axes = figure.subplots()
    for k, (row, own) in enumerate(scores.groupby("row", sort=False)):
        curves = []
        for _, fold in own.groupby(["seed", "fold"]):
            labels = fold["label"].to_numpy()
            for label in np.unique(labels):
                precision, recall = precision_recall(
                    fold[SCORE + label].to_numpy(), labels == label, np.ones(len(fold))
                )
                curves.append(precision[np.searchsorted(recall, RECALLS - 1e-9)])
        axes.plot(RECALLS, np.mean(curves, axis=0), color=_colour(k), label=row)
    axes.set(
        xlabel="recall",
        ylabel="precision, mean over classes and folds",
        xlim=(0, 1),
        ylim=(0, 1.02),
    )
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left")
    return _svg(figure)


def _time(fps: pd.DataFrame, record: dict[str, Any]) -> str:
    stages = fps[fps["stream"] != "all"].assign(ms=lambda table: 1000 / table["fps"])
    wide = stages.pivot_table("ms", "row", "stage", "sum", fill_value=0, sort=False)
    steps = record["wall_seconds"]
    figure = Figure((10.4, 1.3 + 0.28 * max(len(wide), len(steps))), layout="constrained")
    left, right = figure.subplots(1, 2)
    totals = wide.sum(axis=1)
    shares = 100 * wide.div(totals, axis=0)
    names = [f"{row}: {ms:.2f} ms" for row, ms in totals.items()]
    for stage, colour in zip(wide, ("#9ecae1", "#3182bd", "#08306b"), strict=False):
        left.barh(
            names,
            shares[stage],
            left=shares.cumsum(axis=1)[stage] - shares[stage],
            color=colour,
            label=stage,
        )
    left.set(xlabel="share of the time per frame, %", xlim=(0, 100))
    left.legend(ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)
    right.barh(list(steps), list(steps.values()), color="#636363")
    right.set(xlabel="this run's wall time, s (cached work takes none)")
    left.invert_yaxis()
    right.invert_yaxis()
    return _svg(figure)


def _confusion(scores: pd.DataFrame) -> pd.DataFrame:
    """Counts by true and predicted class; of many classes, those most often mistaken."""
    classes = sorted({*scores["label"], *figures.predictions(scores)})
    counts = pd.crosstab(scores["label"].to_numpy(), figures.predictions(scores)).reindex(
        index=classes, columns=classes, fill_value=0
    )
    kept = sorted((counts.sum(axis=1) - np.diag(counts)).nlargest(MAX_MATRIX_CLASSES).index)
    return counts.loc[kept, kept]
