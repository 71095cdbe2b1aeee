"""Kernels that fuse a step's operations, around a derivative that is generated from the loss's trace."""
