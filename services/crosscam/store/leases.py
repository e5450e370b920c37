"""Who watches which camera, and who matches. A lease that is not renewed runs out, and another takes over."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import redis

from crosscam.store.site import SiteStore

LEASE_SECONDS = 8
SHARE_OUT = """#!lua flags=allow-oom
local workers, leases, cameras = unpack(KEYS)
local me, lifetime, taking = ARGV[1], ARGV[2], ARGV[3] == '1'
local function renew(hash, field) redis.call('HSETEX', hash, 'EX', lifetime, 'FIELDS', 1, field, me) end
renew(workers, me)
local names, held, mine = redis.call('HKEYS', cameras), {}, {}
local share = math.ceil(#names / #redis.call('HKEYS', workers))
for index = 4, #ARGV do held[ARGV[index]] = true end
for _, kept in ipairs({true, false}) do
  for _, name in ipairs(names) do
    local owner = redis.call('HGET', leases, name)
    if kept == (held[name] == true) and (owner == me or not owner) then
      if #mine < share and (kept or taking) then
        renew(leases, name)
        table.insert(mine, name)
      elseif owner then
        redis.call('HDEL', leases, name)
      end
    end
  end
end
return mine
"""


class CameraLeases:
    def __init__(self, store: SiteStore, worker: str) -> None:
        self._client, self._worker = store.client, worker
        self._keys = [store.key(name) for name in ("workers", "leases", "cameras")]

    def renew(self, held: list[str], taking: bool) -> list[str]:
        """An even share of the cameras: those that the worker holds, and if it is `taking`, free ones."""
        mine = self._client.eval(SHARE_OUT, 3, *self._keys, self._worker, LEASE_SECONDS, int(taking), *held)
        return [name.decode() for name in mine]

    def release(self) -> None:
        self.renew([], taking=False)
        self._client.hdel(self._keys[0], self._worker)


class Fence:
    """The right to write a site's people. Its holder's transactions fail once it has run out."""

    def __init__(self, store: SiteStore) -> None:
        self._client = store.client
        self._lock = store.client.lock(store.key("matcher"), LEASE_SECONDS, blocking=False, thread_local=False)

    def acquire(self) -> bool:
        self.release()
        return bool(self._lock.acquire())

    def renew(self) -> None:
        self._lock.reacquire()

    def release(self) -> None:
        with suppress(redis.exceptions.LockError):
            self._lock.release()

    @contextmanager
    def transaction(self) -> Iterator[Any]:
        with self._client.pipeline() as batch:
            batch.watch(self._lock.name)
            if (holder := batch.get(self._lock.name)) is None or holder != self._lock.local.token:
                raise redis.exceptions.LockNotOwnedError("another matcher may have taken over")
            batch.multi()
            yield batch
            batch.execute()
