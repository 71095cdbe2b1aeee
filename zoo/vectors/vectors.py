"""Trained word vectors, apart from whatever trained them. Nothing here imports torch."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from embedzoo import plotting
from embedzoo.base.atomic import PathLike
from embedzoo.base.errors import EmbedzooError, unknown_name
from embedzoo.base.storage import read_folder, write_folder
from embedzoo.text.word_index import WordIndex
from embedzoo.vectors import conversions, folders, nearest, prediction
from embedzoo.vectors.factors import Factors
from embedzoo.vectors.quantized import Matrix, Quantized
from embedzoo.vectors.search import METRICS, Search
from embedzoo.vectors.subsets import build_subset

if TYPE_CHECKING:
    from embedzoo.text.tokenizer import Tokenizer, Word


class Vectors:
    """A row of `matrix` for each of `words`, most frequent first.

    `frequencies` holds each word's corpus count, where known. `record` says how the vectors were made:
    `method`, `preset`, `options`, `seed`, `losses` (one an epoch), `metric` and `counts` (the counts' own
    record, with the tokeniser). Imported vectors have few of these keys.

    `metric` is the default for queries: "cosine" for text, "l2" for coordinates of points and graphs.
    `spelling` is the strength with which words of like spelling shared what they know, or 0 if they did not.
    `context_map`, (dim, dim) or None, takes the sum of the words around a word to that word's direction.
    `factors` is the model as it was fitted, for `predict` and `update`, and `rare_words` the counts of the
    words that were left out, for `update`. `transitions` gives `predict` the direction of ordered data.
    """

    def __init__(
        self,
        words: "Sequence[Word]",
        matrix: ArrayLike | Quantized,
        frequencies: ArrayLike | None = None,
        record: Mapping[str, Any] | None = None,
        *,
        tokenizer: "Tokenizer | None" = None,
        context_map: np.ndarray | None = None,
        factors: Factors | Callable[[], Factors | None] | None = None,
        rare_words: np.ndarray | None = None,
        transitions: np.ndarray | None = None,
    ) -> None:
        self.words = list(words)
        self.matrix = matrix
        self._factors, self.rare_words, self.transitions = factors, rare_words, transitions
        self.frequencies = None if frequencies is None else np.asarray(frequencies)
        self.record = dict(record or {})
        self.index = WordIndex(self.words)
        self.spelling: float = self.record.get("options", {}).get("spelling") or 0.0
        self.context_map = context_map
        counted = self.record.get("counts", {})
        self.corpus_name: str | None = counted.get("source")
        self.counted_with: dict[str, Any] = counted.get("options", {}) if "tokenizer" in counted else {}
        self._tokenizer = tokenizer
        self.is_lowercased: bool = counted.get("tokenizer", {}).get("lowercase", False)
        if len(self.index) != len(self.words):
            repeated = next(word for row, word in enumerate(self.words) if self.index[word] != row)
            raise EmbedzooError(f"The word {repeated!r} appears more than once.")

    @property
    def matrix(self) -> np.ndarray:
        """(words, dim) float32. Read-only after the first query; assign a new array to change it then.

        An int8 or float16 model is decoded whole on first use, which queries do not need.
        """
        return self._decoded if isinstance(self.stored, Quantized) else self.stored

    @matrix.setter
    def matrix(self, matrix: ArrayLike | Quantized) -> None:
        # A view, so that making it read-only does not affect the caller's array.
        stored = matrix if isinstance(matrix, Quantized) else np.asanyarray(matrix, dtype=np.float32).view()
        if len(stored.shape) != 2 or len(stored) != len(self.words):
            raise EmbedzooError(f"{len(self.words)} words need a row each; the matrix is {stored.shape}.")
        self.stored: Matrix = stored  # in the dtype that it was saved with; indexing gives float32
        for name in ("search", "_decoded"):
            vars(self).pop(name, None)

    @cached_property
    def _decoded(self) -> np.ndarray:
        decoded = self.stored[:]
        decoded.flags.writeable = False  # queries would not see a change
        return decoded

    @property
    def metric(self) -> str:
        return self.record.get("metric", "cosine")

    @metric.setter
    def metric(self, metric: str) -> None:
        if metric not in METRICS:
            raise unknown_name("metric", metric, METRICS)
        self.record["metric"] = metric

    @cached_property
    def factors(self) -> Factors | None:
        return self._factors() if callable(self._factors) else self._factors

    @property
    def dim(self) -> int:
        return self.stored.shape[1]

    @cached_property
    def context_vectors(self) -> "Vectors | None":
        """Each context's vector as it was fitted, if the method has them."""
        if (factors := self.factors) is None:
            return None
        if factors.labels is not None:
            return Vectors(factors.labels, factors.contexts.vectors, record=self.record)
        omitted = dict.fromkeys(("context_map", "factors", "rare_words", "transitions"))
        return self._with(matrix=factors.contexts.vectors, **omitted)

    @cached_property
    def _predictor(self) -> prediction.Predictor:
        return prediction.Predictor(self)

    @property
    def tokenizer(self) -> "Tokenizer":
        """The assigned tokenizer, or else the one that the corpus was read with."""
        return self._tokenizer or self._recorded_tokenizer

    @tokenizer.setter
    def tokenizer(self, tokenizer: "Tokenizer") -> None:
        self._tokenizer = tokenizer

    @cached_property
    def _recorded_tokenizer(self) -> "Tokenizer":
        """Built on first use, since queries need no tokenizer."""
        from embedzoo.text.tokenizer import Tokenizer

        corpus_tokenizer = self.record.get("counts", {}).get("tokenizer", {})
        return Tokenizer.from_record(self.record.get("tokenizer", corpus_tokenizer))

    def _build_record(self) -> dict[str, Any]:
        """Return `record`, with the key `tokenizer` if the assigned tokenizer is not the corpus's."""
        if self._tokenizer is None:
            return self.record
        record = self.record | {"tokenizer": self._tokenizer.to_record()}
        if record["tokenizer"] == record.get("counts", {}).get("tokenizer"):
            del record["tokenizer"]
        return record

    @cached_property
    def search(self) -> Search:
        """Caches the row norms, so `matrix` becomes read-only: a write would leave them stale."""
        if not isinstance(self.stored, Quantized):
            self.stored.flags.writeable = False
        return Search(self.stored)

    def __getstate__(self) -> dict[str, Any]:
        """Omit the caches, which are rebuilt on demand, and `rare_words`, as `save` does by default."""
        caches = "search", "context_vectors", "_decoded", "_predictor", "_recorded_tokenizer"
        state = {name: value for name, value in vars(self).items() if name not in caches}
        return state | {"_factors": None, "factors": self.factors, "rare_words": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "stored" in state:
            vars(self).update(state)
            return
        # A pickle from version 0.2, such as that of a scikit-learn pipeline.
        names = "words", "frequencies", "record", "context_map", "factors", "rare_words"
        matrix, tokenizer = (
            state["_quantized"] or state["matrix"],
            state.get("tokenizer", state["_tokenizer"]),
        )
        Vectors.__init__(self, matrix=matrix, tokenizer=tokenizer, **{name: state[name] for name in names})
        self.metric = state["metric"]

    most_similar = nearest.most_similar
    most_similar_batch = nearest.most_similar_batch
    analogy = nearest.analogy
    series = nearest.series
    category = nearest.category
    similarity = nearest.similarity
    doesnt_match = nearest.doesnt_match
    predict = prediction.predict

    def subset(self, words: "int | Iterable[Word]") -> "Vectors":
        """Return a model of the `words` most frequent words, or of those listed, in this model's order.

        Its record, tokenizer and positional contexts contain no other word.
        """
        return build_subset(self, words)

    def _with(self, **changes: Any) -> "Vectors":
        """A model that differs from this one in the given arguments."""
        names = "words", "frequencies", "record", "context_map", "factors", "rare_words", "transitions"
        same: dict[str, Any] = {"matrix": self.stored, "tokenizer": self._tokenizer}
        return Vectors(**same | {name: getattr(self, name) for name in names} | changes)

    def infer(self, words: "Word | Iterable[Word]", contexts: Any = None) -> np.ndarray:
        """Infer a vector for any word, or a row for each of a list of words.

        An unknown word's comes from similarly spelled words and from `contexts`, sentences that use it. A
        known word's comes from `contexts`, or is its own if it has none. Of several words, each takes the
        sentences that contain it. With no evidence, the vector is zero.
        """
        from embedzoo.vectors.inference import infer

        return infer(self, words, contexts)

    def encode(self, sentences: Any, pooling: str = "mean") -> np.ndarray:
        """A row for each sentence, pooled from its words' vectors."""
        from embedzoo.vectors.pooling import encode

        return encode(self, sentences, pooling)

    def explain(self, first: Any, second: Any, pooling: str = "mean") -> Any:
        """Where the difference between two sentences is lost: the tokeniser, vocabulary or pooling."""
        from embedzoo.vectors.explain import explain

        return explain(self, first, second, pooling)

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> "Iterator[Word]":
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return word in self.index

    def __getitem__(self, words: "Word | Iterable[Word]") -> np.ndarray:
        """A word's vector, or a row for each of a list of words. An integer is a word, never a row number."""
        if isinstance(words, str) or not isinstance(words, Iterable):
            return np.array(self.stored[self.index[words]])
        return self.stored[[self.index[word] for word in words]]

    def __repr__(self) -> str:
        return f"<Vectors: {len(self):,} words x {self.dim}, {self.record.get('method', 'imported')}>"

    def _repr_html_(self) -> str:
        from embedzoo.base.notebooks import SHOWN, captioned

        corner = Vectors(self.words[:SHOWN], self.stored[:SHOWN][:, : SHOWN // 2]).to_frame()
        return captioned(corner, repr(self).strip("<>"), self.stored.shape)

    def save(
        self,
        path: PathLike,
        *,
        overwrite: bool = False,
        dtype: str | None = None,
        keep: str = "all",
        include_rare_words: bool = False,
    ) -> None:
        """Write the model to the directory `path`.

        Args:
            overwrite: Replace a saved model at `path`.
            dtype: "float32", "float16" or "int8". Defaults to the model's current dtype.
            keep: "predict" omits what only `update` needs, and "vectors" also what `predict` needs.
            include_rare_words: Also save the checksums of the words outside the vocabulary, from which a
                reader can recover them, and the phrases outside it. `update` adds to their counts.
        """
        parts = folders.to_parts(self, dtype, keep, include_rare_words)
        write_folder(path, "vectors", folders.to_record(self, keep, include_rare_words), parts, overwrite)

    @classmethod
    def load(cls, path: PathLike, *, tokenizer: "Tokenizer | None" = None) -> "Vectors":
        """A `tokenizer` that holds a function is not saved, so give it again."""
        record, parts = read_folder(path, "vectors")
        return cls(**folders.from_parts(parts), record=record, tokenizer=tokenizer)

    def export(self, path: PathLike, format: str | None = None, *, overwrite: bool = False) -> None:
        """Write one of `embedzoo.exchange.FORMATS`. The suffixes .txt, .vec and .bin imply theirs."""
        from embedzoo.exchange.writing import export

        export(self, path, format, overwrite)

    plot = plotting.plot_words
    to_gensim = conversions.to_gensim
    to_torch = conversions.to_torch
    to_frame = conversions.to_frame
    from_gensim = classmethod(conversions.from_gensim)
    from_frame = classmethod(conversions.from_frame)
