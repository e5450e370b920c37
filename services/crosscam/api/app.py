"""The application, and how its failures are told."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version

import redis
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.requests import ClientDisconnect

from crosscam.api import access, alerts, cameras, counts, health, live, pages, people, rules, search
from crosscam.api.context import Context
from crosscam.api.guard import Guard, redis_is_away
from crosscam.api.replies import SCHEMAS, Problem, reply
from crosscam.photos import PhotoReader
from crosscam.store.site import SiteStore
from crosscam_engines.errors import CrosscamError

REFRESH_SECONDS = 1.0


def make_app(store: SiteStore, token: str, photo_reader: Callable[[], PhotoReader]) -> FastAPI:
    context = Context(store, token, photo_reader)

    async def keep_ready() -> None:
        """So that a search need not wait for the people to be read, and no erased one lingers in memory."""
        while True:
            with suppress(redis.RedisError):
                await asyncio.to_thread(context.library.refresh)
            await asyncio.sleep(REFRESH_SECONDS)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        task = asyncio.create_task(keep_ready())
        yield
        task.cancel()

    # FastAPI's own pages of documentation need a CDN.
    app = FastAPI(title="crosscam", version=version("crosscam"), docs_url=None, redoc_url=None, lifespan=lifespan)
    for part in (health, pages):
        app.include_router(part.routes(context))
    for part in (people, search, alerts, rules, cameras, counts, live, access):
        app.include_router(part.routes(context), prefix="/api")
    app.add_middleware(Guard, tokens=context.tokens)
    app.add_exception_handler(redis.RedisError, redis_is_away)

    @app.exception_handler(CrosscamError)
    def refuse(_: Request, error: CrosscamError) -> Response:
        return reply(Problem(str(error)), 400)

    app.add_exception_handler(ClientDisconnect, lambda *_: Response(status_code=400))

    @app.exception_handler(RequestValidationError)
    def refuse_parameter(_: Request, error: RequestValidationError) -> Response:
        return reply(Problem("; ".join(f"{one['loc'][-1]}: {one['msg']}" for one in error.errors())), 422)

    document = app.openapi()
    document["security"] = [{"token": []}]
    document["components"] = {"schemas": SCHEMAS, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}}
    for operation in (one for path in document["paths"].values() for one in path.values()):
        operation["responses"].pop("422", None)  # it has the shape of every refusal
    app.openapi = lambda: document  # type: ignore[method-assign]
    return app
