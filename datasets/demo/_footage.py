"""Generated RGB-D footage: a textured ball moves over a table, in one way for each action."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

DEMO_SHAPE = (96, 128)
TABLE_MM = 1400
BALL_MM = 1100
# Per action: reach in x, y and z, then the cycles of y and the phase of y against x.
MOVES = np.array(
    [
        (1.0, 0.0, 0.0, 1, 0.0),  # side to side
        (0.0, 1.0, 0.0, 1, 0.0),  # up and down
        (0.8, 0.8, 0.0, 1, 0.25),  # circles
        (0.8, 0.8, 0.0, 1, 0.0),  # one diagonal
        (0.8, 0.8, 0.0, 1, 0.5),  # the other
        (0.2, 0.0, 1.0, 1, 0.0),  # to and from the camera
        (0.8, 0.8, 0.0, 1, 0.75),  # circles the other way
        (1.0, 0.5, 0.0, 2, 0.0),  # figures of eight
    ]
)
Script = Sequence[tuple[int | None, int]]  # the action (None is rest) and its frames


def _texture(rng: np.random.Generator, shape: tuple[int, int], grain: float) -> np.ndarray:
    noise = cv2.GaussianBlur(rng.standard_normal((*shape, 3), np.float32), (0, 0), grain)
    return (rng.uniform(90, 160, 3) + 45 * noise / noise.std()).clip(0, 255).astype(np.uint8)


def _places(script: Script, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The ball's offset from the middle in x, y and z, each within about -1 to 1."""
    place = np.zeros(3)
    for action, frames in script:
        period = rng.uniform(14, 24)
        reach = rng.uniform(0.7, 1.0)
        for frame in range(frames):
            if action is not None:
                *extent, cycles, phase = MOVES[action]
                turn = 2 * np.pi * (frame / period * np.array([1, cycles, 1]) + (0, phase, 0))
                target = reach * np.sin(turn) * extent + rng.normal(0, 0.08, 3)
                place = place + 0.6 * (target - place)
            yield place


def film(
    script: Script, rng: np.random.Generator, shape: tuple[int, int] = DEMO_SHAPE
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """(H, W, 3) RGB and (H, W) uint16 millimetres, with the noise and holes of a Kinect."""
    height, width = shape
    table = _texture(rng, shape, height / 40)
    skin = _texture(rng, shape, height / 60)
    y, x = np.mgrid[:height, :width].astype(np.float32)
    middle = np.array([width, height]) * rng.uniform(0.45, 0.55, 2)
    size = height * rng.uniform(0.16, 0.22)
    for place in _places(script, rng):
        centre = (middle + place[:2] * height * 0.2).astype(np.float32)
        radius = np.float32(size * (1 + 0.3 * place[2]))
        u = (x - centre[0]) / radius
        v = (y - centre[1]) / radius
        bulge = 1 - u * u - v * v
        surface = cv2.remap(
            skin, u * np.float32(size) + width / 2, v * np.float32(size) + height / 2, 1
        )
        rgb = np.where(bulge[..., None] > 0, surface, table)
        ball = BALL_MM - 150 * place[2] - 90 * np.sqrt(bulge.clip(0))
        depth = np.where(bulge > 0, ball, TABLE_MM - y * 100 / height)
        depth += rng.standard_normal(shape, np.float32)
        shadow = (bulge <= 0) & ((u + 0.12) ** 2 + v * v < 1)
        depth[shadow | (rng.random(shape, np.float32) < 0.004)] = 0
        yield rgb, depth.astype(np.uint16)


def short_clip(action: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """35 to 49 frames of one action: (T, H, W, 3) RGB and (T, H, W) uint16 millimetres."""
    rgb, depth = zip(*film([(action, int(rng.integers(35, 50)))], rng), strict=True)
    return np.stack(rgb), np.stack(depth)


def write_image(path: Path, image: np.ndarray) -> None:
    """Write (H, W) or (H, W, 3) BGR pixels in the format of the suffix, making the folder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imencode(path.suffix, image)[1].tofile(path)


def shuffled_script(
    actions: int, repeats: int, rng: np.random.Generator
) -> tuple[Script, list[tuple[int, int, int]]]:
    """Each action `repeats` times with rests between, and each one's action, start and end."""
    script: list[tuple[int | None, int]] = [(None, 12)]
    segments = []
    for action in rng.permutation(np.arange(actions).repeat(repeats)).tolist():
        start = sum(n for _, n in script)
        frames = int(rng.integers(24, 40))
        script += [(action, frames), (None, int(rng.integers(8, 20)))]
        segments.append((action, start, start + frames))
    return script, segments
