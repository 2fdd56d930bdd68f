"""One vector per frame: that of the window around it, projected to a few hundred values."""

from collections.abc import Sequence

import numpy as np

from mfhodg.errors import bad_input
from mfhodg.pipeline._encoded import Encoded
from mfhodg.pipeline._encoders import Training
from mfhodg.pipeline.heads._head import Readout
from mfhodg.pipeline.reading._inputs import Inputs
from mfhodg.pipeline.reading._placement import Placement
from mfhodg.runtime._runner import Results, Runner
from mfhodg.temporal._sweep import Ruler, sweep

MIN_WINDOWS = 1000  # that the projection is fitted on, or 1.25 per dimension if that is more


def fit_projection(
    recordings: Inputs,
    training: np.ndarray,
    dimensions: int,
    window_frames: int,
    runner: Runner,
    seed: int,
) -> Readout:
    """Up to `dimensions` principal axes of the windows of the `training` recordings."""
    count = max(MIN_WINDOWS, dimensions * 5 // 4)
    taught = [recordings.placements[k] for k in training]
    windows = recordings.with_only(_windows(taught, window_frames, count))
    clips = np.arange(len(windows))
    encoded = Encoded(windows, windows.passes, [Training(clips, seed)], runner)
    channels = list(encoded.counts)
    vectors = {channel: own[0] for channel, own in encoded.vectors(channels).items()}
    gram = np.array([own.gram(clips) for own in vectors.values()], np.float64).sum(axis=0)
    dual = _principal_axes(gram, dimensions)
    matrices = {channel: own.combined(clips, dual) for channel, own in vectors.items()}
    encoders = {channel: own[0] for channel, own in encoded.encoders(channels).items()}
    return Readout(windows.passes, encoders, matrices, -gram.mean(axis=0) @ dual)


def _principal_axes(gram: np.ndarray, most: int) -> np.ndarray:
    """The (n, axes) weights on the vectors that give axes of unit length."""
    centred = gram - gram.mean(axis=0) - gram.mean(axis=1)[:, None] + gram.mean()
    energies, axes = np.linalg.eigh(centred)
    kept = np.flatnonzero(energies > 1e-5 * max(energies[-1], 1e-6))[::-1][:most]
    if not len(kept):
        cause = "all windows of the training recordings are alike"
        raise bad_input("features", cause, "Add recordings, or give fewer --window-frames")
    return (axes[:, kept] - axes[:, kept].mean(axis=0)) / np.sqrt(energies[kept])


def _windows(recordings: Sequence[Placement], length: int, most: int) -> list[Placement]:
    """Up to `most`, spread evenly over the recordings."""
    places = []
    for recording in recordings:
        assert recording.clock
        _, frames = recording.spans[recording.clock.base]
        starts = range(0, frames, -(-length // 2))
        places += [(recording, start, min(start + length, frames)) for start in starts]
    count = min(len(places), most)
    chosen = (places[k * len(places) // count] for k in range(count))
    return [recording.part(start, end) for recording, start, end in chosen]


def frame_features(
    readout: Readout, recording: Placement, window_frames: int, _: list[str]
) -> Results:
    """`values` is (dimensions, frames) float32, with a root mean square of 1 in each frame.

    The axes catch more of the recordings that they were fitted on, whose vectors would otherwise
    be up to three times as long as those of new ones.
    """
    passes = readout.passes
    block = passes[0].method.recipe.timeline.block_frames
    ruler = Ruler(recording, passes)
    # A longer window holds the whole recording wherever it stands.
    windows = sweep(readout, recording, block, min(window_frames, 2 * ruler.ticks + block))
    centres = (np.arange(len(windows.outputs)) + 1 - windows.blocks / 2) * block - 0.5
    ticks = ruler.tick_at(ruler.frame_seconds(np.arange(ruler.end_frame)))
    values = np.array([np.interp(ticks, centres, known) for known in windows.outputs.T], np.float32)
    lengths = np.sqrt(np.einsum("df,df->f", values, values) / len(values))
    values /= np.maximum(lengths, np.finfo(np.float32).tiny)
    return {"features": {"values": values}}
