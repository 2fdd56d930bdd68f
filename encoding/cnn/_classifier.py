"""The event paper's classifier: a CNN on three consecutive frames, averaged over the clip."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted
from tqdm import tqdm

from mfhodg.encoding.cnn._network import Network, in_batches, list_chunks, seeded
from mfhodg.encoding.cnn._params import CnnParams
from mfhodg.encoding.cnn._training import Trainer, TrainingSet
from mfhodg.errors import bad_input

HEAD_ITERATIONS = 1000
_WEIGHTS = "network."


class EventCnn(ClassifierMixin, BaseEstimator):
    """Classifies stacks of event frames: (T, H, W) uint8 arrays, each of any size.

    Training flips only the clips whose label `mirrored` maps to a class, and gives them that
    class. It saves to `checkpoint` after each epoch and resumes from there. With
    `params.frozen`, the result of `embed` can stand in for any stack.
    """

    def __init__(
        self,
        params: CnnParams,
        mirrored: dict[str, str] | None = None,
        checkpoint: Path | None = None,
        random_state: int = 0,
    ) -> None:
        self.params = params
        self.mirrored = mirrored
        self.checkpoint = checkpoint
        self.random_state = random_state
        self._network: Network | None = None
        self._built_for: CnnParams | None = None

    def fit(self, stacks: Sequence[np.ndarray], labels: Sequence[str] | np.ndarray) -> Self:
        """Train for the set number of epochs and keep the last. Stacks are read batch by batch."""
        classes, targets = np.unique(np.asarray(labels).tolist(), return_inverse=True)
        if len(stacks) != len(targets) or len(classes) < 2:
            cause = f"there are {len(stacks)} clips, {len(targets)} labels, {len(classes)} classes"
            raise bad_input("EventCnn", cause, "Give a label per clip, and two classes or more")
        if self.params.frozen:
            self._fit_head(stacks, targets)
        else:
            index = {str(label): i for i, label in enumerate(classes)}
            swaps = {a: index[b] for a, b in (self.mirrored or {}).items() if b in index}
            mirrors = np.array([swaps.get(label, -1) for label in index])
            network = self._build(len(classes), self.params.pretrained, self.random_state)
            data = TrainingSet(stacks, targets, mirrors[targets])
            Trainer(network, self.params, data, self.random_state).run(self.checkpoint)
        self.classes_ = classes
        return self

    def decision_function(self, stacks: Sequence[np.ndarray]) -> np.ndarray:
        """(n, classes): each clip's class probabilities, averaged over its chunks."""
        check_is_fitted(self, "classes_")
        if self.params.frozen:
            logits = [self._features(stack) @ self.coef_.T + self.intercept_ for stack in stacks]
        else:
            logits = self._outputs(stacks) if len(stacks) else []
        scores = [softmax(chunks, axis=1).mean(axis=0) for chunks in logits]
        return np.array(scores, np.float64).reshape(-1, len(self.classes_))

    def predict(self, stacks: Sequence[np.ndarray]) -> np.ndarray:
        """(n,): the class of highest score."""
        best = self.decision_function(stacks).argmax(axis=1)
        return self.classes_[best]

    def embed(self, stack: np.ndarray) -> np.ndarray:
        """(chunks, features) float32 from the frozen backbone. It needs no `fit`, and depends on
        `backbone`, `pretrained` and `input_px` alone, so folds can share it."""
        if not self.params.frozen:
            raise bad_input("embed", "the backbone is not frozen", "Set cnn.frozen=true")
        return self._outputs([stack])[0]

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The fitted model as plain arrays, with all of the backbone's weights."""
        check_is_fitted(self, "classes_")
        state = self._ready_network().state_dict()
        arrays = {_WEIGHTS + name: value.cpu().numpy().copy() for name, value in state.items()}
        if self.params.frozen:
            arrays |= {"coef": self.coef_, "intercept": self.intercept_}
        return arrays | {"classes": self.classes_}

    @classmethod
    def from_arrays(cls, params: CnnParams, arrays: Mapping[str, np.ndarray]) -> Self:
        """The model that `to_arrays` stored. Nothing is downloaded."""
        model = cls(params)
        names = [name for name in arrays if name.startswith(_WEIGHTS)]
        state = {name.removeprefix(_WEIGHTS): torch.tensor(arrays[name]) for name in names}
        try:
            model.classes_ = arrays["classes"]
            if params.frozen:
                model.coef_, model.intercept_ = arrays["coef"], arrays["intercept"]
            outputs = 0 if params.frozen else len(model.classes_)
            model._build(outputs, pretrained=False, seed=0).load_state_dict(state)
        except (KeyError, RuntimeError) as error:
            cause = f"its weights do not fit {params.backbone}"
            raise bad_input("stored CNN", cause, "Train the model again") from error
        return model

    def _build(self, outputs: int, pretrained: bool, seed: int) -> Network:
        with seeded(seed):
            self._network = Network(self.params, outputs, pretrained)
        self._built_for = self.params
        return self._network

    def _ready_network(self) -> Network:
        """A frozen backbone is loaded on first use: a fit on stored features never needs it."""
        if self._network is None or (self.params.frozen and self._built_for != self.params):
            return self._build(0, self.params.pretrained, seed=0).eval()
        return self._network.eval()

    def _outputs(self, stacks: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The network's (chunks, outputs) for each stack."""
        chunks, network = list_chunks(stacks), self._ready_network()
        rows = in_batches(np.arange(len(chunks)), self.params.batch)
        outputs, order = [], []
        batches = network.batches(stacks, chunks, rows)
        with torch.inference_mode():
            for batch in tqdm(batches, "CNN", len(rows), False, disable=None, delay=2):
                outputs.append(network(network.images(batch)))
                order.append(batch.rows)
        in_order = torch.cat(outputs).cpu().numpy()[np.argsort(np.concatenate(order))]
        return np.split(in_order, np.flatnonzero(np.diff(chunks[:, 0])) + 1)

    def _features(self, stack: np.ndarray) -> np.ndarray:
        return stack if stack.ndim == 2 and stack.dtype.kind == "f" else self.embed(stack)

    def _fit_head(self, stacks: Sequence[np.ndarray], targets: np.ndarray) -> None:
        features = [self._features(s) for s in tqdm(stacks, "features", disable=None, delay=2)]
        scaler = StandardScaler(copy=False)
        head = LogisticRegression(C=self.params.head_c, max_iter=HEAD_ITERATIONS).fit(
            scaler.fit_transform(np.concatenate(features, dtype=np.float32)),
            np.repeat(targets, [len(chunks) for chunks in features]),
        )
        coef = head.coef_ / scaler.scale_
        intercept = head.intercept_ - coef @ scaler.mean_
        if len(coef) == 1:  # For two classes, scikit-learn gives only the second's log-odds.
            coef, intercept = np.vstack([0 * coef, coef]), np.append(0, intercept)
        self.coef_, self.intercept_ = coef, intercept
