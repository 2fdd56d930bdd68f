"""Error types. Every package may import this module, and it imports none of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self


class InputError(ValueError):
    """A file, setting or dataset cannot be used. The message gives the cause and the remedy."""


def bad_input(what: object, cause: str, remedy: str) -> InputError:
    """The one-line error for the file or setting `what`."""
    return InputError(f"{what}: {cause}. {remedy}.")


class Faults:
    """Gathers input errors, and raises them as one, a line each, when its block ends."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def add(self, error: InputError) -> None:
        self.lines.append(str(error))

    @contextmanager
    def catch(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.add(error)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is None and self.lines:
            raise InputError("\n".join(dict.fromkeys(self.lines)))
