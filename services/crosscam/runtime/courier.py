"""Takes alerts from the outbox to their sinks. Each lane has a thread, so a dead receiver holds up nothing else."""

import logging
import threading
import time
from collections.abc import Mapping
from contextlib import suppress

import redis

from crosscam.addresses import public_form
from crosscam.alerts.sinks import Undelivered, open_sink
from crosscam.site.settings import RuleSettings
from crosscam.store.deliveries import Lane
from crosscam.store.site import SiteStore

log = logging.getLogger(__name__)

FIRST_PAUSE, LONGEST_PAUSE = 0.25, 5.0
READ_AT_ONCE = 100
LAST_ATTEMPTS = 3


class Courier:
    def __init__(self, store: SiteStore) -> None:
        self._store, self._deliveries = store, store.deliveries
        self._rules: Mapping[str, RuleSettings] = {}
        self._threads: dict[Lane, threading.Thread] = {}
        self._stop, self._finishing = threading.Event(), threading.Event()

    def dispatch(self, rules: Mapping[str, RuleSettings], horizon: float = 0) -> None:
        """Starts on the lanes that hold something. Entries from before `horizon`, or for no sink, are dropped."""
        self._rules = rules
        self._threads = {lane: thread for lane, thread in self._threads.items() if thread.is_alive()}
        for lane in self._deliveries.lanes():
            wanted = self._rule(lane)
            self._deliveries.forget(lane, horizon if wanted else 2 * time.time())
            if wanted and lane not in self._threads and self._deliveries.count(lane):
                self._threads[lane] = threading.Thread(target=self._deliver, args=(lane,), daemon=True)
                self._threads[lane].start()

    def finish(self) -> list[str]:
        """Waits for the receivers that answer, and says what could not be delivered."""
        self._finishing.set()
        for thread in self._threads.values():
            thread.join()
        failures = []
        for lane, problem in self._deliveries.lanes().items():
            if (rule := self._rule(lane)) and (count := self._deliveries.count(lane)):
                if problem:
                    where = f"{lane.sink} {public_form(rule.sinks[lane.sink])}"
                    failures.append(f"{where}: {count} of the alerts did not arrive ({problem}); they are on file")
                else:  # they came just as its thread ended
                    self.dispatch(self._rules)
                    return self.finish()
        return failures

    def close(self) -> None:
        self._stop.set()

    def _rule(self, lane: Lane) -> RuleSettings | None:
        rule = self._rules.get(lane.rule)
        return rule if rule and lane.sink in rule.sinks else None

    def _deliver(self, lane: Lane) -> None:
        failures = 0
        with suppress(redis.RedisError):  # the next dispatch starts again
            while (rule := self._rule(lane)) and not self._stop.is_set():
                try:
                    self._drain(lane, rule)
                    return
                except Undelivered as error:
                    self._deliveries.note(lane, str(error))
                    if not failures:
                        log.warning("%s %s: %s; trying again", lane.sink, public_form(rule.sinks[lane.sink]), error)
                failures += 1
                if self._finishing.is_set() and failures >= LAST_ATTEMPTS:
                    return
                self._finishing.wait(min(FIRST_PAUSE * 2 ** min(failures, 10), LONGEST_PAUSE))
                self._stop.wait(FIRST_PAUSE * self._finishing.is_set())

    def _drain(self, lane: Lane, rule: RuleSettings) -> None:
        with open_sink(lane.sink, rule) as send:
            while waiting := self._deliveries.waiting(lane, READ_AT_ONCE):
                for entry, id in waiting:
                    if self._stop.is_set() or self._rule(lane) != rule:
                        return
                    for alert in self._store.alerts.load([id]).values():
                        send(alert)
                    self._deliveries.acknowledge(lane, entry)
