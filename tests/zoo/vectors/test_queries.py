import copy
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import embedzoo as ez
from embedzoo.cli import main


def random_vectors(size, dim, seed=0, shift=0.0):
    random = np.random.default_rng(seed)
    matrix = random.normal(size=(size, dim)) * random.uniform(0.2, 3, (size, 1)) + shift
    return ez.Vectors([f"w{row}" for row in range(size)], matrix, 7 * np.arange(size, 0, -1))


@pytest.fixture
def royals():
    words = ["man", "woman", "king", "queen", "apple"]
    matrix = [[1, 0, 0], [1, 1, 0], [1, 0, 2], [1, 1, 2], [-1, 0.2, 0]]
    record = {"counts": {"tokenizer": {"lowercase": True}}}
    return ez.Vectors(words, matrix, [5000, 400, 30, 20, 10], record)


@given(
    size=st.integers(2, 3000),
    dim=st.integers(2, 12),
    topn=st.integers(1, 15),
    queries=st.sampled_from([1, 3, 40]),
    metric=st.sampled_from(["cosine", "l2"]),
)
def test_neighbours_equal_a_full_float64_ranking(size, dim, topn, queries, metric):
    vectors = random_vectors(size, dim, seed=size)
    words = vectors.words[-queries:]
    matrix = vectors.matrix.astype(np.float64)
    truth = (
        1 - cdist(matrix[-queries:], matrix, "cosine")
        if metric == "cosine"
        else -cdist(matrix[-queries:], matrix)
    )
    for word, scores, found in zip(
        words, truth, vectors.most_similar_batch(words, topn, metric=metric), strict=True
    ):
        best = np.sort(np.delete(scores, vectors.index[word]))[::-1][:topn]
        np.testing.assert_allclose([score for _, score in found], best, atol=1e-5)
        np.testing.assert_allclose([scores[vectors.index[near]] for near, _ in found], best, atol=1e-5)


def test_a_batch_of_several_blocks_equals_single_queries():
    vectors = random_vectors(5001, 6)
    batch = vectors.most_similar_batch(vectors.words[:1200], topn=3)
    assert batch[::50] == [vectors.most_similar(word, topn=3) for word in vectors.words[:1200:50]]


def test_l2_is_exact_far_from_the_origin():
    vectors = random_vectors(4000, 2, shift=3000.0)
    truth = cdist(vectors.matrix[:20], vectors.matrix).argsort(axis=1)[:, 1:4]
    found = vectors.most_similar_batch(vectors.words[:20], 3, metric="l2")
    assert [[vectors.index[word] for word, _ in near] for near in found] == truth.tolist()


@pytest.mark.parametrize(
    "query",
    [
        {"positive": "w3"},
        {"positive": ["w1", "w2"], "negative": ["w9"], "topn": 4},
        {"negative": ["w5"]},
        {"positive": [("w1", 0.3), ("w2", 2.0)], "restrict_vocab": 700},
        {"positive": [np.arange(8, dtype=np.float32), "w4"]},
    ],
)
def test_most_similar_agrees_with_gensim(query, gensim_models):
    vectors = random_vectors(2000, 8)
    ours, theirs = dict(vectors.most_similar(**query)), dict(vectors.to_gensim().most_similar(**query))
    assert list(ours) == list(theirs) and ours == pytest.approx(theirs, abs=1e-6)


def test_similarity_and_odd_one_out_agree_with_gensim(gensim_models):
    vectors = random_vectors(40, 8)
    peer = vectors.to_gensim()
    assert vectors.similarity("w1", "w2") == pytest.approx(peer.similarity("w1", "w2"), abs=1e-6)
    for start in range(0, 40, 4):
        words = vectors.words[start : start + 4]
        assert vectors.doesnt_match(words) == peer.doesnt_match(words)


def test_a_neighbour_is_a_pair_that_shows_its_count(royals):
    found = copy.deepcopy(royals.most_similar("king", topn=1))
    [(word, score)] = found
    assert (word, score, found[0].frequency) == ("queen", pytest.approx(5 / 30**0.5), 20)
    assert "frequency=20" in repr(found) and "<td>20</td>" in found._repr_html_()


