"""People and alerts."""

from collections.abc import Callable
from typing import Annotated, TypeVar

from fastapi import APIRouter, HTTPException, Query, Response

from crosscam.alerts.filters import Filter
from crosscam.api.replies import reply, vocabulary_of
from crosscam.store.records import Numbered
from crosscam.store.settings import Settings
from crosscam.store.site import SiteStore

T = TypeVar("T")
Limit = Annotated[int, Query(ge=1, le=1000)]
Cursor = Annotated[int | None, Query(ge=0, le=2**53, description="the last page's `next`")]
MAX_SCANNED = 20_000  # for one page, which may then be short


def routes(store: SiteStore) -> APIRouter:
    router, settings = APIRouter(prefix="/api"), Settings(store)

    @router.get("/people")
    def people(filter: str = "", limit: Limit = 100, cursor: Cursor = None) -> Response:
        """Newest first."""
        wanted = Filter.parse(filter, vocabulary_of(settings)) if filter.strip() else Filter({})
        return _page(store.people, lambda person: wanted.matches(person.attributes), limit, cursor)

    @router.get("/people/{id}")
    def person(id: int) -> Response:
        """An id that was merged leads to its person."""
        if not (found := store.person(id)):
            raise HTTPException(404, "no such person")
        return reply(found)

    @router.get("/alerts")
    def alerts(limit: Limit = 100, cursor: Cursor = None) -> Response:
        """Newest first, one for each person and rule."""
        return _page(store.alerts, lambda alert: not alert.superseded, limit, cursor)

    return router


def _page(records: Numbered[T], wanted: Callable[[T], bool], limit: int, cursor: int | None) -> Response:
    items: list[T] = []
    for scanned, (id, record) in enumerate(records.scan(newest_first=True, after=cursor)):
        if len(items) == limit or scanned == MAX_SCANNED:
            return reply({"items": items, "next": cursor})
        cursor = id
        items += [record] * wanted(record)
    return reply({"items": items, "next": None})
