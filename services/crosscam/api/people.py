"""People: where they went, their crops, and an operator's corrections."""

from typing import Annotated

import msgspec
from fastapi import APIRouter, HTTPException, Query, Response

from crosscam.alerts.filters import Filter
from crosscam.api.context import Admin, Context, Operator, Viewer
from crosscam.api.paging import Cursor, page_of
from crosscam.api.replies import Id, Json, Limit, Page, described, reply
from crosscam.identity.orders import Erase, Merge, Moment, Order, Split
from crosscam.identity.person import Person
from crosscam.identity.profile import Profile
from crosscam.identity.visits import LEAVING_GAP, Visit, joined
from crosscam.site.document import convert
from crosscam_engines.errors import CrosscamError

PATIENCE = 15  # seconds, which outlast a matcher's replacement


class Stay(msgspec.Struct):
    place: str
    start: float
    end: float


class ShownView(msgspec.Struct):
    camera: str
    time: float
    crop: bool
    visits: list[Stay]


class Path(msgspec.Struct):
    cameras: list[Stay]
    zones: list[Stay]
    views: list[ShownView]


class Other(msgspec.Struct, forbid_unknown_fields=True):
    person: Annotated[int, msgspec.Meta(ge=1, le=2**53)]


class Strangers(msgspec.Struct, forbid_unknown_fields=True):
    views: Annotated[list[Moment], msgspec.Meta(min_length=1, max_length=200)]


def routes(context: Context) -> APIRouter:
    router, store = APIRouter(prefix="/people"), context.store

    def shown(id: int) -> Response:
        return reply(context.person(id).without(context.settings.file.without_attributes))

    def profile_of(id: int) -> Profile:
        gallery = store.gallery_of(id := context.person(id).id)
        if not (profile := gallery and gallery.whole(id)):
            raise HTTPException(404, "no such person")
        return profile

    def carry_out(order: Order) -> int:
        if not (gallery := store.gallery_of(context.person(order.person).id)):
            raise HTTPException(503, "this person's data is still being upgraded; try again in a minute")
        if (outcome := gallery.orders.give(order, PATIENCE)) is None:
            raise HTTPException(503, "no matcher has answered; it will do this as soon as it is back")
        if isinstance(outcome, str):
            raise CrosscamError(outcome)
        return outcome

    @router.get("", **described(Page[Person]))
    def people(caller: Viewer, filter: str = "", limit: Limit = 100, cursor: Cursor = None) -> Response:
        """Newest first."""
        site, wanted = context.settings.file, Filter({})
        if filter.strip():
            wanted = Filter.parse(filter, site.shown(context.vocabulary))
            context.audit.note(caller.name, "search", filter)
        page = page_of(store.people, lambda person: wanted.matches(person.attributes), limit, cursor)
        return reply(Page([person.without(site.without_attributes) for person in page.items], page.next))

    @router.get("/{id}", **described(Person))
    def person(id: Id) -> Response:
        """An id that was merged leads to its person."""
        return shown(id)

    @router.get("/{id}/path", **described(Path))
    def path(id: Id) -> Response:
        """Where they were, and the views that they are made of."""
        profile, crops = profile_of(id), context.settings.file.store_crops
        views = [
            ShownView(*view.moment, bool(crops and view.portrait and view.portrait.jpeg), _stays(view.visits))
            for view in profile.views
        ]
        return reply(Path(_stays(profile.visits), _stays(profile.stays), sorted(views, key=lambda view: view.time)))

    @router.get("/{id}/crop", **described(media="image/jpeg"))
    def crop(id: Id, camera: str = "", time: Annotated[float | None, Query(allow_inf_nan=False)] = None) -> Response:
        """The best one, or the one nearest to a camera and time."""
        if not (portraits := profile_of(id).portraits if context.settings.file.store_crops else []):
            raise HTTPException(404, "no crop of this person is stored")
        nearest = min(portraits, key=lambda one: (one.camera != camera, 0 if time is None else abs(one.time - time)))
        return Response(nearest.jpeg, media_type="image/jpeg")

    @router.post("/{id}/merge", **described(Person, body=Other))
    def merge(caller: Operator, id: Id, body: Json) -> Response:
        """The two are one person, who keeps the lower id."""
        other = context.person(convert(body, Other, "merge").person).id
        context.audit.note(caller.name, "merge", f"people {id} and {other}")
        return shown(carry_out(Merge(id, other)))

    @router.post("/{id}/split", **described(Person, body=Strangers))
    def split(caller: Operator, id: Id, body: Json) -> Response:
        """These views are of someone else. Gives that new person."""
        order = Split(id, convert(body, Strangers, "split").views)
        context.audit.note(caller.name, "split", f"person {context.person(id).id}")
        return shown(carry_out(order))

    @router.delete("/{id}", **described())
    def erase(caller: Admin, id: Id) -> None:
        """With their alerts, and the rules that watch them. Someone still in view comes back as a new person."""
        former = store.former_ids(id := context.person(id).id)
        ids = {id, *former}
        context.audit.note(caller.name, "erase", f"person {id}")
        for name, rule in context.settings.rules.all().items():
            if rule.person in ids:
                context.settings.set_rule(name, None)
        carry_out(Erase(id, former, [alert.id for _, alert in store.alerts.scan() if alert.person in ids]))

    return router


def _stays(visits: list[Visit]) -> list[Stay]:
    return [Stay(visit.place, visit.start, visit.end) for visit in joined(visits, LEAVING_GAP)]
