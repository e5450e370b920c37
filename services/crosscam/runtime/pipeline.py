"""Everything after the detector, wired for one process: cameras, the stream, the matcher and the rules."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence

from crosscam.alerts.filters import Filter
from crosscam.alerts.rules import Alert
from crosscam.camera.camera import Camera
from crosscam.camera.observer import Observation
from crosscam.identity.ledger import Ledger
from crosscam.identity.matcher import SILENT_SECONDS
from crosscam.runtime.matching import Matching
from crosscam.store.gallery import Generation
from crosscam.store.site import RunStore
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
        self._cameras = {name: Camera.using(name, models.attributes) for name in cameras}
        generation = Generation.of(models.reid.manifest, models.attributes.manifest)
        self._matching, self._sinks = Matching(store, generation, store.transaction), sinks
        self._matching.filters, self._store = filters, store
        self._alerts: dict[int, Alert] = {}
        self._matched_at = 0.0
        self.now = 0.0
        self.gallery = self._matching.gallery
        self.ledger = Ledger()

    @property
    def alerts(self) -> list[Alert]:
        """Under today's ids. Where two people turned out to be one, only the first alert stands."""
        return [alert for alert in self._alerts.values() if not alert.superseded]

    def step(self, camera: str, seen: Observation) -> dict[int, int]:
        """The tracklet number of each of the observation's rows that has one."""
        if seen.time >= self._matched_at + MATCH_SECONDS:
            self.match()
            self._matched_at = seen.time
        self.now = max(self.now, seen.time)
        tracklets, sightings = self._cameras[camera].update(seen)
        self.gallery.sightings.publish(sightings)
        return tracklets

    def match(self, last: bool = False) -> None:
        for camera in self._cameras.values():
            self.gallery.sightings.publish(camera.end_before(math.inf if last else self.now - SILENT_SECONDS))
        step = self._matching.step(self.now, last=last)
        if not step.sightings:
            self._store.keep_alive()
        self.ledger.record(step.events)
        self._alerts.update((alert.id, alert) for alert in step.raised + step.corrected)
        for alert in step.raised:
            for sink in self._sinks:
                sink(alert)
