import numpy as np
import pytest

import embedzoo as ez
from embedzoo.vectors.factors import Factor, Factors


@pytest.fixture(scope="session")
def made_up_model():
    """Makes a model with random factors, as if it had been trained on windows of text."""

    def make(size=300, dim=16, distance=False, tied=False, labels=None):
        rng = np.random.default_rng(0)

        def factor(rows, vectors=None):
            vectors = rng.normal(0, 0.4, (rows, dim)).astype(np.float32) if vectors is None else vectors
            numbers = rng.normal(size=rows), rng.normal(size=rows), rng.uniform(1, 99, rows)
            return Factor(vectors, *np.float32(numbers))

        words = factor(size)
        contexts = factor(len(labels) if labels else size, words.vectors if tied else None)
        return ez.Vectors(
            [f"w{row}" for row in range(size)],
            words.vectors * rng.lognormal(0, 1, (size, 1)),
            10 * np.arange(size, 0, -1),
            {"counts": {"options": {"context": "window"}, "tokenizer": ez.Tokenizer().to_record()}},
            context_map=rng.normal(size=(dim, dim)).astype(np.float32),
            factors=Factors(words, contexts, distance, tied, labels),
            rare_words=np.array([[7], [2]], np.uint32),
        )

    return make
