"""Agreement with people's ratings of how alike two words are."""

from collections.abc import Iterator

import numpy as np

from embedzoo.base.errors import EmbedzooError
from embedzoo.base.options import option
from embedzoo.benchmarks.tasks.base import Measure, Task
from embedzoo.benchmarks.tasks.tables import QuestionFile
from embedzoo.benchmarks.vocabulary import fold
from embedzoo.files.cells import number_in, parse_numbers
from embedzoo.vectors.search import unit_rows
from embedzoo.vectors.vectors import Vectors

_COLUMNS = (
    r"(word|w|term|sentence|text)[ _]?[1a]|first",
    r"(word|w|term|sentence|text)[ _]?[2b]|second",
    r"score|sim(ilarity)?|rating|relatedness|simlex999|human.*",
)


def rated_pairs(file: QuestionFile) -> Iterator[tuple[str, str, float]]:
    """Two texts and a rating on each line. A wider table needs a header that says which is which."""

    def fits(cells: list[str]) -> bool:
        return len(cells) == 3 and all(cells) and number_in(cells[2]) is not None

    expected = "two texts and a number (a wider table needs a header with word1, word2 and score)"
    named = file.named(*_COLUMNS)
    lines = file.body(file.lines(3) if named is None else named, fits, expected)
    first, second, cells = zip(*(line.cells for line in lines), strict=True)
    ratings = parse_numbers(
        cells, file.table_format.decimal, lambda n, problem: file.error(lines[n], problem)
    )
    return zip(first, second, ratings.tolist(), strict=True)


def spearman_measure(ratings: np.ndarray) -> Measure:
    return Measure(chance=0.0, statistic=lambda values, draws, kept: draws.spearman(values, ratings[kept]))


class Similarity(Task):
    """Rank correlation between the nearness of two words and their rating."""

    score = "Spearman correlation"
    rule: str = option("cosine", "how nearness is measured", choices=("cosine", "l2"))

    def read(self, files: list[QuestionFile]) -> None:
        pairs = [pair for file in files for pair in rated_pairs(file)]
        if len({rating for _, _, rating in pairs}) < 2:
            raise EmbedzooError(f"{files[0].path} has no two different ratings, so nothing can be ranked.")
        self.pairs = [(fold(first), fold(second)) for first, second, _ in pairs]
        self.words = list(dict.fromkeys(word for pair in self.pairs for word in pair))
        self.ratings = np.array([rating for _, _, rating in pairs])

    def evaluate(self, vectors: Vectors) -> np.ndarray:
        rows = np.array([[vectors.index.get(word, -1) for word in pair] for pair in self.pairs])
        covered = (rows >= 0).all(axis=1)
        first, second = vectors.matrix[rows[covered].T].astype(float)
        values = np.full(len(rows), np.nan)
        if self.rule == "cosine":
            values[covered] = np.einsum("ij,ij->i", unit_rows(first), unit_rows(second))
        else:
            distances = np.linalg.norm(first - second, axis=1)
            values[covered] = -distances / (distances.max(initial=0) or 1)
        return values

    def measures(self, words: list[str]) -> list[Measure]:
        return [spearman_measure(self.ratings)]
