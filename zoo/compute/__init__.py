"""Sparse rows, scratch arrays, threads and Numba helpers. Nothing here imports torch."""
