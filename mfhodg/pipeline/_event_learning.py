"""Feed clips to the event CNN, with their frames, features and checkpoints in the cache."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from tqdm import tqdm

from mfhodg._channels import CHANNELS
from mfhodg._recipes import Recipe
from mfhodg.datasets.clips import Clip
from mfhodg.errors import bad_input
from mfhodg.pipeline._encoded import Training
from mfhodg.pipeline._event_video import stack_of
from mfhodg.pipeline._inputs import Inputs
from mfhodg.runtime._cache import key_of
from mfhodg.runtime._runner import Job, Results, Runner
from mfhodg.runtime._scratch import Scratch

if TYPE_CHECKING:
    from mfhodg.encoding.cnn._classifier import EventCnn


def cnn_class() -> type["EventCnn"]:
    try:
        from mfhodg.encoding.cnn._classifier import EventCnn
    except ImportError as error:
        cause = f"it needs torch and timm ({error})"
        raise bad_input(
            "the CNN", cause, "Install mfhodg with its extra 'cnn', or use --desc mf"
        ) from error
    return EventCnn


def _stack(names: list[str], clip: Clip, recipe: Recipe) -> Results:
    return {
        names[0]: {
            "stack": stack_of(clip, CHANNELS[names[0]].kind, recipe.events.window_ms, recipe)
        }
    }


class EventInputs:
    """Every clip's event frames for one CNN channel, on disk; or for a frozen backbone, its
    features, which all folds share."""

    def __init__(self, inputs: Inputs, channel: str, recipe: Recipe, runner: Runner) -> None:
        self._recipe, self._runner = recipe, runner
        cnn_class()  # fails early if it is not installed
        recordings = inputs.recordings(CHANNELS[channel])
        self._keys = [key_of(recording.key, channel) for recording in recordings]
        todo = [
            Job(_stack, partial(tuple, (recording.source, recipe)), {channel: key}, recording.clips)
            for recording, key in zip(recordings, self._keys, strict=True)
        ]
        scratch, places, end = Scratch(runner.cache.entries), {}, 0
        for job, results in runner.run("event frames", todo):
            stack = results[channel]["stack"]
            scratch.write(end, stack)
            places[job.clips[0]], end = (end, stack.size, stack.shape), end + stack.size
        everything = scratch.mapped()
        self.stacks = [
            everything[a : a + n].reshape(shape) for _, (a, n, shape) in sorted(places.items())
        ]
        self._features: dict[int, np.ndarray] = {}

    def _taken(self, network: "EventCnn", clips: np.ndarray) -> list[np.ndarray]:
        cnn, cache = self._recipe.cnn, self._runner.cache
        if not cnn.frozen:
            return [self.stacks[clip] for clip in clips]
        todo = [c for c in clips if c not in self._features]
        hidden = None if self._runner.progress else True
        for clip in tqdm(todo, "CNN features", leave=False, disable=hidden):
            key = key_of(self._keys[clip], cnn.backbone, cnn.pretrained, cnn.input_px)
            if not (arrays := cache.get(key)):
                cache.put(key, arrays := {"features": network.embed(self.stacks[clip])})
            self._features[clip] = arrays["features"]
        return [self._features[clip] for clip in clips]

    def fit(
        self, training: Training, codes: np.ndarray, mirrored: dict[str, str] | None = None
    ) -> "EventCnn":
        """`codes` number every clip's class; `mirrored` maps those numbers, as text."""
        cnn, labels = self._recipe.cnn, codes[training.clips]
        key = key_of(
            [self._keys[c] for c in training.clips], labels.tolist(), cnn, mirrored, training.seed
        )
        checkpoint = self._runner.cache.path(key, ".checkpoint")
        checkpoint.parent.mkdir(parents=True, exist_ok=True)
        network = cnn_class()(cnn, mirrored, checkpoint, training.seed)
        with self._runner.step("CNN"):
            return network.fit(self._taken(network, training.clips), labels)

    def scores(self, network: "EventCnn", clips: np.ndarray, classes: int) -> np.ndarray:
        """(clips, classes); a class that training never saw scores 0."""
        scores = np.zeros((len(clips), classes))
        with self._runner.step("CNN"):
            scores[:, network.classes_] = network.decision_function(self._taken(network, clips))
        return scores
