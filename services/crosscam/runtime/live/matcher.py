"""A site's matcher. Any number may run: one holds the fence, and the others wait for it to fail."""

import math
import time
from collections.abc import Callable
from contextlib import suppress

import redis

from crosscam.photos import PhotoReader
from crosscam.runtime.courier import Courier
from crosscam.runtime.live.background import Background, Trouble
from crosscam.runtime.live.rulebook import Rulebook
from crosscam.runtime.matching import Matching, Step
from crosscam.site.settings import Site
from crosscam.store.broadcasts import Alerts, Ids, broadcast
from crosscam.store.leases import Fence
from crosscam.store.purging import Purger
from crosscam.store.settings import Settings
from crosscam.store.site import SiteStore
from crosscam.store.status import REPORT_SECONDS, Report, Status
from crosscam_engines.stopwatch import Stopwatch

STEP_SECONDS, CHORE_SECONDS = 0.1, 1.0
SIGHTINGS_A_STEP = 4000


class SiteMatcher(Background):
    def __init__(self, store: SiteStore, photo_reader: Callable[[], PhotoReader]) -> None:
        super().__init__()
        self._store, self._settings, self._status, self._fence = store, Settings(store), Status(store), Fence(store)
        self._rulebook, self._courier, self._purger = Rulebook(photo_reader), Courier(store), Purger(store)
        self._site, self.stopwatch = Site({}), Stopwatch()
        self._trouble, self._rule_trouble, self._purge_trouble = map(Trouble, ("Matcher", "Rules", "Erasure"))
        self.start(self._serve)

    def close(self, timeout: float = 5) -> None:
        super().close(timeout)
        with suppress(redis.RedisError):
            self._status.reports.write(self._store.client, {self.id: None})
            self._fence.release()
        self._courier.close()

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
        self._tell(step)
        # An erasure must wait for the person's sightings that came before it.
        if step.sightings < SIGHTINGS_A_STEP and (obeyed := matching.obey(time.time())):
            self._tell(obeyed)

    def _tell(self, step: Step) -> None:
        if (events := step.events).assigned or events.merged:
            assigned = [(*tracklet, person) for tracklet, person in events.assigned.items()]
            broadcast(self._store, self._store.client, Ids(events.time, assigned, list(events.merged.items())))
        if alerts := step.raised + step.corrected:
            self._courier.dispatch(self._site.alerts)
            broadcast(self._store, self._store.client, Alerts(alerts))

    def _do_chores(self, matchings: dict[str, Matching]) -> None:
        self._fence.renew()
        for id, generation in self._store.generations.all().items():
            if id not in matchings:
                matchings[id] = Matching(self._store, generation, self._fence.transaction)
        self._site, in_use, problems = self._settings.site, self._settings.vocabulary, dict[str, str]()
        for matching in matchings.values():
            matching.configure(self._site)
            matching.alerting.rules, found = self._rulebook.rules(self._site, matching)
            if matching.gallery.generation.vocabulary == in_use:  # earlier models may well lack an attribute
                problems |= found
            matching.sweep(time.time())
        self._rule_trouble.note("; ".join(problems.values()) or None)
        self._courier.dispatch(self._site.alerts, time.time() - self._site.retention)
        try:
            self._purge_trouble.note(self._purger.carry_on())
        except redis.ResponseError as error:  # a managed Redis may not allow it
            self._purge_trouble.note(f"Redis's files still hold erased people, as it refuses to rewrite them: {error}")
        report = Report("matcher", {"match": self.stopwatch}, problems=problems)
        self._status.reports.write(self._store.client, {self.id: report}, REPORT_SECONDS)
