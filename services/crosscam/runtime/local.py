"""`run`: the whole job in one process."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NoReturn

from tqdm import tqdm

from crosscam.alerts.alert import Alert
from crosscam.alerts.rules import Rule, Watched, parse_rules
from crosscam.identity.person import Person
from crosscam.output.mosaic import View, write_mosaic
from crosscam.output.recorder import Recorder
from crosscam.output.results import Result, free_folder, write_lines
from crosscam.photos import PhotoReader
from crosscam.runtime.pipeline import Pipeline
from crosscam.runtime.threads import one_thread_each, stopping_on_signals
from crosscam.search.index import write_index
from crosscam.site.reading import from_first_start, make_site
from crosscam.site.settings import Site
from crosscam.store.connection import configured_url, connect
from crosscam.store.site import RunStore
from crosscam.video.mixing import Mixer
from crosscam.video.opening import open_sources
from crosscam.web.report import write_report
from crosscam_engines.bundle import Location
from crosscam_engines.errors import CrosscamError
from crosscam_engines.models import Models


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
    site, origin = from_first_start(site)
    folder = free_folder(None if out is None else Path(out), "crosscam-out")
    models = Models.load(detector, reid, attributes)
    vocabulary = models.attributes.manifest.vocabulary
    rules = _rules(site, models)
    stop = stop or threading.Event()

    with ExitStack() as stack:
        own = stack.enter_context
        store = own(closing(RunStore(own(connect(configured_url(redis, site.redis))))))
        opened = own(open_sources(site.cameras))
        if origin is None and any(rule.schedule for rule in site.alerts.values()) and not any(s.live for s in opened):
            raise CrosscamError("a rule has a schedule, so give each camera its `start`: when its recording began")
        origin = origin or time.time() - (time.monotonic() - min(source.opened_at for source in opened))
        pipeline = Pipeline(site, models, store, rules, origin, on_alert or (lambda _: None))
        own(closing(pipeline.courier))
        recorder = own(closing(Recorder(folder, opened, pipeline.ledger, video)))
        mixer = Mixer(opened, stop)
        own(stopping_on_signals(stop))
        try:
            _follow(mixer, pipeline, recorder, progress)
        finally:  # boxes and alerts need no Redis, so they are kept even if it has gone
            recorder.write_tracks()
            write_lines(folder / "alerts.jsonl", pipeline.alerts)

        result = Result(
            out=folder,
            people=[Person.of(id, one, vocabulary).without(site.without_attributes) for id, one in pipeline.gallery],
            alerts=pipeline.alerts,
            frames={source.camera: source.frames_read for source in opened},
            duration=pipeline.now,
            interrupted=stop.is_set(),
            warnings=[*mixer.warnings(), *pipeline.courier.finish()],
        )
        write_lines(folder / "people.jsonl", result.people)
        write_index(folder, site, pipeline.gallery)
        write_report(folder / "report.html", result, pipeline.gallery)
        if video:
            _write_video(result, own(recorder.replay(site.cameras)), stop, progress)
        return result


def _rules(site: Site, models: Models) -> Mapping[str, Rule]:
    rules, reader = parse_rules(site, models.attributes.manifest.vocabulary), PhotoReader(models.detector, models.reid)
    for rule in rules.values():
        rule.check_places()
        if rule.settings.photo:
            rule.watched = Watched(reader.look_in(rule.settings.photo))
    return rules


def _follow(mixer: Mixer, pipeline: Pipeline, recorder: Recorder, progress: bool) -> None:
    with (
        one_thread_each(),
        closing(pipeline.track(mixer.frames(), mixer.cancel)) as frames,
        _bar("Following people", mixer.duration, progress) as bar,
    ):
        for frame, tracked in frames:
            recorder.add(frame, tracked.seen, tracked.tracklets)
            bar.update(min(pipeline.now, bar.total or pipeline.now) - bar.n)


def _write_video(result: Result, views: list[View], stop: threading.Event, progress: bool) -> None:
    with _bar("Writing the video", result.duration, progress) as bar:

        def keep_going(seconds: float) -> bool:
            bar.update(min(seconds, result.duration) - bar.n)
            if cut_short := stop.is_set() and not result.interrupted:
                result.warnings.append(f"video.mp4 was stopped at {seconds:.0f} s; the other results are whole")
            return not cut_short

        write_mosaic(result.out / "video.mp4", views, result.duration, {a.person for a in result.alerts}, keep_going)


def _bar(title: str, seconds: float | None, shown: bool) -> "tqdm[NoReturn]":
    layout = (
        "{l_bar}{bar}| {n:.0f}/{total:.0f} s of video, {remaining} left" if seconds else "{desc}: {n:.0f} s of video"
    )
    return tqdm(desc=title, total=seconds, bar_format=layout, disable=not shown, leave=False, mininterval=0.3)
