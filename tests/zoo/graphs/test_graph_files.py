import gzip

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import mmwrite

import embedzoo as ez
from embedzoo.base.resources import Resources
from embedzoo.cli import main
from embedzoo.graphs.edges import as_graph
from embedzoo.graphs.graph_options import Edges, Points
from embedzoo.graphs.points import as_cloud

TRIANGLE = [[0, 1.5, 4], [1.5, 0, 2], [4, 2, 0]]
EDGES = [(1, 2, 1.5), (2, 10, 2), (1, 10, 4)]
POINTS = [[1.5, 2], [3, -4], [5, 6.25]]


@pytest.fixture
def saved(tmp_path):
    def save(text, name="table.csv"):
        (tmp_path / name).write_bytes(gzip.compress(text.encode()) if name.endswith("gz") else text.encode())
        return tmp_path / name

    return save


def graph_of(source, **options):
    graph = as_graph(source, Edges(**options), Resources())
    return list(graph.nodes), graph.weights.toarray().tolist()


def cloud_of(source, **options):
    return as_cloud(source, Points(**options), Resources())


@pytest.mark.parametrize(
    "text",
    [
        "1 2 1.5\n2  10 2\n1 10 4",
        "# From SNAP\n# FromNodeId\tToNodeId\n1\t2\t1.5\n\n2\t10\t2\n1\t10\t4\n",
        "\ufeffMy graph;;\r\n;;\r\nSource;Target;Weight\r\n1;2;1,5\r\n2;10;2\r\n1;10;4\r\n;;\r\n",
        'Weight, Type, Target, Source\n1.5, "a, b", 2, 1\n2, c, 10, 2\n4, c, 10, 1\n',
        ",u,v,w\n0,1,2,1.5\n1,2,10,2\n2,1,10,4\n",
        "1 2 {'weight': 1.5}\n2 10 {'color': 'red', 'weight': 2}\n1 10 {'weight': 4}\n",
        "1,2,1.5\n2,1,1.5\n2,10,2\n1,10,3\n1,10,1\n",
    ],
)
def test_edge_lists_as_people_save_them(text, saved):
    assert graph_of(saved(text)) == graph_of(saved(text, "edges.txt.gz")) == ([1, 2, 10], TRIANGLE)


def test_graphs_in_memory_and_in_matrix_files(tmp_path):
    frame = pd.DataFrame(EDGES, columns=["source", "target", "weight"])
    assert graph_of(EDGES) == graph_of(iter(EDGES)) == graph_of(frame.iloc[:, ::-1]) == ([1, 2, 10], TRIANGLE)
    assert graph_of(np.array([*EDGES, EDGES[0]]), weight="none") == (
        [1, 2, 10],
        [[0, 2, 1], [2, 0, 1], [1, 1, 0]],
    )
    upper = sparse.csr_array(np.triu(TRIANGLE))
    sparse.save_npz(tmp_path / "graph.npz", upper)
    mmwrite(tmp_path / "graph.mtx", upper)
    for source in upper, tmp_path / "graph.npz", tmp_path / "graph.mtx":
        assert graph_of(source)[1] == graph_of(EDGES, directed=True)[1] == np.triu(TRIANGLE).tolist()
        assert graph_of(source, directed=False)[1] == TRIANGLE


def test_a_networkx_graph_keeps_its_isolated_nodes():
    graph = pytest.importorskip("networkx").Graph()
    graph.add_weighted_edges_from(EDGES)
    graph.add_node("alone")
    assert graph_of(graph) == ([1, 2, 10, "alone"], np.pad(TRIANGLE, (0, 1)).tolist())


def test_names_stay_names(saved):
    assert graph_of(saved("caf\u00e9,b\ncafe\u0301,c\n"))[0] == ["b", "c", "caf\u00e9"]
    assert graph_of(saved("007,7\nNA,7\nnew york,#tag\n#tag,007\n"))[0] == [
        "#tag",
        "007",
        "7",
        "NA",
        "new york",
    ]


