"""Selected columns of a table, in batches: from a data frame, Parquet, JSON Lines or delimited text."""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from embedzoo.base.errors import EmbedzooError, import_extra
from embedzoo.files.cells import counts_up
from embedzoo.files.rows import Rows, find_column, json_records, matches
from embedzoo.files.table_format import TableFormat

if TYPE_CHECKING:
    from embedzoo.files.reading import Source

Batch = Sequence[Any]  # some rows of each column: a Series, an Arrow array, or text as a tuple or an ndarray
Selector = Callable[[list[Any]], list[Any]]  # from all the names of a table's columns to those to read

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_ADVICE = (
    " Name the one to read with column= (--column). If each row is one item, also name the column of its "
    "user or basket with group= (--group). If each row is a basket, pass header=False (--no-header)."
)
_BATCH_ROWS = 1 << 14


def is_frame(data: object) -> bool:
    """Return whether `data` is a table of pandas, Polars, Arrow or Hugging Face."""
    names = "columns", "column_names", "read_next_batch", "scanner"
    return any(hasattr(type(data), name) for name in names) and not isinstance(data, Mapping)


def select_columns(columns: list[str], table: str) -> Selector:
    return lambda names: [names[find_column(names, column, table, _ADVICE)] for column in columns]


def read_frame(frame: Any, select: Selector = list) -> Iterator[Any]:
    """Yield a table that `is_frame` accepts as pandas frames or Arrow batches, with the selected columns."""
    kind = type(frame)
    if hasattr(kind, "iloc"):
        yield frame if select is list else frame[select(list(frame.columns))]
    elif hasattr(kind, "scanner"):  # an Arrow dataset reads only the selected columns
        names = select(frame.schema.names)
        batches = frame.to_batches(columns=sorted(set(names)), batch_size=_BATCH_ROWS, batch_readahead=1)
        yield from (batch.select(names) for batch in batches)
    elif hasattr(kind, "collect_batches"):  # so does a lazy Polars query
        names = select(frame.collect_schema().names())
        yield from read_frame(frame.select(sorted(set(names))).collect(), lambda _: names)
    else:
        if hasattr(kind, "with_format"):  # Hugging Face's datasets export no Arrow stream
            batches = frame.with_format("arrow").iter(_BATCH_ROWS)
        elif hasattr(kind, "__arrow_c_stream__"):
            batches = import_extra("pyarrow", "pyarrow").RecordBatchReader.from_stream(frame)
        else:
            raise EmbedzooError(
                f"A {kind.__name__} exports no Arrow stream. Convert it to a pandas DataFrame."
            )
        yield from (batch.select(select(batch.schema.names)) for batch in batches)


def get_columns(batch: Any) -> Batch:
    return [column for _, column in batch.items()] if hasattr(type(batch), "iloc") else batch.columns


def to_pandas(data: Any) -> Any:
    """Convert an Arrow batch or array. Integers stay exact beside nulls, where floats would round them."""
    return data if hasattr(type(data), "iloc") else data.to_pandas(integer_object_nulls=True)


def read_parquet(source: "Source", select: Selector = list, root: Path | None = None) -> Iterator[Any]:
    """Yield record batches. As in Hive, each `key=value` directory below `root` is a column."""
    arrow, dataset, parquet = (import_extra(f"pyarrow{m}", "pyarrow") for m in ("", ".dataset", ".parquet"))
    try:
        if not isinstance(source.stream, io.BufferedReader) or not source.stream.seekable():
            table = dataset.dataset(parquet.read_table(arrow.BufferReader(source.stream.read())))
        else:
            stored = parquet.read_schema(source.name).names
            directories = source.path.parent.parts[len(root.parts) if root else 0 :]
            keys = dict(unquote(name).split("=", 1) for name in directories if "=" in name)
            types = {k: "int64" if v.isdecimal() else "string" for k, v in keys.items() if k not in stored}
            partitioning = dataset.partitioning(arrow.schema(types.items()), flavor="hive") if types else None
            table = dataset.dataset(source.name, format="parquet", partitioning=partitioning)
        yield from read_frame(table, select)
    except (arrow.ArrowException, UnicodeError) as error:
        raise EmbedzooError(f"{source.name} is not a whole Parquet file ({error}).") from error


def read_json_columns(pieces: Iterable[str], name: str, columns: list[str]) -> Iterator[Batch]:
    seen: dict[str, None] = {}  # any record may lack a key, but some record must have it

    def get_values(record: dict[str, Any]) -> list[object]:
        keys = list(record)
        found = [c if c in record else next((keys[n] for n in matches(keys, c)), "\0") for c in columns]
        seen.update(dict.fromkeys(keys if len(seen) < 30 else record.keys() & found))
        return [record.get(key) for key in found]

    rows = (get_values(record) for _, record in json_records(pieces, name))
    yield from (list(zip(*batch, strict=True)) for batch in batched(rows, 64 if len(columns) == 1 else 2048))
    select_columns([column for column in columns if seen and not matches(seen, column)], name)(list(seen))


def read_text_columns(rows: Rows, columns: list[str]) -> Iterator[Batch]:
    has_names = rows.format.header or any(map(_is_name, columns))
    names = rows.names if has_names else [""] * max(rows.format.column_count, len(rows.names))
    indices = [find_column(names, column, rows.name, _ADVICE) for column in columns]
    if len(indices) > 1:
        for frame in rows.read_frames():
            yield list(frame.reindex(columns=indices).to_numpy(object).T)
    else:  # without pandas, which is slow to import
        index = indices[0]
        cells = (cells[index] if index < len(cells) else "" for _, cells in rows)
        yield from ([batch] for batch in batched(cells, 64))


def open_rows(
    pieces: Iterable[str], name: str, columns: list[str], given: TableFormat, **schema: Any
) -> Rows:
    """Return the rows of a table that has `columns`, which are names or numbers."""
    names = list(filter(_is_name, columns))

    def is_header(cells: list[str]) -> bool:
        return all(matches(cells, column) for column in names) if names else counts_up(cells)

    if "0" in columns and given.header is None:  # columns are numbered from 1, so this is a name
        given = replace(given, header=True)
    return Rows(pieces, name, is_header, given, any_text=True, **schema)


def _is_name(column: str) -> bool:
    return not column.isdecimal() or len(column) > 3  # 2019 is a name
