"""What a deployment of a site is given."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import msgspec

from crosscam.photos import PhotoReader
from crosscam.site.settings import Site
from crosscam.store.connection import client_of
from crosscam.store.site import SiteStore
from crosscam_engines.errors import CrosscamError

Count = Annotated[int, msgspec.Meta(ge=1, le=1000)]


class Options(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    detector: str | None = None
    reid: str | None = None
    attributes: str | None = None
    workers: Count = 1
    worker_cpus: Count | None = None  # cores that Ray sets aside for each; with none, it shares its node's
    model_cpus: Count | None = None
    max_model_replicas: Count = 4
    gpu_share: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0  # for each worker and model replica

    def photo_reader(self) -> PhotoReader:
        return PhotoReader.load(self.detector, self.reid)


@dataclass(frozen=True)
class Access:
    redis: str = field(repr=False)
    site: str

    def store(self) -> SiteStore:
        return SiteStore(client_of(self.redis), self.site)


def site_name(site: Site, path: Path, shared: bool) -> str:
    """A default name would let two sites that share a Redis see each other's people."""
    if shared and not site.name:
        raise CrosscamError(f"{path}: add a line such as `name: north-station`, which keeps its data apart in Redis")
    return site.name or "site"


def check_token(token: str) -> str:
    if not re.fullmatch(r"[!-~]+", token := token.strip()):
        raise CrosscamError("CROSSCAM_TOKEN must be set, to letters, digits and signs of ASCII with no spaces")
    return token
