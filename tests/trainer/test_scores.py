"""`eval`'s scores, against scikit-learn's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, average_precision_score, f1_score

from crosscam.cli import main
from crosscam_engines.arrays import unit
from crosscam_trainer.data.people import Crop
from crosscam_trainer.metrics import attribute_scores, retrieval_scores
from crosscam_trainer.reranking import reranked

SEEDS = st.integers(0, 1000)


def crops(*pairs):
    return [Crop(None, person, camera) for person, camera in pairs]


def test_retrieval_ignores_the_querys_own_camera():
    gallery = crops(("a", 1), (None, 2), ("a", 2), ("b", 1), ("a", 3))
    scores = retrieval_scores(np.array([[5, 4, 3, 2, 1]]), crops(("a", 1)), gallery)
    assert scores == {"rank-1": 0, "rank-5": 100, "rank-10": 100, "mAP": 50}


@given(SEEDS)
def test_mean_average_precision(seed):
    likeness, people = np.random.default_rng(seed).random((3, 30)), np.array(list("abc" * 10))
    scores = retrieval_scores(likeness, crops(*((p, 1) for p in "abc")), crops(*((p, 2) for p in people)))
    expected = [average_precision_score(people == person, row) for person, row in zip("abc", likeness, strict=True)]
    assert scores["mAP"] == pytest.approx(100 * np.mean(expected))


@given(SEEDS)
def test_attribute_scores_count_colours_that_the_labels_lack_as_other(seed):
    rng, said_in, labelled_in = np.random.default_rng(seed), ("red", "blue", "pink", "other"), ("red", "blue", "other")
    chances, true = rng.random((60, 4)), np.array(labelled_in * 20)
    labelled = [Crop(None, None, 1, {"upper_color": [value]}) for value in true]
    table = attribute_scores(chances, {"upper_color": said_in}, labelled, {"upper_color": labelled_in})
    said = np.array(["red", "blue", "other", "other"])[chances.argmax(1)]
    expected = {
        "accuracy": accuracy_score(true, said),
        "yes/no": np.mean([accuracy_score(true == color, said == color) for color in ("red", "blue")]),
        "macro-F1": f1_score(true, said, average="macro"),
        "commonest": 1 / 3,
    }
    assert table["upper_color"] == pytest.approx({name: 100 * score for name, score in expected.items()})
    assert table["upper_color=red"]["macro-F1"] == pytest.approx(100 * f1_score(true == "red", said == "red"))


def test_re_ranking_finds_more_of_each_person():
    rng, people = np.random.default_rng(0), np.tile(np.arange(20), 21)
    looks = unit(rng.normal(size=(20, 32))[people] + 1.3 * rng.normal(size=(420, 32)))
    queries, gallery = crops(*((f"p{p}", 1) for p in people[:20])), crops(*((f"p{p}", 2) for p in people[20:]))
    plain, better = (
        retrieval_scores(likeness, queries, gallery)["mAP"]
        for likeness in (looks[:20] @ looks[20:].T, reranked(looks[:20], looks[20:]))
    )
    assert better > plain + 5


def test_eval_finds_identical_crops(data, capsys):
    assert main(["eval", "apdr", "--data", str(data)]) == 0
    assert capsys.readouterr().out.splitlines()[1].split() == ["market", *["100.0"] * 4]


def test_missing_data_is_named(tmp_path, capsys):
    assert main(["eval", "apdr", "--data", str(tmp_path)]) == 1
    assert "bounding_box_test: no such folder" in capsys.readouterr().err
