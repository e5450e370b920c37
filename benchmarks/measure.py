"""What the benchmarks share."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

CROSSCAM = Path(sys.executable).with_name("crosscam")


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the process's peak resident memory, on Linux


def cost(*command):
    """Of a whole process, start-up included."""
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return Cost(time.perf_counter() - started, usage.ru_maxrss / 1024)
