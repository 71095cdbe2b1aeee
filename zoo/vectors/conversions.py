"""Vectors as the objects of other libraries, and back. Each conversion copies the numbers."""

from typing import TYPE_CHECKING, Any

import numpy as np

from embedzoo.base.errors import EmbedzooError, import_extra

if TYPE_CHECKING:
    import pandas as pd
    import torch

    from embedzoo.vectors.vectors import Vectors


def to_gensim(vectors: "Vectors") -> Any:
    """gensim's `KeyedVectors`, with each word's count."""
    command = "scripts/install_gensim pip, in a clone of embedzoo"  # pip alone cannot build it
    keyed = import_extra("gensim.models", "gensim", command).KeyedVectors(vectors.dim)
    # Set directly: gensim's own setters take an unknown integer key for a row number.
    keyed.index_to_key, keyed.key_to_index = list(vectors.words), dict(vectors.index)
    keyed.vectors = np.array(vectors.matrix)
    if vectors.frequencies is not None:
        keyed.expandos["count"] = np.array(vectors.frequencies)
    return keyed


def from_gensim(cls: "type[Vectors]", model: Any) -> "Vectors":
    """From gensim's `KeyedVectors`, or a `Word2Vec` or `FastText` model that holds them."""
    keyed = getattr(model, "wv", model)
    # For each repeated key in a file, gensim leaves a last row whose key is None.
    rows = np.flatnonzero([word is not None for word in keyed.index_to_key])
    words = [word.item() if isinstance(word, np.generic) else word for word in keyed.index_to_key]
    counts = keyed.expandos.get("count")
    # For a file without counts, gensim makes them up: n, n - 1, and so on.
    made_up = counts is None or np.array_equal(counts[rows], len(counts) - rows)
    return cls([words[row] for row in rows], keyed.vectors[rows], None if made_up else counts[rows])


def to_torch(vectors: "Vectors", freeze: bool = True) -> "torch.nn.Embedding":
    """A `torch.nn.Embedding` whose row for a word is `vectors.index[word]`."""
    import torch

    return torch.nn.Embedding.from_pretrained(torch.from_numpy(np.array(vectors.matrix)), freeze=freeze)


def to_frame(vectors: "Vectors") -> "pd.DataFrame":
    """A DataFrame with the words as its index and a column for each dimension."""
    import pandas as pd

    from embedzoo.base.frames import build_index

    return pd.DataFrame(np.array(vectors.matrix), index=build_index(vectors.words, "word"))


def from_frame(cls: "type[Vectors]", frame: "pd.DataFrame") -> "Vectors":
    """From a DataFrame with the words as its index."""
    matrix = frame.select_dtypes("number").to_numpy(np.float32, copy=True, na_value=np.nan)
    if matrix.shape != frame.shape or not np.isfinite(matrix).all() or frame.index.hasnans:
        raise EmbedzooError(
            "The frame needs a word in its index and finite numbers in every column of each row."
        )
    return cls(frame.index.tolist(), matrix)
