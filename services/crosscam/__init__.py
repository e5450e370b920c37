"""Follows people across cameras. docs/python.md describes this interface."""

from importlib import import_module
from typing import TYPE_CHECKING

from crosscam_engines.errors import CrosscamError

if TYPE_CHECKING:
    from crosscam.alerts.alert import Alert
    from crosscam.attributes import Reading
    from crosscam.describing import describe
    from crosscam.identity.person import Person
    from crosscam.output.results import Result
    from crosscam.runtime.local import run

__all__ = ["Alert", "CrosscamError", "Person", "Reading", "Result", "describe", "run"]

# Imported on first use, so that `crosscam --help` does not wait for the decoders and models.
_HOMES = {
    "Alert": "alerts.alert",
    "Person": "identity.person",
    "Reading": "attributes",
    "Result": "output.results",
    "describe": "describing",
    "run": "runtime.local",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'crosscam' has no attribute {name!r}")
    return getattr(import_module(f"crosscam.{_HOMES[name]}"), name)
