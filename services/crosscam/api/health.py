"""Health, readiness, and metrics for Prometheus."""

from collections.abc import Iterator

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily as Counter
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.core import SummaryMetricFamily as Summary
from prometheus_client.registry import Collector

from crosscam.api.context import Context
from crosscam.api.replies import reply
from crosscam.store.settings import Settings
from crosscam.store.site import SiteStore
from crosscam.store.status import Status


def routes(context: Context) -> APIRouter:
    router, status, metrics = APIRouter(), context.status, _Metrics(context.store)

    @router.get("/healthz")
    async def healthz() -> Response:
        """The API answers."""
        return reply({"status": "ok"})

    @router.get("/readyz")
    def readyz() -> Response:
        """Redis has room, and a camera worker and the matcher are at work."""
        roles = {report.role for report in status.reports.all().values()}
        problems = [f"no {role} is running" for role in ("worker", "matcher") if role not in roles]
        problems += ["Redis's memory is nearly full"] * status.redis_is_full()
        return reply({"detail": "; ".join(problems)}, 503) if problems else reply({"status": "ok"})

    @router.get("/metrics", response_class=PlainTextResponse)
    def prometheus() -> Response:
        return Response(generate_latest(metrics), media_type=CONTENT_TYPE_LATEST)

    return router


class _Metrics(Collector):
    def __init__(self, store: SiteStore) -> None:
        self._store, self._settings, self._status = store, Settings(store), Status(store)

    def collect(self) -> Iterator[Metric]:
        cameras = self._status.of_cameras(sorted(self._settings.cameras.all()))
        for kind, name, field, meaning in (
            (Gauge, "online", "online", "Whether pictures are coming"),
            (Counter, "frames", "frames", "Frames decoded"),
            (Counter, "dropped_frames", "dropped", "Frames left out to keep up"),
            (Counter, "reconnects", "reconnects", "Connections lost"),
            (Gauge, "lag_seconds", "lag", "From a frame's arrival until it has been tracked"),
        ):
            family = kind(f"crosscam_camera_{name}", meaning, labels=["camera"])
            for camera, status in cameras.items():
                family.add_metric([camera], getattr(status, field))
            yield family

        stages = Summary("crosscam_stage_seconds", "Time in each stage", labels=["stage", "replica"])
        buffered = Gauge("crosscam_buffered_sightings", "Sightings that wait for Redis", labels=["replica"])
        lost = Counter("crosscam_lost_sightings", "Sightings that never reached Redis", labels=["replica"])
        for replica, report in self._status.reports.all().items():
            for stage, stopwatch in report.stages.items():
                stages.add_metric([stage, replica], stopwatch.calls, stopwatch.seconds)
            if report.role == "worker":
                buffered.add_metric([replica], report.buffered)
                lost.add_metric([replica], report.lost)
        yield from (stages, buffered, lost)

        store, (used, bound) = self._store, self._status.memory()
        waiting = sum(len(store.gallery(generation).sightings) for generation in store.generations.all().values())
        yield Gauge("crosscam_waiting_sightings", "Sightings that wait for the matcher", waiting)
        undelivered = sum(map(store.deliveries.count, store.deliveries.lanes()))
        yield Gauge("crosscam_undelivered_alerts", "Alerts that wait for a sink", undelivered)
        yield Gauge("crosscam_people", "People stored", len(store.people))
        yield Gauge("crosscam_alerts", "Alerts stored", len(store.alerts))
        yield Gauge("crosscam_redis_memory_bytes", "Memory that Redis uses", used)
        yield Gauge("crosscam_redis_memory_bound_bytes", "Redis's maxmemory, or 0", bound)
