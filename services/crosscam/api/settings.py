"""Cameras and rules. Addresses go in whole, and come out as scheme and host."""

from pathlib import Path
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Request, Response

from crosscam.addresses import is_url, public_form
from crosscam.alerts.filters import parse_rules
from crosscam.api.replies import reply, vocabulary_of
from crosscam.site import MAX_CAMERAS, MAX_RULES, read_camera, read_rule
from crosscam.store.records import Named
from crosscam.store.settings import Settings
from crosscam.store.site import SiteStore
from crosscam.store.status import Status
from crosscam_engines.errors import CrosscamError

MAX_BODY = 16_384


async def _json(request: Request) -> object:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > MAX_BODY:
            raise HTTPException(413, f"a body has at most {MAX_BODY:,} bytes")
    try:
        return msgspec.json.decode(body)
    except (ValueError, RecursionError):
        raise CrosscamError("the body is not JSON") from None


Json = Annotated[Any, Depends(_json)]


def routes(store: SiteStore) -> APIRouter:
    router, settings, status = APIRouter(prefix="/api"), Settings(store), Status(store)

    @router.get("/cameras")
    def cameras() -> Response:
        found = settings.cameras.all()
        items = [
            {"name": name, "source": public_form(found[name].source)} | msgspec.structs.asdict(state)
            for name, state in status.of_cameras(sorted(found)).items()
        ]
        return reply({"items": items, "next": None})

    @router.put("/cameras/{name}", status_code=204)
    def put_camera(name: str, body: Json) -> None:
        """The body is a camera as in site.yaml."""
        camera = read_camera(name, body, "camera")
        if not is_url(camera.source) and not Path(camera.source).is_absolute():
            raise CrosscamError("source: give a URL, or an absolute path")
        _check_room(settings.cameras, name, MAX_CAMERAS)
        settings.set_camera(name, camera)

    @router.delete("/cameras/{name}", status_code=204)
    def delete_camera(name: str) -> None:
        _check_exists(settings.cameras, name)
        settings.set_camera(name, None)

    @router.get("/rules")
    def rules() -> Response:
        items = [
            {"name": name, "when": rule.when, "webhook": rule.webhook and public_form(rule.webhook)}
            for name, rule in sorted(settings.rules.all().items())
        ]
        return reply({"items": items, "next": None})

    @router.put("/rules/{name:path}", status_code=204)
    def put_rule(name: str, body: Json) -> None:
        """The body is a rule as in site.yaml."""
        parse_rules({name: (rule := read_rule(name, body, "rule"))}, vocabulary_of(settings))
        _check_room(settings.rules, name, MAX_RULES)
        settings.set_rule(name, rule)

    @router.delete("/rules/{name:path}", status_code=204)
    def delete_rule(name: str) -> None:
        _check_exists(settings.rules, name)
        settings.set_rule(name, None)

    return router


def _check_room(records: Named[Any], name: str, limit: int) -> None:
    if len({*records.all(), name}) > limit:
        raise CrosscamError(f"a site has at most {limit} of these")


def _check_exists(records: Named[Any], name: str) -> None:
    if records.get(name) is None:
        raise HTTPException(404, "there is none of this name")
