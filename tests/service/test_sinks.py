"""The outbox, against a web server, Mosquitto and a Redis on loopback."""

import hashlib
import hmac
import json
import subprocess
import time
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from crosscam.runtime.courier import Courier
from crosscam.site.settings import RuleSettings, Site
from matched import Matched
from rtsp import listening
from support import RED, certificate, free_port, http_server, look, program, sighting, wait_until


@pytest.fixture
def receiver():
    class Receiver(BaseHTTPRequestHandler):
        status, received = 204, []

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            self.received += [(body, self.headers["X-Crosscam-Signature"])] * (self.status < 300)
            self.send_response_only(self.status)
            self.end_headers()

    with http_server(Receiver) as address:
        Receiver.url = f"http://{address}/hunter2"
        yield Receiver


def red(camera, number, who=None, start=0, end=2):
    return sighting(camera, number, start, end, look(who or number), upper_color="red")


def deliver(site):
    with closing(Courier(site.store)) as courier:
        courier.dispatch(site.site.alerts)
        return courier.finish()


def test_a_webhook_is_signed_and_told_when_an_alert_is_superseded(store, receiver):
    site = Matched(store, Site({}, {"red": RuleSettings(RED, webhook=receiver.url, secret="sésame")}))
    site.tell(2, red("a", 1), red("b", 2))
    assert deliver(site) == []
    site.tell(3, red("b", 2, who=1, end=3))
    assert deliver(site) == []
    alerts = [json.loads(body) for body, _ in receiver.received]
    assert [(alert["id"], alert.get("superseded")) for alert in alerts] == [(1, None), (2, None), (2, True)]
    for body, signature in receiver.received:
        assert signature == "sha256=" + hmac.new("sésame".encode(), body, hashlib.sha256).hexdigest()


def test_alerts_wait_in_redis_for_a_receiver_and_for_another_courier(store, receiver):
    site, receiver.status = Matched(store, Site({}, {"red": RuleSettings(RED, webhook=receiver.url)})), 503
    site.tell(2, *(red("a", number) for number in (1, 2, 3)))
    (failure,) = deliver(site)
    assert ("3 of the alerts did not arrive (status 503)" in failure, "hunter2" in failure) == (True, False)
    receiver.status = 204
    assert deliver(site) == []
    assert [json.loads(body)["id"] for body, _ in receiver.received] == [1, 2, 3]


def test_a_dead_receiver_blocks_nothing_and_shows_until_it_is_back(host, receiver, redis_url, caplog):
    receiver.status = 500
    host.put("rules/red", when=RED, webhook=receiver.url, stream=f"{redis_url}#{(key := host.store.key('out'))}")
    time.sleep(1.2)  # the matcher reads its rules each second
    host.tell(*(red("a", number, start=time.time() - 2, end=time.time()) for number in (1, 2)))
    wait_until(lambda: host.store.client.xlen(key) == 2)
    assert json.loads(host.store.client.xrange(key)[0][1][b"alert"]) == host.items("alerts")[-1]
    failing = wait_until(lambda: host.items("rules")[0].get("failing"))
    assert (failing, host.metric("undelivered_alerts")) == (
        [{"sink": "webhook", "waiting": 2, "problem": "status 500"}],
        2,
    )
    receiver.status = 204
    wait_until(lambda: len(receiver.received) == 2 and "failing" not in host.items("rules")[0])
    assert "hunter2" not in caplog.text


@contextmanager
def mosquitto(folder, port, more=""):
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", folder / "users", "me", "hunter@2"], check=True)
    settings = f"listener {port} 127.0.0.1\npassword_file {folder}/users\nuser root\nlog_dest none\n"
    (folder / "mosquitto.conf").write_text(settings + more)
    with subprocess.Popen([program("mosquitto"), "-c", folder / "mosquitto.conf"]) as broker:
        try:
            wait_until(lambda: listening(port), 10)
            yield
        finally:
            broker.kill()


def test_mqtts_needs_a_trusted_certificate(store, tmp_path, monkeypatch):
    port, (key, signed) = free_port(), certificate(tmp_path)
    rule = RuleSettings(RED, mqtt=f"mqtts://me:hunter%402@localhost:{port}")
    (site := Matched(store, Site({}, {"red": rule}))).tell(2, red("a", 1))
    with mosquitto(tmp_path, port, f"certfile {signed}\nkeyfile {key}\n"):
        assert "SSLCertVerificationError" in deliver(site)[0]
        monkeypatch.setenv("SSL_CERT_FILE", str(signed))
        assert deliver(site) == []


def test_mqtt_gets_what_waited_under_a_topic_that_keeps_the_name_as_text(store, tmp_path):
    port, heard = free_port(), []

    def with_password(password):
        return Site({}, {"a/+#é": RuleSettings(RED, mqtt=f"mqtt://me:{password}@127.0.0.1:{port}/site/north")})

    (site := Matched(store, with_password("wrong"))).tell(2, red("a", 1))
    assert "ConnectionRefusedError" in deliver(site)[0]
    with mosquitto(tmp_path, port):
        assert "Not authorized" in deliver(site)[0]
        subscriber = Client(CallbackAPIVersion.VERSION2)
        subscriber.username_pw_set("me", "hunter@2")
        subscriber.on_subscribe = subscriber.on_message = lambda _, __, message, *___: heard.append(message)
        subscriber.connect("127.0.0.1", port)
        subscriber.subscribe("site/north/+", 1)
        wait_until(lambda: subscriber.loop(0.05) or heard)
        site.site = with_password("hunter%402")
        assert deliver(site) == []
        wait_until(lambda: subscriber.loop(0.05) or heard[1:])
    assert (heard[1].topic, json.loads(heard[1].payload)["rule"]) == ("site/north/a%2F%2B%23%C3%A9", "a/+#é")
