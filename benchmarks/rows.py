"""The rows of a board, before they are scored."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from embedzoo.base.errors import EmbedzooError, import_extra
from embedzoo.benchmarks.output.results import EXTRAS
from embedzoo.exchange.loading import load_vectors
from embedzoo.vectors.vectors import Vectors

FLOOR = "random"
_FLOOR_DRAWS = 3  # on sentences, one draw's luck with "the" and "a" moves the score by several points
ENCODER_PREFIX = "sentence-transformers:"


class Encoder:
    """Any function from a list of sentences to their vectors. Each sentence is encoded once."""

    def __init__(self, function: Callable[[list[str]], Any]) -> None:
        self._function = function
        self._encoded: dict[str, np.ndarray] = {}

    def encode(self, sentences: list[str]) -> np.ndarray:
        if new := [sentence for sentence in dict.fromkeys(sentences) if sentence not in self._encoded]:
            rows = np.asarray(self._function(new), dtype=np.float32)
            if rows.ndim != 2 or len(rows) != len(new) or not np.isfinite(rows).all():
                raise EmbedzooError(f"The encoder must give {len(new)} finite rows; it gave {rows.shape}.")
            self._encoded.update(zip(new, rows, strict=True))
        return np.array([self._encoded[sentence] for sentence in sentences])


@dataclass
class Setting:
    """A row's place in a sweep."""

    family: int  # equal for the rows of one swept method
    method: str
    values: dict[str, Any]
    edges: list[str]  # the options whose value is the least or the greatest tried, and could go further


@dataclass
class Row:
    name: str
    models: list[Any] = field(default_factory=list)  # Vectors, one for each seed, or an Encoder
    error: str | None = None
    is_floor: bool = False
    is_baseline: bool = False  # a task's own simple method, which has no models
    setting: Setting | None = None

    @property
    def vectors(self) -> list[Vectors]:
        return [model for model in self.models if isinstance(model, Vectors)]

    def fail(self, error: BaseException) -> None:
        self.models, self.error = [], describe_error(error)

    def facts(self) -> dict[str, Any]:
        """What the board says of the row, beside its scores."""
        records = [vectors.record for vectors in self.vectors]
        first = records[0] if records else {}
        seconds, peaks = ([r[key] for r in records if r.get(key)] for key in ("seconds", "peak_mb"))
        return {
            "method": self.name,
            "error": self.error,
            "is_floor": self.is_floor,
            "is_baseline": self.is_baseline,
            "seeds": len(self.models) or int(self.is_baseline),
            "words": len(self.vectors[0]) if records else None,
            "dim": self.vectors[0].dim if records else None,
            "seconds": float(np.mean(seconds)) if seconds else None,
            "peak_mb": max(peaks, default=None),
            "losses": first.get("losses") or [],
            "preset": first.get("preset"),
            "options": first.get("options"),
            **{name: (first.get("options") or {}).get(name) for name in EXTRAS},
            "counts": first.get("counts"),
        }


def describe_error(error: BaseException) -> str:
    return str(error) if isinstance(error, EmbedzooError) else f"{type(error).__name__}: {error}"


def entries(given: Any) -> list[tuple[str | None, Any]]:
    """One thing, a list of things, or a dict of them by name, as pairs of a name (if any) and a thing."""
    if isinstance(given, Mapping):
        return [(str(name), thing) for name, thing in given.items()]
    is_one = isinstance(given, str | Vectors) or hasattr(given, "encode") or not isinstance(given, Iterable)
    return [(None, given)] if is_one else [(None, thing) for thing in given]


def outside_row(name: str | None, source: Any) -> Row:
    """A row for vectors, a path, an encoder, or a list of one method's vectors from several seeds."""
    sources = source if isinstance(source, list | tuple) else [source]
    if not sources:
        raise EmbedzooError(f"The row {name} is an empty list.")
    row = Row(name or _name_of(sources[0]), [_model(one) for one in sources])
    if 0 < len(row.vectors) < len(row.models):
        raise EmbedzooError(f"The row {row.name} mixes word vectors and a sentence encoder.")
    return row


def floor_row(rows: list[Row]) -> list[Row]:
    """Random vectors for the first row's words: what a task gives for no knowledge at all."""
    models = [vectors for row in rows for vectors in row.vectors]
    if not models:
        return []
    first, dim = models[0], max(vectors.dim for vectors in models)
    # The draws are shifted views of one matrix, and so cost the memory of one.
    matrix = np.random.default_rng(0).standard_normal((len(first) + _FLOOR_DRAWS, dim), np.float32)
    draws = [
        Vectors(first.words, matrix[n : n + len(first)], first.frequencies, tokenizer=first.tokenizer)
        for n in range(_FLOOR_DRAWS)
    ]
    return [Row(FLOOR, draws, is_floor=True)]


def make_names_distinct(rows: list[Row]) -> None:
    taken: Counter[str] = Counter()
    for row in rows:
        name = row.name
        while taken[row.name]:
            taken[name] += 1
            row.name = f"{name} ({taken[name]})"
        taken[row.name] += 1


def _model(source: Any) -> Vectors | Encoder:
    if isinstance(source, Vectors):
        return source
    if isinstance(source, str) and source.startswith(ENCODER_PREFIX):
        library = import_extra("sentence_transformers", "sentence-transformers")
        return Encoder(library.SentenceTransformer(source.removeprefix(ENCODER_PREFIX)).encode)
    if isinstance(source, str | os.PathLike):
        return load_vectors(source)
    if hasattr(source, "index_to_key") or hasattr(source, "wv"):
        return Vectors.from_gensim(source)
    if callable(function := getattr(source, "encode", source)):
        return Encoder(function)
    raise EmbedzooError(
        f"A row is Vectors, the path of vectors, or a sentence encoder; not {type(source).__name__}."
    )


def _name_of(source: Any) -> str:
    if isinstance(source, Vectors):
        return source.record.get("method") or source.record.get("source") or "vectors"
    if isinstance(source, str | os.PathLike):
        return Path(os.path.abspath(os.fspath(source).removeprefix(ENCODER_PREFIX))).name
    return getattr(source, "__name__", type(source).__name__)
