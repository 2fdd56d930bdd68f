"""Run the command line, in this process or in one of its own."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from mfhodg.cli.main import main
from mfhodg.datasets import custom

CHECKOUT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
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


def run_examples(page):
    """Run a page's blocks here, beside the generated clips, and give their count."""
    custom.write_demo(Path("clips"), seed=0)
    names = {}
    blocks = BLOCK.findall(page)
    for language, code in blocks:
        if language == "python":
            exec(code, names)
            continue
        for program, *words in map(shlex.split, code.splitlines()):
            assert program == "mfhodg"
            run(*words)
    return len(blocks)


def tables(out):
    return {name: (out / name).read_text() for name in ("map.csv", "ap.csv", "scores.csv")}
