"""Each back end that this machine has, checked against FP32 on the CPU and timed beside eager PyTorch.

The paper presets have random weights, which cost the same. "Streams" is calculated from the models' times alone, for
five frames a second, with three crops embedded in each and one described: it leaves out decoding and tracking.
Where PyAV is installed, the last line is of decoding alone. With no GPU it takes the same steps on the CPU, briefly.

python benchmarks/gpu.py [compact] [paper]
"""

import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import torch
from msgspec import structs, to_builtins

from crosscam_engines import backends
from crosscam_engines.arrays import unit
from crosscam_engines.backends.pytorch import TorchBackend
from crosscam_engines.bundle import KINDS, Bundle, fingerprint
from crosscam_engines.collage import Collage
from crosscam_engines.nets.apdr import ApdrSettings
from crosscam_engines.nets.jcm import JcmSettings
from crosscam_engines.nets.stored import build_net, load_net, to_onnx

CLIP = Path(__file__).parents[1] / "services/crosscam/demo/east.mp4"
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
SECONDS, BATCH = (2, 64) if DEVICE == "cuda" else (0.1, 4)
PER_STREAM = {"detector": 5, "apdr": 15, "jcm": 5}


def bundle_of(preset, kind):
    shipped = Bundle.open(None, kind)
    if preset == "compact" or kind == "detector":
        return shipped
    net = shipped.manifest.net
    settings = (
        ApdrSettings(tuple(net["mask_of_attribute"])) if kind == "apdr" else JcmSettings(tuple(net["value_counts"]))
    )
    onnx = to_onnx(build_net(settings), settings.height, settings.width, any_size=False)
    size = structs.replace(shipped.manifest.input, height=settings.height, width=settings.width)
    manifest = structs.replace(shipped.manifest, fingerprint=fingerprint(onnx), input=size, net=to_builtins(settings))
    return Bundle(shipped.folder, manifest, onnx)


def first_frame():
    return cv2.cvtColor(cv2.VideoCapture(str(CLIP)).read()[1], cv2.COLOR_BGR2RGB)


def inputs(bundle):
    """Real pictures; for a crop model also a black and a white one."""
    frame, size = first_frame(), bundle.manifest.input
    if bundle.manifest.kind == "detector":
        return Collage.of([frame], size.height, size.width)
    crops = [frame[60 + n : 160 + n, 4 * n + 20 : 4 * n + 60] for n in range(BATCH - 2)]
    return Collage.of([*crops, 0 * crops[0], 0 * crops[0] + 255], size.height, size.width)


def eager(bundle, device):
    net = load_net(bundle).to(device)
    return torch.no_grad()(lambda images: net(torch.from_numpy(images.draw()).to(device)).cpu().numpy())


def rate(engine, images):
    engine(images)
    started, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < SECONDS:
        engine(images)
        calls += 1
    return calls * len(images.pieces) / elapsed


def decoded_streams():
    """How many streams of 1080p30 H.264 are decoded on all cores at once, with every sixth frame turned into RGB."""
    import av

    from crosscam.video.opening import open_source

    def decode(path):
        with closing(open_source("camera", path)) as source:
            return 6 * sum(1 for frame in source.frames() if frame.number % 6 == 0 and frame.picture().size)

    with tempfile.TemporaryDirectory() as folder, av.open(CLIP) as clip:
        with av.open(path := f"{folder}/hd.mp4", "w") as target:
            stream = target.add_stream("libx264", 30, {"preset": "veryfast"}, width=1920, height=1080)
            for frame in clip.decode(video=0):
                target.mux(
                    stream.encode(av.VideoFrame.from_ndarray(frame.to_ndarray(width=1920, height=1080, format="rgb24")))
                )
            target.mux(stream.encode())
        cores, started = len(os.sched_getaffinity(0)), time.perf_counter()
        with ThreadPoolExecutor(cores) as pool:
            return (
                sum(pool.map(decode, [path] * cores * (8 if DEVICE == "cuda" else 1)))
                / (time.perf_counter() - started)
                / 30
            )


def main(presets):
    found = [TorchBackend(DEVICE), *([backends.gpu_backend()] if DEVICE == "cuda" and backends.has_gpu_extra() else [])]
    print("| preset | back end | frames/s | APDR crops/s | JCM crops/s | times eager | streams | least cosine |")
    print("|---" * 8 + "|")
    for preset in presets or ("compact", "paper"):
        bundles = {kind: bundle_of(preset, kind) for kind in KINDS}
        images = {kind: inputs(bundle) for kind, bundle in bundles.items()}
        expected = {kind: eager(bundle, "cpu")(images[kind]) for kind, bundle in bundles.items()}
        loaders = {f"eager FP32 on {DEVICE}": lambda bundle: eager(bundle, DEVICE)}
        eager_streams = None
        for name, load in (loaders | {backend.description: backend.load for backend in found}).items():
            engines = {kind: load(bundle) for kind, bundle in bundles.items()}
            cosine = np.min([(unit(engines[k](images[k])) * unit(expected[k])).sum(-1).min() for k in KINDS])
            rates = {kind: rate(engines[kind], images[kind]) for kind in KINDS}
            streams = 1 / sum(PER_STREAM[kind] / rates[kind] for kind in KINDS)
            eager_streams = eager_streams or streams
            cells = [preset, name, *(f"{rates[kind]:,.0f}" for kind in KINDS), f"{streams / eager_streams:.1f}"]
            print(
                "|",
                " | ".join(cells),
                f"| {streams:.1f} | {cosine:.5f}{'' if cosine > 0.999 else ' FAILS'} |",
                flush=True,
            )
    if find_spec("av"):
        print(f"Decoding: {decoded_streams():.0f} streams of 1080p30")


if __name__ == "__main__":
    main(sys.argv[1:])
