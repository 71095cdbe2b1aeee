"""`predict` on ordered data ranks successors above predecessors."""

import numpy as np
import pytest
import torch

import embedzoo as ez
from embedzoo.trainers.ranks import Ranks
from embedzoo.training.direction import fit_transitions, update_transitions

ITEM_COUNT = 600  # more than have positional contexts


def generate_sequences(step=1, count=3000):
    starts = np.random.default_rng(0).integers(ITEM_COUNT, size=(count, 1))
    return ((starts + step * np.arange(12)) % ITEM_COUNT).tolist()


def fit(counts):
    return fit_transitions(counts, Ranks(torch.device("cpu")))


@pytest.fixture(scope="module")
def model():
    return ez.train("sgns", generate_sequences(), dim=64, threads=1)


def measure_forward_fraction(model, distance, **options):
    """Return the fraction of items for which the item `distance` steps later outscores the earlier one."""
    wins = []
    for item in range(10, 200):
        scores = dict(model.predict([item], ITEM_COUNT, **options))
        wins.append(scores[item + distance] > scores[item - distance])
    return np.mean(wins)


def test_predict_ranks_successors_above_predecessors(model):
    assert measure_forward_fraction(model, 1) == 1 and measure_forward_fraction(model, 2) > 0.95
    assert 0.25 < measure_forward_fraction(model, 1, ordered=False) < 0.75
    assert np.mean([model.predict([item - 1, item])[0].word == item + 1 for item in range(1, 200)]) > 0.7


def test_direction_survives_subset_saving_and_alignment(model, tmp_path):
    model.subset(range(250)).save(tmp_path, keep="predict", dtype="int8")
    assert measure_forward_fraction(ez.align(ez.load(tmp_path), model), 1) == 1


def test_table_holds_exactly_the_significantly_asymmetric_pairs():
    counts = ez.count([["a", "b"]] * 20 + [["b", "a"]] * 3 + [["c", "d", "c"]] * 20 + [["a", "d"]] * 3)
    assert fit(counts).tolist() == [(counts.index["a"], counts.index["b"], 20, 3)]


def test_unordered_data_has_no_table():
    assert fit(ez.count(list(map(set, generate_sequences(count=300))), window=2)) is None


@pytest.mark.parametrize(("old_weight", "expected_fraction"), [(1, 1), (0.01, 0)])
def test_update_weighs_old_transitions_against_new_ones(model, old_weight, expected_fraction):
    counts = ez.count(generate_sequences(step=-1, count=1000))
    table = update_transitions(model, counts, model.words, old_weight)
    assert measure_forward_fraction(model._with(transitions=table), 1) == pytest.approx(
        expected_fraction, abs=0.03
    )


def test_update_keeps_the_direction(model):
    assert measure_forward_fraction(ez.update(model, generate_sequences(count=50), threads=1), 1) == 1


def test_small_batch_gives_no_direction_to_a_frequent_symmetric_pair():
    rng = np.random.default_rng(0)
    documents = [(5 * group + rng.permutation(5)).tolist() for group in rng.integers(6, size=3000)]
    documents += [document[::-1] for document in documents]
    model = ez.train("sgns", documents, dim=8, threads=1)
    assert not {(0, 1), (1, 0)} & list_pairs(model)
    # 0 and 1 were adjacent about 200 times in each order, and 99 is new.
    updated = ez.update(model, [[0, 1], [1, 99]] * 8, threads=1)
    assert list_pairs(updated) - list_pairs(model) == {(1, 99)}
    assert (0, 1) in list_pairs(ez.update(model, [[0, 1]] * 200, threads=1))


def list_pairs(model):
    return {(model.words[first], model.words[second]) for first, second, *_ in model.transitions.tolist()}


def test_sum_of_unordered_counts_has_no_table():
    baskets = list(map(set, generate_sequences(count=300)))
    first, second = (ez.count(part, subsample=0, min_count=1) for part in (baskets[::2], baskets[1::2]))
    assert fit(first + second) is None
    assert len(fit(first + ez.count(generate_sequences(count=300), subsample=0, min_count=1)))
