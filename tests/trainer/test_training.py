"""The trainer's commands, on made-up data in the layout of the real sets."""

import csv
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from scipy.io import savemat

import crosscam
from crosscam.cli import main
from crosscam_engines.bundle import SHIPPED
from crosscam_engines.vocabulary import STANDARD, spans
from crosscam_trainer import loop
from crosscam_trainer.data.market import FIELDS, FOLDERS, read_market
from crosscam_trainer.data.people import Crop
from crosscam_trainer.data.peta import TRAINING_SETS, read_peta
from crosscam_trainer.evaluation import retrieval_scores
from crosscam_trainer.presets import PRESETS
from crosscam_trainer.tasks.apdr import ApdrTask

SMALL = {
    "detector": {"batch": 2, "side": 128, "large_side": 160},
    "apdr": {"people": 3, "crops_each": 2, "unlinked": 1},
    "jcm": {"batch": 6},
}


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content) if isinstance(content, str) else cv2.imwrite(str(path), content)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    clothes = [cv2.resize(rng.integers(256, size=(4, 2, 3), dtype=np.uint8), (64, 128)) for _ in range(4)]
    for folder in FOLDERS.values():
        for person, camera in np.ndindex(4, 2):
            put(
                root / "Market-1501-v15.09.15" / folder / f"000{person + 1}_c{camera + 1}s1_000001_00.jpg",
                clothes[person],
            )
        put(root / "Market-1501-v15.09.15" / folder / "Thumbs.db", "")
    table = {field: [1, 2, 1, 2] for field, _ in FIELDS.values()}
    table |= {"upred": [2, 1, 1, 1], "upblue": [1, 2, 2, 1], "downblack": [2] * 4}
    table["image_index"] = np.array(["0001", "0002", "0003", "0004"], object)
    savemat(
        root / "market_attribute.mat", {"market_attribute": {"train": table, "test": dict(reversed(table.items()))}}
    )
    for name in TRAINING_SETS:
        key, file = ("1.png", "1.png") if name == "CUHK" else ("1", "1_a.png")
        put(root / "PETA_dataset" / name / "archive" / file, clothes[0][::-1])
        tags = "upperBodyGrey upperBodyOrange personalLess30 carryingOther"
        put(root / "PETA_dataset" / name / "archive" / "Label.txt", f"{key} {tags}\r\n2 hairLong\r\n")

    photo, mask = np.zeros((2, 240, 320, 3), np.uint8)
    photo[20:220, 130:190], mask[20:220, 130:190] = 200, 1
    put(root / "PennFudanPed/PNGImages/a.png", photo)
    put(root / "PennFudanPed/PedMasks/a_mask.png", mask)
    for folder in ("voc", "Capston2-11/train", "Capston2-11/valid", "Capston2-11/test"):
        put(root / folder / "images/a.jpg", photo)
        put(root / folder / "labels/a.txt", "2 0.5 0.5 0.19 0.83\n")
    return root


@pytest.fixture
def train(data, monkeypatch):
    for kind, sizes in SMALL.items():
        preset = PRESETS[kind, "compact"]
        monkeypatch.setitem(PRESETS, (kind, "compact"), replace(preset, recipe=replace(preset.recipe, **sizes)))

    def command(kind, out, steps, start="shipped"):
        options = {"--data": data, "--out": out, "--steps": steps, "--start-from": start}
        options |= {"--teacher": SHIPPED / "apdr"} if kind == "apdr" else {}
        return main(["train", kind, *(str(word) for pair in options.items() for word in pair)])

    return command


def values(crop, name):
    return [
        value for value, possible in zip(STANDARD[name], crop.label[spans(STANDARD)[name]], strict=True) if possible
    ]


@pytest.mark.parametrize("split", ["train", "gallery"])
def test_market_labels_are_read_by_name(split, data):
    first, *_, last = read_market(data, split)
    assert [values(first, name) for name in ("upper_color", "sleeves", "hat")] == [["red"], ["long"], ["no"]]
    assert set(STANDARD["upper_color"]) - set(values(last, "upper_color")) == {"red", "blue"}


def test_peta_labels_keep_their_doubts(data):
    crops = read_peta(data)
    assert len(crops) == len(TRAINING_SETS)
    assert [values(crops[1], name) for name in ("upper_color", "age", "backpack", "bag")] == [
        ["gray", "orange"],
        ["teenager", "adult"],
        ["no"],
        ["yes", "no"],
    ]


@pytest.mark.parametrize(("kind", "option"), [("apdr", "reid"), ("jcm", "attributes"), ("detector", "detector")])
def test_fine_tuning_learns_and_gives_a_bundle_that_runs(kind, option, train, clip, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "STEPS_PER_CHECKPOINT", 10)
    assert train(kind, tmp_path, 30) == 0
    with (tmp_path / "losses.csv").open() as file:
        first, _, last = (sum(map(float, row[1:])) for row in list(csv.reader(file))[1:])
    assert last < first
    assert crosscam.run(clip, out=tmp_path / "out", **{option: tmp_path / "bundle"}).frames == {"clip": 28}


def test_a_killed_training_resumes_to_the_same_weights(train, data, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(loop, "STEPS_PER_CHECKPOINT", 2)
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
    torch.testing.assert_close(*(loop.averaged_weights(tmp_path / name) for name in ("whole", "broken")))


def test_missing_data_is_named(tmp_path, capsys):
    assert main(["eval", "apdr", "--data", str(tmp_path)]) == 1
    assert "bounding_box_test: no such folder" in capsys.readouterr().err


def test_eval_finds_identical_crops(data, capsys):
    assert main(["eval", "apdr", "--data", str(data)]) == 0
    assert [line.split()[-1] for line in capsys.readouterr().out.splitlines()] == ["100.0"] * 3


def test_retrieval_ignores_the_querys_own_camera():
    gallery = [
        Crop(None, person, camera, None) for person, camera in [("a", 1), (None, 2), ("a", 2), ("b", 1), ("a", 3)]
    ]
    scores = retrieval_scores(np.array([[5, 4, 3, 2, 1]]), [Crop(None, "a", 1, None)], gallery)
    assert scores == {"rank-1": 0, "rank-5": 100, "mAP": 50}
