"""From word vectors to sentence vectors. Nothing here imports torch."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from embedzoo.base.errors import EmbedzooError, unknown_name
from embedzoo.text.unsegmented import UNSEGMENTED, check_segmented
from embedzoo.vectors.pooling.bags import mean, sif
from embedzoo.vectors.pooling.fuzzy import WIDTH, fuzzy
from embedzoo.vectors.pooling.lexicon import Lexicon, Sentence, lexicon_of, read_sentence
from embedzoo.vectors.pooling.ordered import ordered
from embedzoo.vectors.search import inverse_norms

if TYPE_CHECKING:
    from embedzoo.vectors.vectors import Vectors

POOLINGS: dict[str, Callable[[Lexicon, list[Sentence]], np.ndarray]] = {
    "mean": mean,
    "sif": sif,
    "fuzzy": fuzzy,
    "ordered": ordered,
}
_BATCH_SIZE, _SENTENCE_SIZE = 50_000, 10  # in tokens; a word's work is done once in each batch


def encode(vectors: "Vectors", sentences: Any, pooling: str = "mean") -> np.ndarray:
    """A float32 unit row for each sentence, or a zero row where no word has a vector, its own or inferred.

    A sentence is a string or a list of tokens, and its row does not depend on the other sentences.
    One string in place of a list gives one vector.
    """
    if pooling not in POOLINGS:
        raise unknown_name("pooling", pooling, POOLINGS)
    if isinstance(sentences, str):
        return encode(vectors, [sentences], pooling)[0]
    lexicon, done = lexicon_of(vectors), 0
    listed = list(_checked(sentences))
    pooled = np.empty((len(listed), WIDTH if pooling == "fuzzy" else vectors.dim), np.float32)
    for batch in _batches(read_sentences(vectors, listed)):
        rows = POOLINGS[pooling](lexicon, batch)
        np.multiply(rows, inverse_norms(rows)[:, None], out=pooled[done : done + len(batch)])
        done += len(batch)
    return pooled


def read_sentences(vectors: "Vectors", sentences: Any) -> Iterator[Sentence]:
    """Tokenize each sentence. At the end, raise as `count` does if most of the text is unsegmented."""
    lexicon = lexicon_of(vectors)
    tokenizer, total_length, unsegmented_length, example = vectors.tokenizer, 0, 0, ""
    for document in _checked(sentences):
        sentence = read_sentence(document, tokenizer, lexicon)
        if isinstance(document, str) and tokenizer.is_unicode_rule:
            total_length += sum(map(len, sentence.tokens))  # type: ignore[arg-type]
            for token in () if document.isascii() else filter(UNSEGMENTED.search, map(str, sentence.unknown)):
                unsegmented_length, example = unsegmented_length + len(token), example or token
        yield sentence
    check_segmented(unsegmented_length, total_length, example)


def _checked(sentences: Any) -> Iterable[Any]:
    if not isinstance(sentences, Iterable) or isinstance(sentences, Mapping) or hasattr(sentences, "columns"):
        raise EmbedzooError(f"Pass a list or one column of sentences, not a {type(sentences).__name__}.")
    return sentences


def _batches(sentences: Iterator[Sentence]) -> Iterator[list[Sentence]]:
    batch, size = [], 0
    for sentence in sentences:
        batch.append(sentence)
        size += len(sentence.rows) + _SENTENCE_SIZE
        if size >= _BATCH_SIZE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
