"""A model restricted to some of its words."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from embedzoo.base.errors import EmbedzooError
from embedzoo.base.options import option
from embedzoo.counts import rare_words
from embedzoo.counts.privacy import Redactor
from embedzoo.vectors.lookup import query_row
from embedzoo.vectors.quantized import selected
from embedzoo.vectors.transitions import select_transitions

if TYPE_CHECKING:
    from embedzoo.text.tokenizer import Word
    from embedzoo.vectors.vectors import Vectors

_SIZE = option(1, at_least=1)


def build_subset(vectors: "Vectors", selection: "int | Iterable[Word]") -> "Vectors":
    from embedzoo.text.tokenizer import Tokenizer

    rows = chosen_rows(vectors, selection)
    words = [vectors.words[row] for row in rows.tolist()]
    redactor, tokenizer, transitions = Redactor(words, redacts_options=True), None, vectors.transitions
    if assigned := vectors._tokenizer:  # its function, if it has one, is not in the record
        settings = redactor.redact_tokenizer(assigned.to_record())
        tokenizer = Tokenizer.from_record(settings).with_options({"tokenizer": assigned.tokenizer})
    return vectors._with(
        words=words,
        matrix=selected(vectors.stored, rows),
        frequencies=None if vectors.frequencies is None else vectors.frequencies[rows],
        record=redactor.redact_model(vectors.record),
        tokenizer=tokenizer,
        factors=vectors.factors and vectors.factors.selected(rows).restrict_sides(set(words)),
        rare_words=left_out(vectors, rows),
        transitions=None if transitions is None else select_transitions(transitions, rows, len(vectors)),
    )


def chosen_rows(vectors: "Vectors", words: "int | Iterable[Word]") -> np.ndarray:
    """Ascending, so that the most frequent words still come first."""
    if isinstance(words, str):
        raise EmbedzooError(f"subset takes a number or a list of words, not the string {words!r}.")
    if isinstance(words, Iterable):
        if rows := sorted({query_row(vectors, word) for word in words}):
            return np.array(rows)
        raise EmbedzooError("subset needs at least one word.")
    size = _SIZE.checked("The size of a subset", words)
    if vectors.frequencies is None:
        return np.arange(min(size, len(vectors)))
    return np.sort(np.argsort(-vectors.frequencies.astype(np.float64), kind="stable")[:size])


def left_out(vectors: "Vectors", rows: np.ndarray) -> np.ndarray | None:
    """The tally of words with no row, plus those outside `rows`, so that an update knows their counts."""
    if vectors.rare_words is None or vectors.frequencies is None:
        return None
    dropped = np.setdiff1d(np.arange(len(vectors)), rows, assume_unique=True)
    tally = rare_words.tally([vectors.words[row] for row in dropped.tolist()], vectors.frequencies[dropped])
    return rare_words.merged(vectors.rare_words, tally)
