"""One table of cases, and one fuzzer, against every reader."""

import bz2
import csv
import gzip
import io
import lzma
import random
import struct
import tracemalloc
import warnings
import zipfile
from collections.abc import Callable
from typing import NamedTuple

import pytest

import embedzoo as ez
from embedzoo.base.resources import Resources
from embedzoo.benchmarks.tasks.formats import analogies
from embedzoo.benchmarks.tasks.similarity import rated_pairs
from embedzoo.benchmarks.tasks.tables import QuestionFile
from embedzoo.files.pieces import LONGEST
from embedzoo.graphs.edges import as_graph
from embedzoo.graphs.graph_options import Edges, Points
from embedzoo.graphs.points import as_cloud
from embedzoo.text.corpus import Reader

RESOURCES = Resources()


def corpus(path, **options):
    return [document for block in Reader(**options).blocks(path) for document in block]


def graph(path, **options):
    found = as_graph(path, Edges(directed=True, **options), RESOURCES)
    edges = found.weights.tocoo()
    return {
        (found.nodes[a], found.nodes[b]): w for a, b, w in zip(edges.row, edges.col, edges.data, strict=True)
    }


def points(path, **options):
    cloud = as_cloud(path, Points(**options), RESOURCES)
    return dict(zip(cloud.others.get("city", ()), cloud.points.tolist(), strict=False))


def ratings(path, **options):
    return [pair for file in QuestionFile.all_in(path, **options) for pair in rated_pairs(file)]


def analogy(path, **options):
    return [[*q.given, *q.answers] for file in QuestionFile.all_in(path, **options) for q in analogies(file)]


def vectors(path, **options):
    found = ez.load(path, **options)
    return dict(zip(found.words, found.matrix.tolist(), strict=True))


class Kind(NamedTuple):
    read: Callable
    header: list[str]
    rows: list[list]
    expected: object


PAIRS = [["café", "tea", 1.5], ["tea", "null", 2.25], ["null", "café", 4.0]]
PLACES = [["café", 1.5, 2.0], ["tea", 3.0, -4.5], ["null", 5.0, 6.25]]
FOURS = [["café", "tea", "null", "cup"], ["tea", "null", "cup", "café"], ["cup", "tea", "null", "café"]]
BY_NAME = {name: numbers for name, *numbers in PLACES}
KINDS = {
    "corpus": Kind(corpus, ["id", "text", "stars"], PAIRS, ["tea", "null", "café"]),
    "long table": Kind(
        lambda path, **options: corpus(path, group="user", order="time", **options),
        ["user", "item", "time"],
        [["ann", "café", 10.5], ["bo", "tea", 1.0], ["ann", "null", 9.5]],
        [["null", "café"], ["tea"]],
    ),
    "graph": Kind(graph, ["source", "target", "weight"], PAIRS, {(a, b): w for a, b, w in PAIRS}),
    "points": Kind(points, ["city", "x", "y"], PLACES, BY_NAME),
    "ratings": Kind(ratings, ["word1", "word2", "score"], PAIRS, list(map(tuple, PAIRS))),
    "analogies": Kind(analogy, ["word1", "word2", "word3", "target"], FOURS, FOURS),
    "vectors": Kind(vectors, ["word", "V1", "V2"], PLACES, BY_NAME),
}


def text(rows, delimiter=",", **style):
    csv.writer(buffer := io.StringIO(), delimiter=delimiter, lineterminator="\n", **style).writerows(rows)
    return buffer.getvalue()


def zipped(members, flags=0):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
            archive.getinfo(name).flag_bits |= flags
    return buffer.getvalue()


def indexed(rows, corner=""):
    return [[corner, *rows[0]], *([number, *row] for number, row in enumerate(rows[1:]))]


