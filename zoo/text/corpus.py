"""Whatever the user calls a corpus, as blocks of documents. Light to import, for the CLI's help."""

import codecs
import hashlib
import io
import os
import random
import reprlib
import sys
import unicodedata
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from embedzoo.base.atomic import PathLike
from embedzoo.base.errors import EmbedzooError
from embedzoo.base.options import option
from embedzoo.base.resources import Resources
from embedzoo.files.columns import (
    JSON_SUFFIXES,
    Batch,
    get_columns,
    is_frame,
    open_rows,
    read_frame,
    read_json_columns,
    read_parquet,
    read_text_columns,
    select_columns,
)
from embedzoo.files.paths import corpus_files
from embedzoo.files.pieces import composed, peek
from embedzoo.files.table_format import WHITESPACE, TableOptions
from embedzoo.text import layout
from embedzoo.text.documents import CORPUS_KINDS, Document, as_document

if TYPE_CHECKING:
    from embedzoo.files.reading import Source
    from embedzoo.files.shares import Part

Corpus = PathLike | Iterable[Any]
# Running text, in which "\n" ends a document, or a list of whole documents. Running text may stop at any
# character and go on in the next block; the last block of a file ends in "\n".
Block = str | list[Document]

NAMED_CORPORA = {
    "demo": "a small synthetic corpus, generated on the spot",
    "text8": "17M words of English Wikipedia, a 31 MB download",
}
_DEMO = Path("demo")  # holds the generated corpus's place in a list of files
_TABLE_SUFFIXES = {".csv": ",", ".tsv": "\t"}
_LEAST_SHARED = 1 << 20  # bytes; less is read faster than it is exchanged
_BLOCK_LENGTH = 1 << 18  # the characters or tokens in a list of documents


