"""Vectors for unknown words, the queries that use them, and suggestions."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import embedzoo as ez
from embedzoo.vectors.a_la_carte import fit_context_map
from embedzoo.vectors.frequency import knows_frequency
from embedzoo.vectors.search import unit_rows

COUNTS = {"the": 90_000, "government": 900, "ten": 800, "teach": 400, "tea": 300, "form": 200, "from": 190}
COUNTS |= {
    "happy": 90,
    "schlüssel": 50,
    "книга": 40,
    "北京大学": 30,
    "new_york": 20,
    "movement": 10,
    "eth": 5,
}


@pytest.fixture(scope="module")
def model():
    record = {"counts": {"tokenizer": {"lowercase": True}}}
    return ez.Vectors(COUNTS, 3 * np.eye(len(COUNTS)), list(COUNTS.values()), record)


@pytest.mark.parametrize(
    ("unknown", "relative"),
    [
        ("goverment", "government"),
        ("govrenment", "government"),
        ("hpapy", "happy"),
        ("unhappily", "happy"),
        ("Haustürschlüssel", "schlüssel"),
        ("книгами", "книга"),
        ("北京", "北京大学"),
    ],
)
def test_an_unknown_word_is_nearest_to_its_relative(model, unknown, relative):
    assert model.most_similar(unknown, infer=True)[0].word == relative
    assert model.similarity(unknown, relative, infer=True) > 0.9
    assert np.linalg.norm(model.infer(unknown)) == pytest.approx(3)
    assert unknown not in model
    with pytest.raises(ez.UnknownWord):
        model.most_similar(unknown)


def test_an_unknown_word_leans_towards_rare_words_unless_it_is_a_typo():
    words = ["government", *(f"n{number}" for number in range(9_999))]
    matrix = np.repeat(np.eye(3), [1, 4_999, 5_000], axis=0)
    vectors = ez.Vectors(words, matrix, np.repeat([10**5, 100, 5], [1, 4_999, 5_000]))
    derived, typo = vectors.infer(["governmentality", "goverment"])
    assert derived[0] > derived[2] > 0 > derived[1] and typo[0] > 0.999


def test_known_words_keep_their_rows_and_a_row_does_not_depend_on_the_others(model):
    rows = model.infer(["The", "New York", "teacher", "qqq", ""])
    assert np.array_equal(rows[:3], [model["the"], model["new_york"], model.infer("teacher")])
    assert not rows[3:].any() and model.infer([]).shape == (0, model.dim)
    assert model.doesnt_match(["teacher", "teaching", "happy"], infer=True) == "happy"


@given(st.text(max_size=200))
def test_any_string_gets_a_finite_vector(model, text):
    assert np.isfinite(model.infer(text, contexts=[text, "the tea"])).all()


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda model: model.most_similar("qqq", infer=True), "no word is spelt like it"),
        (lambda model: model.infer(12), "Pass contexts"),
        (lambda model: model.infer([None]), "a string or an integer"),
        (lambda model: model.infer("teas", contexts=3), "list or one column"),
        (lambda model: model.most_similar("tea", min_count=-1), "at least 0"),
        (lambda model: ez.Vectors(model.words, model.matrix).most_similar("tea", min_count=2), "no counts"),
    ],
)
def test_refusals_name_the_cause(model, ask, message):
    with pytest.raises(ez.EmbedzooError, match=message):
        ask(model)


def test_each_of_several_words_takes_the_sentences_that_hold_it(model):
    rows = model.infer(["Qqq", "xxx", 12], contexts=["a qqq is happy", "XXX tea", [12, "form"]])
    assert [model.words[row.argmax()] for row in rows] == ["happy", "tea", "form"]
    both = model.infer("teacher", contexts="a happy ___")
    assert {model.words[row] for row in both.argsort()[-2:]} == {"happy", "teach"}


def test_the_context_map_undoes_a_shift_between_words_and_their_contexts(tmp_path):
    """Class k is always followed by class k + 1, so the plain sum of a word's contexts points elsewhere."""
    rng = np.random.default_rng(0)
    firsts = rng.integers(8, size=6000) * 2
    pairs = [[int(100 * k + rng.integers(10)) for k in (first, first + 1)] for first in firsts]
    counts = ez.count(pairs)
    matrix = (np.eye(16)[np.array(counts.words) // 100] + rng.normal(0, 0.05, (160, 16))).astype(np.float32)
    plain = ez.Vectors(counts.words, matrix, counts.frequencies)
    mapped = ez.Vectors(counts.words, matrix, counts.frequencies, context_map=fit_context_map(counts, matrix))
    mapped.save(tmp_path / "model")
    uses = [[-1, 503], [-1, 507]]
    assert plain.infer(-1, uses).argmax() == 5
    assert unit_rows(ez.load(tmp_path / "model").infer(-1, uses))[4] > 0.9


@pytest.mark.parametrize("is_sorted", [True, False])
def test_min_count_leaves_out_exactly_the_rare_candidates(is_sorted):
    rng = np.random.default_rng(0)
    counts = rng.integers(1, 100, 2000)
    vectors = ez.Vectors(range(2000), rng.normal(size=(2000, 8)), -np.sort(-counts) if is_sorted else counts)
    everything = vectors.most_similar(1999, topn=2000)
    assert vectors.most_similar(1999, min_count=60) == [n for n in everything if n.frequency >= 60][:10]
    among = vectors.most_similar(1999, min_count=60, choices=range(0, 2000, 9))
    assert among == [n for n in everything if n.frequency >= 60 and n.word % 9 == 0][:10]
    assert vectors.most_similar(1999, min_count=100) == []


@pytest.mark.parametrize(("typed", "meant"), [("teh", "the"), ("fomr", "form"), ("govrmnent", "government")])
def test_the_first_suggestion_weighs_frequency_and_swapped_letters(model, typed, meant):
    with pytest.raises(KeyError, match=f"Did you mean '{meant}'"):
        model[typed]


def test_sorted_rows_are_not_taken_for_frequency():
    def knows(words, counts=None):
        return knows_frequency(ez.Vectors(words, np.eye(len(words)), counts))

    words = [*COUNTS, "Zebra", "Apple", "3rd"]
    assert knows(words) and knows(sorted(words), range(len(words)))
    assert not any(map(knows, [sorted(words), sorted(words, key=str.lower), range(30)]))
    alphabetical = ez.Vectors(sorted(COUNTS), np.eye(len(COUNTS)))
    pooled = alphabetical.encode("eth the", "sif")
    assert pooled[alphabetical.index["eth"]] == pytest.approx(pooled[alphabetical.index["the"]])


def test_the_command_infers_and_nothing_imports_torch_or_numba(model, tmp_path):
    model.save(tmp_path / "model")
    program = """import sys, embedzoo as ez
from embedzoo.cli import main
main(["neighbors", "model", "goverment", "--infer", "--min-count", "300"])
vectors = ez.load("model")
vectors.infer("teas", contexts=["happy teas"]), vectors.encode("happy teas", "sif")
assert not {"torch", "numba"} & set(sys.modules)"""
    run = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert run.stdout.splitlines()[1].split()[0] == "government" and "movement" not in run.stdout
