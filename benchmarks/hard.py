"""Harder footage, made from the reference scenes, beside the baseline: a camera that pans, small people, a short clip.

python benchmarks/hard.py REFERENCE_DIR BASELINE_PYTHON MODELS_DIR
"""

import runpy
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from cameras import frames_of, track_rows, write
from measure import CROSSCAM, cost

# The scene, its first frame and their number, its rate, the scale, and the size and left edge of what is kept.
CLIPS = {
    "a camera that pans": ("pets", 0, 210, 7, 1, (576, 512), lambda n: 128 + 128 * np.sin(n / 12)),
    "people of 30 to 40 pixels": ("pets", 0, 210, 7, 0.4375, (252, 336), lambda _: 0),
    "a clip of three seconds": ("tud-stadtmitte", 50, 75, 25, 1, (480, 640), lambda _: 0),
}


def make(scenes, folder, name, first, count, fps, scale, size, left_at):
    lefts = np.array([round(left_at(n)) for n in range(count)])
    pictures = (
        cv2.resize(one, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        for one in frames_of(scenes / name / "view.mp4", first, count)
    )
    (folder / "gt").mkdir()
    truth = track_rows(scenes / name / "gt/view.txt") - np.eye(10)[0] * first
    truth = truth[(truth[:, 0] > 0) & (truth[:, 0] <= count)]
    truth[:, 2:6] *= scale
    truth[:, 2] -= lefts[truth[:, 0].astype(int) - 1]
    truth[:, 6] *= (truth[:, 2] > 0) & (truth[:, 2] + truth[:, 4] < size[1])
    np.savetxt(folder / "gt/view.txt", truth, "%g", ",")
    kept = (picture[:, left : left + size[1]].copy() for picture, left in zip(pictures, lefts, strict=True))
    return write(folder / "view.mp4", kept, fps, size)


def main(reference, python, models):
    score = runpy.run_path(str(reference / "tools/score.py"))["score"]
    print("| footage | IDF1 | baseline |\n|---|---|---|")
    for title, clip in CLIPS.items():
        with tempfile.TemporaryDirectory() as temporary:
            video = make(reference / "scenes", folder := Path(temporary), *clip)
            cost(CROSSCAM, "run", video, "--out", folder / "ours")
            cost(python, reference / "tools/baseline.py", models, folder / "theirs", video)
            print(
                f"| {title} |",
                " | ".join(str(score(folder, folder / own)["idf1"]) for own in ("ours/tracks", "theirs")),
                "|",
            )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
