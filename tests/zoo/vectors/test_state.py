"""What a user assigns to a model takes effect, and survives saving and pickling."""

import pickle

import numpy as np
import pytest

import embedzoo as ez


def make_model(**kwargs):
    return ez.Vectors(["A-1", "b", "c", "New_York"], [[1, 0], [9, 1], [1, 1], [0, 1]], **kwargs)


@pytest.mark.parametrize("is_assigned", [False, True])
def test_tokenizer_and_metric_survive_saving(is_assigned, tmp_path):
    tokenizer = ez.Tokenizer(pattern=r"[^\s;]+", lowercase=False, stop_words=["c"], phrases=["New York"])
    model = make_model() if is_assigned else make_model(tokenizer=tokenizer)
    if is_assigned:
        model.tokenizer = tokenizer
    model.metric = "l2"
    model.save(tmp_path / "first")
    ez.load(tmp_path / "first").save(tmp_path / "second")
    for actual in model, model.subset(4), ez.load(tmp_path / "second"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_allclose(actual.encode("A-1;c New York"), [0.5**0.5] * 2, rtol=1e-6)
        assert actual.most_similar("A-1")[0].word == "c"


def test_assigned_tokenizer_replaces_that_of_the_corpus_after_saving(tmp_path):
    model = ez.train("ppmi-svd", ["a b c d", "b c e f"] * 9, dim=2, threads=1)
    model.tokenizer = ez.Tokenizer(stop_words=["a"])
    model.save(tmp_path)
    assert ez.load(tmp_path).tokenizer("a b") == ["b"]


def test_unknown_metric_is_rejected():
    with pytest.raises(ez.EmbedzooError, match="Unknown metric"):
        make_model().metric = "manhattan"


def test_loaded_model_with_tokenizer_function_pickles_after_encode(tmp_path):
    make_model(tokenizer=ez.Tokenizer(tokenizer=str.split)).save(tmp_path)
    model = ez.load(tmp_path)
    expected = model.encode([["b", "c"]])
    for source in model, model.subset(3):
        restored = pickle.loads(pickle.dumps(source))
        np.testing.assert_array_equal(restored.encode([["b", "c"]]), expected)
        with pytest.raises(ez.EmbedzooError, match="str.split, which is not saved"):
            restored.encode("b c")


def test_pickle_state_of_version_0_2_is_restored():
    state = dict.fromkeys(["frequencies", "context_map", "factors", "rare_words", "_quantized", "_tokenizer"])
    model = ez.Vectors.__new__(ez.Vectors)
    model.__setstate__(state | {"words": ["a", "b"], "matrix": np.eye(2), "record": {}, "metric": "l2"})
    assert model.most_similar("a") == [("b", pytest.approx(-(2**0.5)))]


@pytest.mark.parametrize("query", [lambda model: model.most_similar("b"), lambda model: model.encode("b")])
def test_matrix_is_read_only_after_a_query_and_can_be_replaced(query):
    source = np.float32([[1, 0], [9, 1], [1, 1]])
    model = ez.Vectors(["a", "b", "c"], source)
    matrix = model.matrix
    matrix[0] = 2, 0
    query(model)
    with pytest.raises(ValueError, match="read-only"):
        matrix[0] = 0, 1
    assert source.flags.writeable
    model.matrix = [[0, 1], [3, 0], [1, 0]]
    assert model.most_similar("b") == [("c", 1), ("a", 0)] and model.encode("a").tolist() == [0, 1]
    with pytest.raises(ez.EmbedzooError, match="need a row each"):
        model.matrix = np.eye(2)


def test_adding_counts_of_different_tokenizer_functions_is_an_error(tmp_path):
    def count(tokenizer):
        return ez.count(["A b", "b c"], tokenizer=tokenizer, subsample=0, min_count=1)

    first, second = (lambda text: text.split()), (lambda text: text.lower().split())
    count(first).save(tmp_path / "lambda")
    count(str.split).save(tmp_path / "named")
    for counts in count(first), ez.load(tmp_path / "lambda"):
        with pytest.raises(ez.EmbedzooError, match="two tokenizer functions"):
            counts + count(second)
    assert (count(first) + count(first))["A", "b"] == 2
    assert (ez.load(tmp_path / "named") + count(str.split))["A", "b"] == 2
