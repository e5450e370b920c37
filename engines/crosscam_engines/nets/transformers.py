"""A detector of Hugging Face's `transformers`, of the DETR family, behind our input and output."""

from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional as F

from crosscam_engines.bundle import FORMAT, Bundle, Calibration, Input, Manifest, fingerprint
from crosscam_engines.errors import CrosscamError
from crosscam_engines.nets.stored import to_onnx

HEIGHT, WIDTH = 768, 1024  # the area that a model with no fixed size is run at
PERSON_LABELS = ("person", "pedestrian")


class _Wrapped(nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        library: Any = transformers
        library.logging.set_verbosity_error()
        library.logging.disable_progress_bar()
        self.model = library.AutoModelForObjectDetection.from_pretrained(
            name, use_safetensors=True, trust_remote_code=False, attn_implementation="eager"
        )
        processor = library.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
        self.size = (processor.size["height"], processor.size["width"]) if processor.size.get("height") else None
        mean, std = (processor.image_mean, processor.image_std) if processor.do_normalize else ([0.0] * 3, [1.0] * 3)
        self.mean, self.std = 255 * torch.tensor(mean), 255 * torch.tensor(std)
        labels = self.model.config.id2label
        self.people = [int(number) for number, label in labels.items() if label.lower() in PERSON_LABELS]
        if not self.people:
            raise CrosscamError(f"{name}: none of its classes is called {' or '.join(PERSON_LABELS)}")

    def forward(self, images: Tensor) -> Tensor:
        pixels = ((images.float() - self.mean) / self.std).permute(0, 3, 1, 2)
        found = self.model(pixel_values=F.interpolate(pixels, self.size, mode="bilinear") if self.size else pixels)
        has_no_object_class = found.logits.shape[2] > self.model.config.num_labels
        chances = found.logits.softmax(2) if has_no_object_class else found.logits.sigmoid()
        x, y, width, height = found.pred_boxes.unbind(2)
        rows, columns = images.shape[1], images.shape[2]
        sides = (x - width / 2) * columns, (y - height / 2) * rows, (x + width / 2) * columns, (y + height / 2) * rows
        return torch.stack([*sides, chances[..., self.people].amax(2)], 2)


def convert(name: str, folder: Path) -> Bundle:
    try:
        net = _Wrapped(name)
        onnx = to_onnx(net, 320, 448, any_size=True)
    except (OSError, ValueError, RuntimeError, AttributeError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise CrosscamError(f"{name}: neither a bundle nor a usable detector on Hugging Face: {reason}") from None
    size = Input(HEIGHT, WIDTH, 1, tuple(net.mean.tolist()), tuple(net.std.tolist()))
    return Bundle(folder, Manifest(FORMAT, "detector", fingerprint(onnx), size, 5, {}, Calibration(), (), {}), onnx)
