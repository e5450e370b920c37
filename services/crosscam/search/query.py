"""A search, and its answer."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta

from crosscam.alerts.filters import Filter
from crosscam.attributes import MIN_CONFIDENCE
from crosscam.identity.person import Person
from crosscam.search.catalogue import GONE, Catalogue
from crosscam.site.settings import Site
from crosscam.times import moment, time_zone
from crosscam_engines.arrays import Bools, Floats
from crosscam_engines.errors import CrosscamError
from crosscam_engines.vocabulary import UNKNOWN, Vocabulary, spans

NEAR_MISS = 0.01  # the least probability of passing the filter
MAX_CURSOR = 10_000
Time = Annotated[str, Meta(max_length=60, description="seconds, or a date and time in the site's time zone")]


class Period(msgspec.Struct, frozen=True, kw_only=True):
    since: Time | None = None
    until: Time | None = None

    def seconds(self, site: Site) -> tuple[float, float]:
        zone = time_zone(site.time_zone)
        since = moment(self.since, zone, "since") if self.since else -math.inf
        until = moment(self.until, zone, "until") if self.until else math.inf
        if since > until:
            raise CrosscamError("`since` is after `until`")
        return since, until


class Query(Period, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    filter: str = ""
    camera: str | None = None
    zone: str | None = None
    like: Annotated[int, Meta(ge=1, le=2**53, description="a person's id: more like them")] | None = None
    pick: Annotated[int, Meta(ge=0, description="which of the photo's people, from 0 for the largest")] = 0
    limit: Annotated[int, Meta(ge=1, le=1000)] = 50
    cursor: Annotated[int, Meta(ge=0, le=MAX_CURSOR, description="the last page's `next`")] = 0


class Hit(Person, frozen=True):
    score: float  # the probability of passing the filter; with a look, the cosine, and for a near miss their product
    match: bool  # false for a near miss


class Found(msgspec.Struct, omit_defaults=True):
    items: list[Hit]
    next: int | None
    photo_people: list[bytes] = []  # a JPEG of each person in the photo


class Look(NamedTuple):
    embedder: str
    vector: Floats


class _Ranked(NamedTuple):
    match: bool
    score: float
    last_seen: float
    id: int


def search(
    catalogues: Sequence[Catalogue],
    query: Query,
    look: Look | None,
    site: Site,
    vocabulary: Vocabulary,
    load: Callable[[list[int]], Mapping[int, Person]],
) -> Found:
    """Matches come before near misses; each by their score, and then the latest first."""
    wanted = Filter.parse(query.filter, site.shown(vocabulary)) if query.filter.strip() else Filter({})
    if query.like and look:
        raise CrosscamError("search by a photo or by a person, not both")
    look = _look_of(query.like, catalogues) if query.like else look
    period, end, ranked = query.seconds(site), query.cursor + query.limit, []
    _check_places(query, site, catalogues)
    for catalogue in catalogues:
        if look is None or look.embedder == catalogue.generation.embedder:
            ranked += _rank(catalogue, wanted, _present(catalogue, query, *period), look, end + 1)
    page = sorted(ranked, reverse=True)[query.cursor : end]
    people = load([one.id for one in page])
    hits = [
        Hit(*msgspec.structs.astuple(people[id].without(site.without_attributes)), round(score, 4), match)  # type: ignore[call-arg]
        for match, score, _, id in page
        if id in people
    ]
    return Found(hits, end if end < len(ranked) and end <= MAX_CURSOR else None)


def _look_of(person: int, catalogues: Sequence[Catalogue]) -> Look:
    for catalogue in catalogues:
        if person in catalogue.rows:
            return Look(catalogue.generation.embedder, catalogue.looks[catalogue.rows[person]].copy())
    raise CrosscamError(f"there is no person {person}")


def _check_places(query: Query, site: Site, catalogues: Sequence[Catalogue]) -> None:
    zones = {zone for camera in site.cameras.values() for zone in camera.zones}
    for kind, name, current in (("camera", query.camera, site.cameras), ("zone", query.zone, zones)):
        known = {*current, *(one for catalogue in catalogues for one in catalogue.places.of_kind(kind))}
        if name and name not in known:
            raise CrosscamError(f"unknown {kind}: {name[:60]!r}; there are {', '.join(sorted(known)) or 'none'}")


def _present(catalogue: Catalogue, query: Query, since: float, until: float) -> Bools:
    """Who was on the camera, and in the zone, within the period."""
    present, visits = catalogue.ids > 0, catalogue.visits
    present[[catalogue.rows[query.like]] if query.like in catalogue.rows else []] = False
    places = [(kind, name) for kind, name in (("camera", query.camera), ("zone", query.zone)) if name]
    if places or query.since or query.until:
        during = (visits["row"] != GONE) & (visits["end"] >= since) & (visits["start"] <= until)
        for chosen in [during & (visits["place"] == catalogue.places(*place)) for place in places] or [during]:
            present &= np.bincount(visits["row"][chosen], minlength=len(present)) > 0
    return present


def _rank(catalogue: Catalogue, wanted: Filter, present: Bools, look: Look | None, count: int) -> list[_Ranked]:
    rows, vocabulary = np.flatnonzero(present), catalogue.generation.vocabulary
    chance, match = np.ones(len(rows), np.float32), np.ones(len(rows), bool)
    for name, allowed in wanted.allowed.items():
        values, span = vocabulary.get(name, ()), spans(vocabulary).get(name, slice(0, 0))

        def table(among: Sequence[str]) -> Floats:
            return catalogue.probabilities.T[[span.start + values.index(value) for value in among]][:, rows]  # noqa: B023

        own = table([value for value in values if value in allowed])
        unknown = (table(values) < MIN_CONFIDENCE).all(0) if UNKNOWN in allowed else False
        chance *= np.where(unknown, 1, own.sum(0))
        match &= unknown | (own >= MIN_CONFIDENCE).any(0)
    kept = match | (chance >= NEAR_MISS)
    if match.sum() >= count:
        kept = match
    rows, score, match = rows[kept], chance[kept].astype(float), match[kept]
    if look:
        vector, few = look.vector.astype(np.float32), len(rows) < len(present) / 8
        cosine = catalogue.looks[rows] @ vector if few else (catalogue.looks @ vector)[rows]
        score = np.where(match, cosine, score * np.maximum(cosine, 0))
    last_seen, order = catalogue.last_seen[rows], 4 * match + score
    if len(rows) > count:  # ties go by time, so all that equal the last one stay for the full sort
        tied = order if look or wanted.allowed else last_seen
        best = np.flatnonzero(tied >= np.partition(tied, -count)[-count])
    else:
        best = np.arange(len(rows))
    best = best[np.lexsort((catalogue.ids[rows[best]], last_seen[best], order[best]))[-count:]]
    columns = match[best], score[best], last_seen[best], catalogue.ids[rows[best]]
    return list(map(_Ranked, *(column.tolist() for column in columns)))
