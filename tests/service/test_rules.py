"""Each condition of a rule, through the matcher and a real Redis."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crosscam import CrosscamError
from crosscam.alerts.schedule import Schedule
from crosscam.site.reading import read_rule
from crosscam.site.settings import CameraSettings, RuleSettings, Site
from crosscam_engines.arrays import unit
from matched import Matched
from support import RED, look, sighting, wait_until

HALL = CameraSettings(
    "-", zones={"till": [(0.6, 0.4), (0.9, 0.4), (0.9, 0.9), (0.6, 0.9)]}, lines={"door": ((0.5, 0.9), (0.5, 0.4))}
)
BERLIN = ZoneInfo("Europe/Berlin")


@pytest.fixture
def ruled(store):
    def site(**rule):
        rules = {"rule": read_rule("rule", rule, "rule")}
        return Matched(store, Site({"hall": HALL, "yard": CameraSettings("-")}, rules, time_zone="Europe/Berlin"))

    return site


def walk(site, feet, end, start=0, number=1, camera="hall", who=1):
    for now in range(start + 1, end + 1):
        site.tell(now, sighting(camera, number, start, now, look(who), feet, upper_color="red"))
    return [alert.time for alert in site.alerts]


def rightwards(time):
    """Over the door at 4 s, and into the till's zone at 5 s, to stay there."""
    return min(0.1 + 0.1 * time + 0.005, 0.8), 0.7


@pytest.mark.parametrize(
    ("rule", "times"),
    [
        ({"when": RED}, [1]),
        ({"when": "upper_color=blue", "zones": "till"}, []),
        ({"cameras": "yard"}, []),
        ({"cameras": ["yard", "hall"], "dwell": 3}, [3]),
        ({"zones": "till"}, [5]),
        ({"zones": "till", "dwell": 3.5}, [9]),
        ({"zones": "till", "dwell": 30}, []),
        ({"line": "door"}, [5]),
        ({"line": "door", "direction": "in", "cooldown": 1}, [5]),
        ({"line": "door", "direction": "out"}, []),
        ({"when": RED, "cooldown": 5}, [1, 6, 11]),
        ({"zones": "till", "after": "hall", "within": 1}, [5]),
    ],
    ids=str,
)
def test_someone_in_red_walks_through_the_door_to_the_till(rule, times, ruled):
    assert walk(ruled(**rule), rightwards, 12) == times


def test_the_reason_names_each_condition(ruled):
    walk(site := ruled(when=RED, line="door", zones="till", dwell=2), rightwards, 12)
    assert [one.reason for one in site.alerts] == ["upper_color=red (100%); crossed door going in; in till for 2 s"]


def test_going_round_a_line_or_swaying_on_it_is_no_crossing(ruled):
    site = ruled(line="door")
    walk(site, lambda time: (0.1 + 0.1 * time, 0.3), 8)
    assert walk(site, lambda time: (0.5 + 0.005 * (-1) ** round(5 * time), 0.7), 18, 10, number=2, who=2) == []


def test_a_crossing_between_two_tracklets_counts(ruled):
    walk(site := ruled(line="door", direction="in"), rightwards, 3)
    assert walk(site, rightwards, 8, start=5, number=2) == [6]


def test_confidence(ruled):
    site = ruled(when="hat=yes|no|unknown", confidence=0.8)
    site.tell(2, sighting("hall", 1, 0, 2, look(1)), sighting("hall", 2, 0, 2, look(2), hat="yes"))
    assert [alert.person for alert in site.alerts] == [site.who("hall", 2)]


@pytest.mark.parametrize(
    ("first", "second", "gap", "alerts"), [("yard", "hall", 8, 1), ("yard", "hall", 12, 0), ("hall", "yard", 8, 0)]
)
def test_seen_at_one_place_and_then_at_another(first, second, gap, alerts, ruled):
    walk(site := ruled(cameras="hall", after="yard", within=10), None, 2, camera=first)
    assert len(walk(site, None, 4 + gap, start=2 + gap, camera=second)) == alerts


def test_a_cooldown_holds_across_cameras_and_restarts(ruled):
    site = ruled(when=RED, cooldown=500)
    for start, camera in ((0, "hall"), (200, "yard"), (400, "hall"), (600, "yard")):
        walk(site, None, start + 2, start, start, camera)
        site.restart()
    assert [alert.time for alert in site.standing()] == [1, 601]


def test_a_watched_person_and_those_like_them(ruled):
    site = ruled(person=1)
    others = unit(look(1) + 0.3 * look(2)), look(3)
    site.tell(2, sighting("hall", 1, 0, 2, look(1)))
    site.tell(
        3, sighting("hall", 1, 0, 3, look(1)), *(sighting("hall", n, 0, 3, one) for n, one in enumerate(others, 2))
    )
    assert sorted(alert.reason.partition(" (")[0] for alert in site.alerts) == [
        "looks like person 1",
        "the watched person",
    ]


@pytest.mark.parametrize(("hour", "alerts"), [(21, 0), (22, 1)])
def test_a_schedule_is_in_the_sites_time_zone(hour, alerts, ruled):
    site = ruled(schedule="fri 22:00-06:00")
    site.matching.alerting.origin = datetime(2027, 7, 2, hour, 30, tzinfo=BERLIN).timestamp()
    assert len(walk(site, None, 2)) == alerts


@pytest.mark.parametrize(
    ("entry", "inside", "outside"),
    [
        ("mon-fri 22:00-06:00", ["04 22:00", "09 05:59"], ["04 05:00", "09 06:00", "09 23:00"]),
        ("Sat, Sunday", ["09 00:00", "10 23:59"], ["08 23:59", "11 00:00"]),
        ("fri - mon 9:00 \N{EN DASH} 24:00", ["10 09:00", "11 23:59"], ["05 12:00", "10 08:59"]),
        ("23:00-01:00", ["04 00:30", "10 23:30"], ["06 01:00"]),
    ],
)
def test_schedules(entry, inside, outside):
    times = [datetime.fromisoformat(f"2027-01-{time}+01:00").timestamp() for time in inside + outside]
    assert [time in Schedule([entry], BERLIN) for time in times] == [True] * len(inside) + [False] * len(outside)


@given(st.text("montuesa-, :0125", max_size=16))
def test_a_schedule_is_understood_or_named(entry):
    try:
        schedule = Schedule([entry], BERLIN)
    except CrosscamError as error:
        assert "as in mon-fri" in str(error)
    else:
        assert any(60 * minute in schedule for minute in range(7 * 24 * 60))


def test_a_service_says_which_rules_cannot_alert(host):
    rules = {"expired": RuleSettings(person=7), "undrawn": RuleSettings(line="door"), "sound": RuleSettings(RED)}
    host.settings.apply(Site({}, rules))
    problems = wait_until(lambda: {rule["name"]: rule["problem"] for rule in host.items("rules") if "problem" in rule})
    assert list(problems) == ["expired", "undrawn"]
    assert ("person 7 has expired" in problems["expired"], "unknown line" in problems["undrawn"]) == (True, True)
