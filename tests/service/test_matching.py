"""The matcher and the rules, on a real Redis."""

from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosscam.identity.blocks import BLOCK
from crosscam.identity.visits import Visit
from crosscam.site.settings import RuleSettings, Site
from crosscam.store.connection import connect
from crosscam.store.site import RunStore
from crosscam_engines.arrays import unit
from matched import SETTLED, Matched
from support import GENERATION, RED, look, sighting


@pytest.fixture
def site(store):
    return Matched(store)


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
    assert [visit.place for visit in site.stored()[site.who("a", 7)].visits] == ["a", "b"]


def test_a_crowd_too_large_for_one_block_is_matched_as_well(site):
    crowd = range(BLOCK + 50)
    site.tell(2, *(sighting(f"a{n % 9}", n, 0, 2, look(n)) for n in crowd))
    site.tell(30)
    site.tell(32, *(sighting(f"{side}{n % 9}", n, 30, 32, look(n)) for n in crowd for side in "bc"))
    found = [{site.who(f"{side}{n % 9}", n) for side in "abc"} for n in crowd]
    assert sum(map(len, found)) == len(set().union(*found)) == len(crowd)


def test_a_wrong_join_is_undone(site):
    site.tell(2, sighting("a", 1, 0, 2, look(1)), sighting("b", 1, 0, 2, look(1)))
    site.tell(3, sighting("b", 1, 0, 3, look(2)))
    assert site.who("a", 1) != site.who("b", 1)
    assert site.ledger.person(("a", 1), at=2) == site.ledger.person(("b", 1), at=2)


def test_two_stored_people_who_turn_out_to_be_one_are_merged_with_their_alerts(site):
    front, back = unit(look(0) + 2.2 * look(1)), unit(look(0) + 2.2 * look(2))
    site.tell(2, sighting("a", 1, 0, 2, front, upper_color="red"), sighting("b", 1, 0, 2, back, upper_color="red"))
    site.tell(SETTLED)
    assert len(site.alerts) == len(dict(site.gallery)) == 2
    site.tell(130, *(sighting(camera, 1, 3, 130, unit(front + back), upper_color="red") for camera in "cdef"))
    assert site.who("a", 1) == site.who("b", 1) == site.who("c", 1) == 1
    assert (len(site.alerts), len(site.standing()), list(site.stored())) == (2, 1, [1])
    assert list(site.gallery.nearest([back], 5)[0]) == [1]


def test_a_repeated_sighting_has_no_effect(site):
    for _ in range(3):
        site.tell(2, sighting("a", 1, 0, 2, look(1)))
    assert [profile.described for profile in site.stored().values()] == [3]


def test_unknown_raises_no_alert(site):
    site.tell(2, sighting("a", 1, 0, 2, look(1)))
    assert site.alerts == []


def test_sightings_leave_the_stream_once_handled(site):
    site.store.client.xadd(site.store.key(f"{GENERATION.id}:sightings"), {"sighting": "nonsense"})
    site.tell(2, sighting("a", 1, 0, 2, look(1)))
    assert (len(site.gallery.sightings), len(site.store.people)) == (0, 1)


def test_a_repeat_has_no_effect_after_its_tracklet_has_settled(site):
    for now in (2, SETTLED, SETTLED + 1):
        site.tell(now, sighting("a", 1, 0, 2, look(1), upper_color="red"))
    assert ([profile.described for profile in site.stored().values()], len(site.alerts)) == ([3], 1)


def test_a_tracklet_that_goes_on_after_an_outage_keeps_its_person(site):
    site.tell(2, sighting("a", 1, 0, 2, look(1)))
    site.tell(SETTLED)
    site.tell(136, sighting("a", 1, 0, 20, look(1)), sighting("a", 1, 0, 136, look(1)))
    assert [(id, profile.visits) for id, profile in site.stored().items()] == [(1, [Visit(0, 136, "a")])]


def test_someone_who_stands_still_for_long_keeps_their_id(site):
    site.tell(2, sighting("a", 1, 0, 2, look(1)))
    for now in range(10, 700, 15):
        site.tell(now, sighting("a", 2, 5, now, look(1)))
    assert site.who("a", 1) == site.who("a", 2)


def test_people_in_view_are_listed_and_an_id_that_went_leads_to_its_person(site):
    site.tell(2, sighting("a", 1, 0, 2, look(1)), sighting("b", 1, 0, 2, look(2)))
    assert [person.cameras for _, person in site.store.people.scan()] == [["a"], ["b"]]
    site.tell(3, sighting("b", 1, 0, 3, look(1)))
    ((id, person),) = site.store.people.scan()
    assert (person.cameras, person.last_seen) == (["a", "b"], 3)
    assert site.store.person(3 - id) == person