# Each takes the header and the rows. A name after the colon is the file's.
SAME = {
    "commas": text,
    "semicolons and decimal commas": lambda rows: text(rows, ";").replace(".", ","),
    "tabs: a.tsv": lambda rows: text(rows, "\t"),
    "bars": lambda rows: text(rows, "|"),
    "spaces": lambda rows: text(rows, " ").replace(" ", "  "),
    "spaces after commas": lambda rows: text(rows).replace(",", ", "),
    "all quoted": lambda rows: text(rows, quoting=csv.QUOTE_ALL),
    "text quoted": lambda rows: text(rows, " ", quoting=csv.QUOTE_NONNUMERIC),
    "byte-order mark and CRLF": lambda rows: "\ufeff" + text(rows).replace("\n", "\r\n"),
    "bare CR": lambda rows: text(rows).replace("\n", "\r"),
    "no last line end": lambda rows: text(rows).rstrip(),
    "title": lambda rows: "Spring export\n\n" + text(rows),
    "padded title": lambda rows: "sep=;\nSpring export, 2024;;\n;;\n" + text(rows, ";"),
    "comments": lambda rows: "# made today\n% by me\n" + text(rows[:2]) + "# more\n" + text(rows[2:]),
    "empty rows": lambda rows: text(rows[:2]) + "\n,,\n" + text(rows[2:]) + ",,\n\n",
    "empty columns": lambda rows: text([["", *row, ""] for row in rows]),
    "pandas' index": lambda rows: text(indexed(rows)),
    "pandas' index, saved twice": lambda rows: text(indexed(rows, "Unnamed: 0")),
    "an index and a last row of separators": lambda rows: text(indexed([*rows, [""] * len(rows[0])])),
    "joined files": lambda rows: text(rows[:2]) + "\ufeff" + text(rows[:1] + rows[2:]),
    "gzip: a.csv.gz": lambda rows: gzip.compress(text(rows).encode()),
    "bzip2: a.csv.bz2": lambda rows: bz2.compress(text(rows).encode()),
    "xz: A.CSV.XZ": lambda rows: lzma.compress(text(rows).encode()),
    "a Mac's zip: a.zip": lambda rows: zipped(
        {"d/": "", "d/a.csv": text(rows), "d/.DS_Store": b"\0\xff", "__MACOSX/d/._a.csv": b"\0"}
    ),
}
REFUSED = {
    "Latin-1": (lambda rows: text(rows).encode("latin-1"), "encoding="),
    "UTF-16": (lambda rows: text(rows).encode("utf-16"), "encoding="),
    "UTF-16 with no mark": (lambda rows: text(rows).replace("é", "e").encode("utf-16-le"), "encoding="),
    "a cell too many": (lambda rows: text([*rows, [*rows[1], 7]]), "line 5"),
    "an open quote": (lambda rows: text(rows[:2]) + '"' + text(rows[2:]), "line 3"),
    "cut off: a.csv.gz": (lambda rows: gzip.compress(text(rows).encode())[:-12], "cut off"),
    "encrypted: a.zip": (lambda rows: zipped({"a.csv": text(rows)}, flags=1), "encrypted"),
    "a spreadsheet: a.xlsx": (lambda rows: zipped({"sheet.xml": "<a/>"}), "xlsx file|archive"),
}


@pytest.fixture
def read(tmp_path):
    def read(kind, case, write, **options):
        data = write([KINDS[kind].header, *KINDS[kind].rows])
        path = tmp_path / (case.partition(": ")[2] or "a.csv")
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return KINDS[kind].read(path, **options)

    return read


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("case", SAME)
def test_a_table_as_people_save_it_gives_the_clean_result(read, kind, case):
    assert read(kind, case, SAME[case]) == KINDS[kind].expected


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("case", REFUSED)
def test_a_table_that_cannot_be_read_gets_the_cause(read, kind, case):
    with pytest.raises(ez.EmbedzooError, match=REFUSED[case][1]):
        read(kind, case, REFUSED[case][0])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_a_named_encoding(read, kind, encoding):
    assert read(kind, "", lambda rows: text(rows).encode(encoding), encoding=encoding) == KINDS[kind].expected


