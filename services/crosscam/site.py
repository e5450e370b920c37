"""A site: its cameras and alert rules, from site.yaml or from a command line."""

import logging
import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import quote

import msgspec
import yaml

from crosscam.addresses import check_login, host, is_url, public_form, scheme
from crosscam_engines.errors import CrosscamError

log = logging.getLogger(__name__)

MAX_BYTES, MAX_NESTING, MAX_CAMERAS, MAX_RULES = 1_000_000, 10, 256, 1000
STREAM_SCHEMES = ("rtsp", "rtsps", "http", "https")
T = TypeVar("T")
Name = Annotated[str, msgspec.Meta(pattern=r"\A[A-Za-z0-9][A-Za-z0-9_-]{0,59}\Z")]
Days = Annotated[float, msgspec.Meta(gt=0, le=36500)]


class CameraSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    source: Annotated[str, msgspec.Meta(min_length=1, pattern=r"\A[^\x00]*\Z")]
    fps: Annotated[float, msgspec.Meta(ge=0.001, le=1000)] | None = None
    ground: str | None = None


class RuleSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    when: str
    webhook: Annotated[str, msgspec.Meta(pattern="^https?://")] | None = None


class Site(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    cameras: dict[str, CameraSettings]
    alerts: dict[str, RuleSettings] = {}
    redis: str | None = None
    name: str | None = None
    retention_days: float = 7

    @property
    def retention(self) -> float:
        return 86400 * self.retention_days


class _SiteFile(msgspec.Struct, forbid_unknown_fields=True):
    cameras: dict[str, Any] | Literal[""]
    alerts: dict[str, Any] | Literal[""] = ""
    redis: str | None = None
    name: Name | None = None
    retention_days: Days = Site({}).retention_days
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
    return msgspec.structs.replace(site, alerts=site.alerts | {text: RuleSettings(text) for text in alerts})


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
    file = _convert(_read_yaml(path), _SiteFile, str(path))
    if len(file.cameras) > MAX_CAMERAS or len(file.alerts) > MAX_RULES:
        raise CrosscamError(f"{path}: a site has at most {MAX_CAMERAS} cameras and {MAX_RULES} rules")
    cameras, rules = {}, {}
    for name, entry in (file.cameras or {}).items():
        where = f"{path}: cameras.{name}"
        camera = read_camera(name, _expanded(entry, "source", where), where)
        source = str(path.absolute().parent / os.path.expanduser(camera.source))  # noqa: PTH111
        cameras[name] = camera if is_url(camera.source) else msgspec.structs.replace(camera, source=source)
    for name, entry in (file.alerts or {}).items():
        where = f"{path}: alerts.{name}"
        rules[name] = read_rule(name, _expanded(entry, "webhook", where), where)
    if any(camera.ground for camera in cameras.values()):
        log.warning("%s: `ground` has no effect in this version, which matches without a ground plane", path)
    return Site(cameras, rules, file.redis and _expand(file.redis, f"{path}: redis"), file.name, file.retention_days)


def read_camera(name: str, entry: object, where: str) -> CameraSettings:
    if not re.fullmatch(r"[^./\\\x00-\x1f][^/\\\x00-\x1f]{0,59}", name):
        raise CrosscamError(f"{where}: a name has 1 to 60 characters, no slash and no leading dot, unlike {name!r}")
    return _camera(entry, where)


def read_rule(name: str, entry: object, where: str) -> RuleSettings:
    if not 1 <= len(name) <= 200:
        raise CrosscamError(f"{where[:300]}: a name has 1 to 200 characters")
    rule = _convert(entry, RuleSettings, where)
    check_login(rule.webhook or "", where)
    return rule


def _camera(entry: object, where: str) -> CameraSettings:
    camera = _convert(entry, CameraSettings, where)
    check_login(camera.source, where)
    if is_url(camera.source) and scheme(camera.source) not in STREAM_SCHEMES:
        raise CrosscamError(f"{where}: {public_form(camera.source)}: use one of {', '.join(STREAM_SCHEMES)}")
    return camera


def _expanded(entry: object, key: str, where: str) -> object:
    if isinstance(entry, dict) and isinstance(entry.get(key), str):
        return entry | {key: _expand(entry[key], where)}
    return entry


class _Loader(yaml.BaseLoader):
    """Keeps every value as text, so that a camera can be called 01 or `no`, and refuses a key given twice."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if (folded := str(key.value).casefold()) in seen:
                raise yaml.MarkedYAMLError(problem=f"the key {key.value!r} is given twice", problem_mark=key.start_mark)
            seen.add(folded)
        return super().construct_mapping(node, deep)


def _read_yaml(path: Path) -> object:
    try:
        with path.open("rb") as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise CrosscamError(f"{path}: a site file has at most {MAX_BYTES:,} bytes")
        depth = 0
        for event in yaml.parse(text, _Loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_NESTING:
                raise CrosscamError(f"{path}: nested more than {MAX_NESTING} deep")
        return yaml.load(text, _Loader)
    except OSError as error:
        raise CrosscamError(f"{path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:  # its own text quotes the line, which may hold a password
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = " (the file has non-breaking spaces; use plain ones)" * (b"\xc2\xa0" in text)
        raise CrosscamError(f"{path}, line {line}: {error.problem}{hint}") from None
    except yaml.YAMLError:
        raise CrosscamError(f"{path}: not plain text in UTF-8; save it as that") from None


def _convert(entry: object, kind: type[T], where: str) -> T:
    try:
        return msgspec.convert(entry, kind, strict=False)
    except msgspec.ValidationError as error:
        keys = ", ".join(field.name for field in msgspec.structs.fields(kind))  # type: ignore[arg-type]
        problem = str(error).replace("Object contains unknown field", "unknown key").replace("$.", "")
        raise CrosscamError(f"{where}: {problem} (the keys are {keys})") from None


def _expand(text: str, where: str) -> str:
    """Replaces each ${NAME} with that environment variable, encoded where it is part of a URL's login."""

    def value(found: re.Match[str]) -> str:
        if found[1] not in os.environ:
            raise CrosscamError(f"{where}: the environment variable {found[1]} is not set")
        in_login = is_url(text) and found.start() < text.rfind("@")
        return quote(os.environ[found[1]], safe="") if in_login else os.environ[found[1]]

    return re.sub(r"\$\{(\w+)\}", value, text)
