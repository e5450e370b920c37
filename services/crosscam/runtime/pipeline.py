"""`run`'s cameras, matcher and rules, wired for one process."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing
from typing import NamedTuple

from crosscam.alerts.alert import Alert
from crosscam.alerts.rules import Rule
from crosscam.camera.camera import Camera, Tracked
from crosscam.camera.observer import Observation, Observer
from crosscam.identity.ledger import Ledger
from crosscam.identity.matcher import SILENT_SECONDS
from crosscam.runtime.courier import Courier
from crosscam.runtime.matching import Matching
from crosscam.runtime.threads import ordered_map
from crosscam.sightings import Sighting
from crosscam.site.settings import Site
from crosscam.store.gallery import Generation
from crosscam.store.site import RunStore
from crosscam.video.frames import Frame
from crosscam_engines.models import Models

MATCH_SECONDS, KEEP_ALIVE_SECONDS = 0.9, 60


class Pause(NamedTuple):
    """A camera has stopped sending frames."""

    camera: str


def with_pauses(frames: Iterable[Frame]) -> Iterator[Frame | Pause]:
    latest: dict[str, float] = {}  # the least recent first
    for frame in frames:
        while latest and latest[camera := next(iter(latest))] < frame.time - SILENT_SECONDS:
            del latest[camera]
            yield Pause(camera)
        latest.pop(frame.camera, None)
        latest[frame.camera] = frame.time
        yield frame
    yield from map(Pause, latest)


class Pipeline:
    def __init__(
        self,
        site: Site,
        models: Models,
        store: RunStore,
        rules: Mapping[str, Rule],
        origin: float,
        on_alert: Callable[[Alert], None],
    ) -> None:
        self._cameras = {name: Camera.using(name, models, site) for name in site.cameras}
        self._observers = {name: Observer(models.detector, models.reid.manifest.output_size) for name in site.cameras}
        generation = Generation.of(models.reid.manifest, models.attributes.manifest)
        self._matching = Matching(store, generation, store.transaction)
        self._matching.configure(site)
        self._matching.alerting.rules, self._matching.alerting.origin = rules, origin
        self._site, self._store, self._on_alert = site, store, on_alert
        self._alerts: dict[int, Alert] = {}
        self._sightings: list[Sighting] = []
        self._matched_at = self._kept_alive_at = 0.0
        self.now = 0.0
        self.gallery, self.courier, self.ledger = self._matching.gallery, Courier(store), Ledger()

    @property
    def alerts(self) -> list[Alert]:
        """Under today's ids. Where two people turned out to be one, only the first alert stands."""
        return [alert for alert in self._alerts.values() if not alert.superseded]

    def track(
        self, frames: Iterable[Frame], cancel: Callable[[], None]
    ) -> Generator[tuple[Frame, Tracked], None, None]:
        """Finding people and following them are two stages, so that a lone camera keeps two cores busy too."""

        def observe(item: Frame | Pause) -> Observation | None:
            return None if isinstance(item, Pause) else self._observers[item.camera].observe(item)

        def follow(found: tuple[Frame | Pause, Observation | None]) -> Tracked | list[Sighting]:
            item, seen = found
            camera = self._cameras[item.camera]
            return camera.follow(seen) if seen else camera.pause() if isinstance(item, Pause) else []

        with (
            closing(ordered_map(observe, with_pauses(frames), cancel, lambda item: item.camera)) as observed,
            closing(ordered_map(follow, observed, cancel, lambda found: found[0].camera)) as followed,
        ):
            for (item, _), tracked in followed:
                if isinstance(tracked, list):
                    self._sightings += tracked
                elif isinstance(item, Frame):
                    self._add(tracked)
                    yield item, tracked
        self._match(last=True)

    def _add(self, tracked: Tracked) -> None:
        if tracked.seen.time >= self._matched_at + MATCH_SECONDS:
            if self._sightings or self.now > self._kept_alive_at + KEEP_ALIVE_SECONDS:
                self._match()
            self._matched_at = tracked.seen.time
        self.now = max(self.now, tracked.seen.time)
        self._sightings += tracked.sightings

    def _match(self, last: bool = False) -> None:
        self.gallery.sightings.publish(self._sightings)
        step = self._matching.step(self.now, last=last)
        if not step.sightings:
            self._store.keep_alive()
        self._sightings, self._kept_alive_at = [], self.now
        self.ledger.record(step.events)
        self._alerts.update((alert.id, alert) for alert in step.raised + step.corrected)
        if any(rule.sinks for rule in self._site.alerts.values()):
            self.courier.dispatch(self._site.alerts)
        for alert in step.raised:
            self._on_alert(alert)
