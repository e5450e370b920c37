"""The feed of alerts."""

import msgspec
from fastapi import APIRouter, HTTPException, Response

from crosscam.alerts.alert import Alert
from crosscam.api.context import Context, Operator
from crosscam.api.paging import Cursor, page_of
from crosscam.api.replies import Id, Limit, Page, described, reply
from crosscam.store.broadcasts import Alerts, broadcast


class ShownAlert(Alert, frozen=True):
    acknowledged_by: str | None = None


def routes(context: Context) -> APIRouter:
    router, store = APIRouter(prefix="/alerts"), context.store

    @router.get("", **described(Page[ShownAlert]))
    def alerts(limit: Limit = 100, cursor: Cursor = None, superseded: bool = False) -> Response:
        """Newest first; those that are superseded only if asked for."""
        page = page_of(store.alerts, lambda alert: superseded or not alert.superseded, limit, cursor)
        names = store.acknowledged.load([str(alert.id) for alert in page.items])
        items = [
            ShownAlert(**msgspec.structs.asdict(one), acknowledged_by=names.get(str(one.id))) for one in page.items
        ]
        return reply(Page(items, page.next))

    @router.post("/{id}/acknowledge", **described())
    def acknowledge(caller: Operator, id: Id) -> None:
        if not (found := store.alerts.load([id])):
            raise HTTPException(404, "no such alert")
        store.acknowledged.write(store.client, {str(id): caller.name}, context.settings.file.retention)
        broadcast(store, store.client, Alerts([found[id]]))

    return router
