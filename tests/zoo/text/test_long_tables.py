"""Long tables from columnar sources, with times and weights."""

import gzip
import io

import pandas as pd
import pytest

import embedzoo as ez
from embedzoo.text.corpus import Reader

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

ID = 2**62  # float64 cannot tell the following integers apart
EVENTS = pa.table(
    {
        "user": [ID + 1, ID + 2, ID + 1, ID + 2, None, ID + 1, ID + 1],
        "item": [ID + 3, ID + 4, ID + 5, ID + 3, ID + 6, None, ID + 6],
        "time": [ID + 2, ID + 1, ID + 1, ID + 2, ID, ID, None],
    }
)
SEQUENCES = [[ID + 5, ID + 3], [ID + 4, ID + 3]]
TEXTS = ["a cat sat", "a dog ran", "a bird flew"]


def read_documents(corpus, **options):
    return [document for block in Reader(**options).blocks(corpus) for document in block if document]


def write_parquet(table, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path)
    return path


def write_gzipped_parquet(table, directory):
    (path := directory / "a.parquet.gz").write_bytes(gzip.compress(write_parquet(table, path).read_bytes()))
    return path


def write_spark_directory(table, directory):
    for index in range(len(table)):
        write_parquet(table.slice(index, 1), directory / f"part-{index:05}-c000.snappy.parquet")
    for name in "_SUCCESS", "_committed_12", "_common_metadata", ".part-00000.crc":
        (directory / name).write_bytes(b"\0\xff")
    (directory / "part-00009.csv").touch()
    return directory


SOURCES = {
    "Arrow table": lambda table, _: table,
    "Arrow reader": lambda table, _: table.to_reader(2),
    "Arrow batches": lambda table, _: table.to_batches(2),
    "Arrow dataset": lambda table, _: pytest.importorskip("pyarrow.dataset").dataset(table),
    "pandas": lambda table, _: table.to_pandas(types_mapper=pd.ArrowDtype),
    "Polars": lambda table, _: pytest.importorskip("polars").from_arrow(table),
    "Polars LazyFrame": lambda table, _: pytest.importorskip("polars").from_arrow(table).lazy(),
    "Hugging Face": lambda table, _: pytest.importorskip("datasets").Dataset(table),
    "Parquet": lambda table, directory: write_parquet(table, directory / "a.parquet"),
    "pandas suffix": lambda table, directory: write_parquet(table, directory / "a.parquet.gzip"),
    "Hive file": lambda table, directory: write_parquet(table, directory / "000000_0"),
    "gzipped Parquet": write_gzipped_parquet,
    "Spark directory": write_spark_directory,
}


@pytest.mark.parametrize("source", SOURCES)
def test_64_bit_ids_stay_exact_beside_nulls(tmp_path, source):
    assert read_documents(SOURCES[source](EVENTS, tmp_path), group="user", order="time") == SEQUENCES


@pytest.mark.parametrize("source", SOURCES)
def test_text_column_is_read_from_every_source(tmp_path, source):
    corpus = SOURCES[source](pa.table({"id": [1, 2, 3], "Text": TEXTS}), tmp_path)
    Reader.signature(corpus)  # must not consume the source
    assert read_documents(corpus) == TEXTS


@pytest.mark.parametrize("source", SOURCES)
def test_edges_are_read_from_every_source(tmp_path, source):
    edges = SOURCES[source](pa.table({"source": [ID, ID + 1], "target": [ID + 1, ID + 2]}), tmp_path)
    assert ez.count_graph(edges, threads=1).words == [ID, ID + 1, ID + 2]


def test_arrow_column_and_csv_chunks_are_read_as_rows():
    assert read_documents(pa.chunked_array([TEXTS[:1], [None], TEXTS[1:]])) == TEXTS
    assert read_documents(pd.read_csv(io.StringIO("\n".join(["text", *TEXTS])), chunksize=2)) == TEXTS
    chunks = pd.read_csv(io.StringIO("user,item\n1,7\n1,8\n1,7\nann,x\n"), chunksize=2)
    assert read_documents(chunks, group="user") == [["7", "8", "7"], ["x"]]


@pytest.mark.parametrize("users", [[5, 6, 5], ["a/b", "c d", "a/b"]])
def test_partition_directories_are_a_column(tmp_path, users):
    frame = pd.DataFrame({"user": [*users, None], "item": [*"wxyz"]}).convert_dtypes()
    frame.to_parquet(tmp_path / "events", partition_cols=["user"])
    assert read_documents(tmp_path / "events", group="user") == [["w", "y"], ["x"]]


@pytest.mark.parametrize(("last_item", "expected"), [(9, [ID, ID, ID, 9]), ("x", [*[str(ID)] * 3, "x"])])
def test_files_of_several_formats_share_their_keys(tmp_path, last_item, expected):
    write_parquet(pa.table({"user": [1], "item": [ID], "time": [pd.Timestamp("2024-01-03")]}), tmp_path / "a")
    (tmp_path / "b.csv").write_text(f"item,user,time\n{last_item},1,2024-01-04\n{ID},1,2024-01-01\n")
    (tmp_path / "c.jsonl").write_text(f'{{"user": 1, "item": {ID}, "time": "2024-01-02T10:00"}}\n')
    assert read_documents(tmp_path, group="user", order="time") == [expected]


