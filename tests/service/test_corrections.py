"""An operator's merges, splits and erasures."""

import pytest
from msgspec.structs import replace

from crosscam.identity.orders import Erase, Merge, Moment, Split
from crosscam.sightings import Portrait
from crosscam_engines.arrays import unit
from matched import SETTLED, Matched
from support import look, sighting


@pytest.fixture
def site(store):
    return Matched(store)


def listed(site):
    return {id: person.cameras for id, person in site.store.people.scan()}


@pytest.mark.parametrize("now", [3, SETTLED], ids=["in view", "stored"])
def test_two_who_are_merged_stay_one_in_either_of_their_looks(now, site):
    site.tell(2, sighting("a", 1, 0, 2, look(1), upper_color="red"), sighting("b", 1, 0, 2, look(2), upper_color="red"))
    site.tell(now)
    assert [alert.superseded for alert in site.order(now, Merge(2, 1)).corrected] == [True]
    site.restart()
    if now < SETTLED:
        site.tell(4, sighting("a", 1, 0, 4, look(1)), sighting("b", 1, 0, 4, look(2)))
    for start, camera, who in ((5000, "c", 1), (9000, "d", 2)):
        site.tell(start)
        site.tell(start + 2, sighting(camera, 1, start, start + 2, look(who)))
    assert (listed(site), len(site.standing()), site.store.person(2).id) == ({1: ["a", "b", "c", "d"]}, 1, 1)


@pytest.mark.parametrize("now", [3, SETTLED], ids=["in view", "stored"])
def test_two_who_are_split_stay_apart_and_the_alert_goes_with_its_view(now, site):
    twin = unit(look(1) + 0.4 * look(2))
    site.tell(1, sighting("b", 1, 0, 1, twin, upper_color="red"))
    site.tell(2, sighting("a", 1, 0, 2, look(1), upper_color="blue"))
    site.tell(now)
    assert listed(site) == {1: ["b", "a"]}
    site.order(now, Split(1, [Moment("b", 0.5)]))
    site.restart()
    site.tell(now + 1, sighting("a", 1, 0, now + 1, look(1)), sighting("b", now // SETTLED + 1, now, now + 1, twin))
    site.tell(now + 9, sighting("c", 1, now + 7, now + 9, twin))
    assert listed(site) == {1: ["a"], 2: ["b", "c"]}
    assert [(alert.person, alert.camera) for alert in site.standing()] == [(2, "b")]


@pytest.mark.parametrize(
    "order", [Split(1, [Moment("a", 1)]), Split(1, [Moment("b", 1)]), Merge(1, 9), Erase(9, [], [])]
)
def test_an_order_that_cannot_be_carried_out_changes_nothing(order, site):
    site.tell(2, sighting("a", 1, 0, 2, look(1)))
    events = site.order(3, order).events
    assert (events.settled, events.people, listed(site), site.matching.obey(3)) == ([], [], {1: ["a"]}, None)


def test_someone_erased_while_in_view_comes_back_as_a_new_person_without_their_past(site):
    site.tell(2, first := sighting("a", 1, 0, 2, look(1), upper_color="red"))
    site.order(2, Erase(1, [], []))
    site.tell(3, first)
    assert (listed(site), site.standing()) == ({}, [])
    site.tell(4, replace(sighting("a", 1, 0, 4, look(1)), portrait=Portrait("a", 1.5, 1, b"before")))
    whole = site.gallery.whole(2)
    assert (site.store.person(1), whole.visits[0].start, whole.portraits) == (None, pytest.approx(2, abs=0.01), [])