def test_a_rule_with_another_filter_alerts_afresh(site):
    for now, text in enumerate([RED, "Upper_Colour = RED", "upper_color=red|pink"], 2):
        site.site = Site({}, {"red": RuleSettings(text)})
        site.restart()
        site.tell(now, sighting("a", 1, 0, now, look(1), upper_color="red"))
    assert [alert.time for alert in site.standing()] == [2, 4]


def test_what_is_older_than_the_retention_goes(site):
    site.tell(2, *(sighting("a", n, 0, 2, look(n), upper_color="red") for n in (1, 2)))
    site.tell(SETTLED)
    site.tell(1002, sighting("b", 1, 1000, 1002, look(1), upper_color="red"))
    site.tell(1000 + SETTLED)
    site.matching.sweep(site.site.retention + 1)
    assert (len(site.store.people), len(site.store.alerts)) == (2, 2)

    site.matching.sweep(site.site.retention + 500)
    ((id, profile),) = site.gallery
    assert (profile.visits, [crop.camera for crop in profile.portraits]) == ([Visit(1000, 1002, "b")], ["b"])
    assert [(person.id, person.first_seen) for _, person in site.store.people.scan()] == [(id, 1000)]
    assert (list(site.gallery.nearest([look(2)], 5)[0]), len(site.store.alerts)) == ([id], 0)

    site.matching.sweep(site.site.retention + 2000)
    left = {key.decode().rpartition(":")[2] for key in site.store.client.keys(site.store.key("*"))}
    assert left == {"last-person", "last-alert", "generations", "ways", "changes", "owners", "styles", "sightings"}
    lifetimes = site.store.client.httl(site.store.key(f"{GENERATION.id}:styles"), "a:1", "a:2", "b:1")
    assert all(0 < seconds <= site.site.retention for seconds in lifetimes)


VISITS = st.lists(
    st.tuples(st.sampled_from("ab"), st.integers(0, 400), st.integers(0, 40), st.integers(1, 2)), max_size=25
)


def played(client, visits, restarts=()):
    site = Matched(RunStore(client))
    for now in range(0, 444, 4):
        site.tell(
            now,
            *(
                sighting(camera, number, start, min(now, start + length), look(person), upper_color="red")
                for number, (camera, start, length, person) in enumerate(visits)
                if start <= now < start + length + 4
            ),
        )
        if now // 4 in restarts:
            site.restart()
    return site


@settings(max_examples=25)
@given(VISITS, st.sets(st.integers(0, 110), max_size=40))
def test_through_any_restarts_ids_are_in_one_place_and_alert_once(redis_url, visits, restarts):
    with connect(redis_url) as client:
        site = played(client, visits, restarts)
        stored = site.stored()
        assert set(stored) == {site.who(visit[0], number) for number, visit in enumerate(visits)}
        assert sum(profile.described for profile in stored.values()) == 3 * len(visits)
        assert sorted(alert.person for alert in site.standing()) == sorted(stored)
        listed = {id: (person.first_seen, person.last_seen) for id, person in site.store.people.scan()}
        assert listed == {id: (profile.visits[0].start, profile.last_visit.end) for id, profile in stored.items()}
        site.store.close()
    for (m, a), (n, b) in combinations(enumerate(visits), 2):
        if a[0] == b[0] and a[1] <= b[1] + b[2] and b[1] <= a[1] + a[2]:
            assert site.who(a[0], m) != site.who(b[0], n)


ALIKE = unit(look(1) + 1.7 * look(2))  # nearly enough to be taken for look(1)


@pytest.mark.parametrize("restarted", [False, True])
@pytest.mark.parametrize(("clearer", "alerts"), [([look(1)], [2]), ([], [2, 61])])
def test_a_newcomer_who_resembles_someone_who_has_alerted_waits_until_that_is_clear(clearer, alerts, restarted, site):
    site.tell(2, sighting("a", 1, 0, 2, look(1), upper_color="red"))
    site.tell(61, sighting("b", 1, 60, 61, ALIKE, upper_color="red"))
    assert (site.who("a", 1) != site.who("b", 1), len(site.alerts)) == (True, 1)
    if restarted:
        site.restart()
    site.tell(62, *(sighting("b", 1, 60, 62, one, upper_color="red") for one in clearer))
    site.tell(63)
    assert [alert.time for alert in site.alerts] == alerts


def test_a_look_alike_who_is_seen_beside_someone_who_has_alerted_does_not_wait(site):
    site.tell(2, sighting("a", 1, 0, 2, look(1), upper_color="red"))
    site.tell(4, sighting("a", 1, 0, 4, look(1), upper_color="red"), sighting("a", 2, 3, 4, ALIKE, upper_color="red"))
    assert [alert.time for alert in site.alerts] == [2, 4]
