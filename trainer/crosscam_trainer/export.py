"""A trained network becomes a bundle."""

from pathlib import Path

import msgspec
import torch

from crosscam_engines.arrays import Image
from crosscam_engines.bundle import FORMAT, MEAN, STD, Bundle, Calibration, Input, Kind, Manifest, fingerprint
from crosscam_engines.nets.apdr import Apdr
from crosscam_engines.nets.detector import DetectorNet
from crosscam_engines.nets.stored import Net, to_onnx
from crosscam_engines.vocabulary import Vocabulary

DETECTOR_INPUT = Input(384, 512, 4, MEAN, STD)


def export(
    net: Net, folder: Path, vocabulary: Vocabulary, training_data: tuple[str, ...], crops: Image | None = None
) -> Bundle:
    """`crops` are training people, whose mean embedding APDR's bundle records."""
    net.eval()
    kind: Kind = "detector" if isinstance(net, DetectorNet) else "apdr" if isinstance(net, Apdr) else "jcm"
    size = (
        DETECTOR_INPUT
        if isinstance(net, DetectorNet)
        else Input(net.settings.height, net.settings.width, 64, MEAN, STD)
    )
    calibration = Calibration()
    with torch.no_grad():
        output_size = net(torch.zeros(1, size.height, size.width, 3, dtype=torch.uint8)).shape[-1]
        if isinstance(net, Apdr) and crops is not None:
            mean = torch.cat([net(batch) for batch in torch.from_numpy(crops).split(32)]).mean(0)
            calibration = Calibration(tuple(round(value, 5) for value in mean.tolist()))
    onnx = to_onnx(net, size.height, size.width, any_size=kind == "detector")
    manifest = Manifest(
        format=FORMAT,
        kind=kind,
        fingerprint=fingerprint(onnx),
        input=size,
        output_size=output_size,
        vocabulary=vocabulary,
        calibration=calibration,
        training_data=training_data,
        net=msgspec.to_builtins(net.settings),
    )
    bundle = Bundle(folder, manifest, onnx)
    bundle.save()
    return bundle