READERS = {kind: ("a.csv", KINDS[kind].read) for kind in KINDS} | {
    "prose": ("a.txt", lambda path: sum(map(len, Reader().blocks(path)))),
    "paragraphs": ("a.txt", lambda path: sum(map(len, Reader(documents="paragraph").blocks(path)))),
    "JSON Lines": ("a.jsonl", corpus),
    "adjacency list": ("a.adjlist", graph),
    "edges without a header": ("a.txt", graph),
    "word2vec": ("a.txt", vectors),
    "binary vectors": ("a.bin", vectors),
}
PROSE = "The cat sat on the mat and then it went to the door. It\n" * 5 + "left.\n\n"
SEEDS = {kind: text([KINDS[kind].header, *KINDS[kind].rows]).encode() for kind in KINDS} | {
    "prose": PROSE.encode(),
    "paragraphs": PROSE.encode(),
    "JSON Lines": b'{"text": "a b"}\n{"id": 1, "Text": ["c", "d"]}\n',
    "adjacency list": b"1 2 3\n2: 3, 4\n4\n",
    "edges without a header": b"1 2 0.5\n2 3 {'weight': 2}\n3 1 4\n",
    "word2vec": "3 2\ncafé 0.5 1.5\ntea -1 2\ncup 1e-3 4\n".encode(),
    "binary vectors": b"2 2\n" + b"".join(key + struct.pack("<2f", 0.1, -2) for key in (b"a ", b"\nbc ")),
}
SPLINTERS = [
    *(bytes([code]) for code in b'\0\t\n\r "#%,.;:|-[]{}01e\xc3\xff'),
    b"nan",
    b"9" * 30,
    b"\n\n",
    b"",
]


def mutated(data, draws):
    for _ in range(draws.choice([1, 1, 2, 4, 12])):
        start = draws.randrange(len(data) + 1)
        stop = start + draws.choice([0, 1, 1, 5, 40])
        other = draws.choice([draws.choice(SPLINTERS)] * 4 + [draws.randbytes(3), data[start:stop] * 3])
        data = data[:start] + other + data[stop:]
    return data


def peak_memory(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("reader", READERS)
def test_any_bytes_give_a_result_or_a_clear_error(tmp_path, reader, trials=80):
    (name, read), draws, outcomes = READERS[reader], random.Random(0), set()

    def fuzz():
        for trial in range(trials):
            path, data = tmp_path / name, mutated(SEEDS[reader], draws)
            if trial % 10 == 0:
                path, data = tmp_path / "a.zip", mutated(zipped({name: SEEDS[reader]}), draws)
            path.write_bytes(data)
            try:
                with warnings.catch_warnings(action="ignore", category=UserWarning):
                    read(path)
                outcomes.add("result")
            except ez.EmbedzooError:
                outcomes.add("error")
            except Exception as error:
                error.add_note(f"The file held {data!r}")
                raise

    (tmp_path / name).write_bytes(SEEDS[reader])
    read(tmp_path / name)
    assert peak_memory(fuzz) < 20e6 and outcomes == {"result", "error"}


@pytest.fixture(scope="module")
def gigabyte():
    """With no white space."""
    return gzip.compress(b"a" * 10**7) * 100


@pytest.mark.parametrize("reader", READERS)
def test_an_endless_word_is_refused_at_the_stated_length(tmp_path, gigabyte, reader):
    (path := tmp_path / f"{READERS[reader][0]}.gz").write_bytes(
        gzip.compress(b"2 2\n\0\1" * (reader == "binary vectors")) + gigabyte
    )

    def refuse():
        with pytest.raises(ez.EmbedzooError, match=f"{LONGEST:,}"):
            READERS[reader][1](path)

    assert peak_memory(refuse) < 5 * LONGEST
