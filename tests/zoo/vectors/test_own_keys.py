"""Text is matched against a model's own keys before the tokeniser cuts it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import embedzoo as ez
from embedzoo.vectors.pooling import read_sentences

KEYS = ["the", "can", "t", "x", "ray", "c", "dog", "old", "town", "can't", "x-ray", "Old_Town", "c++", "u.s."]
KEYS += ["dog.", ",", "x-ray-proof", "#tag", "etc.", "İzmir"]


def found(vectors, text):
    (sentence,) = read_sentences(vectors, [text])
    return [vectors.words[row] if row >= 0 else None for row in sentence.rows]


@pytest.mark.parametrize("more", [[], ["new york"]])
@pytest.mark.parametrize("tokenizer", [None, {"lowercase": False}, {"lowercase": True}])
@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("The dog can’t.", ["the", "dog", "can't"]),
        ("(X-ray), x ray\tx-ray-proof", ["x-ray", "x", "ray", "x-ray-proof"]),
        ("x-rays", ["x", None]),
        ("box-ray", [None, "ray"]),
        ("Old_Town, old town", ["Old_Town", "old", "town"]),
        ("C++/C, the U.S. #tag etc.", ["c++", "c", "the", "u.s.", "#tag", "etc."]),
        ("the dog.", ["the", "dog"]),
        ("izmir İZMİR", ["İzmir", "İzmir"]),
    ],
)
def test_keys_are_found_whole(text, keys, tokenizer, more):
    record = {"counts": {"tokenizer": tokenizer}} if tokenizer else None
    vectors = ez.Vectors(KEYS + more, np.eye(len(KEYS + more)), record=record)
    assert found(vectors, text) == keys
    assert {vectors.words[row] for row in np.flatnonzero(vectors.encode(text))} == set(keys) - {None}


def test_a_key_may_hold_a_space_and_a_stop_word_is_still_dropped():
    vectors = ez.Vectors(["new", "new york", "can't", "the"], np.eye(4))
    assert found(vectors, "New\n York, new yorker") == ["new york", "new", None]
    vectors.tokenizer = ez.Tokenizer(stop_words=["can't"])
    assert found(vectors, "the can't") == ["the"]


@given(st.text("abAB _-'.é\n", max_size=30))
def test_text_without_such_a_key_is_split_as_the_tokeniser_splits_it(text):
    vectors = ez.Vectors(["a", "a-z", "b'z"], np.eye(3))
    assert next(read_sentences(vectors, [text])).tokens == vectors.tokenizer(text)


def test_queries_find_a_dotted_capital_under_either_word_rule():
    for key in "izmir", "i\u0307zmir":
        vectors = ez.Vectors([key, "b"], np.eye(2), record={"counts": {"tokenizer": {"lowercase": True}}})
        assert vectors.similarity("İzmir", key) == 1 and vectors.encode("İzmir")[0] == 1


def test_queries_pooling_and_inference_honour_phrases():
    tokenizer = ez.Tokenizer(phrases=["new york", "san remo"])
    words = ["new", "york", "new_york", "x-ray"]
    vectors = ez.Vectors(words, np.eye(4), record={"counts": {"tokenizer": tokenizer.to_record()}})
    assert vectors.similarity("New York", "new_york") == 1
    assert found(vectors, "A new X-ray in New York") == [None, "new", "x-ray", None, "new_york"]
    assert vectors.infer(["San Remo", "qq"], contexts=["San Remo x-ray"]).argmax(axis=1)[0] == 3


@pytest.mark.parametrize(("stored", "typed"), [(int, str), (str, int), (str, np.int64)])
def test_an_id_is_found_as_a_string_or_an_integer(stored, typed):
    vectors = ez.Vectors(map(stored, [50, 181, -3, 7]), np.eye(4) + 0.1)
    ids, own = [typed(50), typed(-3)], [stored(50), stored(-3)]
    assert np.array_equal(vectors.infer(ids), vectors[own])
    assert vectors.most_similar(ids) == vectors.most_similar(own)
    assert np.array_equal(*vectors.encode([ids, own]))
    assert np.array_equal(*vectors.encode(["50 181", [stored(50), stored(181)]]))
    assert vectors.infer([typed(9), typed(8)], [[stored(9), typed(181)], [8, 7]]).argmax(axis=1).tolist() == [
        1,
        3,
    ]
    assert typed(50) not in vectors and not vectors.encode([["007"]]).any()


def test_an_id_keeps_its_own_row_where_both_types_are_words_and_an_unknown_id_is_refused():
    assert ez.Vectors([5, "5"], np.eye(2)).infer(["5", 5]).tolist() == [[0, 1], [1, 0]]
    with pytest.raises(ez.EmbedzooError, match="an id has no spelling"):
        ez.Vectors([5, 6], np.eye(2)).infer("55")
