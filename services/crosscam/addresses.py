"""Addresses of cameras, webhooks and Redis, and how to speak of them without giving away their secrets."""

import re

from crosscam_engines.errors import CrosscamError

_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://(.*)", re.DOTALL)
_HOST = re.compile(r"(\[[0-9A-Fa-f:.]+\]|[\w.-]*)(:\d+)?(?=[/?#]|$)")


def is_url(location: str) -> bool:
    return bool(_URL.match(location))


def scheme(url: str) -> str:
    return url.partition("://")[0].lower()


def host(url: str) -> str:
    """With the port, or empty where it cannot be told apart from a secret."""
    login, _, rest = url.partition("://")[2].rpartition("@")
    found = _HOST.match(rest)
    return found[0] if found and not re.search("[/?#]", login) else ""


def check_login(url: str, where: str) -> None:
    """A raw / ? or # ends the login early, and a part of it would be looked up as a host."""
    if re.match(r"[^/?#:\[]*:[^/?#]*[/?#].*@", url.partition("://")[2], re.DOTALL):
        raise CrosscamError(f"{where}: write the password's / ? and # as %2F %3F and %23, and an @ in the path as %40")


def public_form(location: str) -> str:
    """Only a URL's scheme and host: cameras take passwords in the path and the query too."""
    if is_url(location):
        return f"{scheme(location)}://{host(location)}"
    return re.sub(r"[^/]*:[^/]*@", "...@", location)  # a URL with a slip in its scheme


def without_secrets(text: str) -> str:
    return re.sub(r"\S*(://|@)\S*", lambda found: public_form(found[0].strip("'")), text)
