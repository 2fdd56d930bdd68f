"""Other libraries doing the same work, for the speed benchmark. Each runs only if installed."""

from collections.abc import Callable, Iterator
from copy import copy
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.mixture import GaussianMixture

from mfhodg.descriptors._event_frames import WINDOW_MS
from mfhodg.encoding._mixture import Mixture
from mfhodg.encoding.cnn._params import Backbone

Run = Callable[[], Any]


def fisher(values: np.ndarray, mixture: Mixture) -> Iterator[tuple[str, Run, int]]:
    """A name, the work and how often to time it. The peers' Fisher vectors are of order 2."""
    weights, means, variances = (
        np.asarray(a, np.float32) for a in (mixture.weights, mixture.means, mixture.variances)
    )
    gmm = GaussianMixture(len(weights), covariance_type="diag")
    gmm.weights_ = weights
    gmm.means_ = means
    gmm.covariances_ = variances
    gmm.precisions_cholesky_ = 1 / np.sqrt(variances)
    # `fit` would add a second E-step to the one iteration.
    yield "scikit-learn, EM iteration", lambda: copy(gmm)._m_step(values, gmm._e_step(values)[1]), 3
    if find_spec("skimage"):
        from skimage.feature import fisher_vector

        yield "scikit-image, Fisher vector", partial(fisher_vector, values, gmm, improved=True), 3
    if find_spec("cyvlfeat"):
        from cyvlfeat.fisher import fisher as vlfeat_fisher

        yield (
            "VLFeat, Fisher vector",
            partial(vlfeat_fisher, values, means, variances, weights, improved=True),
            1,
        )


def event_frames(events: np.ndarray, side: int, kind: str) -> Iterator[tuple[str, Run]]:
    """Their time surfaces stand in for timestamp images, which cost about the same."""
    window_us = int(WINDOW_MS * 1000)
    wide = events.astype([(name, np.int64) for name in "xytp"])
    if find_spec("eventcv"):
        import eventcv

        table = wide.view(np.int64).reshape(-1, 4)
        edges = np.searchsorted(events["t"], np.arange(0, events["t"][-1] + window_us, window_us))
        # Cut beforehand, which spares the peer that part of the work.
        windows = [
            eventcv.from_numpy(part, sensor_size=(side, side), time_unit="us")
            for part in np.split(table, edges[1:-1])
        ]
        if kind == "timestamp":
            yield "eventcv", lambda: [window.tsurf(tau_ms=WINDOW_MS).numpy() for window in windows]
        else:
            yield "eventcv", lambda: [window.count(normalize=True).numpy() for window in windows]
    if find_spec("tonic"):
        from tonic import functional

        if kind == "timestamp":
            yield (
                "tonic",
                partial(
                    functional.to_timesurface_numpy, wide, (side, side, 2), window_us, window_us
                ),
            )
        else:
            yield (
                "tonic",
                partial(functional.to_frame_numpy, wide, (side, side, 2), time_window=window_us),
            )


def network(backbone: Backbone, pictures: int, scratch: Path) -> Iterator[tuple[str, Run]]:
    """The same timm model on that many pictures, as timm gives it and in ONNX Runtime."""
    import timm
    import torch

    side = backbone.input_px
    config = timm.get_pretrained_cfg(backbone.name)
    options: dict[str, Any] = {"img_size": side} if config and config.fixed_input_size else {}
    model = timm.create_model(backbone.name, num_classes=0, **options).eval()
    image = torch.zeros(1, 3, side, side)
    yield "timm", torch.inference_mode()(lambda: [model(image) for _ in range(pictures)])
    if find_spec("onnxruntime") and find_spec("onnx"):
        import onnxruntime

        path = scratch / "network.onnx"
        torch.onnx.export(model, (image,), path, input_names=["image"], dynamo=False)
        one_core = onnxruntime.SessionOptions()
        one_core.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(path, one_core)
        feed = {"image": image.numpy()}
        yield "ONNX Runtime", lambda: [session.run(None, feed) for _ in range(pictures)]
