import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import embedzoo as ez
from embedzoo.base.resources import Resources
from embedzoo.graphs import neighbors
from embedzoo.graphs.sampled import _alias_tables

pytestmark = pytest.mark.filterwarnings("ignore:The graph has")

# Directed and weighted, with a loop at 2, a dead end at 3 and nothing at 4.
WEIGHTS = np.array([[0, 3, 1, 0, 0], [1, 0, 0, 0.5, 0], [2, 5, 1, 0, 0], [0] * 5, [0] * 5])


def enumerated(steps, window, weight):
    """The counts of one walk from each node, summed over every possible walk."""
    counts = np.zeros_like(WEIGHTS)
    for length in range(2, steps + 2):
        for path in itertools.product(range(5), repeat=length):
            chance = np.prod([WEIGHTS[a, b] / (WEIGHTS[a].sum() or 1) for a, b in itertools.pairwise(path)])
            for apart in range(1, min(window, length - 1) + 1):
                counts[path[-1 - apart], path[-1]] += chance * weight(apart)
    return counts + counts.T


@pytest.mark.parametrize(
    ("weighting", "weight"),
    [("flat", lambda t: 1), ("taper", lambda t: (4 - t) / 3), ("harmonic", lambda t: 1 / t)],
)
@pytest.mark.parametrize(("counting", "tolerance"), [("expected", 1e-6), ("sampled", 0.03)])
def test_counts_match_an_enumeration_of_walks(weighting, weight, counting, tolerance):
    counts = ez.count_graph(WEIGHTS, walks=50_000, steps=4, window=3, weighting=weighting, counting=counting)
    np.testing.assert_allclose(counts.to_scipy().toarray() / 50_000, enumerated(4, 3, weight), rtol=tolerance)
    assert counts.frequencies[4] == 50_000


@given(st.lists(st.sampled_from([1e-6, 0.5, 1, 1, 2, 3, 40]), min_size=1, max_size=30))
def test_alias_tables_keep_each_edges_chance(weights):
    chances, size = np.array(weights) / sum(weights), len(weights)
    shares, aliases = _alias_tables(np.array([0, size]), np.arange(size, dtype=np.int32), chances)
    shares = shares.clip(0, 1)
    np.testing.assert_allclose((shares + np.bincount(aliases, 1 - shares, size)) / size, chances, atol=1e-12)


def test_auto_takes_the_cheaper_way():
    points = np.random.default_rng(0).random((300, 2))
    ways = [ez.count_points(points, **walks).record["options"]["counting"] for walks in ({}, {"steps": 5})]
    assert ways == ["expected", "sampled"]


def test_walks_depend_on_the_seed_and_not_on_threads(monkeypatch):
    monkeypatch.setattr("embedzoo.graphs.sampled._BLOCK_STEPS", 1000)
    one, two, other = (
        ez.count_graph(WEIGHTS, counting="sampled", **options).to_scipy().toarray()
        for options in ({"threads": 1}, {"threads": 2}, {"seed": 1})
    )
    assert (one == two).all() and (one != other).any()


@pytest.mark.parametrize("method", ["metric-regression", "student-t", "sgns", "mds"])
def test_flaws_are_reported_and_every_node_keeps_its_row(method):
    with pytest.warns(UserWarning, match="1 isolated.*1 dead end"):
        vectors = ez.embed_graph(csr_array(WEIGHTS), method)
    assert vectors.words == [0, 1, 2, 3, 4] and vectors.metric == "l2"
    assert vectors.record["counts"]["fingerprint"]["edges"] == 7


@pytest.mark.parametrize("dimensions", [3, 30], ids=["tree", "all pairs"])
def test_neighbourhood_graphs_match_dense_distances(dimensions):
    points = 1e4 + np.random.default_rng(0).normal(size=(80, dimensions))
    distances = cdist(points, points)
    ranks = distances.argsort(axis=1).argsort(axis=1)
    chosen = np.where((ranks > 0) & (ranks <= 6), 1 / np.maximum(ranks, 1), 0)
    expected = np.sqrt(chosen * chosen.T) + 0.02 * (chosen + chosen.T)
    np.testing.assert_allclose(neighbors.nearest_graph(points, 6, Resources()).toarray(), expected)
    radius = np.quantile(distances, 0.2) + 1e-6
    within = distances <= radius
    for bandwidth, weights in (None, ranks > 0), (2, np.exp(-(distances**2) / 8)):
        found = neighbors.radius_graph(points, radius, bandwidth, Resources())
        np.testing.assert_allclose(found.toarray(), within * weights)


def test_a_copy_of_a_point_is_a_neighbour_but_the_point_is_not():
    graph = neighbors.nearest_graph(np.repeat([[0.0], [1.0]], 10, axis=0), 3, Resources()).toarray()
    assert not graph.diagonal().any() and not graph[:10, 10:].any() and (graph > 0).sum(axis=1).min() >= 3


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (lambda p: ez.count_points(p, radius=2, memory="1GB"), "about 20,000 neighbours.*lower `radius`"),
        (lambda p: ez.count_points(p, neighbors=10_000, memory="1GB"), "lower `neighbors`"),
        (lambda p: ez.count_points(np.tile(p, (11, 6))), "limit is 200,000 points"),
        (lambda p: ez.count_graph(WEIGHTS, walks=10**10, counting="sampled"), "lower `walks` or `steps`"),
        (lambda p: ez.count_graph(WEIGHTS, steps=10**10, counting="expected"), "steps must be at most"),
        (lambda p: ez.count_points(p, window=30, counting="expected", memory="1GB"), "lower `window`"),
        (lambda p: ez.count_points(p[:9], radius=1e-9), "No two points"),
        (lambda p: ez.count_points(p[:9], neighbors=9), "9 points cannot have 9"),
        (lambda p: ez.count_points(p, neighbors=3, radius=1), "different graphs"),
        (lambda p: ez.count_points([[0, 1], [np.nan, 2]]), "Point 1 has a missing"),
        (lambda p: ez.count_points(p[:, 0]), "shape"),
        (lambda p: ez.count_graph(-WEIGHTS), r"\[0, 1\] is -3"),
        (lambda p: ez.count_graph(csr_array(WEIGHTS[:4])), "square"),
        (lambda p: ez.embed_points(p, neighbours=3), "Did you mean 'neighbors'"),
        (lambda p: ez.embed_points(p, min_count=3), "Unknown option"),
    ],
)
def test_bad_or_oversized_input_is_refused(job, message):
    with pytest.raises(ez.EmbedzooError, match=message):
        job(np.random.default_rng(0).random((20_000, 2)))


def test_a_users_matrix_trains_like_the_counts_it_came_from(tmp_path):
    counts = ez.count("demo", context="document")
    own = ez.count_matrix(counts.to_scipy().tocoo(), np.array(counts.words))
    own.save(tmp_path / "own")
    ours, theirs = (
        ez.train("lsa", each, dim=4, sides=0, spelling=0) for each in (ez.load(tmp_path / "own"), counts)
    )
    assert ours.words == theirs.words and ours.metric == "cosine"
    np.testing.assert_allclose(ours.matrix, theirs.matrix, atol=1e-3)


def test_a_labelled_table_keeps_its_labels_and_direction():
    counts = ez.count_matrix(ez.count_matrix(WEIGHTS, "abcde").to_frame())
    assert (counts["a", "b"], counts["b", "a"], counts.symmetric, counts.contexts) == (3, 1, False, None)
    with pytest.raises(ez.EmbedzooError, match="'a' appears more than once"):
        ez.count_matrix(WEIGHTS, "abcda")
