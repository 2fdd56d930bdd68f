"""A model's answers as text: a table for the eye, CSV or JSON."""

import csv
import io
import json
from collections.abc import Callable, Sequence
from typing import Any

from mfhodg._formulas import guarded
from mfhodg.temporal._spotter import Segment

Answer = dict[str, Any]  # one clip's or segment's fields; a clip's has its `scores` by class
SHOWN_SCORES = 3


def fields_of(segment: Segment) -> Answer:
    """Rounded, to be read."""
    return vars(segment) | {
        "probability": round(segment.probability, 4),
        "start_s": round(segment.start_s, 3),
        "end_s": round(segment.end_s, 3),
    }


def as_json(answers: Sequence[Answer]) -> str:
    return json.dumps(answers, indent=1) + "\n"


def _flat(answer: Answer, spread: Callable[[dict[str, float]], Answer]) -> Answer:
    """With the fields that `spread` makes of its scores, in their place."""
    line: Answer = {}
    for name, value in answer.items():
        line |= spread(value) if name == "scores" else {name: value}
    return line


def _all_scores(scores: dict[str, float]) -> Answer:
    return {f"score:{label}": score for label, score in scores.items()}


def _best_scores(scores: dict[str, float]) -> Answer:
    best = sorted(scores, key=scores.__getitem__, reverse=True)[:SHOWN_SCORES]
    return {"best scores": ", ".join(f"{label} {scores[label]:.2f}" for label in best)}


def as_csv(answers: Sequence[Answer]) -> str:
    lines = [_flat(answer, _all_scores) for answer in answers]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(lines[0])
    writer.writerows(map(guarded, line.values()) for line in lines)
    return text.getvalue()


def as_table(answers: Sequence[Answer]) -> str:
    from tabulate import tabulate

    lines = [_flat(answer, _best_scores) for answer in answers]
    return tabulate(lines, "keys", disable_numparse=True) + "\n"


FORMATS = {"text": as_table, "csv": as_csv, "json": as_json}
