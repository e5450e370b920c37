"""Search by attributes, time and place, by a photo, or by a person."""

import threading
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, Request, Response

from crosscam.api.context import Context, Viewer
from crosscam.api.replies import described, parameters, reply
from crosscam.photos import picked
from crosscam.search.query import Found, Look, Query, search
from crosscam.store.tokens import Holder
from crosscam_engines.errors import CrosscamError
from crosscam_engines.images import encode_jpeg

PHOTOS_AT_ONCE = 2  # the largest takes half a gigabyte to decode
UPLOAD = {"type": "object", "properties": {"image": {"type": "string", "format": "binary"}}}


async def _form(request: Request) -> dict[str, Any]:
    if "json" in request.headers.get("content-type", ""):
        raise CrosscamError("send a search as a query or a form, not as JSON")
    async with request.form(max_files=1, max_fields=20) as form:
        return {name: value if isinstance(value, str) else await value.read() for name, value in form.items()}


def routes(context: Context) -> APIRouter:
    router, reading = APIRouter(), threading.Semaphore(PHOTOS_AT_ONCE)
    with_upload = described(Found, query=Query)
    with_upload["openapi_extra"]["requestBody"] = {"content": {"multipart/form-data": {"schema": UPLOAD}}}

    def answer(caller: Holder, query: Query, photo: bytes | None) -> Response:
        look, crops, site, vocabulary = None, [], context.settings.file, context.vocabulary
        if photo is not None:
            with reading:
                crops = (reader := context.photo_reader()).people_in(photo)
                look = Look(reader.embedder, reader.look_of(picked(crops, query.pick)))
        if query.like:
            query = msgspec.structs.replace(query, like=context.person(query.like).id)
        if query.camera or query.zone:
            site = msgspec.structs.replace(site, cameras=context.settings.cameras.all())
        with context.library.current() as catalogues:
            found = search(catalogues, query, look, site, vocabulary, context.store.people.load)
        found.photo_people = [encode_jpeg(crop, 92) for crop in crops]
        asked = [f"{name}: {value}" for name, value in msgspec.to_builtins(query).items() if name != "limit"]
        context.audit.note(caller.name, "search", ", ".join(["a photo"] * bool(crops) + asked))
        return reply(found)

    @router.get("/search", **described(Found, query=Query))
    def by_query(caller: Viewer, request: Request) -> Response:
        """Matches come first, the likeliest or likest before the others, and then near misses."""
        return answer(caller, parameters(request.query_params, Query), None)

    @router.post("/search", **with_upload)
    def by_photo(caller: Viewer, request: Request, form: Annotated[dict[str, Any], Depends(_form)]) -> Response:
        """The same, for those who look like the person in `image`. The parameters may be in the form too."""
        if isinstance(photo := form.pop("image", None), str):
            raise CrosscamError("send `image` as a file")
        return answer(caller, parameters({**request.query_params, **form}, Query), photo)

    return router
