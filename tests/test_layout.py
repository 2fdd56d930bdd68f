"""The layout's rules that no linter checks. The import rules are in pyproject.toml."""

import configparser
import inspect
import re
from dataclasses import fields, is_dataclass

import pytest

import mfhodg
from mfhodg.runtime._keys import source_files
from tests.commands import CHECKOUT

SOURCE = ("mfhodg", "benchmarks", "datasets", "descriptors", "encoding")
MAX_FILES = 18


def folders(*tops):
    found = (path for top in tops for path in [CHECKOUT / top, *(CHECKOUT / top).rglob("*")])
    return [path for path in found if path.is_dir() and path.name != "__pycache__"]


def test_no_folder_is_a_heap():
    sizes = {
        str(folder.relative_to(CHECKOUT)): sum(path.is_file() for path in folder.iterdir())
        for folder in folders(*SOURCE, "docs", "examples", "results", "tests")
    }
    assert {name: size for name, size in sizes.items() if size > MAX_FILES} == {}


def test_every_folder_of_source_is_installed():
    config = configparser.ConfigParser()
    config.read(CHECKOUT / "setup.cfg")
    parts = (f.relative_to(CHECKOUT).parts for f in folders(*SOURCE) if any(f.glob("*.py")))
    wanted = {".".join(own if own[0] == "mfhodg" else ("mfhodg", *own)) for own in parts}
    assert set(config["options"]["packages"].split()) == wanted


def test_the_cache_key_covers_the_source_at_every_depth():
    covered = {path.resolve() for path in source_files()}
    tops = ("datasets", "descriptors", "encoding", "mfhodg/pipeline", "mfhodg/temporal")
    wanted = {path for top in tops for path in (CHECKOUT / top).rglob("*.py")}
    assert wanted | {CHECKOUT / "mfhodg/_lanes.py"} <= covered


def own_callables(name):
    """The public name, and of a class the public methods that it defines."""
    thing = getattr(mfhodg, name)
    members = vars(thing) if inspect.isclass(thing) else {}
    methods = (getattr(thing, own) for own in members if not own.startswith(("_", "set_")))
    return [thing, *filter(inspect.isroutine, methods)]


@pytest.mark.parametrize("name", mfhodg.__all__)
def test_a_public_name_documents_its_parameters(name):
    for thing in own_callables(name):
        if is_dataclass(thing):
            parameters = [field.name for field in fields(thing)]
        elif thing in (mfhodg.InputError, mfhodg.Live):  # which users do not make
            parameters = []
        else:
            parameters = [p for p in inspect.signature(thing).parameters if p != "self"]
        text = inspect.getdoc(thing)
        assert text, thing
        assert [p for p in parameters if not re.search(rf"\b{p}\b", text)] == [], thing
