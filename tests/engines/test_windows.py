import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from crosscam_engines.arrays import shared_area
from crosscam_engines.windows import Window, pack

SPANS = st.tuples(st.integers(0, 900), st.integers(1, 900))
WINDOWS = st.builds(lambda x, y, scale: Window(x[0], y[0], sum(x), sum(y), scale), SPANS, SPANS, st.floats(0.1, 2))


@given(st.lists(WINDOWS, max_size=12), st.sampled_from([(416, 416), (640, 1024)]))
def test_sheets_hold_all_of_each_window_without_overlap(windows, largest):
    wanted, covered = np.zeros((2, 1800, 1800), bool)
    for left, top, right, bottom, _ in windows:
        wanted[top:bottom, left:right] = True
    for sheet in pack(windows, largest):
        boxes = np.array([(x, y, x + tile.size[1], y + tile.size[0]) for tile, x, y in sheet.places])
        assert (boxes[:, 2:] <= (sheet.width, sheet.height)).all()
        assert (sheet.height <= largest[0], sheet.width <= largest[1], sheet.height % 32, sheet.width % 32) == (
            1,
            1,
            0,
            0,
        )
        assert np.count_nonzero(shared_area(boxes, boxes)) == len(boxes)
        for (left, top, right, bottom, _), _, _ in sheet.places:
            covered[top:bottom, left:right] = True
    assert np.array_equal(wanted, covered)


def test_a_box_comes_back_where_it_was_and_says_if_the_window_cut_it():
    (sheet,) = pack([Window(100, 0, 300, 200, 0.5)], (1024, 1024))
    (found,) = sheet.read(np.array([[10, 0, 30, 60, 0.9], [90, 20, 104, 80, 0.8]]), 480, 640)
    assert found.tolist() == [[120, 0, 160, 120, 0.9, False], [280, 40, 300, 160, 0.8, True]]
