"""Footage, and ways to call the product, that many tests share."""

import json
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from fractions import Fraction
from http.server import ThreadingHTTPServer
from pathlib import Path

import av
import numpy as np
import pytest

from crosscam.cli import DEMO
from crosscam.sightings import Portrait, Sighting, pack
from crosscam.store.gallery import Generation
from crosscam_engines.arrays import unit
from crosscam_engines.vocabulary import STANDARD

WEST_EAST = DEMO / "west.mp4", DEMO / "east.mp4"
RED = "upper_color=red"
CLI = sys.executable, "-m", "crosscam"


def crosscam_cli(*arguments, **options):
    return subprocess.run([*CLI, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)


def program(name):
    return shutil.which(name) or pytest.skip(f"needs {name} on PATH")


def read_pictures(path):
    with av.open(path) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def write_video(path, pictures, fps=7, codec="libx264", pixels="yuv420p", options=None, times=None, rotation=0):
    """Lossless by default, so that copies of a clip differ only in what a test changes."""
    with av.open(Path(path).absolute(), "w") as container:
        stream = container.add_stream(codec, fps, options={"qp": "0"} if options is None else options)
        stream.cctx.height, stream.cctx.width = pictures[0].shape[:2]
        stream.cctx.pix_fmt = pixels
        if times is not None:
            stream.time_base = stream.cctx.time_base = Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
            if times is not None:
                frame.pts, frame.time_base = round(1000 * times[index]), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def json_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def track_rows(path):
    return np.array([line.split(",") for line in path.read_text().split()], float).reshape(-1, 10)


def wait_until(condition, seconds=60, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return result


def certificate(folder):
    """A key, and a certificate for localhost that it has signed itself."""
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    key, signed = folder / "key.pem", folder / "certificate.pem"
    subprocess.run(
        [program("openssl"), *request.split(), "-keyout", key, "-out", signed], check=True, capture_output=True
    )
    return key, signed


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def http_server(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def probabilities(**values):
    """Sure of the given values, and with even odds on every other attribute."""
    return np.concatenate(
        [
            np.eye(len(options))[options.index(values[name])]
            if name in values
            else np.full(len(options), 1 / len(options))
            for name, options in STANDARD.items()
        ]
    )


GENERATION = Generation("embedder", pack(np.zeros(512)), STANDARD)


def look(seed):
    return unit(np.random.default_rng(seed).normal(size=512))


def sighting(camera, tracklet, start, end, embedding, feet=None, **attributes):
    """Of someone well seen, far from where any other tracklet ends. `feet` gives their place at each time."""
    trail = [(time - end, *feet(time), 0.2) for time in np.arange(end, start - 0.01, -0.2)[:125][::-1]] if feet else []
    box = (1000.0 * tracklet, 0.0, 1000.0 * tracklet + 30, 90.0)
    return Sighting(
        camera=camera,
        tracklet=tracklet,
        start=start,
        end=end,
        frame=round(end * 5) + 1,
        first_box=box,
        last_box=box,
        velocity=(0.0, 0.0),
        confidence=5.0,
        embedding=pack(5 * embedding),
        weight=5.0,
        attributes=pack(3 * probabilities(**attributes)),
        described=3,
        portrait=Portrait(camera, end, 1.0, b"jpeg"),
        size=(640, 480) if feet else (0, 0),
        trail=np.array(trail, "<f2").tobytes(),
    )
