"""The parameters of one axis of the matrix, and the torch form of the optimizer."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from embedzoo.compute import simd
from embedzoo.trainers.gradient.compiled_loss import INIT_NORM
from embedzoo.trainers.gradient.dimensions import compute_width
from embedzoo.trainers.gradient.settings import Settings
from embedzoo.trainers.machine import Machine

_TINY = 1e-30


class ProximalTerm(NamedTuple):
    """A penalty of strength / 2 * |vector - mean|^2 on each row."""

    means: Tensor  # (rows, dim)
    strengths: Tensor  # (rows,)


@dataclass(frozen=True)
class EmbeddingTable:
    """The vectors, biases and optimizer state of some rows, or of all.

    A row of `packed` is [vector, offset, 1, padding]. The offset is the bias, minus |vector|^2 / 2 under
    distance geometry. With the offset and the 1 swapped in one row, its dot product with another is their
    score under either geometry, and the same products give the bias's gradient.
    """

    packed: Tensor  # (rows, width)
    state: Tensor  # (rows, 4): bias, |vector|^2, and Adagrad's accumulators for the vector and the bias
    dim: int

    @classmethod
    def initialize(
        cls,
        initial_vectors: np.ndarray | None,
        biases: Tensor,
        rng: np.random.Generator,
        settings: Settings,
        machine: Machine,
    ) -> "EmbeddingTable":
        """`initial_vectors` is for the first rows. The other rows, and NaN entries, start at random."""
        row_count, dim = len(biases), settings.dim
        packed = rng.random(dtype=np.float32, out=simd.aligned_zeros(row_count, compute_width(dim)))
        packed -= 0.5
        packed *= np.float32(INIT_NORM * (12 / dim) ** 0.5) * (np.arange(packed.shape[1]) < dim)
        if initial_vectors is not None:
            np.copyto(packed[: len(initial_vectors), :dim], initial_vectors, where=~np.isnan(initial_vectors))
        table = cls(machine.upload(packed), biases.new_full((row_count, 4), _TINY), dim)
        table._update_squares()
        table.biases.copy_(biases + table.squares / 2 if settings.holds_offset else biases)
        table.packed[:, dim + 1] = 1
        table._update_offsets(settings)
        return table

    @property
    def vectors(self) -> Tensor:
        return self.packed[:, : self.dim]

    @property
    def biases(self) -> Tensor:
        return self.state[:, 0]

    @property
    def squares(self) -> Tensor:
        return self.state[:, 1]

    def __getitem__(self, rows: slice) -> "EmbeddingTable":
        return EmbeddingTable(self.packed[rows], self.state[rows], self.dim)

    def allocate_like(self, row_count: int) -> "EmbeddingTable":
        packed, state = (each.new_empty(row_count, each.shape[1]) for each in (self.packed, self.state))
        return EmbeddingTable(packed, state, self.dim)

    def build_queries(self, signs: Tensor | None) -> Tensor:
        """Rows whose dot product with a packed vector is a score."""
        queries = self.packed.clone()
        if signs is not None:
            queries[:, : self.dim].mul_(signs)
        queries[:, self.dim + 1] = self.packed[:, self.dim]
        queries[:, self.dim] = 1
        return queries

    def gather_rows(self, rows: Tensor, output: "EmbeddingTable | None" = None) -> "EmbeddingTable":
        packed = torch.index_select(self.packed, 0, rows, out=output.packed if output else None)
        state = torch.index_select(self.state, 0, rows, out=output.state if output else None)
        return EmbeddingTable(packed, state, self.dim)

    def apply_gradient(
        self,
        by_vector: Tensor,
        by_bias: Tensor,
        learning_rate: float,
        preconditioner: Tensor | None,
        settings: Settings,
        proximal_term: ProximalTerm | None = None,
    ) -> None:
        """Take an Adagrad step in place, with one accumulator for each vector and one for each bias."""
        vectors, (biases, squares, vector_accumulators, bias_accumulators) = (
            self.vectors,
            self.state.unbind(1),
        )
        if settings.holds_offset:
            by_vector = torch.addcmul(by_vector, vectors, by_bias[:, None])
        if preconditioner is not None:
            by_vector = by_vector @ preconditioner
        norms = torch.linalg.vector_norm(by_vector, dim=1)
        scales = vector_accumulators.addcmul_(norms, norms).rsqrt().mul_(learning_rate)
        scales = torch.minimum(scales, settings.max_step_norm / norms)
        vectors.addcmul_(by_vector, scales[:, None], value=-1)
        if proximal_term:  # an implicit step, which cannot overshoot at any strength
            vectors.lerp_(proximal_term.means, (1 - 1 / (1 + scales * proximal_term.strengths))[:, None])
        self._update_squares()
        if settings.holds_offset:
            torch.add(self.packed[:, self.dim], squares, alpha=0.5, out=biases)
        if settings.bias_rate:
            bias_accumulators.addcmul_(by_bias, by_bias)
            biases.addcdiv_(by_bias, bias_accumulators.sqrt(), value=-learning_rate * settings.bias_rate)
        self._update_offsets(settings)

    def _update_squares(self) -> None:
        torch.square(torch.linalg.vector_norm(self.vectors, dim=1), out=self.squares)

    def _update_offsets(self, settings: Settings) -> None:
        self.packed[:, self.dim] = (
            self.biases.sub(self.squares, alpha=0.5) if settings.distance else self.biases
        )


def compute_preconditioner(column_vectors: Tensor) -> Tensor:
    """A (dim, dim) matrix that lengthens steps in the directions in which `column_vectors` are still short.

    It is the inverse square root of their covariance, by Newton-Schulz iteration, which needs no GPU
    synchronization.
    """
    covariance = column_vectors.T @ column_vectors
    identity = column_vectors.new_ones(column_vectors.shape[1]).diag()
    covariance = covariance / (covariance.diagonal().mean() + _TINY) + 0.05 * identity
    norm = torch.linalg.matrix_norm(covariance)
    root, inverse_root, target = covariance / norm, identity, 1.5 * identity
    for _ in range(9):
        correction = torch.addmm(target, inverse_root, root, alpha=-0.5)
        root, inverse_root = root @ correction, correction @ inverse_root
    return inverse_root / norm.sqrt()
