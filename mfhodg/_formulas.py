"""Keep text from being run as a formula by a spreadsheet."""

import re

# Apostrophes before a formula are guarded too, so that one can always be taken off again.
FORMULA = re.compile(r"(?![+-]?\d+(\.\d+)?$)'*\s*[=+\-@\t\r]")


def guarded(cell: object) -> object:
    """A spreadsheet would run a cell that starts like a formula; an apostrophe keeps it text."""
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


def unguarded(cell: str) -> str:
    """The inverse of `guarded`."""
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell[1:]) else cell
