"""A head fits, scores clips, scores windows and stores itself."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from mfhodg._channels import Pass
from mfhodg.pipeline._calibration import Calibration
from mfhodg.pipeline._encoders import Training
from mfhodg.pipeline._labels import Labels
from mfhodg.pipeline._pooling import Encoder
from mfhodg.pipeline.reading._inputs import Inputs
from mfhodg.runtime._arrays import Arrays
from mfhodg.runtime._runner import Runner


@dataclass(frozen=True, eq=False)
class Readout:
    """Outputs that are linear in pooled vectors, and so can be had for any window.

    By channel there is an encoder and a (D, outputs) matrix. `biases` is (outputs,).
    """

    passes: Sequence[Pass]
    encoders: Mapping[str, Encoder]
    matrices: Mapping[str, np.ndarray]
    biases: np.ndarray


@dataclass(frozen=True, eq=False)
class Scores:
    """`values` is (clips, classes). `seen` is (clips,): False where nothing could be described."""

    values: np.ndarray
    seen: np.ndarray


class Head(ABC):
    """A fitted head over the channels of `passes`.

    Attributes:
        name: What methods and model files call its kind.
        fuses: Whether it takes several channels.
    """

    name: ClassVar[str]
    fuses: ClassVar[bool]
    passes: Sequence[Pass]
    calibration: Calibration

    @staticmethod
    @abstractmethod
    def learner(
        inputs: Inputs,
        passes: Sequence[Pass],
        trainings: Sequence[Training],
        labels: Labels,
        runner: Runner,
    ) -> "Learner":
        """Read the files once, for all `trainings`."""

    @abstractmethod
    def scores(self, inputs: Inputs, runner: Runner) -> Scores:
        """Each clip's, the same alone as among others."""

    @abstractmethod
    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Of the scores of clips or windows, along their last axis."""

    @property
    @abstractmethod
    def readout(self) -> Readout:
        """What scores its windows."""

    @property
    @abstractmethod
    def unseen(self) -> np.ndarray:
        """(classes,): the scores where nothing can be described."""

    @abstractmethod
    def to_arrays(self) -> Arrays: ...

    @classmethod
    @abstractmethod
    def from_arrays(
        cls, passes: Sequence[Pass], classes: int, calibration: Calibration, arrays: Arrays
    ) -> Self:
        """Raises `KeyError` or `ValueError` if the arrays do not fit."""


class Learner(ABC):
    """Fits heads of one kind, to any of a run's training sets and any of its channels.

    `motion` has, by channel, the frames read by the source of their motion.
    """

    motion: Mapping[str, dict[str, int]] = {}

    @abstractmethod
    def scores(self, channels: Sequence[str], tests: Sequence[np.ndarray]) -> list[np.ndarray]:
        """For each training set t, the (clips, classes) scores of the clips `tests[t]`."""

    @abstractmethod
    def head(self, channels: Sequence[str], t: int) -> Head:
        """The head that training set t gives."""

    @abstractmethod
    def sample_readout(self, channels: Sequence[str]) -> Readout:
        """One that costs what the head's would, to be timed. Its outputs may mean nothing."""

    def notes(self) -> list[str]:
        """What a reader of the figures should know."""
        return []
