"""`count`: from a corpus to `Cooccurrence`."""

import hashlib
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from embedzoo.base.errors import EmbedzooError, plain_interrupts, refuse_unknown
from embedzoo.base.resources import Resources
from embedzoo.compute.passes import transposed
from embedzoo.compute.scratch import Scratch
from embedzoo.compute.sparse import SparseRows
from embedzoo.compute.workers import Workers
from embedzoo.counts.cooccurrence import Cooccurrence
from embedzoo.counts.corpus_options import CORPUS_OPTIONS, WINDOW_OPTIONS, Counting
from embedzoo.counts.fingerprint import Survey, fingerprint
from embedzoo.counts.vocabulary import choose_vocabulary, renumber, tally_dropped
from embedzoo.counts.windows import Windows, keep_probabilities
from embedzoo.text.corpus import NAMED_CORPORA, Corpus, Reader
from embedzoo.text.sharing import ALONE, Peers, check_same_corpus, sharers
from embedzoo.text.stream import TokenStream, read_stream
from embedzoo.text.tokenizer import Tokenizer, Word

_MIN_BASKET_LIMIT, _BASKET_LIMIT_PER_MEDIAN = 25, 4
_MAX_PAIRED_ITEMS = 1000  # a larger basket is split, since its pairs grow as the square of its size
_SUBSAMPLE = 1e-4
_SUBSAMPLE_ABOVE_COUNT = 100  # in a small corpus every word is frequent, and none has counts to spare


def count(corpus: Corpus, **options: Any) -> Cooccurrence:
    """Count which words occur together.

    `corpus` is a path, a named corpus, or an iterable of strings or of token lists. The options are those of
    `embedzoo count --help`, and `tokenizer`.
    """
    refuse_unknown("option", options, CORPUS_OPTIONS | Resources.declared)
    return Counter(options).count(corpus, Resources(**Resources.own(options)))


