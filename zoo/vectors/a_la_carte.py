"""The linear map from the words around a word to its vector.

Khodak, Saunshi, Liang, Ma, Stewart and Arora, "A La Carte Embedding", 2018. The counts already hold the
words around every word, so the map is fitted without a pass over the corpus.
"""

import numpy as np

from embedzoo.compute.shared_settings import limit_blas_threads
from embedzoo.counts.cooccurrence import Cooccurrence
from embedzoo.counts.windows import keep_probabilities
from embedzoo.vectors.frequency import sif_weights
from embedzoo.vectors.search import unit_rows

_EXAMPLES_PER_DIMENSION = 30
_FEWEST_PER_DIMENSION = 3
_SKIPPED_SHARE = 0.1  # of the words: the most frequent have most of the cells, and no new word is like them
_RIDGE = 0.01  # of the mean eigenvalue


def fit_context_map(counts: Cooccurrence, matrix: np.ndarray) -> np.ndarray | None:
    """A (dim, dim) array that takes the SIF-weighted sum of the words around a word to its direction.

    None if the counts are not of words among words, or are too few to fit it.
    """
    if counts.contexts is not None or counts.coordinates or counts.is_ppmi or counts.frequencies is None:
        return None
    table, dim = counts.sparse.to_scipy(), matrix.shape[1]
    rows = np.flatnonzero(np.diff(table.indptr))
    rows = rows[int(_SKIPPED_SHARE * len(rows)) :]
    if len(rows) < _FEWEST_PER_DIMENSION * dim:
        return None
    rows = rows[:: max(len(rows) // (_EXAMPLES_PER_DIMENSION * dim), 1)]
    frequencies = np.maximum(counts.frequencies, 1)
    # `infer` weighs a context by SIF, and the counts by its chance of surviving subsampling.
    kept = keep_probabilities(frequencies, counts.options.get("subsample") or 0)
    weights = sif_weights(frequencies / frequencies.sum()) / kept
    cells = table[rows].astype(np.float32)
    cells.data *= weights[cells.indices] * (cells.indices != np.repeat(rows, np.diff(cells.indptr)))
    contexts, targets = (unit_rows(part).astype(float) for part in (cells @ matrix, matrix[rows]))
    with limit_blas_threads():
        gram = contexts.T @ contexts
        ridge = _RIDGE * (np.trace(gram) / dim or 1) * np.eye(dim)
        return np.linalg.solve(gram + ridge, contexts.T @ targets).astype(np.float32)
