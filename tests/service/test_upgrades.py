"""What each release stored: three people, one of them still open, an alert, and a waiting sighting."""

from pathlib import Path

import msgspec
import pytest

from crosscam.search.library import Library
from crosscam.store.settings import Settings
from matched import Matched
from support import look, sighting

DUMPS = sorted((Path(__file__).parents[1] / "stored").glob("redis-*.msgpack"))


@pytest.fixture(params=DUMPS, ids=lambda path: path.stem)
def site(store, request):
    for key, dump in msgspec.msgpack.decode(request.param.read_bytes()).items():
        store.client.restore(store.key(key.removeprefix("crosscam:v1:site:")), 0, dump)
    return Matched(store, Settings(store).site)


def test_it_opens_whole(site):
    assert (site.site.cameras["b"].fps, site.site.alerts["red"].webhook) == (5, "http://127.0.0.1:9/hook")
    before = dict(site.store.people.scan())
    site.matching.sweep(41)
    assert dict(site.store.people.scan()) == before
    with Library(site.store).current() as (catalogue,):
        assert sorted(catalogue.rows) == [1, 2, 3]
    red = site.gallery.whole(site.standing()[0].person)
    assert [(visit.start, visit.end, visit.place) for visit in red.visits] == [(0, 2, "a"), (10, 12, "b")]
    assert ([crop.camera for crop in red.portraits], red.described) in ((["a", "b"], 6), (["b", "a"], 6))
    assert red.weight == pytest.approx(2 * 5**0.5)
    assert red.look @ look(1) / red.weight > 0.95


def test_its_people_are_found_again_and_do_not_alert_again(site):
    site.tell(52, sighting("a", 9, 50, 52, look(1), upper_color="red"), sighting("a", 8, 50, 52, look(3)))
    (alert,) = site.standing()
    assert (site.who("a", 9), site.who("a", 8), site.who("a", 3), site.alerts) == (alert.person, 3, 4, [])
    assert len(site.stored()) == 4
