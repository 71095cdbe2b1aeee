"""Whether log counts follow people's judgements of relatedness, before any embedding."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from embedzoo.benchmarks.tasks.catalog import Men
from embedzoo.benchmarks.vocabulary import fold
from embedzoo.files.datasets import DataStore
from embedzoo.text.tokenizer import Word

_SMOOTHING = 0.75
_FEWEST_PAIRS = 10


class Correlation(NamedTuple):
    pearson: float | None  # None where too few pairs occur
    pairs: int
    of: int


def pmi_against_men(matrix: csr_array, words: Sequence[Word], store: DataStore) -> Correlation:
    """Pearson's r of log(count / (total * total)^0.75) with the ratings, over the pairs that occur."""
    men = Men()
    men.prepare(store)
    # Of a word's forms, the most frequent wins.
    index = {fold(str(word)): row for row, word in reversed(list(enumerate(words)))}
    first, second = np.array([[index.get(word, -1) for word in pair] for pair in men.pairs]).T
    cells = np.where((first >= 0) & (second >= 0), matrix[first, second], 0)
    seen, totals = cells > 0, matrix.sum(axis=1, dtype=np.float64)
    pmi = np.log(cells[seen] / (totals[first[seen]] * totals[second[seen]]) ** _SMOOTHING)
    is_defined = len(pmi) >= _FEWEST_PAIRS and np.ptp(pmi) > 0
    return Correlation(
        float(np.corrcoef(pmi, men.ratings[seen])[0, 1]) if is_defined else None, len(pmi), len(seen)
    )
