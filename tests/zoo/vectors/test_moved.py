"""`moved` on planted vectors whose noise grows as their counts fall."""

import numpy as np
import pytest

import embedzoo as ez
from embedzoo.vectors.factors import Factor, Factors

COUNTS = 100_000 // np.arange(10, 4010)
WORDS = [f"w{row}" for row in range(len(COUNTS))]


def sample(seed, swapped=(), counts=COUNTS):
    truth = np.random.default_rng(0).normal(size=(len(WORDS), 30))
    truth[list(swapped)] = truth[list(swapped)[::-1]]
    noise = np.random.default_rng(seed).normal(size=truth.shape) * 6 / np.sqrt(COUNTS)[:, None]
    return ez.Vectors(WORDS, truth + noise, counts)


@pytest.mark.parametrize("counts", [COUNTS, None])
def test_swapped_words_stand_out_although_rare_words_shift_as_far(counts):
    swapped = np.geomspace(5, 1000, 10).astype(int)
    before, after = sample(1, counts=counts), sample(2, swapped, counts)
    table = ez.moved(before, after, topn=len(WORDS))
    assert set(table.word[:10]) == {WORDS[row] for row in swapped}
    assert table["shift"][10:].max() > table["shift"][:10].median()


@pytest.mark.parametrize("seed", [2, 3, 4])
def test_chance_alone_gives_standard_scores_at_every_frequency(seed):
    table = ez.moved(sample(1), sample(seed), topn=len(WORDS)).sort_values("frequency_before")
    assert table.excess.max() < 5
    for part in np.array_split(table.excess.to_numpy(), 4):
        assert abs(part.mean()) < 0.15 and 0.85 < part.std() < 1.15


def test_nothing_stands_out_between_a_model_and_itself():
    assert ez.moved(sample(1), sample(1)).excess.max() < 0.1


def test_chosen_words_are_all_listed_and_judged_against_every_word():
    before, after = sample(1), sample(2, [7, 300])
    chosen, whole = ez.moved(before, after, words=iter(WORDS[:30])), ez.moved(before, after, topn=2)
    assert len(chosen) == 30 and chosen.word[0] == "w7"
    assert chosen.excess[0] == whole.set_index("word").excess["w7"]
    assert ez.moved(before, after, among=100).word[0] == "w7"


def test_a_chosen_word_that_one_model_lacks_is_named():
    whole = sample(1)
    part = ez.Vectors(WORDS[:100], whole.matrix[:100])
    with pytest.raises(ez.EmbedzooError, match="second model lacks 'w200'"):
        ez.moved(whole, part, words=["w200"])
    with pytest.raises(ez.EmbedzooError, match="first model lacks 'w200'"):
        ez.moved(part, whole, words="w200")


def test_a_change_that_spelling_hid_is_found_in_the_fitted_vectors():
    def model(seed, swapped):
        fitted = Factor(sample(seed, swapped).matrix, *np.ones((3, len(WORDS))))
        return ez.Vectors(WORDS, sample(seed).matrix, COUNTS, factors=Factors(fitted, fitted))

    assert set(ez.moved(model(1, []), model(2, [40, 500]), topn=2).word) == {"w40", "w500"}


def test_integer_ids_match_their_text_in_a_vector_file(tmp_path):
    numbered = ez.Vectors(range(len(WORDS)), sample(1).matrix)
    ez.Vectors(numbered.words, sample(2, [3, 30]).matrix).export(tmp_path / "ids.bin")
    texts = ez.load(tmp_path / "ids.bin")
    assert set(ez.moved(numbered, texts, topn=2).word) == {3, 30}
    assert set(ez.moved(texts, numbered, topn=2, anchors=range(999)).word) == {"3", "30"}
    assert ez.align(texts, numbered).words == texts.words


def test_moved_omits_words_with_a_zero_vector():
    before, after = sample(1), sample(2, [7, 300])
    before.matrix[3000:] = 0
    table = ez.moved(before, after, topn=len(WORDS))
    assert set(table.word) == set(WORDS[:3000]) and set(table.word[:2]) == {"w7", "w300"}
    with pytest.raises(ez.EmbedzooError, match="'w3500' has a zero vector in the first model"):
        ez.moved(before, after, words=["w3500"])
    with pytest.raises(ez.EmbedzooError, match="zero vector in the second model"):
        ez.moved(after, before, words=["w3500"])


def simulate_update(seed, changed_row=None):
    """Each vector is the mean of its occurrences, and an update adds 1% more. `seed=None` adds none."""
    matrix, counts, record = sample(1).matrix, COUNTS, {"losses": [1.0]}
    if seed is not None:
        rng = np.random.default_rng(seed)
        added_counts = rng.poisson(COUNTS / 100)
        truth = np.random.default_rng(0).normal(size=matrix.shape)
        if changed_row is not None:
            truth[changed_row] = 10 * truth[-1]
        added_sums = truth * added_counts[:, None]
        added_sums += 6 * rng.normal(size=matrix.shape) * np.sqrt(added_counts)[:, None]
        counts = COUNTS + added_counts
        matrix = np.float32((matrix * COUNTS[:, None].astype(float) + added_sums) / counts[:, None])
        record = record | {"updates": [{"tokens": int(added_counts.sum())}]}
    fitted = Factor(matrix, *np.ones((3, len(WORDS))))
    return ez.Vectors(WORDS, matrix, counts, record, factors=Factors(fitted, fitted))


@pytest.mark.parametrize("first_seed", [None, 5], ids=["model and update", "two updates"])
def test_moved_reports_only_real_change_after_a_small_update(first_seed):
    before = simulate_update(first_seed)
    assert ez.moved(before, simulate_update(6)).excess.max() < 6
    table = ez.moved(before, simulate_update(6, changed_row=20))
    assert table.word[table.excess > 6].tolist() == ["w20"]


def test_moved_recognizes_an_update_whose_record_was_redacted_by_save(tmp_path):
    before, after = simulate_update(None), simulate_update(6)
    before.record["counts"] = after.record["counts"] = {"tokenizer": {"phrases": ["rare_phrase"]}}
    after.save(tmp_path)
    expected = ez.moved(before, after)
    np.testing.assert_allclose(ez.moved(before, ez.load(tmp_path)).excess, expected.excess)