class Reader(TableOptions):
    documents: str | None = option(
        None,
        "what a text file is cut into; by default paragraphs if it is wrapped prose, and else lines",
        kind=str,
        choices=("line", "paragraph", "file"),
    )
    column: str | None = option(None, "a table's column of text, or with group its column of items", kind=str)
    group: str | None = option(None, "the column of users or baskets, each of which is a document", kind=str)
    order: str | None = option(None, "the column of times, by which a group's items are sorted", kind=str)
    time_format: str | None = option(None, "the strptime format of those times, such as %d/%m/%Y", kind=str)
    weight: str | None = option(
        None, "the column of integer weights: how many times each row counts", kind=str
    )

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        if self.order and not self.group:
            raise EmbedzooError("order needs group= (--group), the column of the users whose items it sorts.")
        if self.weight and not self.group:
            raise EmbedzooError("weight needs group= (--group), the column of users or baskets.")
        if self.time_format and not self.order:
            raise EmbedzooError("time_format needs order= (--order), the column of times.")
        if self.group and self.documents:
            raise EmbedzooError("With group, each group is a document. Leave out documents= (--documents).")
        default = "item " if self.group else "text "  # with a space, no case of the name is preferred
        self._columns = [
            default if self.column is None else self.column,
            *filter(None, (self.group, self.order, self.weight)),
        ]
        self.resources: Resources | None = None  # whose budget a long table must fit
        self.share = (0, 1)  # (k, n) reads the kth of n shares of a corpus that has an `outline`
        self.skipped = 0  # missing values met so far
        # Document types so far: line, paragraph, file, fasta, group, sequence, set or prose (grouped texts).
        self.kinds: set[str] = set()

    @property
    def findings(self) -> dict[str, Any]:
        """What reading found out, for the fingerprint."""
        found = {
            "documents": ", ".join(sorted(self.kinds)),
            "column": self.column,
            "group": self.group,
            "order": self.order,
            "weight": self.weight,
        }
        return {"skipped": self.skipped} | {name: value for name, value in found.items() if value}

    def blocks(self, corpus: Corpus) -> Iterator[Block]:
        self.skipped, self.kinds = 0, set()
        if type(corpus).__name__ in ("SeriesGroupBy", "DataFrameGroupBy"):
            yield from self._groupby(corpus)
        elif self.group:
            yield from self._documents(self._groups(self._parts(corpus), self._columns[0]))
        else:
            for is_text, run in groupby(self._parts(corpus), lambda part: isinstance(part, str)):
                if is_text:
                    yield from run
                else:
                    yield from self._documents(value for batch in run for value in _values(batch[0]))

    def outline(self, corpus: Corpus) -> str | None:
        """What processes that share the reading must agree on, or None if each has to read it all."""
        from embedzoo.files.shares import compute_digest

        is_listed = isinstance(corpus, list | tuple) and all(isinstance(item, os.PathLike) for item in corpus)
        paths: Any = [corpus] if isinstance(corpus, str | os.PathLike) else corpus if is_listed else []
        files = (
            [] if self.group or any(map(_is_named, paths)) else [f for p in paths for f in corpus_files(p)]
        )
        if not all(map(_is_stored, files)) or sum(file.stat().st_size for file in files) < _LEAST_SHARED:
            return None
        is_divisible = len(files) > 1 or self._may_cut(files[0])
        return f"{compute_digest(files)} {self.options}" if is_divisible else None

    @staticmethod
    def signature(corpus: Corpus) -> str | None:
        """A name that changes when the corpus does, or None where that cannot be told without using it up."""
        is_one_path = isinstance(corpus, str | os.PathLike)
        items = [corpus] if is_one_path else corpus
        if not isinstance(items, Collection) or is_frame(items) or hasattr(items, "to_pylist"):
            return None
        digest = hashlib.sha256()
        item: Any
        identity: object
        for item in items:
            if not (is_one_path or isinstance(item, os.PathLike)):
                if is_frame(item):
                    return None
                identity = as_document(item)
            elif _is_named(item):
                identity = ("named", _demo() if os.fspath(item) == "demo" else os.fspath(item))
            else:
                files = corpus_files(item)
                if not all(map(_is_stored, files)):
                    return None
                identity = [(file.suffixes, _digest(file)) for file in files]
            digest.update(repr(identity).encode())
        return digest.hexdigest()

    def _parts(self, corpus: Corpus) -> Iterator[Any]:
        """Running text as strings, and all else as batches of columns. Python's documents are one column."""
        if isinstance(corpus, str | os.PathLike):
            yield from self._paths([corpus])
        elif isinstance(corpus, io.TextIOBase):
            name = str(getattr(corpus, "name", "The file"))
            try:
                start, pieces = peek(iter(lambda: corpus.read(_BLOCK_LENGTH), ""), name)
                suffix = Path(name).suffix
                yield from self._text(pieces, name, self._kind(start, name, suffix), suffix)
            except UnicodeDecodeError as error:
                raise EmbedzooError(f"{name} was opened with the wrong encoding: {error}.") from error
        elif is_frame(corpus):
            yield from self._read_frame(corpus)
        elif hasattr(corpus, "to_pylist"):  # an Arrow column
            yield [corpus]
        elif isinstance(corpus, Mapping | bytes) or not isinstance(corpus, Iterable):
            raise EmbedzooError(f"{reprlib.repr(corpus)} is not a corpus. {CORPUS_KINDS}")
        else:
            _refuse_file_names(corpus)
            for item_type, items in groupby(corpus, _classify_item):
                if item_type == "path":
                    yield from self._paths(items)
                elif item_type == "frame":
                    yield from (batch for frame in items for batch in self._read_frame(frame))
                else:
                    yield [items]

    def _read_frame(self, frame: Any) -> Iterator[Batch]:
        return map(get_columns, read_frame(frame, select_columns(self._columns, "The table")))

    def _paths(self, paths: Iterable[PathLike]) -> Iterator[str | Batch]:
        from embedzoo.files.reading import read_each, refuse_other_formats
        from embedzoo.files.shares import share

        # Every path is looked up first, so that a misspelt one costs no reading.
        files = [file for path in paths for file in _files(path)]
        for file in files:
            refuse_other_formats(str(file), file.suffix.lower())
        if self.share[1] > 1:
            for part, shared in groupby(share(files, *self.share), lambda found: found[1]):
                same = [file for file, _ in shared]
                if part and self._may_cut(same[0]):
                    yield from read_each(same, partial(self._source, part=part))
                elif not part or part.has_middle:
                    yield from read_each(same, self._source)
            return
        for is_demo, run in groupby(files, lambda file: file is _DEMO):
            same = list(run)
            yield from [[iter(_demo() * len(same))]] if is_demo else read_each(same, self._source)

    def _may_cut(self, file: Path) -> bool:
        from embedzoo.files.reading import COMPRESSIONS

        is_plain = file.suffix.lower() not in {
            *COMPRESSIONS,
            ".zip",
            ".parquet",
            *_TABLE_SUFFIXES,
            *JSON_SUFFIXES,
        }
        is_utf8 = codecs.lookup(self.encoding).name == "utf-8"
        return is_plain and is_utf8 and self.column is None and self.documents != "file"

    def _source(self, source: "Source", part: "Part | None" = None) -> Iterator[str | Batch]:
        if source.suffix == ".parquet":
            batches = read_parquet(source, select_columns(self._columns, source.name))
            return iter(()) if part and not part.has_middle else map(get_columns, batches)
        start, pieces = peek(source.text(self.encoding), source.name)
        kind = self._kind(start, source.name, source.suffix)
        if part and kind in layout.SEPARATORS:
            own = part.text(source, layout.SEPARATORS[kind])
        else:
            own = None if part and not part.has_middle else pieces
        return iter(()) if own is None else self._text(own, source.name, kind, source.suffix)

    def _kind(self, start: str, name: str, suffix: str) -> str:
        """json, table or a kind of document. A pipe has no suffix, so a table is also known by its start."""
        if suffix in JSON_SUFFIXES or layout.JSON_START.match(start):
            return "json"
        is_table = suffix in _TABLE_SUFFIXES or self.column is not None or self.group
        if is_table or self.separator or self.header is not None or layout.HEADER_START.match(start[:500]):
            return "table"
        if layout.is_fasta(start):
            return "fasta"
        layout.refuse_annotation(start, name, self.documents == "line")
        return self.documents or ("paragraph" if layout.is_wrapped(start) else "line")

    def _text(self, pieces: Iterator[str], name: str, kind: str, suffix: str) -> Iterator[str | Batch]:
        if kind in ("json", "table"):
            pieces = composed(pieces, name) if self.group else pieces
            return (
                read_json_columns(pieces, name, self._columns)
                if kind == "json"
                else self._read_table(pieces, name, suffix)
            )
        self.kinds.add(kind)
        return layout.a_document_a_line(pieces, name, kind)

    def _read_table(self, pieces: Iterator[str], name: str, suffix: str) -> Iterator[Batch]:
        """With no header and no `column`, each row is a basket."""
        # Where no separator occurs, only a request for a later column implies white space.
        is_first_column = self.column in (None, "1") and not self.group
        separator = _TABLE_SUFFIXES.get(suffix, WHITESPACE) if is_first_column else WHITESPACE
        has_columns = self.column is not None or bool(self.group)
        schema = {"min_width": 2 if has_columns else 1, "default_separator": separator}
        rows = open_rows(pieces, name, self._columns, self.table_format, **schema)
        has_columns = has_columns or bool(rows.format.header)
        if has_columns or not (self.header is False or layout.are_baskets([rows.names, *rows.sample])):
            return read_text_columns(rows, self._columns)
        self.kinds.add("group")
        baskets = ([unicodedata.normalize("NFC", cell) for cell in cells if cell] for _, cells in rows)
        return iter([[baskets]])

    def _groupby(self, groups: Any) -> Iterator[Block]:
        """All the rows at once, since pandas takes long to make each group."""
        rows = groups.head(sys.maxsize)
        items = (
            rows[select_columns([self.column or "item"], "The table")(list(rows))[0]]
            if is_frame(rows)
            else rows
        )
        if self.order or self.weight:
            raise EmbedzooError(
                "order and weight name columns of a DataFrame. Pass it in place of its groupby."
            )
        return self._documents(self._groups([[items, groups.ngroup().dropna()]], str(items.name)))

    def _groups(self, batches: Iterable[Batch], column: str) -> Iterator[object]:
        from embedzoo.text.groups import group_items  # pandas is slow to import

        is_prose = column.strip().casefold() == "text"
        self.kinds.add("prose" if is_prose else "sequence" if self.order else "group")
        for items in group_items(batches, self):
            yield " ".join(map(str, items)) if items and is_prose else items

    def _documents(self, values: Iterable[object]) -> Iterator[Block]:
        block: list[Document] = []
        length, shuffle = 0, random.Random(0).shuffle
        for value in values:
            if (document := as_document(value)) is None:
                self.skipped += 1
                continue
            if isinstance(document, list) and isinstance(value, Set):
                self.kinds.add("set")
                shuffle(document)  # so that a window favours no pair of a set's items
            if isinstance(document, str) and self.documents in ("line", "paragraph"):
                block += "".join(layout.a_document_a_line([document], "A string", self.documents)).split("\n")
            else:
                block.append(document)
            length += len(document) + 1
            if length >= _BLOCK_LENGTH:
                yield block
                block, length = [], 0
        if block:
            yield block


