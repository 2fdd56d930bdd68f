"""Tables that fit one column of a two-column page, and need only the package booktabs.

Widths are estimated here, from above, so that nothing is scaled down. What is too wide first gets
its intervals on lines of their own, then its names wrapped, and then its columns set in blocks.
"""

import re
import string

import pandas as pd

from mfhodg.benchmarks.report._cells import Cell, Table, holds_figures, one_line

FONT = r"\fontsize{8}{9.5}\selectfont"
# They hold only inside the table, and keep its lines short enough to edit.
MACROS = (
    r"\def\detail#1{{\fontsize{7}{8}\selectfont #1}}",
    r"\def\stacked#1#2{\begin{tabular}[t]{@{}r@{}}#1\\\detail{#2}\\[2pt]\end{tabular}}",
)
COLUMN_PT = 218  # the usual conference styles have 219 to 252
GAP_PT = 5
MIN_NAME_PT = 36
MAX_WORD_PT = 45  # a longer word in a heading is broken
MAX_LINES = 12  # of one table, so that it stays shorter than a page
DETAIL_SCALE = 0.9  # of 7 pt type, to 8 pt
WIDEST_PT = 9.3
WIDTHS_PT = {
    **dict.fromkeys(string.ascii_uppercase + "+=±&#<>", 7.4),
    **dict.fromkeys(string.ascii_lowercase + string.digits + "_/", 4.8),
    **dict.fromkeys("()frst", 3.4),
    **dict.fromkeys(" -ijl", 2.9),
    **dict.fromkeys(".,:;[]", 2.5),
    **dict.fromkeys("mw", 7.2),
    **dict.fromkeys("MW", WIDEST_PT),
}
ESCAPES = {
    **{c: "\\" + c for c in "&%$#_{}"},
    **{c: "{" + c + "}" for c in "[]*"},  # after a line's end they would be its arguments
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
}
# What pdfLaTeX sets in its default fonts.
SETTABLE = re.compile("[ -~À-ÏÑ-Ýß-ïñ-ýÿĆćČčĚěĞğİıŁłŃńŐőŒœŘřŚśŞşŠšŰűŹ-ž]")


def as_latex(table: Table) -> str:
    """A `table` environment, or several if it is long. The last has the notes."""
    floats = []
    for start in range(0, len(table.cells), MAX_LINES):
        end = start + MAX_LINES
        caption = f"{table.caption}, continued" if start else table.caption
        notes = table.notes if end >= len(table.cells) else []
        floats.append(_float(Table(caption, table.cells[start:end], notes)))
    return "\n".join(floats)


def _float(table: Table) -> str:
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_running(table.caption)}.}}",
        rf"\smallskip{FONT}",
        rf"\setlength{{\tabcolsep}}{{{GAP_PT / 2:g}pt}}",
        *MACROS,
        "\n\\par\\medskip\n".join(_tabular(block) for block in _blocks(table.cells)),
    ]
    if table.notes:
        notes = _running(". ".join(table.notes))
        lines.append(rf"\par\smallskip\parbox{{\linewidth}}{{\raggedright {notes}.}}")
    return "\n".join([*lines, r"\end{table}", ""])


def _blocks(cells: pd.DataFrame) -> list[pd.DataFrame]:
    """The columns in as few blocks as fit, each of which starts with the first."""
    first, *others = cells.columns
    blocks = [[first]]
    for name in others:
        if _spare_pt(_narrowest(cells[[*blocks[-1], name]])) < 0 and len(blocks[-1]) > 1:
            blocks.append([first])
        blocks[-1].append(name)
    return [cells[names] for names in blocks]


def _tabular(cells: pd.DataFrame) -> str:
    widths = _widths(cells)
    heads = [_boxed(name, widths[name], _side(cells[name]), "b") for name in cells]
    if _spare_pt(_widest(cells, stacked=False)) >= 0:
        lines = [[_inline(cell) for cell in line] for line in cells.to_numpy()]
    else:
        lines = [[*map(_stacked, line, widths)] for line in cells.to_numpy()]
    sides = "".join(_side(cells[name]) for name in cells)
    head, *body = (" & ".join(line) + r" \\" for line in [heads, *lines])
    opening = rf"\begin{{tabular}}{{@{{}}{sides}@{{}}}}"
    ruled = [r"\toprule", head, r"\midrule", *body, r"\bottomrule"]
    return "\n".join([opening, *ruled, r"\end{tabular}"])


def _side(column: pd.Series) -> str:
    return "r" if holds_figures(column) else "l"


