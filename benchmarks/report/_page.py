"""`report.html`: one page of tables and plots, which needs no other file and runs no script."""

import base64
import io
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader
from natsort import natsorted
from PIL import Image

from mfhodg.benchmarks.report import _mistakes, _plots
from mfhodg.benchmarks.report._cells import Table, holds_figures
from mfhodg.benchmarks.report._rows import Row
from mfhodg.evaluation._intervals import MIN_SUBJECTS

Strips = Callable[[str], np.ndarray]  # a clip's name to (height, width, 3) bytes of RGB


def write_page(folder: Path, template: str, **content: Any) -> None:
    """Every template takes a `title`, the run's `record` and `tables`. The plots must be saved."""
    loader = FileSystemLoader(Path(__file__).parent)
    environment = Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.tests["figures"] = holds_figures
    environment.globals["plot"] = partial(_embedded_plot, folder)
    page = environment.get_template(template).render(content)
    (folder / "report.html").write_text(page, "utf-8")


def write_rows_page(
    folder: Path,
    title: str,
    rows: list[Row],
    tables: list[Table],
    record: Mapping[str, Any],
    *,
    strips: Strips | None = None,
) -> None:
    """The plots and the report of a classification, or of a comparison of several."""
    best = max(rows, key=lambda row: row.estimates["accuracy"].value)
    plots = _plots_of(rows, best)
    _plots.save_plots(folder, plots, record)
    strip = cache(partial(_embedded_strip, strips)) if strips else None
    content = {
        "plots": plots,
        "wide_plots": [("stages", "Where the time goes")] if "stages" in plots else [],
        "class_aps": _by_row(rows, [row.class_aps for row in rows], "class", "ap"),
        "subjects": _by_row(rows, [row.subjects for row in rows], "subject", "accuracy"),
        "min_subjects": MIN_SUBJECTS,
        "mistakes": [_mistakes_of(row) for row in rows],
        "best": rows.index(best),
        "strip": strip,
    }
    write_page(folder, "classification.html", title=title, record=record, tables=tables, **content)


def _plots_of(rows: list[Row], best: Row) -> dict[str, Callable]:
    plots: dict[str, Callable] = {
        "precision_recall": partial(_plots.precision_recall, rows),
        "confusions": partial(_plots.confusions, best),
    }
    timed = [row for row in rows if np.isfinite(row.rate)]
    if timed:
        plots["speed"] = partial(_plots.speed, timed)
        plots["stages"] = partial(_plots.stages, timed)
    return plots


def _by_row(rows: list[Row], parts: list[pd.DataFrame], key: str, figure: str) -> pd.DataFrame:
    """A line per `key` and a column per row, with the mean of `figure` in the row's part."""
    means = [part.groupby(key)[figure].mean() for part in parts]
    wide = pd.concat(means, axis=1, keys=[row.name for row in rows])
    return wide.loc[natsorted(wide.index)]


def _mistakes_of(row: Row) -> dict[str, Any]:
    pairs = _mistakes.confusions(row.scores)
    counts, shares = _mistakes.matrix(pairs)
    return {
        "row": row,
        "counts": counts,
        "shares": shares.to_numpy(),
        "commonest": _mistakes.commonest(pairs).to_dict("records"),
        "worst": _mistakes.worst(row.scores).to_dict("records"),
    }


def _embedded_plot(folder: Path, name: str) -> str:
    return _data_url("svg+xml", (folder / "plots" / f"{name}.svg").read_bytes())


def _embedded_strip(strips: Strips, clip: str) -> str:
    buffer = io.BytesIO()
    Image.fromarray(strips(clip)).save(buffer, "JPEG", quality=80)
    return _data_url("jpeg", buffer.getvalue())


def _data_url(kind: str, image: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"
