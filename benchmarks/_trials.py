"""The trials of the benchmark `recogniser`. The people are real; pauses and noise are generated."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mfhodg._channels import desc_for
from mfhodg._classifier import ActionClassifier
from mfhodg.datasets import cgd2011, custom, utd_mhad
from mfhodg.datasets.clips import Clip, Dataset, Example
from mfhodg.datasets.frames._sources import read_images
from mfhodg.errors import bad_input
from mfhodg.evaluation._evaluation import Evaluation
from mfhodg.evaluation._loading import load_for_training
from mfhodg.evaluation._splits import training_plan, turns_of
from mfhodg.evaluation._validated import mistakes
from mfhodg.runtime._cache import Cache
from mfhodg.runtime._runner import Runner
from mfhodg.temporal._live import Live
from mfhodg.temporal._spotter import Segment

log = logging.getLogger(__name__)
Line = tuple[str, str, float, int]  # a trial, a measure, its value, and how many cases it is of
TAUGHT = [f"a{number:02d}" for number in range(1, 11)]
PAUSE_S = (0.5, 2.0)
LOOP = (0, 1, 2, 1)  # of the frames at a clip's end, in which its person stands still
DEPTH_NOISE_MM = 5.0
EDGE_FLICKER = 0.1  # the share of a silhouette's rim that drops out of each frame
LUMA_NOISE = 4.0
EXPOSURE_SWING = 0.3
EXPOSURE_PERIOD_S = 20.0
PLANTINGS = 10
PLANTED = 2
NAMED = 3


@dataclass
class Trials:
    """Each trial is a method that takes a dataset's folder. `streamed` gathers a line per clip."""

    development: bool
    minutes: float
    settings: dict[str, str]
    cache: Path | None
    jobs: int
    seed: int
    streamed: list[dict[str, Any]] = field(default_factory=list)

    def _fitted(self, examples: Sequence[Example], clips: Sequence[Clip]) -> ActionClassifier:
        options: dict[str, Any] = {"n_jobs": self.jobs, "cache": self.cache}
        classifier = ActionClassifier(settings=self.settings, random_state=self.seed, **options)
        return classifier.fit(clips, [e.label for e in examples], [e.group for e in examples])

    def utd_mhad(self, root: Path) -> list[Line]:
        """Teach actions 1 to 10, stream all 27 of each test subject, then hold one still."""
        split: Any = "development" if self.development else "cross-subject"
        dataset = _checked(utd_mhad.load(root, utd_mhad.Protocol(split)), root)
        rng = np.random.default_rng(self.seed)
        strays = 0
        verdicts: list[tuple[bool, bool]] = []
        for turn in turns_of(dataset):
            trained = (dataset.examples[k] for k in turn.train)
            taught = [example for example in trained if example.label in TAUGHT]
            classifier = self._fitted(taught, [Clip(depth=e.clip.depth) for e in taught])
            tested = [dataset.examples[k] for k in rng.permutation(turn.test)]
            rejected = classifier.is_background([Clip(depth=e.clip.depth) for e in tested])
            verdicts += zip([e.label in TAUGHT for e in tested], rejected, strict=True)
            for subject in sorted({example.group for example in tested}):
                log.info("streaming subject %s", subject)
                own = [example for example in tested if example.group == subject]
                strays += self._stream(classifier.live(), own, rng)
        live = classifier.live()
        frames = round(60 * self.minutes * live.fps)
        for image in _still_depth(_depth_frames(tested[0]), frames, rng):
            live.push(depth=image)
        still = "still, depth", "detections", len(live.finish()), frames
        return [*_stream_lines(self.streamed, strays), *_verdict_lines(verdicts), still]

    def _stream(self, live: Live, examples: list[Example], rng: np.random.Generator) -> int:
        """Add a line for each clip, and give the detections that are in none."""
        spans = []
        found: list[tuple[Segment, int]] = []

        def play(images: Any) -> None:
            for image in images:
                live.push(depth=image)
                found.extend((detection, live.frames) for detection in live.detections())

        for example in examples:
            images = _depth_frames(example)
            # Half of each pause is the clip before it, and half the clip after it.
            before, after = (rng.uniform(*PAUSE_S, size=2) * live.fps / 2).round().astype(int)
            play(_still_depth(images, before, rng))
            spans.append((live.frames, live.frames + len(images)))
            play(images)
            play(_still_depth(images[::-1], after, rng))
        found += [(detection, live.frames) for detection in live.finish()]
        homes = [_home(detection, spans) for detection, _ in found]
        for index, (example, span) in enumerate(zip(examples, spans, strict=True)):
            own = [pair for pair, home in zip(found, homes, strict=True) if home == index]
            self.streamed.append(_clip_line(example, span[1], own, live.fps))
        return homes.count(None)

    def cgd2011(self, root: Path) -> list[Line]:
        """Teach its gestures in RGB, classify its test clips, and hold one frame still."""
        split: Any = "development" if self.development else "held-out"
        dataset = _checked(cgd2011.load(root, cgd2011.Protocol(split)), root)
        (turn,) = turns_of(dataset)
        taught = [dataset.examples[k] for k in turn.train]
        tested = [dataset.examples[k] for k in turn.test]
        classifier = self._fitted(taught, [replace(e.clip, depth=None) for e in taught])
        live = classifier.live()
        first = next(read_images(tested[0].clip.sources["rgb"], depth=False))
        rng = np.random.default_rng(self.seed)
        frames = round(60 * self.minutes * live.fps)
        for frame in range(frames):
            gain = 1 + EXPOSURE_SWING * np.sin(2 * np.pi * frame / live.fps / EXPOSURE_PERIOD_S)
            noise = LUMA_NOISE * rng.standard_normal(first.shape, np.float32)
            live.push((first * np.float32(gain) + noise).clip(0, 255).astype(np.uint8))
        still = "still, RGB", "detections", len(live.finish()), frames
        return [still, *_probability_lines(classifier, tested)]

    def labelled(self, root: Path) -> list[Line]:
        """Plant wrong labels at random, and see which clips `train` names first."""
        dataset, recipe, protocol = load_for_training(custom, root, "tuned", self.settings)
        desc = desc_for([example.clip for example in dataset.examples])
        runner = Runner(Cache(self.cache), self.jobs, progress=True)
        folds = training_plan(dataset, protocol.fold_count).folds
        if not folds:
            raise bad_input(
                root, "it cannot be cross-validated", "Give several takes of each class"
            )
        turns = [replace(turn, seed=self.seed) for turn in folds]
        rng = np.random.default_rng(self.seed)
        caught = 0
        for _ in range(PLANTINGS):
            spoilt, planted = _with_wrong_labels(dataset, rng)
            scores = Evaluation(spoilt, turns, [desc], recipe, runner).scores(desc)
            caught += planted <= {mistake.clip for mistake in mistakes(scores)[:NAMED]}
        measure = f"plantings with all {PLANTED} among the first {NAMED} named"
        return [("wrong labels", measure, caught, PLANTINGS)]


