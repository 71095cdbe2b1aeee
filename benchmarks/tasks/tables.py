"""Question files: the columns that each kind of task wants from the one reader of tables."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from embedzoo.base.atomic import PathLike
from embedzoo.base.errors import EmbedzooError
from embedzoo.files.cells import counts_up
from embedzoo.files.paths import corpus_files
from embedzoo.files.reading import Source, opened, read_each
from embedzoo.files.rows import UNSPECIFIED, Rows, json_records
from embedzoo.files.table_format import TableFormat

MAX_CHARACTERS = 64_000_000
MAX_LINES = 200_000


class Line(NamedTuple):
    number: int
    cells: list[str]


@dataclass
class QuestionFile:
    path: Path
    text: str
    table_format: TableFormat = UNSPECIFIED
    notes: list[str] = field(default_factory=list)

    @classmethod
    def open(cls, path: Path, encoding: str = "utf-8") -> "QuestionFile":
        with opened(path) as source:
            return cls._of(source, encoding, UNSPECIFIED)

    @classmethod
    def all_in(
        cls, path: PathLike, encoding: str = "utf-8", table_format: TableFormat = UNSPECIFIED
    ) -> "list[QuestionFile]":
        """One file, those in an archive, or the .txt, .tsv and .csv files under a directory."""
        path = Path(path).expanduser()
        inside = corpus_files(path) if path.is_dir() else []
        files = [file for file in inside if {".txt", ".tsv", ".csv"} & set(file.suffixes)] or [path]
        return list(read_each(files, lambda source: iter([cls._of(source, encoding, table_format)])))

    @classmethod
    def _of(cls, source: Source, encoding: str, table_format: TableFormat) -> "QuestionFile":
        pieces, size, lines = [], 0, 0
        for piece in source.text(encoding):
            pieces.append(piece)
            size, lines = size + len(piece), lines + piece.count("\n")
            if size > MAX_CHARACTERS or lines > MAX_LINES:
                limit = f"{MAX_CHARACTERS:,} characters in {MAX_LINES:,} lines"
                raise EmbedzooError(f"{source.name} is too long: a question file may hold {limit}.")
        return cls(Path(source.path), "".join(pieces), table_format)

    def error(self, line: Line, problem: str) -> EmbedzooError:
        return EmbedzooError(f"{self.path}, line {line.number}: {problem}; it has {str(line.cells)[:200]}.")

    def lines(self, width: int, has_keys: bool = False) -> list[Line]:
        """Return the data rows of a table of about `width` columns, without the index that pandas writes."""
        rows = self._open_rows(
            lambda cells: len(cells) == width > 2 and counts_up(cells), width, has_keys=has_keys
        )
        if rows.format.header:
            self.notes.append(
                f"{self.path.name}: line {(rows.format.skip_rows or 0) + 1} was read as a heading."
            )
        lines = self._read_lines(rows)
        if rows.has_index and len(rows.names) > width and all(line.cells[0].isdecimal() for line in lines):
            return [Line(number, cells[1:]) for number, cells in lines]
        if rows.format.header and has_keys and len(rows.names) > width:
            raise self.error(
                Line((rows.format.skip_rows or 0) + 1, rows.names),
                "expected two columns, the key and the label",
            )
        return lines

    def body(self, lines: list[Line], fits: Callable[[list[str]], bool], expected: str) -> list[Line]:
        """Return `lines`, which must not be empty and must all satisfy `fits`."""
        if not lines:
            raise EmbedzooError(f"{self.path} holds no questions: expected {expected} on each line.")
        for line in (line for line in lines if not fits(line.cells)):
            raise self.error(line, f"expected {expected}")
        return lines

    def named(
        self, *required: str, optional: tuple[str, ...] = (), has_keys: bool = False
    ) -> list[Line] | None:
        """The columns whose names match these patterns, or None if no header has all the `required`.

        A row that is one cell starting with a colon names a section, and is passed on as it is.
        """
        patterns = [re.compile(pattern, re.IGNORECASE) for pattern in required + optional]

        def match_columns(names: list[str]) -> list[list[int]]:
            return [[n for n, name in enumerate(names) if pattern.fullmatch(name)] for pattern in patterns]

        def is_header(cells: list[str]) -> bool:
            return all(match_columns(cells)[: len(required)])

        rows = self._open_rows(is_header, len(required), needs_names=True, has_keys=has_keys)
        if not rows.format.header or not all((found := match_columns(rows.names))[: len(required)]):
            return None
        for repeated in (each for each in found if len(each) > 1):
            raise EmbedzooError(f"{self.path} has two columns for one: {[rows.names[n] for n in repeated]}.")
        chosen = [each[0] if each else len(rows.names) for each in found]
        return [
            Line(number, cells if is_section(cells) else [cells[n] if n < len(cells) else "" for n in chosen])
            for number, cells in self._read_lines(rows)
        ]

    def columns(self, *required: str, optional: tuple[str, ...] = (), blank: str = "") -> list[Line]:
        """The named columns of each line below the header. Of the `required`, only `blank` may be empty."""
        names = ", ".join(required + optional)
        if not (lines := self.named(*required, optional=optional)):
            raise EmbedzooError(f"{self.path} needs a header with the columns {names}, and rows below it.")
        needed = [index for index, name in enumerate(required) if name != blank]
        for line in lines:
            if is_section(line.cells) or not all(line.cells[index] for index in needed):
                raise self.error(line, f"expected the cells {names}")
        return lines

    def _open_rows(self, is_header: Callable[[list[str]], bool], width: int, **schema: bool) -> Rows:
        return Rows([self.text], str(self.path), is_header, self.table_format, min_width=width, **schema)

    def _read_lines(self, rows: Rows) -> list[Line]:
        """A line break in a quoted cell becomes a space."""
        if '"' not in self.text:
            return list(map(Line._make, rows))
        return [Line(number, [cell.replace("\n", " ") for cell in cells]) for number, cells in rows]

    def records(self, *keys: str) -> Iterator[list[Any]]:
        """The values of `keys` in each line of JSON Lines."""
        for number, record in json_records([self.text], str(self.path)):
            if not record.keys() >= set(keys):
                raise self.error(Line(number, list(record)), f"expected JSON with {', '.join(keys)}")
            yield [record[key] for key in keys]


def is_section(cells: list[str]) -> bool:
    return len(cells) == 1 and cells[0].startswith(":")
