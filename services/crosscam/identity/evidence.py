"""Weighs what speaks for two tracklets, or stored people, being one person."""

from collections.abc import Sequence

import numpy as np

from crosscam.identity.clustering import Evidence
from crosscam.identity.profile import Profile
from crosscam.identity.styles import Styles
from crosscam.motion import closeness, moved
from crosscam.sightings import Sighting, unpack
from crosscam_engines.arrays import Bools, Floats

STYLE_LIKENESS = 0.8
NEEDED_NEAR, NEEDED_FAR = 0.25, 0.55
GAP_SECONDS = 120.0
PATH_BONUS, PATH_SECONDS = 0.25, 1.5
MERGE_SECONDS = 300.0
SLACK = 0.15  # by how much a cosine may yet rise, with more crops or with other tracklets of the person


def weigh(tracklets: Sequence[Sighting], profiles: Sequence[Profile], styles: Styles, now: float) -> Evidence:
    """`profiles` has one for each tracklet, followed by those of stored people."""
    looks = np.array([unpack(profile.look) for profile in profiles])
    first, last = np.array([(p.first_seen - now, p.last_seen - now) for p in profiles], np.float32).T
    needed = _needed(np.maximum(first[:, None] - last, first - last[:, None]))
    # Strangers look more alike on cameras whose style is not known yet.
    remainders = np.array([styles.remainder(profile.visits[-1].camera) for profile in profiles], np.float32)
    needed += (1 - needed) * STYLE_LIKENESS * remainders[:, None] * remainders
    bonus = np.zeros_like(needed)
    bonus[: len(tracklets), : len(tracklets)] = PATH_BONUS * continuations(tracklets)
    weights = np.array([profile.weight for profile in profiles], np.float32)
    horizon = now - MERGE_SECONDS
    apart = _seen_together(profiles, min(horizon, *(tracklet.start for tracklet in tracklets)))
    # Two stored people who both came long ago have had their chance to merge.
    old = len(tracklets) + np.flatnonzero(first[len(tracklets) :] < -MERGE_SECONDS)
    apart[np.ix_(old, old)] = True
    return Evidence(looks @ looks.T, weights, needed, bonus, apart)


def may_be(tracklet: Profile, stored: Profile) -> bool:
    """Whether a stored person is near enough to be worth weighing."""
    needed = float(_needed(np.array(tracklet.first_seen - stored.last_seen))) - SLACK
    return bool(unpack(tracklet.look) @ unpack(stored.look) >= needed * tracklet.weight * stored.weight)


def _needed(gap: Floats) -> Floats:
    """The longer someone has been out of sight, the more strangers could be taken for them."""
    cosine: Floats = NEEDED_FAR - (NEEDED_FAR - NEEDED_NEAR) * np.exp(np.maximum(gap, 0) / -GAP_SECONDS)
    return cosine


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


def _seen_together(profiles: Sequence[Profile], horizon: float) -> Bools:
    """Which pairs one camera has seen at once, since `horizon`."""
    together = np.zeros((len(profiles),) * 2, bool)
    cameras: dict[str, list[tuple[float, float, int]]] = {}
    for owner, profile in enumerate(profiles):
        for visit in profile.visits:
            if visit.end >= horizon:
                cameras.setdefault(visit.camera, []).append((visit.start, visit.end, owner))
    for visits in cameras.values():
        starts, ends, owners = np.array(visits).T
        a, b = np.nonzero((starts[:, None] <= ends) & (ends[:, None] >= starts))
        together[owners[a].astype(int), owners[b].astype(int)] = True
    return together
