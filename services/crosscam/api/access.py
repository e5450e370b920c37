"""The caller and their site; tokens; the audit log."""

import time
from typing import Annotated

import msgspec
from fastapi import APIRouter, HTTPException, Query, Response

from crosscam.api.context import Admin, Context, Viewer
from crosscam.api.replies import Json, Limit, Page, described, reply
from crosscam.site.document import convert
from crosscam.site.settings import Label
from crosscam.store.audit import Entry
from crosscam.store.tokens import Holder, Role
from crosscam_engines.vocabulary import Vocabulary


class About(msgspec.Struct):
    caller: Holder
    attributes: Vocabulary
    time: float
    time_zone: str | None
    retention_days: float
    store_crops: bool


class Wanted(msgspec.Struct, forbid_unknown_fields=True):
    name: Label
    role: Role


class Issued(Wanted):
    token: str


def routes(context: Context) -> APIRouter:
    router, tokens = APIRouter(), context.tokens

    @router.get("/site", **described(About))
    def site(caller: Viewer) -> Response:
        file = context.settings.file
        shown = file.shown(context.vocabulary)
        return reply(About(caller, shown, time.time(), file.time_zone, file.retention_days, file.store_crops))

    @router.get("/tokens", **described(Page[Holder]))
    def list_tokens(_: Admin) -> Response:
        return reply(Page(tokens.holders()))

    @router.post("/tokens", **described(Issued, body=Wanted))
    def create_token(caller: Admin, body: Json) -> Response:
        """The token is shown only this once."""
        wanted = convert(body, Wanted, "token")
        token = tokens.create(wanted.name, wanted.role)
        context.audit.note(caller.name, "create token", f"{wanted.name} ({wanted.role})")
        return reply(Issued(wanted.name, wanted.role, token))

    @router.delete("/tokens/{name:path}", **described())
    def revoke_token(caller: Admin, name: str) -> None:
        if not tokens.revoke(name):
            raise HTTPException(404, "there is none of this name")
        context.audit.note(caller.name, "revoke token", name)

    @router.get("/audit", **described(Page[Entry]))
    def audit(
        _: Admin, limit: Limit = 100, cursor: Annotated[str | None, Query(pattern=r"^[0-9]{1,15}-[0-9]{1,9}$")] = None
    ) -> Response:
        """Newest first."""
        return reply(Page(*context.audit.page(limit, cursor)))

    return router
