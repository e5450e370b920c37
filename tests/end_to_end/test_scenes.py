"""Accuracy on footage with ground truth, which is not part of the repository."""

import runpy
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import crosscam
from support import RED, track_rows

REFERENCE = Path(__file__).parents[3] / "shared"
pytestmark = pytest.mark.skipif(not (REFERENCE / "scenes").is_dir(), reason="needs the reference scenes")


@pytest.fixture(scope="module")
def scorer():
    return runpy.run_path(str(REFERENCE / "tools" / "score.py"))


@pytest.mark.parametrize(("name", "idf1"), [("terrace-4cam", 65), ("terrace-2cam", 60), ("pets-split", 68)])
def test_identities(name, idf1, scorer, tmp_path):
    scene = REFERENCE / "scenes" / name
    crosscam.run(sorted(scene.glob("*.mp4")), out=tmp_path)
    assert scorer["score"](scene, tmp_path / "tracks")["idf1"] >= idf1


def test_only_the_red_jackets_alert(scorer, tmp_path):
    scene = REFERENCE / "scenes" / "pets-split"
    alerted = Counter()
    for alert in crosscam.run(sorted(scene.glob("*.mp4")), out=tmp_path, alerts=RED).alerts:
        rows, truth = (track_rows(folder / f"{alert.camera}.txt") for folder in (tmp_path / "tracks", scene / "gt"))
        box, truth = rows[(rows[:, 0] == alert.frame) & (rows[:, 1] == alert.person)], truth[truth[:, 0] == alert.frame]
        alerted[truth[np.argmax(scorer["iou"](box, truth)), 1]] += 1
    assert alerted in ({10: 1}, {10: 1, 11: 1})
