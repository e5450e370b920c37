"""What a training was asked to do."""

from dataclasses import replace
from pathlib import Path
from typing import Self

import msgspec

from crosscam_engines.bundle import Kind
from crosscam_engines.errors import CrosscamError
from crosscam_trainer.loop import CHECKPOINT
from crosscam_trainer.presets import FINE_TUNING, PRESETS, VARIANTS, Preset

RECORD = "training.json"


class Training(msgspec.Struct, frozen=True):
    """It is kept beside the checkpoint, so that no other training carries on from it."""

    model: Kind
    preset: str = "compact"
    variant: str | None = None
    set: str | None = None
    without: str | None = None
    start_from: str | None = None
    teacher: str | None = None
    steps: int | None = None
    rate: float | None = None
    seed: int = 0

    @classmethod
    def recorded(cls, out: Path) -> Self:
        if not (out / CHECKPOINT).exists():
            raise CrosscamError(f"{out}: holds no training that has reached a checkpoint")
        return msgspec.json.decode((out / RECORD).read_bytes(), type=cls)

    def check_folder(self, out: Path) -> None:
        if (out / CHECKPOINT).exists() and (earlier := self.recorded(out)) != self:
            raise CrosscamError(f"{out} holds another training, {earlier}: repeat its options, or use a new folder")

    def record(self, out: Path) -> None:
        (out / RECORD).write_bytes(msgspec.json.encode(self))

    def resolved(self) -> Preset:
        if (self.model, self.preset) not in PRESETS:
            raise CrosscamError(f"{self.model} has no preset called {self.preset}")
        if self.teacher and self.model == "detector":
            raise CrosscamError("only apdr and jcm learn from a teacher")
        if self.model == "detector" and (self.set or self.without):
            raise CrosscamError("--set and --without are for apdr and jcm")
        variants = VARIANTS[self.model]
        if self.variant and self.variant not in variants:
            raise CrosscamError(f"{self.model} has no variant {self.variant!r}; it has {', '.join(variants) or 'none'}")
        preset = PRESETS[self.model, self.preset].varied(variants.get(self.variant or "", {}))
        given = {name: value for name in ("steps", "rate", "seed") if (value := getattr(self, name)) is not None}
        fine_tuning = FINE_TUNING if self.start_from == "shipped" else {}
        schedule = replace(preset.schedule, **fine_tuning | given)
        if schedule.steps <= 0 or not schedule.rate > 0 or schedule.seed < 0:
            raise CrosscamError("steps and rate must be above 0, and the seed not below it")
        return replace(preset, schedule=schedule, set=self.set or preset.set)
