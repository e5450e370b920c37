"""The sizes and schedules that `crosscam train` offers, and the papers' ablations of them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import msgspec

from crosscam_engines.bundle import Kind
from crosscam_engines.nets.apdr import ApdrSettings
from crosscam_engines.nets.backbones import MOBILENET
from crosscam_engines.nets.detector import DetectorSettings
from crosscam_engines.nets.jcm import JcmSettings
from crosscam_engines.nets.stored import Settings
from crosscam_engines.vocabulary import Vocabulary
from crosscam_trainer.schedule import Schedule
from crosscam_trainer.tasks.apdr import ApdrRecipe
from crosscam_trainer.tasks.detector import DetectorRecipe
from crosscam_trainer.tasks.jcm import JcmRecipe

# APDR's eight masks: the attributes that share each, and the rows where the compact model's starts out.
MASKS = (
    (("upper_color", "sleeves", "upper_length", "upper_type"), (0.12, 0.5)),
    (("lower_color", "lower_length", "lower_type"), (0.5, 0.88)),
    (("gender",), (0.0, 1.0)),
    (("age", "boots", "shoes", "shoes_color"), (0.75, 1.0)),
    (("hair", "hair_color", "hat"), (0.0, 0.25)),
    (("backpack",), (0.12, 0.38)),
    (("bag",), (0.38, 0.62)),
    (("handbag",), (0.5, 0.75)),
)
WHOLE_BODY = 2  # the mask of any other attribute
MARKET_EPOCH = 202  # batches of 64
FINE_TUNING: dict[str, Any] = {"steps": 1000, "rate": 5e-4}


@dataclass(frozen=True)
class Preset:
    net: Settings
    recipe: ApdrRecipe | JcmRecipe | DetectorRecipe
    schedule: Schedule
    set: str = "market"
    frozen: tuple[str, ...] = ()  # parts of the network that keep their starting weights
    calibrated: bool = False  # whether some people's attributes are held back, to calibrate JCM on
    masks: str = "shared"  # or "one" for all attributes, or one for "each"

    def varied(self, changes: dict[str, Any]) -> Self:
        """Each change goes to the one part that has a setting of its name."""

        def of(part: object) -> dict[str, Any]:
            return {name: value for name, value in changes.items() if hasattr(part, name)}

        net, recipe = msgspec.structs.replace(self.net, **of(self.net)), replace(self.recipe, **of(self.recipe))
        return replace(self, net=net, recipe=recipe, **of(self))

    def net_for(self, vocabulary: Vocabulary) -> Settings:
        if isinstance(self.net, JcmSettings):
            return msgspec.structs.replace(self.net, value_counts=tuple(map(len, vocabulary.values())))
        if isinstance(self.net, DetectorSettings):
            return self.net
        shared = [next((i for i, (names, _) in enumerate(MASKS) if name in names), WHOLE_BODY) for name in vocabulary]
        masks = {"shared": shared, "one": [0] * len(shared), "each": range(len(shared))}[self.masks]
        rows = self.net.mask_rows[: max(masks) + 1] if self.masks == "shared" else ()
        return msgspec.structs.replace(self.net, mask_of_attribute=tuple(masks), mask_rows=rows)


PRESETS: dict[tuple[Kind, str], Preset] = {
    ("detector", "compact"): Preset(DetectorSettings(), DetectorRecipe(), Schedule(5000, 2e-3), frozen=("early",)),
    ("apdr", "compact"): Preset(
        ApdrSettings(
            (),
            MOBILENET,
            height=128,
            width=64,
            shared_tail=True,
            branch_channels=384,
            mask_rows=tuple(rows for _, rows in MASKS),
            attribute_size=32,
            fused_size=128,
            gate_size=32,
        ),
        ApdrRecipe(people=13, unlinked=10, invented=7, first_stage=0, smoothing=0.1, other_cameras=True),
        Schedule(9000, 1.5e-3, weight_decay=0.12),
        set="market+peta",
        frozen=("early",),
        calibrated=True,
    ),
    ("jcm", "compact"): Preset(
        JcmSettings(
            (),
            MOBILENET,
            height=128,
            width=64,
            columns_as_steps=False,
            step_channels=192,
            rnn_sizes=(96, 64),
            layers=1,
            heads=4,
            beams=1,
        ),
        JcmRecipe(identity_weight=0.25, identity_size=128, word_noise=0.3, other_cameras=True, balance=0.4),
        Schedule(1600, 1.5e-3),
        set="market+peta",
        frozen=("early", "trunk"),
        calibrated=True,
    ),
    ("apdr", "paper"): Preset(
        ApdrSettings(()), ApdrRecipe(), Schedule(300 * MARKET_EPOCH, 0.01, "sgd", 5e-4, periods=3, drop=0.2)
    ),
    ("jcm", "paper"): Preset(
        JcmSettings(()), JcmRecipe(), Schedule(200 * MARKET_EPOCH, 1e-4, "adam", 0, periods=20, drop=0.9)
    ),
}

_FIRST_STAGE = {"first_stage": 1, "feature": "whole"}
VARIANTS: dict[Kind, dict[str, dict[str, Any]]] = {
    "detector": {},
    "apdr": {  # Table 1
        "baseline": _FIRST_STAGE | {"attribute_weight": 0, "triplet_weight": 0},
        "triplet": _FIRST_STAGE | {"attribute_weight": 0},
        "one-mask": _FIRST_STAGE | {"masks": "one"},
        "mask-each": _FIRST_STAGE | {"masks": "each"},
        "attributes": _FIRST_STAGE,
        "parts": {"feature": "parts", "refined": False},
        "refined-parts": {"feature": "parts"},
    },
    "jcm": {"attributes-only": {"identity_weight": 0}, "identity-only": {"attribute_weight": 0}},  # Table VI
}
