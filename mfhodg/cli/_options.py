"""The options and the error handling that the commands share. It imports nothing heavy."""

import logging
import math
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from mfhodg.errors import InputError

PATH = click.Path(path_type=Path)


class Command(click.Command):
    """Prints progress to standard error, and bad input as a line per fault."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _as_lines():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _logging_once(), _ending_on_sigterm(), _as_lines():
            return super().invoke(ctx)


@contextmanager
def _as_lines() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except InputError as error:
        raise click.ClickException("\nError: ".join(str(error).split("\n"))) from error
    except MemoryError as error:
        remedy = "Give fewer --jobs or smaller settings"
        raise click.ClickException(f"The memory ran out. {remedy}.") from error
    except OSError as error:
        cause = f"{error.filename or 'a file'}: {error.strerror or error}"
        remedy = "Check the path, its permissions and the free space"
        raise click.ClickException(f"{cause}. {remedy}.") from error


@contextmanager
def _logging_once() -> Iterator[None]:
    """Show progress, and each warning only once."""
    warned = set()

    def is_new(record: logging.LogRecord) -> bool:
        message = record.getMessage()
        new = message not in warned
        if record.levelno >= logging.WARNING:
            warned.add(message)
        return new

    handler = logging.StreamHandler()
    handler.addFilter(is_new)
    log = logging.getLogger("mfhodg")
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)


@contextmanager
def _ending_on_sigterm() -> Iterator[None]:
    """Unwind as on Ctrl-C, so that workers stop and drafts are removed."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _not_zero(_: click.Context, __: click.Parameter, value: int) -> int:
    if value == 0:
        raise click.BadParameter("give 1 or more, or -1 for every core")
    return value


def _settings(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    from mfhodg._settings import parse_pairs

    return parse_pairs(pairs)


def _register(_: click.Context, __: click.Parameter, named: tuple[str, ...]) -> tuple[str, ...]:
    for one in named:
        from mfhodg._channels import register_file

        register_file(one)
    return named


def _a_number(_: click.Context, __: click.Parameter, value: float | None) -> float | None:
    if value is not None and math.isnan(value):
        raise click.BadParameter("give a number")
    return value


def recipe_option(default: str | None) -> Callable:
    choices = click.Choice(["paper", "tuned"])
    return click.option("--recipe", type=choices, default=default, show_default=True)


set_option = click.option(
    "--set",
    "settings",
    multiple=True,
    callback=_settings,
    metavar="NAME=VALUE",
    help="Change a setting, such as svm.c=10.",
)
method_option = click.option(
    "--method",
    "methods",
    multiple=True,
    callback=_register,
    metavar="FILE.py:CLASS",
    help="Run this file, and take the descriptors of that class of yours.",
)
fps_option = click.option(
    "--fps", type=float, callback=_a_number, help="The rate of frames that carry no times."
)
jobs_option = click.option(
    "--jobs", default=-1, callback=_not_zero, help="Cores to use.  [default: all]"
)
seed_option = click.option("--seed", type=click.IntRange(0, 2**31), default=0, show_default=True)
cache_option = click.option(
    "--cache", type=PATH, help="Folder for work that can be reused.  [default: the user's]"
)
skip_option = click.option("--skip-bad", is_flag=True, help="Leave out unusable clips, and say so.")
force_option = click.option(
    "--force", is_flag=True, help="Replace a file that is not mfhodg's own, unless it is an input."
)
