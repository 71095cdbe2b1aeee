"""The model as the gradient engine fitted it, before centring or spelling changed the word vectors."""

from collections.abc import Container
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from embedzoo.base.errors import EmbedzooError
from embedzoo.vectors.quantized import Matrix, selected

if TYPE_CHECKING:
    from embedzoo.text.tokenizer import Word
    from embedzoo.vectors.vectors import Vectors


@dataclass(frozen=True, eq=False)
class Factor:
    """The parameters of the counts' rows, or of their columns."""

    vectors: Matrix  # (n, dim)
    biases: np.ndarray
    baselines: np.ndarray  # the biases at which totals alone would explain the counts
    totals: np.ndarray  # of the counts

    def selected(self, rows: np.ndarray | slice) -> "Factor":
        return Factor(
            selected(self.vectors, rows), self.biases[rows], self.baselines[rows], self.totals[rows]
        )


@dataclass(frozen=True, eq=False)
class Factors:
    """A cell's score is w . c, or -|w - c|^2 / 2 under `distance`, plus the word's and the context's bias."""

    words: Factor
    contexts: Factor
    distance: bool = False
    tied: bool = False  # a word and its context have one vector
    labels: "list[Word] | None" = None  # of the contexts, where these are not the words
    own_geometry: bool = False  # the loss reads more of the vectors than the score
    # The symbols for "this word, just to the left", and then those for the right. The labels are their words.
    sides: "Factors | None" = None
    # (dim,) float32 of +1 and -1. If set, `contexts.vectors` equals `words.vectors * signs` and is not saved.
    signs: np.ndarray | None = None

    def split(self, words: "list[Word]") -> "Factors":
        """With the rows that follow `words` set apart as the sides' symbols."""
        if not (symbols := len(self.words.totals) - len(words)):
            return self
        sides = replace(self.selected(slice(len(words), None)), labels=words[: symbols // 2])
        return replace(self.selected(slice(len(words))), sides=sides)

    def selected(self, rows: np.ndarray | slice) -> "Factors":
        contexts = self.contexts.selected(rows) if self.labels is None else self.contexts
        return replace(self, words=self.words.selected(rows), contexts=contexts)

    def restrict_sides(self, words: "Container[Word]") -> "Factors":
        """Drop the positional contexts whose word is not in `words`."""
        if self.sides is None or self.sides.labels is None:
            return self
        labels = [label for label in self.sides.labels if label in words]
        rows = np.flatnonzero([label in words for label in self.sides.labels] * 2)  # left, then right
        sides = replace(replace(self.sides, labels=None).selected(rows), labels=labels)
        return replace(self, sides=sides if labels else None)

    def rotated(self, rotation: np.ndarray) -> "Factors":
        """Rotate both tables, which changes no score. `signs` holds only in the original basis."""
        words, contexts = (replace(f, vectors=f.vectors[:] @ rotation) for f in (self.words, self.contexts))
        sides = self.sides and self.sides.rotated(rotation)
        return replace(self, words=words, contexts=contexts, sides=sides, signs=None)


def factors_for(vectors: "Vectors", action: str) -> Factors:
    if vectors.factors is None:
        raise EmbedzooError(
            f"{action} needs context vectors and biases, and this model has none. Methods that train by "
            "gradient, such as sgns, keep them, unless context='document'. SVD methods, vector files, "
            "models in format 1 and keep='vectors' leave them out."
        )
    return vectors.factors
