"""The Helm chart, rendered."""

import subprocess
from pathlib import Path

import yaml

from support import program

CHART = Path(__file__).parents[1] / "k8s" / "crosscam"


def manifests(**values):
    values = yaml.safe_dump({"image": "crosscam:test"} | values)
    command = program("helm"), "template", "station", CHART, "--values", "-"
    done = subprocess.run(command, input=values, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def rendered(**values):
    """The first object of each kind."""
    return {one["kind"]: one for one in reversed(list(yaml.safe_load_all(manifests(**values)))) if one}
