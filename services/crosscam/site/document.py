"""From a YAML file to checked settings, with errors that never quote a secret."""

import os
import re
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec
import yaml

from crosscam.addresses import is_url
from crosscam_engines.errors import CrosscamError

MAX_BYTES, MAX_NESTING = 1_000_000, 10
SWITCHES = {"yes": True, "on": True, "no": False, "off": False}
T = TypeVar("T")


class _Loader(yaml.BaseLoader):
    """Keeps every value as text, so that a camera can be called 01 or `no`, and refuses a key given twice."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if (folded := str(key.value).casefold()) in seen:
                raise yaml.MarkedYAMLError(problem=f"the key {key.value!r} is given twice", problem_mark=key.start_mark)
            seen.add(folded)
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> object:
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


def convert(entry: object, kind: type[T], where: str) -> T:
    fields = msgspec.structs.fields(kind)  # type: ignore[arg-type]
    if isinstance(entry, dict):
        entry = entry | {f.name: _as_meant(entry[f.name], f) for f in fields if isinstance(entry.get(f.name), str)}
    try:
        return msgspec.convert(entry, kind, strict=False)
    except msgspec.ValidationError as error:
        keys = ", ".join(field.name for field in fields)
        problem = str(error).replace("Object contains unknown field", "unknown key").replace("$.", "")
        raise CrosscamError(f"{where}: {problem} (the keys are {keys})") from None


def _as_meant(text: str, field: msgspec.structs.FieldInfo) -> object:
    """`no` for false, and one name for a list of one."""
    if field.default_factory is list:
        return [text] if text else []
    return SWITCHES.get(text.lower(), text) if field.type in (bool, bool | None) else text


def expand(text: str, where: str) -> str:
    """Replaces each ${NAME} with that environment variable, encoded where it is part of a URL's login."""

    def value(found: re.Match[str]) -> str:
        if found[1] not in os.environ:
            raise CrosscamError(f"{where}: the environment variable {found[1]} is not set")
        in_login = is_url(text) and found.start() < text.rfind("@")
        return quote(os.environ[found[1]], safe="") if in_login else os.environ[found[1]]

    return re.sub(r"\$\{(\w+)\}", value, text)
