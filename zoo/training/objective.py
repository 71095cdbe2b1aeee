"""A method that is a loss formula on the gradient engine."""

__lazy_modules__ = [
    "torch",
    "embedzoo.trainers.gradient.cells",
    "embedzoo.trainers.gradient.compiled_loss",
    "embedzoo.trainers.gradient.engine",
    "embedzoo.trainers.gradient.learned",
    "embedzoo.trainers.gradient.settings",
    "embedzoo.trainers.marginals",
    "embedzoo.training.batch_problem",
    "embedzoo.training.contexts",
    "embedzoo.training.job",
]

import hashlib
import inspect
from copy import copy
from dataclasses import replace
from difflib import get_close_matches
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from embedzoo.base.errors import EmbedzooError
from embedzoo.base.options import option
from embedzoo.base.progress import progress_bar
from embedzoo.compute.heap import release_freed
from embedzoo.counts.cooccurrence import Cooccurrence
from embedzoo.trainers.gradient.cells import Cells
from embedzoo.trainers.gradient.compiled_loss import InvalidLossError
from embedzoo.trainers.gradient.dimensions import MAX_PRECONDITIONED_DIM, compute_width
from embedzoo.trainers.gradient.engine import Engine
from embedzoo.trainers.gradient.learned import Learned, parameter
from embedzoo.trainers.gradient.settings import Settings
from embedzoo.trainers.marginals import Marginals
from embedzoo.training.batch_problem import BatchProblem
from embedzoo.training.checkpoint import identify
from embedzoo.training.contexts import marginals_with_sides
from embedzoo.training.embedder import Embedder
from embedzoo.training.job import Job
from embedzoo.vectors.factors import Factor, Factors

_EPOCH_TOKENS = 12_500
_LARGE_CELLS_PER_DIMENSION = 250_000
_MIN_ONE_TABLE_DIM = 10  # with fewer dimensions, two tables find better neighbors
_SLIP = 0.9  # how alike a name must be to an option's to be taken for a misspelling


