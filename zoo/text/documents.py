"""What counts as a document in a user's Python data."""

import math
import reprlib
from collections.abc import Iterable, Mapping, Set
from numbers import Real

from embedzoo.base.errors import EmbedzooError
from embedzoo.text.tokenizer import Word

Document = str | list[Word]
CORPUS_KINDS = (
    "A corpus may be a path, a list of Path objects, a DataFrame with a text column, "
    "or any iterable of strings, token lists or sets."
)


def as_document(value: object) -> Document | None:
    """A string, a list of tokens, or None for a missing value."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return value.copy()  # a generator may refill the same list
    if _is_missing(value):
        return None
    if isinstance(value, bytes | bytearray):
        raise EmbedzooError("A document is bytes. Decode it, or open its file in text mode.")
    if not isinstance(value, Iterable) or isinstance(value, Mapping) or hasattr(value, "_fields"):
        raise EmbedzooError(
            f"A document is a string or a list of tokens, not {reprlib.repr(value)}. {CORPUS_KINDS} "
            "From records, pick the text: [record['text'] for record in records]."
        )
    if isinstance(value, Set):
        return sorted(value, key=repr)  # its own order changes from one process to the next
    return value.tolist() if hasattr(value, "tolist") else list(value)


def _is_missing(value: object) -> bool:
    """None, NaN or pandas' NA, which is known by name so that pandas need not be imported."""
    return (
        value is None or type(value).__name__ == "NAType" or (isinstance(value, Real) and math.isnan(value))
    )
