"""The ways in which an alert leaves: a webhook, MQTT, a Redis stream. Sending returns once the receiver has it."""

import hashlib
import hmac
import logging
import queue
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias
from urllib.parse import quote, unquote, urlsplit

import msgspec
import redis

from crosscam.alerts.alert import Alert
from crosscam.site.settings import RuleSettings, Sink
from crosscam.store.connection import client_of

logging.getLogger("httpx").setLevel(logging.WARNING)  # it logs whole URLs, tokens included

TIMEOUT = 5.0
TOPIC, STREAM, STREAM_LENGTH = "crosscam", "crosscam:alerts", 100_000
Send: TypeAlias = Callable[[Alert], None]


class Undelivered(Exception):
    """Its text is safe to show."""


@contextmanager
def open_sink(sink: Sink, rule: RuleSettings) -> Iterator[Send]:
    try:
        with {"webhook": _webhook, "mqtt": _mqtt, "stream": _stream}[sink](rule.sinks[sink], rule.secret) as send:
            yield send
    except Undelivered:
        raise
    except Exception as error:  # the libraries' errors share no base class, and their text may quote the address
        raise Undelivered(type(error).__name__) from None


@contextmanager
def _webhook(url: str, secret: str | None) -> Iterator[Send]:
    import httpx  # slow to import, and most runs have no webhook

    def send(alert: Alert) -> None:
        body, headers = msgspec.json.encode(alert), {"Content-Type": "application/json"}
        if secret:
            headers["X-Crosscam-Signature"] = f"sha256={hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()}"
        with client.stream("POST", url, content=body, headers=headers) as reply:
            if not reply.is_success:
                raise Undelivered(f"status {reply.status_code}")

    with httpx.Client(timeout=TIMEOUT) as client:
        yield send


@contextmanager
def _mqtt(url: str, _: str | None) -> Iterator[Send]:
    from paho.mqtt.client import Client
    from paho.mqtt.enums import CallbackAPIVersion
    from paho.mqtt.reasoncodes import ReasonCode

    def send(alert: Alert) -> None:
        # Encoding keeps a / + or # in the rule's name from being a level or a wildcard.
        topic = f"{unquote(address.path).strip('/') or TOPIC}/{quote(alert.rule, safe='')}"
        message = client.publish(topic, msgspec.json.encode(alert), qos=1)
        message.wait_for_publish(TIMEOUT)
        if not message.is_published():
            raise Undelivered("the broker did not take it")

    address, client = urlsplit(url), Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
    if address.username:
        client.username_pw_set(unquote(address.username), unquote(address.password or ""))
    if secure := address.scheme == "mqtts":
        client.tls_set()
    answers: queue.Queue[ReasonCode] = queue.Queue()
    client.on_connect = lambda _client, _data, _flags, answer, _properties: answers.put(answer)
    client.connect(address.hostname or "", address.port or (8883 if secure else 1883))
    client.loop_start()
    try:
        if (answer := answers.get(timeout=TIMEOUT)).is_failure:
            raise Undelivered(f"the broker says: {answer}")
        yield send
    except queue.Empty:
        raise Undelivered("the broker does not answer") from None
    finally:
        client.disconnect()
        client.loop_stop()


@contextmanager
def _stream(url: str, _: str | None) -> Iterator[Send]:
    server, _, key = url.partition("#")
    client: redis.Redis

    def send(alert: Alert) -> None:
        client.xadd(unquote(key) or STREAM, {"alert": msgspec.json.encode(alert)}, maxlen=STREAM_LENGTH)

    with client_of(server) as client:
        yield send