class Objective(Embedder):
    """Write `loss`. `prepare`, `start` and `finish` are optional, and any option's default may be changed."""

    takes_start = True
    presets = {"fast": {"epochs": 3, "thinning": 3}}
    graph_defaults = {"center": False, "penalty": 0}

    geometry: str = option("dot", "score by w.c or by -|w - c|^2 / 2", choices=("dot", "distance"))
    tied: bool = option(False, "use one vector and bias for a word and for it as a context")
    one_table: bool | None = option(
        None,
        "on symmetric counts, make a context vector the word vector times fixed signs, and fit the mean of "
        "the loss at (i, j) and (j, i); by default only if those are equal",
        kind=bool,
    )
    zero_cells: bool = option(True, "also fit the pairs that never occur")
    biases: str = option(
        "learned", "they start where totals alone explain the counts", choices=("learned", "fixed", "none")
    )
    add_contexts: bool = option(False, "return the sum of word and context vectors")
    rotate_contexts: bool = option(True, "before that sum, rotate the context vectors onto the word vectors")
    center: bool = option(True, "subtract the mean vector at the end")
    epochs: int | None = option(
        None,
        "of 16 steps each; by default from 2 on a tiny corpus to 10 on counts that are large for `dim`",
        kind=int,
        at_least=1,
    )
    learning_rate: float = option(5.0, "Adagrad's rate, as a length of step", above=0)
    penalty: float = option(0.8, "L2 penalty on a vector, in units of its gradient's noise", at_least=0)
    thinning: float = option(
        1.0, "subsample the cells below this multiple of their row's mean; 0 for none", at_least=0
    )
    zero_samples: float = option(2.5, "columns sampled for zero cells, for each observed cell", above=0)

    def __init_subclass__(cls) -> None:
        """Finds the slips that would otherwise train something else in silence."""
        super().__init_subclass__()
        for name, value in vars(cls).items():
            requires_grad = getattr(value, "requires_grad", False)  # first, so that torch stays unimported
            if requires_grad and isinstance(value, torch.nn.Parameter) and not isinstance(value, Learned):
                raise EmbedzooError(
                    f"{cls.name}.{name} would never be trained. Declare it with ez.parameter."
                )
            is_constant = name not in cls.declared and isinstance(value, bool | int | float | str)
            if is_constant and (close := get_close_matches(name, Objective.declared, 1, _SLIP)):
                raise EmbedzooError(
                    f"{cls.name} sets {name}, which is no option. Did you mean {close[0]}? If not, give it a "
                    "type, to make it an option of its own."
                )

    def loss(self, cells: Cells) -> Tensor:
        """The loss of each cell, from that cell alone, in plain torch."""
        raise EmbedzooError(f"{self.name} must define loss(self, cells).")

    def prepare(self, row_totals: np.ndarray, column_totals: np.ndarray) -> None:
        """Called once before training, to work out any constants that `loss` needs."""

    def start(self, counts: Cooccurrence, job: Job) -> ArrayLike | Tensor | None:
        """Vectors to start from, (words, dim), or None for small random ones."""
        return None

    def finish(self, vectors: Tensor) -> Tensor:
        """The trained vectors, (words, dim), in a space where cosine or L2 ranks them as the loss does."""
        return vectors

    def parameters(self) -> dict[str, Tensor]:
        """The attributes that `ez.parameter` made."""
        return dict(inspect.getmembers_static(self, lambda value: isinstance(value, Learned)))

    def _bound_loss(self, cells: Cells) -> Tensor:
        """`loss` with the engine's values of the parameters. It runs on a copy, since threads share self."""
        if not cells.parameters:
            return self.loss(cells)
        bound = copy(self)
        vars(bound).update(cells.parameters)
        return bound.loss(cells)

    def memory_needed(self, shape: tuple[int, int]) -> float:
        rows = shape[0] if self.tied else sum(shape)
        # The tables, a copy of one at the start and the end, and each word's share of the samplers.
        tables = 4 * compute_width(self.dim) * (rows + shape[0]) + 300 * rows
        # The dim x dim matrices of the rotation, in double precision, or of the preconditioner.
        rotates = self.add_contexts and self.rotate_contexts
        return tables + (
            64 * self.dim**2 if rotates else 32 * self.dim**2 * (self.dim <= MAX_PRECONDITIONED_DIM)
        )

    def embed(self, counts: Cooccurrence, job: Job) -> Tensor:
        if counts.contexts is not None and (self.tied or self.add_contexts):
            raise EmbedzooError(
                f"These counts' columns are not their words, so {self.name} needs tied=False and "
                "add_contexts=False."
            )
        marginals = marginals_with_sides(counts, self.sides, job)
        batch = BatchProblem.from_batch(marginals, job.priors, job.machine) if job.priors else None
        marginals, priors = (batch.marginals, batch.priors) if batch else (marginals, None)
        self.prepare(marginals.rows.totals, marginals.columns.totals)
        self.epochs = self.epochs or self._choose_epochs(counts, marginals)
        start = self._starting_vectors(counts, job)
        # A subclass may have declared one of these again, or set it in prepare.
        for name, declared in Objective.declared.items():
            declared.checked(name, getattr(self, name))
        settings = Settings(
            loss=self._bound_loss,
            parameters=self.parameters() | {name: parameter(value) for name, value in job.parameters.items()},
            dim=self.dim,
            seed=self.seed,
            distance=self.geometry == "distance",
            tied=self.tied,
            one_table=self._resolve_one_table(counts, job, start),
            zero_cells=self.zero_cells,
            biases=self.biases,
            epochs=self.epochs,
            learning_rate=self.learning_rate,
            penalty=self.penalty,
            cell_subsampling=self.thinning,
            zero_samples=self.zero_samples,
            coordinates=counts.coordinates,
        )
        try:
            initial_vectors = start, start if counts.contexts is None else None
            engine = Engine(marginals, settings, job.machine, initial_vectors, priors, job.signs)
            release_freed()
            self._run(engine, job, counts, marginals)
            release_freed()
        except InvalidLossError as error:
            raise EmbedzooError(f"The loss of {self.name} {error}") from error
        job.record["losses"] = engine.losses
        job.record["backend"] = engine.backends[0].name
        if learned := engine.loss.parameters:
            job.record["parameters"] = {name: value.tolist() for name, value in learned.items()}
            vars(self).update({name: parameter(value) for name, value in job.record["parameters"].items()})
        factors = self._factors(engine, marginals, counts)
        if batch and self.biases == "learned":
            factors = batch.correct_factors(factors)
        job.factors = factors.split(counts.words)
        return self.word_vectors(job.factors)

    def _resolve_one_table(self, counts: Cooccurrence, job: Job, start: np.ndarray | None) -> bool | None:
        if job.priors:
            return job.signs is not None
        if self.dim < _MIN_ONE_TABLE_DIM and "one_table" not in vars(self):
            return False
        # Given vectors and coordinates have no negative dimensions, and w + c would cancel them.
        needs_two = (
            start is not None or counts.coordinates or (self.add_contexts and not self.rotate_contexts)
        )
        return False if needs_two else self.one_table

    def _choose_epochs(self, counts: Cooccurrence, marginals: Marginals) -> int:
        """With few tokens, or few cells for each dimension, noise sets the limit and more gain nothing."""
        if marginals.cells > _LARGE_CELLS_PER_DIMENSION * max(self.dim, 100):
            return 10
        if counts.frequencies is None or counts.coordinates or self.parameters():
            return 8
        return int(np.clip(counts.frequencies.sum() // _EPOCH_TOKENS, 2, 8))

    def _starting_vectors(self, counts: Cooccurrence, job: Job) -> np.ndarray | None:
        shape = len(counts.words), self.dim
        if job.start is None:
            own = self.start(counts, job)
            vectors = (
                None if own is None else np.asarray(own.detach().cpu() if isinstance(own, Tensor) else own)
            )
            if vectors is not None and vectors.shape != shape:
                raise EmbedzooError(f"{self.name}.start must return {shape} numbers, not {vectors.shape}.")
            return vectors
        rows = np.array([job.start.index.get(word, -1) for word in counts.words])
        if rows.max() < 0:
            raise EmbedzooError("The model to start from has none of these words.")
        return np.where(rows[:, None] >= 0, job.start.matrix[rows], np.float32("nan"))

    def _run(self, engine: Engine, job: Job, counts: Cooccurrence, marginals: Marginals) -> None:
        ranks = job.machine.ranks

        @cache
        def describe_job() -> dict[str, Any]:
            """It reads every cell, so it runs only if a checkpoint is read or written."""
            start = job.start and (job.start.words, hashlib.sha256(job.start.matrix.tobytes()).hexdigest())
            inputs = {"counts": marginals.digest(job.machine), "start": identify(start), "ranks": ranks.size}
            return {"method": self.name, **counts.preprocessing, **self.options, **inputs}

        if job.checkpoint:
            if ranks.size > 1:  # every rank takes part in the digest
                describe_job()
            job.checkpoint.restore(engine, describe_job, ranks)
        with progress_bar(self.name, engine.step_count, initial=engine.step_index, unit="step") as bar:
            while engine.step_index < engine.step_count:
                engine.run_step()
                if job.checkpoint and ranks.rank == 0:
                    job.checkpoint.save_if_due(engine, describe_job)
                bar.update()

    def _factors(self, engine: Engine, marginals: Marginals, counts: Cooccurrence) -> Factors:
        """On the CPU these are views of the engine's tables, so they take no more memory."""
        tables, sides = (engine.rows, engine.columns), (marginals.rows, marginals.columns)
        words, contexts = (
            Factor(table.vectors.cpu().numpy(), table.biases.cpu().numpy(), start.cpu().numpy(), side.totals)
            for table, start, side in zip(tables, engine.loss.independent_biases, sides, strict=True)
        )
        labels = None if counts.contexts is None else list(counts.contexts)
        own_geometry = not engine.loss.reads_only_score
        distance = self.geometry == "distance"
        signs = None if engine.signs is None else engine.signs.cpu().numpy()
        if signs is not None:
            contexts = replace(contexts, vectors=words.vectors[:] * signs)
        return Factors(words, contexts, distance, self.tied, labels, own_geometry, signs=signs)

    def word_vectors(self, factors: Factors) -> Tensor:
        """What is returned of the fitted tables."""
        seen = factors.words.totals > 0
        vectors = torch.from_numpy(factors.words.vectors[:].copy())
        if self.tied:
            seen |= factors.contexts.totals > 0
        elif self.add_contexts and factors.signs is not None:  # the rotation is the signs
            vectors *= 2
        elif self.add_contexts:
            contexts = torch.from_numpy(factors.contexts.vectors[:])
            vectors += _turned_onto(contexts, vectors) if self.rotate_contexts else contexts
        vectors = torch.as_tensor(self.finish(vectors), dtype=torch.float32, device="cpu").detach()
        # A word with no cells has learned nothing; zero says so, where a random vector would find neighbours.
        mask = torch.from_numpy(seen[:, None])
        vectors *= mask
        if self.center:
            vectors -= vectors.sum(0) / int(seen.sum())
            vectors *= mask
        return vectors


def _turned_onto(contexts: Tensor, words: Tensor) -> Tensor:
    """Orthogonal Procrustes. Where like words avoid each other, c is about -w and w + c would cancel."""
    left, _, right = torch.linalg.svd((contexts.T @ words).double())
    return contexts @ (left @ right).float()
