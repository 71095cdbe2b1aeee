import numpy as np
import pandas as pd
import pytest

import embedzoo as ez

ROWS = pd.DataFrame({"basket": [1] * 9 + [2] * 2, "item": [*range(9), 0, 8], "time": range(11)})


@pytest.mark.parametrize(
    ("corpus", "options", "far_pair"),
    [
        ([set(range(9)), {0, 8}], {}, 2),
        (ROWS, {"group": "basket"}, 2),
        (ROWS, {"group": "basket", "window": 5}, 1),
        (ROWS, {"group": "basket", "context": "window"}, 1),
        (ROWS, {"group": "basket", "order": "time"}, 1),
        ([[*range(9)], [0, 8]], {}, 1),
    ],
)
def test_items_without_order_are_all_paired_unless_windows_are_asked_for(corpus, options, far_pair):
    counts = ez.count(corpus, min_count=1, **options)
    assert counts[0, 8] == far_pair
    assert counts.options["context"] == ("item" if far_pair == 2 else "window")


def test_count_uses_windows_for_grouped_prose():
    prose = pd.DataFrame({"author": [1, 1], "text": ["a b", "c d"]})
    assert ez.count(prose, group="author", column="text", min_count=1).options["context"] == "window"


def make_baskets(rng, basket_count):
    """Baskets of 3 items from one of 20 categories of 15."""
    return [
        set((15 * category + rng.choice(15, 3, replace=False)).tolist())
        for category in rng.integers(20, size=basket_count)
    ]


@pytest.mark.parametrize("size", [1001, 12_000])
def test_count_leaves_other_baskets_unchanged_beside_a_huge_one(size):
    baskets = make_baskets(np.random.default_rng(0), 1500)
    expected = ez.count(baskets)
    actual = ez.count([*baskets, set(range(size))])
    rows = [actual.words.index(item) for item in expected.words]
    assert actual.options["context"] == "item"
    np.testing.assert_allclose(
        actual.to_scipy()[rows][:, rows].toarray(), expected.to_scipy().toarray(), atol=0.01
    )


@pytest.mark.parametrize(
    ("options", "expected"), [({}, 1 / 16), ({"basket_limit": 50}, 1 / 4), ({"basket_limit": 0}, 1)]
)
def test_count_scales_a_large_basket_down_to_the_limit(options, expected):
    counts = ez.count([set(range(100)), {0, 1}, {0, 2}], min_count=1, **options)
    assert counts[50, 60] == counts[60, 50] == expected and counts[0, 1] == 1 + expected


def test_count_splits_a_huge_basket_and_keeps_its_total():
    matrix = ez.count([set(range(2100))], min_count=1).to_scipy()
    assert matrix.nnz == 2100 * 699 and (matrix != matrix.T).nnz == 0
    assert matrix.sum() == pytest.approx(2100 * 2099, rel=0.01)


def test_counts_of_ordinary_baskets_add_whatever_their_median_size():
    small, large = [{0, 1}, {1, 2}], [set(range(40))]
    assert (ez.count(small, min_count=1) + ez.count(large, min_count=1))[0, 1] == 2


def test_count_raises_when_basket_limit_is_given_for_windows():
    with pytest.raises(ez.EmbedzooError, match="basket_limit=9 needs context='item'"):
        ez.count(["a b c"], min_count=1, basket_limit=9)


@pytest.mark.parametrize("method", ["sgns", "glove", "metric-regression"])
def test_large_random_baskets_leave_categories_intact_in_train_and_update(method):
    rng = np.random.default_rng(0)
    baskets = make_baskets(rng, 1200)
    outliers = [set(rng.choice(300, 200, replace=False).tolist()) for _ in range(10)]
    trained = ez.train(method, baskets + outliers, dim=32, threads=1)
    updated = ez.update(ez.train(method, baskets, dim=32, threads=1), outliers, threads=1)
    for query in (trained.most_similar, trained.predict, updated.most_similar, updated.predict):
        hits = [hit.word // 15 == item // 15 for item in range(0, 300, 3) for hit in query(item, topn=5)]
        assert np.mean(hits) > 0.95
