"""The step after training, against a dense Gaussian process and planted stems."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import embedzoo as ez
from embedzoo.vectors.affix_tree import MAX_AFFIX_LENGTH, AffixTree
from embedzoo.vectors.characters import Characters
from embedzoo.vectors.directions import Directions
from embedzoo.vectors.search import unit_rows
from embedzoo.vectors.spelling import share_spelling

ENDINGS = ("", "s", "ed", "ing", "er")


def made_up(rng, count, letters="abcdefghijklmnopqrstuvwxyz", length=6):
    return list(dict.fromkeys("".join(rng.choice(list(letters), length)) for _ in range(count)))


@pytest.fixture(scope="module")
def language():
    """Words, their true vectors, noisy ones, and counts. A vector is its stem's plus its ending's."""
    rng = np.random.default_rng(0)
    stems = made_up(rng, 300)
    words = [stem + ending for stem in stems for ending in ENDINGS]
    truth = (rng.normal(size=(len(stems), 1, 70)) + 0.4 * rng.normal(size=(len(ENDINGS), 70))).reshape(-1, 70)
    counts = rng.choice([5, 5, 50, 5000], len(words))
    noisy = truth + rng.normal(size=truth.shape) * 2.5 / np.sqrt(counts)[:, None]
    return words, truth, noisy.astype(np.float32), counts


@given(st.lists(st.text("abé", max_size=6), min_size=2, max_size=25), st.integers(0, 100))
def test_affix_tree_matches_a_dense_gaussian_process(words, seed):
    rng = np.random.default_rng(seed)
    targets, noise = rng.normal(size=(len(words), 3)).astype(np.float32), rng.uniform(0.2, 2, len(words))
    kernel = np.zeros((len(words), len(words)))
    for suffix in {word[-length:] for word in words for length in range(1, MAX_AFFIX_LENGTH + 1) if word}:
        has_suffix = np.array([word.endswith(suffix) for word in words])
        if has_suffix.sum() > 1:
            kernel += np.outer(has_suffix, has_suffix)
    scales = np.clip(list(map(len, words)), 1, MAX_AFFIX_LENGTH) ** -0.5
    kernel *= 0.7 * np.outer(scales, scales)

    tree = AffixTree(Characters.from_words(words).get_affixes(MAX_AFFIX_LENGTH, is_suffix=True))
    directions = Directions(targets, np.ones(len(words), np.float32), np.zeros(3, np.float32))
    fit = tree.fit(directions, 0.7, 1 / noise)
    covariance = kernel + np.diag(noise)
    posterior_means = fit.node_vectors[fit.leaves] * fit.scales[:, None]
    np.testing.assert_allclose(posterior_means, kernel @ np.linalg.solve(covariance, targets), atol=1e-4)
    expected = kernel[0, 1:] @ np.linalg.solve(covariance[1:, 1:], targets[1:])
    np.testing.assert_allclose(fit.predict_left_out(np.array([0]), targets[:1])[0], expected, atol=1e-3)


@pytest.mark.parametrize("suffix", ["saw", "ly", "7431"])
@pytest.mark.parametrize("count", [5, 500])
def test_share_spelling_keeps_unrelated_lookalikes_apart(language, suffix, count):
    words, _, noisy, counts = language
    rng = np.random.default_rng(2)
    stem_rows = np.arange(0, len(words), len(ENDINGS))
    lookalikes = [words[row] + suffix for row in stem_rows]
    matrix = np.concatenate([noisy, rng.normal(size=(len(lookalikes), 70)).astype(np.float32)])
    shared, _ = share_spelling(words + lookalikes, matrix, np.r_[counts, [count] * len(lookalikes)], 1)
    before, after = (
        (unit_rows(rows[stem_rows]) * unit_rows(rows[len(words) :])).sum(axis=1).mean()
        for rows in (matrix, shared)
    )
    assert after - before < 0.03


@pytest.mark.parametrize(
    "template", ["{brand}-{name}", "{name}-{brand}", "{brand}{name:.3}", "{brand}{index}"]
)
@pytest.mark.parametrize(("department_weight", "noise"), [(0, 0.6), (2, 0.25)])
def test_share_spelling_keeps_purity_when_brands_span_categories(template, department_weight, noise):
    """Categories 5k to 5k + 4 form a department. 8 of a category's 20 items have another category's brand."""
    rng = np.random.default_rng(0)
    categories = np.arange(1000) // 20
    other_categories = categories // 5 * 5 + rng.integers(5, size=1000)
    brand_indices = np.where(np.arange(1000) % 20 < 12, categories, other_categories)
    brands, names = made_up(rng, 50), made_up(rng, 1000)
    items = [
        template.format(brand=brands[brand], name=name, index=index)
        for index, (brand, name) in enumerate(zip(brand_indices, names, strict=True))
    ]
    matrix = rng.normal(size=(50, 32))[categories] + noise * rng.normal(size=(1000, 32))
    matrix = (matrix + department_weight * rng.normal(size=(10, 32))[categories // 5]).astype(np.float32)

    def compute_purity(rows):
        neighbors = np.argsort(-unit_rows(rows) @ unit_rows(rows).T, axis=1)[:, 1:6]
        return (categories[neighbors] == categories[:, None]).mean()

    shared, _ = share_spelling(items, matrix, rng.integers(10, 30, 1000))
    assert compute_purity(shared) > compute_purity(matrix) - 0.03 > 0.9


def test_share_spelling_does_not_depend_on_script_case_or_row_order(language):
    words, _, noisy, counts = language
    expected, _ = share_spelling(words, noisy, counts, 1)
    order = np.random.default_rng(0).permutation(len(words))
    cyrillic = {ord("a") + offset: 0x410 + offset for offset in range(26)}  # capitals
    actual, _ = share_spelling(
        [words[row].translate(cyrillic) for row in order], noisy[order], counts[order], 1
    )
    assert (unit_rows(actual) * unit_rows(expected[order])).sum(axis=1).min() > 0.999


def test_rare_words_come_nearer_the_truth_and_frequent_ones_stay(language):
    words, truth, noisy, counts = language
    shared, strength = share_spelling(words, noisy, counts)
    before, after = ((unit_rows(rows) * unit_rows(truth)).sum(axis=1) for rows in (noisy, shared))
    assert strength == 1
    assert before[counts == 5].mean() < 0.72 < 0.88 < after[counts == 5].mean()
    assert after[counts == 5000].mean() > 0.98
    np.testing.assert_allclose(*(np.linalg.norm(rows, axis=1) for rows in (shared, noisy)), rtol=1e-5)


def test_a_dominant_axis_is_damped_and_an_empty_one_stays_empty(language):
    words, _, noisy, counts = language
    stretched = noisy * np.r_[6, 0, np.ones(68)].astype(np.float32)
    shared, _ = share_spelling(words, stretched, counts, 1)
    before, after = (np.square(unit_rows(rows)).mean(axis=0) for rows in (stretched, shared))
    assert after[0] < 0.6 * before[0] and after[1] < 1e-10


def test_the_bits_depend_on_the_strength_and_not_on_threads(language):
    words, _, noisy, counts = language
    fitted, strength = share_spelling(words, noisy, counts)
    assert np.array_equal(fitted, share_spelling(words, noisy, counts, strength, threads=3)[0])
    moved = [
        np.abs(share_spelling(words, noisy, counts, given)[0] - noisy).mean() for given in (0, 0.3, 1, 3)
    ]
    assert moved[0] == 0 and moved == sorted(set(moved))


@pytest.mark.parametrize("kind", ["shuffled", "letters", "in order", "prefixed", "integers"])
def test_ids_get_no_spelling_even_where_their_order_means_something(language, kind):
    words, _, noisy, counts = language
    rng = np.random.default_rng(1)
    ids = {
        "shuffled": rng.permutation(words).tolist(),
        "letters": made_up(rng, 2 * len(words), "ACGT", 8)[: len(words)],
        "in order": [str(number) for number in range(len(words))],
        "prefixed": [f"item{number:05}" for number in range(len(words))],
        "integers": list(range(len(words))),
    }[kind]
    shared, strength = share_spelling(ids, noisy + 1, counts)  # a common direction is no evidence either
    assert strength == 0 and np.array_equal(shared, noisy + 1)


def test_zero_rows_and_integers_among_words_share_nothing(language):
    words, _, noisy, counts = language
    noisy = noisy.copy()
    noisy[1] = 0
    shared, _ = share_spelling([7, *words[1:]], noisy, counts)
    cosines = (unit_rows(shared) * unit_rows(noisy)).sum(axis=1)
    assert cosines[0] > 0.99 > np.median(cosines) and not shared[1].any()


@given(
    st.lists(st.text(max_size=20), min_size=1, max_size=8, unique=True), st.sampled_from([None, 1e-9, 1, 1e9])
)
def test_any_words_give_finite_vectors(words, strength):
    matrix = np.random.default_rng(0).normal(size=(len(words), 2)).astype(np.float32)
    assert np.isfinite(share_spelling(words, matrix, np.arange(len(words)), strength)[0]).all()


def test_a_vocabulary_whose_rare_words_are_well_measured_is_hardly_changed():
    tasks = ["demo-analogy", "demo-series", "demo-classification"]
    plain = ez.train("sgns", "demo", spelling=0, epochs=4)
    rows = {
        name: ez.Vectors(plain.words, share_spelling(plain.words, plain.matrix, plain.frequencies, given)[0])
        for name, given in {"plain": 0, "fitted": None, "full": 1}.items()
    }
    board = ez.evaluate(rows, tasks)
    before, fitted, full = (np.mean([board.score(task, name) for task in tasks]) for name in rows)
    assert fitted > before - 0.015 > full + 0.03
