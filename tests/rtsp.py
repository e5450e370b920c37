"""A real RTSP server on loopback, and cameras that publish to it."""

import base64
import hashlib
import itertools
import socket
import subprocess
import threading
import time
from contextlib import contextmanager

import av

from support import free_port, program, wait_until

PASSWORD = "hunter@2#%x"  # mediamtx takes none with a colon
MEDIAMTX = """
logLevel: error
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
readTimeout: 1h
rtmp: no
hls: no
webrtc: no
srt: no
authInternalUsers:
  - {{user: any, permissions: [{{action: publish}}]}}
  - {{user: viewer, pass: "sha256:{digest}", permissions: [{{action: read}}]}}
paths: {{all_others: }}
"""
STREAMING = {"crf": "18", "g": "7", "bf": "0", "x264-params": "repeat-headers=1"}


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def rtsp_server(folder):
    """Gives its port. `viewer` may watch, with PASSWORD."""
    port, digest = free_port(), base64.b64encode(hashlib.sha256(PASSWORD.encode()).digest()).decode()
    (folder / "mediamtx.yml").write_text(MEDIAMTX.format(port=port, digest=digest))
    with subprocess.Popen([program("mediamtx"), "mediamtx.yml"], cwd=folder) as server:
        try:
            wait_until(lambda: listening(port), 10)
            yield port
        finally:
            server.kill()


class Publisher:
    """Sends a film at its own pace. `film` may be changed, and takes effect from the next round."""

    def __init__(self, port, name, film, rounds=None):
        self.url, self.film, self.rounds = f"rtsp://127.0.0.1:{port}/{name}", film, rounds
        self.silent, self.jump = False, 0  # seconds that are added to the timestamps
        self.sent = []  # the time of day of each frame
        self._stop, self._thread = threading.Event(), threading.Thread(target=self._publish, daemon=True)
        self._thread.start()
        wait_until(lambda: self.sent, 10)

    def stop(self):
        self._stop.set()
        self.wait()

    def wait(self):
        self._thread.join()

    def _publish(self):
        with av.open(self.url, "w", "rtsp", options={"rtsp_transport": "tcp"}) as target:
            with av.open(self.film) as source:
                stream = target.add_stream_from_template(source.streams.video[0])
            started, earlier = time.monotonic(), 0
            for _ in itertools.islice(itertools.count(), self.rounds):
                with av.open(self.film) as source:
                    for packet in filter(lambda packet: packet.size, source.demux()):
                        seconds = earlier + packet.pts * packet.time_base
                        end = seconds + packet.duration * packet.time_base
                        if self._stop.wait(started + seconds - time.monotonic()):
                            return
                        packet.pts = packet.dts = int((seconds + self.jump) / packet.time_base)
                        packet.stream = stream
                        if not self.silent:
                            target.mux(packet)
                            self.sent.append(time.time())
                earlier = end
