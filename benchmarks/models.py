"""What each shipped model costs on one core, preprocessing included. Other models may be named beside them.

python benchmarks/models.py [detector=FILE.onnx] [apdr=FILE.onnx]
"""

import sys
import timeit
from functools import partial

import numpy as np

from crosscam_engines.bundle import KINDS
from crosscam_engines.detector import Detector
from crosscam_engines.images import resize
from crosscam_engines.model import CropModel
from crosscam_engines.models import open_model

BATCH = 8
picture = np.random.default_rng(0).integers(256, size=(320, 416, 3), dtype=np.uint8)
for kind, location in [*((kind, None) for kind in KINDS), *(argument.split("=") for argument in sys.argv[1:])]:
    bundle = open_model(location, kind)
    if kind == "detector":
        call, count, unit = partial(Detector(bundle), picture, 0.3), 1, "a frame of 416x320"
    else:
        call, count, unit = partial(CropModel(bundle), [resize(picture, 100, 40)] * BATCH), BATCH, "a crop"
    milliseconds = 1000 * np.median(timeit.repeat(call, number=1, repeat=60)) / count
    print(f"{location or kind}: {milliseconds:.1f} ms {unit}, {len(bundle.onnx) / 2**20:.1f} MiB")
