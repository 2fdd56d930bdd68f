"""A model's answers as text: a table for the eye, CSV or JSON."""

import csv
import io
import json
from collections.abc import Sequence
from typing import Any

from mfhodg.export._cells import guarded

Answer = dict[str, Any]  # one clip's or segment's fields; a clip's has its `scores` by class
SHOWN_SCORES = 3


def as_json(answers: Sequence[Answer]) -> str:
    return json.dumps(answers, indent=1) + "\n"


def as_csv(answers: Sequence[Answer]) -> str:
    lines = []
    for answer in answers:
        line = dict(answer)
        scores = line.pop("scores", {})
        lines.append(line | {f"score:{label}": score for label, score in scores.items()})
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(lines[0])
    writer.writerows(map(guarded, line.values()) for line in lines)
    return text.getvalue()


def as_table(answers: Sequence[Answer]) -> str:
    from tabulate import tabulate

    lines = []
    for answer in answers:
        line = dict(answer)
        if scores := line.pop("scores", None):
            best = sorted(scores, key=scores.get, reverse=True)[:SHOWN_SCORES]
            line["best scores"] = ", ".join(f"{label} {scores[label]:.2f}" for label in best)
        lines.append(line)
    return tabulate(lines, "keys", disable_numparse=True) + "\n"


FORMATS = {"text": as_table, "csv": as_csv, "json": as_json}
