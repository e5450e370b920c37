from collections.abc import Callable
from typing import Annotated, TypeVar

from fastapi import Query

from crosscam.api.replies import Page
from crosscam.store.records import Numbered

T = TypeVar("T")
Cursor = Annotated[int | None, Query(ge=0, le=2**53, description="the last page's `next`")]
MAX_SCANNED = 20_000  # for one page, which may then be short


def page_of(records: Numbered[T], wanted: Callable[[T], bool], limit: int, cursor: int | None) -> Page[T]:
    """Newest first."""
    items: list[T] = []
    for scanned, (id, record) in enumerate(records.scan(newest_first=True, after=cursor)):
        if len(items) == limit or scanned == MAX_SCANNED:
            return Page(items, cursor)
        cursor = id
        items += [record] * wanted(record)
    return Page(items)
