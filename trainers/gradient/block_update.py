"""The torch form of a step: the gradient for a minibatch's rows, with the column vectors held fixed.

It is the reference for the generated kernels in `fused`. Shapes: a minibatch has `rows` rows, `cells`
observed cells and `samples` sampled columns. In a tile batch, each of `tiles` blocks of `height` rows meets
`size` of those columns. A packed vector has `width` numbers.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from embedzoo.trainers.devices import csr_tensor
from embedzoo.trainers.gradient.compiled_loss import CompiledLoss, get_axis_names
from embedzoo.trainers.gradient.derivative import Inputs, LossDerivative
from embedzoo.trainers.gradient.fields import Fields, gather_inputs, join_inputs
from embedzoo.trainers.gradient.minibatches import Minibatch, ObservedCells, TileBatch, group_tiles
from embedzoo.trainers.gradient.settings import Settings
from embedzoo.trainers.gradient.table import EmbeddingTable, ProximalTerm
from embedzoo.trainers.gradient.tiled_axis import TiledAxis
from embedzoo.trainers.gradient.tiles import Tile

Job = Callable[[], None]


class Step(NamedTuple):
    """What varies from one step to the next."""

    sample_index: int  # selects the subsampled cells and the sampled columns
    learning_rate: float
    preconditioner: Tensor | None
    proximal_term: ProximalTerm | None


class StepRunner(Protocol):
    """Updates the rows of some consecutive tiles."""

    def create_jobs(self, step: Step, output: EmbeddingTable) -> list[Job]:
        """Jobs that write the new rows to `output`, in tile order. They may run in any order, or at once."""


class GradientSums(NamedTuple):
    """Weighted sums over the cells of each row."""

    vectors: Tensor  # (rows, width): of the score's gradient times the packed column vector
    scalars: dict[str, Tensor]  # (rows,): of the gradients by the other variables that the loss reads


@dataclass(frozen=True)
class _Operands:
    observed: ObservedCells
    queries: Tensor  # (rows, width)
    row_inputs: Inputs  # (rows,)
    column_inputs: Inputs  # of every column


class BlockUpdate:
    """Updates the table `updated`, whose rows are those of `axis`, against the table `fixed`.

    `is_transposed` says that they are the matrix's columns.
    """

    def __init__(
        self,
        axis: TiledAxis,
        updated: EmbeddingTable,
        fixed: EmbeddingTable,
        is_transposed: bool,
        signs: Tensor | None,
        loss: CompiledLoss,
        settings: Settings,
    ) -> None:
        """With `signs`, (dim,), a column's vector is its row of `fixed` times the signs."""
        self.axis, self.updated, self.fixed, self.is_transposed = axis, updated, fixed, is_transposed
        self.signs, self.loss, self.settings, self.machine = signs, loss, settings, axis.machine
        self.penalties = torch.zeros_like(axis.totals)
        self.gradient_fields = Fields(
            axis, is_transposed, [each for each in (loss.observed, loss.zero) if each]
        )
        self._value_fields = Fields(axis, is_transposed)
        # The gradient by the other squared norm belongs to the other axis's update.
        self.variables = ("score", "bias", f"{get_axis_names(is_transposed)[0]}_square")

    def sum_gradients(self, minibatch: Minibatch, sample_index: int, rows: EmbeddingTable) -> GradientSums:
        operands = self._read_operands(minibatch, sample_index, rows, self.gradient_fields)
        sums = self._sum_observed(operands)
        if zero := self.loss.zero:
            for batch, cells, vectors, weights in self._iter_zero_cells(minibatch, sample_index, operands):
                gradients = zero(cells)
                sums.vectors[batch.rows].add_((gradients["score"] @ (vectors * weights)).flatten(0, 1))
                for name in gradients.keys() & sums.scalars.keys():
                    sums.scalars[name][batch.rows].add_((gradients[name] @ weights).flatten())
        return sums

    def compute_gradient(
        self, minibatch: Minibatch, rows: EmbeddingTable, sums: GradientSums
    ) -> tuple[Tensor, Tensor]:
        """An unbiased estimate of the minibatch's part of the gradient: (rows, dim) and, by bias, (rows,)."""
        by_score = sums.vectors[:, rows.dim + 1]  # the packed vectors hold 1 there
        by_bias, by_square = map(sums.scalars.get, self.variables[1:])
        decay = self.penalties.index_select(0, minibatch.rows).mul_(minibatch.fractions)
        decay = decay - by_score if self.settings.distance else decay
        decay = decay if by_square is None else decay + 2 * by_square
        by_vector = sums.vectors[:, : rows.dim]
        if self.signs is not None:
            by_vector.mul_(self.signs)
        by_vector.addcmul_(rows.vectors, decay[:, None])
        return by_vector, by_score if by_bias is None else by_score + by_bias

    def estimate_loss(
        self, minibatch: Minibatch, sample_index: int = 0, shift: float = 0, parameters: Inputs | None = None
    ) -> Tensor:
        """An unbiased estimate of the minibatch's loss, without the penalty. `shift` raises every score."""
        rows = self.updated.gather_rows(minibatch.rows)
        operands = self._read_operands(minibatch, sample_index, rows, self._value_fields)
        terms = list(self._iter_observed_terms(operands))
        if zero := self.loss.zero:
            zero_cells = self._iter_zero_cells(minibatch, sample_index, operands)
            terms += [(zero, cells, weights.mT) for _, cells, _, weights in zero_cells]
        sums = []
        for component, cells, weights in terms:
            if shift:
                cells = {**cells, "score": cells["score"] + shift, "bias": cells["bias"] + shift}
            sums.append((component.value(cells, parameters) * weights).sum(dtype=torch.float64))
        return torch.stack(sums).sum()

    def _read_operands(
        self, minibatch: Minibatch, sample_index: int, rows: EmbeddingTable, fields: Fields
    ) -> _Operands:
        return _Operands(
            minibatch.read_observed(sample_index),
            rows.build_queries(self.signs),
            fields.get_row_inputs(rows.biases, rows.squares, minibatch.rows),
            fields.get_column_inputs(self.fixed.biases, self.fixed.squares),
        )

    def _iter_observed_terms(self, operands: _Operands) -> Iterator[tuple[LossDerivative, Inputs, Tensor]]:
        """The components of the loss at the observed cells, with the cells and their weights, (cells,)."""
        observed, queries, table = operands.observed, operands.queries, self.fixed.packed
        zeros = torch.zeros_like(observed.counts)
        pattern = csr_tensor(observed.offsets, observed.columns, zeros, (len(queries), len(table)))
        cells = gather_inputs(operands.row_inputs, operands.column_inputs, observed)
        cells["score"] = torch.sparse.sampled_addmm(pattern, queries, table.T, beta=0).values()
        yield self.loss.observed, cells, observed.weights
        if self.loss.zero and observed.corrections is not None:
            yield self.loss.zero, cells, observed.corrections

    def _sum_observed(self, operands: _Operands) -> GradientSums:
        observed, gradients = operands.observed, dict[str, Tensor]()
        for component, cells, weights in self._iter_observed_terms(operands):
            for name, gradient in component(cells).items():
                if name in gradients:
                    gradients[name].addcmul_(gradient, weights)
                elif name in self.variables:
                    gradients[name] = gradient * weights
        vectors = embedding_bag(
            observed.columns,
            self.fixed.packed,
            observed.offsets,
            mode="sum",
            per_sample_weights=gradients.pop("score"),
            include_last_offset=True,
        )
        return GradientSums(vectors, {name: observed.sum_rows(each) for name, each in gradients.items()})

    def _iter_zero_cells(
        self, minibatch: Minibatch, sample_index: int, operands: _Operands
    ) -> Iterator[tuple[TileBatch, Inputs, Tensor, Tensor]]:
        """For each tile batch: its cells, (tiles, height, size), its columns' packed vectors,
        (tiles, size, width), and their weights, (tiles, size, 1).
        """
        assert minibatch.grid
        columns, weights = minibatch.sample_columns(sample_index)
        packed, width = self.fixed.packed.index_select(0, columns), operands.queries.shape[1]
        column_inputs = {
            name: values.index_select(0, columns) for name, values in operands.column_inputs.items()
        }
        for batch in minibatch.grid.batches:
            tile_count, rows, samples = batch
            vectors = packed[samples].view(tile_count, -1, width)
            cells = join_inputs(
                {name: values[rows].view(tile_count, -1, 1) for name, values in operands.row_inputs.items()},
                {name: values[samples].view(tile_count, 1, -1) for name, values in column_inputs.items()},
            )
            cells["score"] = operands.queries[rows].view(tile_count, -1, width) @ vectors.mT
            yield batch, cells, vectors, weights[samples].view(tile_count, -1, 1)


