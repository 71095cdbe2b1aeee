"""A table that is held whole, as an edge list or a table of points is."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from embedzoo.base.errors import EmbedzooError
from embedzoo.base.resources import Resources
from embedzoo.files.cells import parse_numbers
from embedzoo.files.columns import JSON_SUFFIXES, read_parquet, to_pandas
from embedzoo.files.paths import corpus_files
from embedzoo.files.pieces import composed
from embedzoo.files.reading import Source, opened
from embedzoo.files.rows import Rows, find_column, json_records

_BYTES_A_CHARACTER = 25


@dataclass(frozen=True)
class Table:
    name: str
    cells: pd.DataFrame  # the index holds line numbers
    header: list[str] | None = None
    is_text: bool = False  # some cells are a file's strings, "" where empty
    decimal: str | None = None

    @classmethod
    def from_batches(cls, name: str, batches: Iterable[Any]) -> "Table":
        """Concatenate pandas frames or Arrow batches, matching their columns by name."""
        frame = concatenate(list(map(to_pandas, batches)) or [pd.DataFrame()])
        header = list(map(str, frame.columns)) if any(isinstance(n, str) for n in frame.columns) else None
        return cls(
            name, frame.set_axis(range(frame.shape[1]), axis=1).set_axis(range(1, len(frame) + 1)), header
        )

    @classmethod
    def from_rows(cls, rows: Rows) -> "Table":
        """Read all the rows, and drop the empty columns."""
        if not (frames := list(rows.read_frames())):
            raise EmbedzooError(f"{rows.name} holds no rows.")
        columns = range(max(frame.shape[1] for frame in frames))
        cells = pd.concat(frame.reindex(columns=columns, fill_value="") for frame in frames).astype(object)
        filled = [index for index in columns if any(cells[index].to_numpy())]
        header = [rows.names[index] for index in filled] if rows.format.header else None
        return cls(
            rows.name, cells[filled].set_axis(range(len(filled)), axis=1), header, True, rows.format.decimal
        )

    @classmethod
    def read(
        cls, path: Path, encoding: str, resources: Resources, open_rows: Callable[[str, str], Rows]
    ) -> "Table":
        """Read a file, or all the files of a directory. `open_rows` takes a delimited text and its name."""

        def read_file(file: Path, root: Path) -> Table:
            with opened(file) as source:
                if source.suffix == ".parquet":
                    return cls.from_batches(source.name, read_parquet(source, root=root))
                pieces = read_within_budget(source, encoding, resources)
                if source.suffix not in JSON_SUFFIXES:
                    return cls.from_rows(open_rows("".join(pieces), source.name))
                records = [record for _, record in json_records(pieces, source.name)]
                return cls.from_batches(source.name, [pd.DataFrame(records, dtype=object)])

        if not path.is_dir():
            return read_file(path, path.parent)
        parts = [read_file(file, path) for file in corpus_files(path)]
        frames = (part.cells.set_axis(part.header or part.cells.columns, axis=1) for part in parts)
        is_text = any(part.is_text for part in parts)
        return replace(cls.from_batches(str(path), frames), is_text=is_text, decimal=parts[0].decimal)

    def find_column(self, column: str) -> int:
        return find_column(self.header or range(1, self.cells.shape[1] + 1), column, self.name)

    def parse_columns(self, indices: list[int]) -> np.ndarray:
        columns = ((self.cells[index].to_numpy(), f" in column {index + 1}") for index in indices)
        return np.column_stack([parse_numbers(cells, self.decimal, self.error, at) for cells, at in columns])

    def error(self, row: int, problem: str) -> EmbedzooError:
        return EmbedzooError(f"{self.name}, line {self.cells.index[row]:,}: {problem}.")


def concatenate(parts: list[Any]) -> Any:
    """Concatenate frames or Series. Differing dtypes become object, since a common float would round ids."""
    is_uniform = len({str(np.ravel(part.dtypes).tolist()) for part in parts}) == 1
    return pd.concat(parts if is_uniform else [part.astype(object) for part in parts], ignore_index=True)


def read_within_budget(source: Source, encoding: str, resources: Resources) -> Iterator[str]:
    """The text, for as long as its cells fit the memory budget."""
    size = 0
    for piece in composed(source.text(encoding), source.name):
        size += _BYTES_A_CHARACTER * len(piece)
        resources.check_input(size, f"Reading {source.name}", "save it as a .npy or SciPy .npz file")
        yield piece
