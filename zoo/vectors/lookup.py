"""From a word in a query to its row."""

import re
from numbers import Integral
from typing import TYPE_CHECKING

from embedzoo.text.case import fold, normalize

if TYPE_CHECKING:
    from embedzoo.text.tokenizer import Word
    from embedzoo.vectors.vectors import Vectors

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,39}")  # "007" is another id than 7


def other_type(word: "Word") -> "Word":
    """50 for "50" and "50" for 50, since ids change type on their way through files. Else the word itself."""
    if isinstance(word, str):
        return int(word) if _INTEGER.fullmatch(word) else word
    return str(word) if isinstance(word, Integral) else word


def find_row(vectors: "Vectors", word: "Word") -> int | None:
    """The row of a word as typed, or else as the corpus was spelt: "New York" finds the phrase "new_york"."""
    row = vectors.index.get(word)
    if row is None:
        row = vectors.index.get(other_type(word))
    if row is not None or not isinstance(word, str):
        return row
    spellings = [normalize(word)]
    if vectors.is_lowercased:
        # A model of the first word rule holds the dot that lower-casing leaves of İ.
        spellings += [fold(word), normalize(word.lower())]
    spellings += ["_".join(spelling.split()) for spelling in spellings]
    return next((vectors.index[spelling] for spelling in spellings if spelling in vectors.index), None)


def query_row(vectors: "Vectors", word: "Word") -> int:
    """`find_row`, or an `UnknownWord`."""
    row = find_row(vectors, word)
    return vectors.index[word] if row is None else row