class Counter:
    """Checked corpus options, ready to count."""

    def __init__(self, options: dict[str, Any]) -> None:
        self.reader = Reader(**Reader.own(options))
        self.settings = Counting(**Counting.own(options))
        given = options.get("tokenizer")
        inherited = given.options if isinstance(given, Tokenizer) else {"tokenizer": given}
        explicit = {name: value for name, value in Tokenizer.own(options).items() if name != "tokenizer"}
        self.tokenizer = Tokenizer(**inherited | explicit)

    @property
    def options(self) -> dict[str, Any]:
        return self.reader.options | self.tokenizer.options | self.settings.options

    @plain_interrupts()
    def count(
        self,
        corpus: Corpus,
        resources: Resources,
        peers: Peers = ALONE,
        check_size: Callable[[int], None] | None = None,
        leave_out: Callable[[TokenStream], TokenStream] | None = None,
    ) -> Cooccurrence:
        """Rank k of n `peers` reads a share of the corpus, and counts only every nth row from k.

        Whoever will train on the counts passes `check_size`, to refuse too many words before counting.
        `leave_out` takes away the tokens that a test will ask about.
        """
        stream = self._read(corpus, resources, peers)
        stream = leave_out(stream) if leave_out else stream
        with ThreadPoolExecutor(1) as beside:
            survey = beside.submit(Survey.of, stream)
            words, frequencies, rows = self.vocabulary(stream)
            if check_size:
                check_size(len(words))
            rare = tally_dropped(stream, rows)
        summary = fingerprint(stream, survey.result(), rows) | self.reader.findings
        settings = self._resolve_settings(summary["lengths"])
        ids, tokenizer = renumber(stream.ids, rows), stream.tokenizer
        del stream, rows
        subsample = self.choose_subsample(int(frequencies.sum())) if settings.context == "window" else 0.0
        wanted = np.arange(len(words)) % peers.size == peers.rank
        with Workers(resources.thread_count) as workers:
            if settings.context == "window":
                keep = self.keep(words, frequencies, subsample)
                windows = Windows(ids, frequencies, wanted, self.settings, keep, Scratch.of(resources))
                windows.check_room(copies=2 if check_size else 1)  # training deals the cells out again
                sparse, bigrams = windows.count(workers)
            else:
                sparse, bigrams = self._by_item(ids, wanted, settings, Scratch.of(resources), workers), None
        if not sparse.cells and peers.size == 1:
            raise EmbedzooError(
                "No two words of the vocabulary share a document. Windows stop at the end of a line: put a "
                "whole sentence or document on each line or in each string, or lower min_count."
            )
        fixed = self.settings.vocabulary and sorted(self.settings.vocabulary, key=str)
        contexts = range(sparse.width) if self.settings.context == "document" else None
        return Cooccurrence(
            words,
            sparse,
            symmetric=contexts is None,
            frequencies=frequencies,
            rare_words=rare,
            contexts=contexts,
            bigrams=bigrams,
            tokenizer=tokenizer,
            source=_source_name(corpus),
            options=settings.options | {"subsample": subsample, "vocabulary": fixed},
            fingerprint=summary,
        )

    def vocabulary(self, stream: TokenStream) -> tuple[list[Word], np.ndarray, np.ndarray]:
        """An update overrides this and the next three methods, which depend on the earlier corpus."""
        return choose_vocabulary(stream, self.settings)

    def keep(self, words: list[Word], frequencies: np.ndarray, subsample: float) -> np.ndarray:
        return keep_probabilities(frequencies, subsample)

    def choose_subsample(self, token_count: int) -> float:
        threshold = self.settings.subsample
        return compute_default_subsample(token_count) if threshold is None else threshold

    def choose_basket_limit(self, median_length: int) -> int:
        return max(_MIN_BASKET_LIMIT, _BASKET_LIMIT_PER_MEDIAN * median_length)

    def _read(self, corpus: Corpus, resources: Resources, peers: Peers) -> TokenStream:
        reader, ranks, peers = self.reader, peers, sharers(self.reader, corpus, peers)
        reader.resources, reader.share = resources, (peers.rank, peers.size)
        stream = read_stream(reader.blocks(corpus), self.tokenizer, resources, peers)
        if ranks.size > peers.size:  # each rank has read the whole corpus
            check_same_corpus(ranks.gather(hashlib.sha256(stream.ids).hexdigest()))
        reader.skipped, reader.kinds = (
            sum(peers.gather(reader.skipped)),
            set().union(*peers.gather(reader.kinds)),
        )
        return stream

    @property
    def _has_baskets(self) -> bool:
        return bool(self.reader.kinds) and self.reader.kinds <= {"set", "group"}

    def _resolve_settings(self, lengths: dict[str, int]) -> Counting:
        """Fill in the defaults that depend on the documents. `lengths` has their quantiles."""
        settings = self.settings
        # Baskets have no order, so all their items are paired unless a window option was given.
        if self._has_baskets and not vars(settings).keys() & WINDOW_OPTIONS:
            settings = settings.with_defaults({"context": "item"})
        if settings.context != "item" and settings.basket_limit:
            raise EmbedzooError(
                f"basket_limit={settings.basket_limit} needs context='item', not {settings.context!r}."
            )
        if settings.context == "item" and settings.basket_limit is None:
            limit = self.choose_basket_limit(lengths["median"])
            # A limit that no document reaches is not recorded, so that such counts can still be added.
            if lengths["max"] > min(limit, _MAX_PAIRED_ITEMS):
                settings = settings.with_options({"basket_limit": limit})
        return settings

    def _by_item(
        self, ids: np.ndarray, wanted: np.ndarray, settings: Counting, scratch: Scratch, workers: Workers
    ) -> SparseRows:
        from embedzoo.counts.items import count_documents, count_items, scale_baskets  # slow: imports SciPy

        by_document = count_documents(ids, len(wanted), scratch)
        if settings.basket_limit:
            max_items = _MAX_PAIRED_ITEMS if self._has_baskets else len(wanted)
            by_document = scale_baskets(by_document, settings.basket_limit, max_items, scratch)
        by_word = transposed(by_document, scratch)
        if settings.context == "document":
            return by_word
        return count_items(by_document, by_word, wanted, scratch, workers)


def compute_default_subsample(token_count: int) -> float:
    return max(_SUBSAMPLE, _SUBSAMPLE_ABOVE_COUNT / token_count)


def _source_name(corpus: Corpus) -> str | None:
    """A named corpus, or a file's name without the folders that a shared model should not reveal."""
    if not isinstance(corpus, str | os.PathLike):
        return None
    name = Path(corpus).name
    return f"./{name}" if name in NAMED_CORPORA and corpus != name and Path(corpus).exists() else name
