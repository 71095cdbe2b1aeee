"""A count matrix seen from both sides, with its totals over all ranks."""

import hashlib
from dataclasses import dataclass

import numpy as np

from embedzoo.compute.passes import map_row_ranges, row_checksums, row_totals, transposed
from embedzoo.compute.sparse import SparseRows
from embedzoo.trainers.machine import Machine


@dataclass(frozen=True)
class Side:
    """The matrix or its transpose. Only the rows that this rank owns need to be filled."""

    parts: tuple[SparseRows, ...]  # of one shape, with no cell in common; apart, so that none is copied
    totals: np.ndarray  # of each row
    lengths: np.ndarray  # observed cells in each row

    @classmethod
    def of(cls, parts: tuple[SparseRows, ...], machine: Machine) -> "Side":
        owned = machine.ranks.owned(parts[0].shape[0])
        totals = sum(map_row_ranges(row_totals, part, machine.workers) for part in parts)
        lengths = sum(np.diff(part.offsets) for part in parts)
        return cls(parts, machine.ranks.sum_array(owned * totals), machine.ranks.sum_array(owned * lengths))


@dataclass(frozen=True)
class Marginals:
    rows: Side
    columns: Side

    @classmethod
    def of(cls, parts: tuple[SparseRows, ...], symmetric: bool, machine: Machine) -> "Marginals":
        rows = Side.of(parts, machine)
        if symmetric:
            return cls(rows, rows)
        return cls(rows, Side.of(tuple(transposed(part, machine.scratch) for part in parts), machine))

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows.parts[0].shape

    @property
    def symmetric(self) -> bool:
        return self.rows is self.columns

    @property
    def total(self) -> float:
        return float(self.rows.totals.sum())

    @property
    def cells(self) -> int:
        return int(self.rows.lengths.sum())

    def digest(self, machine: Machine) -> str:
        """Differs between any two matrices, and not with how ranks share one."""
        checksums = sum(map_row_ranges(row_checksums, part, machine.workers) for part in self.rows.parts)
        checksums = machine.ranks.owned(self.shape[0]) * checksums
        return hashlib.sha256(machine.ranks.sum_array(checksums).tobytes()).hexdigest()
