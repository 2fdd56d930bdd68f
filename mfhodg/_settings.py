"""Change any field of nested frozen dataclasses by its dotted name, as `--set` does."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass, replace
from difflib import get_close_matches
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from mfhodg.errors import bad_input

T = TypeVar("T")
TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def flatten(params: Any, prefix: str = "") -> dict[str, Any]:
    """Every setting by its dotted name."""
    flat: dict[str, Any] = {}
    for field in fields(params):
        name, value = prefix + field.name, getattr(params, field.name)
        flat |= flatten(value, f"{name}.") if is_dataclass(value) else {name: value}
    return flat


def changed(params: T, settings: Mapping[str, object], also_known: Iterable[str] = ()) -> T:
    """`params` with `settings`, whose values may be text."""
    known = flatten(params)
    for name in sorted(set(settings) - set(known)):
        names = [*known, *also_known]
        near = get_close_matches(name, names, 3) or [n for n in names if n.endswith(f".{name}")]
        raise bad_input(
            name, "there is no such setting", f"Choose among {', '.join(near or names)}"
        )
    return _changed(params, settings, "")


def _changed(params: Any, settings: Mapping[str, object], prefix: str) -> Any:
    kinds, changes = get_type_hints(type(params)), {}
    for field in fields(params):
        name, value = prefix + field.name, getattr(params, field.name)
        if is_dataclass(value):
            changes[field.name] = _changed(value, settings, f"{name}.")
        elif name in settings:
            changes[field.name] = _converted(name, settings[name], kinds[field.name])
    return replace(params, **changes)


def _converted(name: str, value: Any, kind: Any) -> Any:
    if get_origin(kind) is tuple:
        items = value if isinstance(value, list | tuple) else str(value).strip("()[],").split(",")
        return tuple(_converted(name, item, get_args(kind)[0]) for item in items)
    text = str(value).strip()
    if kind is bool or get_origin(kind) is Literal:
        choices = TRUTH if kind is bool else {str(choice): choice for choice in get_args(kind)}
        if text.lower() not in choices:
            raise bad_input(name, f"{text!r} is not allowed", f"Choose among {', '.join(choices)}")
        return choices[text.lower()]
    if kind is str:
        return text
    try:
        if 0 <= (number := kind(text)) < math.inf:
            return number
    except ValueError:
        pass
    wanted = "whole number" if kind is int else "number"
    raise bad_input(name, f"{text!r} is not allowed", f"Give a {wanted} of 0 or more")


def parse_pairs(pairs: Iterable[str]) -> dict[str, str]:
    """Settings from texts like "svm.c=10"."""
    settings = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise bad_input(pair, "it has no value", "Write name=value, such as svm.c=10")
        settings[name.strip().lower()] = value
    return settings
