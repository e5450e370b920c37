"""Cuts the demo's two views from OpenCV's sample video.

python scripts/cut_demo_clips.py /usr/share/doc/opencv-doc/examples/data/vtest.avi
"""

import sys
from itertools import islice
from pathlib import Path

import av

DEMO = Path(__file__).parents[1] / "services" / "crosscam" / "demo"
FRAMES = 415, 541  # someone in a red jacket walks from one view into the other
ROWS = slice(32, 384)
VIEWS = {"west": slice(0, 352), "east": slice(416, 768)}  # with a strip between them that neither sees
FPS = 7  # the rate of the recording; the sample plays it faster


def main(video: str) -> None:
    with av.open(video) as container:
        pictures = [frame.to_ndarray(format="rgb24") for frame in islice(container.decode(video=0), *FRAMES)]
    for name, columns in VIEWS.items():
        with av.open(DEMO / f"{name}.mp4", "w") as container:
            stream = container.add_stream("libx264", FPS, options={"crf": "20", "preset": "slow"})
            stream.cctx.height, stream.cctx.width = pictures[0][ROWS, columns].shape[:2]
            for picture in pictures:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture[ROWS, columns].copy(), "rgb24")))
            container.mux(stream.encode())


if __name__ == "__main__":
    main(sys.argv[1])
