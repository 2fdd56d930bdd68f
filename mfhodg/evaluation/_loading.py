"""A dataset and a recipe, from one set of settings."""

from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from mfhodg._recipes import Recipe, recipe_of
from mfhodg._settings import changed_together
from mfhodg.datasets.clips import Dataset
from mfhodg.errors import bad_input


def load_for_training(
    loader: ModuleType, root: Path, recipe: str, settings: Mapping[str, object]
) -> tuple[Dataset, Recipe, Any]:
    """The dataset, the recipe and the loader's protocol."""
    groups = {"": recipe_of(recipe), "protocol.": loader.Protocol()}
    chosen, protocol = changed_together(groups, settings)
    dataset = loader.load(root, protocol)
    if not dataset.examples:
        cause = ". ".join(["it holds no labelled clips", *dataset.notes])
        raise bad_input(root, cause, f"Give {loader.LAYOUT}")
    return dataset, chosen, protocol
