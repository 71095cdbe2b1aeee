from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import f1_score, roc_auc_score

import embedzoo as ez
from embedzoo.benchmarks.significance import Estimate, SeedNoise, paired_p
from embedzoo.benchmarks.statistics import Resamples


def repeated(resamples, draw):
    return np.repeat(np.arange(len(resamples.cluster)), resamples._counts[draw][resamples.cluster])


@given(st.integers(0, 10_000))
def test_each_draw_equals_the_library_statistic_on_the_repeated_sample(seed):
    random = np.random.default_rng(seed)
    values, truth = random.integers(9, size=(2, 80)) / 10
    kind = random.integers(3, size=80)
    resamples = Resamples(random.integers(50, size=80), "name")
    spearman, auc = resamples.spearman(values, truth), resamples.auc(values, kind == 1, kind == 0)
    mean = resamples.mean(values, kind == 2)
    macro = resamples.macro_f1((10 * values).astype(int), kind)
    assert len(repeated(resamples, 0)) == 80
    for draw in (0, 1, 1000):
        x, y, k = (array[repeated(resamples, draw)] for array in (values, truth, kind))
        assert spearman[draw] == pytest.approx(stats.spearmanr(x, y).statistic)
        assert auc[draw] == pytest.approx(roc_auc_score(k[k < 2], x[k < 2]))
        assert macro[draw] == pytest.approx(f1_score(k, (10 * x).astype(int), average="macro"))
        assert mean[draw] == pytest.approx(x[k == 2].mean())


def test_the_interval_of_an_accuracy_is_the_binomial_one_and_copies_do_not_narrow_it():
    right = (np.arange(900) < 300).astype(float)
    exact = stats.binomtest(300, 900).proportion_ci()
    for copies in (1, 5):
        draws = Resamples(np.tile(np.arange(900), copies), "a").mean(
            np.tile(right, copies), np.ones(900 * copies, bool)
        )
        assert Estimate(draws, SeedNoise()).interval() == pytest.approx(exact, abs=0.005)


@pytest.mark.parametrize("rows, clusters, gap", [(2, 30, 2), (7, 40, 3), (7, 1000, 2.5), (20, 25, 4)])
def test_with_one_seed_p_is_tukeys(rows, clusters, gap):
    noise = np.tile([-1, 1], 500) * np.sqrt((clusters - 1) / clusters)
    leader, row = (Estimate(draws, SeedNoise()) for draws in (np.r_[gap, gap + noise], np.zeros(1001)))
    expected = stats.studentized_range.sf(gap * 2**0.5, rows, clusters - 1)
    assert paired_p(row, leader, clusters, rows) == pytest.approx(expected, rel=0.05)


@pytest.fixture
def marked_share(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "scripts")
    return import_module("simulated_boards").marked_share


@pytest.mark.parametrize("seeds, ratio", [(2, 3), (3, 1), (5, 30)])
def test_a_board_of_equal_rows_seldom_marks_one_as_behind(marked_share, seeds, ratio):
    assert marked_share(7, seeds, ratio, trials=150) <= 0.08


def test_the_test_is_not_merely_timid(marked_share):
    assert 0.02 < marked_share(2, 1, 0, trials=400) < 0.08
    assert marked_share(7, 3, 1, trials=30, deficit=8) > 0.8


class FirstColumn(ez.Task):
    def evaluate(self, vectors):
        return vectors.matrix[:, 0]


def column(values):
    return ez.Vectors([f"w{n}" for n in range(len(values))], np.array(values)[:, None])


def test_pairing_finds_a_steady_gain_that_the_intervals_hide():
    values = np.random.default_rng(0).random(200)
    rows = {"better": column(values + 0.01), "worse": column(values), "twin": column(values + 0.01)}
    frame = ez.evaluate(rows, FirstColumn).to_frame().query("task == 'overall'").set_index("method")
    assert frame.low["better"] < frame.score["worse"] and frame.p["worse"] < 0.01
    assert frame.p["twin"] == 1 and frame["rank"].to_dict() == {"better": 1, "twin": 1, "worse": 3}


def test_one_lucky_question_does_not_decide_the_rank():
    class Lucky(ez.Task):
        def evaluate(self, vectors):
            return [vectors.matrix[0, 0] < 0.5]

    board = ez.evaluate({"steady": column([0.6] * 50), "lucky": column([0.4] * 50)}, [FirstColumn, Lucky])
    assert board.rows[0]["method"] == "steady" and "Not in the overall score" in board.notes[0]


def test_three_questions_prove_nothing():
    board = ez.evaluate({"a": column([1, 1, 1]), "b": column([0, 0, 0])}, FirstColumn)
    assert board.scores["overall"]["b"]["p"] == 0.25
    assert not any(score["leads"] or score["is_top"] for score in board.scores["overall"].values())


def test_seeds_that_agree_by_luck_do_not_beat_the_noise_of_other_rows():
    levels = {"a": (0.60, 0.60), "b": (0.58, 0.58), "c": (0.5, 0.62), "d": (0.52, 0.6)}
    board = ez.evaluate({name: [column([x] * 50) for x in two] for name, two in levels.items()}, FirstColumn)
    assert board.scores["overall"]["b"]["p"] > 0.5


def test_seeds_are_averaged_and_their_spread_widens_the_interval():
    seeds = [column(np.full(50, level)) for level in (0.2, 0.3, 0.7)]
    record = ez.evaluate({"a": seeds}, FirstColumn).to_frame().iloc[0]
    assert (record.score, record.seed_sd, record.seeds) == pytest.approx(
        (0.4, np.std([2, 3, 7], ddof=1) / 10, 3)
    )
    assert record.low < 0.3 and record.high > 0.5
