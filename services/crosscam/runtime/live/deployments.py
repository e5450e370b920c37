"""The Ray Serve application. A Serve config names `application` as its import path."""

import asyncio
import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from ray import serve
from ray.exceptions import RayError
from ray.serve.exceptions import RayServeException

from crosscam.api.app import make_app
from crosscam.runtime.live.background import Background, Trouble
from crosscam.runtime.live.matcher import SiteMatcher
from crosscam.runtime.live.options import Access, Options, check_token, site_name
from crosscam.runtime.live.watcher import Watcher
from crosscam.runtime.live.worker import Worker
from crosscam.runtime.threads import core_count
from crosscam.site.reading import read_site
from crosscam.store.connection import check_no_eviction, configured_url, connect
from crosscam.store.settings import Settings
from crosscam_engines.arrays import Floats, Image
from crosscam_engines.backends import Engine
from crosscam_engines.bundle import Bundle, Kind
from crosscam_engines.collage import Collage
from crosscam_engines.detector import Detector
from crosscam_engines.errors import CrosscamError
from crosscam_engines.model import CropModel
from crosscam_engines.models import Models, open_model

CALL_SECONDS = 5  # a call to a node that has died is otherwise not answered until Ray notices
CALLS_A_BATCH = 16
LIGHT = 0.05  # of a core, as Ray reckons: so that many sites fit on a small cluster
COMMON: dict[str, Any] = {
    "health_check_period_s": 2,
    "health_check_timeout_s": 10,
    "graceful_shutdown_wait_loop_s": 0.1,
    "graceful_shutdown_timeout_s": 10,
    "logging_config": {"log_level": "ERROR", "enable_access_log": False},
}


class ModelServer:
    """APDR or JCM, on the crops of all cameras."""

    def __init__(self, kind: Kind, location: str | None) -> None:
        self._model = CropModel(open_model(location, kind))

    async def __call__(self, fingerprint: str, crops: Image) -> Floats:
        if fingerprint != self._model.manifest.fingerprint:
            raise CrosscamError("a worker and this replica have different files of one model")
        return await self._run(crops)

    @serve.batch(max_batch_size=CALLS_A_BATCH, batch_wait_timeout_s=0, max_concurrent_batches=2)
    async def _run(self, calls: list[Image]) -> list[Floats]:
        rows = await asyncio.to_thread(self._model.run, np.concatenate(calls))
        return np.split(rows, np.cumsum([len(crops) for crops in calls[:-1]], dtype=int))


class RemoteBackend:
    """Runs a model on its deployment, and waits out a replica's death."""

    description = "a Ray Serve deployment"

    def __init__(self, handle: Any) -> None:
        self._handle = handle

    def load(self, bundle: Bundle) -> Engine:
        trouble = Trouble(f"The {bundle.manifest.kind} model")

        def run(collage: Collage) -> Floats:
            crops = collage.draw()  # mostly smaller than they came, and one array travels faster than many
            while True:
                call = self._handle.remote(bundle.manifest.fingerprint, crops)
                try:
                    rows: Floats = call.result(timeout_s=CALL_SECONDS).copy()  # Ray's arrays are read-only
                except (RayError, RayServeException, TimeoutError) as error:
                    with suppress(RayError, RayServeException):
                        call.cancel()
                    trouble.note(f"no answer ({getattr(error, 'cause', None) or type(error).__name__})")
                    time.sleep(0.2)
                else:
                    trouble.note(None)
                    return rows

        return run


class Host:
    """A replica that holds background parts, and is replaced if one fails."""

    async def host(self, *makers: Callable[[], Background]) -> None:
        logging.basicConfig(format="%(message)s")
        self._parts: list[Background] = []
        for make in makers:
            self._parts.append(await asyncio.to_thread(make))

    def check_health(self) -> None:
        for part in self._parts:
            part.check_health()

    async def __del__(self) -> None:
        while self._parts:
            await asyncio.to_thread(self._parts.pop().close)


class Cameras(Host):
    async def __init__(self, access: Access, options: Options, apdr: Any, jcm: Any) -> None:  # type: ignore[misc]
        def make() -> Worker:
            models = Models(
                Detector(open_model(options.detector, "detector")),
                CropModel(open_model(options.reid, "apdr"), RemoteBackend(apdr)),
                CropModel(open_model(options.attributes, "jcm"), RemoteBackend(jcm)),
            )
            # One more than the cores, as a thread also waits for the model deployments.
            return Worker(access.store(), models, threads=1 + (options.worker_cpus or core_count()))

        await self.host(make)


class Matcher(Host):
    async def __init__(self, access: Access, options: Options, site_file: Path | None) -> None:  # type: ignore[misc]
        watcher = [lambda: Watcher(site_file, Settings(access.store()))] if site_file else []
        await self.host(lambda: SiteMatcher(access.store(), options.photo_reader), *watcher)


class Api:
    def __init__(self, access: Access, token: str, options: Options, *_parts: Any) -> None:
        """Serve deploys what the ingress is bound to, so it is given the parts, though only Redis connects them."""
        self._app = make_app(access.store(), token, options.photo_reader)

    def __serve_build_asgi_app__(self) -> Any:
        return self._app


def assemble(access: Access, token: str, options: Options, site_file: Path | None = None) -> Any:
    def deploy(kind: type, name: str, cpus: float = LIGHT, gpus: float = 0, **settings: Any) -> Any:
        resources = {"num_cpus": cpus, "num_gpus": gpus}
        return serve.deployment(kind, name=name, ray_actor_options=resources, **COMMON, **settings)

    def model(kind: Kind, location: str | None) -> Any:
        scaling = {"min_replicas": 1, "max_replicas": options.max_model_replicas, "target_ongoing_requests": 4}
        scaling |= {"upscale_delay_s": 5, "look_back_period_s": 15}
        settings = {"autoscaling_config": scaling, "max_ongoing_requests": 2 * CALLS_A_BATCH}
        return deploy(ModelServer, kind, options.model_cpus or LIGHT, options.gpu_share, **settings).bind(
            kind, location
        )

    workers = deploy(Cameras, "cameras", options.worker_cpus or LIGHT, options.gpu_share, num_replicas=options.workers)
    cameras = workers.bind(access, options, model("apdr", options.reid), model("jcm", options.attributes))
    matcher = deploy(Matcher, "matcher").bind(access, options, site_file)
    return deploy(serve.ingress()(Api), "api", max_ongoing_requests=256).bind(access, token, options, cameras, matcher)


def application(args: dict[str, Any]) -> Any:
    """`args` has `site`, a file on every node, and any of the options. Secrets come from the environment."""
    path = Path((args := dict(args)).pop("site"))
    site = read_site(path)
    if not (url := configured_url(site.redis)):
        raise CrosscamError(f"{path}: a cluster needs a Redis: set CROSSCAM_REDIS_URL")
    with connect(url) as client:
        check_no_eviction(client)
    token = check_token(os.environ.get("CROSSCAM_TOKEN", ""))
    return assemble(Access(url, site_name(site, path, shared=True)), token, msgspec.convert(args, Options), path)
