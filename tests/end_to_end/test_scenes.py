"""Accuracy on footage with ground truth, which is not part of the repository."""

import json
import runpy
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import crosscam
from crosscam_trainer.tracking import score_run
from support import RED, track_rows

REFERENCE = Path(__file__).parents[3] / "shared"
pytestmark = pytest.mark.skipif(not (REFERENCE / "scenes").is_dir(), reason="needs the reference scenes")


@pytest.fixture(scope="module")
def scorer():
    return runpy.run_path(str(REFERENCE / "tools" / "score.py"))


@pytest.mark.parametrize(
    ("name", "late", "ground", "final", "live"),
    [
        ("terrace-4cam", 0, False, 85, 78),
        ("terrace-4cam", 0, True, 88, 78),
        ("terrace-4cam", 2, False, 85, 75),
        ("terrace-2cam", 0, False, 82, 75),
        ("pets-split", 0, False, 85, 78),
        ("tud-stadtmitte", 0, False, 84, 80),
    ],
)
def test_identities(name, late, ground, final, live, scorer, tmp_path):
    """The clock of every other camera is `late` seconds off."""
    scene, cameras = REFERENCE / "scenes" / name, {}
    for number, video in enumerate(sorted(scene.glob("*.mp4"))):
        cameras[video.stem] = {"source": str(video), "start": late * (number % 2)}
        cameras[video.stem] |= {"ground": str(scene / "ground" / f"{video.stem}.txt")} if ground else {}
    (tmp_path / "site.yaml").write_text(json.dumps({"cameras": cameras}))
    out = crosscam.run(tmp_path / "site.yaml", out=tmp_path / "out").out
    scores = scorer["score"](scene, out / "tracks")
    assert scores["idf1"] >= final
    assert scores["ids_reported"] <= 1.5 * scores["people"]
    assert scorer["score"](scene, out / "live")["idf1"] >= live
    assert score_run(out, scene / "gt")["tracks"]["IDF1"] == pytest.approx(scores["idf1"], abs=0.06)


def test_only_the_red_jackets_alert(scorer, tmp_path):
    scene = REFERENCE / "scenes" / "pets-split"
    alerted = Counter()
    for alert in crosscam.run(sorted(scene.glob("*.mp4")), out=tmp_path, alerts=RED).alerts:
        rows, truth = (track_rows(folder / f"{alert.camera}.txt") for folder in (tmp_path / "tracks", scene / "gt"))
        box, truth = rows[(rows[:, 0] == alert.frame) & (rows[:, 1] == alert.person)], truth[truth[:, 0] == alert.frame]
        alerted[truth[np.argmax(scorer["iou"](box, truth)), 1]] += 1
    assert alerted in ({10: 1}, {10: 1, 11: 1})
