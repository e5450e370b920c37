"""What the matcher learns of a site: links, floors and clocks."""

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from crosscam.identity.chart import chart
from crosscam.identity.profile import MAX_VIEWS
from crosscam.identity.visits import MAX_VISITS
from crosscam.site.settings import CameraSettings, LinkSettings, Site
from crosscam_engines.arrays import unit
from matched import Matched
from support import look, sighting

CAMERAS = {name: CameraSettings("-") for name in "abc"}
A_TO_B = np.array([[-0.8, 0.2, 560], [0.1, -0.5, 520], [0, 0.0004, 1]])


def links(site):
    return {(one.source, one.target): one for one in chart(site.site, site.store.ways.all(), site.store.floors.all())}


def like(seed, cosine):
    return cosine * look(seed) + (1 - cosine**2) ** 0.5 * look(10_000 + seed)


def passes(site, who, start, target="b", gap=30, cosine=1.0):
    """From the right of camera a to the left of another. Gives whether they kept their id."""
    left = sighting("a", who, start, start + 8, look(who))
    site.tell(start + 8, replace(left, size=(640, 480), last_box=(610, 200, 640, 290)))
    came = sighting(target, who, start + 8 + gap, start + 16 + gap, like(who, cosine))
    site.tell(max(came.end, left.end), replace(came, size=(640, 480), first_box=(0, 200, 30, 290)))
    return site.who("a", who) == site.who(target, who)


@pytest.fixture
def trodden(store):
    site = Matched(store, Site(CAMERAS))
    assert all(passes(site, who, 100 * who) for who in range(1, 31))
    site.tell(3400)
    site.restart()
    return site


def test_the_way_is_learned_and_survives_a_restart(trodden):
    ((pair, link),) = links(trodden).items()
    assert (pair, link.passages, link.overlap, link.seconds) == (("a", "b"), 30, False, (20, 40))
    assert (link.exit, link.entrance) == ("right", "left")


def test_a_doubtful_likeness_is_enough_only_on_the_usual_way_and_time(trodden):
    attempts = [(40, 4000, "b", 30), (41, 5000, "b", 400), (42, 6000, "c", 30)]
    assert [passes(trodden, *attempt, cosine=0.37) for attempt in attempts] == [True, False, False]


def test_nobody_is_in_two_places_that_do_not_overlap_but_clocks_may_differ(trodden):
    assert [passes(trodden, who, 100 * who, gap=gap) for who, gap in ((40, -7), (41, -2))] == [False, True]


@pytest.mark.parametrize(
    ("link", "gap", "joined"),
    [
        ({"overlap": False}, -7, False),
        ({"overlap": True}, -7, True),
        ({"seconds": (20, 60)}, 5, False),
        ({"seconds": (20, 60)}, 25, True),
    ],
)
def test_the_site_file_overrides_it(link, gap, joined, trodden):
    trodden.site = Site(CAMERAS, links=[LinkSettings(("b", "a"), **link)])
    trodden.restart()
    assert (passes(trodden, 40, 4000, gap=gap), links(trodden)["a", "b"].given) == (joined, True)


def feet(who, camera, lag):
    def at(time):
        angle = (0.35 + 0.07 * who) * (time - lag * (camera == "b")) + 2 * who
        point = np.array([[[320 + (90 + 35 * who) * np.cos(angle), 300 + 110 * np.sin(1.3 * angle)]]])
        return (cv2.perspectiveTransform(point, A_TO_B) if camera == "b" else point)[0, 0] / (640, 480)

    return at


def stroll(site, start, end, looks, lag):
    for now in range(start + 1, end + 1):
        tracklets = [(camera, who) for camera in "ab" for who in range(3)]
        site.tell(
            now, *(sighting(c, start + who, start, now, looks(c, who), feet(who, c, lag)) for c, who in tracklets)
        )
    return [site.who("a", start + who) == site.who("b", start + who) for who in range(3)]


@pytest.mark.parametrize("lag", [0, 1.6, -2])
@pytest.mark.parametrize("given", [False, True])
def test_the_floor_tells_apart_those_in_uniform(given, lag, store):
    grounds = {"a": A_TO_B, "b": np.eye(3)} if given else {}
    cameras = CAMERAS | {name: CameraSettings("-", ground=tuple(map(tuple, one))) for name, one in grounds.items()}
    site = Matched(store, Site(cameras))
    assert stroll(site, 0, 30, lambda _, who: look(who), lag) == [True] * 3
    site.restart()
    assert (links(site)["a", "b"].overlap, links(site)["a", "b"].clock_lag) == (True, pytest.approx(lag, abs=0.21))

    def uniform(camera, who):
        """By looks alone, each would be taken for the next."""
        return unit(look(7) + 0.6 * look(20 + (who + (camera == "b")) % 3))

    assert stroll(site, 200, 206, uniform, lag) == [True] * 3


def test_what_is_stored_of_someone_who_is_always_there_is_bounded(store):
    site = Matched(store)
    for hour in range(20):
        starts = range(3600 * hour, 3600 * hour + 3000, 30)
        site.tell(3600 * hour + 3000, *(sighting("a", start, start, start + 5, look(1)) for start in starts))
    (profile,) = site.stored().values()
    assert len(profile.views) == MAX_VIEWS
    assert len(profile.visits) <= MAX_VIEWS * MAX_VISITS
    assert (profile.visits[0].start, profile.last_visit.end, profile.described) == (0, 3600 * 19 + 2975, 6000)


def test_a_faint_thing_that_never_moves_is_nobody_but_someone_who_stands_is(store):
    site = Matched(store)
    site.tell(2, sighting("a", 1, 0, 2, look(1)))
    still = [(2, look(1), 0.5), (3, look(3), 0.5), (4, look(4), 0.8)]
    site.tell(60, *(replace(sighting("a", n, 3, 60, one), moved=False, sureness=sure) for n, one, sure in still))
    assert [site.ledger.person(("a", number)) for number in (1, 2, 3, 4)] == [1, 1, None, 2]


def test_short_tracklets_do_not_make_overlapping_cameras_seem_apart(store):
    site = Matched(store, Site(CAMERAS))
    for start in range(0, 120, 2):
        pieces = (
            sighting("a", start, start, start + 1.7, look(1)),
            sighting("b", start, start + 0.3, start + 2, look(1)),
        )
        site.tell(start + 2, *pieces)
    assert (links(site)["a", "b"].overlap, len(site.store.people)) == (True, 1)
