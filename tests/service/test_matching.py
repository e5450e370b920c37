"""The matcher and the rules, on a real Redis."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosscam.alerts.filters import Filter
from crosscam.alerts.rules import Rules
from crosscam.identity.ledger import Ledger
from crosscam.identity.matcher import Matcher
from crosscam.store.store import RunStore, connect
from crosscam_engines.arrays import unit
from crosscam_engines.vocabulary import STANDARD
from support import RED, look, sighting


class Site:
    def __init__(self, store):
        self.store, self.ledger, self.alerts = store, Ledger(), []
        self.matcher = Matcher(store.people, np.zeros(512, np.float32))
        self.rules = Rules({"red": Filter.parse(RED, STANDARD)}, STANDARD, self.ledger)

    def tell(self, now, *sightings):
        self.store.sightings.publish(sightings)
        with self.store.sightings.take() as taken:
            events = self.matcher.update(taken, now)
        self.ledger.record(events)
        self.alerts += self.rules.check(events)

    def who(self, camera, tracklet):
        person = self.ledger.person((camera, tracklet))
        assert person
        return person

    def stored(self):
        self.matcher.finish()
        return dict(self.store.people)


@pytest.fixture
def site(store):
    return Site(store)


def test_one_person_on_two_cameras_has_one_id_and_one_alert(site):
    site.tell(2, sighting("a", 1, 0, 2, look(1), upper_color="red"))
    site.tell(
        5, sighting("b", 1, 3, 5, look(1), upper_color="red"), sighting("b", 2, 3, 5, look(2), upper_color="blue")
    )
    assert site.who("a", 1) == site.who("b", 1) != site.who("b", 2)
    assert [(alert.person, alert.camera, alert.time, alert.frame) for alert in site.alerts] == [(1, "a", 2, 11)]


def test_twins_seen_at_once_are_two_people(site):
    site.tell(2, sighting("a", 1, 0, 2, look(1)), sighting("a", 2, 1, 2, look(1)))
    assert site.who("a", 1) != site.who("a", 2)


@pytest.mark.parametrize("away", [5, 60, 3600])
def test_someone_who_returns_is_found_again(away, site):
    site.tell(2, *(sighting("a", n, 0, 2, look(n)) for n in range(1, 20)))
    site.tell(2 + away)
    site.tell(4 + away, sighting("b", 1, 2 + away, 4 + away, look(7)))
    assert site.who("b", 1) == site.who("a", 7)
    assert [visit.camera for visit in site.stored()[site.who("a", 7)].visits] == ["a", "b"]


def test_a_wrong_join_is_undone(site):
    site.tell(2, sighting("a", 1, 0, 2, look(1)), sighting("b", 1, 0, 2, look(1)))
    site.tell(3, sighting("b", 1, 0, 3, look(2)))
    assert site.who("a", 1) != site.who("b", 1)
    assert site.ledger.person(("a", 1), at=2) == site.ledger.person(("b", 1), at=2)


def test_two_stored_people_who_turn_out_to_be_one_are_merged_with_their_alerts(site):
    front, back = unit(look(0) + 2.2 * look(1)), unit(look(0) + 2.2 * look(2))
    site.tell(2, sighting("a", 1, 0, 2, front, upper_color="red"), sighting("b", 1, 0, 2, back, upper_color="red"))
    site.tell(25)
    assert len(site.alerts) == len(dict(site.store.people)) == 2
    site.tell(26, *(sighting(camera, 1, 3, 26, unit(front + back), upper_color="red") for camera in "cdef"))
    assert site.who("a", 1) == site.who("b", 1) == site.who("c", 1) == 1
    assert (len(site.alerts), len(site.rules.standing()), list(site.stored())) == (2, 1, [1])
    assert site.store.people.nearest([back], 5) == [[1]]


def test_a_repeated_sighting_has_no_effect(site):
    for _ in range(3):
        site.tell(2, sighting("a", 1, 0, 2, look(1)))
    assert [profile.described for profile in site.stored().values()] == [3]


def test_unknown_raises_no_alert(site):
    site.tell(2, sighting("a", 1, 0, 2, look(1)))
    assert site.alerts == []


def test_sightings_leave_the_stream_once_handled(redis_url, site):
    site.tell(2, sighting("a", 1, 0, 2, look(1)))
    with connect(redis_url) as client:
        assert [client.xlen(key) for key in client.keys("*:sightings")] == [0]


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 400), st.integers(0, 40), st.integers(1, 2)), max_size=25)
)
def test_no_id_is_ever_in_two_places_on_one_camera(redis_url, visits):
    with connect(redis_url) as client:
        site = Site(RunStore(client, "fingerprint"))
        for now in range(0, 444, 4):
            site.tell(
                now,
                *(
                    sighting(camera, number, start, min(now, start + length), look(person))
                    for number, (camera, start, length, person) in enumerate(visits)
                    if start <= now < start + length + 4
                ),
            )
        assert set(site.stored()) == {site.who(visit[0], number) for number, visit in enumerate(visits)}
        site.store.close()
    for (m, a), (n, b) in combinations(enumerate(visits), 2):
        if a[0] == b[0] and a[1] <= b[1] + b[2] and b[1] <= a[1] + a[2]:
            assert site.who(a[0], m) != site.who(b[0], n)
