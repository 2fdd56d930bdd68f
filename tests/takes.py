"""One generated RGB-D take with dropped frames in both streams, in each form that cameras save."""

import struct
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import av
import cv2
import numpy as np

from mfhodg.datasets.demo._footage import film
from mfhodg.datasets.frames._writing import video_frame

FPS = 30
EPOCH_S = 1_700_000_000
# Rest, chop from frame 40, wipe from 100, and rest from 160 to 210.
SCRIPT = ((None, 40), (1, 60), (0, 60), (None, 50))
COLOUR_TOPIC = "/camera/color/image_raw"
DEPTH_TOPIC = "/camera/depth/image_raw"


class Take(NamedTuple):
    """The (H, W, 3) uint8 and (H, W) uint16 frames that were kept, by their tick."""

    rgb: dict[int, np.ndarray]
    depth: dict[int, np.ndarray]


@cache
def take(script=SCRIPT, seed=7):
    """RGB loses two frames in three early on. Depth starts late, and loses runs of three."""
    rgb, depth = zip(*film(list(script), np.random.default_rng(seed)), strict=True)
    return Take(
        {t: image for t, image in enumerate(rgb) if not (6 < t < 30 and t % 3) and t % 47 != 46},
        {t: image for t, image in enumerate(depth) if t >= 4 and t % 37 < 34},
    )


def write_tracks(path, tracks, options=None):
    """`tracks` maps each title to its codec, pixel format and frames by tick."""
    with av.open(path, "w") as container:
        queue = []
        for title, (codec, pix_fmt, frames) in tracks.items():
            height, width = next(iter(frames.values())).shape[:2]
            stream = container.add_stream(
                codec, FPS, dict(options or {}), width=width, height=height
            )
            stream.codec_context.pix_fmt = pix_fmt
            stream.codec_context.thread_count = 1
            stream.metadata["title"] = title
            queue += [(tick, stream, video_frame(image, pix_fmt)) for tick, image in frames.items()]
        for tick, stream, frame in sorted(queue, key=lambda entry: entry[0]):
            frame.pts = tick
            frame.time_base = Fraction(1, FPS)
            container.mux(stream.encode(frame))
        for stream in container.streams:
            container.mux(stream.encode())
    return path