def _checked(dataset: Dataset, root: Path) -> Dataset:
    if not turns_of(dataset):
        raise bad_input(root, "it holds no test clips of that dataset", "See docs/datasets.md")
    return dataset


def _depth_frames(example: Example) -> list[np.ndarray]:
    assert example.clip.depth is not None
    return list(read_images(example.clip.depth, depth=True))


def _still_depth(
    images: Sequence[np.ndarray], frames: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """The first few images, looped, with fresh noise and holes."""
    for frame in range(frames):
        image = images[LOOP[frame % len(LOOP)]]
        known = image > 0
        rim = known & (cv2.erode(known.view(np.uint8), np.ones((3, 3), np.uint8)) == 0)
        noisy = image.copy()
        noisy[known] = (image[known] + rng.normal(0, DEPTH_NOISE_MM, known.sum())).round().clip(1)
        noisy[rim] *= rng.random(rim.sum()) > EDGE_FLICKER
        yield noisy


def _home(detection: Segment, spans: list[tuple[int, int]]) -> int | None:
    """The clip that it overlaps most, if any."""
    shared = [min(detection.end_frame, b) - max(detection.start_frame, a) for a, b in spans]
    return int(np.argmax(shared)) if max(shared) > 0 else None


def _clip_line(
    example: Example, end_frame: int, found: list[tuple[Segment, int]], fps: float
) -> dict[str, Any]:
    """`found` has its detections, each with the frame at which it was given."""
    line = {"clip": example.name, "label": example.label, "taught": example.label in TAUGHT}
    line["reported"] = " ".join(detection.label for detection, _ in found)
    for detection, frame in islice(found, 1):
        line["probability"] = detection.probability
        line["after_clip_s"] = (frame - end_frame) / fps
        line["after_motion_s"] = (frame - detection.end_frame) / fps
    return line


def _stream_lines(streamed: list[dict[str, Any]], strays: int) -> list[Line]:
    taught = [line for line in streamed if line["taught"]]
    others = [line for line in streamed if not line["taught"]]
    right = [line for line in taught if line["reported"] == line["label"]]
    reported = sum(bool(line["reported"]) for line in others)
    lines = [
        ("stream", "taught, once and rightly, %", 100 * len(right) / len(taught), len(taught)),
        ("stream", "untaught, reported, %", 100 * reported / max(len(others), 1), len(others)),
        ("stream", "detections in pauses", strays, len(streamed)),
    ]
    for name, since in (("after_clip_s", "the clip's end"), ("after_motion_s", "its own end")):
        delay = float(np.median([line[name] for line in right])) if right else np.nan
        lines.append(("stream", f"median delay after {since}, s", delay, len(right)))
    return lines


def _verdict_lines(verdicts: list[tuple[bool, bool]]) -> list[Line]:
    """From each cut clip's being taught, and being called background."""
    lines = []
    for name, side in (("taught", True), ("untaught", False)):
        own = [rejected for taught, rejected in verdicts if taught == side]
        share = 100 * sum(own) / max(len(own), 1)
        lines.append(("cut clips", f"{name}, called background, %", share, len(own)))
    return lines


def _probability_lines(classifier: ActionClassifier, tested: list[Example]) -> list[Line]:
    shares = classifier.predict_proba([example.clip for example in tested])
    right = classifier.classes_[shares.argmax(axis=1)] == [example.label for example in tested]
    return [
        ("one take, RGB", "cut clips right, %", 100 * right.mean(), len(tested)),
        ("one take, RGB", "mean probability, %", 100 * shares.max(axis=1).mean(), len(tested)),
    ]


def _with_wrong_labels(dataset: Dataset, rng: np.random.Generator) -> tuple[Dataset, set[str]]:
    """And the names of the clips that got them."""
    examples = list(dataset.examples)
    labels = {example.label for example in examples}
    chosen = rng.choice(len(examples), PLANTED, replace=False)
    for k in chosen:
        wrong = rng.choice(sorted(labels - {examples[k].label}))
        examples[k] = replace(examples[k], label=str(wrong))
    return replace(dataset, examples=examples), {examples[k].name for k in chosen}
