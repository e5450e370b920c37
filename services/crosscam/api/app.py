"""The application: who may ask, and how failures are told."""

import secrets
from collections.abc import Awaitable, Callable
from importlib.metadata import version

import redis
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse

from crosscam.api import health, records, settings
from crosscam.store.site import SiteStore
from crosscam_engines.errors import CrosscamError

OPEN = ("/healthz", "/readyz")


def make_app(store: SiteStore, token: str) -> FastAPI:
    app = FastAPI(title="crosscam", version=version("crosscam"), docs_url=None, redoc_url=None)  # those need a CDN
    for part in (health, records, settings):
        app.include_router(part.routes(store))

    @app.middleware("http")
    async def authenticate(request: Request, carry_on: Callable[[Request], Awaitable[Response]]) -> Response:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        known = scheme.lower() == "bearer" and secrets.compare_digest(given.strip().encode(), token.encode())
        if known or request.scope["path"].removeprefix(request.scope["root_path"]) in OPEN:
            return await carry_on(request)
        problem = {"detail": "send the site's token as Authorization: Bearer TOKEN"}
        return JSONResponse(problem, 401, {"WWW-Authenticate": "Bearer"})

    @app.exception_handler(CrosscamError)
    def refuse(_: Request, error: CrosscamError) -> Response:
        return JSONResponse({"detail": str(error)}, 400)

    @app.exception_handler(redis.RedisError)
    def excuse(_: Request, error: redis.RedisError) -> Response:
        return JSONResponse({"detail": f"Redis is not working ({type(error).__name__})"}, 503)

    return app
