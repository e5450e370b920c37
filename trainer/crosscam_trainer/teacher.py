"""Another model's embeddings of the training crops, for APDR to learn from."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import trange

from crosscam_engines.arrays import Floats, unit
from crosscam_engines.backends.cpu import open_session
from crosscam_engines.errors import CrosscamError
from crosscam_engines.images import stack_resized
from crosscam_engines.nets.backbones import MEAN, STD
from crosscam_trainer.data.people import Crop, need_image

BATCH = 4


def teacher_embeddings(model: Path, crops: Sequence[Crop], cache: Path) -> Floats:
    """`model` is an ONNX file as Torchreid exports them. Each crop is embedded once, without augmentation."""
    onnx = model.read_bytes()
    key = hashlib.sha256(onnx + repr([crop.path.name for crop in crops]).encode()).hexdigest()
    path = cache / f"teacher-{key[:12]}.npy"
    if not path.exists():
        try:
            session = open_session(onnx)
            (feed,) = session.get_inputs()
            height, width = map(int, feed.shape[2:])
        except Exception:  # ONNX Runtime's errors share no base class
            raise CrosscamError(f"{model}: not an ONNX model with one input of (batch, 3, height, width)") from None
        rows = []
        for start in trange(0, len(crops), BATCH, desc="Teacher", leave=False):
            images = stack_resized([need_image(crop.path) for crop in crops[start : start + BATCH]], height, width)
            batch = ((images - MEAN) / STD).transpose(0, 3, 1, 2).astype(np.float32)
            rows.append(unit(session.run(None, {feed.name: batch})[0]))
        np.save(partial := path.with_suffix(".partial.npy"), np.concatenate(rows))
        partial.replace(path)
    embeddings: Floats = np.load(path)
    return embeddings
