"""The gradient engine: any loss formula, on any device, over any number of threads and ranks.

A step updates the rows of its tiles against the column vectors as they were before it and then, unless the
problem is symmetric, the columns against the rows. No two tiles of a step share a row, and every sample is a
function of the seed and the step. So no result depends on which thread runs which job, and a run can resume
from any step.
"""

import math
from functools import partial
from operator import call

import numpy as np
import torch
from torch import Tensor

from embedzoo.trainers.gradient.block_update import BlockUpdate, Job, Step
from embedzoo.trainers.gradient.compiled_loss import CompiledLoss, InvalidLossError
from embedzoo.trainers.gradient.dimensions import MAX_PRECONDITIONED_DIM
from embedzoo.trainers.gradient.fused.selection import select_backend
from embedzoo.trainers.gradient.learned import ParameterOptimizer
from embedzoo.trainers.gradient.minibatches import Minibatch
from embedzoo.trainers.gradient.penalty import compute_noise_levels, sum_noise_terms
from embedzoo.trainers.gradient.prior import Prior
from embedzoo.trainers.gradient.settings import Settings
from embedzoo.trainers.gradient.signs import choose_signs
from embedzoo.trainers.gradient.table import (
    EmbeddingTable,
    ProximalTerm,
    compute_preconditioner,
    draw_initial_vectors,
)
from embedzoo.trainers.gradient.tiled_axis import TiledAxis
from embedzoo.trainers.gradient.tiles import STEPS_PER_EPOCH, compute_steps_per_pass
from embedzoo.trainers.gradient.update_buffer import UpdateBuffer
from embedzoo.trainers.machine import Machine
from embedzoo.trainers.marginals import Marginals

_WARM_UP_FRACTION = 0.33
_MIN_VECTOR_NORM = 0.03  # shorter vectors change no score by more than 0.001


