"""`update` beside retraining on narrow and broad batches, and what it keeps of the old model."""

from functools import cache

import numpy as np
import pytest

import embedzoo as ez

CATEGORY_SIZE, CATEGORY_COUNT = 10, 12
OLD_CATEGORIES = range(CATEGORY_COUNT)
OPTIONS = {"threads": 1, "device": "cpu"}
METHODS = ["sgns", "glove", "metric-regression"]


def make_baskets(seed, basket_count, categories, noise=0.0):
    """With probability `noise`, a basket also has a random old item."""
    rng = np.random.default_rng(seed)
    return [
        set((CATEGORY_SIZE * category + rng.choice(CATEGORY_SIZE, 4, replace=False)).tolist())
        | set(rng.integers(CATEGORY_SIZE * CATEGORY_COUNT, size=int(rng.random() < noise)).tolist())
        for category in rng.choice(categories, basket_count)
    ]


OLD_BASKETS = make_baskets(0, 1500, OLD_CATEGORIES)
BATCHES = {
    "new items only": make_baskets(1, 100, [12]),
    "two new categories and a few old baskets": make_baskets(2, 200, [12, 13]) + OLD_BASKETS[:5],
    "a new category that dwarfs the corpus": make_baskets(3, 12_000, [12], noise=0.05),
    "an old category that dwarfs the corpus": make_baskets(4, 12_000, [3]),
    "broad and narrow": make_baskets(5, 500, OLD_CATEGORIES, noise=0.2) + make_baskets(6, 1500, [5, 12]),
}


@cache
def train_old_model(method, one_table=True):
    return ez.train(method, OLD_BASKETS, dim=24, one_table=one_table, **OPTIONS)


def compute_min_purity(model):
    """The lowest purity of any category, by neighbors or by `predict`."""
    items = sorted(model.words)
    hits = [
        [
            [hit.word // CATEGORY_SIZE == item // CATEGORY_SIZE for hit in query(item, topn=5)]
            for item in items
        ]
        for query in (model.most_similar, model.predict)
    ]
    return np.reshape(hits, (2, -1, 5 * CATEGORY_SIZE)).mean(axis=2).min()


@pytest.mark.parametrize("batch", BATCHES)
@pytest.mark.parametrize("one_table", [True, False])
@pytest.mark.parametrize("method", METHODS)
def test_update_recovers_every_planted_category(method, one_table, batch):
    old = train_old_model(method, one_table)
    updated = ez.update(old, BATCHES[batch], **OPTIONS)
    assert set(updated.words) == set(old.words).union(*BATCHES[batch])
    assert compute_min_purity(updated) >= 0.9
    factors = updated.factors
    if one_table:
        assert (factors.signs >= old.factors.signs).all()
        assert len(updated) > len(old) or np.array_equal(factors.signs, old.factors.signs)
        np.testing.assert_array_equal(factors.contexts.vectors, factors.words.vectors * factors.signs)
    else:
        assert factors.signs is None


@pytest.mark.parametrize("method", METHODS)
def test_update_keeps_the_factors_of_words_that_a_small_batch_lacks(method):
    old = train_old_model(method)
    updated = ez.update(old, make_baskets(1, 20, [3]), **OPTIONS)
    actual, expected = (model.factors.words.vectors[model.index[0]] for model in (updated, old))
    np.testing.assert_array_equal(actual, expected)


def test_old_weight_discounts_frequencies_totals_and_rare_words_alike():
    rare_baskets = [{1000 + index, 0} for index in range(400)] * 4
    old = ez.train("sgns", OLD_BASKETS + rare_baskets, dim=8, **OPTIONS)
    batch = make_baskets(1, 300, [3])
    updated = ez.update(old, batch, old_weight=0.25, **OPTIONS)
    absent_items = [item for item in old.words if item // CATEGORY_SIZE != 3]
    before, after = ([model.index[item] for item in absent_items] for model in (old, updated))
    np.testing.assert_allclose(updated.frequencies[after], old.frequencies[before] / 4, atol=1)
    np.testing.assert_allclose(updated.factors.words.totals[after], old.factors.words.totals[before] / 4)
    assert updated.rare_words[1].sum() == old.rare_words[1].sum() / 4 == 400


def test_predict_forgets_old_popularity_under_old_weight():
    old = ez.train("sgns", OLD_BASKETS + make_baskets(1, 3000, [0]), dim=24, **OPTIONS)
    updated = ez.update(old, make_baskets(2, 300, [7]), old_weight=0.01, **OPTIONS)
    popular_categories = [
        {hit.word // CATEGORY_SIZE for hit in model.predict([-1], unknown="skip")} for model in (old, updated)
    ]
    assert popular_categories == [{0}, {7}]


def test_update_counts_from_zero_when_the_model_has_no_rare_words():
    old = ez.train("sgns", [*OLD_BASKETS, *[{900, 1}] * 4], dim=8, **OPTIONS)
    assert 900 in ez.update(old, [{900, 1}, {1, 2}], **OPTIONS)
    old.rare_words = None
    updated = ez.update(old, [{900, 1}, {1, 2}], **OPTIONS)
    assert 900 not in updated and updated.rare_words[1].tolist() == [1]


def test_update_lowers_only_a_default_subsampling_threshold():
    sequences = list(map(sorted, OLD_BASKETS))
    expected = ez.count(3 * sequences).options["subsample"]
    for options, threshold in (({}, expected), ({"subsample": 0.05}, 0.05)):
        model = ez.train("sgns", sequences, dim=8, **OPTIONS | options)
        for _ in range(2):
            model = ez.update(model, sequences, **OPTIONS)
        assert model.record["updates"][-1]["subsample"] == pytest.approx(threshold)
