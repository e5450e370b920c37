"""The sizes and schedules that `crosscam train` offers."""

from dataclasses import dataclass

from crosscam_engines.bundle import Kind
from crosscam_engines.nets.apdr import ApdrSettings
from crosscam_engines.nets.backbones import MOBILENET
from crosscam_engines.nets.detector import DetectorSettings
from crosscam_engines.nets.jcm import JcmSettings
from crosscam_engines.nets.stored import Settings
from crosscam_engines.vocabulary import STANDARD
from crosscam_trainer.loop import Schedule
from crosscam_trainer.tasks.apdr import ApdrRecipe
from crosscam_trainer.tasks.detector import DetectorRecipe
from crosscam_trainer.tasks.jcm import JcmRecipe

# APDR's eight masks: the attributes that share each, and the rows where the compact model's starts out.
MASKS = (
    (("upper_color", "sleeves"), (0.12, 0.5)),
    (("lower_color", "lower_length", "lower_type"), (0.5, 0.88)),
    (("gender",), (0.0, 1.0)),
    (("age",), (0.75, 1.0)),
    (("hair", "hat"), (0.0, 0.25)),
    (("backpack",), (0.12, 0.38)),
    (("bag",), (0.38, 0.62)),
    (("handbag",), (0.5, 0.75)),
)
MASK_OF_ATTRIBUTE = tuple(next(i for i, (names, _) in enumerate(MASKS) if name in names) for name in STANDARD)
VALUE_COUNTS = tuple(map(len, STANDARD.values()))


@dataclass(frozen=True)
class Preset:
    net: Settings
    recipe: ApdrRecipe | JcmRecipe | DetectorRecipe
    schedule: Schedule
    frozen: tuple[str, ...] = ()  # parts of the network that keep their starting weights


PRESETS: dict[tuple[Kind, str], Preset] = {
    ("detector", "compact"): Preset(DetectorSettings(), DetectorRecipe(), Schedule(6500, 2e-3), frozen=("early",)),
    ("apdr", "compact"): Preset(
        ApdrSettings(
            MASK_OF_ATTRIBUTE,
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
        ApdrRecipe(people=13, unlinked=12, first_stage=0),
        Schedule(7000, 1.5e-3),
        frozen=("early",),
    ),
    ("jcm", "compact"): Preset(
        JcmSettings(
            VALUE_COUNTS,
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
        JcmRecipe(identity_weight=0.25, identity_size=128, word_noise=0.3),
        Schedule(2500, 1.5e-3),
        frozen=("early", "trunk"),
    ),
    ("apdr", "paper"): Preset(ApdrSettings(MASK_OF_ATTRIBUTE), ApdrRecipe(), Schedule(24_000, 3e-4)),
    ("jcm", "paper"): Preset(JcmSettings(VALUE_COUNTS), JcmRecipe(), Schedule(40_000, 1e-4)),
}
