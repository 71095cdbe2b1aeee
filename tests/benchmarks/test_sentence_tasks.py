import json

import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

import embedzoo as ez
from embedzoo.benchmarks.tasks.sentences import RELATIONS


def by_angle(sentences):
    """An encoder under which the sentence "0.3" has the cosine 0.3 with the sentence "1"."""
    return [[float(text), (1 - float(text) ** 2) ** 0.5] for text in sentences]


def test_the_relate_figures_follow_their_definitions(tmp_path):
    cosines = dict(zip(RELATIONS, np.random.default_rng(0).random((11, 7)).round(3), strict=True))
    lines = [f"{relation}\t1\t{cosine}" for relation in cosines for cosine in cosines[relation]]
    (tmp_path / "p").write_text("\n".join(["relation\tfirst\tsecond", *lines]))
    board = ez.evaluate(by_angle, f"sentence-pairs:{tmp_path / 'p'}")
    mean = {relation: values.mean() for relation, values in cosines.items()}
    claims = ("equivalent", "paraphrase", "negation", "contradiction", "temporal-mismatch", "relation-swap")
    expected = {
        "p": roc_auc_score([1] * 14 + [0] * 28, np.concatenate([cosines[claim] for claim in claims])),
        "p/aboutness": (mean["paraphrase"] + mean["topic-related"] + mean["entity-related"]) / 3
        - mean["unrelated"],
        "p/paraphrase-contradiction": mean["paraphrase"] - mean["contradiction"],
        **{f"p/{relation}": value for relation, value in mean.items()},
    }
    assert {task: board.score(task) for task in board.scores} == pytest.approx(expected, abs=1e-6)


def test_sentence_similarity_is_spearmans(tmp_path):
    cosines, ratings = np.random.default_rng(0).random((2, 30)).round(2)
    (tmp_path / "s").write_text("".join(f"1,{c},{r}\n" for c, r in zip(cosines, ratings, strict=True)))
    board = ez.evaluate(by_angle, f"sentence-similarity:{tmp_path / 's'}")
    assert board.score("s") == pytest.approx(spearmanr(cosines, ratings).statistic)


def test_a_tie_with_the_last_choice_is_chance_and_zero_vectors_remove_no_question(tmp_path):
    questions = [
        {"input": "a", "sentences": ["b", "c", "d"], "label": 2},
        {"input": "?", "sentences": ["a", "b"], "label": 0},
    ]
    (tmp_path / "c").write_text("\n".join(map(json.dumps, questions)))
    matrices = {
        "solved": [[1, 0], [0, 1], [0, 1], [1, 0]],
        "constant": np.ones((4, 2)),
        "zero": np.zeros((4, 2)),
    }
    board = ez.evaluate(
        {name: ez.Vectors("abcd", m) for name, m in matrices.items()}, f"sentence-choice:{tmp_path / 'c'}"
    )
    assert [board.score("c", name) for name in matrices] == pytest.approx([1, 1 / 3, 1 / 3])
    assert board.tasks[0]["coverage"] == 0.5


def test_a_broken_encoder_costs_no_other_row(tmp_path):
    (tmp_path / "s").write_text("1,0.1,1\n1,0.5,2\n1,0.7,3\n")
    board = ez.evaluate(
        {"good": by_angle, "bad": lambda texts: [[1.0]]}, f"sentence-similarity:{tmp_path / 's'}"
    )
    assert board.score("s", "good") == pytest.approx(1) and np.isnan(board.score("s", "bad"))
    assert "bad failed on s" in board.notes[0]


def test_word_overlap_alone_scores_on_stsb_so_the_floor_shows_it(real_data):
    words = list(
        dict.fromkeys(ez.Tokenizer()((real_data / "sentence-pairs/stsb/stsb-en-test.csv").read_text()))
    )
    flat = ez.Vectors(words, np.ones((len(words), 100)))
    board = ez.evaluate(flat, ["stsb", "relate", "semantoneg"], data=real_data, floor=True)
    assert 0.42 < board.score("stsb", "random") < 0.55
    assert [board.score(task, "vectors") for task in ("stsb", "relate", "semantoneg")] == pytest.approx(
        [0, 0.5, 1 / 3]
    )
    assert board.score("relate/relation-swap", "random") == pytest.approx(1)
