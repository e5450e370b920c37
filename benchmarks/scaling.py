"""Time and memory of each command, at the usual size and at ten times it.

python benchmarks/scaling.py REFERENCE_DIR [WORD_OF_A_JOB...]
"""

import sys
import tempfile
from itertools import count, islice
from pathlib import Path

import av
import cv2
from measure import CROSSCAM, cost

from crosscam.cli import DEMO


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


def main(scenes, scratch, words):
    outs = (scratch / f"out{number}" for number in count())
    cameras, west = sorted((scenes / "terrace-4cam").glob("*.mp4")), DEMO / "west.mp4"

    def run(*arguments):
        return CROSSCAM, "run", *arguments, "--out", next(outs)

    def describe(number):
        return CROSSCAM, "describe", crops(scenes / "pets", number, next(outs)), "--out", scratch / "crops.npz"

    def one_frame():
        cv2.imwrite(
            str((folder := Path(tempfile.mkdtemp(dir=scratch))) / "1.png"), cv2.VideoCapture(str(west)).read()[1]
        )
        return run(folder)

    script = "import crosscam, sys; crosscam.run(sys.argv[2:], out=sys.argv[1])"
    jobs = {
        "`--help`": lambda: (CROSSCAM, "--help"),
        "`run` of one frame, to the end": one_frame,
        "`demo`": lambda: (CROSSCAM, "demo", "--out", scratch / "demo"),
        "`search` in the demo's run": lambda: (CROSSCAM, "search", scratch / "demo", "upper_color=red"),
        "`run`, four cameras, 80 s": lambda: run(*cameras),
        "the same from Python": lambda: (sys.executable, "-c", script, next(outs), *cameras),
        "the same with `--video`": lambda: run(*cameras, "--video"),
        "the same, ten times as long": lambda: run(*(repeated(video, 10, scratch / video.name) for video in cameras)),
        "`run`, 64 files of 18 s": lambda: run(*[west] * 64),
        "`run`, an hour at 25 fps": lambda: run(repeated(scenes / "terrace-2cam/c0.mp4", 45, scratch / "hour.mp4")),
        "`describe`, 2,000 crops": lambda: describe(2000),
        "`describe`, 20,000 crops": lambda: describe(20_000),
    }
    print("| job | seconds | MB |\n|---|---|---|")
    for title, command in jobs.items():
        if not words or any(word in title for word in words):
            seconds, megabytes = cost(*command())
            print(f"| {title} | {seconds:.2f} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]) / "scenes", Path(temporary), sys.argv[2:])
