"""Turn the motion vectors that FFmpeg exports into a field of true motion per frame."""

from typing import Any

import av
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from av.video.frame import PictureType

from mfhodg._kernels import exact_inlined, exact_kernel
from mfhodg.datasets.frames._pictures import UPRIGHT, CodedVectors, Orientation

BLOCK_PX = 8
BRIDGE_BLOCKS = 4
# Codecs whose P-frames refer to the frame before. H.264's do only with one reference, and
# WMV2 exports zeros.
VECTOR_CODECS = {
    *("mpeg1video", "mpeg2video", "mpeg4", "msmpeg4", "msmpeg4v2", "msmpeg4v3"),
    *("h263", "flv", "wmv1", "h264"),
}
MAX_WHOLE_PIXEL_FRAMES = 30  # moving frames without a fraction, after which none is expected
DISPOSABLE_SLICE = 0x01  # the first byte of an H.264 slice that nothing refers to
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
    to end the trust. So is the first frame that the next one does not refer to.
    """

    def __init__(self, codec: av.VideoCodecContext, orientation: Orientation) -> None:
        self._codec = codec
        self._orientation = orientation
        self._h264 = codec.name == "h264"
        self._subpixel = not self._h264  # x264's fastest preset searches whole pixels only
        self._whole_pixel_frames = 0
        self.trusted = bool(self.options(codec))

    @staticmethod
    def options(codec: av.VideoCodecContext) -> dict[str, str]:
        """Decoder options. Exporting vectors costs time, so it is off where they are no use."""
        reordered = codec.has_b_frames and codec.name in ("h264", "mpeg4")  # MPEG-1 always says so
        return EXPORT if codec.name in VECTOR_CODECS and not reordered else {}

    @property
    def undecided(self) -> bool:
        """Whether it has yet to see a vector that is finer than a pixel."""
        return self.trusted and not self._subpixel

    def advance(self, frame: av.VideoFrame, packet: av.Packet) -> None:
        """Take note of the next frame, and of the packet that brought it out."""
        if not self.trusted:
            return
        simple = frame.pict_type in (PictureType.I, PictureType.P) and not frame.interlaced_frame
        self.trusted = simple and not self._may_skip_frames(packet)
        if self.undecided:
            self._look_for_fractions(records_of(frame))

    def read(self, frame: av.VideoFrame) -> CodedVectors | None:
        """The vectors of the frame last advanced to, or None if they cannot be trusted."""
        if self.trusted and self._subpixel:
            return CodedVectors(records_of(frame), self._orientation)
        return None

    def _may_skip_frames(self, packet: av.Packet) -> bool:
        """Whether vectors from here on may point further back than the frame before."""
        if not packet.size:
            return False
        if self._h264:
            return self._codec.refs > 1 or _is_disposable_h264(packet, self._codec.extradata)
        return self._codec.name == "flv" and _is_disposable_flv(packet)

    def _look_for_fractions(self, records: np.ndarray) -> None:
        motion = records["motion_x"] | records["motion_y"]
        self._subpixel = bool((motion % records["motion_scale"]).any())
        self._whole_pixel_frames += bool(motion.any())
        self.trusted = self._subpixel or self._whole_pixel_frames < MAX_WHOLE_PIXEL_FRAMES


def _is_disposable_h264(packet: av.Packet, extradata: bytes | None) -> bool:
    """Whether it holds a slice with a nal_ref_idc of 0, as the top temporal layer does."""
    if not extradata or extradata[0] != 1:  # Annex B, where start codes part the units
        return bytes([0, 0, 1, DISPOSABLE_SLICE]) in bytes(packet)
    data = memoryview(packet)
    length_bytes = (extradata[4] & 3) + 1
    start = length_bytes
    while start < len(data):
        if data[start] == DISPOSABLE_SLICE:
            return True
        start += int.from_bytes(data[start - length_bytes : start]) + length_bytes
    return False


def _is_disposable_flv(packet: av.Packet) -> bool:
    """Whether a Sorenson picture's type, which follows its size, is 2."""
    header = int.from_bytes(bytes(memoryview(packet)[:9]).ljust(9))
    size_bits = {0: 16, 1: 32}.get(header >> 39 & 7, 0)
    return header >> (37 - size_bits) & 3 == 2


