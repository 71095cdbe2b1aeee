"""Corpora that would be counted, but not as their owner meant."""

import warnings
from collections.abc import Iterable, Iterator
from itertools import compress

import numpy as np
import regex

from embedzoo.base.errors import EmbedzooError
from embedzoo.compute.kernels import kernel
from embedzoo.text.corpus import Block
from embedzoo.text.tokenizer import Tokenizer
from embedzoo.text.unsegmented import UNSEGMENTED, check_segmented
from embedzoo.text.words import STOP, Words

_CUT_AT_MARK = regex.compile(r"[\p{L}\p{N}][-/|:.#@+=~^\\]+[\p{L}\p{N}]")
_EDGE = regex.compile(r"\s*\d+[\s,;]+\d+([\s,;]+([\d.]+|\{.*}))?\s*")
_STOP = ord(STOP)
_SAMPLE = 20_000  # characters


class Sample:
    """The start of a corpus's text, taken as it passes."""

    def __init__(self, *texts: str) -> None:
        self.text = "".join(texts)[:_SAMPLE]

    def taken_from(self, blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            if len(self.text) < _SAMPLE:
                texts = [block] if isinstance(block, str) else (f"{d}\n" for d in block if isinstance(d, str))
                self.text = "".join([self.text, *texts])[:_SAMPLE]
            yield block

    def check(self, words: Words, frequencies: np.ndarray, ids: np.ndarray, tokenizer: Tokenizer) -> None:
        tokens, lines = self.text.split(), [line for line in self.text.split("\n") if line.strip()]
        if tokens and tokenizer.is_unicode_rule:
            _refuse_unspaced(words, frequencies)
        if len(lines) > 1 and len(tokens) < 1.1 * len(lines) and frequencies.sum() < 1.5 * _documents(ids):
            raise EmbedzooError(
                "Nearly every document is one word, and windows stop at the end of a line or a string. Put a "
                "list of words in a list of its own, [text.split()]. Read a file with a word on each line "
                "with documents='file' or 'paragraph' (--documents). A table with a row for each item needs "
                "group= (--group), the column of its users or baskets."
            )
        rows = [line for line in lines[:-1] if line[0] not in "#%"]  # the sample may cut its last line
        if len(rows) >= 10 and all(map(_EDGE.fullmatch, rows)):
            warnings.warn(
                "Each line holds two numbered nodes, as in an edge list, but is being read as text. For a "
                "graph, use ez.embed_graph (embedzoo embed graph), which walks along the edges.",
                stacklevel=2,
            )
        cut = list(filter(_CUT_AT_MARK.search, tokens)) if tokenizer.is_unicode_rule else []
        if 2 * len(cut) > max(len(tokens), 8):
            warnings.warn(
                f"Most tokens are being cut at their marks, as {cut[0][:40]!r} is. To keep them whole, pass "
                r"pattern=r'\S+' (--pattern '\S+'), and lowercase=False to keep their case.",
                stacklevel=2,
            )


def refuse_idle_options(tokenizer: Tokenizer) -> None:
    """A saved tokeniser keeps the options by which its phrases were learned."""
    for name in "phrase_threshold", "phrase_min_count", "phrase_passes":
        is_given = getattr(tokenizer, name) != tokenizer.declared[name].default
        if is_given and (tokenizer.phrases is False or tokenizer.typed_phrases):
            raise EmbedzooError(f"{name} applies to learned phrases. Pass phrases=True (--phrases) too.")


def warn_of_unused_phrases(words: Words, frequencies: np.ndarray, tokenizer: Tokenizer) -> None:
    listed = [key for _, keys in tokenizer.typed_phrases for key in keys]  # `join` gave each a number
    counted = set(compress(listed, frequencies[words.find(listed)]))
    if unused := [phrase for phrase, keys in tokenizer.typed_phrases if keys.isdisjoint(counted)]:
        case = (
            "" if tokenizer.lowercase else " With lowercase=False, list each in the case that the text has."
        )
        warnings.warn(
            f"{len(unused):,} listed phrase(s) were never joined: {unused[:10]}.{case}", stacklevel=2
        )


def _documents(ids: np.ndarray) -> int:
    """Those that hold a word."""
    spans = (ids[start : start + (1 << 20) + 1] < 0 for start in range(0, len(ids), 1 << 20))
    return sum(int(np.count_nonzero(is_end[1:] > is_end[:-1])) for is_end in spans)


def _refuse_unspaced(words: Words, frequencies: np.ndarray) -> None:
    letters, in_clauses, example = 0, 0, ""
    for batch in words.batches():
        lengths, suspects = _letters(words.text, words.starts[batch.start : batch.stop + 1])
        letters += int(lengths @ frequencies[batch])
        for place, word in zip(suspects, map(str, words.take(batch.start + suspects)), strict=True):
            if UNSEGMENTED.search(word):
                in_clauses, example = in_clauses + len(word) * frequencies[batch][place], example or word
    check_segmented(in_clauses, letters, example)


@kernel
def _letters(text: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The characters in each packed word, and the words with five or more that take 3 or 4 bytes each."""
    lengths, wide = np.zeros(len(starts) - 1, np.int64), np.zeros(len(starts), np.int64)
    word = 0
    for byte in text[starts[0] : starts[-1]]:
        lengths[word] += (byte >> 6 != 2) & (byte < _STOP)
        wide[word] += (byte >= 0xE0) & (byte < _STOP)
        word += byte == _STOP
    return lengths, np.flatnonzero(wide >= 5)
