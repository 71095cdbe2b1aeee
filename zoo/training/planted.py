"""Made-up corpora with known classes of words, in the shapes that real data takes."""

from dataclasses import dataclass, replace

import numpy as np

from embedzoo.counts.cooccurrence import Cooccurrence
from embedzoo.training.plan import Plan
from embedzoo.vectors.vectors import Vectors

_STRAY = 0.2  # share of tokens from a class drawn at random
_ASKED = 400
_NEIGHBORS = 3


@dataclass(frozen=True)
class Shape:
    """Words are the integers below `types`, and a word's class is its remainder by `classes`.

    A document keeps to one class, as to a topic, or with `cycle` goes through the classes in turn, as a log
    goes through states. Within a class, the nth word's share falls as n ** -`zipf`.
    """

    types: int
    classes: int
    tokens: int
    length: int  # of a document
    zipf: float = 0
    cycle: bool = False
    scale: float = 1  # of the counts

    def documents(self, seed: int = 0) -> list[list[int]]:
        random, size = np.random.default_rng(seed), (self.tokens // self.length, self.length)
        strays = random.integers(self.classes, size=size) * (random.random(size) < _STRAY)
        steps = (strays + 1).cumsum(axis=1) if self.cycle else strays
        classes = (random.integers(self.classes, size=(size[0], 1)) + steps) % self.classes
        shares = np.arange(1.0, self.types // self.classes + 1) ** -self.zipf
        return (random.choice(len(shares), size, p=shares / shares.sum()) * self.classes + classes).tolist()

    def counts(self, plan: Plan, seed: int = 0) -> Cooccurrence:
        counts = plan.count(self.documents(seed))
        sparse, bigrams = (
            m and replace(m, values=m.values * self.scale) for m in (counts.sparse, counts.bigrams)
        )
        return replace(counts, sparse=sparse, bigrams=bigrams)  # type: ignore[arg-type]

    def found(self, vectors: Vectors) -> float:
        """The share of nearest neighbours in their word's class, for words of every frequency."""
        asked = vectors.words[:: 1 + len(vectors) // _ASKED]
        nearest = vectors.most_similar_batch(asked, _NEIGHBORS)
        pairs = ((word, other) for word, others in zip(asked, nearest, strict=True) for other, _ in others)
        return (
            sum((int(word) - int(other)) % self.classes == 0 for word, other in pairs)
            / len(asked)
            / _NEIGHBORS
        )
