"""Follow a webcam or a video with a model of RGB clips, and print each change of action.

python examples/follow.py model.npz            the first webcam
python examples/follow.py model.npz clip.mp4
"""

import sys

import cv2

import mfhodg


def follow(model_file: str, source: str = "0") -> None:
    live = mfhodg.ActionClassifier.load(model_file).live()
    camera = cv2.VideoCapture(int(source) if source.isdigit() else source)
    if not camera.isOpened():
        sys.exit(f"{source}: it cannot be opened. Give a camera's number or a video.")
    print(f"Scores cover {live.window_frames} frames, and trail by up to {live.delay_frames}.")
    shown = None
    while (frame := camera.read()[1]) is not None:
        live.push(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB))
        if live.label != shown:
            shown = live.label
            print(f"frame {live.frames}: {shown}")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    follow(*sys.argv[1:])
