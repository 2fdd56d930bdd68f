"""The results as tables for the eye: in the terminal, Markdown and LaTeX."""

import re
from pathlib import Path

import pandas as pd
from tabulate import tabulate

from mfhodg._channels import PAPER_ROWS
from mfhodg.benchmarks.report._csv import write_table
from mfhodg.evaluation._figures import MIN_SUBJECTS

Tables = dict[str, pd.DataFrame]
CAPTIONS = {
    "table1": "mAP in percent",
    "table2": "frames per second on one core, from files to Fisher vectors",
}
LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}


def row_names(table: pd.DataFrame) -> pd.Series:
    return table["desc"] + " (" + table["variant"] + ")" if "variant" in table else table["desc"]


def title(summary: pd.DataFrame) -> str:
    first = summary.iloc[0]
    return (
        f"{first['dataset']}: {' / '.join(summary['protocol'].unique())}, {first['recipe']} recipe"
    )


def _with_interval(value: float, low: float, high: float, sign: str = "") -> str:
    return f"{value:{sign}.1f}" + ("" if pd.isna(low) else f" [{low:{sign}.1f}, {high:{sign}.1f}]")


def overview(found: Tables) -> pd.DataFrame:
    summary, fps = found["map"], found["fps"]
    heading = "mAP [95% interval]" if summary["map_low"].notna().any() else "mAP"
    table = {
        "desc": row_names(summary),
        heading: list(map(_with_interval, summary["map"], summary["map_low"], summary["map_high"])),
        "accuracy": summary["accuracy"].map("{:.1f}".format),
        "fps": [
            f"{rate:,.0f}" if rate >= 100 else f"{rate:.1f}"
            for rate in fps.loc[fps["stream"] == "all", "fps"]
        ],
    }
    return pd.DataFrame(
        table
        | ({"configuration": summary["configuration"]} if summary["configuration"].any() else {})
    )


def details(found: Tables) -> Tables:
    """By caption: the gains of fused rows, and each subject's mAP where there is no interval."""
    gains, subjects, extra = found["gains"], found["subjects"], {}
    if len(gains):
        cells = [
            _with_interval(gain, low, high, "+")
            for gain, low, high in gains[["gain", "gain_low", "gain_high"]].to_numpy()
        ]
        extra["Paired gain of fusion"] = pd.DataFrame(
            {"desc": row_names(gains), "over": gains["over"], "gain in mAP": cells}
        )
    if 0 < subjects["subject"].nunique() < MIN_SUBJECTS:
        wide = subjects.assign(desc=row_names(subjects)).pivot_table(
            "map", "desc", "subject", sort=False
        )
        extra["mAP by test subject"] = (
            wide.map("{:.1f}".format).add_prefix("mAP ").reset_index().rename_axis(columns=None)
        )
    return extra


def readable(found: Tables) -> Tables:
    """Tables 1 and 2, laid out as in the HODG paper if its rows were run, or else as lists."""
    table, gains = overview(found), found["gains"]
    if tuple(table["desc"]) != PAPER_ROWS:
        first = table.drop(columns="fps")
        if len(gains):
            first = first.merge(_gains_by_row(found), "left", "desc").fillna("")
        if (subjects := details(found).get("mAP by test subject")) is not None:
            first = first.merge(subjects, "left", "desc")
        return {"table1": first, "table2": table.filter(["desc", "fps", "configuration"])}
    shown = {}
    for name, cells in {"table1": table.iloc[:, 1], "table2": table["fps"]}.items():
        lines = [["DT", *cells[3:]], ["MF", *cells[:3]]]
        shown[name] = pd.DataFrame(lines, columns=["method", "RGB", "HODG", "RGB+HODG"])
    shown["table1"]["gain in mAP"] = _gains_by_row(found)["gain in mAP"][::-1].to_list()
    return shown


def _gains_by_row(found: Tables) -> pd.DataFrame:
    gains = details(found)["Paired gain of fusion"]
    gains["gain in mAP"] += " over " + gains["over"]
    return gains.groupby("desc", sort=False)["gain in mAP"].agg("; ".join).reset_index()


def _rendered(table: pd.DataFrame, style: str) -> str:
    return tabulate(table.to_numpy(), list(table.columns), style, disable_numparse=True)


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*|<>&]|\](?=\())", r"\\\1", " ".join(text.split()))


def _latex(text: str) -> str:
    return re.sub(
        r"[\\~^&%$#_{}]", lambda match: LATEX.get(match[0], "\\" + match[0]), " ".join(text.split())
    )


def write_formats(stem: Path, table: pd.DataFrame, heading: str, notes: list[str]) -> None:
    caption = ". ".join([f"{heading}: {CAPTIONS[stem.name]}", *notes]) + "."
    write_table(stem.with_suffix(".csv"), table.assign(run=heading))
    markdown = _rendered(table.map(_markdown).rename(columns=_markdown), "github")
    stem.with_suffix(".md").write_text(f"{_markdown(caption)}\n\n{markdown}\n", "utf-8")
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_latex(caption)}}}",
        _rendered(table, "latex"),
        r"\end{table}",
    ]
    stem.with_suffix(".tex").write_text("\n".join(lines) + "\n", "utf-8")


def as_text(heading: str, tables: list[pd.DataFrame], notes: list[str]) -> str:
    return "\n\n".join(
        [
            heading,
            *(_rendered(table, "simple") for table in tables),
            *(f"Note: {note}." for note in notes),
        ]
    )