def _widths(cells: pd.DataFrame) -> pd.Series:
    """Each column's width in points: what it must have, and a share of what is left."""
    unbroken = _widest(cells, stacked=False)
    if _spare_pt(unbroken) >= 0:
        return unbroken
    least = _narrowest(cells)
    wanted = _widest(cells, stacked=True) - least
    for columns in (wanted.index[:1], wanted.index[1:]):  # rather wrap headings than names
        share = min(1, max(_spare_pt(least), 0) / max(wanted[columns].sum(), 1))
        least[columns] += share * wanted[columns]
    return least


def _spare_pt(widths: pd.Series) -> float:
    return COLUMN_PT - widths.sum() - GAP_PT * (len(widths) - 1)


def _widest(cells: pd.DataFrame, *, stacked: bool) -> pd.Series:
    """The widths at which no text wraps."""
    body = cells.map(_stacked_pt if stacked else _text_pt).max()
    return body.clip(lower=pd.Series({name: _text_pt(name) for name in cells}))


def _narrowest(cells: pd.DataFrame) -> pd.Series:
    """The widths at which figures stay whole, and so do the short words of names."""
    widths = _widest(cells, stacked=True)
    for name, column in cells.items():
        if holds_figures(column):
            word = min(max(map(_text_pt, name.split()), default=0), MAX_WORD_PT)
            widths[name] = max(word, *map(_stacked_pt, column))
        else:
            widths[name] = min(widths[name], MIN_NAME_PT)
    return widths


def _text_pt(cell: Cell | str) -> float:
    text = one_line(str(cell))
    return float(sum(_character_pt(c) for c in text))


def _character_pt(character: str) -> float:
    if character in WIDTHS_PT:
        return WIDTHS_PT[character]
    return WIDEST_PT if SETTABLE.match(character) else _text_pt(_code_point(character))


def _stacked_pt(cell: Cell | str) -> float:
    if isinstance(cell, str):
        return _text_pt(cell)
    return max(_text_pt(f"{cell.text} {cell.spread}"), DETAIL_SCALE * _text_pt(cell.detail))


def _inline(cell: Cell | str) -> str:
    if isinstance(cell, str):
        return _escaped(cell)
    if not cell.detail:
        return _figure(cell)
    return rf"{_figure(cell)} \detail{{{_signed(cell.detail)}}}"


def _stacked(cell: Cell | str, width_pt: float) -> str:
    if isinstance(cell, str):
        return _boxed(cell, width_pt, "l", "t")
    if not cell.detail:
        return _figure(cell)
    return rf"\stacked{{{_figure(cell)}}}{{{_signed(cell.detail)}}}"


def _figure(cell: Cell) -> str:
    text = rf"\textbf{{{cell.text}}}" if cell.best else cell.text
    return _signed(" ".join(filter(None, [text, _escaped(cell.spread)])))


def _signed(figures: str) -> str:
    return figures.replace("-", "--")  # a dash as wide as a digit, in place of a hyphen


def _boxed(text: str, width_pt: float, side: str, anchor: str) -> str:
    """`text`, wrapped if it is wider than its column."""
    if _text_pt(text) <= width_pt + 0.01:
        return _escaped(text)
    ragged = r"\raggedleft" if side == "r" else r"\raggedright"
    words = " ".join(_breakable(word, width_pt) for word in one_line(text).split())
    return rf"\parbox[{anchor}]{{{width_pt:.1f}pt}}{{{ragged}\strut {words}\strut}}"


def _running(text: str) -> str:
    return " ".join(_breakable(word, COLUMN_PT / 3) for word in one_line(text).split())


def _breakable(word: str, width_pt: float) -> str:
    """A word too wide for `width_pt` may break after its signs, and failing that anywhere."""
    if _text_pt(word) <= width_pt + 0.01:
        return _escaped(word)
    pieces = []
    for piece in re.split(r"(?<=[-+_/=.,])(?=.)", word):
        pieces += [piece] if _text_pt(piece) <= width_pt else list(piece)
    return r"\allowbreak{}".join(map(_escaped, pieces))


def _escaped(text: str) -> str:
    escaped = "".join(map(_character, one_line(text)))
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)  # two of these would merge into one sign


def _character(character: str) -> str:
    if character in ESCAPES:
        return ESCAPES[character]
    if SETTABLE.match(character):
        return character
    # XeLaTeX and LuaLaTeX take any character; pdfLaTeX would stop.
    return rf"\ifdefined\Umathchar {character}\else{{{_code_point(character)}}}\fi{{}}"


def _code_point(character: str) -> str:
    return f"({ord(character):X})"
