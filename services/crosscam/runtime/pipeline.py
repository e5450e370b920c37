"""Everything after the detector, wired for one process: cameras, the stream, the matcher and the rules."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

import numpy as np

from crosscam.alerts.filters import Filter
from crosscam.alerts.rules import Alert, Rules
from crosscam.attributes import attribute_probabilities
from crosscam.camera.camera import Camera
from crosscam.camera.observer import Observation
from crosscam.identity.ledger import Ledger
from crosscam.identity.matcher import SILENT_SECONDS, Matcher
from crosscam.store.store import RunStore
from crosscam_engines.models import Models

MATCH_SECONDS = 0.9


class Pipeline:
    def __init__(
        self,
        cameras: Iterable[str],
        models: Models,
        store: RunStore,
        filters: Mapping[str, Filter],
        sinks: Sequence[Callable[[Alert], None]],
    ) -> None:
        describe, jcm = partial(attribute_probabilities, models.attributes), models.attributes.manifest
        self._cameras = {name: Camera(name, describe, jcm.output_size) for name in cameras}
        self._store, self._sinks = store, sinks
        self._matcher = Matcher(store.people, np.array(models.reid.manifest.calibration.mean_embedding, np.float32))
        self._matched_at = 0.0
        self.now = 0.0
        self.ledger = Ledger()
        self.rules = Rules(filters, jcm.vocabulary, self.ledger)

    def step(self, camera: str, seen: Observation) -> dict[int, int]:
        """The tracklet number of each of the observation's rows that has one."""
        if seen.time >= self._matched_at + MATCH_SECONDS:
            self._match(silent_since=self.now - SILENT_SECONDS)
            self._matched_at = seen.time
        self.now = max(self.now, seen.time)
        tracklets, sightings = self._cameras[camera].update(seen)
        self._store.sightings.publish(sightings)
        return tracklets

    def finish(self) -> None:
        self._match(silent_since=math.inf)
        self._matcher.finish()

    def _match(self, silent_since: float) -> None:
        for camera in self._cameras.values():
            self._store.sightings.publish(camera.end_before(silent_since))
        with self._store.sightings.take() as sightings:
            events = self._matcher.update(sightings, self.now)
        self._store.keep_alive()
        self.ledger.record(events)
        for alert in self.rules.check(events):
            for sink in self._sinks:
                sink(alert)
