"""What a tracklet teaches of the links between cameras, once its person is no longer in doubt."""

from collections.abc import Sequence

from crosscam.identity.events import Events, Recent
from crosscam.identity.links import CLOCK_SLACK, Links, side
from crosscam.identity.profile import Profile
from crosscam.identity.roster import Roster
from crosscam.identity.visits import joined

RIPE_SECONDS = 20.0
MIN_WEIGHT, MIN_LIKENESS = 1.0, 0.3


def teach_links(links: Links, roster: Roster, settling: Sequence[Recent], now: float, events: Events) -> None:
    by_person: dict[int, list[Recent]] = {}
    for recent in roster.recent.values():
        by_person.setdefault(recent.person or 0, []).append(recent)
    ripe = [recent for recent in roster.recent.values() if now - recent.sighting.end > RIPE_SECONDS]
    for recent in (*ripe, *settling):
        seen = recent.sighting
        if recent.taught or not recent.person or seen.weight < MIN_WEIGHT:
            continue
        recent.taught, events.tracklets[seen.id] = True, recent
        own, others = roster.profile(recent), [one for one in by_person[recent.person] if one is not recent]
        rest = Profile.total([*roster.stored([recent.person]).values(), *map(roster.profile, others)])
        if rest.views and own.look @ rest.look < MIN_LIKENESS * own.weight * rest.weight:
            continue
        before = max((v for v in rest.visits if v.start < seen.start), key=lambda visit: visit.end, default=None)
        # By the whole visit, as in a crowd each tracklet is shorter than the clocks may differ.
        visits = joined([*rest.visits, *own.visits])
        here = next(v for v in visits if v.place == seen.camera and v.start <= seen.start <= v.end)
        together = {v.place for v in visits if min(v.end, here.end) - max(v.start, here.start) > CLOCK_SLACK}
        links.learn(own.visits[0], side(seen.first_box, seen.size), before, together - {seen.camera})
