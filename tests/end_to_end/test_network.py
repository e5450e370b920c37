"""Streams in and webhooks out, against servers on loopback."""

import json
import ssl
import time
from base64 import b64encode
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler

import av
import pytest

import crosscam
from crosscam.video.opening import open_source
from crosscam_engines.images import encode_jpeg
from rtsp import PASSWORD, STREAMING, Publisher
from support import RED, certificate, http_server, read_pictures, write_video


def test_an_rtsp_camera_with_a_password(rtsp_port, pictures, tmp_path, monkeypatch):
    film = write_video(tmp_path / "film.mp4", [pictures[0]] * 28 + pictures, options=STREAMING)
    (site := tmp_path / "site.yaml").write_text(
        f"cameras:\n  hall:\n    source: rtsp://viewer:${{HALL_PASSWORD}}@127.0.0.1:{rtsp_port}/hall\n"
    )
    Publisher(rtsp_port, "hall", film, rounds=1)
    monkeypatch.setenv("HALL_PASSWORD", PASSWORD)
    result = crosscam.run(site, out=tmp_path / "out", alerts=RED, video=True)
    assert [alert.camera for alert in result.alerts] == ["hall"]
    assert not any("damaged" in warning for warning in result.warnings)
    assert "camera hall: the stream ended" in result.warnings[0]
    assert all(b"hunter" not in path.read_bytes() for path in result.out.rglob("*.*"))
    with av.open(result.out / "video.mp4") as video:
        assert video.streams.video[0].frames > 14


def test_a_file_over_http_loses_nothing(pictures, tmp_path):
    with http_server(partial(SimpleHTTPRequestHandler, directory=tmp_path)) as address:
        write_video(tmp_path / "clip.mkv", pictures)
        result = crosscam.run(f"http://{address}/clip.mkv", out=tmp_path / "out", alerts=RED)
    assert (list(result.frames.values()), len(result.alerts), result.warnings) == ([28], 1, [])


def test_a_motion_jpeg_camera_beside_a_file(pictures, clip, tmp_path):
    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            for jpeg in map(encode_jpeg, pictures):
                self.wfile.write(b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg))
                self.wfile.write(jpeg + b"\r\n")
                time.sleep(1 / 7)

    with http_server(Camera) as address:
        result = crosscam.run([f"http://{address}/video", clip], out=tmp_path, alerts=RED)
    (alert,) = result.alerts
    person = next(person for person in result.people if person.id == alert.person)
    assert list(result.frames.values()) == [28, 28]
    assert len(person.cameras) == 2
    assert 3 < result.duration < 20  # by the frames' arrival, not FFmpeg's 25 a second


def test_https_needs_a_trusted_certificate(clip, tmp_path, monkeypatch):
    key, signed = certificate(tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(signed, key)

    class Files(SimpleHTTPRequestHandler):
        def setup(self):
            self.request = tls.wrap_socket(self.request, server_side=True)
            super().setup()

    write_video(tmp_path / "clip.mkv", read_pictures(clip)[:3])
    with http_server(partial(Files, directory=tmp_path)) as address:
        url = f"https://{address.replace('127.0.0.1', 'localhost')}/clip.mkv"
        with pytest.raises(crosscam.CrosscamError, match="cannot be opened"):
            open_source("hall", url)
        monkeypatch.setenv("SSL_CERT_FILE", str(signed))
        assert len(list(open_source("hall", url).frames())) == 3


@pytest.mark.parametrize(("failures", "warnings"), [(1, 0), (99, 1)])
def test_webhooks_are_retried_and_failures_reported(failures, warnings, clip, tmp_path, caplog):
    received = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(503 if len(received) <= failures else 204)
            self.end_headers()

    caplog.set_level("INFO")
    with http_server(Receiver) as address:
        (site := tmp_path / "site.yaml").write_text(
            f"cameras:\n  hall:\n    source: {clip}\n"
            f"alerts:\n  red-jacket:\n    when: {RED}\n    webhook: http://{address}/hook/hunter2\n"
        )
        result = crosscam.run(site, out=tmp_path / "out")
    assert (received[0]["rule"], received[0]["camera"], received[0]["id"]) == ("red-jacket", "hall", 1)
    assert received[0] == received[1]
    assert len(result.warnings) == warnings
    assert "hunter2" not in caplog.text + str(result.warnings)


@pytest.mark.parametrize("written", ["p@ss:100%", "p%40ss%3A100%25"])
def test_a_password_with_signs_arrives_whole_raw_or_encoded(written, pictures, tmp_path):
    class Files(SimpleHTTPRequestHandler):
        def do_GET(self):
            if self.headers["Authorization"] == f"Basic {b64encode(b'viewer:p@ss:100%').decode()}":
                return super().do_GET()
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            return self.end_headers()

    write_video(tmp_path / "clip.mkv", pictures[:3])
    with http_server(partial(Files, directory=tmp_path)) as address:
        assert len(list(open_source("hall", f"http://viewer:{written}@{address}/clip.mkv").frames())) == 3
