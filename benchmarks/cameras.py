"""What a large camera costs: recall when a scene is a small part of the frame, a still scene, and live 1080p.

The live part needs mediamtx on PATH.

python benchmarks/cameras.py REFERENCE_DIR [recall] [still] [live]
"""

import runpy
import sys
import tempfile
import time
from contextlib import closing
from itertools import islice
from pathlib import Path
from urllib.parse import quote

import av
import numpy as np

import crosscam

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from rtsp import PASSWORD, Publisher, rtsp_server
from serving import Service
from support import track_rows, wait_until

FULL_HD, UHD = (1080, 1920), (2160, 3840)
LIVE_CAMERAS, LIVE_SECONDS = 6, 30


def frames_of(video, first, count):
    with av.open(video) as container:
        return [frame.to_ndarray(format="rgb24") for frame in islice(container.decode(video=0), first, first + count)]


def write(path, pictures, fps, size):
    with av.open(path, "w") as container:
        options = {"preset": "veryfast", "crf": "20", "bf": "0", "g": "50", "x264-params": "repeat-headers=1"}
        stream = container.add_stream("libx264", fps, options=options)
        stream.cctx.height, stream.cctx.width = size
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())
    return path


def tiled(picture, size, corners):
    frame = np.full((*size, 3), 110, np.uint8)
    for top, left in corners:
        frame[top : top + picture.shape[0], left : left + picture.shape[1]] = picture
    return frame


def recall(scenes, score, folder):
    """Of a stretch of PETS, alone and tiled at its own size over as much of the frame as it fills."""
    first, count = 100, 70
    pictures, truth = frames_of(scenes / "pets/view.mp4", first, count), track_rows(scenes / "pets/gt/view.txt")
    truth = truth[(truth[:, 0] > first) & (truth[:, 0] <= first + count)]
    height, width = pictures[0].shape[:2]
    for size in ((height, width), FULL_HD, UHD):
        corners = [(row * height, column * width) for row, column in np.ndindex(size[0] // height, size[1] // width)]
        (scene := folder / str(size[0])).joinpath("gt").mkdir(parents=True)
        rows = [truth + np.array([-first, 100 * n, left, top, *[0] * 6]) for n, (top, left) in enumerate(corners)]
        np.savetxt(scene / "gt/view.txt", np.concatenate(rows), "%g", ",")
        video = write(scene / "view.mp4", (tiled(picture, size, corners) for picture in pictures), 7, size)
        crosscam.run(video, out=scene / "out")
        print(f"{size[1]}x{size[0]}, {len(corners)} tiles: recall {score(scene, scene / 'out/tracks')['recall']}")


def still(scenes, _, folder):
    """The processor time of a minute more, so that starting counts for neither. The picture has a sensor's noise."""
    empty = np.median(frames_of(scenes / "terrace-2cam/c0.mp4", 0, 2000)[::50], 0).astype(np.uint8)
    scene, rng = np.tile(empty, (4, 6, 1))[: FULL_HD[0], : FULL_HD[1]], np.random.default_rng(0)
    noisy = [(scene + rng.normal(0, 2, (*FULL_HD, 1))).clip(0, 255).astype(np.uint8) for _ in range(10)]
    short = write(folder / "short.h264", noisy * 5, 25, FULL_HD)
    (long := folder / "long.h264").write_bytes(short.read_bytes() * 31)

    def decode(path):
        with av.open(path) as container:
            container.streams.video[0].cctx.thread_count = 1
            sum(1 for _ in container.decode(video=0))

    def minute(job):
        times = []
        for path in (short, short, long):
            started = time.process_time()
            job(path)
            times.append(time.process_time() - started)
        return times[2] - times[1]

    decoding, whole = minute(decode), minute(lambda path: crosscam.run(path, out=tempfile.mkdtemp(dir=folder)))
    print(f"A still minute of 1080p25: {whole:.2f} s, of which decoding {decoding:.2f} s: {whole / decoding:.2f}x")


def live(scenes, _, folder):
    """Each camera shows both views of Terrace at their own size, with up to seven people in each."""
    views = zip(*(frames_of(scenes / f"terrace-2cam/c{n}.mp4", 1000, 250) for n in (0, 1)), strict=True)
    film = write(folder / "film.mp4", (tiled(np.hstack(pair), FULL_HD, [(400, 600)]) for pair in views), 25, FULL_HD)
    with rtsp_server(folder) as port:
        publisher = Publisher(port, "film", film)
        camera = {"source": f"rtsp://viewer:{quote(PASSWORD, safe='')}@127.0.0.1:{port}/film"}
        with closing(Service(folder, {"cameras": {str(n): dict(camera) for n in range(LIVE_CAMERAS)}})) as service:
            wait_until(lambda: all(one["state"] == "online" for one in service.cameras().values()), pause=1)
            time.sleep(5)
            names, lags = ("camera_frames_total", "camera_dropped_frames_total"), []
            before = [service.metric(name) for name in names]
            for _ in range(LIVE_SECONDS):
                time.sleep(1)
                lags += [one["lag"] for one in service.cameras().values()]
            frames, dropped = (service.metric(name) - earlier for name, earlier in zip(names, before, strict=True))
        publisher.stop()
    looked = 25 * (frames / 5 - dropped) / frames
    print(f"{LIVE_CAMERAS} live cameras: lag median {np.median(lags):.2f} s, at most {max(lags):.2f} s")
    print(f"{frames / LIVE_CAMERAS / LIVE_SECONDS:.1f} frames/s decoded of each, and {looked:.1f} of 5 got their turn")


if __name__ == "__main__":
    reference, parts = Path(sys.argv[1]), {part.__name__: part for part in (recall, still, live)}
    for name in sys.argv[2:] or parts:
        with tempfile.TemporaryDirectory() as temporary:
            parts[name](
                reference / "scenes", runpy.run_path(str(reference / "tools/score.py"))["score"], Path(temporary)
            )
