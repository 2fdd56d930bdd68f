"""Run the command line, in this process or in one of its own."""

import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from mfhodg.cli.main import main

CHECKOUT = Path(__file__).resolve().parents[1]
SMALL = ("--set", "fisher.components=8", "--set", "fisher.samples=2000")


def run(*words):
    """Its standard output; it must succeed."""
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def errors(*words):
    """Its error lines; it must fail, and without a traceback."""
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code != 0
    return [line for line in result.stderr.splitlines() if line.startswith("Error: ")]


def benchmark(name, out, *words):
    return run("benchmark", name, "--out", out, "--jobs", 1, *SMALL, *words)


def start(*words, module="mfhodg", **options):
    return subprocess.Popen(
        [sys.executable, "-m", module, *map(str, words)], cwd=CHECKOUT, **options
    )


def tables(out):
    return {name: (out / name).read_text() for name in ("map.csv", "ap.csv", "scores.csv")}
