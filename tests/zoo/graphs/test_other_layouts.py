"""Tables that are not a plain list of edges, or of points."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import embedzoo as ez
from embedzoo.base.resources import Resources
from embedzoo.graphs.edges import as_graph
from embedzoo.graphs.graph_options import Edges, Points
from embedzoo.graphs.points import as_cloud


def edges(source, **options):
    graph = as_graph(source, Edges(**options), Resources())
    cells = sparse.triu(graph.weights).tocoo()
    return {
        (graph.nodes[a], graph.nodes[b]): w for a, b, w in zip(cells.row, cells.col, cells.data, strict=True)
    }


KITE = dict.fromkeys([(1, 2), (1, 3), (1, 4), (2, 3)], 1)


@pytest.mark.parametrize(
    "text",
    [
        "1 2 3 4\n2 1 3\n3 1 2\n4 1\n",
        "# GMT\n1 2 3 4\n2 3\n3\n4\n",
        "1,2,3,4\n2,3,,\n",
        "1: 2 3 4\n2: 3\n",
        "1\t2,3,4\n2\t3\n",
        'node,neighbors\n1,"[2, 3, 4]"\n2,[3]\n',
    ],
)
def test_an_adjacency_list_is_read_or_named(saved, text):
    assert edges(saved(text, "a.adjlist")) == edges(saved(text), adjacency=True) == KITE
    for options in {}, {"weight": "none"}:
        with pytest.raises(ez.EmbedzooError, match="adjacency"):
            edges(saved(text), **options)


def test_an_adjacency_list_whose_nodes_all_have_two_neighbours(saved):
    ring = saved("".join(f"{n} {(n - 1) % 9} {(n + 1) % 9}\n" for n in range(9)))
    with pytest.raises(ez.EmbedzooError, match="adjacency"):
        edges(ring)
    assert len(edges(ring, adjacency=True)) == 9


def test_an_adjacency_list_in_memory_keeps_a_lone_node():
    lists = {1: [2, 3, 4], 2: {3}, 9: []}
    assert edges(lists) == edges([[1, 2, 3, 4], [2, 3]], adjacency=True) == KITE
    assert as_graph(lists, Edges(), Resources()).nodes == [1, 2, 3, 4, 9]


FACTS = [("ann", "likes", "bo"), ("bo", "likes", "cy"), ("cy", "knows", "ann")]


@pytest.mark.parametrize("facts", [FACTS, [(1, 0, 2), (2, 0, 3), (3, 7, 1)]])
def test_triples_are_named_and_the_advice_reads_them(saved, facts):
    path = saved("".join(f"{a}\t{relation}\t{b}\n" for a, relation, b in facts))
    for source in path, facts:
        for options in {}, {"weight": "none"}:
            with pytest.raises(ez.EmbedzooError, match="triples"):
                edges(source, **options)
        assert edges(source, nodes="1,3", weight="none") == {tuple(sorted((a, b))): 1 for a, _, b in facts}


def test_triples_under_their_usual_names():
    assert len(edges(pd.DataFrame(FACTS, columns=["subject", "predicate", "object"]))) == 3


@pytest.mark.parametrize("time", ["1999", "20240131", "1217567877", "1217567877000", "2024-01-31", "12:30"])
def test_a_third_column_of_times_is_not_taken_for_weights(saved, time):
    path = saved(f"1 2 {time}\n2 3 {time}\n")
    with pytest.raises(ez.EmbedzooError, match="weight='none'"):
        edges(path)
    assert edges(path, weight="none") == {(1, 2): 1, (2, 3): 1}


def test_two_kinds_of_node_are_kept_apart(saved):
    path = saved("userId,movieId\n1,1\n1,2\n2,1\n")
    with pytest.raises(ez.EmbedzooError, match="'userId' and 'movieId'.*bipartite=True"):
        edges(path)
    pairs = [(1, 1), (1, 2), (2, 1)]
    assert edges(path, bipartite=True) == {(f"userId:{a}", f"movieId:{b}"): 1 for a, b in pairs}
    assert edges(pairs, bipartite=True) == {(f"source:{a}", f"target:{b}"): 1 for a, b in pairs}
    assert edges(path, bipartite=False) == {(1, 1): 1, (1, 2): 1}
    assert edges(saved("user_id,friend_id\n1,2\n2,3\n")) == {(1, 2): 1, (2, 3): 1}


def test_a_matrix_of_two_kinds_of_node_keeps_its_empty_rows():
    graph = as_graph(sparse.csr_array([[0, 2, 0], [0, 0, 0]]), Edges(bipartite=True), Resources())
    assert graph.nodes == ["row:0", "row:1", "column:0", "column:1", "column:2"]
    assert graph.weights[0, 3] == graph.weights[3, 0] == 2 and graph.weights.nnz == 2


def test_edges_in_parquet_and_json_lines(tmp_path):
    frame = pd.DataFrame(list(KITE), columns=["source", "target"])
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    assert edges(tmp_path / "a.parquet") == edges(tmp_path / "a.jsonl") == KITE


def test_plain_and_other_rows_of_a_long_file_keep_their_line_numbers(saved):
    plain = "".join(f"{n},{n + 1},2\n" for n in range(600))
    assert len(edges(saved(plain + '# a comment\n"a", b, 1\n'))) == 601
    with pytest.raises(ez.EmbedzooError, match="line 302: 'x'"):
        edges(saved("from,to,weight\n" + plain.replace("301,2", "301,x", 1)))


@pytest.mark.parametrize(
    "text",
    [
        'name,x,y\nA,"1,200.0",2.5\nB,"15,000.0",3\nC,7,4\n',
        "name;x;y\nA;1.200,0;2,5\nB;15\u202f000;3\nC;7;4\n",
        "name,x,y\nA,1200,2.5\nB,15000,3\nC,7,4\nTotal,16207,9.5\n",
        "name,x,y\nA,1200,2.5\nB,15000,3\nC,7,4\nMean,5402.3,3.2\nGrand total,16207,\n",
    ],
)
def test_thousands_and_totals(saved, text):
    assert as_cloud(saved(text), Points(), Resources()).points.tolist() == [[1200, 2.5], [15000, 3], [7, 4]]


@pytest.mark.parametrize("top", ["country,2001,2002", "Output by year\ncountry,2002,2001"])
def test_row_of_two_years_requires_header_option(saved, top):
    path = saved(f"{top}\nA,1200,2.5\nB,15000,3\nC,7,4\n")
    with pytest.raises(ez.EmbedzooError, match="header=True"):
        as_cloud(path, Points(), Resources())
    assert as_cloud(path, Points(header=True), Resources()).points.tolist() == [
        [1200, 2.5],
        [15000, 3],
        [7, 4],
    ]
    assert len(as_cloud(path, Points(header=False), Resources()).points) == 4


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("years", ["2001,2002,2003", "2003,2002,2001"])
def test_range_of_years_is_a_header(saved, years):
    path = saved(f"country,{years}\nA,1,2.5,3\nB,15,3,9\n")
    assert as_cloud(path, Points(), Resources()).points.tolist() == [[1, 2.5, 3], [15, 3, 9]]


def test_points_that_only_resemble_years_and_totals(saved):
    cloud = as_cloud(saved("Bach,1885,1950\nShell,1907,2021\nTotal,1924,2000\n"), Points(), Resources())
    np.testing.assert_array_equal(cloud.points, [[1885, 1950], [1907, 2021], [1924, 2000]])


@pytest.mark.parametrize(
    "text", ['x,y\n"1,200",1\n"15,000",2\n', 'x,y\n"1,200",1\n"2,000,000",2\n', "x;y\n1.200;1\n7,5;2\n"]
)
def test_a_mark_that_may_be_for_thousands_is_never_read_as_a_decimal(saved, text):
    with pytest.raises(ez.EmbedzooError, match="line 2: 1.200: .*thousands"):
        as_cloud(saved(text), Points(), Resources())
