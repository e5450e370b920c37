"""msgspec's types in and out of FastAPI, and into its OpenAPI document."""

from collections.abc import Mapping
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from fastapi import Depends, Path, Query, Request, Response

from crosscam.site.document import convert
from crosscam_engines.errors import CrosscamError

T = TypeVar("T")
Id = Annotated[int, Path(ge=1, le=2**53)]
Limit = Annotated[int, Query(ge=1, le=1000)]
SCHEMAS: dict[str, Any] = {}


class Page(msgspec.Struct, Generic[T]):
    items: list[T]
    next: int | str | None = None


class Problem(msgspec.Struct):
    detail: str


def reply(content: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


async def _json(request: Request) -> object:
    try:
        return msgspec.json.decode(await request.body())
    except (ValueError, RecursionError):
        raise CrosscamError("the body is not JSON") from None


Json = Annotated[Any, Depends(_json)]


def parameters(given: Mapping[str, Any], kind: type[T]) -> T:
    """A form's empty fields count as not given."""
    return convert({name: value for name, value in given.items() if value != ""}, kind, "the request")


def described(gives: object = None, body: object = None, query: object = None, media: str = "") -> dict[str, Any]:
    """The arguments of a route that gives JSON of one type or else `media`, and takes a body or a query of others."""
    extra: dict[str, Any] = {"responses": {"4XX": {"description": "Refused", "content": _content(Problem)}}}
    if gives or media:
        content = {media: {}} if media else _content(gives)
        extra["responses"]["200"] = {"description": "Done", "content": content}
    if body:
        extra["requestBody"] = {"required": True, "content": _content(body)}
    if query:
        fields = SCHEMAS[schema(query)["$ref"].rpartition("/")[2]]["properties"]
        extra["parameters"] = [{"name": name, "in": "query", "schema": field} for name, field in fields.items()]
    return {"openapi_extra": extra, "status_code": 200 if gives or media else 204, "response_class": Response}


def schema(kind: object) -> dict[str, Any]:
    (own,), parts = msgspec.json.schema_components([kind], ref_template="#/components/schemas/{name}")
    SCHEMAS.update(parts)
    return own


def _content(kind: object) -> dict[str, Any]:
    return {"application/json": {"schema": schema(kind)}}
