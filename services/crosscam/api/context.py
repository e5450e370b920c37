"""What the routes share."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request

from crosscam.identity.person import Person
from crosscam.photos import PhotoReader
from crosscam.search.library import Library
from crosscam.store.audit import Audit
from crosscam.store.settings import Settings
from crosscam.store.site import SiteStore
from crosscam.store.status import Status
from crosscam.store.tokens import Holder, Role, Tokens
from crosscam_engines.vocabulary import Vocabulary


class Context:
    def __init__(self, store: SiteStore, token: str, photo_reader: Callable[[], PhotoReader]) -> None:
        self.store, self.settings, self.status, self.audit = store, Settings(store), Status(store), Audit(store)
        self.tokens, self.library, self.photo_reader = Tokens(store, token), Library(store), cache(photo_reader)

    @property
    def vocabulary(self) -> Vocabulary:
        if not (vocabulary := self.settings.vocabulary):
            raise HTTPException(503, "the models are still loading")
        return vocabulary

    def person(self, id: int) -> Person:
        if not (found := self.store.person(id)):
            raise HTTPException(404, "no such person")
        return found


def require(holder: Holder, role: Role, what: str = "this") -> None:
    if not holder.may(role):
        raise HTTPException(403, f"{what} needs an {role}'s token")


def _caller(role: Role) -> Any:
    async def check(request: Request) -> Holder:
        holder: Holder = request.state.holder
        require(holder, role)
        return holder

    return Depends(check)


Viewer = Annotated[Holder, _caller("viewer")]
Operator = Annotated[Holder, _caller("operator")]
Admin = Annotated[Holder, _caller("admin")]
