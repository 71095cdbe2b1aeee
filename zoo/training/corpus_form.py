"""Keeps an update's corpus in the form that the model was trained on."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from embedzoo.base.errors import EmbedzooError
from embedzoo.base.storage import saved_kind
from embedzoo.counts.cooccurrence import Cooccurrence
from embedzoo.files.columns import JSON_SUFFIXES, is_frame
from embedzoo.files.paths import corpus_files
from embedzoo.text.corpus import NAMED_CORPORA, Corpus
from embedzoo.text.tokenizer import NUMBER_MASK, Tokenizer, Word
from embedzoo.vectors.vectors import Vectors

_TABLE_SUFFIXES = {".csv", ".tsv", ".parquet", *JSON_SUFFIXES}
_SAMPLED_WORDS = 3000
_NOTABLE_SHARE = 0.03  # of the tokens
_ENOUGH_TOKENS = 300  # to be sure that a kind of token is absent


def reading_options(model: Vectors, corpus: Corpus, options: dict[str, Any]) -> dict[str, Any]:
    """`options`, and for a table the model's own column, group, order and weight where they are not given."""
    is_path = isinstance(corpus, str | os.PathLike)
    if isinstance(corpus, Cooccurrence) or (is_path and saved_kind(corpus)):  # type: ignore[arg-type]
        raise EmbedzooError(
            "update needs the new text itself, not counts: it counts as the model was counted."
        )
    read = model.record["counts"].get("fingerprint", {})
    if "documents" in options or not (options.keys() & {"column", "group"} or _is_table(corpus)):
        return options
    return {name: read[name] for name in ("column", "group", "order", "weight") if name in read} | options


def check_tokens(model: Vectors, words: Sequence[Word], frequencies: np.ndarray) -> None:
    """Token lists keep their case and punctuation and text does not, so mixing the two would double words."""
    tokenizer = model.tokenizer
    if tokenizer.tokenizer or not isinstance(model.words[0], str) or model.frequencies is None:
        return
    old, old_example = _raw_share(tokenizer, model.words, model.frequencies)
    new, new_example = _raw_share(tokenizer, words, frequencies)
    if new > _NOTABLE_SHARE and not old:
        raise EmbedzooError(
            f"The new corpus has tokens such as {new_example!r}, and the model's words have no such case or "
            "punctuation. Pass strings, or split them with the model's tokenizer."
        )
    if old > _NOTABLE_SHARE and not new and frequencies.sum() >= _ENOUGH_TOKENS:
        raise EmbedzooError(
            f"The model has words such as {old_example!r}, which the new corpus's form cannot hold. "
            "Pass token lists that are split as the model's were."
        )


def _raw_share(
    tokenizer: Tokenizer, words: Sequence[Word], frequencies: np.ndarray
) -> tuple[float, Word | None]:
    """The share of the frequent words' tokens that the tokeniser would change, and one of them."""
    raw = [
        row
        for row, word in enumerate(words[:_SAMPLED_WORDS])
        if isinstance(word, str)
        and word != NUMBER_MASK
        and "_" not in word
        and tokenizer.split(word) != [word]
    ]
    return float(frequencies[raw].sum() / frequencies[:_SAMPLED_WORDS].sum()), words[raw[0]] if raw else None


def _is_table(corpus: Corpus) -> bool:
    first = corpus[0] if isinstance(corpus, list) and corpus and isinstance(corpus[0], Path) else corpus
    if isinstance(first, str | os.PathLike) and first not in NAMED_CORPORA:
        return bool(_TABLE_SUFFIXES.intersection(map(str.lower, corpus_files(first)[0].suffixes)))
    return is_frame(corpus)
