"""`serve`: checks a site, starts what it needs, and keeps it running until it is stopped."""

import logging
import os
import secrets
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
import psutil

from crosscam.addresses import is_url
from crosscam.alerts.rules import parse_rules
from crosscam.runtime.live.options import Access, Options, check_token, site_name
from crosscam.runtime.live.rays import joined_ray, private_ray
from crosscam.runtime.live.watcher import Watcher
from crosscam.runtime.threads import stopping_on_signals
from crosscam.site.reading import read_site
from crosscam.site.settings import Site
from crosscam.store.connection import check_no_eviction, configured_url, connect
from crosscam.store.server import persistent_server
from crosscam.store.settings import Settings
from crosscam.store.tokens import Tokens
from crosscam.video.opening import open_sources
from crosscam_engines.backends import uses_gpu
from crosscam_engines.errors import CrosscamError
from crosscam_engines.models import open_model


@dataclass(frozen=True)
class Service:
    site_file: Path
    state: Path
    host: str
    port: int
    redis: str | None
    redis_gigabytes: float
    ray: str | None
    options: Options
    demo: bool = False  # it keeps to a private Redis, and opens a browser

    def run(self, say: Callable[[str], None]) -> None:
        site, environment = read_site(self.site_file), dict(os.environ)
        url = None if self.demo else configured_url(self.redis, site.redis)
        if self.ray and not url:
            raise CrosscamError("--ray needs a Redis that all nodes can reach: give --redis URL")
        name = site_name(site, self.site_file, shared=bool(url))
        self._check(site)
        self.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        with ExitStack() as stack:
            own = stack.enter_context
            access = Access(url or own(persistent_server(self.state / "redis", self.redis_gigabytes)), name)
            with connect(access.redis) as client:
                check_no_eviction(client)
                (settings := Settings(access.store())).apply(site)
            token, where = self._token()
            own(closing(watcher := Watcher(self.site_file, settings)))
            vital = own(joined_ray(self.ray) if self.ray else private_ray(self.state.absolute() / "ray"))
            own(stopping_on_signals(stop := threading.Event()))
            say(f"Serving on {(url := own(self._deployed(access, token)))}; the token is in {where}. Ctrl-C stops it.")
            if self.demo:
                link = f"{url}/login#{Tokens(access.store(), token).ticket()}"
                threading.Thread(target=_browse, args=(link, environment), daemon=True).start()
            while not stop.wait(1):
                watcher.check_health()
                if any(not process.is_running() or process.status() == psutil.STATUS_ZOMBIE for process in vital):
                    raise CrosscamError("Ray has died; all that was stored is kept, so start the service again")

    def _check(self, site: Site) -> None:
        """What can be known at once. A stream may well be down for now."""
        options = self.options
        open_model(options.detector, "detector")
        open_model(options.reid, "apdr")
        parse_rules(site, open_model(options.attributes, "jcm").manifest.vocabulary)
        with open_sources({name: camera for name, camera in site.cameras.items() if not is_url(camera.source)}):
            pass
        if not self.ray:
            try:
                socket.create_server(
                    (self.host, self.port), family=socket.AF_INET6 if ":" in self.host else socket.AF_INET
                ).close()
            except (OSError, OverflowError) as error:
                raise CrosscamError(f"cannot listen on {self.host}, port {self.port}: {error}") from None

    def _token(self) -> tuple[str, str]:
        """The token, and where its owner finds it."""
        if os.environ.get("CROSSCAM_TOKEN"):
            return check_token(os.environ["CROSSCAM_TOKEN"]), "CROSSCAM_TOKEN"
        (path := self.state / "token").touch(0o600)
        if not path.read_text().strip():
            path.write_text(secrets.token_urlsafe(32) + "\n")
        return path.read_text().strip(), str(path)

    @contextmanager
    def _deployed(self, access: Access, token: str) -> Iterator[str]:
        from ray import serve  # only now is Ray's environment set

        from crosscam.runtime.live.deployments import COMMON, assemble

        logging.getLogger("ray.serve").setLevel(logging.ERROR)
        options, prefix = self.options, f"/{access.site}" if self.ray else ""
        if not self.ray and not options.gpu_share and uses_gpu():
            share = 1 / (options.workers + 2 * options.max_model_replicas + 1)
            options = msgspec.structs.replace(options, gpu_share=round(share, 3))
        serve.start(http_options={"host": self.host, "port": self.port}, logging_config=COMMON["logging_config"])
        try:
            serve.run(assemble(access, token, options), name=access.site, route_prefix=prefix or "/")
        except RuntimeError as error:
            serve.delete(access.site)
            raise CrosscamError(f"the service did not start: {str(error).strip().splitlines()[-1]}") from None
        yield f"http://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}{prefix}"
        serve.delete(access.site)  # not after a failure: Ray may be gone


def _browse(link: str, environment: dict[str, str]) -> None:
    """With the user's own environment, where ours has Ray's home folder and token."""
    quiet = subprocess.DEVNULL
    subprocess.run([sys.executable, "-m", "webbrowser", link], env=environment, stdin=quiet, stdout=quiet, stderr=quiet)