@pytest.mark.parametrize("metric", ["cosine", "l2"])
def test_analogy(royals, metric):
    assert royals.analogy("man", "woman", "king", metric=metric)[0].word == "queen"


def test_series_category_and_choices():
    line = ez.Vectors(range(10), [[x, 1] for x in range(10)], record={"metric": "l2"})
    assert line.series([0, 2, 4])[0] == (6, 0)
    assert line.category([3, 7])[0] == (5, 0)
    assert line.category([3, 7], choices=[9, 2, 0]) == [(2, -3), (9, -4), (0, -5)]
    assert line.similarity(1, 4) == -3
    assert line.doesnt_match([1, 2, 9]) == 9


def test_an_unknown_word_suggests_spellings(royals):
    with pytest.raises(KeyError, match="'qeen' is not in the vocabulary. Did you mean 'queen'") as caught:
        royals.most_similar("qeen")
    assert isinstance(caught.value, ez.EmbedzooError)
    with pytest.raises(ez.UnknownWord):
        royals.doesnt_match(["man", "woman", "zebra"])


def test_queries_follow_the_corpus_case_but_keys_are_exact(royals):
    assert royals.most_similar("King") == royals.most_similar("king")
    with pytest.raises(KeyError, match="Did you mean 'king'"):
        royals["King"]


def test_an_integer_is_never_a_row_number(royals):
    with pytest.raises(KeyError):
        royals[0]
    assert ez.Vectors([1, 0], [[1.0], [2.0]])[[0, 1]].tolist() == [[2], [1]]


def test_changing_a_looked_up_vector_leaves_the_model_alone(royals):
    vector = royals["man"]
    vector += 1
    assert royals["man"].tolist() == [1, 0, 0]


def test_a_zero_vector_has_no_neighbours_and_no_cosine():
    vectors = ez.Vectors(["zero", "a", "b"], [[0, 0], [1, 0], [1, 1]])
    assert vectors.most_similar("zero") == []
    assert vectors.most_similar("a")[-1] == ("zero", 0)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({}, "at least one"),
        ({"positive": "man", "metric": "dot"}, "cosine, l2"),
        ({"positive": "man", "topn": -1}, "topn"),
        ({"positive": "man", "topn": None}, "topn"),
        ({"positive": np.ones(2)}, "3 finite numbers"),
        ({"positive": [0.5, 0.1, 0.2]}, "NumPy array"),
        ({"positive": [["man", "woman"]]}, "weight"),
        ({"positive": "man", "negative": 3.5}, "NumPy array"),
        ({"positive": "man", "negative": "king", "metric": "l2"}, "more positive"),
    ],
)
def test_bad_queries_name_the_cause(royals, query, cause):
    with pytest.raises(ez.EmbedzooError, match=cause):
        royals.most_similar(**query)


def test_the_command_lists_neighbours_and_counts(royals, tmp_path, capsys):
    royals.save(tmp_path / "model")
    assert (
        main(["neighbors", str(tmp_path / "model"), "queen", "--plus", "man", "--minus", "king", "-n1"]) == 0
    )
    assert capsys.readouterr().out.splitlines()[1].split()[::2] == ["woman", "400"]
    assert main(["neighbors", str(tmp_path / "model"), "aple"]) == 1
    assert "Did you mean 'apple'" in capsys.readouterr().err


def test_the_command_finds_integer_words(tmp_path, capsys):
    ez.Vectors([7, 8, 9], [[0], [5], [1]], record={"metric": "l2"}).save(tmp_path / "model")
    main(["neighbors", str(tmp_path / "model"), "7", "-n", "1"])
    assert capsys.readouterr().out.split() == ["7", "distance", "9", "1.000"]


def test_a_saved_model_is_memory_mapped_and_needs_no_heavy_library(royals, tmp_path):
    royals.save(tmp_path / "model")
    assert isinstance(ez.load(tmp_path / "model").matrix, np.memmap)
    script = (
        "import sys; from embedzoo.cli import main; assert main(['neighbors', 'model', 'king']) == 0;"
        "assert not {'torch', 'numba', 'scipy', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
