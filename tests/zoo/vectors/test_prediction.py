"""`predict`, against the fitted model written out in float64."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import ortho_group

import embedzoo as ez
from embedzoo.cli import main


def dense_chances(factors, row):
    point, contexts = factors.words.vectors[row].astype(float), factors.contexts
    kernel = -((contexts.vectors - point) ** 2).sum(1) / 2 if factors.distance else contexts.vectors @ point
    counts = np.exp(kernel + contexts.biases - contexts.baselines) * contexts.totals
    return counts / counts.sum()


@pytest.mark.parametrize("kind", [{}, {"distance": True}, {"labels": ["x", "y", 3]}])
def test_one_word_gives_the_fitted_distribution(kind, made_up_model):
    model = made_up_model(**kind)
    expected = dict(zip(model.context_vectors.words, dense_chances(model.factors, 4), strict=True))
    found = model.predict("w4", topn=1000, repeats=True)
    assert [word for word, _ in found] == sorted(expected, key=expected.get, reverse=True)
    assert dict(found) == pytest.approx(expected, rel=1e-4)
    assert model.predict("w4", topn=2, repeats=True) == found[:2] and model.predict("w4", topn=0) == []


def test_seen_and_excluded_words_are_left_out(made_up_model):
    model = made_up_model()
    every = [word for word, _ in model.predict(["w1", "w2"], 300, repeats=True)]
    rest = model.predict(["w1", "w2"], 300, exclude=[every[0], "never seen"])
    assert [word for word, _ in rest] == [word for word in every[1:] if word not in ("w1", "w2")]


def test_order_counts_in_a_list_but_not_in_a_set(made_up_model):
    model = made_up_model()

    def likeness(words, word, **how):
        chances = dict(model.predict(words, 300, repeats=True, **how))
        return np.corrcoef([chances[w] for w in model.words], dense_chances(model.factors, word))[0, 1]

    assert likeness(["w1", "w2"], 2) > likeness({"w1", "w2"}, 2) > likeness(["w2", "w1"], 2)
    assert model.predict({"w2", "w1"}) == model.predict(["w1", "w2"], ordered=False)


@pytest.mark.parametrize("counted", [{"options": {"context": "item"}}, {"fingerprint": {"documents": "set"}}])
def test_order_counts_for_nothing_in_a_model_of_baskets(counted, made_up_model):
    model = made_up_model()
    model = model._with(record={"counts": model.record["counts"] | counted})
    assert model.predict(["w1", "w2"]) == model.predict({"w2", "w1"})


def test_unknown_words_are_an_error_unless_skipped(made_up_model):
    model = made_up_model()
    with pytest.raises(KeyError, match="zebra"):
        model.predict(["w1", "zebra"])
    with pytest.raises(ez.EmbedzooError, match="at least one"):
        model.predict([])
    assert model.predict(["w1", "zebra", 7], unknown="skip") == model.predict("w1")
    most_popular = model.words[model.factors.contexts.totals.argmax()]
    assert model.predict("zebra", unknown="skip")[0].word == most_popular


def test_a_geometry_that_the_score_does_not_hold_is_refused(made_up_model, tmp_path):
    model = made_up_model()
    model._with(factors=replace(model.factors, own_geometry=True)).save(tmp_path)
    with pytest.raises(ez.EmbedzooError, match="geometry of its own"):
        ez.load(tmp_path).predict("w1")
    with pytest.raises(ez.EmbedzooError, match="geometry of its own"):
        ez.train("student-t", ["a b", "c d"] * 9, dim=2, epochs=1, threads=1).predict("a")


def test_alignment_changes_no_prediction_and_turns_what_is_inferred(made_up_model):
    model, turn = made_up_model(), ortho_group.rvs(16, random_state=0)
    aligned = ez.align(model, ez.Vectors(model.words, model.matrix @ turn))
    assert dict(aligned.predict("w1")) == pytest.approx(dict(model.predict("w1")), rel=1e-4)
    asked = "new", ["w1 new w2"]
    np.testing.assert_allclose(aligned.infer(*asked), model.infer(*asked) @ turn, atol=1e-4)


def test_the_commands(made_up_model, tmp_path, capsys):
    model, folder = made_up_model(), str(tmp_path)
    model.save(folder)
    first, second = model.predict(["w1", "w2"], 2, ordered=False)
    flags = "--unknown=skip", "--no-ordered", "-n1", "--exclude", "w299", first.word
    assert main(["predict", folder, "w1", "zebra", "w2", *flags]) == 0
    assert capsys.readouterr().out.splitlines()[1].split()[:2] == [second.word, f"{second.score:.3f}"]
    assert main(["moved", folder, folder, "--words", "w7"]) == 0
    assert capsys.readouterr().out.splitlines()[1].split()[:2] == ["w7", "0.00"]
