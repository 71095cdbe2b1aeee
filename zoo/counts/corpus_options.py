"""The options of counting. Light to import, for the CLI's help."""

from collections.abc import Iterable
from typing import Any

from embedzoo.base.errors import EmbedzooError
from embedzoo.base.options import Configurable, option
from embedzoo.text.corpus import Reader
from embedzoo.text.tokenizer import Tokenizer, Word

WINDOW_OPTIONS = frozenset({"window", "weighting", "subsample"})  # giving any of them selects windows


class Counting(Configurable):
    context: str = option(
        "window", "words near each other, in one document (the default for baskets), or word by document",
        choices=("window", "item", "document"),
    )  # fmt: skip
    window: int = option(5, "words on each side", at_least=1, at_most=10_000)
    weighting: str = option(
        "taper",
        "weight by distance: falling linearly, equal, or 1/distance",
        choices=("taper", "flat", "harmonic"),
    )
    subsample: float | None = option(
        None,
        "thin out words above this share of the corpus; 0 for none; by default 1e-4, more on small corpora",
        kind=float,
        at_least=0,
    )
    basket_limit: int | None = option(
        None,
        "under context='item', scale larger documents down to this many items; 0 for no limit; by default "
        "4 times the median size, and at least 25",
        kind=int,
        at_least=0,
    )
    min_count: int = option(5, "drop words seen fewer times", at_least=1)
    max_vocab: int | None = option(
        None, "keep only this many of the most frequent words", kind=int, at_least=2
    )
    vocabulary: Iterable[Word] | None = option(None, "the only words to keep, whatever their counts")
    notes: str | None = option(None, "your notes on the corpus, saved with the result", kind=str)

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        if isinstance(self.vocabulary, str):
            raise EmbedzooError("vocabulary must be a list of words, not one string.")
        if self.vocabulary is not None:
            self.vocabulary = tuple(self.vocabulary)


# Everything that `count` takes, beside the resources.
CORPUS_OPTIONS = Reader.declared | Tokenizer.declared | Counting.declared
