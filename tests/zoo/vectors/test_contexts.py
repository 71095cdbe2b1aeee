"""`infer` with `contexts=`, and text that `encode` and `explain` must not pass over."""

import numpy as np
import pytest

import embedzoo as ez
from embedzoo.vectors import inference


@pytest.fixture
def model():
    return ez.Vectors(["bank", "river", "money"], np.diag([2, 1, 1]), [5, 5, 5])


def test_infer_of_a_known_word_uses_its_contexts(model):
    np.testing.assert_allclose(model.infer("Bank", ["the river bank"]), [0, 2, 0], atol=1e-6)
    assert model.infer("bank").tolist() == model.infer("bank", ["bank"]).tolist() == [2, 0, 0]
    actual = model.infer(["bank", "river"], ["money bank"])
    np.testing.assert_allclose(actual, [[0, 0, 2], [0, 1, 0]], atol=1e-6)


def test_infer_does_work_linear_in_context_length(model, monkeypatch):
    summed_row_counts, einsum = [], np.einsum

    def record_einsum(subscripts, *operands):
        summed_row_counts.append(len(operands[0]))
        return einsum(subscripts, *operands)

    monkeypatch.setattr(inference.np, "einsum", record_einsum)
    totals = []
    for token_count in (5000, 20_000):
        tokens = ["river"] * token_count
        tokens[::100] = unknown_ids = list(range(token_count // 100))
        assert model.infer(unknown_ids, [tokens]).argmax(axis=1).tolist() == [1] * len(unknown_ids)
        totals.append(sum(summed_row_counts) - sum(totals))
    assert totals[1] < 5 * totals[0]


def test_encode_of_unsegmented_text_raises_the_error_of_count():
    model = ez.Vectors(["私", "は", "本", "を", "読む", "コンピューター"], np.eye(6))
    with pytest.raises(ez.EmbedzooError) as expected:
        ez.count(["私は本を読む。"] * 9)
    with pytest.raises(ez.EmbedzooError) as actual:
        model.encode(["私は本を読む。"])
    assert str(actual.value) == str(expected.value)
    assert model.encode(["コンピューター", "私 は 本 を 読む プログラミング"]).any(axis=1).all()


@pytest.mark.parametrize(("key", "escaped"), [("\x1b[2J", r"\x1b[2J"), ("a\ud83d", r"a\ud83d")])
def test_unprintable_keys_are_escaped_in_text_and_html(key, escaped):
    model = ez.Vectors([key, "b", "c"], np.eye(3) + 1)
    for text in str(model.explain([key], ["b"])), model._repr_html_(), model.most_similar("b")._repr_html_():
        assert escaped in text and key not in text


def test_frames_keep_a_key_with_a_lone_surrogate():
    words = ["a\ud83d", *"bcdefg"]
    model, counts = ez.Vectors(words, np.random.default_rng(0).random((7, 2))), ez.count([words] * 9)
    assert set(model.to_frame().index) == set(counts.to_frame().columns) == set(words)
    assert set(ez.moved(model, model).word) == set(words)
    assert r"a\ud83d" in counts._repr_html_()
