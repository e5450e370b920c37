"""`serve` on the reference scenes, played through a real RTSP server: IDF1, the delay of alerts, and a soak.

It needs mediamtx on PATH. Several scenes joined by + play at once.
"""

import argparse
import json
import runpy
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import quote

import av
import numpy as np

from crosscam.camera.observer import Observation, crop_qualities
from crosscam.camera.tracklet import MIN_DESCRIBED_QUALITY
from crosscam.identity.events import Events
from crosscam.identity.ledger import Ledger
from crosscam.output.spool import Spool
from crosscam.output.tracks import TrackLog

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from rtsp import PASSWORD, STREAMING, Publisher, rtsp_server
from serving import Service
from support import http_server, write_video

LEAD = 30  # black frames, in whose six seconds the service connects
ANYONE = "hat=yes|no|unknown"
WARM_UP_MINUTES = 5


def streamable(video, folder):
    """As a camera sends it, with no B-frames. Gives the picture's size too."""
    with av.open(video) as container:
        frames = [(frame.time, frame.to_ndarray(format="rgb24")) for frame in container.decode(video=0)]
    times = [n / 5 for n in range(LEAD)] + [LEAD / 5 + seconds - frames[0][0] for seconds, _ in frames]
    pictures = [np.zeros_like(frames[0][1])] * LEAD + [picture for _, picture in frames]
    options = STREAMING | {"preset": "veryfast", "crf": "15"}
    return write_video(folder / video.name, pictures, 25, options=options, times=times), pictures[0].shape[:2]


class Playing(ExitStack):
    def __init__(self, videos, rounds):
        super().__init__()
        own, self.alerts = self.enter_context, []
        self.folder = Path(own(tempfile.TemporaryDirectory()))
        alerts = self.alerts

        class Receiver(BaseHTTPRequestHandler):
            def do_POST(self):
                alerts.append((time.time(), json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
                self.send_response_only(204)
                self.end_headers()

        self.films = {video.stem: streamable(video, self.folder) for video in videos}
        port = own(rtsp_server(self.folder))
        server = f"rtsp://viewer:{quote(PASSWORD, safe='')}@127.0.0.1:{port}"
        site = {
            "cameras": {name: {"source": f"{server}/{name}"} for name in self.films},
            "alerts": {"anyone": {"when": ANYONE, "webhook": f"http://{own(http_server(Receiver))}"}},
        }
        self.service = own(closing(Service(self.folder, site)))
        self.heard = own(self.service.broadcasts()) if rounds else None
        self.cameras = {name: Publisher(port, name, film, rounds) for name, (film, _) in self.films.items()}
        for camera in self.cameras.values():
            self.callback(camera.stop)


def play(scenes, score):
    videos = [video for scene in scenes for video in sorted(scene.glob("*.mp4"))]
    with Playing(videos, rounds=1) as playing:
        for camera in playing.cameras.values():
            camera.wait()
        time.sleep(2)
        ledger, good_from = Ledger(), {}
        for ids in playing.heard():
            ledger.record(Events(ids.time, {(camera, n): who for camera, n, who in ids.assigned}, dict(ids.merged)))
        (tracks := playing.folder / "served").mkdir()
        for name, camera in playing.cameras.items():
            log, sent = TrackLog(name, ledger, Spool(playing.folder)), camera.sent
            missed = len(sent) - playing.heard(name)[-1].frame  # before the service connected
            for seen in filter(lambda seen: seen.tracklets, playing.heard(name)):
                numbers, boxes, confidences = map(np.array, zip(*seen.tracklets, strict=True))
                index = missed + seen.frame - 1
                observed = Observation(index + 1 - LEAD, seen.time, seen.size, boxes, confidences, None, None, None)
                log.add(observed, dict(enumerate(numbers.tolist())))
                good = crop_qualities(boxes, confidences, *seen.size[::-1]) >= MIN_DESCRIBED_QUALITY
                for number in numbers[good].tolist():
                    good_from.setdefault((name, number), sent[index])
            log.write(tracks / f"{name}.txt", playing.folder / "unused.txt")

        # For each final person: from their first good view to the first alert on any tracklet of theirs.
        viewed, alerted = {}, {}
        for tracklet, at in sorted(good_from.items(), key=lambda view: view[1]):
            viewed.setdefault(ledger.person(tracklet), at)
        for came, alert in playing.alerts:
            for tracklet in good_from:
                if ledger.person(tracklet, came) == alert["person"]:
                    alerted.setdefault(ledger.person(tracklet), came)
        sent = {alert["id"] for _, alert in playing.alerts}
        delays = sorted(round(alerted[person] - viewed[person], 2) for person in alerted if person)
        dropped, standing = playing.service.metric("camera_dropped_frames_total"), len(playing.service.items("alerts"))
        print(", ".join(f"{scene.name}: IDF1 {score(scene, tracks)['idf1']}" for scene in scenes))
        print(f"{dropped:.0f} frames dropped; {len(sent)} alerts sent, of which {standing} stand")
        print(f"Seconds to the alert: median {np.median(delays):.2f}, p95 {np.percentile(delays, 95):.2f}:", *delays)


def soak(scene, minutes):
    with Playing(sorted(scene.glob("*.mp4")), rounds=None) as playing:
        service, sizes = playing.service, []
        for minute in range(1, minutes + 1):
            time.sleep(60)
            ours = [one for one in service.processes() if "redis" not in one.name()]
            sizes.append(sum(one.memory_full_info().uss for one in [*ours, ours[0].parent()]) / 1e6)
            redis, people = service.metric("redis_memory_bytes") / 1e6, service.metric("people")
            print(f"{minute} min: {sizes[-1]:.0f} MB, Redis {redis:.1f} MB, {people:.0f} people", flush=True)
        print(f"Growth after {WARM_UP_MINUTES} min: {100 * (sizes[-1] / sizes[WARM_UP_MINUTES - 1] - 1):.1f}%")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path)
    parser.add_argument("scenes", nargs="+")
    parser.add_argument("--soak", type=int, metavar="MINUTES", help="loop the first scene, and watch the memory")
    arguments = parser.parse_args()
    folder = arguments.reference / "scenes"
    if arguments.soak:
        return soak(folder / arguments.scenes[0], arguments.soak)
    score = runpy.run_path(str(arguments.reference / "tools" / "score.py"))["score"]
    for names in arguments.scenes:
        play([folder / name for name in names.split("+")], score)
    return None


if __name__ == "__main__":
    main()
