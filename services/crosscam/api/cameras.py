"""Cameras, and the links between them. An operator draws zones and lines; the rest is an admin's."""

from pathlib import Path

import msgspec
from fastapi import APIRouter, Response

from crosscam.addresses import is_url, public_form
from crosscam.api.context import Admin, Context, Operator, require
from crosscam.api.entries import Changes, check_room, existing, patched
from crosscam.api.replies import Json, Page, described, reply
from crosscam.identity.chart import Link, chart
from crosscam.site.reading import read_camera
from crosscam.site.settings import MAX_CAMERAS, CameraSettings, Homography, Line, Point
from crosscam.store.status import CameraStatus
from crosscam.store.tokens import Holder
from crosscam_engines.errors import CrosscamError


class ShownCamera(CameraStatus, kw_only=True):
    name: str
    source: str
    zones: dict[str, list[Point]]
    lines: dict[str, Line]
    masks: list[list[Point]]
    ground: Homography | None


def routes(context: Context) -> APIRouter:
    router, settings = APIRouter(), context.settings

    def put(caller: Holder, name: str, entry: object) -> None:
        camera = read_camera(name, entry, "camera")
        if not is_url(camera.source) and not Path(camera.source).is_absolute():
            raise CrosscamError("source: give a URL, or an absolute path")
        check_room(settings.cameras, name, MAX_CAMERAS)
        context.audit.note(caller.name, "change camera", name)
        settings.set_camera(name, camera)

    @router.get("/cameras", **described(Page[ShownCamera]))
    def cameras() -> Response:
        found, items = settings.cameras.all(), []
        for name, status in context.status.of_cameras(sorted(found)).items():
            camera = found[name]
            drawn = {key: getattr(camera, key) for key in ("zones", "lines", "masks")}
            drawn |= {"source": public_form(camera.source), "ground": camera.homography}
            items.append(ShownCamera(name=name, **drawn, **msgspec.structs.asdict(status)))
        return reply(Page(items))

    @router.put("/cameras/{name}", **described(body=CameraSettings))
    def put_camera(caller: Admin, name: str, body: Json) -> None:
        """The body is a camera as in site.yaml."""
        put(caller, name, body)

    @router.patch("/cameras/{name}", **described(body=Changes))
    def patch_camera(caller: Operator, name: str, body: Json) -> None:
        """Replaces the keys that are given; null removes one."""
        before = existing(settings.cameras, name)
        entry = patched(msgspec.structs.replace(before, ground=before.homography), body)
        if body.keys() - {"zones", "lines"}:
            require(caller, "admin", "changing more than zones and lines")
        put(caller, name, entry)

    @router.delete("/cameras/{name}", **described())
    def delete_camera(caller: Admin, name: str) -> None:
        existing(settings.cameras, name)
        context.audit.note(caller.name, "delete camera", name)
        settings.set_camera(name, None)

    @router.get("/links", **described(Page[Link]))
    def links() -> Response:
        """Which cameras overlap and which lead to which, as learned or as site.yaml says."""
        return reply(Page(chart(settings.site, context.store.ways.all(), context.store.floors.all())))

    return router
