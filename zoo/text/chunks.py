"""Tokenises by the Unicode rule at the speed of a byte scan.

A chunk is a run of bytes between ASCII characters that no word can hold. Most chunks are plain: ASCII letters
and digits, and so a word as they stand. The rule runs on each distinct other chunk, not on the running text.
"""

from array import array
from typing import NamedTuple

import numpy as np

from embedzoo.compute.kernels import kernel
from embedzoo.compute.scratch import Scratch
from embedzoo.text.tokenizer import ASCII_SEPARATORS, Tokenizer
from embedzoo.text.words import PADDING, STOP, Words

END = -1  # in a stream of ids: the end of a document
_NEWLINE, _SPACE, _UNDERSCORE, _STOP = b"\n _" + STOP
_APOSTROPHE, _QUOTE = b"'\""
_ESCAPE_BITS = 0xF8  # no byte of UTF-8 has them all
NUMBERING_BYTES = 32e6  # past this a thread's table of words is dropped, and it starts to number them anew
_CHUNK_BYTES = 56  # beside its text


class Piece(NamedTuple):
    """Some of a corpus's tokens, by the numbers that one thread gave to words as it met them."""

    tokens: np.ndarray
    new: bytes  # the packed words of the numbers that are first used here
    ids: "array[int]"  # for `translate`; the pieces of a numbering share it, and their taker fills it in


class Scanner:
    """For one thread, which gives it texts in their order."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        spelling = ASCII_SEPARATORS.lower() if tokenizer.lowercase else ASCII_SEPARATORS
        self._spelling = np.frombuffer(spelling, np.uint8).copy()
        for quote in _APOSTROPHE, _QUOTE:
            self._spelling[quote | _ESCAPE_BITS] = quote
        self._text, self._edges = np.empty(0, np.uint8), np.empty(0, np.int64)
        self._forget()

    def scan(self, text: str) -> Piece:
        """`text` holds whole chunks, and each newline ends a document."""
        if _CHUNK_BYTES * len(self._chunks) + 2 * len(self._chunks.text) > NUMBERING_BYTES:
            self._forget()
        data, chunks, known = text.encode("utf-8", "replace"), self._chunks, len(self._chunks)
        if len(data) + PADDING > len(self._text):  # kept, since fresh pages are slow
            self._text = np.empty(len(data) * 9 // 8 + PADDING, np.uint8)
            self._edges = np.empty(2 * len(self._text), np.int64)
        found = _find_chunks(
            _escape_inner_quotes(np.frombuffer(data, np.uint8)), self._spelling, self._text, self._edges
        )
        numbers = chunks.number(self._text, self._edges[:found])
        others = _not_plain(chunks.text, chunks.starts[known:]).tobytes().decode()
        words = np.frombuffer(self._tokenizer.split_lines(others).encode(), np.uint8)
        new, firsts = _respelled(chunks.text, chunks.starts[known:], words, self._firsts[-1])
        self._firsts.frombytes(firsts.tobytes())
        firsts = np.asarray(self._firsts)
        return Piece(_expanded(numbers, firsts, self._edges.view(np.int32)), new.tobytes(), self._ids)

    def _forget(self) -> None:
        self._ids, self._chunks = array("i", [END]), Words(Scratch(), [""])
        self._firsts = array("i", [END, 0])  # each chunk's first word; the empty chunk is END


@kernel
def _escape_inner_quotes(data: np.ndarray) -> np.ndarray:
    """Return `data` with each quote after a non-ASCII character escaped, since it may be inside a word.

    As a separate pass this is vectorized, which `_find_chunks` is not.
    """
    escaped = data.copy()
    previous, current = data[:-1], escaped[1:]
    for index in range(len(current)):
        byte = current[index]
        is_inner = (previous[index] > np.uint8(127)) & (
            (byte == np.uint8(_APOSTROPHE)) | (byte == np.uint8(_QUOTE))
        )
        current[index] = np.uint8(byte | np.uint8(_ESCAPE_BITS)) if is_inner else byte
    return escaped


@kernel
def _find_chunks(data: np.ndarray, spelling: np.ndarray, text: np.ndarray, edges: np.ndarray) -> int:
    """Spell `data` into `text`, and note where each chunk starts and stops. A newline is an empty chunk."""
    found, was_inside = np.uint64(0), False
    for place in range(len(data)):
        letter = spelling[data[place]]
        text[place], edges[found] = letter, place  # always written, as a branch would often be mispredicted
        found += np.uint64((letter != _SPACE) != was_inside)
        was_inside = letter != _SPACE
        if data[place] == _NEWLINE:
            edges[found], edges[found + np.uint64(1)] = place, place
            found += np.uint64(2)
    edges[found] = len(data)
    return int(np.int64(found)) + was_inside


@kernel
def _is_plain(text: np.ndarray, start: int, stop: int) -> bool:
    while start < stop and text[start] < 128 and text[start] != _UNDERSCORE:
        start += 1
    return start == stop


@kernel
def _not_plain(text: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Those of the packed chunks that are not plain, each on a line."""
    lines, written = np.empty(starts[-1] - starts[0], np.uint8), 0
    for chunk in range(len(starts) - 1):
        if not _is_plain(text, starts[chunk], starts[chunk + 1] - 1):
            for place in range(starts[chunk], starts[chunk + 1]):
                lines[written] = _NEWLINE if text[place] == _STOP else text[place]
                written += 1
    return lines[:written]


@kernel
def _respelled(
    text: np.ndarray, starts: np.ndarray, lines: np.ndarray, number: int
) -> tuple[np.ndarray, np.ndarray]:
    """The chunks' packed words, numbered from `number`, and the number that follows each chunk's.

    `lines` has the words of each chunk that is not plain.
    """
    packed = np.empty(starts[-1] - starts[0] + len(lines), np.uint8)
    firsts = np.empty(len(starts) - 1, np.int32)
    read = written = 0
    for chunk in range(len(firsts)):
        if _is_plain(text, starts[chunk], starts[chunk + 1] - 1):
            for place in range(starts[chunk], starts[chunk + 1]):
                packed[written] = text[place]
                written += 1
            number += 1
        else:
            while lines[read] != _NEWLINE:
                packed[written] = _STOP if lines[read] == _SPACE else lines[read]
                number += lines[read] == _SPACE
                read, written = read + 1, written + 1
            read += 1
        firsts[chunk] = number
    return packed[:written], firsts


@kernel
def _expanded(chunks: np.ndarray, firsts: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """Replace chunk c by the numbers from firsts[c] up to firsts[c + 1]. `tokens` is room to work in."""
    written = 0
    for chunk in chunks:
        first, stop = firsts[np.uint32(chunk)], firsts[np.uint32(chunk + 1)]
        tokens[np.uint64(written)] = first
        if stop == first + 1:
            written += 1
        else:
            for number in range(first, stop):
                tokens[written] = number
                written += 1
    return tokens[:written].copy()


@kernel
def translate(tokens: np.ndarray, ids: np.ndarray) -> None:
    """Replace each token t by ids[t + 1], in place. ids[0] is for END."""
    for place in range(len(tokens)):
        tokens[place] = ids[np.uint32(tokens[place] + 1)]


def tally(ids: np.ndarray, size: int, scratch: Scratch) -> np.ndarray:
    """How often each of `size` words occurs."""
    counts = scratch.empty(size + 1, np.int64)
    _tally(ids, counts)
    return counts[1:]


@kernel
def _tally(ids: np.ndarray, counts: np.ndarray) -> None:
    counts[:] = 0
    for word in ids:
        counts[np.uint32(word + 1)] += 1
