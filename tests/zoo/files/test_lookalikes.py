"""Cells and rows that resemble a comment, a header or a number, and are none."""

import io
import zipfile
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import embedzoo as ez
from embedzoo.base.resources import Resources
from embedzoo.graphs.edges import as_graph
from embedzoo.graphs.graph_options import Edges, Points
from embedzoo.graphs.points import as_cloud
from embedzoo.text.corpus import Reader


def edges(path, **options):
    graph = as_graph(path, Edges(directed=True, **options), Resources())
    return {(graph.nodes[a], graph.nodes[b]) for a, b in zip(*graph.weights.nonzero(), strict=True)}


def points(path):
    return as_cloud(path, Points(), Resources()).points.tolist()


def documents(text, **options):
    return [document for block in Reader(**options).blocks(io.StringIO(text)) for document in block]


def test_a_zip_whose_member_has_lost_its_name(tmp_path):
    """Python cuts a name at a zero byte, and `ZipInfo.is_dir` then fails on the empty name."""
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("edges.txt", "1 2\n")
    local, _, central = path.read_bytes().rpartition(b"edges.txt")
    path.write_bytes(local + b"\0dges.txt" + central)
    for read in edges, ez.count, ez.load:
        with pytest.raises(ez.EmbedzooError, match="damaged"):
            read(path)


def test_word_pieces_are_no_comments(saved):
    path = saved("## Pieces\nplay ##ing\n##ing ##s\n####\n")
    assert edges(path) == {("play", "##ing"), ("##ing", "##s")}


@pytest.mark.parametrize(
    "text",
    [
        '"x" "y"\n"1" 1.5 2\n"2" 3 4\n"3" 5 7\n',
        "x\ty\na\t1.5\t2\nb\t3\t4\nc\t5\t7\n",
        "1_1,1.5,2\n1_2,3,4\n2_1,5,7\n",
    ],
)
def test_row_names_are_no_coordinates(saved, text):
    assert points(saved(text)) == [[1.5, 2], [3, 4], [5, 7]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x y\n1.5 2 3\n4 5 6\n7 8 8\n", "line 2: 3 cells under 2"),
        (",x,y\nOslo,1,2\nRome,,\nBern,3,5\n", "line 3: '' in column 2"),
        ("x,y,z\n1,2,3\n" + "4,5,\n" * 300, "line 3: '' in column 3"),
        ("name,x,y\nOslo,NA,NA\nRome,1,2\nBern,3,5\n", "line 2: 'NA' in column 2"),
    ],
    ids=["short header", "empty point", "nearly empty column", "missing first point"],
)
def test_no_point_or_coordinate_is_dropped_in_silence(saved, text, cause):
    with pytest.raises(ez.EmbedzooError, match=cause):
        points(saved(text))


def test_a_flawed_first_edge_is_no_header(saved):
    assert edges(saved("u,v\n1,x\n2,3\n3,4\n")) == {("1", "x"), ("2", "3"), ("3", "4")}
    for text, cause in ("u,v\n1,\n2,3\n3,4\n", "line 2: .*two nodes"), ("9,x\n2,3\n3,4\n", "--no-header"):
        with pytest.raises(ez.EmbedzooError, match=cause):
            edges(saved(text))


@pytest.mark.parametrize("gap", [" ", "   ", "\t", ",", ", ", "|"])
@pytest.mark.parametrize("quote", ["", '"'])
def test_a_comment_changes_nothing_though_it_changes_the_parser(saved, gap, quote):
    names = [
        "NA",
        "007",
        "1e3",
        "a\\b",
        "it's",
        "\u00e9",
        "new york" if gap.strip(" ") else "york",
        "True",
        "NA",
    ]
    rows = "".join(f"{quote}{a}{quote}{gap}{b} \n" for a, b in pairwise(names))
    assert edges(saved(rows)) == edges(saved(rows + "# the end\n")) == set(pairwise(names))
    assert edges(saved(rows + "# end\n"), comment="#") == set(pairwise(names))


def test_a_table_of_vectors_with_an_index_and_numbers_for_words(saved):
    frame = pd.DataFrame([[0.5, 1.5], [2.5, 3.5]], [17, 40])
    for corner in "word", "movie":
        vectors = ez.load(saved(frame.reset_index(names=corner).to_csv()))
        assert vectors.words == ["17", "40"] and vectors.matrix.tolist() == frame.to_numpy().tolist()


def test_a_table_of_vectors_with_an_empty_one(saved):
    with pytest.raises(ez.EmbedzooError, match="line 3"):
        ez.load(saved(pd.DataFrame([[0.5, 1], [np.nan] * 2, [2, 3]], [*"abc"]).to_csv()))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("a: b c\nb: c\n", "abc"),
        ("x[1] x[2] c\nx[2] c\n", ["x[1]", "x[2]", "c"]),
        ("No 1, No 2, c\nNo 2, c\n", ["No 1", "No 2", "c"]),
    ],
)
def test_names_in_an_adjacency_list(saved, text, names):
    a, b, c = names
    assert edges(saved(text), adjacency=True) == {(a, b), (a, c), (b, c)}


@pytest.mark.parametrize("text", ["a\tb,c\nb\tc\n", "a: b, c\nb: a, c\n", "a,\"['b', 'c']\"\nb,['c']\n"])
def test_a_list_of_names_in_one_cell_is_no_node(saved, text):
    with pytest.raises(ez.EmbedzooError, match="several names in one cell"):
        edges(saved(text), adjacency=True)


def test_columns_by_number_under_a_header_or_none():
    assert documents("who,what\n5,7\n5,8\n", group="1", column="2") == [[7, 8]]
    assert documents("0,1\n5,7\n5,8\n", group="0", column="1") == [[7, 8]]
    assert documents("id,2019\n1,a cat\n", column="2019") == ["a cat"]
    for text in "0,1\n0,2\n1,2\n", "0,2\n0,1\n1,2\n":
        with pytest.raises(ez.EmbedzooError, match="a row or column numbers"):
            documents(text, group="1", column="2")


@pytest.mark.parametrize(("early", "late"), [("2023_12", "2024_1"), ("950", "1,200")])
def test_times_that_only_resemble_numbers_are_refused(early, late):
    with pytest.raises(ez.EmbedzooError, match="order="):
        documents(f"user;item;time\n1;a;{early}\n1;b;{late}\n", group="user", order="time")


@pytest.mark.parametrize("time", ["170000000000000000{}", "1700000000.00000000{}"])
def test_nanoseconds_keep_their_order(time):
    rows = "".join(f"1,{n},{time.format(n)}\n" for n in (1, 3, 2))
    assert documents("user,item,time\n" + rows, group=1, column=2, order=3) == [[1, 2, 3]]


def test_integers_that_pandas_wrote_as_floats(saved):
    assert documents("user,item\n1,100.0\n1,\n1.0,7.0\n", group="user") == [[100, 7]]
    assert edges(saved("1,2.0,5\n2,3.0,5\n"), weight=3) == {(1, 2), (2, 3)}
    assert edges(saved("1.5,2.0\n2.0,3\n")) == {("1.5", "2.0"), ("2.0", "3")}
