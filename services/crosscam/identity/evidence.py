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


def weigh(tracklets: Sequence[Sighting], profiles: Sequence[Profile], styles: Styles, now: float) -> Evidence:
    """`profiles` has one for each tracklet, followed by those of stored people."""
    looks = np.array([unpack(profile.look) for profile in profiles])
    first, last = np.array([(profile.first_seen, profile.last_seen) for profile in profiles]).T
    # The longer someone has been out of sight, the more strangers could be taken for them.
    gap = np.maximum(first[:, None] - last, 0)
    needed = NEEDED_FAR - (NEEDED_FAR - NEEDED_NEAR) * np.exp(-np.maximum(gap, gap.T) / GAP_SECONDS)
    # Strangers look more alike on cameras whose style is not known yet.
    remainders = np.array([styles.remainder(profile.visits[-1].camera) for profile in profiles])
    needed += (1 - needed) * STYLE_LIKENESS * remainders[:, None] * remainders
    bonus = np.zeros_like(needed)
    bonus[: len(tracklets), : len(tracklets)] = PATH_BONUS * _continuations(tracklets)
    weights = np.array([profile.weight for profile in profiles])
    return Evidence(looks @ looks.T, weights, needed, bonus, _seen_together(profiles, now - MERGE_SECONDS))


def _continuations(tracklets: Sequence[Sighting]) -> Floats:
    """How surely one tracklet starts where another one was heading, from 0 to 1."""
    cameras = np.unique([tracklet.camera for tracklet in tracklets], return_inverse=True)[1]
    starts, ends = np.array([(tracklet.start, tracklet.end) for tracklet in tracklets]).T
    gaps = starts - ends[:, None]
    before, after = np.nonzero((cameras[:, None] == cameras) & (gaps > 0) & (gaps <= PATH_SECONDS))
    gap = gaps[before, after]
    last, first = np.array([(tracklet.last_box, tracklet.first_box) for tracklet in tracklets]).transpose(1, 0, 2)
    velocities = np.array([tracklet.velocity for tracklet in tracklets])
    fit: Floats = np.zeros_like(gaps)
    fit[before, after] = closeness(moved(last[before], velocities[before], gap[:, None]), first[after])
    fit[before, after] *= 1 - 0.5 * gap / PATH_SECONDS
    return np.maximum(fit, fit.T)


def _seen_together(profiles: Sequence[Profile], horizon: float) -> Bools:
    """Which pairs one camera has seen at once. Two that both began before `horizon` count as such, unchecked."""
    old = np.array([profile.first_seen < horizon for profile in profiles])
    together: Bools = old[:, None] & old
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
