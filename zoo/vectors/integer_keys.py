"""Ids that are integers in one place and text in another, as they become in a file."""

import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from embedzoo.text.tokenizer import Word

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,30}")  # "007" is text: as a number it would come back as 7


def as_keys_of(index: "Mapping[Word, int]", words: "Iterable[Word]") -> "list[Word]":
    """Words that `index` lacks become 7 for "7" if it holds integers, and "7" for 7 if it does not."""
    holds_integers = not all(isinstance(key, str) for key in index)

    def key(word: "Word") -> "Word":
        if not isinstance(word, str):
            return word if holds_integers and str(word) not in index else str(word)
        return int(word) if holds_integers and _INTEGER.fullmatch(word) else word

    return [word if word in index else key(word) for word in words]
