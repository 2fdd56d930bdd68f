"""Turn the motion vectors that FFmpeg exports into a field of true motion per frame."""

from typing import Any

import av
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from av.video.frame import PictureType

from mfhodg._kernels import exact_inlined, exact_kernel
from mfhodg.datasets.frames._pictures import CodedVectors

BLOCK_PX = 8
BRIDGE_BLOCKS = 4
# Codecs whose P-frames refer to the frame before. H.264's do only with one reference, and
# WMV2 exports zeros.
VECTOR_CODECS = {
    *("mpeg1video", "mpeg2video", "mpeg4", "msmpeg4", "msmpeg4v2", "msmpeg4v3"),
    *("h263", "flv", "wmv1", "h264"),
}
EXPORT = {"flags2": "+export_mvs"}
# AVMotionVector, from libavutil/motion_vector.h
RECORD = np.dtype(
    [("source", "i4"), ("w", "u1"), ("h", "u1"), ("src_x", "i2"), ("src_y", "i2")]
    + [("dst_x", "i2"), ("dst_y", "i2"), ("flags", "u8")]
    + [("motion_x", "i4"), ("motion_y", "i4"), ("motion_scale", "u2")],
    align=True,
)
NO_RECORDS = np.empty(0, RECORD)


def records_of(frame: av.VideoFrame) -> np.ndarray:
    """A view of the frame's exported vectors; intra blocks have none."""
    # `frame.side_data` would tie the frame into a cycle that only the garbage collector frees.
    data: Any = SideDataContainer(frame).get("MOTION_VECTORS")  # type: ignore[call-arg]
    return NO_RECORDS if data is None else np.frombuffer(data, RECORD)


class VectorReader:
    """Follows a stream frame by frame, and hands out its vectors only while they are right.

    B-frames are displayed before the P-frame that spans them, so the first B-frame is in time
    to end the trust.
    """

    def __init__(self, codec: av.VideoCodecContext, quarter_turns: int) -> None:
        self._codec, self._turns = codec, quarter_turns
        self._trusted = bool(self.options(codec))
        self._h264 = codec.name == "h264"
        self._subpixel = not self._h264  # x264's fastest preset searches whole pixels only

    @staticmethod
    def options(codec: av.VideoCodecContext) -> dict[str, str]:
        """Decoder options. Exporting vectors costs time, so it is off where they are no use."""
        reordered = codec.has_b_frames and codec.name in ("h264", "mpeg4")  # MPEG-1 always says so
        return EXPORT if codec.name in VECTOR_CODECS and not reordered else {}

    def advance(self, frame: av.VideoFrame) -> None:
        if self._trusted:
            simple = frame.pict_type in (PictureType.I, PictureType.P)
            several = self._h264 and self._codec.refs > 1
            self._trusted = simple and not several and not frame.interlaced_frame

    def read(self, frame: av.VideoFrame) -> CodedVectors | None:
        if not self._trusted:
            return None
        records = records_of(frame)
        if not self._subpixel and len(records):
            parts = (records["motion_x"] | records["motion_y"]) % records["motion_scale"]
            self._subpixel = bool(parts.any())
        return CodedVectors(records, self._turns) if self._subpixel else None


def field_of(
    vectors: CodedVectors, shape: tuple[int, ...], scale: float = 1.0
) -> tuple[np.ndarray, np.ndarray, int]:
    """Flow (rows, cols, 2), where it is known (rows, cols), and the count of known blocks.

    `shape` is the upright picture's, in working pixels of `scale` coded pixels each.
    """
    turns = vectors.quarter_turns
    height, width = shape[::-1] if turns % 2 else shape
    flow = np.zeros((-(-height // BLOCK_PX), -(-width // BLOCK_PX), 2), np.float32)
    valid = np.zeros(flow.shape[:2], np.bool_)
    _rasterise(vectors.records, float(scale), flow, valid)
    for _ in range(turns):
        flow = np.ascontiguousarray(np.rot90(flow)[..., ::-1] * np.asarray([1, -1], np.float32))
        valid = np.ascontiguousarray(np.rot90(valid))
    return flow, valid, int(np.count_nonzero(valid))


@exact_kernel
def _rasterise(records: np.ndarray, scale: float, flow: np.ndarray, valid: np.ndarray) -> None:
    """Give each block the vector that covers its top left corner."""
    rows, cols = valid.shape
    per_px, pairs = np.float32(1 / (BLOCK_PX * scale)), flow.reshape(-1, 2)
    known, almost = valid.ravel(), np.float32(0.999)
    for k in range(len(records)):
        r = records[k]
        if r.source >= 0:
            continue
        factor = np.float32(-1) / (np.float32(r.motion_scale) * np.float32(scale))
        u, v = np.float32(r.motion_x) * factor, np.float32(r.motion_y) * factor
        top, left = r.dst_y - (r.h >> 1), r.dst_x - (r.w >> 1)
        y0, x0 = int(np.float32(top) * per_px + almost), int(np.float32(left) * per_px + almost)
        y1 = min(int(np.float32(top + r.h) * per_px + almost), rows)
        x1 = min(int(np.float32(left + r.w) * per_px + almost), cols)
        # No coded block is over 2 x 2 of ours, and writing one twice is quicker than a loop.
        if 0 <= y0 < y1 and 0 <= x0 < x1:
            for at in (
                y0 * cols + x0,
                y0 * cols + x1 - 1,
                (y1 - 1) * cols + x0,
                (y1 - 1) * cols + x1 - 1,
            ):
                pairs[np.uint64(at), 0], pairs[np.uint64(at), 1], known[np.uint64(at)] = u, v, True


@exact_kernel
def bridge(flow: np.ndarray, valid: np.ndarray) -> None:
    """Fill unknown blocks near known ones with their neighbours' mean, ring by ring, in place."""
    rows, cols = valid.shape
    unknown = [
        (y, x) for y in range(rows) if not _all(valid[y]) for x in range(cols) if not valid[y, x]
    ]
    for _ in range(BRIDGE_BLOCKS):
        filled = []
        for y, x in unknown:
            if valid[y, x]:
                continue
            u, v, count = 0.0, 0.0, 0
            for j in range(max(y - 1, 0), min(y + 2, rows)):
                for i in range(max(x - 1, 0), min(x + 2, cols)):
                    if valid[j, i]:
                        u, v, count = u + flow[j, i, 0], v + flow[j, i, 1], count + 1
            if count:
                flow[y, x, 0], flow[y, x, 1] = u / count, v / count
                filled.append((y, x))
        for y, x in filled:
            valid[y, x] = True


@exact_inlined
def _all(row: np.ndarray) -> bool:
    result = True
    for i in range(len(row)):  # without an early exit, so that it vectorises
        result &= row[i]
    return result
