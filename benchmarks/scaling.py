"""Time and memory of each command, at the usual size and at ten times it.

python benchmarks/scaling.py REFERENCE_DIR
"""

import sys
import tempfile
from itertools import count, islice
from pathlib import Path

import av
import cv2
from measure import CROSSCAM, cost


def repeated(video, times, path):
    with av.open(path, "w") as target:
        for turn in range(times):
            with av.open(video) as source:
                stream = source.streams.video[0]
                copy = target.streams.video[0] if turn else target.add_stream_from_template(stream)
                for packet in source.demux(stream):
                    if packet.size:
                        packet.pts += turn * stream.duration
                        packet.dts += turn * stream.duration
                        packet.stream = copy
                        target.mux(packet)
    return path


def full_hd(video, path):
    with av.open(video) as source, av.open(path, "w") as target:
        stream = target.add_stream("libx264", 25, options={"preset": "veryfast"})
        stream.cctx.width, stream.cctx.height = 1920, 1080
        for frame in islice(source.decode(video=0), 750, 1250):
            target.mux(
                stream.encode(
                    av.VideoFrame.from_ndarray(frame.to_ndarray(width=1920, height=1080, format="rgb24"), "rgb24")
                )
            )
        target.mux(stream.encode())
    return path


def crops(scene, number, folder):
    """The first person of each frame, over and over."""
    folder.mkdir()
    rows = [line.split(",") for line in (scene / "gt" / "view.txt").read_text().split()]
    boxes = {int(row[0]): [max(int(float(cell)), 0) for cell in row[2:6]] for row in reversed(rows)}
    with av.open(scene / "view.mp4") as source:
        for index, frame in enumerate(islice(source.decode(video=0), 500)):
            left, top, width, height = boxes[index + 1]
            crop = frame.to_ndarray(format="bgr24")[top : top + height, left : left + width]
            for copy in range(index, number, 500):
                cv2.imwrite(str(folder / f"{copy}.jpg"), crop)
    return folder


def main(scenes, scratch):
    outs = (scratch / f"out{number}" for number in count())
    cameras = sorted((scenes / "terrace-4cam").glob("*.mp4"))

    def show(title, *command):
        seconds, megabytes = cost(*command)
        print(f"| {title} | {seconds:.2f} | {megabytes:.0f} |", flush=True)

    def run(title, *arguments):
        show(title, CROSSCAM, "run", *arguments, "--out", next(outs))

    print("| job | seconds | MB |\n|---|---|---|")
    show("`--help`", CROSSCAM, "--help")
    show("`demo`", CROSSCAM, "demo", "--out", next(outs))
    run("`run`, four cameras, 80 s", *cameras)
    script = "import crosscam, sys; crosscam.run(sys.argv[2:], out=sys.argv[1])"
    show("the same from Python", sys.executable, "-c", script, next(outs), *cameras)
    run("the same with `--video`", *cameras, "--video")
    run("the same, ten times as long", *(repeated(video, 10, scratch / video.name) for video in cameras))
    run("`run`, four cameras of 1080p25, 20 s", *[full_hd(scenes / "terrace-2cam" / "c0.mp4", scratch / "hd.mp4")] * 4)
    for number in (500, 5000):
        folder = crops(scenes / "pets", number, scratch / f"crops{number}")
        show(f"`describe`, {number:,} crops", CROSSCAM, "describe", folder, "--out", scratch / "crops.npz")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]) / "scenes", Path(temporary))
