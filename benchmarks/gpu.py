"""Each back end that this machine has, checked against FP32 on the CPU and timed beside eager PyTorch.

The paper presets have random weights, which cost the same. "Streams" is calculated from the models' times alone, for
five frames a second, with three crops embedded in each and one described: it leaves out decoding and tracking.
With no GPU it takes the same steps on the CPU, briefly.

python benchmarks/gpu.py [compact] [paper]
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from msgspec import structs, to_builtins

from crosscam_engines import backends
from crosscam_engines.arrays import unit
from crosscam_engines.backends.pytorch import TorchBackend
from crosscam_engines.bundle import KINDS, Bundle, fingerprint
from crosscam_engines.images import stack_resized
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


def inputs(bundle):
    """Real pictures; for a crop model also a black and a white one."""
    frame, size = cv2.VideoCapture(str(CLIP)).read()[1][..., ::-1], bundle.manifest.input
    if bundle.manifest.kind == "detector":
        return stack_resized([frame], size.height, size.width)
    crops = [frame[60 + n : 160 + n, 4 * n + 20 : 4 * n + 60] for n in range(BATCH - 2)]
    return stack_resized([*crops, 0 * crops[0], 0 * crops[0] + 255], size.height, size.width)


def eager(bundle, device):
    net = load_net(bundle).to(device)
    return torch.no_grad()(lambda images: net(torch.from_numpy(images).to(device)).cpu().numpy())


def rate(engine, images):
    engine(images)
    started, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < SECONDS:
        engine(images)
        calls += 1
    return calls * len(images) / elapsed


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


if __name__ == "__main__":
    main(sys.argv[1:])
