"""Attribute names and values. Probabilities and labels are flat vectors with one entry for each value."""

import re
import unicodedata
from itertools import accumulate
from typing import TypeAlias

Vocabulary: TypeAlias = dict[str, tuple[str, ...]]

UNKNOWN = "unknown"
SPELLINGS = {"grey": "gray", "colour": "color"}
COLORS = ("black", "white", "gray", "red", "orange", "yellow", "green", "blue", "purple", "pink", "brown", "other")
STANDARD: Vocabulary = {
    "upper_color": COLORS,
    "lower_color": COLORS,
    "gender": ("male", "female"),
    "age": ("child", "teenager", "adult", "senior"),
    "hair": ("short", "long"),
    "sleeves": ("short", "long"),
    "lower_length": ("short", "long"),
    "lower_type": ("dress", "pants"),
    "hat": ("yes", "no"),
    "backpack": ("yes", "no"),
    "bag": ("yes", "no"),
    "handbag": ("yes", "no"),
}


def spans(vocabulary: Vocabulary) -> dict[str, slice]:
    """Where each attribute's values lie in the flat vector."""
    ends = accumulate(map(len, vocabulary.values()))
    return {name: slice(end - len(values), end) for (name, values), end in zip(vocabulary.items(), ends, strict=True)}


def plain(text: str) -> str:
    """A name or a value as it is stored, and as a filter can hold it: "Hi-vis Colour" becomes hi_vis_color."""
    words = re.findall(r"[^\W_]+|[+<>]", unicodedata.normalize("NFKC", text).casefold())
    return "_".join(SPELLINGS.get(word, word) for word in words)


def joined(first: Vocabulary, second: Vocabulary) -> Vocabulary:
    return {name: tuple(dict.fromkeys(first.get(name, ()) + second.get(name, ()))) for name in first | second}


def value_count(vocabulary: Vocabulary) -> int:
    return sum(map(len, vocabulary.values()))