def write_mkv(folder, take):
    """Tracks as an Azure Kinect names them, with lossless colour."""
    infrared = {tick: image // 7 for tick, image in take.depth.items()}
    tracks = {
        "COLOR": ("ffv1", "bgr0", take.rgb),
        "DEPTH": ("ffv1", "gray16le", take.depth),
        "IR": ("ffv1", "gray16le", infrared),
    }
    path = write_tracks(folder / "take.mkv", tracks)
    return path, path


def write_folders(folder, take):
    """Two folders of PNG, named by seconds since the epoch."""
    for name, frames in take._asdict().items():
        (folder / name).mkdir()
        for tick, image in frames.items():
            stored = image[..., ::-1] if image.ndim == 3 else image
            cv2.imwrite(str(folder / name / f"{EPOCH_S + tick / FPS:.6f}.png"), stored)
    return folder / "rgb", folder / "depth"


def raw(image, encoding):
    """The fields of a sensor_msgs/Image."""
    return {
        "height": image.shape[0],
        "width": image.shape[1],
        "encoding": encoding,
        "is_bigendian": int(image.dtype.byteorder == ">"),
        "step": image[0].nbytes,
        "data": np.frombuffer(image.tobytes(), np.uint8),
    }


def compressed(image, description, header=b""):
    """The fields of a sensor_msgs/CompressedImage, of a grey or BGR image."""
    data = header + cv2.imencode(".png", image)[1].tobytes()
    return {"format": description, "data": np.frombuffer(data, np.uint8)}


def write_bag(path, topics, *, delays_s=None, stamped=True, realsense=False):
    """`topics` maps each name to its messages' fields by tick; the suffix picks the kind of bag.

    A topic's messages reach the bag `delays_s` after they were taken.
    """
    from rosbags.typesys import Stores, get_typestore

    ros1 = path.suffix == ".bag"
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    serialise = store.serialize_ros1 if ros1 else store.serialize_cdr
    with _bag_writer(path) as writer:
        queue = []
        if realsense:
            version = writer.add_connection("/file_version", "std_msgs/msg/UInt32", typestore=store)
            writer.write(version, 1, struct.pack("<I", 4))
        for topic, messages in topics.items():
            kind = "Image" if "step" in next(iter(messages.values())) else "CompressedImage"
            kind = f"sensor_msgs/msg/{kind}"
            connection = writer.add_connection(topic, kind, typestore=store)
            for tick, fields in messages.items():
                since_ns = tick * 10**9 // FPS + 1
                taken_ns = EPOCH_S * 10**9 + since_ns
                header = _header(store, taken_ns * stamped, ros1=ros1)
                data = serialise(store.types[kind](header=header, **fields), kind)
                recorded_ns = taken_ns + round((delays_s or {}).get(topic, 0) * 1e9)
                queue.append((since_ns if realsense else recorded_ns, connection, data))
        for recorded_ns, connection, data in sorted(queue, key=lambda entry: entry[0]):
            writer.write(connection, recorded_ns, data)
    return path if ros1 else next(path.with_suffix("").glob(f"*{path.suffix}"))


def _bag_writer(path):
    from rosbags import rosbag1, rosbag2

    if path.suffix == ".bag":
        return rosbag1.Writer(path)
    storage = {".db3": rosbag2.StoragePlugin.SQLITE3, ".mcap": rosbag2.StoragePlugin.MCAP}
    return rosbag2.Writer(path.with_suffix(""), version=9, storage_plugin=storage[path.suffix])


def _header(store, time_ns, *, ros1):
    stamp = store.types["builtin_interfaces/msg/Time"](*divmod(time_ns, 10**9))
    counter = {"seq": 0} if ros1 else {}
    return store.types["std_msgs/msg/Header"](stamp=stamp, frame_id="camera", **counter)


def _raw_topics(take, colour_topic=COLOUR_TOPIC, depth_topic=DEPTH_TOPIC, encoding="16UC1"):
    return {
        colour_topic: {tick: raw(image, "rgb8") for tick, image in take.rgb.items()},
        depth_topic: {tick: raw(image, encoding) for tick, image in take.depth.items()},
    }


def write_ros1(folder, take):
    """Raw topics, of which depth reaches the bag 0.2 s late."""
    path = write_bag(folder / "take.bag", _raw_topics(take), delays_s={DEPTH_TOPIC: 0.2})
    return path, path


def write_realsense(folder, take):
    """A ROS 1 bag with RealSense's topics, whose clock starts at 0."""
    topics = [f"/device_0/{s}/image/data" for s in ("sensor_1/Color_0", "sensor_0/Depth_0")]
    path = write_bag(folder / "take.bag", _raw_topics(take, *topics, "mono16"), realsense=True)
    return path, path


def write_db3(folder, take):
    """Raw topics in SQLite, given as the bag's folder."""
    path = write_bag(folder / "take.db3", _raw_topics(take)).parent
    return path, path


def write_mcap(folder, take):
    """Compressed topics in MCAP, given as the bag's file."""
    colour = "rgb8; png compressed bgr8"
    depth = "16UC1; compressedDepth png"
    topics = {
        f"{COLOUR_TOPIC}/compressed": {
            tick: compressed(image[..., ::-1], colour) for tick, image in take.rgb.items()
        },
        f"{DEPTH_TOPIC}/compressedDepth": {
            tick: compressed(image, depth, bytes(12)) for tick, image in take.depth.items()
        },
    }
    path = write_bag(folder / "take.mcap", topics)
    return path, path


# Each takes an empty folder and a Take, and returns the paths of its RGB and its depth.
FORMS = {
    "mkv": write_mkv,
    "folders": write_folders,
    "ros1": write_ros1,
    "realsense": write_realsense,
    "db3": write_db3,
    "mcap": write_mcap,
}
