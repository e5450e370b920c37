"""Makes a site of a file or a command line, and checks its entries."""

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec.structs import replace

from crosscam.addresses import check_login, host, is_url, public_form, scheme
from crosscam.photos import normalised, read_photo
from crosscam.site.document import convert, expand, read_yaml
from crosscam.site.settings import (
    MAX_CAMERAS,
    MAX_RULES,
    SINKS,
    CameraSettings,
    Conditions,
    Homography,
    LinkSettings,
    RuleSettings,
    Site,
)
from crosscam.times import FIRST_DATE, moment, time_zone
from crosscam_engines.errors import CrosscamError
from crosscam_engines.vocabulary import plain

STREAM_SCHEMES = ("rtsp", "rtsps", "http", "https")
MAX_GROUND_BYTES = 10_000
NEEDS = {"direction": ["line"], "within": ["after"], "after": ["within"], "confidence": ["when"]}
NEEDS |= {"likeness": ["person", "photo"], "secret": ["webhook"]}
Name = Annotated[str, msgspec.Meta(pattern=r"\A[A-Za-z0-9][A-Za-z0-9_-]{0,59}\Z")]
Days = Annotated[float, msgspec.Meta(gt=0, le=36500)]


class _SiteFile(msgspec.Struct, forbid_unknown_fields=True):
    cameras: dict[str, Any] | Literal[""]
    alerts: dict[str, Any] | Literal[""] = ""
    links: list[Any] = []
    redis: str | None = None
    name: Name | None = None
    retention_days: Days = Site({}).retention_days
    time_zone: str | None = None
    without_attributes: list[str] = []
    store_crops: bool = True
    version: Literal[1] = 1


def make_site(sources: Sequence[str], alerts: Sequence[str] = (), fps: float | None = None) -> Site:
    """`sources` is one site file, or videos, folders and URLs. Each of `alerts` adds a rule named after itself."""
    if any(not is_url(source) and source.lower().endswith((".yaml", ".yml")) for source in sources):
        if len(sources) > 1 or fps is not None:
            raise CrosscamError("a site file stands alone: put the other sources, and fps, in it")
        site = read_site(Path(sources[0]))
    else:
        named = zip(_camera_names(sources), sources, strict=True)
        site = Site({name: _camera({"source": source, "fps": fps}, f"camera {name}") for name, source in named})
    if not 1 <= len(site.cameras) <= MAX_CAMERAS:
        raise CrosscamError(f"{len(site.cameras)} cameras given; a run takes 1 to {MAX_CAMERAS}")
    return replace(site, alerts=site.alerts | {text: RuleSettings(text) for text in alerts})


def _camera_names(sources: Sequence[str]) -> list[str]:
    """A file's stem or a stream's host. Equal ones get their folder's name in front, and then a number."""
    paths = [None if is_url(source) else Path(os.path.abspath(source)) for source in sources]  # noqa: PTH100
    stems = [
        re.sub(r"[^\w.-]+", "-", host(source)) or "stream"
        if path is None
        else path.name
        if path.is_dir()
        else path.stem
        for source, path in zip(sources, paths, strict=True)
    ]
    uses = Counter(stem.casefold() for stem in stems)
    names: dict[str, str] = {}  # by their folded form, as some file systems ignore case
    for stem, path in zip(stems, paths, strict=True):
        base = f"{path.parent.name}-{stem}" if path and uses[stem.casefold()] > 1 else stem
        name = base = os.fsencode(base).decode(errors="replace")
        number = 1
        while name.casefold() in names:
            number += 1
            name = f"{base}-{number}"
        names[name.casefold()] = name
    return list(names.values())


def read_site(path: Path) -> Site:
    file, folder = convert(read_yaml(path), _SiteFile, str(path)), path.absolute().parent
    if len(file.cameras) > MAX_CAMERAS or len(file.alerts) > MAX_RULES:
        raise CrosscamError(f"{path}: a site has at most {MAX_CAMERAS} cameras and {MAX_RULES} rules")
    zone, cameras, rules = time_zone(file.time_zone), {}, {}

    def located(name: str) -> str:
        return name if is_url(name) or not name else str(folder / os.path.expanduser(name))  # noqa: PTH111

    for name, entry in (file.cameras or {}).items():
        where = f"{path}: cameras.{name}"
        entry = _changed(entry, ["source"], lambda text: located(expand(text, where)))  # noqa: B023
        entry = _changed(entry, ["start"], lambda text: moment(text, zone, f"{where}.start"))  # noqa: B023
        cameras[name] = read_camera(name, _changed(entry, ["ground"], located), where)
    for name, entry in (file.alerts or {}).items():
        where = f"{path}: alerts.{name}"
        entry = _changed(entry, [*SINKS, "secret"], lambda text: expand(text, where))  # noqa: B023
        rules[name] = read_rule(name, _changed(entry, ["photo"], lambda text: read_photo(Path(located(text)))), where)
    return Site(
        cameras,
        rules,
        file.redis and expand(file.redis, f"{path}: redis"),
        file.name,
        file.retention_days,
        file.time_zone,
        [_link(entry, list(cameras), f"{path}: links") for entry in file.links],
        [plain(name) for name in file.without_attributes],
        file.store_crops,
    )


