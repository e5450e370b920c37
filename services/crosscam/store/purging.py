"""Redis's files keep what was deleted until it writes them afresh."""

import time
from typing import Any

from crosscam.store.site import SiteStore

SOONEST_SECONDS, LATEST_SECONDS = 20, 86400  # between two rewrites, after an erasure and otherwise
FORGET_IF_SAME = "#!lua flags=allow-oom\nif redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end"


def ask_for_purge(store: SiteStore, batch: Any) -> None:
    batch.incr(store.key("erasures"))


class Purger:
    """An erasure stays noted in Redis until a rewrite that began after it has succeeded."""

    def __init__(self, store: SiteStore) -> None:
        self._client, self._key = store.client, store.key("erasures")
        self._started_at = time.monotonic() - SOONEST_SECONDS
        self._commands: list[str] = []
        self._covered: bytes | None = None

    def carry_on(self) -> str | None:
        """Takes the next step, and gives the problem if there is one."""
        erasures, waited = self._client.get(self._key), time.monotonic() - self._started_at
        if not (self._commands or self._covered or waited > (SOONEST_SECONDS if erasures else LATEST_SECONDS)):
            return None
        files = self._client.info("persistence")
        if files["aof_rewrite_in_progress"] or files["aof_rewrite_scheduled"] or files["rdb_bgsave_in_progress"]:
            return None
        if self._commands:
            self._client.execute_command(self._commands[-1])
            self._commands.pop()
        elif covered := self._covered:
            self._covered = None
            if files["aof_last_bgrewrite_status"] != "ok" or files["rdb_last_bgsave_status"] != "ok":
                return "Redis failed to rewrite its files, which still hold erased people"
            self._client.eval(FORGET_IF_SAME, 1, self._key, covered)
        else:
            self._started_at = time.monotonic()
            snapshots = files["rdb_saves"] or self._client.config_get("save")["save"]
            self._commands = ["BGREWRITEAOF"] * files["aof_enabled"] + ["BGSAVE"] * bool(snapshots)
            self._covered = erasures
        return None
