"""Blocks of text or of documents to word ids, in memory that does not grow with the corpus."""

import threading
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, count, islice
from numbers import Integral

import numpy as np
import regex

from embedzoo.base.errors import EmbedzooError
from embedzoo.base.resources import Resources
from embedzoo.compute.scratch import Growing, Scratch
from embedzoo.compute.workers import Workers
from embedzoo.files.pieces import after_last_line, recut
from embedzoo.text.chunks import END, NUMBERING_BYTES, Piece, Scanner, translate
from embedzoo.text.corpus import Block
from embedzoo.text.documents import Document
from embedzoo.text.tokenizer import Tokenizer, Word
from embedzoo.text.words import Words, pack

_LAST_SEPARATOR = regex.compile(r"(?r)[\x00-!#-&(-/:-@\[-^`{-\x7f]")  # a quote may be inside a word
_MOST_SCANNERS = 4  # more would only wait for the thread that decodes the text
_PIECE_CHARACTERS, _PIECE_TOKENS = 1 << 20, 1 << 16
_BYTES_A_CHARACTER = 24  # of a document that is split into Python strings
_BYTES_A_TOKEN = 140  # of a string in a dictionary, beside its text
_END_OF_DOCUMENT = object()


def encode(blocks: Iterable[Block], tokenizer: Tokenizer, resources: Resources) -> tuple[np.ndarray, Words]:
    """The ids, with END around each document, and the words that they number."""
    scratch, local = Scratch.of(resources), threading.local()
    ids, words = Growing(scratch, np.int32), Words(scratch)

    def scan(job: str | Piece) -> Piece:
        local.scanner = getattr(local, "scanner", None) or Scanner(tokenizer)
        return local.scanner.scan(job) if isinstance(job, str) else job

    ids.append(np.array([END]))
    with Workers(min(resources.thread_count, _MOST_SCANNERS)) as workers:
        for tokens, new, known in workers.map(scan, _jobs(blocks, tokenizer, resources)):
            known.frombytes(words.add(new).tobytes())
            translate(tokens, np.asarray(known))
            ids.append(tokens)
    ids.append(np.array([END]))
    return ids.finish(), words


def _jobs(blocks: Iterable[Block], tokenizer: Tokenizer, resources: Resources) -> Iterator[str | Piece]:
    """Text for the byte scan. All else is tokenised here, since a user's function may not suit threads."""
    lists = _TokenLists()
    # The Unicode rule needs only whole words in a block. A pattern or a function sees whole lines.
    if tokenizer.is_unicode_rule:
        whole = recut(_as_running_text(blocks), _after_last_separator)
    else:
        whole = recut(_short_enough(blocks, resources), after_last_line)
    for block in whole:
        if isinstance(block, str) and tokenizer.is_unicode_rule:
            yield block
            continue
        documents: Iterable[Document] = (
            block.removesuffix("\n").split("\n") if isinstance(block, str) else block
        )
        yield from lists.pieces([tokenizer.split(d) if isinstance(d, str) else d for d in documents])


def _as_running_text(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        if isinstance(block, str) or not all(isinstance(document, str) for document in block):
            yield block
            continue
        text = "".join([str.replace(document, "\n", " ") + "\n" for document in block])  # type: ignore[arg-type]
        yield from (text[at : at + _PIECE_CHARACTERS] for at in range(0, len(text), _PIECE_CHARACTERS))


def _after_last_separator(text: str) -> int:
    return separator.end() if (separator := _LAST_SEPARATOR.search(text)) else 0


def _short_enough(blocks: Iterable[Block], resources: Resources) -> Iterator[Block]:
    """The same blocks, unless the words of one document would not fit the budget."""
    length = 0
    for block in blocks:
        if isinstance(block, str):
            length = len(block) - after_last_line(block) + length * ("\n" not in block)
        else:
            length = max((len(document) for document in block if isinstance(document, str)), default=0)
        resources.check_input(
            _BYTES_A_CHARACTER * length,
            f"Splitting a document of {length:,} characters or more by `pattern` or `tokenizer`",
            "cut it into lines",
        )
        yield block


class _TokenLists:
    """Numbers tokens that are Python objects."""

    def __init__(self) -> None:
        self._forget()

    def pieces(self, documents: list[list[Word]]) -> Iterator[Piece]:
        parts = (part for document in documents for part in (document, (_END_OF_DOCUMENT,)))
        tokens = chain.from_iterable(parts)
        while len((piece := self._piece(islice(tokens, _PIECE_TOKENS))).tokens):
            yield piece

    def _piece(self, tokens: Iterable[object]) -> Piece:
        if self._bytes > NUMBERING_BYTES:
            self._forget()
        numbers, known = self._numbers, len(self._numbers)
        try:
            numbered = np.fromiter(map(numbers.__getitem__, tokens), np.int32)
        except TypeError as error:
            raise EmbedzooError(f"A token must be a string or an integer ({error}).") from error
        new = pack(map(_plain, list(islice(reversed(numbers), len(numbers) - known))[::-1]))
        self._bytes += _BYTES_A_TOKEN * (len(numbers) - known) + len(new)
        return Piece(numbered, new, self._ids)

    def _forget(self) -> None:
        self._ids, self._bytes = array("i", [END]), 0
        self._numbers: dict[object, int] = defaultdict(count().__next__, {_END_OF_DOCUMENT: END})


def _plain(token: object) -> Word:
    if isinstance(token, str):
        return str(token)
    if isinstance(token, Integral) and not isinstance(token, bool):
        return int(token)
    raise EmbedzooError(f"A token must be a string or an integer, not {token!r}.")
