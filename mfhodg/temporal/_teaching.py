"""Teach a model's detector the beginning, middle and end of each class, from its training clips.

The parts' evidence is a least-squares fit, so one inverse also gives what every clip would get
without its fold and without its class. The thresholds come from those.
"""

import math
from collections import Counter
from dataclasses import replace

import numpy as np

from mfhodg.datasets.clips import BACKGROUND
from mfhodg.encoding._svm import choose_weights
from mfhodg.pipeline._calibration import Ridge, Trials, ruler_of
from mfhodg.pipeline._labels import Labels
from mfhodg.pipeline._model import Model
from mfhodg.pipeline._training import Trainer
from mfhodg.pipeline.heads._detector import PARTS, STORED_TYPE, Detector
from mfhodg.temporal._takes import Take, takes_of

USUAL_CLIPS = 600  # that are read again, unless that leaves a class under the next number
CLIPS_PER_CLASS = 12
MAX_CLIPS = 1500
WINDOW_TICKS = 8
MIN_WINDOWS_PER_CLIP = 2
PENALTY = 0.05
STEADINESS_GAIN = 1.5
CUT_STEADINESS = 0.4  # the least, for a class whose takes begin or end in full motion
RESTING_SHARE = 0.35  # of a take's motion; less, at an end, is rest
# Few, since decoding aligns the parts, and so finds more evidence than the trials do. It gains
# nothing by that in steady actions, which get up to one more.
ALIGNED_DEVIATIONS = 0.4
MIN_COSINE = 0.05  # of the same parts of two takes; less shows no order
ORDERED_UNDER = 0.15  # likeness of different parts, over that of the same ones
FULL_MOTION_SHARE = 0.4  # of the motion in the calmer takes
CALMER_QUANTILE = 0.1
MOVING_SHARE = 0.2  # of a take's own motion; less, at its ends, is not part of it
MIN_MOVING_SHARE = 0.7  # of a span; longer holds are left out of it
HOLD_SHARE = 0.1  # of a take that is still
MAX_WEIGHING_CLIPS = 200
WEIGHT_FLOOR = 0.1  # so that no channel is dropped


def detecting_model(trainer: Trainer, desc: str, t: int) -> Model:
    """The model of training set t, with its detector."""
    model = trainer.model(desc, t)
    if "features" in model.streams:
        return model
    inputs = trainer.inputs(t)
    labels = trainer.labels
    runner = trainer.runner
    clips = _chosen(labels, trainer.trainings[t].clips)
    window_ticks = min(WINDOW_TICKS, model.head.calibration.clip_frames / MIN_WINDOWS_PER_CLIP)
    takes = takes_of(model, inputs, clips, window_ticks, runner)
    usable = np.array([take.parts.any() for take in takes])
    clips = clips[usable]
    takes = [take for take in takes if take.parts.any()]
    if len(set(labels.codes[clips])) < 2:
        return model
    reels = [inputs.placements[clip].read(ruler_of(model.head.passes))[0] for clip in clips]
    with runner.step("detector"):
        detector = Detector(
            **_evidence(model, takes, labels.codes[clips], labels.inner_folds(clips)),
            **_timing(model, takes, labels.codes[clips]),
            window_ticks=window_ticks,
            fps=float(np.median([reel.pace.fps for reel in reels])),
            shape=np.array(Counter(reel.shape for reel in reels).most_common(1)[0][0]),
        )
    return replace(model, detector=detector)


