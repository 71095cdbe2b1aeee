"""From sentences to rows, and what pooling needs to know about a vocabulary."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from itertools import chain, count, repeat
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from embedzoo.base.errors import EmbedzooError
from embedzoo.text.case import fold
from embedzoo.text.documents import as_document
from embedzoo.text.tokenizer import Tokenizer, Word
from embedzoo.vectors.frequency import corpus_shares, sif_weights
from embedzoo.vectors.lookalikes import Lookalikes
from embedzoo.vectors.lookup import other_type
from embedzoo.vectors.pooling.compounds import Compounds
from embedzoo.vectors.search import unit_rows

if TYPE_CHECKING:
    from embedzoo.vectors.vectors import Vectors

UNKNOWN = -1
_FREQUENT_WORDS = 10_000
_CACHED_WORDS = 50_000
_LEAST_VARIANCE = 0.01  # of the mean, so that an axis that no frequent word uses is not blown up

_lexicons: "WeakKeyDictionary[Vectors, Lexicon]" = WeakKeyDictionary()


class Sentence(NamedTuple):
    tokens: list[Word]
    rows: list[int]  # one for each token; UNKNOWN outside the vocabulary

    @property
    def unknown(self) -> list[Word]:
        if UNKNOWN not in self.rows:
            return []
        return [token for token, row in zip(self.tokens, self.rows, strict=True) if row == UNKNOWN]


def read_sentence(sentence: object, tokenizer: Tokenizer, lexicon: "Lexicon") -> Sentence:
    document = as_document(sentence) or []
    if not isinstance(document, str):
        if not all(isinstance(token, str | int | np.integer) for token in document):
            raise EmbedzooError(f"A token must be a string or an integer: {document[:5]}.")
        tokens = tokenizer.filter(document)
    else:
        tokens = tokenizer.filter(lexicon.compounds(tokenizer).split(document))
        if tokenizer.lowercase and tokenizer.tokenizer is None and not lexicon.integers:
            keys = tokens if document.isascii() else map(folded_key, tokens)
            return Sentence(tokens, list(map(lexicon.folded.get, keys, repeat(UNKNOWN))))
    return Sentence(tokens, list(map(lexicon.row, tokens)))


class Tokens(NamedTuple):
    """The distinct tokens of some sentences. `places` names one for each token, laid end to end."""

    spellings: list[str]  # folded
    is_known: np.ndarray
    has_vector: np.ndarray  # its own or an inferred one
    vectors: np.ndarray  # (distinct, dim); zero where it has none
    shares: np.ndarray  # of the corpus
    weights: np.ndarray  # SIF
    places: np.ndarray
    ends: np.ndarray  # (sentences,) where each one's places end
    sentences: np.ndarray  # like `places`, each token's sentence
    positions: np.ndarray  # and its position there

    def are(self, test: Callable[[str], bool]) -> np.ndarray:
        """Whether each token's spelling passes."""
        return np.fromiter(map(test, self.spellings), bool)[self.places]

    def totals(self, values: np.ndarray) -> np.ndarray:
        """From a value for each token to their sum in each sentence."""
        return np.bincount(self.sentences, values, len(self.ends))


def distinct_tokens(lexicon: "Lexicon", sentences: list[Sentence]) -> Tokens:
    numbers: dict[tuple[Word, int], int] = defaultdict(count().__next__)
    pairs = chain.from_iterable(zip(*sentence, strict=True) for sentence in sentences)
    places = np.fromiter(map(numbers.__getitem__, pairs), int)
    rows = np.array([row for _, row in numbers], int)
    is_known = rows != UNKNOWN
    vectors = np.zeros((len(rows), lexicon.dim), np.float32)
    vectors[is_known] = lexicon.rows[rows[is_known]]
    if lexicon.has_spelling:
        for (token, row), place in numbers.items():
            if row == UNKNOWN:
                vectors[place] = lexicon.inferred(token)
    shares = np.where(is_known, lexicon.shares[rows], 0).clip(lexicon.least_share)
    lengths = np.array([len(sentence.rows) for sentence in sentences])
    ends, owners = lengths.cumsum(), np.repeat(np.arange(len(sentences)), lengths)
    return Tokens(
        [fold(str(token)) for token, _ in numbers],
        is_known,
        is_known | vectors.any(axis=1),
        vectors,
        shares,
        np.where(is_known, lexicon.weights[rows], 1),
        places,
        ends,
        owners,
        np.arange(len(places)) - (ends - lengths)[owners],
    )


