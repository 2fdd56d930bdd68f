import shutil
import string
import subprocess

import numpy as np
import pandas as pd
import pytest

from mfhodg.benchmarks.report._cells import Cell, Table, marked, number, rate
from mfhodg.benchmarks.report._latex import SETTABLE, as_latex
from mfhodg.benchmarks.report._tables import write_formats

LETTERS = "".join(filter(SETTABLE.match, map(chr, range(0x200))))
NAMES = [
    "mf+hodg+dflow (cnn.backbone=resnext50_32x4d.a1h_in1k)",
    "[1] *first",
    "*",
    r"\input{none} ^^5cinput 50% $a_b$ & #1 ~ -- ?`",
    "漢字 Þą 😀\x00\n\n",
    "W" * 60,
    "@" * 8,
    LETTERS[:95],
    LETTERS[95:],
]
ALPHABETS = [string.ascii_lowercase + " +-", string.ascii_uppercase, string.printable, LETTERS]
WIDEST = Cell(100, "100.0", "±10.0", "[-100.0, +100.0]", best=True)
CELLS = [WIDEST, Cell(9, "9.1", "", "[8.0, 10.2]"), Cell(1e5, "100,000", best=True)]


def random_table(rng):
    def name():
        return "".join(rng.choice(list(ALPHABETS[rng.integers(4)]), rng.integers(1, 30)))

    lines = rng.integers(1, 4)
    columns = {name(): [name() for _ in range(lines)] for _ in range(rng.integers(1, 3))}
    columns |= {name(): [CELLS[rng.integers(3)]] * lines for _ in range(rng.integers(1, 6))}
    return Table(name(), pd.DataFrame(columns), [name()])


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex with booktabs")
@pytest.mark.parametrize("size", ["10pt", "12pt"])
def test_tables_fit_one_column_whatever_the_names(tmp_path, size):
    rng = np.random.default_rng(0)
    tables = [random_table(rng) for _ in range(60)]
    for name in NAMES:
        cells = pd.DataFrame({"desc": [name, name], "mAP": WIDEST, name: WIDEST})
        tables.append(Table(name, cells, [name]))
    tables.append(Table("long", pd.DataFrame({"desc": NAMES[:1] * 100, "mAP": WIDEST})))
    preamble = rf"\documentclass[twocolumn,{size}]{{article}}\usepackage{{booktabs}}"
    body = "\\clearpage\n".join(map(as_latex, tables))
    text = rf"{preamble}\setlength{{\textwidth}}{{448pt}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "paper.tex").write_text(text, "utf-8")
    words = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "paper.tex"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    faults = ("Overfull", "!", "LaTeX Warning: Float too large")
    assert [line for line in done.stdout.splitlines() if line.startswith(faults)] == []
    assert done.returncode == 0


def test_a_narrow_table_is_plain_booktabs():
    cells = pd.DataFrame({"desc": ["a_b", "c", "d"], "mAP": marked(map(number, [9.01, 8, 8.99]))})
    lines = as_latex(Table("Results", cells)).splitlines()
    assert lines[lines.index(r"\toprule") :][:7] == [
        r"\toprule",
        r"desc & mAP \\",
        r"\midrule",
        r"a\_b & \textbf{9.0} \\",
        r"c & 8.0 \\",
        r"d & \textbf{9.0} \\",
        r"\bottomrule",
    ]


def test_a_comparison_with_every_column_stays_in_one_block():
    figure = Cell(100, "100.0", "±10.0", "[80.0, 100.0]", best=True)
    columns = {"mAP": figure, "accuracy": figure, "class accuracy": number(100)}
    cells = pd.DataFrame({"desc": ["mf+net (tuned)"], **columns, "fps": rate(12_345)})
    assert as_latex(Table("Results", cells)).count(r"\toprule") == 1


def test_names_are_no_markup_in_markdown(tmp_path):
    cells = pd.DataFrame({"desc": ["_a_b_ |<i>& [x](y) $z$\n*"], "mAP": [number(1)]})
    write_formats(tmp_path / "table", [Table("Results", cells)], "title", [])
    assert r"| \_a_b\_ \|\<i\>\& [x\](y) \$z\$ \* |" in (tmp_path / "table.md").read_text("utf-8")
