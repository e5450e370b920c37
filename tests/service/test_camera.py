import numpy as np
import pytest

from crosscam.camera.camera import Camera
from crosscam.camera.observer import Observation, crop_qualities
from crosscam.identity.events import Events
from crosscam.identity.ledger import Ledger
from crosscam.output.spool import Spool
from crosscam.output.tracks import TrackLog
from crosscam.sightings import unpack
from support import look, track_rows


def observation(step, lefts, looks=None):
    """People 90 pixels tall, on every fifth frame of 25 a second."""
    boxes = np.array([(left, 10, left + 30, 100) for left in lefts], np.float32).reshape(-1, 4)
    embeddings = np.array([look(seed) for seed in looks or [0] * len(lefts)]).reshape(-1, 512)
    sure, crops = np.full(len(lefts), 0.9), [np.zeros((90, 30, 3), np.uint8)] * len(lefts)
    return Observation(5 * step + 1, step / 5, (640, 480), boxes, sure, sure, embeddings, crops)


@pytest.fixture
def described():
    return []


@pytest.fixture
def camera(described):
    def describe(crops):
        described.extend(crops)
        return np.ones((len(crops), 2))

    return Camera("hall", None, describe, 2)


def test_a_walker_is_one_tracklet_reported_each_second_and_described_a_few_times(camera, described):
    results = [camera.update(observation(step, [10 * step] * (step != 7))) for step in range(50)]
    sightings = [sighting for _, _, some in results for sighting in some] + camera.pause()
    assert {number for _, tracklets, _ in results for number in tracklets.values()} == {1}
    assert 10 <= len(sightings) <= 12
    assert len(described) == sightings[-1].described == 3
    assert (sightings[-1].start, sightings[-1].end, sightings[-1].frame) == (0, 9.8, 246)
    assert unpack(sightings[-1].embedding) == pytest.approx(49 * 0.9 * look(0), abs=1e-4)


@pytest.mark.parametrize(("looks", "tracklets"), [([1, 2], {2}), ([1, 1], range(4, 20))])
def test_tracklets_stay_pure_when_people_cross(looks, tracklets, camera):
    rows = {}
    for step in range(41):
        for row, number in camera.update(observation(step, [4 * step, 160 - 4 * step], looks)).tracklets.items():
            rows.setdefault(number, set()).add(row)
    assert all(len(own) == 1 for own in rows.values())
    assert len(rows) in tracklets


def test_a_tracklet_does_not_outlast_a_pause_in_the_video(camera):
    assert [camera.update(observation(step, [50])).tracklets[0] for step in (0, 5, 10, 3000)] == [1, 1, 1, 2]


def test_only_good_crops_are_worth_embedding():
    boxes = {
        (50, 50, 80, 140): True,
        (100, 50, 106, 68): False,  # small
        (200, 50, 230, 140): False,  # behind the next
        (203, 60, 236, 160): True,
        (0, 50, 12, 140): False,  # cut off at the side
        (300, 260, 340, 300): False,  # only head and shoulders
    }
    qualities = crop_qualities(np.array(list(boxes), np.float32), np.full(len(boxes), 0.9), 300, 400)
    assert list(qualities > 0) == list(boxes.values())


def test_track_files_fill_in_frames_and_keep_the_ids_of_the_time(tmp_path):
    ledger = Ledger()
    log = TrackLog("hall", ledger, Spool(tmp_path))
    for step in range(30):
        tracklets = {0: 1} if step < 10 else {0: 2} if 12 <= step < 15 else {0: 3} if step > 27 else {}
        log.add(observation(step, [5 * step]), tracklets)
    ledger.record(Events(0.5, {("hall", 1): 7}))
    ledger.record(Events(3.0, {("hall", 1): 4, ("hall", 2): 4, ("hall", 3): 4}))
    ledger.record(Events(60.0, merged={4: 2}))
    log.write(tmp_path / "final.txt", tmp_path / "live.txt")
    final, live = track_rows(tmp_path / "final.txt"), track_rows(tmp_path / "live.txt")
    assert list(final[:, 0]) == [*range(1, 72), *range(141, 147)]
    assert list(final[:, 2]) == list(final[:, 0] - 1)
    assert set(final[:, 1]) == {2}
    assert list(live[:, 1]) == [7] * 25 + [4] * 52


@pytest.mark.parametrize(("step", "sureness"), [(1, 0), (5, 0.9)])
def test_a_lone_box_counts_only_where_frames_are_too_far_apart_to_link(step, sureness, camera):
    camera.update(observation(0, [50]))
    lone = camera.update(observation(step, [400])).sightings[-1]
    assert (lone.tracklet, lone.sureness) == (2, pytest.approx(sureness))
