"""Counts in which a whole document is the context."""

import numpy as np
from scipy.sparse import csr_array

from embedzoo.base.errors import EmbedzooError
from embedzoo.compute.scratch import Scratch
from embedzoo.compute.sparse import SparseRows, spans
from embedzoo.compute.workers import Workers
from embedzoo.text.chunks import END

MAX_ITEM_WORDS = 10_000  # an item adds the square of its distinct words in cells
_BLOCK = 1 << 21
_MIN_RELATIVE_CELL = 0.1


def count_documents(ids: np.ndarray, size: int, scratch: Scratch) -> SparseRows:
    """How often each word is in each document, a row a document."""
    ends = np.concatenate(
        [s + np.flatnonzero(ids[s : s + _BLOCK] == END) for s in range(0, len(ids), _BLOCK)]
    )

    def block(first: int, stop: int) -> SparseRows:
        tokens = ids[ends[first] : ends[stop]]
        tokens = tokens[tokens != END]
        offsets = ends[first : stop + 1] - ends[first] - np.arange(stop - first + 1)
        matrix = csr_array((np.ones(len(tokens)), tokens, offsets), shape=(stop - first, size))
        matrix.sum_duplicates()
        return SparseRows.from_scipy(matrix)

    return scratch.stack((block(*span) for span in spans(ends, _BLOCK)), size, np.float64)


def scale_baskets(by_document: SparseRows, limit: int, max_items: int, scratch: Scratch) -> SparseRows:
    """Scale each row whose total is above `limit` down to that total, so that it adds at most `limit`**2.

    A row with over `max_items` distinct items is split at random into k rows. A pair then shares a row with
    probability 1 / k, and the rows are scaled up to keep its expected count.
    """
    rng = np.random.default_rng(0)

    def scale_block(start: int, stop: int) -> SparseRows:
        block = by_document.rows(start, stop)
        lengths = np.diff(block.offsets)
        split_counts = np.maximum(-(-lengths // max_items), 1)
        scales = limit / np.maximum(block.to_scipy().sum(axis=1), limit) * np.sqrt(split_counts)
        rows = np.repeat(split_counts.cumsum() - split_counts, lengths)
        for row in np.flatnonzero(split_counts > 1):
            rows[block.offsets[row] : block.offsets[row + 1]] += (
                rng.permutation(lengths[row]) % split_counts[row]
            )
        values, shape = block.values * scales.repeat(lengths), (split_counts.sum(), block.width)
        return SparseRows.from_scipy(csr_array((values, (rows, block.columns)), shape=shape))

    blocks = (scale_block(*span) for span in spans(by_document.offsets, _BLOCK))
    return scratch.stack(blocks, by_document.width, np.float64)


def count_items(
    by_document: SparseRows, by_word: SparseRows, wanted: np.ndarray, scratch: Scratch, workers: Workers
) -> SparseRows:
    """M M' with a zero diagonal, M being `by_word`. Rows not marked in `wanted` are left empty.

    A cell is dropped if it is negligible for both of its items, as most pairs of a scaled-down basket are.
    Those would otherwise outnumber all other cells. A cell of an unscaled document is never dropped.
    """
    lengths = np.diff(by_document.offsets)
    if lengths.max() > MAX_ITEM_WORDS:
        raise EmbedzooError(
            f"A document has {lengths.max():,} distinct words, and context='item' takes up to "
            f"{MAX_ITEM_WORDS:,}. Split it into shorter lines, or use context='window'."
        )
    size, right = by_word.shape[0], by_document.to_scipy()
    most_cells = np.minimum(np.diff(by_word.offsets) * lengths.max(), size)

    starts = by_word.offsets[:-1][np.diff(by_word.offsets) > 0]
    min_cells = np.zeros(size)
    min_cells[np.diff(by_word.offsets) > 0] = np.maximum.reduceat(by_word.values, starts)
    min_cells = _MIN_RELATIVE_CELL * np.minimum(min_cells, 1) ** 2

    def block(span: tuple[int, int]) -> SparseRows:
        product = by_word.rows(*span).to_scipy() @ right
        rows = np.repeat(np.arange(*span), np.diff(product.indptr))
        is_negligible = product.data < np.minimum(min_cells[rows], min_cells[product.indices])
        product.data[(rows == product.indices) | ~wanted[rows] | is_negligible] = 0
        product.eliminate_zeros()
        product.sort_indices()
        return SparseRows.from_scipy(product)

    jobs = spans(np.concatenate([[0], most_cells.cumsum()]), _BLOCK)
    return scratch.stack(workers.map(block, jobs), size, np.float64)
