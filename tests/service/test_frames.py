import threading
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crosscam.camera.pace import Pace
from crosscam.runtime.threads import ordered_map
from crosscam.video.frames import Clock, Frame, worth_detecting
from crosscam.video.mixing import Mixer
from crosscam.video.source import Source
from support import wait_until


def frames(camera, fps, count):
    return (Frame(camera, index + 1, round(index / fps, 3), None) for index in range(count))


@given(st.lists(st.none() | st.floats(-1e6, 1e6), min_size=1))
def test_time_starts_at_zero_and_never_runs_backwards(stamps):
    clock = Clock(0.04)
    times = [clock.tick(stamp) for stamp in stamps]
    assert times[0] == 0
    assert all(earlier <= later for earlier, later in pairwise(times))


def test_time_carries_on_after_a_reset():
    clock = Clock(0.1)
    assert [clock.tick(stamp) for stamp in (50, 50.1, 50.5, 0, 0.3)] == [0, 0.1, 0.5, 0.6, 0.9]


@pytest.mark.parametrize(("fps", "numbers"), [(25, [1, 6, 11, 12]), (30, [1, 7, 12]), (3, [*range(1, 13), 12])])
def test_a_few_frames_a_second_and_the_last_are_looked_at(fps, numbers):
    assert [frame.number for frame in worth_detecting(frames("a", fps, 12))] == numbers


@pytest.mark.parametrize(
    ("people", "wanted", "passed_over"),
    [
        ("000000000000", False, []),
        ("111111111111", False, [6, 8, 10]),
        ("111111111111", True, []),
        ("111111122222", False, [6]),
        ("222222211222", False, [6, 10]),
    ],
)
def test_frames_are_passed_over_only_while_nobody_is_new(people, wanted, passed_over):
    pace, skipped = Pace(), []
    for number, count in enumerate(people):
        if pace.due(number / 5, wanted):
            pace.note(number / 5, int(count))
            assert not pace.due(number / 5, True)
        else:
            skipped.append(number)
    assert skipped == passed_over


def test_a_live_camera_drops_old_frames_and_counts_them():
    class Flood(Source):
        live = True

        def _frames(self):
            yield from frames(self.camera, 5, 100)
            self.frames_read = 100

    source = Flood("a", "rtsp://127.0.0.1")
    mixer, numbers = Mixer([source], threading.Event()), []
    for frame in mixer.frames():
        numbers.append(frame.number)
        wait_until(lambda: source.frames_read)
    assert numbers[-1] == 100
    assert len(numbers) <= 2
    assert len(numbers) + mixer.dropped["a"] == 100


def test_parallel_work_keeps_its_order_and_its_errors():
    assert list(ordered_map(abs, range(0, -50, -1))) == [(-n, n) for n in range(50)]
    with pytest.raises(ZeroDivisionError):
        list(ordered_map(lambda n: 1 / n, range(-50, 50)))
    with pytest.raises(ZeroDivisionError):
        list(ordered_map(abs, (1 / n for n in range(-50, 50))))
