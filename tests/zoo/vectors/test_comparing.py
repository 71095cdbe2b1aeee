import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import orthogonal_procrustes
from scipy.stats import ortho_group

import embedzoo as ez
from embedzoo.files import demo
from embedzoo.vectors.alignment import _shared

EXACT = {"min_count": 1, "subsample": 0}
corpora = st.lists(st.lists(st.sampled_from([*"abcdefg", 1, 2]), max_size=8), max_size=5)


@given(
    corpora,
    corpora,
    st.sampled_from(
        [{}, {"context": "item"}, {"context": "document"}, {"vocabulary": ["a", "b", "c"], "min_count": 5}]
    ),
)
def test_added_counts_equal_the_counts_of_both_corpora(first, second, options):
    first, second, options = [*first, ["a", "b"]], [*second, ["c", "b"]], EXACT | options
    added = ez.count(first, **options) + ez.count(second, **options)
    together = ez.count(first + second, **options)
    assert (added.words, added.contexts) == (together.words, together.contexts)
    assert added.frequencies.tolist() == together.frequencies.tolist()
    np.testing.assert_allclose(added.to_scipy().toarray(), together.to_scipy().toarray(), rtol=1e-6)


def test_saved_counts_add_again_and_again(tmp_path):
    counts = ez.count(["a b"], **EXACT)
    (counts + counts).save(tmp_path / "twice")
    assert (ez.load(tmp_path / "twice") + counts)["a", "b"] == 3 * counts["a", "b"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"subsample": 1e-3}, "subsampling"),
        ({"min_count": 2}, "min_count=2"),
        ({"max_vocab": 2}, "max_vocab"),
        ({"window": 2}, "differ in window"),
        ({"lowercase": False}, "differ in lowercase"),
        ({"vocabulary": ["a", "b"]}, "differ in vocabulary"),
    ],
)
def test_an_inexact_sum_is_refused_with_the_reason(options, cause):
    corpus = ["a b c a b"]
    with pytest.raises(ez.EmbedzooError, match=cause):
        ez.count(corpus, **EXACT) + ez.count(corpus, **EXACT | options)


@pytest.fixture
def model():
    matrix = np.random.default_rng(0).normal(size=(200, 5))
    return ez.Vectors([f"w{row}" for row in range(200)], matrix, np.arange(200, 0, -1))


def test_alignment_is_scipys_procrustes_on_the_shared_words(model):
    noisy = model.matrix @ ortho_group.rvs(5, random_state=1) + np.random.default_rng(1).normal(
        0, 0.3, (200, 5)
    )
    other = ez.Vectors(["new", *model.words[:0:-1]], noisy[[0, *range(199, 0, -1)]])
    source, target = (m / np.linalg.norm(m, axis=1, keepdims=True) for m in (noisy[1:], model.matrix[1:]))
    expected = other.matrix @ orthogonal_procrustes(source, target)[0]
    np.testing.assert_allclose(ez.align(other, model).matrix, expected, atol=1e-5)


def test_coordinates_are_also_shifted(model):
    turned = model.matrix @ ortho_group.rvs(5, random_state=1) + 9
    aligned = ez.align(ez.Vectors(model.words, turned, record={"metric": "l2"}), model)
    np.testing.assert_allclose(aligned.matrix, model.matrix, atol=1e-4)


def test_the_word_that_changed_moved_most(model):
    matrix = model.matrix.copy()
    matrix[30] *= -1
    table = ez.moved(model, ez.Vectors(model.words, matrix @ ortho_group.rvs(5, random_state=1)), topn=2)
    assert (table.word[0], table.frequency_before[0]) == ("w30", 170)
    assert table["shift"].tolist() == pytest.approx([2, 0], abs=1e-3)


def test_models_that_cannot_be_aligned(model):
    with pytest.raises(ez.EmbedzooError, match="5 and 2"):
        ez.align(model, ez.Vectors(model.words, model.matrix[:, :2]))
    with pytest.raises(ez.EmbedzooError, match="more than 5 shared words"):
        ez.align(model, ez.Vectors(model.words[:5], model.matrix[:5]))


@given(
    st.lists(st.integers(0, 20), unique=True), st.lists(st.integers(0, 20), unique=True), st.integers(0, 20)
)
def test_shared_words_are_ordered_by_their_worse_rank(first, second, most):
    both = [word for word in first if word in second]
    both.sort(key=lambda word: max(first.index(word), second.index(word)))
    assert (
        _shared(*(ez.Vectors(words, np.ones((len(words), 1))) for words in (first, second)), most)
        == both[:most]
    )


def test_a_rare_word_that_took_a_frequent_ones_uses_is_among_the_most_moved():
    lines = demo.documents()
    before = ez.train("ppmi-svd", lines[::2], dim=30)
    after = ez.train("ppmi-svd", [line.replace(" king", " mango") for line in lines], dim=30)
    assert "mango" in ez.moved(before, after, topn=5)["word"].tolist()