def _chosen(labels: Labels, clips: np.ndarray) -> np.ndarray:
    """Of each class all the clips, or its share of them, spread over the groups."""
    classes = len(labels.classes)
    quota = min(max(USUAL_CLIPS // classes, CLIPS_PER_CLASS), math.ceil(MAX_CLIPS / classes))
    chosen = []
    for code in np.unique(labels.codes[clips]):
        own = sorted(clips[labels.codes[clips] == code], key=labels.groups.__getitem__)
        count = min(len(own), quota)
        chosen += [own[k * len(own) // count] for k in range(count)]
    return np.sort(chosen)


def _evidence(model: Model, takes: list[Take], codes: np.ndarray, folds: np.ndarray) -> dict:
    """The detector's fields that tell classes and parts apart."""
    count = len(model.classes)
    vectors = _by_channel(model, takes)
    weights = _channel_weights(model, vectors, codes, folds)
    gram = np.zeros((len(codes) * PARTS,) * 2)
    for channel, weight in weights.items():
        gram += weight * _gram(vectors[channel])
    # A short part is a mean of few windows, and only their noise makes it the longer vector.
    squares = np.diag(gram).clip(1e-9)
    scales = np.sqrt(squares.mean() / squares)
    gram *= np.outer(scales, scales)
    likeness = _likeness(gram, codes, count)
    from_rest = _from_rest(takes, codes, count)
    steadiness = np.clip(STEADINESS_GAIN * likeness, np.where(from_rest, 0, CUT_STEADINESS), 1)
    ridge = Ridge(gram, _targets(codes, steadiness), penalty=PENALTY)
    trials = Trials.of(codes, folds, lambda groups: _held_out(ridge, groups))
    dual = scales[:, None] * ridge.coefficients
    return {
        "matrices": {c: _combined(vectors[c], weight * dual) for c, weight in weights.items()},
        "biases": ridge.biases.reshape(count, PARTS),
        "thresholds": trials.thresholds(deviations=ALIGNED_DEVIATIONS + steadiness.mean()),
        "sharpness": trials.sharpness(),
        "steadiness": steadiness,
        "ordered": from_rest & (likeness < ORDERED_UNDER) & (np.bincount(codes, None, count) > 1),
    }


def _by_channel(model: Model, takes: list[Take]) -> dict[str, np.ndarray]:
    """(takes * parts, D) each."""
    encoders = model.head.readout.encoders
    ends = np.cumsum([encoder.length for encoder in encoders.values()])
    vectors = np.concatenate([take.parts for take in takes])
    return dict(zip(encoders, np.split(vectors, ends[:-1], axis=1), strict=True))


def _gram(vectors: np.ndarray) -> np.ndarray:
    wide = vectors.astype(np.float32)
    return wide @ wide.T


def _combined(vectors: np.ndarray, dual: np.ndarray) -> np.ndarray:
    """(D, outputs), rounded as the model's file will hold it."""
    matrix = vectors.astype(np.float32).T @ dual.astype(np.float32)
    return matrix.astype(STORED_TYPE).astype(np.float32)


def _channel_weights(
    model: Model, vectors: dict[str, np.ndarray], codes: np.ndarray, folds: np.ndarray
) -> dict[str, float]:
    """Those that tell held-out parts apart best, drawn towards equal ones, as takes are few."""
    params = model.recipe.svm
    if not params.weigh or len(vectors) < 2:
        return dict.fromkeys(vectors, 1.0)
    some = np.sort(np.random.default_rng(0).permutation(len(codes))[:MAX_WEIGHING_CLIPS])
    rows = (PARTS * some[:, None] + np.arange(PARTS)).ravel()
    grams = np.array([_gram(own[rows]) for own in vectors.values()])
    grams /= np.einsum("cii->ci", grams).mean()
    targets = 2 * _targets(codes[some], np.zeros(len(model.classes))) - 1
    weights = choose_weights(list(grams), targets, np.repeat(folds[some], PARTS), params)
    return dict(zip(vectors, np.sqrt(weights + WEIGHT_FLOOR).tolist(), strict=True))


def _likeness(gram: np.ndarray, codes: np.ndarray, count: int) -> np.ndarray:
    """(classes,): how alike a class's different parts are, from the products of all the parts.

    Between takes, that is a share of how alike the same parts are. A lone take has only the
    cosine of its beginning and end to go by.
    """
    means = gram.mean(axis=0)
    centred = gram - means - means[:, None] + means.mean()
    lengths = np.sqrt(np.diag(centred).clip(1e-9))
    cosines = (centred / np.outer(lengths, lengths)).reshape(len(codes), PARTS, len(codes), PARTS)
    likeness = np.ones(count)
    for code in np.unique(codes):
        own = np.flatnonzero(codes == code)
        within = cosines[own, :, own].sum(axis=0)
        between = cosines[own][:, :, own].sum(axis=(0, 2)) - within
        different = (between.sum() - between.trace()) / (PARTS - 1)
        if len(own) == 1:
            likeness[code] = within[0, -1]
        elif between.trace() > MIN_COSINE * PARTS * len(own) * (len(own) - 1):
            likeness[code] = different / between.trace()
    return likeness


def _from_rest(takes: list[Take], codes: np.ndarray, count: int) -> np.ndarray:
    """(classes,): whether most of its takes begin and end at rest, as gestures do."""
    rests = [max(take.motion[[0, -1]]) < RESTING_SHARE * take.level for take in takes]
    return 2 * np.bincount(codes, rests, count) > np.bincount(codes, minlength=count)


def _targets(codes: np.ndarray, steadiness: np.ndarray) -> np.ndarray:
    """(takes * parts, classes * parts): 1 for a part itself, and its class's steadiness for the
    other parts of that class."""
    targets = np.zeros((len(codes), PARTS, len(steadiness), PARTS))
    for take, code in enumerate(codes):
        targets[take, :, code] = np.where(np.eye(PARTS), 1.0, steadiness[code])
    return targets.reshape(len(codes) * PARTS, -1)


def _held_out(ridge: Ridge, groups: np.ndarray) -> np.ndarray:
    """(takes, classes): each take's mean evidence, part against part, without its group."""
    outputs = ridge.by_group(np.repeat(groups, PARTS)).reshape(len(groups), PARTS, -1, PARTS)
    return np.einsum("npcp->nc", outputs) / PARTS


def _timing(model: Model, takes: list[Take], codes: np.ndarray) -> dict:
    """The detector's fields on how much moves, and for how long."""
    named = model.classes.astype(str) != BACKGROUND
    levels = np.array([take.level for take in takes])[named[codes]]
    # Where most takes are still, they differ in their looks, and stillness is no sign of rest.
    calmer = np.quantile(levels[levels > 0], CALMER_QUANTILE) if np.median(levels) else 0.0
    full_motion = FULL_MOTION_SHARE * float(calmer)
    block_ticks = model.recipe.timeline.block_frames
    spans = np.full(len(named), float(PARTS * block_ticks))
    holds = np.zeros(len(named), bool)
    for code in np.unique(codes[named[codes]]):
        moving = [_moving(takes[k], full_motion) for k in np.flatnonzero(codes == code)]
        steps = [min(len(own), own.sum() / MIN_MOVING_SHARE) for own in moving]
        spans[code] = block_ticks * max(np.median(steps), 1)
        holds[code] = np.median([own.mean() for own in moving]) < 1 - HOLD_SHARE
    return {"full_motion": full_motion, "span_ticks": spans, "holds": holds}


def _moving(take: Take, full_motion: float) -> np.ndarray:
    """From 0 to 1 for each step of the take, without the rest before and after it."""
    steps = np.flatnonzero(take.motion >= MOVING_SHARE * take.level)
    motion = take.motion[steps[0] : steps[-1] + 1]
    return (motion / full_motion).clip(max=1) if full_motion else np.ones(len(motion))
