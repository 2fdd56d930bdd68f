"""The clips' classes and groups, as learners take them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mfhodg.datasets._folds import assign_folds

INNER_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Labels:
    """What is known of each clip.

    Attributes:
        classes: The sorted labels.
        codes: Each clip's class, as its index in `classes`.
        groups: Each clip's subject, or "".
        mirrored: The label of each label's left-right mirror image, where that is known.
    """

    classes: np.ndarray
    codes: np.ndarray
    groups: Sequence[str]
    mirrored: Mapping[str, str] | None = None

    def targets(self, clips: np.ndarray) -> np.ndarray:
        """(clips, classes): 1 for a clip's class, and -1 for the others."""
        return np.where(self.codes[clips, None] == np.arange(len(self.classes)), 1.0, -1.0)

    def inner_folds(self, clips: np.ndarray) -> np.ndarray:
        """Folds within the training `clips`, by group if they have several."""
        groups = [self.groups[clip] for clip in clips]
        by = groups if len(set(groups)) > 1 else None
        return np.array(assign_folds(self.codes[clips].tolist(), by, INNER_FOLDS))