def _classify_item(item: object) -> str:
    if type(item) in (str, list):
        return "document"
    return "path" if hasattr(item, "__fspath__") else "frame" if is_frame(item) else "document"


def _values(column: Any) -> Iterable[object]:
    """Python's documents come as an iterator. In a table, a spreadsheet stores 1998 as a number."""
    if isinstance(column, Iterator):
        return column
    cells = column.to_pylist() if hasattr(column, "to_pylist") else column
    return (
        str(cell) if type(cell) is int else cell or None if isinstance(cell, str) else cell for cell in cells
    )


def _is_stored(file: Path) -> bool:
    return str(file) != "-" and file.is_file()


def _digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _is_named(path: PathLike) -> bool:
    """The string "demo" always names the built-in corpus; a Path does so only where there is no such file."""
    return os.fspath(path) in NAMED_CORPORA and (isinstance(path, str) or not os.path.exists(path))


def _files(path: PathLike) -> list[Path]:
    if not _is_named(path):
        return corpus_files(path)
    if os.path.exists(path):
        warnings.warn(f"Reading the built-in corpus {path}. For your own, write ./{path}", stacklevel=2)
    if os.fspath(path) == "demo":
        return [_DEMO]
    from embedzoo.files.datasets import fetch

    return [fetch("text8.zip")]


def _demo() -> list[str]:
    from embedzoo.files.demo import documents

    return documents()


def _refuse_file_names(corpus: Iterable[Any]) -> None:
    first = list(islice(corpus, 3)) if isinstance(corpus, list | tuple | set) else []
    if first and all(isinstance(item, str) and os.path.isfile(item) for item in first):
        raise EmbedzooError(
            f"Strings in a list are documents, but {first[0]!r} names a file. "
            "To read the files, pass [Path(name) for name in names]."
        )
