"""A trained model, and its file: arrays and settings in one `.npz`, with no pickle."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import softmax

from mfhodg import __version__
from mfhodg._channels import CHANNELS, channels_of, passes_of
from mfhodg._recipes import Recipe, recipe_of
from mfhodg._settings import flatten
from mfhodg.datasets.clips import Clip
from mfhodg.datasets.frames._sources import existing
from mfhodg.encoding._vocabulary import Vocabulary
from mfhodg.errors import InputError, bad_input
from mfhodg.evaluation._metrics import BACKGROUND
from mfhodg.export._files import (
    DAMAGED,
    Arrays,
    from_json,
    read_arrays,
    to_json,
    under,
    write_arrays,
)
from mfhodg.pipeline import _jobs as jobs
from mfhodg.pipeline._describe import width_of
from mfhodg.pipeline._encoded import Encoded, Training
from mfhodg.pipeline._event_learning import EventInputs, cnn_class
from mfhodg.pipeline._inputs import Inputs, feeding
from mfhodg.pipeline._learning import Labels, Learner
from mfhodg.runtime._runner import Job, Runner

if TYPE_CHECKING:
    from mfhodg.encoding.cnn._classifier import EventCnn

FORMAT, FORMAT_VERSION = "mfhodg-model", 1


@dataclass(frozen=True, eq=False)
class Linear:
    """Outputs that are linear in Fisher vectors: by channel a vocabulary and a (D, outputs)
    matrix, and one (outputs,) of biases."""

    vocabularies: dict[str, Vocabulary]
    matrices: dict[str, np.ndarray]
    biases: np.ndarray

    def outputs(self, inputs: Inputs, recipe: Recipe, runner: Runner) -> np.ndarray:
        todo, own = [], {channel: [vocabulary] for channel, vocabulary in self.vocabularies.items()}
        for together in passes_of(list(own)).values():
            for recording in inputs.recordings(CHANNELS[together[0]]):
                arguments = partial(tuple, (recording, recipe, {c: own[c] for c in together}, None))
                todo.append(Job(jobs.encode, arguments, dict.fromkeys(together), recording.clips))
        parts = {channel: np.zeros((len(inputs.clips), len(self.biases))) for channel in own}
        for job, results in runner.run("encoding", todo):
            for channel, arrays in results.items():
                parts[channel][list(job.clips)] = arrays["vectors"][0] @ self.matrices[channel]
        return sum(parts.values()) + self.biases


@dataclass(frozen=True, eq=False)
class Model:
    """`sharpness` calibrates scores. `clip_frames` and `points_per_frame` are the training clips'
    medians, which set a timeline's window and what counts as quiet."""

    desc: str
    recipe: Recipe
    classes: np.ndarray
    head: "Linear | EventCnn"
    sharpness: float = 1.0
    clip_frames: float = 0.0
    points_per_frame: float = 0.0
    streams: tuple[str, ...] = ()

    @property
    def channels(self) -> list[str]:
        return channels_of(self.desc, self.recipe.volume.change)

    @classmethod
    def fit(
        cls,
        desc: str,
        recipe: Recipe,
        clips: Sequence[Clip],
        classes: np.ndarray,
        labels: Labels,
        runner: Runner,
        seed: int,
    ) -> Self:
        channels = channels_of(desc, recipe.volume.change)
        training = Training(np.arange(len(clips)), seed)
        inputs = Inputs(clips, channels, recipe, runner)
        if CHANNELS[channels[0]].method == "cnn":
            network = EventInputs(inputs, channels[0], recipe, runner).fit(training, labels.codes)
            return cls(desc, recipe, classes, network, streams=_streams(inputs, channels))
        encoded = Encoded(inputs, channels, recipe, [training], runner)
        encoded.load()
        return cls.from_encoded(desc, encoded, 0, classes, labels)

    @classmethod
    def from_encoded(
        cls, desc: str, encoded: Encoded, v: int, classes: np.ndarray, labels: Labels
    ) -> Self:
        """The model of the clips in `encoded.trainings[v]`."""
        channels = channels_of(desc, encoded.recipe.volume.change)
        clips = encoded.trainings[v].clips
        learner = Learner(encoded, channels, v, labels)
        vocabularies = {channel: own[v] for channel, own in encoded.vocabularies(channels).items()}
        actions = clips[classes[labels.codes[clips]].astype(str) != BACKGROUND]
        frames = np.array([encoded.inputs.frames(clip) for clip in actions])
        points = sum(
            encoded.counts[together[0]][actions] for together in passes_of(channels).values()
        )
        medians = float(np.median(frames)), float(np.median(points / frames))
        head = Linear(vocabularies, learner.matrices(), learner.biases)
        return cls(
            desc,
            encoded.recipe,
            classes,
            head,
            learner.sharpness(),
            *medians,
            _streams(encoded.inputs, channels),
        )

    def scores(self, clips: Sequence[Clip], runner: Runner) -> np.ndarray:
        """(clips, classes): SVM scores, or the CNN's mean probabilities."""
        if not len(clips):
            return np.empty((0, len(self.classes)))
        inputs = Inputs(clips, self.channels, self.recipe, runner)
        if isinstance(self.head, Linear):
            return self.head.outputs(inputs, self.recipe, runner)
        events = EventInputs(inputs, self.channels[0], self.recipe, runner)
        return events.scores(self.head, np.arange(len(clips)), len(self.classes))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        if not isinstance(self.head, Linear):
            return scores
        return softmax(self.sharpness * scores, axis=-1)

    def linear(self, use: str) -> Linear:
        if not isinstance(self.head, Linear):
            raise bad_input(self.desc, f"a CNN model gives no {use}", "Train one with --desc mf")
        return self.head

    def save(self, path: str | os.PathLike[str]) -> None:
        header: dict[str, Any] = {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "mfhodg": __version__,
        }
        header |= {name: getattr(self, name) for name in _PLAIN}
        header |= {"classes": self.classes.tolist(), "recipe": flatten(self.recipe)}
        if isinstance(self.head, Linear):
            arrays = {"biases": self.head.biases}
            for channel, vocabulary in self.head.vocabularies.items():
                own = vocabulary.to_arrays() | {"matrix": self.head.matrices[channel]}
                arrays |= {f"{channel}/{name}": array for name, array in own.items()}
        else:
            arrays = {f"cnn/{name}": array for name, array in self.head.to_arrays().items()}
        write_arrays(Path(path), {"header": to_json(header), **arrays})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            arrays = read_arrays(existing(path))
            header = from_json(arrays["header"])
            if header["format"] == FORMAT and header["version"] > FORMAT_VERSION:
                raise bad_input(
                    path, f"it was written by mfhodg {header['mfhodg']}", "Upgrade mfhodg"
                )
            recipe, classes = recipe_of("paper", header["recipe"]), np.array(header["classes"])
            head = _head(
                channels_of(header["desc"], recipe.volume.change), recipe, len(classes), arrays
            )
            header["streams"] = tuple(header["streams"])
            plain = {name: header[name] for name in _PLAIN}
            return cls(recipe=recipe, classes=classes, head=head, **plain)
        except InputError:
            raise
        except (*DAMAGED, TypeError) as error:
            raise bad_input(
                path, "it is no mfhodg model, or a damaged one", "Copy or train it again"
            ) from error


_PLAIN = ("desc", "sharpness", "clip_frames", "points_per_frame", "streams")


def _streams(inputs: Inputs, channels: list[str]) -> tuple[str, ...]:
    """The streams that training read."""
    read = {feeding(clip, CHANNELS[channel]) for clip in inputs.clips for channel in channels}
    return tuple(stream for stream in ("rgb", "depth", "events") if stream in read)


def _head(channels: list[str], recipe: Recipe, classes: int, arrays: Arrays) -> "Linear | EventCnn":
    if CHANNELS[channels[0]].method == "cnn":
        return cnn_class().from_arrays(recipe.cnn, under("cnn/", arrays))
    vocabularies = {
        c: Vocabulary.from_arrays(recipe.fisher, under(f"{c}/", arrays)) for c in channels
    }
    matrices = {channel: arrays[f"{channel}/matrix"] for channel in channels}
    for channel, vocabulary in vocabularies.items():
        vocabulary.gradient(
            vocabulary.accumulate(np.ones((1, width_of(channel, recipe))), vocabulary.empty())
        )
        if matrices[channel].shape != (vocabulary.length, classes):
            raise ValueError(f"{channel} has a matrix of the wrong shape")
    return Linear(vocabularies, matrices, arrays["biases"].reshape(classes))