class Engine:
    def __init__(
        self,
        marginals: Marginals,
        settings: Settings,
        machine: Machine,
        initial_vectors: tuple[np.ndarray | None, np.ndarray | None] = (None, None),
        priors: tuple[Prior, Prior] | None = None,
        signs: np.ndarray | None = None,
    ) -> None:
        """`initial_vectors` is for the first rows and columns. The others, and NaN entries, start at random.

        `priors`, for the rows and for the columns, replace it. `signs` is the metric of the one-table model
        that they come from. Without it, the signs of a one-table model are chosen from the counts.
        """
        self._marginals, self._settings, self._machine = marginals, settings, machine
        self.step_count, self.step_index = settings.epochs * STEPS_PER_EPOCH, 0
        self.losses: list[float] = []
        self.loss = loss = CompiledLoss(settings, marginals, machine)
        has_signs = loss.is_symmetric and settings.one_table is not False and not settings.tied
        get_signs = machine.workers.submit(
            lambda: choose_signs(marginals, settings.dim, machine) if has_signs and signs is None else signs
        )
        if priors:
            initial_vectors = priors[0].means, priors[1].means
        table_inputs = [*zip(marginals.shape, initial_vectors, strict=True)][
            : 1 if has_signs or settings.tied else 2
        ]
        rng = np.random.default_rng(settings.seed)
        get_packed = machine.workers.submit(
            lambda: [draw_initial_vectors(size, settings.dim, vectors, rng) for size, vectors in table_inputs]
        )
        steps_per_pass = compute_steps_per_pass(marginals.cells)
        row_axis = column_axis = TiledAxis(
            marginals.rows, marginals.columns, steps_per_pass, settings, machine
        )
        if not marginals.symmetric:
            column_axis = TiledAxis(marginals.columns, marginals.rows, steps_per_pass, settings, machine)
        self.rows, self.columns = self._build_tables(get_packed(), priors)
        self.signs = machine.upload(np.array(get_signs(), np.float32)) if has_signs else None
        self.blocks = [BlockUpdate(row_axis, self.rows, self.columns, False, self.signs, loss, settings)]
        if not (self.rows is self.columns and loss.is_symmetric):
            self.blocks.append(BlockUpdate(column_axis, self.columns, self.rows, True, None, loss, settings))
        self.backends = [select_backend(block) for block in self.blocks]
        self._runners, self._proximal_terms = [], list[ProximalTerm]()
        for index, (block, backend) in enumerate(zip(self.blocks, self.backends, strict=True)):
            self._runners.append([backend.create_runner(tiles) for tiles in block.axis.steps])
            if priors:  # the proximal term includes the penalty
                noise_sums = backend.sum_noise_terms() if settings.penalty else sum_noise_terms(block)
                term = priors[index].build_proximal_term(block, marginals.rows.totals, noise_sums)
                self._proximal_terms.append(term)
            elif settings.penalty:
                block.penalties.add_(
                    compute_noise_levels(block, backend.sum_noise_terms()), alpha=settings.penalty
                )
        self._buffers = [UpdateBuffer(block.axis.steps, block.updated, machine) for block in self.blocks]
        is_preconditioned = not settings.coordinates and settings.dim <= MAX_PRECONDITIONED_DIM
        self._preconditioners = [
            self.rows.state.new_ones(settings.dim).diag() for _ in self.blocks if is_preconditioned
        ]
        self._parameter_optimizer = ParameterOptimizer(self.blocks[0], self.step_count)
        self._probes = [(Minibatch(row_axis, [tile]), weight) for tile, weight in row_axis.probes]
        self.first_loss = self._estimate_loss()
        # The size of a large change in this loss.
        self.loss_scale = abs(self.first_loss) + abs(self._estimate_loss(shift=1) - self.first_loss)

    def run_step(self) -> None:
        step_index = self.step_index
        progress = step_index / self.step_count
        lr_scale = min(1, (progress + 1 / self.step_count) / _WARM_UP_FRACTION) * (1 - progress)
        # Vectors rotate quickly at first, and a stale preconditioner then does harm.
        is_stale = step_index % (2 if progress < _WARM_UP_FRACTION / 2 else 8) == 0 and step_index > 0
        updates_parameters = self._parameter_optimizer.is_due(step_index)
        for index in range(len(self.blocks)):
            other_jobs: list[Job] = []
            if is_stale and self._preconditioners:
                other_jobs.append(partial(self._refresh_preconditioner, index))
            if updates_parameters and index == 0:
                other_jobs.append(partial(self._parameter_optimizer.estimate_gradients, step_index))
            self._update_block(index, lr_scale, other_jobs)
        if updates_parameters:
            self._parameter_optimizer.apply_gradients(lr_scale)
        self.step_index += 1
        if self.step_index % STEPS_PER_EPOCH == 0:
            self._end_epoch()

    def get_state(self) -> dict[str, Tensor]:
        """The live tensors that, with `step_index` and `losses`, are the whole state of a run."""
        tables = {"rows": self.rows} | ({} if self.columns is self.rows else {"columns": self.columns})
        mean_squares = self._parameter_optimizer.mean_squares
        return {
            **{name: table.packed for name, table in tables.items()},
            **{f"{name}-state": table.state for name, table in tables.items()},
            **{f"preconditioner-{index}": tensor for index, tensor in enumerate(self._preconditioners)},
            **{f"parameter-{name}": value for name, value in self.loss.parameters.items()},
            **{f"parameter-{name}-state": value for name, value in mean_squares.items()},
            **({} if self.signs is None else {"signs": self.signs}),
        }

    def _update_block(self, index: int, lr_scale: float, other_jobs: list[Job]) -> None:
        """`other_jobs` run beside the block's, and may read the tables."""
        runners, buffer = self._runners[index], self._buffers[index]
        pass_index, index_in_pass = divmod(self.step_index, len(runners))
        step = Step(
            pass_index + index * self.step_count,
            self._settings.learning_rate * lr_scale,
            self._preconditioners[index] if self._preconditioners else None,
            self._proximal_terms[index] if self._proximal_terms else None,
        )
        jobs = runners[index_in_pass].create_jobs(step, buffer.get_slot(index_in_pass))
        self._machine.device_workers.each(call, other_jobs + jobs)
        buffer.apply_updates(index_in_pass)

    def _refresh_preconditioner(self, index: int) -> None:
        """It takes effect in the next step: the jobs of this one hold the earlier tensor."""
        block = self.blocks[index]
        vectors = block.fixed.vectors[block.axis.frequent_columns]
        self._preconditioners[index] = compute_preconditioner(
            vectors if self.signs is None else vectors * self.signs
        )

    def _build_tables(
        self, packed: list[np.ndarray], priors: tuple[Prior, Prior] | None
    ) -> tuple[EmbeddingTable, EmbeddingTable]:
        """The tables of the rows and of the columns, which are one table if `packed` has one array."""
        settings, upload, biases = self._settings, self._machine.upload, [*self.loss.independent_biases]
        if settings.biases == "none":
            biases = [torch.zeros_like(each) for each in biases]
        if priors and settings.biases == "learned":
            biases = [each + upload(prior.offsets) for each, prior in zip(biases, priors, strict=True)]
        if len(packed) == 1:
            biases = [(biases[0] + biases[1]) / 2]
        tables = [
            EmbeddingTable.from_packed(upload(array), each, settings)
            for array, each in zip(packed, biases, strict=True)
        ]
        return tables[0], tables[-1]

    def _estimate_loss(self, shift: float = 0) -> float:
        """The loss per unit of count, estimated on the same few rows of each bucket every time."""
        losses = (self.blocks[0].estimate_loss(probe, shift=shift) * weight for probe, weight in self._probes)
        total = sum(losses, self.rows.state.new_zeros((), dtype=torch.float64))
        return float(self._machine.ranks.sum(total)) * self.loss.unit / self._marginals.total

    def _end_epoch(self) -> None:
        loss = self._estimate_loss()
        self.losses.append(loss)
        advice = f"in epoch {len(self.losses)}. Check the formula, or lower learning_rate."
        if not math.isfinite(loss + float(self.rows.state.sum() + self.columns.state.sum())):
            raise InvalidLossError(f"stopped being finite {advice}")
        change, is_last = (
            (loss - self.first_loss) / (self.loss_scale or 1),
            self.step_index == self.step_count,
        )
        # Early steps may overshoot; the last ones must not.
        if abs(change) > 1e6 or (is_last and not -100 < change < 1):
            raise InvalidLossError(f"blew up, from {self.first_loss:.3g} to {loss:.3g}, {advice}")
        if is_last:
            self._check_not_collapsed()

    def _check_not_collapsed(self) -> None:
        max_norm = float((self.rows.squares * (self.blocks[0].axis.totals > 0)).max().sqrt())
        if max_norm < _MIN_VECTOR_NORM:
            advice = (
                f"The penalty outweighs the loss: reduce it (penalty={self._settings.penalty:g})."
                if self._settings.penalty
                else "The biases alone fit these counts: check that the loss depends on the count."
            )
            raise InvalidLossError(
                f"let every vector collapse: the largest norm is {max_norm:.1g}, expected at least "
                f"{_MIN_VECTOR_NORM}. {advice}"
            )
