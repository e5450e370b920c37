"""Who may use the API. Redis holds only the hashes of tokens and sessions."""

import hashlib
import hmac
import secrets
import time
from typing import Literal, TypeAlias

import msgspec

from crosscam.store.records import Named
from crosscam.store.site import SiteStore
from crosscam_engines.errors import CrosscamError

Role: TypeAlias = Literal["viewer", "operator", "admin"]
ROLES: tuple[Role, ...] = ("viewer", "operator", "admin")
SESSION_SECONDS, TICKET_SECONDS = 12 * 3600, 120
MAX_TOKENS = 1000


class Holder(msgspec.Struct, frozen=True):
    name: str
    role: Role
    created: float = 0

    def may(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


OWNER = Holder("owner", "admin")  # of the token that the service was started with


class Tokens:
    def __init__(self, store: SiteStore, owners_token: str) -> None:
        self._client, self._owners = store.client, owners_token.encode()
        self._tokens = Named(store.client, store.key("tokens"), Holder)
        self._sessions, self._tickets = (Named(store.client, store.key(name), str) for name in ("sessions", "tickets"))

    def holders(self) -> list[Holder]:
        return sorted(self._tokens.all().values(), key=lambda holder: holder.name)

    def create(self, name: str, role: Role) -> str:
        names = {holder.name for holder in (*self.holders(), OWNER)}
        if name in names or len(names) > MAX_TOKENS:
            raise CrosscamError(f"each token needs a name of its own, and a site has at most {MAX_TOKENS:,}")
        token = secrets.token_urlsafe(32)
        self._tokens.write(self._client, {_hashed(token): Holder(name, role, time.time())})
        return token

    def revoke(self, name: str) -> bool:
        """Its sessions end with it."""
        found = [digest for digest, holder in self._tokens.all().items() if holder.name == name]
        self._tokens.write(self._client, dict.fromkeys(found))
        return bool(found)

    def holder(self, token: str) -> Holder | None:
        return OWNER if secrets.compare_digest(token.encode(), self._owners) else self._tokens.get(_hashed(token))

    def ticket(self) -> str:
        """Logs the owner in once, within a short time."""
        ticket = secrets.token_urlsafe(32)
        self._tickets.write(self._client, {_hashed(ticket): ""}, TICKET_SECONDS)
        return ticket

    def log_in(self, token: str) -> str | None:
        """A new session, for a token or a ticket."""
        holder = OWNER if self._client.hdel(self._tickets.key, _hashed(token)) else self.holder(token)
        if not holder:
            return None
        session = secrets.token_urlsafe(32)
        proof = self._proof(session) if holder is OWNER else _hashed(token)
        self._sessions.write(self._client, {_hashed(session): proof}, SESSION_SECONDS)
        return session

    def log_out(self, session: str) -> None:
        self._sessions.write(self._client, {_hashed(session): None})

    def in_session(self, session: str) -> Holder | None:
        proof = self._sessions.get(_hashed(session))
        return None if proof is None else OWNER if proof == self._proof(session) else self._tokens.get(proof)

    def _proof(self, session: str) -> str:
        """The owner's token may be weak, and a plain hash of it could be guessed."""
        return hmac.new(session.encode(), self._owners, hashlib.sha256).hexdigest()


def _hashed(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
