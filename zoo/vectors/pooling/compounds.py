"""Keys that the tokeniser would cut apart, such as "can't", "x-ray" and "c++", found whole in text."""

from collections.abc import Collection, Iterator
from itertools import accumulate

import regex

from embedzoo.text.case import fold, normalize
from embedzoo.text.tokenizer import NUMBER_MASK, Tokenizer, Word

_PIECE = regex.compile(r"[\p{L}\p{N}\p{M}]+|\s+|\S")
_PUNCTUATION = ".,;:!?'\"()[]{}-*_…“”‘«»„–— "
_MOST_PIECES = 40


class Compounds:
    """`keys` are a model's words, folded."""

    def __init__(self, keys: Collection[Word], tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        marked = (key for key in keys if isinstance(key, str) and not key.isalnum())
        # A user's own pattern or function has the last word.
        self._keys = {key for key in marked if tokenizer.is_unicode_rule and self._is_compound(key, keys)}
        self._beginnings = {
            start for key in self._keys for start in accumulate(_PIECE.findall(key)[:_MOST_PIECES])
        }
        self._have_spaces = any(" " in key for key in self._keys)

    def split(self, text: str) -> list[Word]:
        """What the tokeniser's `split` gives, but with the longest keys taken first, from the left."""
        if not self._keys:
            return self.tokenizer.split(text)
        words: list[Word] = []
        between: list[str] = []
        text = normalize(text)
        for chunk in [text] if self._have_spaces else text.split(" "):
            for part, is_key in [(chunk, False)] if chunk.isalnum() else self._parts(chunk):
                if is_key:
                    words += [*self.tokenizer.split("".join(between)), *self.tokenizer.respell([part])]
                    between = []
                else:
                    between.append(part)
            between.append(" ")
        return words + self.tokenizer.split("".join(between))

    def _is_compound(self, key: str, keys: Collection[Word]) -> bool:
        bare = key.strip(_PUNCTUATION)
        # Large vocabularies hold strays such as "dog.", which must not stand in for a sentence's last word.
        is_stray = bare != key and bare in keys and bare.isalnum()
        if is_stray or key == NUMBER_MASK or not any(map(str.isalnum, key)):
            return False
        return len(words := self.tokenizer.split(key)) != 1 or fold(str(words[0])) != key

    def _parts(self, text: str) -> Iterator[tuple[str, bool]]:
        pieces = [" " if piece.isspace() else piece for piece in _PIECE.findall(text)]
        start = 0
        while start < len(pieces):
            joined, size = "", 0
            for count, piece in enumerate(pieces[start : start + _MOST_PIECES], 1):
                joined += fold(piece)
                if joined not in self._beginnings:
                    break
                if joined in self._keys:
                    size = count
            yield "".join(pieces[start : start + max(size, 1)]), size > 0
            start += max(size, 1)
