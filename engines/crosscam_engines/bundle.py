"""A model bundle: a folder with `model.onnx` and the `manifest.json` that says how to use it."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias

import msgspec

from crosscam_engines.errors import CrosscamError
from crosscam_engines.vocabulary import Vocabulary, value_count

Location: TypeAlias = str | os.PathLike[str]
Kind: TypeAlias = Literal["detector", "apdr", "jcm"]
KINDS: tuple[Kind, ...] = ("detector", "apdr", "jcm")
Size: TypeAlias = Annotated[int, msgspec.Meta(ge=1, le=4096)]
FORMAT = 1
DETECTOR_STRIDE = 32
MEAN, STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)  # ImageNet's
SHIPPED = Path(__file__).with_name("weights")
MODEL, MANIFEST = "model.onnx", "manifest.json"


class Input(msgspec.Struct, frozen=True, omit_defaults=True):
    """uint8 RGB (batch, height, width, 3). The graph itself subtracts `mean` and divides by `std`."""

    height: Size  # the detector takes any multiples of 32, and these give the area that it is run at
    width: Size
    max_batch: Size
    mean: tuple[float, float, float]
    std: tuple[float, float, float]
    max_size: tuple[Size, Size] = (1024, 1024)  # the largest height and width that a detector takes


class Calibration(msgspec.Struct, frozen=True, omit_defaults=True):
    mean_embedding: tuple[float, ...] = ()  # of the training people


class Manifest(msgspec.Struct, frozen=True):
    format: int
    kind: Kind
    fingerprint: str  # SHA-256 of model.onnx
    input: Input
    output_size: int
    vocabulary: Vocabulary
    calibration: Calibration
    training_data: tuple[str, ...]
    net: dict[str, Any]  # the settings that rebuild the network in torch

    def __post_init__(self) -> None:
        if self.kind == "jcm" and value_count(self.vocabulary) != self.output_size:
            raise ValueError("the vocabulary does not have output_size values")
        if self.kind == "apdr" and len(self.calibration.mean_embedding) != self.output_size:
            raise ValueError("the mean embedding does not have output_size values")


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest
    onnx: bytes

    @classmethod
    def open(cls, location: Location | None, kind: Kind | None) -> Self:
        """The bundle in a folder, checked, or with no location the one that ships."""
        folder = SHIPPED / str(kind) if location is None else Path(location)
        try:
            text, onnx = (folder / MANIFEST).read_bytes(), (folder / MODEL).read_bytes()
            version = msgspec.json.decode(text, type=_Versioned).format
            if version != FORMAT:
                raise CrosscamError(f"{folder}: bundle format {version}; this crosscam reads format {FORMAT}")
            manifest = msgspec.json.decode(text, type=Manifest)
        except OSError as error:
            raise CrosscamError(f"{folder}: not a model bundle: {error.filename}: {error.strerror}") from None
        except msgspec.DecodeError as error:
            raise CrosscamError(f"{folder / MANIFEST}: damaged: {error}") from None
        if kind not in (None, manifest.kind):
            raise CrosscamError(f"{folder}: holds a model of kind {manifest.kind}, where {kind} is needed")
        if manifest.fingerprint != fingerprint(onnx):
            raise CrosscamError(f"{folder / MODEL}: damaged: it does not match the fingerprint in {MANIFEST}")
        return cls(folder, manifest, onnx)

    def save(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / MODEL).write_bytes(self.onnx)
        (self.folder / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(self.manifest), indent=1) + b"\n")


class _Versioned(msgspec.Struct):
    format: int


def fingerprint(onnx: bytes) -> str:
    return hashlib.sha256(onnx).hexdigest()
