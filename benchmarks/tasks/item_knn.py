"""The item-kNN baseline: items are similar if the same documents contain them."""

import numpy as np
from scipy.sparse import csr_array

_BLOCK_CELLS = 1 << 22
_MIN_BLOCK_QUERIES = 16


class ItemKnn:
    """Scores items by the cosines of their columns in `documents`, a (documents, items) matrix of ones."""

    def __init__(self, documents: csr_array) -> None:
        self._unit_columns = csr_array(documents / np.sqrt(documents.sum(axis=0).clip(1)), dtype=np.float32)

    def score(self, queries: csr_array) -> np.ndarray:
        """Return (queries, items): each item's cosine with each query item, summed with the query's weights.

        Multiplying through the documents is linear in their size. The item-item matrix would be quadratic.
        """
        columns = self._unit_columns
        step = max(_BLOCK_CELLS // columns.shape[0], _MIN_BLOCK_QUERIES)
        blocks = (queries[start : start + step].T.toarray("C") for start in range(0, queries.shape[0], step))
        return np.vstack([(columns.T @ (columns @ block)).T for block in blocks])
