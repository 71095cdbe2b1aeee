"""Sparse matrices in, tensors out: the gradient engine, the truncated SVD and what they run on."""
