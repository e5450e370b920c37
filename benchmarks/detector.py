"""The detector's AP50 on about 24 frames of each reference scene.

python benchmarks/detector.py REFERENCE_DIR [MODEL]
"""

import sys
from pathlib import Path

import numpy as np

from crosscam.video.opening import open_source
from crosscam_engines.arrays import iou
from crosscam_engines.detector import Detector
from crosscam_engines.models import open_model


def average_precision(detector, scene):
    videos, found, people = sorted(scene.glob("*.mp4")), [], 0
    for video in videos:
        truth = np.loadtxt(scene / "gt" / f"{video.stem}.txt", delimiter=",")
        step = int(truth[:, 0].max() * len(videos) / 24)
        for frame in open_source(video.stem, str(video)).frames():
            if frame.number % step:
                continue
            rows = truth[truth[:, 0] == frame.number]
            boxes, confidences = detector(frame.picture(), 0.05)
            fits = iou(boxes, np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]]))
            people += rows[:, 6].sum()
            for index in np.argsort(-confidences):
                if fits[index].max(initial=0) < 0.5:
                    found.append((confidences[index], False))
                    continue
                person = fits[index].argmax()
                fits[:, person] = 0
                if rows[person, 6]:  # finding someone flagged as hidden counts neither way
                    found.append((confidences[index], True))
    hits = np.array([hit for _, hit in sorted(found, reverse=True)])
    precision = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    return 100 * np.maximum.accumulate(precision[::-1])[::-1][hits].sum() / people


if __name__ == "__main__":
    model = Detector(open_model(sys.argv[2] if len(sys.argv) > 2 else None, "detector"))
    for name in ("pets", "terrace-4cam", "tud-stadtmitte"):
        print(f"{name:<16}{average_precision(model, Path(sys.argv[1]) / 'scenes' / name):5.1f}")