def read_camera(name: str, entry: object, where: str) -> CameraSettings:
    if not re.fullmatch(r"[^./\\\x00-\x1f][^/\\\x00-\x1f]{0,59}", name):
        raise CrosscamError(f"{where}: a name has 1 to 60 characters, no slash and no leading dot, unlike {name!r}")
    return _camera(entry, where)


def read_rule(name: str, entry: object, where: str) -> RuleSettings:
    if not 1 <= len(name) <= 200:
        raise CrosscamError(f"{where[:300]}: a name has 1 to 200 characters")
    rule = convert(entry, RuleSettings, where)
    if rule.conditions == Conditions():
        raise CrosscamError(f"{where}: give at least one condition, such as `when: upper_color=red`")
    for key, others in NEEDS.items():
        if getattr(rule, key) is not None and all(getattr(rule, other) is None for other in others):
            raise CrosscamError(f"{where}: `{key}` needs `{'` or `'.join(others)}`")
    if rule.person and rule.photo:
        raise CrosscamError(f"{where}: give `person` or `photo`, not both")
    for address in rule.sinks.values():
        check_login(address, where)
    return rule if rule.photo is None else replace(rule, photo=normalised(rule.photo))


def _camera(entry: object, where: str) -> CameraSettings:
    camera = convert(entry, CameraSettings, where)
    check_login(camera.source, where)
    if is_url(camera.source) and scheme(camera.source) not in STREAM_SCHEMES:
        raise CrosscamError(f"{where}: {public_form(camera.source)}: use one of {', '.join(STREAM_SCHEMES)}")
    if any(start == end for start, end in camera.lines.values()):
        raise CrosscamError(f"{where}: a line needs two different points")
    return replace(camera, ground=_homography(camera.ground, f"{where}.ground") if camera.ground else None)


def _homography(given: Homography | str, where: str) -> Homography:
    try:
        numbers: Any = given
        if isinstance(given, str):
            with Path(given).open(encoding="utf-8-sig") as file:
                numbers = re.findall(r"[^\s,;\[\]]+", re.sub("#.*", "", file.read(MAX_GROUND_BYTES)))
        matrix = np.array(numbers, float).reshape(3, 3)
    except OSError as error:
        raise CrosscamError(f"{where}: {given}: {error.strerror}") from None
    except ValueError:
        raise CrosscamError(f"{where}: write nine numbers in three rows, with decimal points, in UTF-8") from None
    if not (np.abs(matrix) < 1e30).all() or abs(np.linalg.det(matrix)) < 1e-30:
        raise CrosscamError(f"{where}: this matrix has no inverse, so it is no homography")
    rows: Homography = tuple(map(tuple, matrix.tolist()))  # type: ignore[assignment]
    return rows


def _link(entry: object, cameras: list[str], where: str) -> LinkSettings:
    link = convert(entry, LinkSettings, where)
    if len(set(link.between) & set(cameras)) != 2:
        raise CrosscamError(f"{where}: `between` takes two of the file's cameras, not {' and '.join(link.between)}")
    if link.seconds and link.seconds[0] > link.seconds[1]:
        raise CrosscamError(f"{where}: write `seconds` as [least, most]")
    return link


def _changed(entry: object, keys: list[str], change: Callable[[str], object]) -> object:
    if not isinstance(entry, dict):
        return entry
    return entry | {key: change(entry[key]) for key in keys if isinstance(entry.get(key), str)}


def from_first_start(site: Site) -> tuple[Site, float | None]:
    """With the cameras' starts counted from the earliest, and that one's time of day if the site gives it."""
    starts = {name: camera.start for name, camera in site.cameras.items()}
    dated = [start for start in starts.values() if start and start >= FIRST_DATE]
    if not dated:
        return site, None
    if undated := [name for name, start in starts.items() if (start or 0) < FIRST_DATE]:
        raise CrosscamError(f"camera {undated[0]}: give its `start` as a date and time, as another camera's is")
    cameras = {name: replace(camera, start=(camera.start or 0) - min(dated)) for name, camera in site.cameras.items()}
    return replace(site, cameras=cameras), min(dated)
