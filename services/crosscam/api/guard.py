"""Stands before every route: who is asking, from which page, and with how much."""

import re
import time
from collections import Counter
from functools import partial

import redis
from fastapi import HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crosscam import photos
from crosscam.api.replies import Problem, reply
from crosscam.store.tokens import Tokens

OPEN = ("/healthz", "/readyz", "/login")
MAX_BODY, MAX_BODIES = 1_000_000, {"/api/search": photos.MAX_BYTES + 100_000, "/login": 4096}
WRONG_TOKENS = 120  # a minute, from one address
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class Attempts:
    """Counts each address's failures in this minute."""

    def __init__(self, limit: int) -> None:
        self._limit, self._since, self._failures = limit, time.monotonic(), Counter[str]()

    def check(self, request: Request) -> None:
        if time.monotonic() > self._since + 60:
            self._since, self._failures = time.monotonic(), Counter()
        if self._failures[_address(request)] >= self._limit:
            raise HTTPException(429, "too many wrong tokens; wait a minute", {"Retry-After": "60"})

    def fail(self, request: Request) -> None:
        self._failures[_address(request)] += 1


def _address(request: Request) -> str:
    return request.client.host if request.client else ""


def cookie_name(request: Request) -> str:
    """Browsers do not keep the cookies of a host's ports apart."""
    return "crosscam" + "".join(re.findall(r":(\d{1,5})$", request.headers.get("host", "")))


def check_own_page(request: Request) -> None:
    """Another site's page cannot add a header without asking first, and we never allow it."""
    if "x-requested-with" not in request.headers:
        raise HTTPException(403, "a browser's request must come from the dashboard")


class Guard:
    def __init__(self, app: ASGIApp, tokens: Tokens) -> None:
        self._app, self._tokens, self._attempts = app, tokens, Attempts(WRONG_TOKENS)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, path = Request(scope), scope["path"].removeprefix(scope["root_path"])
        limit, received, length = MAX_BODIES.get(path, MAX_BODY), 0, request.headers.get("content-length", "")
        too_large = HTTPException(413, f"this request's body has at most {limit:,} bytes")

        async def counted() -> Message:
            nonlocal received
            try:
                message = await receive()
            except Exception:  # under Ray Serve, a client that hangs up may show as a cancelled task
                return {"type": "http.disconnect"}
            if (received := received + len(message.get("body", b""))) > limit:
                raise too_large
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = list(message.get("headers", ()))
                for name, value in HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        app = self._app
        try:
            if path not in OPEN:
                await self._identify(request)
            if length.isdecimal() and int(length[:20]) > limit:
                raise too_large
        except HTTPException as error:
            app = _refusal(error, request, path)
        except redis.RedisError as error:
            app = redis_is_away(request, error)
        return await app(scope, counted, with_headers)

    async def _identify(self, request: Request) -> None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        holder, session = None, request.cookies.get(cookie_name(request))
        if scheme.lower() == "bearer":
            self._attempts.check(request)
            request.state.identify = partial(self._tokens.holder, token.strip())
            if not (holder := await run_in_threadpool(request.state.identify)):
                self._attempts.fail(request)
        elif session:
            if request.method not in ("GET", "HEAD"):
                check_own_page(request)
            elif request.headers.get("sec-fetch-site") == "same-site" and "/api/" in request.scope["path"]:
                check_own_page(request)  # a neighbour's page gets our cookie sent too
            request.state.identify = partial(self._tokens.in_session, session)
            holder = await run_in_threadpool(request.state.identify)
        if not holder:
            raise HTTPException(401, "send a token as Authorization: Bearer TOKEN", {"WWW-Authenticate": "Bearer"})
        request.state.holder = holder


def redis_is_away(_: Request, error: Exception) -> Response:
    return reply(Problem(f"Redis is not working ({type(error).__name__})"), 503)


def _refusal(error: HTTPException, request: Request, path: str) -> Response:
    if error.status_code == 401 and path in ("", "/") and "text/html" in request.headers.get("accept", ""):
        return RedirectResponse(f"{request.scope['root_path']}/login", 303)
    response = reply(Problem(error.detail), error.status_code)
    response.headers.update(error.headers or {})
    return response