class MinibatchRunner:
    """A `StepRunner` whose optimizer is torch. `sum_gradients` replaces that method of `block`."""

    def __init__(
        self,
        block: BlockUpdate,
        tiles: Sequence[Tile],
        sum_gradients: Callable[[Minibatch, int, EmbeddingTable], GradientSums] | None = None,
    ) -> None:
        self._block, self._sum_gradients = block, sum_gradients or block.sum_gradients
        groups = group_tiles(block.axis, tiles, block.settings.dim)
        self.minibatches = [Minibatch(block.axis, group) for group in groups]

    def create_jobs(self, step: Step, output: EmbeddingTable) -> list[Job]:
        return [partial(self._update_rows, minibatch, step, output) for minibatch in self.minibatches]

    def _update_rows(self, minibatch: Minibatch, step: Step, output: EmbeddingTable) -> None:
        block, start = self._block, minibatch.first_row - self.minibatches[0].first_row
        rows = block.updated.gather_rows(minibatch.rows, output[start : start + len(minibatch.rows)])
        sums = self._sum_gradients(minibatch, step.sample_index, rows)
        proximal_term = None
        if step.proximal_term:
            means, strengths = (each.index_select(0, minibatch.rows) for each in step.proximal_term)
            proximal_term = ProximalTerm(means, strengths * minibatch.fractions)
        gradient = block.compute_gradient(minibatch, rows, sums)
        rows.apply_gradient(*gradient, step.learning_rate, step.preconditioner, block.settings, proximal_term)
