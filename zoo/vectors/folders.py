"""Which parts of a saved folder hold what of a model."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from embedzoo.base.errors import EmbedzooError, unknown_name
from embedzoo.counts.privacy import Redactor
from embedzoo.vectors.factors import Factor, Factors
from embedzoo.vectors.quantized import apply_signs, matrix_parts, stored_matrix

if TYPE_CHECKING:
    from embedzoo.vectors.vectors import Vectors

KEEPS = ("all", "predict", "vectors")


def to_record(vectors: "Vectors", keep: str, include_rare_words: bool) -> dict[str, Any]:
    """Return the manifest's record, which has no word outside the vocabulary unless `include_rare_words`."""
    record = vectors._build_record()
    return record if include_rare_words else Redactor(vectors.words, keep != "all").redact_model(record)


def to_parts(vectors: "Vectors", dtype: Any, keep: str, include_rare_words: bool) -> dict[str, Any]:
    if keep not in KEEPS:
        raise unknown_name("value of keep", keep, KEEPS)
    if include_rare_words and keep != "all":
        raise EmbedzooError(f"include_rare_words is for update, so it needs keep='all', not keep={keep!r}.")
    dtype = getattr(dtype, "__name__", dtype and str(dtype))  # NumPy's types stand for their names
    parts = {"words": vectors.words, **matrix_parts("matrix", vectors.stored, dtype)}
    parts["context_map"] = vectors.context_map
    counts = vectors.frequencies
    fits_32_bits = counts is not None and counts.dtype == np.int64 and counts.max(initial=0) < 2**31
    parts["frequencies"] = counts.astype(np.int32) if counts is not None and fits_32_bits else counts
    if vectors.factors and keep != "vectors":
        parts |= _factors_parts("fitted", vectors.factors, dtype)
        parts["transitions"] = vectors.transitions
    if include_rare_words:
        parts["rare-words"] = vectors.rare_words
    if keep == "all" and vectors.factors:
        factors = vectors.factors.restrict_sides(vectors.index)  # a subset in format 2 has them all
        if factors.sides:
            parts |= _factors_parts("fitted-sides", factors.sides, dtype)
    return parts


def from_parts(parts: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `Vectors`."""
    counts = parts.get("frequencies")
    return {
        "words": parts["words"],
        "matrix": stored_matrix("matrix", parts),
        "frequencies": counts.astype(np.int64) if counts is not None and counts.dtype == np.int32 else counts,
        "context_map": parts.get("context_map"),
        "factors": partial(_factors, "fitted", parts),  # deferred: a one-table model computes its contexts
        "transitions": parts.get("transitions"),
        "rare_words": parts.get("rare-words"),
    }


def _factors_parts(name: str, factors: Factors, dtype: str | None) -> dict[str, Any]:
    parts: dict[str, Any] = {
        name: {field: getattr(factors, field) for field in ("distance", "tied", "labels", "own_geometry")}
    }
    parts |= matrix_parts(f"{name}-words", factors.words.vectors, dtype)
    if factors.signs is not None:
        parts[f"{name}-signs"] = factors.signs
    elif not factors.tied:
        parts |= matrix_parts(f"{name}-contexts", factors.contexts.vectors, dtype)
    for side, factor in (("words", factors.words), ("contexts", factors.contexts)):
        parts[f"{name}-{side}-biases"] = np.array(
            [factor.biases, factor.baselines, factor.totals], np.float32
        )
    return parts


def _factors(name: str, parts: dict[str, Any]) -> Factors | None:
    if name not in parts:
        return None
    words = stored_matrix(f"{name}-words", parts)
    if (signs := parts.get(f"{name}-signs")) is not None:
        contexts = apply_signs(words, signs)
    else:
        contexts = words if parts[name]["tied"] else stored_matrix(f"{name}-contexts", parts)
    return Factors(
        Factor(words, *parts[f"{name}-words-biases"]),
        Factor(contexts, *parts[f"{name}-contexts-biases"]),
        sides=_factors(f"{name}-sides", parts),
        signs=signs,
        **parts[name],
    )