@pytest.mark.parametrize(
    ("text", "message", "fix"),
    [
        ("person,friend\nann,bo\nbo,cy\n", "line 1: .*--header", {"header": True}),
        ("source,target,year\na,b,1999\nb,c,2004\n", "'year'.*--weight", {"weight": "none"}),
        ("1 2 1 999\n2 3 1 998\n", "more columns: 3, 4", {"weight": "3"}),
        ("a,b\nb,c\n\nc\n", "line 4: an edge needs two", None),
        ("a,b,1\nb,c,heavy\nc,a,2\n", "line 2: 'heavy'", None),
        ("a,b,NA\nb,c,1\nc,a,2\n", "line 1: 'NA'", None),
        ("a,b,1\nb,c,-2\n", "line 2: .*negative", None),
        ("a;b;1,200\nb;c;950\n", "line 1: .*thousands", None),
        ("a b\n" * 300 + "a b c\n", "line 301", None),
        ("source,weight\na,1\nb,2\n", "two columns of nodes", None),
        ("# nothing\n", "no rows", None),
    ],
)
def test_an_unclear_edge_list_is_refused_with_the_cause(text, message, fix, saved):
    with pytest.raises(ez.EmbedzooError, match=message):
        graph_of(saved(text))
    if fix:
        assert graph_of(saved(text), **fix)[1] == [[0, 1, 0], [1, 0, 1], [0, 1, 0]]


@pytest.mark.parametrize(
    ("text", "others"),
    [
        ("1.5 2\n3 -4\n5 6.25\n", {}),
        ("Survey\n\nx;y\n1,5;2\n3;-4\n5;6,25\n", {}),
        (",0,1\n0,1.5,2\n1,3,-4\n2,5,6.25\n", {"index": ["0", "1", "2"]}),
        ("city,x,y,Label\na,1.5,2,7\nb,3,-4,8\nc,5,6.25,7\n", {"city": [*"abc"], "Label": [*"787"]}),
    ],
)
def test_points_as_people_save_them(text, others, saved):
    cloud = cloud_of(saved(text))
    assert (cloud.points.tolist(), cloud.others) == (POINTS, others)


def test_chosen_columns_and_missing_coordinates(saved, tmp_path):
    assert cloud_of(saved("9,1.5,2\n9,3,-4\n8,5,6.25\n"), columns="2-3").points.tolist() == POINTS
    assert cloud_of(pd.DataFrame(POINTS, columns=["x", "y"]).assign(kind="a")).points.tolist() == POINTS
    with pytest.raises(ez.EmbedzooError, match="line 3: 'NA' in column 2"):
        cloud_of(saved("x,y\n1,2\n3,NA\n5,6\n"))
    np.save(tmp_path / "pickled.npy", np.array([{}]), allow_pickle=True)
    with pytest.raises(ez.EmbedzooError, match="cannot be read"):
        cloud_of(tmp_path / "pickled.npy")


def test_the_command_embeds_points_as_python_does(tmp_path, capsys):
    frame = pd.DataFrame(np.random.default_rng(0).random((60, 3)), columns=[*"xyz"]).assign(digit=[0, 1] * 30)
    frame.to_csv(tmp_path / "in.csv", index=False)
    table, picture = tmp_path / "out.csv", tmp_path / "out.png"
    command = (
        f"embed points {tmp_path / 'in.csv'} -o {table} --plot {picture} --color digit --method mds".split()
    )
    assert main(command) == 0
    found = pd.read_csv(table)
    assert list(found) == ["digit", "dim1", "dim2"] and picture.read_bytes().startswith(b"\x89PNG")
    np.testing.assert_allclose(found.iloc[:, 1:], ez.embed_points(frame[[*"xyz"]], "mds"), atol=1e-5)
    assert main(command) == 1 and "exists" in capsys.readouterr().err


def test_the_command_embeds_a_graph_and_keeps_names_as_text(saved, tmp_path, capsys):
    edges = str(saved("=1+1,b\nb,c\nc,=1+1\nc,d\n"))
    assert main(["embed", "graph", edges, "--directed", "--epochs=2", "-o", str(tmp_path / "out.csv")]) == 0
    assert "embedzoo: The graph has 1 dead end" in capsys.readouterr().err
    assert pd.read_csv(tmp_path / "out.csv")["node"].tolist() == ["'=1+1", "b", "c", "d"]
    assert (
        main(["embed", "graph", edges, "--method=student-t", "--dim=3", "-o", str(tmp_path / "model")]) == 0
    )
    model = ez.load(tmp_path / "model")
    assert model.matrix.shape == (4, 3) and model.record["counts"]["options"]["window"] == 1
    assert main(["embed", "graph", edges, "-o", edges, "--overwrite"]) == 1
