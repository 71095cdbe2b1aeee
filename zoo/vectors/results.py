"""What a query returns."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from embedzoo.text.tokenizer import Word


class Neighbor(tuple["Word", float]):
    """A (word, score) pair, as in gensim, that also carries the word's count in the corpus, where known."""

    frequency: float | None

    def __new__(cls, word: "Word", score: float, frequency: float | None = None) -> "Neighbor":
        pair = super().__new__(cls, (word, score))
        pair.frequency = frequency
        return pair

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.word, self.score

    @property
    def word(self) -> "Word":
        return self[0]

    @property
    def score(self) -> float:
        return self[1]

    def __repr__(self) -> str:
        seen = "" if self.frequency is None else f", frequency={self.frequency}"
        return f"Neighbor({self.word!r}, {self.score:.4f}{seen})"


class Neighbors(list[Neighbor]):
    """Nearest first."""

    def to_frame(self) -> "pd.DataFrame":
        from embedzoo.base.frames import build_frame

        return build_frame(
            {name: [getattr(row, name) for row in self] for name in ("word", "score", "frequency")}
        )

    def _repr_html_(self) -> str:
        from embedzoo.base.frames import build_index
        from embedzoo.base.notebooks import table_html

        frame = self.to_frame()
        return table_html(frame.drop(columns="word").set_axis(build_index(frame.word, "word")).dropna(axis=1))
