import cv2
import numpy as np
import pytest

import crosscam
from crosscam.cli import main
from crosscam_engines.vocabulary import STANDARD
from support import WEST_EAST, json_lines, read_pictures, track_rows


@pytest.fixture
def crops(demo, tmp_path):
    """Two crops of the person in red, one of someone else, and files that are no images."""
    red = json_lines(demo[0] / "alerts.jsonl")[0]["person"]
    pictures, rows = read_pictures(WEST_EAST[1]), track_rows(demo[0] / "tracks" / "east.txt")
    own, others = rows[rows[:, 1] == red], rows[rows[:, 1] != red]
    chosen = {"a red é.png": own[20], "b red.JPG": own[40], "c other.bmp": others[others[:, 6].argmax()]}
    (folder := tmp_path / "crops").mkdir()
    for name, row in chosen.items():
        frame, _, left, top, width, height = row[:6].astype(int)
        cv2.imwrite(str(folder / name), pictures[frame - 1][top : top + height, left : left + width, ::-1])
    for name in ("Thumbs.db", "broken.jpg", "._a.png"):
        (folder / name).write_text("no image")
    (folder / "folder.png").mkdir()
    return folder


def test_describe_writes_plain_arrays(crops, tmp_path):
    assert main(["describe", str(crops), "--out", str(tmp_path / "new" / "crops.npz")]) == 0
    arrays = np.load(tmp_path / "new" / "crops.npz", allow_pickle=False)
    assert set(arrays) == {"names", "embeddings", *STANDARD, *(f"{name}_confidence" for name in STANDARD)}
    assert list(arrays["names"]) == ["a red é.png", "b red.JPG", "c other.bmp"]
    assert [color == "red" for color in arrays["upper_color"]] == [True, True, False]
    likeness = arrays["embeddings"] @ arrays["embeddings"][0]
    assert likeness[0] == pytest.approx(1, abs=1e-4)
    assert likeness[1] > likeness[2] + 0.1


@pytest.mark.parametrize("change", [lambda crop: crop // 12, lambda crop: crop[..., 0], lambda crop: crop[::8, ::8]])
def test_dark_grey_and_tiny_crops_get_no_confident_colour(change, crops):
    cv2.imwrite(str(crops / "z.png"), change(cv2.imread(str(crops / "b red.JPG"))))
    arrays = crosscam.describe(crops)
    assert arrays["upper_color"][-1] in STANDARD["upper_color"]
    assert arrays["upper_color_confidence"][-1] < 0.2


def test_an_empty_folder_gives_empty_arrays(tmp_path):
    arrays = crosscam.describe(tmp_path, out=tmp_path / "none.npz")
    assert (arrays["names"].dtype.kind, arrays["embeddings"].shape, arrays["hat"].shape) == ("U", (0, 512), (0,))


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(crosscam.CrosscamError, match="gone: no such folder"):
        crosscam.describe(tmp_path / "gone")
