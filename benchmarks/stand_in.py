"""Build a full-size stand-in for 50 Salads, to measure time, memory and disk with.

LABELS is the dataset's unpacked `ann-ts` folder. VIDEO is looped, and the PNG or PGM frames in
DEPTH are linked back and forth, to each recording's length. Its mAP means nothing.
"""

from pathlib import Path

import click

from mfhodg.cli._options import PATH, Command
from mfhodg.errors import bad_input

# These videos end before their timestamps do. Only the length of 05-1 is known; the others are
# cut soon after their last label.
SHORT_VIDEOS = {"02-2": 10_000, "03-1": 11_000, "04-1": 13_000, "05-1": 11_123, "06-1": 9_100}


@click.command("stand_in", cls=Command, help=__doc__)
@click.argument("labels", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("video", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("depth", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--out", type=PATH, required=True, help="A new folder.")
@click.option("--every", type=click.IntRange(1), default=1, help="Keep every nth recording.")
def main(labels: Path, video: Path, depth: Path, out: Path, every: int) -> None:
    import shutil
    from itertools import cycle

    import cv2

    from mfhodg.datasets._text import read_fields
    from mfhodg.datasets.frames._sources import read_images

    if out.exists():
        raise bad_input(out, "it exists", "Give a new folder")
    for folder in ("frames", "rgb", "ann-ts/timestamps", "ann-ts/activityAnnotations"):
        (out / folder).mkdir(parents=True)
    frames = []
    for index, image in enumerate(read_images(depth, depth=True)):
        frames.append(out / "frames" / f"{index}.pgm")
        cv2.imencode(".pgm", image)[1].tofile(frames[-1])
    for stamps in sorted(labels.glob("timestamps/timestamps-*.txt"))[::every]:
        take = stamps.stem[-4:]
        lines = [fields for _, fields in read_fields(stamps)]
        for path in (stamps, *labels.glob(f"activityAnnotations/{take}-*")):
            shutil.copyfile(path, out / "ann-ts" / path.relative_to(labels))
        _loop(video, out / "rgb" / f"rgb-{take}.avi", SHORT_VIDEOS.get(take, len(lines)))
        home = out / "depth" / f"depth-{take}"
        home.mkdir(parents=True)
        names = dict.fromkeys(Path(fields[1]).name for fields in lines if len(fields) > 1)
        for name, frame in zip(names, cycle(frames + frames[-2:0:-1])):
            (home / name).hardlink_to(frame)
    click.echo(out)


def _loop(video: Path, out: Path, frames: int) -> None:
    """Repeat the packets of a video without B-frames."""
    from itertools import cycle, islice

    import av

    with av.open(video) as source, av.open(out, "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        packets = [(bytes(p), p.is_keyframe, p.time_base) for p in source.demux(video=0) if p.size]
        for index, (data, key, time_base) in enumerate(islice(cycle(packets), frames)):
            packet = av.Packet(data)
            packet.stream = stream
            packet.is_keyframe = key
            packet.time_base = time_base
            packet.pts = packet.dts = index
            target.mux(packet)


if __name__ == "__main__":
    main()
