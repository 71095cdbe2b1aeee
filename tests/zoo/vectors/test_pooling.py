import gc
import subprocess
import sys
import weakref

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import embedzoo as ez
from embedzoo.vectors.pooling import POOLINGS

FREQUENT = ["the", "in", "was", "by", "did", "not", "t"]
RARE = [
    "dog",
    "cat",
    "chased",
    "garden",
    "didn",
    "shirt",
    "1998",
    "2004",
    *(f"filler{n}" for n in range(200)),
]
WORDS = FREQUENT + RARE
COUNTS = np.array([100_000] * len(FREQUENT) + [20] * len(RARE))

every_pooling = pytest.mark.parametrize("pooling", POOLINGS)
sentences = st.lists(st.sampled_from([*WORDS[:15], "zebra"]), max_size=12).map(" ".join)


def model(dim=100, **tokenizer):
    matrix = np.random.default_rng(0).normal(0.3, 1, (len(WORDS), dim))
    return ez.Vectors(WORDS, matrix, COUNTS, {"counts": {"tokenizer": tokenizer}})


VECTORS = model()


def unit(vector):
    return vector / np.linalg.norm(vector)


def cosine(first, second, pooling="ordered"):
    one, other = VECTORS.encode([first, second], pooling)
    return one @ other


def test_mean_is_the_normalised_mean_of_the_known_words():
    expected = unit(VECTORS[["the", "dog", "the", "cat"]].astype(float).mean(axis=0))
    np.testing.assert_allclose(VECTORS.encode(["The dog, the zebra cat."])[0], expected, atol=1e-6)


@pytest.mark.parametrize("counts", [COUNTS, None])
def test_sif_follows_its_formula(counts):
    matrix = VECTORS.matrix.astype(float)
    shares = 1 / np.arange(1, len(WORDS) + 1) if counts is None else counts
    shares = shares / shares.sum()
    weighted = matrix * (1e-3 / (1e-3 + shares))[:, None]
    common = unit(shares @ weighted)
    total = weighted[[WORDS.index(word) for word in ("the", "dog", "chased")]].sum(axis=0)
    found = ez.Vectors(WORDS, matrix, counts).encode("the dog zebra chased", "sif")
    np.testing.assert_allclose(found, unit(total - (total @ common) * common), atol=1e-6)


@every_pooling
@given(st.lists(sentences, max_size=6))
def test_a_row_is_unit_or_zero_and_ignores_its_batch(pooling, batch):
    rows = VECTORS.encode(batch, pooling)
    assert rows.shape == (len(batch), 2048 if pooling == "fuzzy" else 100) and rows.dtype == np.float32
    for sentence, row in zip(batch, rows, strict=True):
        is_known = any(word in VECTORS for word in sentence.split())
        assert np.linalg.norm(row) == pytest.approx(float(is_known), abs=1e-5)
        np.testing.assert_array_equal(row, VECTORS.encode(sentence, pooling))
        np.testing.assert_array_equal(row, VECTORS.encode([sentence.split()], pooling)[0])


@every_pooling
@pytest.mark.parametrize("dim", [1, 2, 7])
def test_any_dimension_gives_unit_rows(pooling, dim):
    assert np.linalg.norm(model(dim).encode("the dog did not in 1998", pooling)) == pytest.approx(1)


@every_pooling
def test_constant_vectors_do_not_turn_rounding_error_into_meaning(pooling):
    vectors = ez.Vectors(WORDS, np.ones((len(WORDS), 8)), COUNTS)
    one, other = vectors.encode(["dog", "cat"], pooling)
    assert one @ other == pytest.approx(1)


def test_a_long_generator_keeps_its_order():
    rows = VECTORS.encode(RARE[n % 200] for n in range(1000))
    np.testing.assert_allclose(rows[777], unit(VECTORS[RARE[177]]), atol=1e-6)


def test_fuzzy_does_not_depend_on_how_many_distinct_words_a_batch_has():
    crowd = [f"name{number}" for number in range(2047)]
    assert np.array_equal(VECTORS.encode([crowd, "dog cat"], "fuzzy")[1], VECTORS.encode("dog cat", "fuzzy"))


def test_a_missing_sentence_keeps_its_row():
    assert VECTORS.encode(pd.Series(["dog", None, "cat"])).any(axis=1).tolist() == [True, False, True]


def test_cased_vectors_use_the_most_frequent_form_unless_the_case_is_known():
    words = ["Paris", "Rome", "paris"]
    imported = ez.Vectors(words, np.eye(3))
    assert imported.encode(["paris", "ROME", ["paris"], ["rome"]]).argmax(axis=1).tolist() == [0, 1, 2, 1]
    trained = ez.Vectors(words, np.eye(3), record={"counts": {"tokenizer": {"lowercase": False}}})
    assert trained.encode(["Paris", "paris"]).argmax(axis=1).tolist() == [0, 2]


@every_pooling
def test_an_integer_token_is_a_word_and_not_a_row(pooling):
    rows = ez.Vectors([2, 5, 9], np.eye(3)).encode([[2], [0]], pooling)
    assert np.array_equal(rows[0], ez.Vectors(["2", "5", "9"], np.eye(3)).encode("2", pooling))
    assert rows[0].any() and not rows[1].any()


