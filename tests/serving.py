"""`crosscam serve` as a process, and a client of its API."""

import os
import signal
import subprocess
from contextlib import closing, contextmanager, suppress
from functools import cached_property

import httpx
import psutil
import yaml
from prometheus_client.parser import text_string_to_metric_families

from crosscam.store.broadcasts import Ids, Listener
from crosscam.store.connection import client_of
from crosscam.store.site import SiteStore
from support import CLI, free_port, wait_until

TOKEN = "token-hunter3"


class Client:
    def __init__(self, url, token=TOKEN):
        self.http = httpx.Client(
            base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=20, trust_env=False
        )

    def ready(self):
        with suppress(httpx.HTTPError):
            return self.http.get("/readyz", timeout=3).status_code == 200

    def items(self, what, **query):
        return self.http.get(f"/api/{what}", params={"limit": 1000} | query).raise_for_status().json()["items"]

    def cameras(self):
        return {camera["name"]: camera for camera in self.items("cameras")}

    def put(self, path, **body):
        assert (reply := self.http.put(f"/api/{path}", json=body)).status_code == 204, reply.text

    def delete(self, path):
        assert self.http.delete(f"/api/{path}").status_code == 204

    def metrics(self):
        families = text_string_to_metric_families(self.http.get("/metrics").raise_for_status().text)
        return [sample for family in families for sample in family.samples]

    def metric(self, name, **labels):
        return sum(
            s.value for s in self.metrics() if s.name == f"crosscam_{name}" and labels.items() <= s.labels.items()
        )

    def saw_someone_since(self, moment, camera=None):
        with suppress(httpx.HTTPError):
            people = self.items("people")
            return any(one["last_seen"] > moment and camera in (None, *one["cameras"]) for one in people)


class Service(Client):
    def __init__(self, folder, site, *options, env=(), prefix="", port=None, under=()):
        self.folder, self.port, self.site = folder, port or free_port(), site
        super().__init__(f"http://127.0.0.1:{self.port}{prefix}")
        self.write_site()
        self._command = [*under, *CLI, "serve", folder / "site.yaml", "--port", str(self.port), *map(str, options)]
        self._env = os.environ | {"CROSSCAM_TOKEN": TOKEN} | dict(env)
        self.start()

    def write_site(self):
        (self.folder / "site.yaml").write_text(yaml.safe_dump(self.site))

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                self._command, env=self._env, stdout=log, stderr=log, start_new_session=True
            )
        try:
            wait_until(lambda: self.process.poll() is not None or self.ready(), 180)
            assert self.process.poll() is None, self.log
        except BaseException:
            self.close()
            raise

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def processes(self, title=""):
        return descendants(self.process.pid, title)

    @cached_property
    def store(self):
        """In its private Redis, until it is restarted."""
        (redis,) = self.processes("redis-server unixsocket")
        return SiteStore(client_of(f"unix://{redis.cmdline()[0].rpartition('unixsocket:')[2].strip()}"), "site")

    @contextmanager
    def broadcasts(self):
        """Gives a function that lists a camera's boxes so far, or with no camera the changes of ids."""
        heard = []

        def of(camera=None):
            heard.extend(listener.heard())
            return [
                one for one in heard if (getattr(one, "camera", None) == camera if camera else isinstance(one, Ids))
            ]

        with closing(Listener(self.store)) as listener:
            yield of

    def seconds_seen(self, person, start, end):
        (generation,) = self.store.generations.all().values()
        visits = self.store.gallery(generation).whole(person).visits
        return sum(max(min(visit.end, end) - max(visit.start, start), 0) for visit in visits)

    def close(self):
        """As Ctrl-C does."""
        if self.process.poll() is None:
            started = self.processes()
            os.killpg(self.process.pid, signal.SIGINT)
            try:
                self.process.wait(60)
                wait_until(lambda: not any(map(running, started)), 20)
            finally:
                kill(started)


def descendants(pid, title=""):
    found = []
    for process in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error):
            found += [process] * (running(process) and title in " ".join(process.cmdline()))
    return found


def running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