def lexicon_of(vectors: "Vectors") -> "Lexicon":
    """The vectors' lexicon, cached until another `matrix` is assigned."""
    if vectors not in _lexicons or _lexicons[vectors].search is not vectors.search:
        _lexicons[vectors] = Lexicon(vectors)
    return _lexicons[vectors]


class Lexicon:
    def __init__(self, vectors: "Vectors") -> None:
        # No reference to `vectors` itself, which would keep it alive for ever.
        self.search = vectors.search
        self.rows = self.search.matrix
        self.dim = vectors.dim
        self.has_spelling = vectors.spelling > 0
        self._index = vectors.index
        self._inferred: dict[str, np.ndarray] = {}
        self._compounds: Compounds | None = None
        self.shares = corpus_shares(vectors)

    @cached_property
    def matrix(self) -> np.ndarray:
        return np.ascontiguousarray(self.rows[:])

    @cached_property
    def folded(self) -> dict[Word, int]:
        """For each lower-case spelling, the row of its most frequent form."""
        words = list(self._index)
        folded: dict[Word, int] = {}
        for row in np.argsort(-self.shares, kind="stable").tolist():
            folded.setdefault(folded_key(words[row]), row)
        return folded

    def compounds(self, tokenizer: Tokenizer) -> Compounds:
        if self._compounds is None or self._compounds.tokenizer is not tokenizer:  # users may set another
            self._compounds = Compounds(self.folded, tokenizer)
        return self._compounds

    @cached_property
    def integers(self) -> int:
        """How many of the words are integers."""
        return sum(not isinstance(word, str) for word in self._index)

    def row(self, token: Word) -> int:
        """The row of a token as given, or else of its most frequent form in any case."""
        if token in self._index:
            return self._index[token]
        return self.folded.get(folded_key(token), self._index.get(other_type(token), UNKNOWN))

    @cached_property
    def weights(self) -> np.ndarray:
        """SIF weights: near 0 for the most frequent words, near 1 for rare ones."""
        return sif_weights(self.shares)

    @cached_property
    def lookalikes(self) -> Lookalikes:
        return Lookalikes(self.folded, self.rows, self.shares)

    def inferred(self, word: Word) -> np.ndarray:
        """An unknown word's vector from its spelling, shortened as far as its look-alikes disagree."""
        if not isinstance(word, str):
            return np.zeros(self.dim, np.float32)
        if (vector := self._inferred.get(word)) is None:
            if len(self._inferred) >= _CACHED_WORDS:
                self._inferred.clear()
            guess, agreement = self.lookalikes.guess(word)
            vector = self._inferred[word] = guess * agreement
        return vector

    @cached_property
    def least_share(self) -> float:
        return float(self.shares[self.shares > 0].min())

    def whitened(self, rows: np.ndarray) -> np.ndarray:
        """Unit rows, in coordinates in which running text spreads alike along every axis."""
        return unit_rows(np.einsum("ij,jk->ik", rows, self._whitening))  # not BLAS; see without_common

    @cached_property
    def _whitening(self) -> np.ndarray:
        frequent = np.argsort(-self.shares, kind="stable")[:_FREQUENT_WORDS]
        weighted = unit_rows(self.rows[frequent]) * self.shares[frequent, None] ** 0.5
        variances, axes = np.linalg.eigh(weighted.T @ weighted)
        floor = _LEAST_VARIANCE * variances.mean() or 1
        return ((axes / np.sqrt(variances + floor)) @ axes.T).astype(np.float32)

    @cached_property
    def rare_length(self) -> float:
        """The median length of a vector. Most words are rare."""
        rows = np.arange(0, len(self.rows), len(self.rows) // _FREQUENT_WORDS + 1)
        return float(np.median(np.linalg.norm(self.rows[rows], axis=1)))

    def without_common(self, rows: np.ndarray) -> np.ndarray:
        """Rows less their part along the common direction, unless that leaves only rounding error."""
        # Not a matrix product, whose last bits depend on the number of rows.
        rest = rows - (rows * self._common).sum(axis=1, keepdims=True) * self._common
        is_left = np.linalg.norm(rest, axis=1) > 1e-4 * np.linalg.norm(rows, axis=1)
        return np.where(is_left[:, None], rest, rows)

    @cached_property
    def _common(self) -> np.ndarray:
        """The unit direction that all sentences share: that of the whole corpus, pooled as one sentence."""
        return unit_rows((self.shares * self.weights).astype(np.float32)[None] @ self.matrix)


def folded_key(token: Word) -> Word:
    return fold(token) if isinstance(token, str) else token
