"""One vector per frame: that of the window around it, projected to a few hundred values."""

from collections.abc import Sequence

import numpy as np

from mfhodg.pipeline._encoded import Encoded
from mfhodg.pipeline._encoders import Training
from mfhodg.pipeline._inputs import Inputs
from mfhodg.pipeline._placement import Placement
from mfhodg.pipeline.heads._head import Readout
from mfhodg.runtime._runner import Results, Runner
from mfhodg.temporal._sweep import Ruler, sweep

WINDOWS = 600  # that the projection is fitted on
# Further principal axes describe the fitted windows themselves, and new recordings far less.
MAX_PRINCIPAL_AXES = 32


def fit_projection(
    recordings: Inputs,
    training: np.ndarray,
    dimensions: int,
    window_frames: int,
    runner: Runner,
    seed: int,
) -> Readout:
    """A few principal axes of the `training` recordings' windows, then random axes for the rest.

    Random axes keep all vectors' lengths alike, whether their recordings were fitted on or not.
    """
    windows = recordings.with_only(
        _windows([recordings.placements[k] for k in training], window_frames)
    )
    clips = np.arange(len(windows))
    encoded = Encoded(windows, windows.passes, [Training(clips, seed)], runner)
    channels = list(encoded.counts)
    vectors = [own[0] for own in encoded.vectors(channels).values()]
    gram = np.array([own.gram(clips) for own in vectors], np.float64).sum(axis=0)
    dual, variance = _principal_axes(gram, min(MAX_PRINCIPAL_AXES, -(-dimensions // 2)))
    principal = np.vstack([own.combined(clips, dual) for own in vectors])
    count = dimensions - principal.shape[1]
    others = np.random.default_rng(seed).standard_normal((len(principal), count), np.float32)
    others -= principal @ (principal.T @ others)
    matrix = np.hstack([principal, others / np.float32(np.sqrt(max(count, 1)))])
    matrix *= np.sqrt(dimensions / variance)  # to a mean variance of 1, which networks expect
    uniform = np.full((len(clips), 1), 1 / len(clips))
    mean = np.vstack([own.combined(clips, uniform) for own in vectors])[:, 0]
    matrices = np.split(matrix, np.cumsum([own.shape[1] for own in vectors])[:-1])
    encoders = {channel: own[0] for channel, own in encoded.encoders(channels).items()}
    by_channel = dict(zip(channels, matrices, strict=True))
    return Readout(windows.passes, encoders, by_channel, -mean @ matrix)


def _principal_axes(gram: np.ndarray, most: int) -> tuple[np.ndarray, float]:
    """The (n, axes) weights on the vectors that give unit axes, and the vectors' total variance."""
    centred = gram - gram.mean(axis=0) - gram.mean(axis=1)[:, None] + gram.mean()
    energies, axes = np.linalg.eigh(centred)
    kept = np.flatnonzero(energies > 1e-5 * max(energies[-1], 1e-6))[::-1][:most]
    dual = (axes[:, kept] - axes[:, kept].mean(axis=0)) / np.sqrt(energies[kept])
    return dual, max(float(np.trace(centred)) / len(gram), 1e-6)


def _windows(recordings: Sequence[Placement], length: int) -> list[Placement]:
    """Up to `WINDOWS`, spread evenly over the recordings."""
    places = []
    for recording in recordings:
        assert recording.clock
        _, frames = recording.spans[recording.clock.base]
        starts = range(0, frames, -(-length // 2))
        places += [(recording, start, min(start + length, frames)) for start in starts]
    count = min(len(places), WINDOWS)
    chosen = (places[k * len(places) // count] for k in range(count))
    return [recording.part(start, end) for recording, start, end in chosen]


def frame_features(
    readout: Readout, recording: Placement, window_frames: int, _: list[str]
) -> Results:
    """`values` is (dimensions, frames) float32."""
    passes = readout.passes
    block = passes[0].method.recipe.timeline.block_frames
    ruler = Ruler(recording, passes)
    # A longer window holds the whole recording wherever it stands.
    windows = sweep(readout, recording, block, min(window_frames, 2 * ruler.ticks + block))
    centres = (np.arange(len(windows.outputs)) + 1 - windows.blocks / 2) * block - 0.5
    ticks = ruler.tick_at(ruler.frame_seconds(np.arange(ruler.end_frame)))
    values = np.array([np.interp(ticks, centres, known) for known in windows.outputs.T], np.float32)
    return {"features": {"values": values}}
