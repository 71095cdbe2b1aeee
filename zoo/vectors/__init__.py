"""Trained vectors and what is asked of them. Nothing here imports torch."""
