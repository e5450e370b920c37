"""The filter syntax: `name=value` or `name!=value`, `|` between alternatives, a space for "and"."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from crosscam.attributes import Reading
from crosscam_engines.errors import CrosscamError
from crosscam_engines.vocabulary import UNKNOWN, Vocabulary, plain

MAX_LENGTH = 2000
UNREAD = Reading(UNKNOWN, 0)


@dataclass(frozen=True)
class Filter:
    allowed: Mapping[str, frozenset[str]]

    @classmethod
    def parse(cls, text: str, vocabulary: Vocabulary) -> Self:
        if len(text) > MAX_LENGTH:
            raise CrosscamError(f"a filter has {len(text)} characters; the limit is {MAX_LENGTH}")
        terms = re.sub(r" ?(!=|=|\|) ?", r"\1", " ".join(text.split())).split()
        if not terms:
            raise CrosscamError("a filter is empty; write terms such as upper_color=red")
        allowed: dict[str, frozenset[str]] = {}
        for term in terms:
            name, values = _parse_term(term, vocabulary)
            allowed[name] = allowed.get(name, values) & values
            if not allowed[name]:
                raise CrosscamError(f"no value of {name} can pass {text!r}; write alternatives as {name}=one|other")
        return cls(allowed)

    def matches(self, attributes: Mapping[str, Reading]) -> bool:
        """Someone stored under other models may lack an attribute."""
        return all(attributes.get(name, UNREAD).value in values for name, values in self.allowed.items())

    def __str__(self) -> str:
        """The same for all ways to write it."""
        return " ".join(f"{name}={'|'.join(sorted(values))}" for name, values in sorted(self.allowed.items()))


def _parse_term(term: str, vocabulary: Vocabulary) -> tuple[str, frozenset[str]]:
    parts = re.fullmatch(r"([^!=|]+)(!?=)([^!=]+)", term)
    if not parts:
        raise CrosscamError(
            f"{term!r} is not a filter term; write name=value or name!=value, with spaces between terms"
        )
    name = _look_up(parts[1], tuple(vocabulary), "attribute")
    named = frozenset(_look_up(word, (*vocabulary[name], UNKNOWN), f"value of {name}") for word in parts[3].split("|"))
    # Not knowing a colour is no evidence that it differs from red.
    return name, named if parts[2] == "=" else frozenset(vocabulary[name]) - named


def _look_up(word: str, valid: tuple[str, ...], what: str) -> str:
    for candidate in valid:
        if plain(candidate) == plain(word):
            return candidate
    raise CrosscamError(f"unknown {what}: {word!r}; use one of {', '.join(valid)}")
