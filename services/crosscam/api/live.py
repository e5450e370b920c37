"""What is happening now: a stream of events, and a camera's picture."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import closing, suppress
from typing import Annotated

import msgspec
import redis
from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from crosscam.api.context import Context
from crosscam.api.entries import existing
from crosscam.api.replies import described
from crosscam.store.broadcasts import Alerts, Boxes, Ids, Listener, want_pictures
from crosscam.store.site import SiteStore

PAUSE, BEAT_SECONDS, PICTURE_SECONDS = 0.1, 1.0, 4
MAX_STREAMS, MAX_PICTURES = 64, 36


class Relay:
    """Turns broadcasts into server-sent events. Of each camera only the newest frame is passed on."""

    def __init__(self, store: SiteStore, pictures: list[str], allowed: Callable[[], object]) -> None:
        self._store, self._pictures, self._allowed, self._listener = store, pictures, allowed, Listener(store)
        self._beat_at, self._told_at = -math.inf, dict[str, float]()

    def news(self) -> bytes | None:
        """None once the caller's token or session has ended."""
        beat = time.monotonic() > self._beat_at + BEAT_SECONDS
        if beat:
            if not self._allowed():
                return None
            self._beat_at = time.monotonic()
            self._galleries = [*map(self._store.gallery, self._store.generations.all().values())]
            want_pictures(self._store, self._pictures)
        events = (b"event: %s\ndata: %s\n\n" % (name, msgspec.json.encode(data)) for name, data in self._events())
        return b"".join(events) or b":\n\n" * beat

    def close(self) -> None:
        self._listener.close()

    def _events(self) -> Iterator[tuple[bytes, object]]:
        frames: dict[str, Boxes] = {}
        for message in self._listener.heard():
            match message:
                case Alerts():
                    yield from ((b"alert", alert) for alert in message.alerts)
                case Ids():
                    yield b"ids", {"time": message.time, "assigned": message.assigned, "merged": message.merged}
                case Boxes():
                    due = message.tracklets and message.time >= self._told_at.get(message.camera, 0) + BEAT_SECONDS
                    if due or message.camera in self._pictures:
                        frames[message.camera], self._told_at[message.camera] = message, message.time
        tracklets = [(camera, number) for camera, frame in frames.items() for number, _, _ in frame.tracklets]
        found = (zip(tracklets, gallery.owners(tracklets), strict=True) for gallery in self._galleries)
        people = {tracklet: person for pairs in found for tracklet, person in pairs if person}
        for camera, frame in frames.items():
            boxes = [
                {"tracklet": number, "person": people.get((camera, number)), "box": [round(side) for side in box]}
                for number, box, _ in frame.tracklets
            ]
            picture = frame.jpeg if camera in self._pictures else None
            yield b"frame", {"camera": camera, "time": frame.time, "size": frame.size, "boxes": boxes, "jpeg": picture}


def routes(context: Context) -> APIRouter:
    router, store, streams = APIRouter(), context.store, set[Relay]()

    @router.get("/events", **described(media="text/event-stream"))
    def events(
        request: Request,
        pictures: Annotated[list[str], Query(max_length=MAX_PICTURES, description="cameras to send pictures of")] = [],  # noqa: B006
        seconds: Annotated[float, Query(gt=0, le=86400, description="after which the stream ends")] = 3600,
    ) -> Response:
        """Server-sent events: `frame`, `ids` and `alert`."""
        if len(streams) >= MAX_STREAMS:
            raise HTTPException(429, f"at most {MAX_STREAMS} streams can be open")
        relay = Relay(store, sorted(context.settings.cameras.all().keys() & pictures), request.state.identify)

        async def stream() -> AsyncIterator[bytes]:
            streams.add(relay)
            try:
                with suppress(redis.RedisError):  # a browser connects again by itself
                    yield b"retry: 1000\n\n"
                    end = time.monotonic() + seconds
                    while time.monotonic() < end and (news := await run_in_threadpool(relay.news)) is not None:
                        if news:
                            yield news
                        await asyncio.sleep(PAUSE)
            finally:
                streams.discard(relay)
                relay.close()

        return StreamingResponse(stream(), media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})

    @router.get("/cameras/{name}/picture", **described(media="image/jpeg"))
    def picture(name: str) -> Response:
        """The next frame, with its masks blacked out."""
        existing(context.settings.cameras, name)
        end = time.monotonic() + PICTURE_SECONDS * context.status.of_cameras([name])[name].online
        with closing(Listener(store)) as listener:
            want_pictures(store, [name])
            while time.monotonic() < end:
                for message in listener.heard():
                    if isinstance(message, Boxes) and message.camera == name and message.jpeg:
                        return Response(message.jpeg, media_type="image/jpeg")
                time.sleep(PAUSE / 2)
        raise HTTPException(404, "this camera is sending no pictures")

    return router
