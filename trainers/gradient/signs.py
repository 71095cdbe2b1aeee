"""The metric of a one-table model, in which a context vector is the word vector times fixed signs.

A symmetric score matrix is W diag(signs) W^T, with one negative sign for each negative eigenvalue. These are
the directions in which related words avoid each other, as words that alternate in a sequence do.
"""

import numpy as np
import torch

from embedzoo.compute.kernels import kernel
from embedzoo.trainers.machine import Machine
from embedzoo.trainers.marginals import Marginals

_MAX_WORD_COUNT = 1500
_MAX_RANK = 128
_ITERATION_COUNT = 4
# Positional contexts form a bipartite block, whose eigenvalues come in pairs of opposite sign. In sparse
# counts the noise, whose large eigenvalues are positive, would otherwise hide the negative ones.
_MIN_POSITIONAL_FRACTION = 0.2


def choose_signs(marginals: Marginals, dim: int, machine: Machine) -> np.ndarray:
    """Return `dim` signs, the negative ones last.

    They follow the largest eigenvalues, by magnitude, of log(1 + count / expected count) among the most
    frequent words, centered along both axes. Above `_MAX_RANK` dimensions their proportion is kept.
    """
    totals = marginals.rows.totals
    words = np.argsort(-totals, kind="stable")[: min(_MAX_WORD_COUNT, np.count_nonzero(totals))]
    indices = np.full(len(totals), -1, np.int32)
    indices[words] = np.arange(len(words))
    counts = np.zeros((len(words), len(words)), np.float32)
    local_words = words[machine.ranks.owned(len(totals))[words]]
    for csr in marginals.rows.parts:
        _copy_submatrix(csr.offsets, csr.columns, csr.values, local_words, indices, counts)
    scales = torch.from_numpy((marginals.total**0.5 / totals[words]).astype(np.float32))
    scores = torch.from_numpy(machine.ranks.sum_array(counts)).mul_(scales).mul_(scales[:, None]).log1p_()
    scores -= scores.mean(0)
    scores -= scores.mean(1, keepdim=True)
    rank = min(dim, _MAX_RANK, len(words))
    basis = torch.from_numpy(np.random.default_rng(0).standard_normal((len(words), rank + 16), np.float32))
    for _ in range(_ITERATION_COUNT):
        basis = torch.linalg.qr(scores @ basis).Q
    eigenvalues = torch.linalg.eigvalsh((basis.T @ (scores @ basis)).double())
    largest = eigenvalues[eigenvalues.abs().argsort(descending=True)[:rank]]
    negative_count = machine.ranks.gather(round(int((largest < 0).sum()) * dim / rank))[0]
    if len(marginals.rows.parts) > 1:
        negative_count = max(negative_count, round(_MIN_POSITIONAL_FRACTION * dim))
    return np.where(np.arange(dim) < dim - negative_count, 1, -1).astype(np.float32)


@kernel
def _copy_submatrix(
    offsets: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
    indices: np.ndarray,
    output: np.ndarray,
) -> None:
    """Write each cell (i, j) of `rows` to output[indices[i], indices[j]], unless an index is negative."""
    for row in rows:
        for cell in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            index = indices[np.uint32(columns[cell])]
            if index >= 0:
                output[indices[row], index] = values[cell]
