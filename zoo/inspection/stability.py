"""Which neighbours survive when the corpus's documents are drawn again."""

import warnings
from collections.abc import Iterable, Iterator, Set
from typing import Any

import numpy as np
import pandas as pd

from embedzoo.base.errors import EmbedzooError
from embedzoo.base.frames import build_frame
from embedzoo.base.options import option
from embedzoo.base.progress import progress_bar
from embedzoo.counts.cooccurrence import Cooccurrence
from embedzoo.counts.corpus_options import WINDOW_OPTIONS
from embedzoo.counts.vocabulary import MissingWords
from embedzoo.files.pieces import recut
from embedzoo.text.corpus import Corpus, Reader
from embedzoo.text.documents import Document
from embedzoo.text.tokenizer import Tokenizer, Word
from embedzoo.training.plan import plan, train
from embedzoo.vectors.lookup import query_row

MIN_DOCUMENTS = 20


class _Basket(Set):
    """An unordered document that `Reader` treats as a set. Unlike a set, it keeps repeated items."""

    def __init__(self, items: Document) -> None:
        self._items = items

    def __contains__(self, item: Any) -> bool:
        return item in self._items

    def __iter__(self) -> Iterator[Word]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)


def stability(
    method: Any,
    corpus: Corpus,
    words: str | Iterable[Word],
    *,
    runs: int = 10,
    topn: int = 10,
    **options: Any,
) -> pd.DataFrame:
    """Each word's `topn` neighbours, and how often each stays among them in `runs` more trainings.

    Each run draws the documents with replacement, keeps the whole corpus's vocabulary, and has its own seed.
    `stability` is the share of runs that kept the neighbour. `options` are those of `train`.
    """
    runs, topn = option(10, at_least=2).checked("runs", runs), option(10, at_least=1).checked("topn", topn)
    planned = plan(method, **options)
    documents = _documents(corpus, planned.corpus_options)
    options = {name: value for name, value in options.items() if name not in Reader.declared}
    whole = train(method, documents, **options)
    typed = [words] if isinstance(words, str | int) else words
    asked = list(dict.fromkeys(whole.words[query_row(whole, word)] for word in typed))
    answers = zip(asked, whole.most_similar_batch(asked, topn), strict=True)
    rows = [(word, *neighbor, neighbor.frequency) for word, found in answers for neighbor in found]
    options = {name: value for name, value in options.items() if name not in Tokenizer.declared}
    options["tokenizer"] = whole.tokenizer  # with any phrases that it learned
    kept = np.zeros(len(rows))
    random = np.random.default_rng(planned.embedder.seed)
    for run in progress_bar("resampling", iterable=range(1, runs + 1), unit=" runs"):
        sample = (documents[drawn] for drawn in random.integers(len(documents), size=len(documents)).tolist())
        changes: dict[str, Any] = {"vocabulary": whole.words, "seed": planned.embedder.seed + run}
        with warnings.catch_warnings(action="ignore", category=MissingWords):  # a sample lacks some
            model = train(method, sample, **options | changes)
        near = {word: dict(model.most_similar(word, topn=topn)) for word in asked if word in model}
        kept += [neighbor in near.get(word, ()) for word, neighbor, *_ in rows]
    names = "word", "neighbor", "score", "frequency"
    columns = {name: [row[index] for row in rows] for index, name in enumerate(names)}
    return build_frame(columns).assign(stability=kept / runs)


def _documents(corpus: Corpus, options: dict[str, Any]) -> list[Document] | list[_Basket]:
    if isinstance(corpus, Cooccurrence):
        raise EmbedzooError("Resampling needs the corpus itself: counts no longer know their documents.")
    reader = Reader(**Reader.own(options))
    documents: list[Document] = []
    for block in recut(reader.blocks(corpus)):
        documents += block.split("\n") if isinstance(block, str) else block
    documents = [document for document in documents if document]
    if len(documents) < MIN_DOCUMENTS:
        raise EmbedzooError(
            f"Resampling needs at least {MIN_DOCUMENTS} documents, and this corpus has {len(documents)}. "
            "Put each sentence or paragraph on its own line."
        )
    # The reader yields a basket as a list, which would be counted as a sequence when it is read again.
    # A window over a group follows the order of its rows, which only a list keeps.
    uses_windows = options.get("context") == "window" or options.keys() & WINDOW_OPTIONS
    basket_types = {"set"} if uses_windows else {"set", "group"}
    return list(map(_Basket, documents)) if reader.kinds and reader.kinds <= basket_types else documents
