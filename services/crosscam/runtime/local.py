"""`run`: the whole job in one process."""

import os
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import NoReturn

from tqdm import tqdm

from crosscam.alerts.filters import Filter
from crosscam.alerts.rules import Alert
from crosscam.alerts.webhooks import Webhook
from crosscam.camera.observer import observe
from crosscam.output.mosaic import Recording, View, write_mosaic
from crosscam.output.results import Person, Result, free_folder, write_lines
from crosscam.output.spool import Spool
from crosscam.output.tracks import TrackLog
from crosscam.runtime.pipeline import Pipeline
from crosscam.runtime.threads import ordered_map, stopping_on_signals
from crosscam.site import Site, make_site
from crosscam.store.store import RunStore, connect
from crosscam.video.mixing import Mixer
from crosscam.video.sources import Source, open_source, open_sources
from crosscam.web.report import write_report
from crosscam_engines.bundle import Location
from crosscam_engines.errors import CrosscamError
from crosscam_engines.models import Models
from crosscam_engines.vocabulary import Vocabulary


def run(
    sources: Location | Iterable[Location],
    *,
    out: Location | None = None,
    alerts: str | Iterable[str] = (),
    video: bool = False,
    fps: float | None = None,
    detector: Location | None = None,
    reid: Location | None = None,
    attributes: Location | None = None,
    redis: str | None = None,
    on_alert: Callable[[Alert], None] | None = None,
    stop: threading.Event | None = None,
    progress: bool = False,
) -> Result:
    """Follows the people in `sources` and writes the results to `out`. docs/python.md describes the arguments."""
    locations = [sources] if isinstance(sources, str | os.PathLike) else sources
    site = make_site([os.fspath(one) for one in locations], [alerts] if isinstance(alerts, str) else [*alerts], fps)
    folder = free_folder(None if out is None else Path(out), "crosscam-out")
    models = Models.load(detector, reid, attributes)
    vocabulary = models.attributes.manifest.vocabulary
    filters = parse_rules(site, vocabulary)
    stop = stop or threading.Event()

    with ExitStack() as stack:
        own = stack.enter_context
        store = own(closing(RunStore(own(connect(redis or site.redis)), models.reid.manifest.fingerprint)))
        opened = own(open_sources(site.cameras))
        for name in ("tracks", "live"):
            (folder / name).mkdir(parents=True)
        webhooks = {name: own(closing(Webhook(rule.webhook))) for name, rule in site.alerts.items() if rule.webhook}

        def announce(alert: Alert) -> None:
            if alert.rule in webhooks:
                webhooks[alert.rule].send(alert)
            if on_alert:
                on_alert(alert)

        pipeline = Pipeline(site.cameras, models, store, filters, announce)
        tracks = {name: TrackLog(name, pipeline.ledger, own(closing(Spool(folder)))) for name in site.cameras}
        recordings = {s.camera: Recording(s.camera, own(closing(Spool(folder)))) for s in opened if video and s.live}
        own(stopping_on_signals(stop))

        mixer = Mixer(opened, stop)
        durations = [source.duration or 0 for source in opened]
        observed = own(closing(ordered_map(partial(observe, models), mixer.frames(), mixer.cancel)))
        try:
            with _bar("Following people", max(durations) if all(durations) else None, progress) as bar:
                for frame, seen in observed:
                    tracks[frame.camera].add(seen, pipeline.step(frame.camera, seen))
                    if frame.camera in recordings:
                        recordings[frame.camera].add(frame)
                    bar.update(min(pipeline.now, bar.total or pipeline.now) - bar.n)
            pipeline.finish()
        finally:  # boxes and alerts need no Redis, so they are kept even if it has gone
            for name, track_log in tracks.items():
                track_log.write(folder / "tracks" / f"{name}.txt", folder / "live" / f"{name}.txt")
            write_lines(folder / "alerts.jsonl", pipeline.rules.standing())

        failures = [failure for webhook in webhooks.values() if (failure := webhook.close())]
        result = Result(
            out=folder,
            people=[Person.of(person, profile, vocabulary) for person, profile in store.people],
            alerts=pipeline.rules.standing(),
            frames={source.camera: source.frames_read for source in opened},
            duration=pipeline.now,
            interrupted=stop.is_set(),
            warnings=_warnings(opened, mixer.dropped) + failures,
        )
        write_lines(folder / "people.jsonl", result.people)
        write_report(folder / "report.html", result, store.people)
        if video:
            views = []
            for source in opened:
                name = source.camera
                again = recordings.get(name) or own(closing(open_source(name, source.location, site.cameras[name].fps)))
                views.append(View(source.width, source.height, source.fps, again.frames(), tracks[name].rows()))
            _write_video(result, views, stop, progress)
        return result


def parse_rules(site: Site, vocabulary: Vocabulary) -> dict[str, Filter]:
    filters = {}
    for name, rule in site.alerts.items():
        try:
            filters[name] = Filter.parse(rule.when, vocabulary)
        except CrosscamError as error:
            raise CrosscamError(f"alert {name[:60]!r}: {error}") from None
    return filters


def _write_video(result: Result, views: list[View], stop: threading.Event, progress: bool) -> None:
    with _bar("Writing the video", result.duration, progress) as bar:

        def keep_going(seconds: float) -> bool:
            bar.update(min(seconds, result.duration) - bar.n)
            if cut_short := stop.is_set() and not result.interrupted:
                result.warnings.append(f"video.mp4 was stopped at {seconds:.0f} s; the other results are whole")
            return not cut_short

        write_mosaic(result.out / "video.mp4", views, result.duration, {a.person for a in result.alerts}, keep_going)


def _warnings(sources: list[Source], dropped: Mapping[str, int]) -> list[str]:
    damaged = [warning for source in sources for warning in source.warnings()]
    return damaged + [f"camera {name}: {count} frames dropped to keep up" for name, count in dropped.items() if count]


def _bar(title: str, seconds: float | None, shown: bool) -> "tqdm[NoReturn]":
    layout = (
        "{l_bar}{bar}| {n:.0f}/{total:.0f} s of video, {remaining} left" if seconds else "{desc}: {n:.0f} s of video"
    )
    return tqdm(desc=title, total=seconds, bar_format=layout, disable=not shown, leave=False, mininterval=0.3)