def read_in_time_order(times, **options):
    rows = "".join(f"1;{index};{time}\n" for index, time in reversed(list(enumerate(times))))
    return read_documents(io.StringIO("user;item;time\n" + rows), group="user", order="time", **options)[0]


@pytest.mark.parametrize(
    "times",
    [
        ["2/3/2010 8:26", "12/13/2010 8:26", "12/13/2010 10:05", "1/2/2011 0:00"],
        ["2.3.2010", "13.12.2010", "1.2.2011"],
        ["12/31/99", "1/2/00", "1/13/00"],
        ["12:10 AM", "11:00 AM", "12:30 PM", "01:00 PM"],
        ["12/13/2010 9:00:00 am", "12/13/2010 1:00:00 pm"],
        ["05:30:00 UTC", "05:31:00 UTC", "15:00:00 UTC"],
        ["2024-01-01 05:30:00 UTC", "2024-01-01 05:30:00.5 UTC", "2024-01-01 01:00:00-08:00"],
        ["2024/2/1", "2024/10/1"],
        ["Feb 3, 2023", "05-Jan-2024", "1 April 2024 18:00"],
        ["-5", "9", "10"],
    ],
    ids=lambda times: times[0],
)
def test_times_sort_chronologically(times):
    assert read_in_time_order(times) == list(range(len(times)))


@pytest.mark.parametrize(
    ("times", "invalid"),
    [
        (["1.5", "soon", "3"], "soon"),
        (["2024-01-01", "2024-02-30", "2024-03-01"], "2024-02-30"),
        (["12/13/2010", "14/12/2010", "12/15/2010"], "14/12/2010"),
        (["12/13/2010", "2/30/2010"], "2/30/2010"),
        (["2024-01-01 10:00", "11:00"], "11:00"),
        (["24/01/31"], "24/01/31"),
        (["03/04/2024"], "03/04/2024"),
    ],
)
def test_invalid_or_ambiguous_time_is_quoted(times, invalid):
    with pytest.raises(ez.EmbedzooError, match=f"order=.*'{invalid}'.*time_format="):
        read_in_time_order(times)


def test_time_format_resolves_the_order_of_day_and_month():
    assert read_in_time_order(["02/01/2024", "01/02/2024"], time_format="%d/%m/%Y") == [0, 1]
    assert read_in_time_order(["02/01/2024", "01/02/2024"], time_format="%m/%d/%Y") == [1, 0]


ORDERS = pd.DataFrame({"user": [1, 1, 2, 2, 2, 2], "item": [*"ababcd"], "quantity": [2, 3, 1, 4, 0, None]})


def test_weight_multiplies_the_pairs_of_a_basket():
    counts = ez.count(ORDERS, group="user", weight="quantity", min_count=1)
    assert dict(zip(counts.words, counts.frequencies, strict=True)) == {"a": 3, "b": 7}
    assert counts["a", "b"] == 2 * 3 + 1 * 4
    assert (counts.fingerprint["skipped"], counts.fingerprint["weight"]) == (1, "quantity")


def test_fractional_weight_raises():
    table = "user;item;stars\n1;a;{}\n1;b;2\n"
    with pytest.raises(ez.EmbedzooError, match="0.5 is not an integer"):
        read_documents(io.StringIO(table.format("0,5")), group="user", weight="stars")
    assert read_documents(io.StringIO(table.format("1,0")), group="user", weight="stars") == [["a", "b", "b"]]


def test_repeats_that_exceed_the_memory_budget_raise():
    with pytest.raises(ez.EmbedzooError, match="total weight of 18,000,000"):
        ez.count(ORDERS.assign(quantity=3e6), group="user", weight="quantity", memory="600MB")


@pytest.mark.filterwarnings("error")
def test_dates_and_short_rows_use_no_deprecated_pandas_api():
    table = io.StringIO("user,item,time,note\n1,a,2024-02-01,x\n1,b,2024-01-01\n")
    assert read_documents(table, group="user", order="time") == [["b", "a"]]


@pytest.mark.parametrize(
    ("weight", "cause"), [(-1, "-1 is negative"), ("many", "'many'"), (1e18, "total weight")]
)
def test_invalid_weight_raises(weight, cause):
    with pytest.raises(ez.EmbedzooError, match=cause):
        ez.count(ORDERS.assign(quantity=weight), group="user", weight="quantity")


def test_directory_above_a_table_of_edges_is_not_a_partition(tmp_path):
    path = write_parquet(
        pa.table({"source": [1], "target": [2]}), tmp_path / "seed=3" / "edges" / "a.parquet"
    )
    assert ez.count_graph(path).words == ez.count_graph(path.parent).words == [1, 2]
