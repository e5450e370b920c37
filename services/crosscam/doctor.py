"""`doctor`: tries each part that a run needs, and says how it went."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from crosscam.addresses import public_form
from crosscam.alerts.rules import parse_rules
from crosscam.site.reading import make_site
from crosscam.site.settings import CameraSettings, Site
from crosscam.store.connection import configured_url, connect
from crosscam.store.server import installed_server
from crosscam.video.opening import open_source
from crosscam_engines.backends import choose_backend, has_gpu, uses_gpu
from crosscam_engines.bundle import KINDS, Kind
from crosscam_engines.errors import CrosscamError
from crosscam_engines.model import Model
from crosscam_engines.models import open_model


def examine(
    sources: Sequence[str], bundles: Mapping[Kind, Path | None], redis: str | None
) -> Iterator[tuple[bool, str, str]]:
    """For each part: whether it works, its name, and what was found."""
    site = make_site(sources) if sources else Site({})
    checks: dict[str, Callable[[], str]] = {"back end": _backend}
    checks |= {kind: partial(_model, bundles[kind], kind) for kind in KINDS}
    checks["Redis"] = partial(_redis, redis or site.redis)
    checks |= {f"camera {name}": partial(_camera, name, camera) for name, camera in site.cameras.items()}
    if site.alerts:
        checks["alerts"] = lambda: ", ".join(parse_rules(site, open_model(bundles["jcm"], "jcm").manifest.vocabulary))
    for name, check in checks.items():
        try:
            yield True, name, check()
        except CrosscamError as error:
            yield False, name, str(error)


def _backend() -> str:
    hint = "; install the gpu extra to use this machine's NVIDIA GPU" * (has_gpu() and not uses_gpu())
    return choose_backend().description + hint


def _model(folder: Path | None, kind: Kind) -> str:
    bundle = open_model(folder, kind)
    Model(bundle)
    origin = folder or "shipped"
    return f"{origin}, {len(bundle.onnx) / 2**20:.1f} MiB, fingerprint {bundle.manifest.fingerprint[:12]}"


def _redis(url: str | None) -> str:
    url = configured_url(url)
    program = None if url else installed_server()
    if not url and not program:
        return "none installed; the first run downloads it from conda-forge"
    with connect(url) as client:
        where = public_form(url) if url else f"private, from {program}"
        return f"{client.info('server')['redis_version']} with vector sets, {where}"


def _camera(name: str, camera: CameraSettings) -> str:
    with closing(open_source(name, camera.source, camera.fps)) as source:
        length = "live" if source.live else f"{source.duration:.0f} s" if source.duration else "length unknown"
        return f"{source.shown}, {source.width}x{source.height}, {source.fps:.4g} frames/s, {length}"
