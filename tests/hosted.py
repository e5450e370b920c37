"""The parts of `serve` in this process, without Ray: quick to start, and the same code."""

import socket
import threading
from contextlib import ExitStack, closing, contextmanager

import uvicorn

from crosscam.api.app import make_app
from crosscam.photos import PhotoReader
from crosscam.runtime.live.matcher import SiteMatcher
from crosscam.runtime.live.worker import Worker
from crosscam.store.gallery import Generation
from crosscam.store.settings import Settings
from serving import TOKEN, Client
from support import wait_until


class Host(Client):
    def __init__(self, url, store, generation):
        super().__init__(url)
        self.url, self.store, self.settings, self.gallery = url, store, Settings(store), store.gallery(generation)

    def tell(self, *sightings):
        self.gallery.sightings.publish(sightings)
        wait_until(lambda: not len(self.gallery.sightings))

    def as_a(self, role):
        return Client(self.url, self.http.post("/api/tokens", json={"name": role, "role": role}).json()["token"])


@contextmanager
def hosted(store, models, site=None):
    """With a site, its cameras are watched too."""

    def photo_reader():
        return PhotoReader(models.detector, models.reid)

    generation = Generation.of(models.reid.manifest, models.attributes.manifest)
    store.generations.write(store.client, {generation.id: generation})
    Settings(store).write_vocabulary(store.client, generation.vocabulary)
    server = uvicorn.Server(
        uvicorn.Config(make_app(store, TOKEN, photo_reader), log_config=None, timeout_graceful_shutdown=1)
    )
    with ExitStack() as stack:
        if site:
            Settings(store).apply(site)
            stack.enter_context(closing(Worker(store, models, threads=2)))
        stack.enter_context(closing(SiteMatcher(store, photo_reader)))
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        try:
            yield Host(f"http://127.0.0.1:{listener.getsockname()[1]}", store, generation)
        finally:
            server.should_exit = True
            thread.join()
