"""Follow the difference between two sentences, and see where it is lost."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import regex

from embedzoo.base.escaping import printable
from embedzoo.text.case import fold
from embedzoo.text.documents import as_document
from embedzoo.text.tokenizer import Word
from embedzoo.vectors.pooling import encode
from embedzoo.vectors.pooling.lexicon import UNKNOWN, lexicon_of, read_sentence

if TYPE_CHECKING:
    from embedzoo.vectors.vectors import Vectors

_PIECE = regex.compile(r"[\p{L}\p{N}\p{M}]+|\S")
_SAME_VECTOR = 1 - 1e-5
_STAGES = {
    "tokenizer": "dropped by the tokeniser",
    "vocabulary": "out of vocabulary",
    "pooling": "erased by pooling",
}


class Difference(NamedTuple):
    """What only the first sentence has, and what only the second has."""

    first: list[Word]
    second: list[Word]

    def __bool__(self) -> bool:
        return bool(self.first or self.second)

    def __str__(self) -> str:
        return " | ".join(" ".join(map(printable, words)) or "(nothing)" for words in self)


@dataclass(frozen=True)
class Explanation:
    """`lost_at` is the stage after which the sentences are the same: "tokenizer", "vocabulary" or "pooling".

    It is None if their vectors differ, or if they were the same to begin with.
    """

    pooling: str
    cosine: float
    lost_at: str | None
    dropped: Difference  # by the tokeniser: case, punctuation, stop words, numbers
    unknown: Difference  # tokens with no vector
    kept: Difference  # tokens that reach the pooling
    reordered: bool  # whether the words that both have come in another order
    keeps_unknown: bool = False  # whether the pooling uses the spelling of tokens with no vector

    def __repr__(self) -> str:
        is_ordered = self.pooling == "ordered"
        findings = {
            _STAGES["tokenizer"]: self.dropped,
            _STAGES["vocabulary"] + (", kept by spelling" if self.keeps_unknown else ""): self.unknown,
            "reaches the pooling": self.kept,
            "word order": self.reordered
            and ("differs" if is_ordered else "differs, which this pooling ignores"),
        }
        verdict = f"; the difference is lost: {_STAGES[self.lost_at]}" if self.lost_at else ""
        lines = [f"  {label}: {finding}" for label, finding in findings.items() if finding]
        return "\n".join([f"cosine {self.cosine:.4f} under {self.pooling} pooling{verdict}", *lines])


def explain(vectors: "Vectors", first: Any, second: Any, pooling: str = "mean") -> Explanation:
    """Say what becomes of the difference between two sentences at each step on the way to their vectors."""
    documents = [as_document(sentence) or [] for sentence in (first, second)]
    one, other = encode(vectors, documents, pooling)
    cosine = float(one @ other)
    sentences = [read_sentence(document, vectors.tokenizer, lexicon_of(vectors)) for document in documents]
    pieces = [_PIECE.findall(text) if isinstance(text, str) else text for text in documents]
    known = [[vectors.words[row] for row in sentence.rows if row != UNKNOWN] for sentence in sentences]
    stages = {"tokenizer": [sentence.tokens for sentence in sentences], "vocabulary": known}

    lost_at = None
    if documents[0] != documents[1] and (cosine > _SAME_VECTOR or not (one.any() or other.any())):
        lost_at = next((stage for stage, (left, right) in stages.items() if left == right), "pooling")
    tokens, kept = _difference(*stages["tokenizer"]), _difference(*known)
    dropped = Difference(*map(_not_among, _difference(*pieces), tokens))
    unknown = _difference(*(sentence.unknown for sentence in sentences))
    shared = [_without(words, extra) for words, extra in zip(known, kept, strict=True)]
    keeps_unknown = pooling in ("ordered", "fuzzy") or (pooling == "sif" and vectors.spelling > 0)
    return Explanation(
        pooling, cosine, lost_at, dropped, unknown, kept, shared[0] != shared[1], keeps_unknown
    )


def _difference(first: list[Word], second: list[Word]) -> Difference:
    return Difference(_without(first, second), _without(second, first))


def _without(words: list[Word], removed: Iterable[Word]) -> list[Word]:
    """`words` in order, less one occurrence for each of `removed`."""
    to_remove = Counter(removed)
    left = []
    for word in words:
        to_remove[word] -= 1
        if to_remove[word] < 0:
            left.append(word)
    return left


def _not_among(pieces: list[Word], tokens: list[Word]) -> list[Word]:
    """The pieces of text that are in none of the tokens, whatever their case."""
    spellings = {piece for token in tokens for piece in _PIECE.findall(fold(str(token)))}
    return [piece for piece in pieces if fold(str(piece)) not in spellings]
