"""Clients of Redis."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from urllib.parse import quote

import redis

from crosscam.addresses import check_login, public_form
from crosscam.store.server import private_server
from crosscam_engines.errors import CrosscamError

TIMEOUT = 5


def configured_url(*given: str | None) -> str | None:
    """One with no login of its own gets the password in CROSSCAM_REDIS_PASSWORD, which needs no encoding."""
    url = next(filter(None, (*given, os.environ.get("CROSSCAM_REDIS_URL"))), None)
    if url and "@" not in url and (password := os.environ.get("CROSSCAM_REDIS_PASSWORD")):
        return url.replace("://", f"://:{quote(password, safe='')}@", 1)
    return url


def client_of(url: str, timeout: float = TIMEOUT) -> Any:
    """It connects when first used, and again after each failure."""
    check_login(url, "the Redis URL")
    try:
        return redis.from_url(url, protocol=2, socket_connect_timeout=TIMEOUT, socket_timeout=timeout)
    except (ValueError, TypeError):  # the message may quote part of the password
        raise CrosscamError("the Redis URL is not valid: write redis://HOST:PORT, rediss:// or unix://") from None


@contextmanager
def connect(url: str | None) -> Iterator[Any]:
    """A client of the Redis at `url`, or else of a private one, checked to have vector sets."""
    with ExitStack() as stack:
        url = url or stack.enter_context(private_server())
        client = stack.enter_context(client_of(url, timeout=30))
        try:
            client.execute_command("VCARD", "crosscam:probe")
            yield client
        except redis.RedisError as error:
            reason = "it has no vector sets; Redis 8 is needed" if "unknown command" in str(error) else str(error)
            hint = " (write a % in the password as %25)" * isinstance(error, redis.AuthenticationError)
            raise CrosscamError(f"Redis at {public_form(url)}: {reason}{hint}") from None


def check_no_eviction(client: Any) -> None:
    memory = client.info("memory")
    if memory["maxmemory"] and (policy := memory["maxmemory_policy"]) != "noeviction":
        raise CrosscamError(f"Redis would silently drop people under its maxmemory-policy {policy}; set noeviction")
