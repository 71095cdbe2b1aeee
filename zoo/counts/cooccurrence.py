"""The counts that every method trains on."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from embedzoo.base.atomic import PathLike
from embedzoo.base.errors import EmbedzooError, unknown_name
from embedzoo.base.storage import read_folder, write_folder
from embedzoo.compute.sparse import SparseRows
from embedzoo.counts.privacy import Redactor
from embedzoo.text.tokenizer import Tokenizer, Word
from embedzoo.text.word_index import WordIndex

if TYPE_CHECKING:
    import pandas as pd
    import torch
    from scipy.sparse import csr_array

_CSR = ("offsets", "columns", "values")


@dataclass(eq=False, repr=False)
class Cooccurrence:
    """How much each word occurs with each context, as a sparse matrix with a row a word.

    The columns are the same words, unless `contexts` names others.
    """

    words: list[Word]
    sparse: SparseRows
    _: KW_ONLY
    symmetric: bool
    frequencies: np.ndarray | None = None  # each word's count in the corpus
    rare_words: np.ndarray | None = None  # a tally of the words that were left out
    contexts: Sequence[Word] | None = None
    bigrams: SparseRows | None = None  # how often word j directly follows word i; the sides come from these
    tokenizer: Tokenizer | None = None  # None unless they were counted from text
    coordinates: bool = False  # the rows are points or nodes, whose vectors are compared by distance
    is_ppmi: bool = False
    source: str | None = None  # the name of the corpus or graph
    options: dict[str, Any] = field(default_factory=dict)  # of counting
    fingerprint: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.words = list(self.words)
        self.frequencies = None if self.frequencies is None else np.asarray(self.frequencies)
        self.contexts = None if self.contexts is None else list(self.contexts)
        labelled = len(self.words), len(self.words if self.contexts is None else self.contexts)
        if labelled != self.shape:
            raise EmbedzooError(f"The labels fit a {labelled} matrix, but the counts are {self.shape}.")

    @property
    def record(self) -> dict[str, Any]:
        """How the counts were made, as the JSON values that are saved with them and with their vectors."""
        known = {
            "options": self.options,
            "tokenizer": self.tokenizer and self.tokenizer.to_record(),
            "fingerprint": self.fingerprint,
            "metric": self.coordinates and "l2",
            "values": self.is_ppmi and "PPMI",
        }
        return {"source": self.source} | {name: value for name, value in known.items() if value}

    @property
    def preprocessing(self) -> dict[str, Any]:
        """The options of the tokeniser and of counting."""
        return (self.tokenizer.to_record() if self.tokenizer else {}) | self.options

    @property
    def shape(self) -> tuple[int, int]:
        return self.sparse.shape

    @property
    def cells(self) -> int:
        """The number of cells above zero."""
        return self.sparse.cells

    @property
    def matrix(self) -> "torch.Tensor":
        """A copy of the counts, as a sparse CSR tensor."""
        import torch

        from embedzoo.trainers.devices import csr_tensor

        table = self.to_scipy()
        offsets, columns, values = map(torch.from_numpy, (table.indptr, table.indices, table.data))
        return csr_tensor(offsets, columns, values, self.shape)

    def to_scipy(self) -> "csr_array":
        """A copy, since SciPy edits in place. `sparse.to_scipy()` shares the memory."""
        return self.sparse.to_scipy().copy()

    @cached_property
    def index(self) -> dict[Word, int]:
        return WordIndex(self.words)

    def __getitem__(self, pair: tuple[Word, Word]) -> float:
        """One cell: `counts["new", "york"]`."""
        word, context = pair
        column = self.index[context] if self.contexts is None else self.contexts.index(context)
        row = self.sparse.rows(self.index[word], self.index[word] + 1)
        return float(row.values[row.columns == column].sum())

    def __repr__(self) -> str:
        return f"<Cooccurrence: {self.shape[0]:,} words x {self.shape[1]:,} contexts, {self.cells:,} cells>"

    def _repr_html_(self) -> str:
        from embedzoo.counts.display import counts_html

        return counts_html(self)

    def __add__(self, other: "Cooccurrence") -> "Cooccurrence":
        """The counts of both corpora together. Refused where counting them together would differ."""
        from embedzoo.counts.adding import add

        return add(self, other) if isinstance(other, Cooccurrence) else NotImplemented

    def to_frame(
        self, words: Sequence[Word] | None = None, contexts: Sequence[Word] | None = None
    ) -> "pd.DataFrame":
        """A dense, labelled table of these rows and columns; by default, of all."""
        from embedzoo.counts.display import counts_frame

        return counts_frame(self, words, contexts)

    def ppmi(self, smoothing: float = 1.0, shift: float = 1.0) -> "Cooccurrence":
        """The same table with positive pointwise mutual information in place of counts."""
        from embedzoo.counts.ppmi import ppmi

        values = ppmi(self.sparse, self.symmetric, smoothing, shift)
        return replace(
            self, sparse=values, symmetric=self.symmetric and smoothing == 1, is_ppmi=True, bigrams=None
        )

    def export(self, path: PathLike, format: str | None = None, *, overwrite: bool = False) -> None:
        """Write a folder with Stanford's `vocab.txt` and `cooccurrence.bin`. The format "embedzoo" saves."""
        from embedzoo.exchange.stanford import write_counts

        if format == "embedzoo":
            self.save(path, overwrite=overwrite)
        elif format in (None, "stanford"):
            write_counts(self, path, overwrite)
        else:
            raise unknown_name("format for counts", format, ["embedzoo", "stanford"])

    def save(self, path: PathLike, *, overwrite: bool = False, include_rare_words: bool = False) -> None:
        """Write the counts to the directory `path`.

        Args:
            overwrite: Replace saved counts at `path`.
            include_rare_words: Also save the checksums of the words outside the vocabulary, from which a
                reader can recover them, and the phrases outside it.
        """
        record, parts = self._stored()
        if not include_rare_words:
            del parts["rare_words"]
            record = self._redact(record)
        write_folder(path, "counts", record, parts, overwrite)

    @classmethod
    def load(cls, path: PathLike) -> "Cooccurrence":
        return cls._from_stored(*read_folder(path, "counts"))

    def _redact(self, record: dict[str, Any]) -> dict[str, Any]:
        listed_words = self.options.get("vocabulary") or ()
        redacted = Redactor([*self.words, *listed_words]).redact_counts(record)
        is_complete = self.options.get("min_count") == 1 and not (
            listed_words or self.options.get("max_vocab")
        )
        # If no word was dropped, a phrase outside the vocabulary is not a corpus word, and `+` compares it.
        return redacted | {"tokenizer": record["tokenizer"]} if is_complete and self.tokenizer else redacted

    def _stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The record and the parts of a saved folder."""
        labels = {"words": self.words, "contexts": self.contexts, "frequencies": self.frequencies}
        matrices = {"": self.sparse} | ({"bigram-": self.bigrams} if self.bigrams else {})
        cells = {prefix + name: getattr(matrix, name) for prefix, matrix in matrices.items() for name in _CSR}
        return self.record | {"symmetric": self.symmetric}, labels | cells | {"rare_words": self.rare_words}

    @classmethod
    def _from_stored(cls, record: Mapping[str, Any], parts: dict[str, Any]) -> "Cooccurrence":
        width = len(parts.get("contexts", parts["words"]))

        def matrix(prefix: str) -> SparseRows:
            offsets, columns, values = (parts.pop(prefix + name) for name in _CSR)
            return SparseRows(offsets, columns, values, width)

        sparse, bigrams = matrix(""), matrix("bigram-") if "bigram-offsets" in parts else None
        return cls(
            **parts,
            **{
                name: record[name]
                for name in ("symmetric", "source", "options", "fingerprint")
                if name in record
            },
            sparse=sparse,
            bigrams=bigrams,
            tokenizer=Tokenizer.from_record(record["tokenizer"]) if "tokenizer" in record else None,
            coordinates=record.get("metric") == "l2",
            is_ppmi="values" in record,
        )