def test_ordered_sees_a_swap_that_the_bags_cannot():
    pair = "The dog chased the cat.", "The cat chased the dog."
    assert cosine(*pair, "mean") == pytest.approx(1) == cosine(*pair, "sif")
    assert cosine(*pair) < 0.85
    assert cosine("Okonkwo chased Lindqvist", "Lindqvist chased Okonkwo") < 0.85


@pytest.mark.parametrize(
    "same",
    ["In 1998 the dog chased the cat.", "The cat was chased by the dog in 1998.", "Dog chased cat, 1998"],
)
@pytest.mark.parametrize(
    "different",
    [
        "The dog chased the cat in 2004.",
        "The dog chased the cat in 1066.",
        "The dog never chased the cat in 1998.",
        "The dog didn’t chase the cat in 1998.",
        "The dog was chased by the cat in 1998.",
    ],
)
def test_ordered_puts_the_same_claim_nearer_than_a_different_one(same, different):
    claim = "The dog chased the cat in 1998."
    assert cosine(claim, same) > cosine(claim, different) + 0.05


def test_fuzzy_matches_synonyms_and_is_deaf_to_chance_likeness():
    matrix = VECTORS.matrix.copy()
    matrix[WORDS.index("cat")] = matrix[WORDS.index("dog")] + 0.3 * matrix[-1]
    matrix[WORDS.index("2004")] = matrix[WORDS.index("1998")]
    vectors = ez.Vectors(WORDS, matrix, COUNTS)
    dog, cat, twice, year, other_year = vectors.encode(["dog", "cat", "dog dog", "1998", "2004"], "fuzzy")
    assert dog @ cat > 0.8 and year @ other_year < 0.3 and np.array_equal(dog, twice)
    fuzzy, sif = (vectors.encode(RARE[8:108], pooling) for pooling in ("fuzzy", "sif"))
    spreads = [(rows @ rows.T)[np.triu_indices(100, 1)].std() for rows in (fuzzy, sif)]
    assert spreads[0] < spreads[1] / 3


@every_pooling
def test_unknown_words_are_inferred_where_the_model_had_spelling_but_never_by_the_mean(pooling):
    spelt = ez.Vectors(WORDS, VECTORS.matrix, COUNTS, {"options": {"spelling": 1.0}})
    typo, meant, nothing = spelt.encode(["gardn", "garden", "qqq"], pooling)
    assert typo @ meant > 0.5 if pooling != "mean" else not typo.any()
    assert not nothing.any() and not VECTORS.encode("gardn", pooling).any()
    assert np.array_equal(typo, spelt.encode("gardn", pooling))
    assert ("kept by spelling" in str(spelt.explain("the gardn", "the", pooling))) == (pooling != "mean")


def test_a_lone_t_is_not_a_negation():
    assert cosine("the dog shirt", "the dog T-shirt") > 0.99


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["dog"], "max"), "fuzzy, mean, ordered, sif"),
        ((pd.DataFrame({"text": ["dog"]}),), "one column"),
        (([{"text": "dog"}],), "string or a list of tokens"),
        (([[["dog"]]],), "string or an integer"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ez.EmbedzooError, match=message):
        VECTORS.encode(*arguments)


def test_encoding_does_not_keep_a_model_alive():
    vectors = model()
    vectors.encode(["dog"], "sif")
    reference = weakref.ref(vectors)
    del vectors
    gc.collect()
    assert reference() is None


def test_encoding_imports_no_torch():
    program = "import sys, embedzoo as ez; ez.Vectors(['a'], [[1, 2]]).explain('a', 'b', 'ordered')"
    subprocess.run([sys.executable, "-c", f"{program}; assert 'torch' not in sys.modules"], check=True)


@pytest.mark.parametrize(
    ("first", "second", "lost_at", "field", "expected"),
    [
        ("The dog chased?", "The dog chased!", "tokenizer", "dropped", (["?"], ["!"])),
        ("The Dog", "The dog", "tokenizer", "dropped", (["Dog"], ["dog"])),
        ("The dog in 1066", "The dog in 1492", "vocabulary", "unknown", (["1066"], ["1492"])),
        ("zebra", "okapi", "vocabulary", "unknown", (["zebra"], ["okapi"])),
        ("dog chased cat", "cat chased dog", "pooling", "reordered", True),
        ("dog", "dog dog", "pooling", "kept", ([], ["dog"])),
        ("The Dog chased", "The Cat chased", None, "kept", (["dog"], ["cat"])),
        ("The Dog chased", "The Cat chased", None, "dropped", ([], [])),
        ("dog", "dog", None, "reordered", False),
        (["dog", "zebra"], ["dog"], "vocabulary", "unknown", (["zebra"], [])),
    ],
)
def test_explain_names_the_stage_and_the_words(first, second, lost_at, field, expected):
    explanation = VECTORS.explain(first, second)
    assert (explanation.lost_at, getattr(explanation, field)) == (lost_at, expected)


def test_explain_shows_a_stop_word_that_took_the_negation_with_it():
    explanation = model(stop_words=["not"]).explain("dog did not", "dog did", "ordered")
    assert str(explanation).splitlines() == [
        "cosine 1.0000 under ordered pooling; the difference is lost: dropped by the tokeniser",
        "  dropped by the tokeniser: not | (nothing)",
    ]


def test_explain_loses_no_order_under_the_ordered_pooling():
    explanation = VECTORS.explain("dog chased cat", "cat chased dog", "ordered")
    assert explanation.lost_at is None and explanation.reordered
    assert explanation.cosine == pytest.approx(cosine("dog chased cat", "cat chased dog"))
