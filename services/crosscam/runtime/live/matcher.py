"""A site's matcher. Any number may run: one holds the fence, and the others wait for it to fail."""

import math
import time
from contextlib import suppress

import redis

from crosscam.alerts.filters import Filter
from crosscam.alerts.webhooks import Webhooks
from crosscam.runtime.live.background import Background, Trouble
from crosscam.runtime.matching import Matching
from crosscam.store.broadcasts import Ids, broadcast
from crosscam.store.leases import Fence
from crosscam.store.settings import Settings
from crosscam.store.site import SiteStore
from crosscam.store.status import REPORT_SECONDS, Report, Status
from crosscam_engines.errors import CrosscamError
from crosscam_engines.stopwatch import Stopwatch

STEP_SECONDS, CHORE_SECONDS = 0.15, 1.0
SIGHTINGS_A_STEP = 2500


class SiteMatcher(Background):
    def __init__(self, store: SiteStore) -> None:
        super().__init__()
        self._store, self._settings, self._status, self._fence = store, Settings(store), Status(store), Fence(store)
        self._webhooks, self.stopwatch = Webhooks({}), Stopwatch()
        self._trouble, self._rule_trouble = Trouble("Matcher"), Trouble("Rules")
        self.start(self._serve)

    def close(self, timeout: float = 5) -> None:
        super().close(timeout)
        with suppress(redis.RedisError):
            self._status.reports.write(self._store.client, {self.id: None})
            self._fence.release()
        self._webhooks.close()

    def _serve(self) -> None:
        while not self._stop.is_set():
            try:
                if self._fence.acquire():
                    self._match()
            except redis.RedisError as error:  # all that counts is in Redis, and is read afresh
                self._trouble.note(error)
            self._stop.wait(CHORE_SECONDS / 2)

    def _match(self) -> None:
        """Earlier models' galleries are matched and swept too, so nothing that they hold is dropped or left over."""
        matchings: dict[str, Matching] = {}
        chores_at = -math.inf
        while not self._stop.is_set():
            started = time.monotonic()
            if started > chores_at + CHORE_SECONDS:
                self._do_chores(matchings)
                chores_at = started
            for matching in matchings.values():
                self._step(matching)
            self._trouble.note(None)
            self._stop.wait(started + STEP_SECONDS - time.monotonic())

    def _step(self, matching: Matching) -> None:
        with self.stopwatch.timing():
            step = matching.step(time.time(), SIGHTINGS_A_STEP)
        for alert in step.raised:
            self._webhooks.send(alert)
        if (events := step.events).assigned or events.merged:
            assigned = [(*tracklet, person) for tracklet, person in events.assigned.items()]
            broadcast(self._store, self._store.client, Ids(events.time, assigned, list(events.merged.items())))

    def _do_chores(self, matchings: dict[str, Matching]) -> None:
        self._fence.renew()
        for id, generation in self._store.generations.all().items():
            if id not in matchings:
                matchings[id] = Matching(self._store, generation, self._fence.transaction)
        rules, in_use = self._settings.rules.all(), self._settings.vocabulary
        retention = self._settings.file.retention
        self._webhooks.urls = {name: rule.webhook for name, rule in rules.items() if rule.webhook}
        problems = []
        for matching in matchings.values():
            filters, vocabulary = {}, matching.gallery.generation.vocabulary
            for name, rule in sorted(rules.items()):
                try:
                    filters[name] = Filter.parse(rule.when, vocabulary)
                except CrosscamError as error:
                    if vocabulary == in_use:  # earlier models may well lack an attribute
                        problems.append(f"{name} cannot alert: {error}")
            matching.filters, matching.retention = filters, retention
            matching.expire(time.time())
        self._rule_trouble.note("; ".join(problems) or None)
        report = Report("matcher", {"match": self.stopwatch})
        self._status.reports.write(self._store.client, {self.id: report}, REPORT_SECONDS)