def field_of(
    vectors: CodedVectors, shape: tuple[int, ...], scale: float = 1.0
) -> tuple[np.ndarray, np.ndarray, int]:
    """Flow (rows, cols, 2), where it is known (rows, cols), and the count of known blocks.

    `shape` is the upright picture's, in working pixels of `scale` coded pixels each.
    """
    orientation = vectors.orientation
    height, width = shape[::-1] if orientation.transposed else shape
    flow = np.zeros((-(-height // BLOCK_PX), -(-width // BLOCK_PX), 2), np.float32)
    valid = np.zeros(flow.shape[:2], np.bool_)
    _rasterise(vectors.records, float(scale), flow, valid)
    if orientation != UPRIGHT:
        flow = _shown_flow(flow, orientation)
        valid = orientation.apply(valid)
    return flow, valid, int(np.count_nonzero(valid))


def _shown_flow(flow: np.ndarray, orientation: Orientation) -> np.ndarray:
    if orientation.transposed:
        flow = flow[..., ::-1]
    signs = np.where([orientation.flip_x, orientation.flip_y], -1, 1).astype(np.float32)
    return orientation.apply(flow * signs)


@exact_kernel
def _rasterise(records: np.ndarray, scale: float, flow: np.ndarray, valid: np.ndarray) -> None:
    """Give each block the vector that covers its top left corner."""
    rows, cols = valid.shape
    per_px = np.float32(1 / (BLOCK_PX * scale))
    pairs = flow.reshape(-1, 2)
    known = valid.ravel()
    for k in range(len(records)):
        record = records[k]
        if record.source >= 0:
            continue
        factor = np.float32(-1) / (np.float32(record.motion_scale) * np.float32(scale))
        y0, y1 = _blocks_under(record.dst_y, record.h, per_px, rows)
        x0, x1 = _blocks_under(record.dst_x, record.w, per_px, cols)
        if not (0 <= y0 < y1 and 0 <= x0 < x1):
            continue
        # No coded block is over 2 x 2 of ours, and writing one twice is quicker than a loop.
        upper = y0 * cols
        lower = (y1 - 1) * cols
        for at in (upper + x0, upper + x1 - 1, lower + x0, lower + x1 - 1):
            pairs[np.uint64(at), 0] = np.float32(record.motion_x) * factor
            pairs[np.uint64(at), 1] = np.float32(record.motion_y) * factor
            known[np.uint64(at)] = True


@exact_inlined
def _blocks_under(centre: int, side: int, per_px: np.float32, blocks: int) -> tuple[int, int]:
    """The range of our blocks that start within a coded block, along one axis."""
    almost = np.float32(0.999)
    edge = centre - (side >> 1)
    start = int(np.float32(edge) * per_px + almost)
    stop = int(np.float32(edge + side) * per_px + almost)
    return start, min(stop, blocks)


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
            if not valid[y, x] and _take_mean(flow, valid, y, x):
                filled.append((y, x))
        for y, x in filled:
            valid[y, x] = True


@exact_inlined
def _take_mean(flow: np.ndarray, valid: np.ndarray, y: int, x: int) -> bool:
    """Give a block the mean of its known neighbours, and say whether it has any."""
    u = v = 0.0
    count = 0
    for j in range(max(y - 1, 0), min(y + 2, valid.shape[0])):
        for i in range(max(x - 1, 0), min(x + 2, valid.shape[1])):
            if valid[j, i]:
                u += flow[j, i, 0]
                v += flow[j, i, 1]
                count += 1
    if count:
        flow[y, x, 0] = u / count
        flow[y, x, 1] = v / count
    return count > 0


@exact_inlined
def _all(row: np.ndarray) -> bool:
    result = True
    for i in range(len(row)):  # without an early exit, so that it vectorises
        result &= row[i]
    return result
