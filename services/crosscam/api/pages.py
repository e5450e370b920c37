"""The dashboard's files, and logging in and out."""

import hashlib
import re
from base64 import b64encode
from pathlib import Path

import msgspec
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from crosscam import web
from crosscam.api.context import Context
from crosscam.api.guard import Attempts, check_own_page, cookie_name
from crosscam.api.replies import Json
from crosscam.site.document import convert
from crosscam.store.tokens import SESSION_SECONDS

FOLDER = Path(web.__file__).with_name("dashboard")
MEDIA = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
WRONG_LOGINS = 10  # a minute, from one address


class Login(msgspec.Struct):
    token: str


def routes(context: Context) -> APIRouter:
    router, attempts = APIRouter(include_in_schema=False), Attempts(WRONG_LOGINS)
    files = {path.name: (path.read_bytes(), MEDIA[path.suffix]) for path in FOLDER.iterdir() if path.suffix in MEDIA}

    @router.get("/")
    async def dashboard(request: Request) -> Response:
        if not request.scope["path"].endswith("/"):  # its links are relative
            return RedirectResponse(f"{request.scope['root_path']}/")
        return HTMLResponse(files["index.html"][0])

    @router.get("/dashboard/{name}")
    async def file(name: str) -> Response:
        if name not in files:
            raise HTTPException(404, "no such file")
        return Response(files[name][0], media_type=files[name][1])

    @router.get("/login")
    async def login_page() -> Response:
        """It holds its own style and script, as nothing else is open."""
        page = files["login.html"][0]
        own = re.findall(rb"<(?:style|script)>(.*?)</(?:style|script)>", page, re.DOTALL)
        hashes = " ".join(f"'sha256-{b64encode(hashlib.sha256(part).digest()).decode()}'" for part in own)
        policy = f"default-src 'self' {hashes}; img-src data:; frame-ancestors 'none'; form-action 'none'"
        return HTMLResponse(page, headers={"Content-Security-Policy": policy})

    @router.post("/login")
    def log_in(request: Request, body: Json) -> Response:
        check_own_page(request)
        attempts.check(request)
        if not (session := context.tokens.log_in(convert(body, Login, "login").token.strip())):
            attempts.fail(request)
            raise HTTPException(401, "that is not one of this site's tokens")
        if holder := context.tokens.in_session(session):
            context.audit.note(holder.name, "login", "")
        secure = "https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto"))
        path, response = request.scope["root_path"] or "/", Response(status_code=204)
        response.set_cookie(
            cookie_name(request), session, SESSION_SECONDS, path=path, secure=secure, httponly=True, samesite="strict"
        )
        return response

    @router.post("/logout", status_code=204)
    def log_out(request: Request) -> None:
        context.tokens.log_out(request.cookies.get(cookie_name(request), ""))

    return router
