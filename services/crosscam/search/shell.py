"""`search`: on the folder of a finished run, or on a running site."""

import os
from pathlib import Path

import msgspec

from crosscam.addresses import is_url, public_form
from crosscam.photos import PhotoReader, picked, read_photo
from crosscam.search.index import read_index
from crosscam.search.query import Found, Look, Query, search
from crosscam.times import FIRST_DATE
from crosscam_engines.errors import CrosscamError


def search_in(target: str, query: Query, photo: Path | None, detector: Path | None, reid: Path | None) -> Found:
    data = read_photo(photo) if photo else None
    if is_url(target):
        return _ask(target, query, data)
    (index, people), look = read_index(Path(target)), None
    if any(FIRST_DATE <= seconds < float("inf") for seconds in query.seconds(index.site)):
        raise CrosscamError("a run's times are seconds from its start; give --since and --until as those")
    if data is not None:
        reader = PhotoReader.load(detector, reid)
        if reader.embedder != index.generation.embedder:
            raise CrosscamError(f"{target} was made with another model for identity; give that one with --reid")
        look = Look(reader.embedder, reader.look_of(picked(reader.people_in(data), query.pick)))
    return search([index.catalogue()], query, look, index.site, index.generation.vocabulary, lambda _: people)


def _ask(url: str, query: Query, photo: bytes | None) -> Found:
    import httpx

    token = os.environ.get("CROSSCAM_TOKEN", "").strip()
    if not token or not token.isascii() or not token.isprintable():
        raise CrosscamError("set CROSSCAM_TOKEN to one of the site's tokens")
    try:
        reply = httpx.post(
            f"{url.rstrip('/')}/api/search",
            params=msgspec.to_builtins(query),
            files=None if photo is None else {"image": photo},
            headers={"Authorization": f"Bearer {token}"},
            timeout=60,
        )
        if reply.is_success:
            return msgspec.json.decode(reply.content, type=Found)
        raise CrosscamError(f"{public_form(url)}: {reply.json()['detail']}")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise CrosscamError(f"{public_form(url)}: no answer ({type(error).__name__})") from None
    except (ValueError, LookupError, TypeError):
        raise CrosscamError(f"{public_form(url)}: this is not crosscam's API") from None
