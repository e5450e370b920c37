"""Model bundles, their pre- and post-processing, and the back ends that run them."""

import os
from pathlib import Path

import platformdirs

# Both libraries report usage unless told not to before they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


def cache_folder() -> Path:
    """Where built engines and a fetched Redis are kept."""
    return Path(os.environ.get("CROSSCAM_CACHE") or platformdirs.user_cache_path("crosscam"))
