"""The readers of data sets, and of users' own spreadsheets."""

import numpy as np
import pytest
import torch

from crosscam_engines.errors import CrosscamError
from crosscam_engines.vocabulary import COLORS
from crosscam_trainer.data.augment import vary_crops
from crosscam_trainer.data.batches import DeviceCrops
from crosscam_trainer.data.people import People
from crosscam_trainer.data.sets import read_set
from made_up import clothes, put

CLEAN = "person,Hi-vis vest,team\n007,yes,Café\n2,no,north\nRenée,,north\n"


@pytest.mark.parametrize("name", ["market", "duke"])
@pytest.mark.parametrize("split", ["train", "gallery"])
def test_labels_are_read_by_name(name, split, data):
    first, *_, last = read_set(name, data, split).crops
    assert (first.person, first.camera, last.person, last.camera) == (f"{name}/0001", 1, f"{name}/0004", 2)
    assert [first.label[key] for key in ("upper_color", "gender", "hat")] == [["red"], ["male"], ["no"]]
    assert set(COLORS) - set(last.label["upper_color"]) == {"red", "blue"}


def test_peta_labels_keep_their_doubts(data):
    label = read_set("market+peta", data, "train").crops[-1].label
    assert [label[name] for name in ("upper_color", "age", "backpack", "bag")] == [
        ["gray", "orange"],
        ["teenager", "adult"],
        ["no"],
        [],
    ]


def test_the_shipped_models_data_holds_no_test_set(data):
    folders = {part for crop in read_set("market+peta", data, "train").crops for part in crop.path.parts}
    assert folders.isdisjoint({"VIPeR", "PRID", "CAVIAR4REID", "TownCentre", "query", "bounding_box_test"})


@pytest.mark.parametrize("seed", range(3))
def test_petas_protocol_halves_the_people(seed, data):
    train, query, gallery = (read_set("peta", data, split, seed).crops for split in ("train", "query", "gallery"))
    learned, asked = {crop.person for crop in train}, [crop.person for crop in query]
    assert len(learned) == len(asked) == len(set(asked)) == 12
    assert learned.isdisjoint(asked)
    assert {crop.person for crop in gallery} == set(asked)
    assert len({crop.path for crop in train + query + gallery}) == len(train + query + gallery) == 48


def test_crops_on_the_device_are_only_mirrored_and_shifted(data):
    people = People(read_set("market", data, "train").crops, {}, 128, 64)
    batch = DeviceCrops(people, shift=0)(np.zeros(20, int), np.random.default_rng(0))
    plain = torch.from_numpy(people.images[0])
    assert {(torch.equal(crop, plain), torch.equal(crop, plain.flip(1))) for crop in batch} == {(1, 0), (0, 1)}


def own(folder, table):
    for number, person in enumerate(("007", "2", "Renée")):
        put(folder / person / "a.png", clothes(number))
    (folder / "people.csv").write_bytes(table)
    found = read_set("own", folder, "train")
    return found.vocabulary, {crop.person: crop.label for crop in found.crops}


@pytest.mark.parametrize(
    "table",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").replace("\n", "\r\n").encode(),
        CLEAN.replace("007", "7").replace("yes", "TRUE").replace(",no,", ",FALSE,").encode(),
        CLEAN.replace(",,", ", n/a ,").replace("north", " North").encode(),
        f"Our staff,,\n,,\n{CLEAN},,\n".encode(),
    ],
)
def test_any_spreadsheets_csv_gives_the_same_labels(table, tmp_path):
    assert own(tmp_path, table) == (
        {"hi_vis_vest": ("no", "yes"), "team": ("café", "north")},
        {
            "007": {"hi_vis_vest": ["yes"], "team": ["café"]},
            "2": {"hi_vis_vest": ["no"], "team": ["north"]},
            "Renée": {"team": ["north"]},
        },
    )


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("name,vest\n2,yes\n", "a column called person"),
        ("person,vest\n3,yes\n", "line 2: the person '3' has no folder"),
        ("person,vest\n2,yes\n2,no\n", "line 3: the person '2' already has another row"),
        ("person,vest,Vest\n2,yes,no\n", "the name vest is taken"),
        ("person,vest\n2,yes,no\n", "'no' is in a column with no name"),
    ],
)
def test_an_ambiguous_csv_names_the_cause(table, cause, tmp_path):
    with pytest.raises(CrosscamError, match=cause):
        own(tmp_path, table.encode())


@pytest.mark.parametrize("seed", range(5))
def test_augmentation_is_seeded_and_leaves_the_data_as_it_was(seed):
    crops = np.random.default_rng(seed).integers(256, size=(12, 128, 64, 3), dtype=np.uint8)
    before = crops.copy()
    first, second = (vary_crops(crops, np.random.default_rng(seed), light=1, occluded=0.3, harsh=1) for _ in range(2))
    np.testing.assert_array_equal(first, second, strict=True)
    np.testing.assert_array_equal(crops, before)
    assert (first != crops).any((1, 2, 3)).all()
