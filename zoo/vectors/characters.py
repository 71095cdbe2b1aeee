"""A vocabulary's characters as flat arrays, which Numba kernels read without the GIL."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from embedzoo.compute.kernels import kernel
from embedzoo.text.case import fold

_SEPARATOR = "\n"


@dataclass(frozen=True)
class Characters:
    """Word i is `code_points[starts[i]:starts[i] + lengths[i]]`, case-folded."""

    code_points: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray

    @classmethod
    def from_words(cls, words: Sequence[str]) -> "Characters":
        text = _SEPARATOR.join([*words, ""])
        if text.count(_SEPARATOR) != len(words):
            return cls.from_words([word.replace(_SEPARATOR, " ") for word in words])
        code_points = np.frombuffer(fold(text).encode("utf-32-le", "surrogatepass"), np.uint32)
        stops = np.flatnonzero(code_points == ord(_SEPARATOR))
        lengths = np.diff(stops, prepend=-1) - 1
        return cls(code_points, stops - lengths, lengths)

    def get_affixes(self, length: int, *, is_suffix: bool = False) -> np.ndarray:
        """(words, length): each word's first code points, or its last in reverse order, padded with 0."""
        affixes = np.zeros((len(self.starts), length), np.uint32)
        first_indices = self.starts + is_suffix * (self.lengths - 1)
        _copy_affixes(self.code_points, first_indices, self.lengths, -1 if is_suffix else 1, affixes)
        return affixes

    def find_words_with_digits(self) -> np.ndarray:
        """A mask of the words that contain a decimal digit of any script."""
        is_digit = np.zeros(int(self.code_points.max()) + 1, bool)
        is_digit[self.code_points] = True
        alphabet = np.flatnonzero(is_digit)
        is_digit[alphabet] = [chr(code_point).isdecimal() for code_point in alphabet.tolist()]
        digit_indices = np.flatnonzero(is_digit[self.code_points])
        mask = np.zeros(len(self.starts), bool)
        mask[np.searchsorted(self.starts, digit_indices, "right") - 1] = True
        return mask


@kernel
def _copy_affixes(
    code_points: np.ndarray, first_indices: np.ndarray, lengths: np.ndarray, step: int, affixes: np.ndarray
) -> None:
    for word in range(len(affixes)):
        for offset in range(min(lengths[word], affixes.shape[1])):
            affixes[word, offset] = code_points[first_indices[word] + step * offset]
