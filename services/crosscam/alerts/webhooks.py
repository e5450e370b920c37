"""Posts alerts to the addresses that their rules give."""

import logging
import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import msgspec

from crosscam.addresses import public_form
from crosscam.alerts.rules import Alert

log = logging.getLogger(__name__)
logging.getLogger("httpx").setLevel(logging.WARNING)  # it logs whole URLs, tokens included

ATTEMPTS, TIMEOUT = 3, 5.0
MAX_QUEUED = 1000


class Webhooks:
    def __init__(self, urls: Mapping[str, str]) -> None:
        """`urls` are by rule."""
        self.urls = urls
        self._receivers: dict[str, _Receiver] = {}

    def send(self, alert: Alert) -> None:
        if url := self.urls.get(alert.rule):
            if url not in self._receivers:
                self._receivers[url] = _Receiver(url)
            self._receivers[url].send(alert)

    def close(self) -> list[str]:
        """Waits for what is queued, and says what could not be delivered."""
        return [failure for receiver in self._receivers.values() if (failure := receiver.close())]


class _Receiver:
    """Sends in the background, so that a slow receiver holds up nothing else."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._sender = ThreadPoolExecutor(1)
        self._room = threading.Semaphore(MAX_QUEUED)
        self._closing = False
        self._failure: str | None = None
        self._undelivered = 0

    def send(self, alert: Alert) -> None:
        if self._room.acquire(blocking=False):
            self._sender.submit(self._deliver, alert).add_done_callback(lambda _: self._room.release())
        else:
            self._give_up(alert, "too many are waiting")

    def close(self) -> str | None:
        self._closing = True
        self._sender.shutdown()
        if not self._undelivered:
            return None
        return f"webhook {public_form(self._url)}: {self._undelivered} of the alerts did not arrive; they are on file"

    def _deliver(self, alert: Alert) -> None:
        import httpx  # slow to import, and most runs have no webhook

        # A receiver that is known to be down does not hold up the end of the run.
        for attempt in range(0 if self._closing and self._failure else ATTEMPTS):
            time.sleep(attempt / 2)
            try:
                reply = httpx.post(self._url, json=msgspec.to_builtins(alert), timeout=TIMEOUT)
                self._failure = None if reply.is_success else f"status {reply.status_code}"
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                self._failure = type(error).__name__
            if not self._failure:
                return
        self._give_up(alert, self._failure)

    def _give_up(self, alert: Alert, reason: str | None) -> None:
        self._undelivered += 1
        log.warning("webhook %s: alert %d did not arrive: %s", public_form(self._url), alert.id, reason)
