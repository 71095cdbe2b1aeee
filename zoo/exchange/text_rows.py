"""Reads a word and its numbers from each line: word2vec text, GloVe, fastText's .vec, and tables."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, dropwhile, islice, starmap, takewhile

import numpy as np

from embedzoo.base.errors import EmbedzooError
from embedzoo.files.cells import counts_up, number_in
from embedzoo.files.pieces import peek, recut, whole_lines
from embedzoo.files.rows import Rows

HEADER = re.compile(r"\s*([0-9]{1,18})[ \t]+([0-9]{1,9})\s*")
_GAP = re.compile(r"[ \t]+")  # not all white space: keys hold U+00A0 and U+0085
_NUMBER = re.compile(
    r"[-+]?(?:(?:\d++\.?\d*+|\.\d+)(?:e[-+]?\d+)?|nan|inf|infinity)", re.IGNORECASE | re.ASCII
)
# Tells a row with a number too many from a key such as "route 66" or "web 2.0".
_COORDINATE = re.compile(r"-?0\.\d+|-\d+\.\d+|\d+\.\d{2,}|-?[\d.]+[eE]-\d+")
_QUOTED_KEY = re.compile(r'".+"[ \t]')
_CELL_END = re.compile(r'[,;|] ?"?[-+.\d][^\s,;|]*[\s,;|]*$')
_NAME = re.compile(r"(?!nan$|inf$)[^\W\d][\w.:-]*( \w+)?", re.IGNORECASE)
_CORNER = re.compile(r"word|token|term|key|index|Unnamed: 0", re.IGNORECASE)
_SAMPLE_LINES, _BLOCK_CHARACTERS = 50, 1 << 20
_NOT_VECTORS = (
    "is not a word and its numbers, separated by spaces or tabs and written with a decimal point, nor a row "
    "of a table with the word first. Is this a vector file?"
)

Line = tuple[int, str]


def read_rows(pieces: Iterable[str], name: str) -> tuple[list[str], np.ndarray]:
    """The keys and their float32 matrix."""
    start, pieces = peek(recut(pieces, name=name), name)
    sample = list(islice(_lines([start], name), _SAMPLE_LINES))
    promised = None
    if _is_table([text for _, text in sample]):
        dim, lines = _table_lines(Rows(pieces, name, _names_columns, any_text=True))
    else:
        promised, dim = _shape(sample, name)
        lines = islice(_lines(pieces, name), promised is not None, None)
    words: list[str] = []
    numbers = bytearray()  # grows in place, where a list of blocks would be held twice when joined
    while block := _next_block(lines):
        keys, matrix = _parse(block, dim, name)
        words += keys
        numbers += matrix.data
        _refuse_cut_number(block, dim, name)
    top = words[:_SAMPLE_LINES]
    if promised is None and all(map(_NUMBER.fullmatch, top)) and any(map(_COORDINATE.fullmatch, top)):
        raise EmbedzooError(f"{name} holds numbers but no words. Use ez.Vectors(words, numpy.loadtxt(path)).")
    # Stanford's GloVe appends <unk> without counting it.
    if promised not in (None, len(words), len(words) - (words[-1] == "<unk>")):
        cause = "it is cut off" if promised > len(words) else "correct or remove the header"
        raise EmbedzooError(
            f"{name}: the header promises {promised:,} words, but it holds {len(words):,}: {cause}."
        )
    return words, np.frombuffer(numbers, np.float32).reshape(-1, dim)


def trailing_numbers(text: str) -> int:
    """How many of a line's last fields are numbers. The first field is always the word's."""
    fields = _GAP.split(text.strip(" \t\r\n"))[1:]
    return sum(1 for _ in takewhile(_NUMBER.fullmatch, reversed(fields)))


def _lines(pieces: Iterable[str], name: str) -> Iterator[Line]:
    return (line for line in enumerate(whole_lines(pieces, name), 1) if not line[1].isspace())


def _next_block(lines: Iterator[Line]) -> list[Line]:
    block, length = [], 0
    while length < _BLOCK_CHARACTERS and (line := next(lines, None)):
        block.append(line)
        length += len(line[1])
    return block


def _fault(name: str, line: Line, problem: str) -> EmbedzooError:
    return EmbedzooError(f"{name}: line {line[0]} ({line[1].strip()[:40]!r}) {problem}")


def _shape(sample: list[Line], name: str) -> tuple[int | None, int]:
    """The number of words, if a header gives it, and the dimension that most rows have."""
    header = HEADER.fullmatch(sample[0][1]) if sample else None
    body = sample[header is not None :]
    if not body:
        raise EmbedzooError(f"{name} holds no vectors: it is empty or cut off.")
    widths = Counter(trailing_numbers(text) for _, text in body)
    dim = max(widths, key=lambda width: (widths[width], width))
    if dim == 0:
        raise _fault(name, body[0], _NOT_VECTORS)
    if header and (int(header[2]) not in widths or not int(header[2])):
        raise EmbedzooError(
            f"{name}: the header promises {header[2]} numbers a word, but the rows have {dim}."
        )
    return (int(header[1]), int(header[2])) if header else (None, dim)


def _is_table(sample: list[str]) -> bool:
    """Whether R or pandas wrote these lines: with commas, quotes or column names."""
    if len(sample) < 2 or (HEADER.fullmatch(sample[0]) and sample[0][0] != " "):
        return False
    if max(map(trailing_numbers, sample[-3:])) < 2:
        return any(map(_CELL_END.search, sample))
    return all(map(_QUOTED_KEY.match, sample)) or _names_columns(sample[0].replace('"', "").split())


def _names_columns(cells: list[str]) -> bool:
    """They are names such as V1, or numbers that count up from 0 or 1, as a short vector also may."""
    names = [cell for cell in cells if cell]
    numbers = list(dropwhile(_NAME.fullmatch, names))
    is_plain = all(map(_CORNER.fullmatch, names[: len(names) - len(numbers)]))
    is_sure = not numbers or len(numbers) > 7 or (len(numbers) > 1 and is_plain)
    return len(names) > 1 and is_sure and (counts_up(numbers) or counts_up(numbers, 1))


def _table_lines(table: Rows) -> tuple[int, Iterator[Line]]:
    """The dimension, and each row as a plain line. The word stands before the numbers, after any index."""
    table.allow_row_names()
    rows = (row for row in table if len(row[1]) > 1 or not (table.has_index and row[1][0].isdecimal()))
    top = list(islice(rows, _SAMPLE_LINES))
    widths = [sum(1 for _ in takewhile(lambda c: number_in(c) is not None, row[:0:-1])) for _, row in top]
    if (dim := min(widths, default=0)) < 2:
        raise EmbedzooError(f"{table.name}: line {top[widths.index(dim)][0] if top else 1} {_NOT_VECTORS}")
    if table.has_index and (_CORNER.fullmatch(table.names[1]) or table.names[2:3] == ["0"]):
        dim = min(dim, len(top[0][1]) - 2)  # the words stand after the index, and may be numbers too

    def plain(number: int, row: list[str]) -> Line:
        if len(row) != len(top[0][1]) or len(row) > dim + 1 + row[0].isdecimal():
            raise _fault(table.name, (number, " ".join(row)), _NOT_VECTORS)
        return number, f"{row[-dim - 1]} {' '.join(row[-dim:]).replace(',', '.')}\n"

    return dim, starmap(plain, chain(top, rows))


def _parse(block: list[Line], dim: int, name: str) -> tuple[Sequence[str], np.ndarray]:
    try:
        words, matrix = _columns([_GAP.split(text.lstrip(" \t"), 1) for _, text in block], dim)
    except ValueError:  # a key with spaces, or a fault
        words, matrix = _columns([_split_from_right(line, dim, name) for line in block], dim)
    for row in np.flatnonzero(~np.isfinite(matrix).all(axis=1)):
        raise _fault(name, block[row], "holds nan, infinity or too large a number.")
    return words, matrix


def _columns(pairs: list[list[str]], dim: int) -> tuple[Sequence[str], np.ndarray]:
    words, numbers = zip(*pairs, strict=True)
    if any(map(str.isspace, numbers)) or not all(numbers):
        raise ValueError  # NumPy would pass over such a line
    matrix = np.loadtxt(numbers, np.float32, comments=None, ndmin=2)
    return words, matrix.reshape(len(words), dim)


def _split_from_right(line: Line, dim: int, name: str) -> list[str]:
    text = line[1].strip(" \t\n")
    backwards = _GAP.split(text[::-1], dim)
    if len(backwards) == dim and line[1][0] in " \t":
        backwards.append("")  # a blank key
    word = backwards[-1][::-1]
    try:
        _columns([[word, text[len(word) :]]], dim)
    except ValueError:
        found = f"{trailing_numbers(text)} numbers where {dim} are expected"
        raise _fault(name, line, f"ends in {found}: the row is short, cut off or not a vector.") from None
    if "\t" in word or (" " in word and _COORDINATE.fullmatch(word.rpartition(" ")[2])):
        raise _fault(name, line, f"has more than a word and {dim} numbers.")
    return [word, text[len(word) :]]


def _refuse_cut_number(block: list[Line], dim: int, name: str) -> None:
    """A file cut inside its last number still parses. Where all others have equal decimals, that shows."""
    if block[-1][1].endswith(("\n", " ")):
        return
    fields = [field for _, text in block[-_SAMPLE_LINES:] for field in text.split()[-dim:]]
    *others, last = (len(field.partition(".")[2]) for field in fields)
    if len(set(others)) == 1 and others[0] >= 4 and last < others[0]:
        raise _fault(name, block[-1], "stops inside its last number: the file is cut off.")
