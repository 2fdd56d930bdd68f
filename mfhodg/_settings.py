"""Change any field of nested frozen dataclasses by its dotted name, as `--set` does."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from difflib import get_close_matches
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from mfhodg.errors import InputError, bad_input

T = TypeVar("T")
TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def flatten(params: Any, prefix: str = "") -> dict[str, Any]:
    """Every setting by its dotted name."""
    flat: dict[str, Any] = {}
    for field in fields(params):
        name = prefix + field.name
        value = getattr(params, field.name)
        if is_dataclass(value):
            flat |= flatten(value, f"{name}.")
        else:
            flat[name] = value
    return flat


def changed(params: T, settings: Mapping[str, object]) -> T:
    """`params` with `settings`, whose values may be text."""
    return changed_together({"": params}, settings)[0]


def changed_together(groups: Mapping[str, Any], settings: Mapping[str, object]) -> list[Any]:
    """Several sets of parameters, each under its prefix, with `settings` that may name any."""
    known = [name for prefix, params in groups.items() for name in flatten(params, prefix)]
    for name in sorted(set(settings) - set(known)):
        near = get_close_matches(name, known, 3) or [n for n in known if n.endswith(f".{name}")]
        remedy = f"Choose among {', '.join(near or known)}"
        raise bad_input(name, "there is no such setting", remedy)
    return [_changed(params, settings, prefix) for prefix, params in groups.items()]


def _changed(params: Any, settings: Mapping[str, object], prefix: str) -> Any:
    kinds = get_type_hints(type(params))
    changes = {}
    for field in fields(params):
        name = prefix + field.name
        value = getattr(params, field.name)
        if is_dataclass(value):
            changes[field.name] = _changed(value, settings, f"{name}.")
        elif name in settings:
            changes[field.name] = _converted(name, settings[name], kinds[field.name])
    return replace(params, **changes)


def _converted(name: str, value: Any, kind: Any) -> Any:
    origin = get_origin(kind)
    if origin is tuple:
        return tuple(_converted(name, item, get_args(kind)[0]) for item in _items(value))
    text = str(value).strip()
    if origin in (Union, UnionType):
        return _first_that_fits(name, text, get_args(kind))
    if origin is Literal:
        return _choice(name, text, {str(choice): choice for choice in get_args(kind)})
    if kind is bool:
        return _choice(name, text, TRUTH)
    return text if kind is str else _number(name, text, kind)


def _items(value: Any) -> Iterable[Any]:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return value
    text = str(value).strip("()[], ")
    return text.split(",") if text else []


def _first_that_fits(name: str, text: str, kinds: tuple[Any, ...]) -> Any:
    for kind in kinds:
        with suppress(InputError):
            return _converted(name, text, kind)
    words = [str(word) for kind in kinds for word in get_args(kind)]
    raise bad_input(name, f"{text!r} is not allowed", f"Give a number, or {' or '.join(words)}")


def _choice(name: str, text: str, choices: Mapping[str, Any]) -> Any:
    if text.lower() not in choices:
        raise bad_input(name, f"{text!r} is not allowed", f"Choose among {', '.join(choices)}")
    return choices[text.lower()]


def _number(name: str, text: str, kind: type) -> float:
    with suppress(ValueError):
        number = kind(text)
        if 0 <= number < math.inf:
            return number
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
