"""The trainer's commands, on made-up data in the layout of the real sets."""

import csv
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

import crosscam
from crosscam.cli import main
from crosscam_engines.bundle import SHIPPED, Bundle
from crosscam_engines.nets.stored import load_net
from crosscam_engines.vocabulary import STANDARD
from crosscam_trainer import loop
from crosscam_trainer.presets import PRESETS
from crosscam_trainer.tasks.apdr import ApdrTask
from made_up import put
from support import RED, WEST_EAST, json_lines, read_pictures, track_rows

SMALL = {
    "detector": {"batch": 2, "side": 128, "large_side": 160},
    "apdr": {"people": 3, "crops_each": 2, "unlinked": 1, "invented": 1},
    "jcm": {"batch": 8},
}


@pytest.fixture
def train(data, monkeypatch):
    for kind, sizes in SMALL.items():
        preset = PRESETS[kind, "compact"]
        monkeypatch.setitem(PRESETS, (kind, "compact"), replace(preset, recipe=replace(preset.recipe, **sizes)))

    def command(kind, out, steps, **options):
        options = {"data": data, "out": out, "steps": steps, "start-from": "shipped"} | options
        options |= {"teacher": SHIPPED / "apdr"} if kind == "apdr" else {}
        return main(["train", kind, *(f"--{name}={value}" for name, value in options.items())])

    return command


@pytest.mark.parametrize(("kind", "option"), [("apdr", "reid"), ("jcm", "attributes"), ("detector", "detector")])
def test_fine_tuning_learns_and_gives_a_bundle_that_runs(kind, option, train, clip, tmp_path, monkeypatch):
    monkeypatch.setitem(loop.STEPS_PER_CHECKPOINT, loop.best_device().type, 10)
    assert train(kind, tmp_path, 30) == 0
    with (tmp_path / "losses.csv").open() as file:
        first, _, last = (sum(map(float, row[1:])) for row in list(csv.reader(file))[1:])
    assert last < first
    assert cv2.imread(str(tmp_path / "losses.png")).std() > 0
    assert crosscam.run(clip, out=tmp_path / "out", **{option: tmp_path / "bundle"}).frames == {"clip": 28}


def test_a_killed_training_resumes_to_the_same_weights(train, data, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(loop.STEPS_PER_CHECKPOINT, loop.best_device().type, 2)
    losses = ApdrTask.losses

    def killed_half_way(self, rng, progress):
        if progress >= 0.5:
            raise KeyboardInterrupt
        return losses(self, rng, progress)

    assert train("apdr", tmp_path / "whole", 6) == 0
    with monkeypatch.context() as patch:
        patch.setattr(ApdrTask, "losses", killed_half_way)
        assert train("apdr", tmp_path / "broken", 6) == 130
    assert main(["export", str(tmp_path / "broken"), "--data", str(data)]) == 0
    assert train("apdr", tmp_path / "broken", 7) == 1
    assert "holds another training" in capsys.readouterr().err
    assert train("apdr", tmp_path / "broken", 6) == 0
    weights = (torch.load(tmp_path / name / loop.CHECKPOINT)["average"] for name in ("whole", "broken"))
    torch.testing.assert_close(*weights)


def test_an_attribute_can_be_left_out_and_identity_features_are_scored(train, data, tmp_path, capsys):
    assert train("jcm", tmp_path, 2, without="Hat", set="duke") == 0
    assert set(Bundle.open(tmp_path / "bundle", "jcm").manifest.vocabulary) == {*STANDARD} - {"hat"} | {
        "upper_length",
        "boots",
        "shoes",
    }
    assert main(["eval", "jcm", "--training", str(tmp_path), "--data", str(data), "--rerank"]) == 0
    printed = capsys.readouterr().out
    assert all(row in printed for row in ("\nboots", "\nduke 6,144-d ", "\nduke 128-d, re-ranked"))


def test_a_users_own_attribute_works_in_alerts_and_the_shipped_ones_stay(train, demo, tmp_path):
    """The person in the red jacket stands in for those who wear a vest."""
    red = json_lines(demo[0] / "alerts.jsonl")[0]["person"]
    pictures, rows = read_pictures(WEST_EAST[0]), track_rows(demo[0] / "tracks" / "west.txt").astype(int)
    for frame, person, left, top, width, height in rows[::3, :6]:
        crop = pictures[frame - 1][top : top + height, left : left + width, ::-1]
        put(tmp_path / "staff" / str(person) / f"{frame}.png", crop)
    answers = "".join(f"{person};{'Yes' if person == red else 'No'}\n" for person in np.unique(rows[::3, 1]))
    put(tmp_path / "staff" / "staff.csv", f"Person;Hi-vis vest\n{answers}")
    assert train("jcm", tmp_path / "job", 120, data=tmp_path / "staff", set="own") == 0

    rules = [RED, "hi_vis_vest=yes"]
    result = crosscam.run(WEST_EAST, out=tmp_path / "out", alerts=rules, attributes=tmp_path / "job" / "bundle")
    assert sorted((alert.rule, alert.person) for alert in result.alerts) == [(rule, red) for rule in sorted(rules)]
    assert "hi_vis_vest" in result.people[0].attributes


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("jcm", {"without": "cape"}, "no attribute cape; there are upper_color"),
        ("apdr", {"variant": "best"}, "it has baseline, triplet"),
        ("apdr", {"start-from": SHIPPED / "detector"}, "not a bundle of apdr's compact preset"),
        ("jcm", {"rate": 0}, "must be above 0"),
    ],
)
def test_a_bad_request_names_the_cause(kind, options, cause, train, tmp_path, capsys):
    assert train(kind, tmp_path, 2, **options) == 1
    assert cause in capsys.readouterr().err


def test_masks_are_drawn_over_crops(pictures, tmp_path):
    put(tmp_path / "crop.png", pictures[0][100:228, 100:164])
    assert main(["masks", str(tmp_path / "crop.png"), "--out", str(tmp_path / "masks.png")]) == 0
    height, width = cv2.imread(str(tmp_path / "masks.png")).shape[:2]
    assert width > 3 * height  # eight masks in a row


def test_jcm_learns_from_a_teacher(train, tmp_path, monkeypatch):
    monkeypatch.setitem(loop.STEPS_PER_CHECKPOINT, loop.best_device().type, 10)
    assert train("jcm", tmp_path, 30, teacher=SHIPPED / "apdr") == 0
    with (tmp_path / "losses.csv").open() as file:
        first, _, last = (float(row["teacher"]) for row in csv.DictReader(file))
    assert last < first


def test_export_averages_weights(train, data, tmp_path):
    def weights(folder):
        return load_net(Bundle.open(folder, "detector")).outputs[0].bias.detach().numpy()

    assert train("detector", tmp_path, 5, rate=0.01) == 0
    own, shipped = weights(tmp_path / "bundle"), weights(None)
    assert main(["export", str(tmp_path), "--data", str(data), "--mean-with", str(SHIPPED / "detector")]) == 0
    assert abs(own - shipped).max() > 1e-3
    assert weights(tmp_path / "bundle") == pytest.approx((own + shipped) / 2, abs=1e-5)
