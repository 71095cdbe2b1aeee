"""The sum of two corpora's counts, where it equals what counting them together would give."""

import inspect
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array

from embedzoo.base.errors import EmbedzooError
from embedzoo.compute.sparse import SparseRows
from embedzoo.counts import rare_words
from embedzoo.text.tokenizer import Tokenizer, UnsavedFunction, Word
from embedzoo.text.word_index import WordIndex

if TYPE_CHECKING:
    from embedzoo.counts.cooccurrence import Cooccurrence

_ADVICE = (
    "Count the corpora together, or count each with subsample=0 and min_count=1 or one fixed vocabulary."
)


def add(first: "Cooccurrence", second: "Cooccurrence") -> "Cooccurrence":
    if reason := _why_inexact(first) or _why_inexact(second) or _why_unlike(first, second):
        raise EmbedzooError(f"These counts do not add up exactly: {reason}. {_ADVICE}")
    _check_same_function(first.tokenizer, second.tokenizer)
    frequencies: Counter[Word] = Counter()
    for part in (first, second):
        frequencies.update(dict(zip(part.words, np.asarray(part.frequencies).tolist(), strict=True)))
    index = WordIndex(sorted(frequencies, key=lambda word: (-frequencies[word], str(word))))
    by_document = first.contexts is not None
    width = first.shape[1] + second.shape[1] if by_document else len(index)

    def summed_cells(of_first: SparseRows, of_second: SparseRows) -> SparseRows:
        left = _renumbered(first, of_first, index, 0, width)
        return SparseRows.from_scipy(left + _renumbered(second, of_second, index, first.shape[1], width))

    ours, theirs = first.fingerprint, second.fingerprint
    summed = {
        key: ours[key] + theirs[key] for key in ours.keys() & theirs.keys() & {"tokens", "items", "skipped"}
    }
    if "documents" in ours and "documents" in theirs:  # tells `predict` whether they were unordered
        document_types = {name for part in (ours, theirs) for name in part["documents"].split(", ")}
        summed["documents"] = ", ".join(sorted(document_types))
    notes = _joined(first.options["notes"], second.options["notes"])
    tables = [part.rare_words for part in (first, second) if part.rare_words is not None]
    return replace(
        first,
        words=list(index),
        sparse=summed_cells(first.sparse, second.sparse),
        bigrams=first.bigrams and second.bigrams and summed_cells(first.bigrams, second.bigrams),
        symmetric=first.symmetric and second.symmetric,
        frequencies=np.array([frequencies[word] for word in index]),
        rare_words=rare_words.merged(*tables) if len(tables) == 2 else next(iter(tables), None),
        contexts=range(width) if by_document else None,
        source=_joined(first.source, second.source),
        options=first.options | {"min_count": 1, "max_vocab": None, "notes": notes},
        fingerprint=dict(sorted(summed.items())) | {"vocabulary": len(index)},
    )


def _why_inexact(counts: "Cooccurrence") -> str | None:
    options = counts.options
    if counts.is_ppmi:
        return "they hold PPMI, not counts"
    if counts.tokenizer is None or counts.frequencies is None:
        return "one was not counted from text by embedzoo, so how it was made is unknown"
    if options["subsample"]:
        return "subsampling weighs each word by its share of its own corpus"
    if options["max_vocab"] == len(counts.words):
        return "max_vocab keeps different words in each corpus"
    kept_all = counts.frequencies.sum() == counts.fingerprint["tokens"]
    if options["vocabulary"] is None and options["min_count"] > 1 and not kept_all:
        return f"min_count={options['min_count']} drops words that the other corpus may make frequent enough"
    return None


def _why_unlike(first: "Cooccurrence", second: "Cooccurrence") -> str | None:
    ours, theirs = (part.preprocessing for part in (first, second))
    differing = sorted(
        n for n in ours.keys() - {"notes", "min_count", "max_vocab"} if ours[n] != theirs.get(n)
    )
    return f"they differ in {', '.join(differing)}" if differing else None


def _check_same_function(first: Tokenizer | None, second: Tokenizer | None) -> None:
    """Raise unless two tokenizer functions of the same name are known to be the same function."""
    if first is None or second is None or first.tokenizer == second.tokenizer:
        return
    name, functions = first.to_record()["tokenizer"], (first.tokenizer, second.tokenizer)
    live_functions = [function for function in functions if not isinstance(function, UnsavedFunction)]
    is_loaded = len(live_functions) < len(functions)
    is_name_unique = "<" not in name and name != "partial" and all(map(inspect.isroutine, live_functions))
    if not (is_loaded and is_name_unique):
        raise EmbedzooError(
            f"These counts were made with two tokenizer functions named {name}, which may differ. Count both "
            "with one module-level function or, if they are equal, set second.tokenizer = first.tokenizer."
        )


def _renumbered(
    counts: "Cooccurrence", matrix: SparseRows, index: WordIndex, first_document: int, width: int
) -> csr_array:
    cells = matrix.to_scipy().tocoo()
    row_of = np.array([index[word] for word in counts.words], np.int32)
    columns = row_of[cells.col] if counts.contexts is None else cells.col + first_document
    return csr_array((cells.data.astype(np.float64), (row_of[cells.row], columns)), shape=(len(index), width))


def _joined(*texts: str | None) -> str | None:
    return " + ".join(filter(None, texts)) or None
