"""Sizes that follow from `dim`. Estimating a model's memory needs them before torch is imported."""

from embedzoo.compute import simd

MAX_PRECONDITIONED_DIM = 1024  # the preconditioner's cost grows with the cube of `dim`


def compute_width(dim: int) -> int:
    """The length of a packed row: a whole number of SIMD vectors."""
    return -(-(dim + 2) // simd.LANES) * simd.LANES
