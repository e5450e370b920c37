"""Weighs what speaks for two tracklets, or stored people, being one person."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crosscam.identity.clustering import Evidence
from crosscam.identity.events import Recent
from crosscam.identity.floor import Floor
from crosscam.identity.links import Links
from crosscam.identity.profile import Profile
from crosscam.identity.styles import Styles
from crosscam.motion import closeness, moved
from crosscam.sightings import Sighting
from crosscam_engines.arrays import Bools, Floats

NEEDED, PER_LOG_ODDS, PER_CROWDING = 0.3, 0.014, 0.5  # in cosine
MOST_NEEDED, STYLE_LIKENESS, VIEW_DISCOUNT = 0.8, 0.8, 0.2
PATH_BONUS, PATH_SECONDS = 0.25, 1.5
MERGE_SECONDS = 300.0
SLACK = 0.15  # by how much a cosine may yet rise, with more crops or with other tracklets of the person


@dataclass(frozen=True)
class Scales:
    styles: Styles
    links: Links
    floor: Floor

    def weigh(self, recents: Sequence[Recent], profiles: Sequence[Profile], now: float) -> Evidence:
        """`profiles` has one for each tracklet, followed by those of stored people."""
        tracklets, own = [recent.sighting for recent in recents], slice(len(recents))
        weights = np.array([profile.weight for profile in profiles], np.float32)
        bonus, together, compared = np.zeros((3, len(profiles), len(profiles)), np.float32)
        bonus[own, own] = PATH_BONUS * continuations(tracklets)
        together[own, own], compared[own, own] = self.floor.agreement(tracklets)
        likeness = _likeness(profiles, len(recents))
        needed = self._needed(recents, profiles, likeness, now)
        return Evidence(likeness, weights, needed, bonus, together, compared, self._apart(tracklets, profiles, now))

    def _needed(self, recents: Sequence[Recent], profiles: Sequence[Profile], likeness: Floats, now: float) -> Floats:
        """The cosine at which two are as likely one person as not."""
        firsts, lasts = [profile.visits[0] for profile in profiles], [profile.last_visit for profile in profiles]
        targets, sources = (self.links.numbers(visit.place for visit in visits) for visits in (firsts, lasts))
        starts, ends = np.array([(a.start, b.end) for a, b in zip(firsts, lasts, strict=True)]).T
        crowding = np.zeros(len(profiles), np.float32)
        crowding[: len(recents)] = [recent.crowding for recent in recents]
        # A stored person takes it from the tracklet that is most like them.
        cosines = likeness[len(recents) :, : len(recents)] / [
            profile.weight or 1 for profile in profiles[: len(recents)]
        ]
        crowding[len(recents) :] = crowding[cosines.argmax(1)]
        order = np.argsort(starts, kind="stable")
        a, b = (order[items] for items in np.triu_indices(len(profiles), 1))
        odds = self.links.log_odds(sources[a], targets[b], starts[b] - ends[a], now)
        needed = np.zeros((len(profiles),) * 2, np.float32)
        needed[a, b] = needed[b, a] = NEEDED - PER_LOG_ODDS * np.minimum(odds, 0)
        # A look that many stored people share says less.
        needed = np.minimum(needed + PER_CROWDING * (crowding[:, None] + crowding) / 2, MOST_NEEDED)
        # Strangers look more alike on cameras whose style is not known yet.
        remainders = np.array([self.styles.remainder(visit.place) for visit in lasts], np.float32)
        return needed + (1 - needed) * STYLE_LIKENESS * remainders[:, None] * remainders

    def _apart(self, tracklets: Sequence[Sighting], profiles: Sequence[Profile], now: float) -> Bools:
        """Those who were in two places at once, whom an operator has split, or who have had their chance to merge."""
        horizon = min(now - MERGE_SECONDS, *(tracklet.start for tracklet in tracklets))
        visits = [(owner, v) for owner, profile in enumerate(profiles) for v in profile.visits if v.end >= horizon]
        owners = np.array([owner for owner, _ in visits])
        cameras, places = np.unique(self.links.numbers(visit.place for _, visit in visits), return_inverse=True)
        starts, ends = np.array([(visit.start, visit.end) for _, visit in visits]).T
        least = self.links.least_gaps(cameras)
        a, b = np.nonzero(np.isfinite(least)[places][:, places])
        gaps = np.maximum(starts[a], starts[b]) - np.minimum(ends[a], ends[b])
        clash = gaps <= least[places[a], places[b]]
        apart = np.zeros((len(profiles),) * 2, bool)
        apart[owners[a[clash]], owners[b[clash]]] = True
        stored = range(len(tracklets), len(profiles))
        old = [item for item in stored if profiles[item].visits[0].start < now - MERGE_SECONDS]
        apart[np.ix_(old, old)] = True
        sides = [(side, item) for item in stored for side in profiles[item].sides]
        for side, item in sides:
            apart[item, [other for opposite, other in sides if opposite == -side]] = True
        return apart


def may_be(tracklet: Profile, stored: Profile, crowding: float) -> bool:
    """Whether a stored person is near enough to be worth weighing."""
    look = tracklet.views[0].look
    return any(look @ view.look >= NEEDED + PER_CROWDING * crowding - SLACK for view in stored.views)


def _likeness(profiles: Sequence[Profile], tracklets: int) -> Floats:
    """The mean over all views; or, with a discount, a stored person's likest view, as they may have several looks."""
    looks = np.array([profile.look for profile in profiles])
    likeness: Floats = looks @ looks.T
    if stored := profiles[tracklets:]:
        weights = np.array([profile.weight for profile in profiles], np.float32)
        views = np.array([view.look for profile in stored for view in profile.views])
        firsts = np.cumsum([0, *(len(profile.views) for profile in stored[:-1])])
        best = np.maximum.reduceat(looks[:tracklets] @ views.T, firsts, 1) - VIEW_DISCOUNT * weights[:tracklets, None]
        likeness[:tracklets, tracklets:] = np.maximum(likeness[:tracklets, tracklets:], best * weights[tracklets:])
        likeness[tracklets:, :tracklets] = likeness[:tracklets, tracklets:].T
    return likeness


def continuations(tracklets: Sequence[Sighting]) -> Floats:
    """How surely one tracklet starts where another one was heading, from 0 to 1."""
    cameras = np.unique([tracklet.camera for tracklet in tracklets], return_inverse=True)[1]
    starts, ends = np.array([(tracklet.start, tracklet.end) for tracklet in tracklets]).T
    before, after = np.nonzero(cameras[:, None] == cameras)
    gap = starts[after] - ends[before]
    before, after, gap = (values[(gap > 0) & (gap <= PATH_SECONDS)] for values in (before, after, gap))
    last, first = np.array([(tracklet.last_box, tracklet.first_box) for tracklet in tracklets]).transpose(1, 0, 2)
    velocities = np.array([tracklet.velocity for tracklet in tracklets])
    fit = np.zeros((len(tracklets),) * 2, np.float32)
    fit[before, after] = closeness(moved(last[before], velocities[before], gap[:, None]), first[after])
    fit[before, after] *= 1 - 0.5 * gap / PATH_SECONDS
    return np.maximum(fit, fit.T)
