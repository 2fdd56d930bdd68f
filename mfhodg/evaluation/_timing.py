"""The job that times one pass, from files to Fisher vectors or to the CNN's outputs."""

from collections import Counter
from dataclasses import asdict, replace
from datetime import UTC, datetime

from mfhodg._channels import CHANNELS
from mfhodg._recipes import Recipe
from mfhodg.datasets.clips import Clip
from mfhodg.encoding._vocabulary import Vocabulary
from mfhodg.export._files import from_json, to_json
from mfhodg.pipeline import _jobs as jobs
from mfhodg.pipeline._event_learning import cnn_class
from mfhodg.pipeline._event_video import stack_of
from mfhodg.pipeline._inputs import Recording
from mfhodg.runtime._runner import Results
from mfhodg.runtime._stopwatch import Clock


def time_pass(
    _: list[str],
    channels: list[str],
    sample: list[Recording],
    recipe: Recipe,
    vocabularies: dict[str, list[Vocabulary]],
) -> Results:
    """The recordings' clocks, added up. The first is also run beforehand, to warm up."""
    if CHANNELS[channels[0]].method == "cnn":
        clocks = _cnn_clocks(CHANNELS[channels[0]].kind, [sample[0], *sample], recipe)
    else:
        results = (
            jobs.encode(channels, recording, recipe, vocabularies, None)
            for recording in [sample[0], *sample]
        )
        clocks = [from_json(result[channels[0]]["clock"]) for result in results]
    total = {
        "frames": sum(clock["frames"] for clock in clocks[1:]),
        "size": " ".join(dict.fromkeys(clock["size"] for clock in clocks)),
        "seconds": sum((Counter(clock["seconds"]) for clock in clocks[1:]), Counter()),
        "measured": datetime.now(UTC).isoformat(timespec="seconds"),
    }
    return {"clock": {"json": to_json(total)}}


def _cnn_clocks(kind: str, sample: list[Recording], recipe: Recipe) -> list[dict]:
    """Frames are the video's where events are simulated, and otherwise the event windows."""
    network, clocks = cnn_class()(replace(recipe.cnn, frozen=True, pretrained=False)), []
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        for recording in sample:
            assert isinstance(clip := recording.source, Clip)
            clock = Clock(size=f"{recording.info.width}x{recording.info.height}")
            stack = stack_of(clip, kind, recipe.events.window_ms, recipe)
            clock.lap("decode")
            network.embed(stack)
            clock.lap("describe")
            clock.frames = recording.info.frames if clip.events is None else len(stack)
            clocks.append(asdict(clock))
    finally:
        torch.set_num_threads(threads)
    return clocks
