"""Every kind of word task on a small invented language, whose right answers are known by construction."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import embedzoo as ez
from embedzoo.benchmarks.tasks import rules
from embedzoo.benchmarks.tasks.questions import Listed

N = 24
PAIRS = list(permutations(range(N), 2))
HEADER = "group\tgiven\tanswer\tdistractors\n"
FILES = {
    "analogy": ": one\n" + "".join(f"x{i} y{i} x{j} y{j}\n" for i, j in PAIRS),
    "pair-analogy": "".join(f"x{i}\ty{i}/unknown\n" for i in range(N)),
    "sat": "".join(
        f"A source line\nx{i} y{i} n:n\n"
        + "".join(f"x{j} y{(j + k - j % 4) % N} n:n\n" for k in range(4))
        + f"{'abcd'[j % 4]}\n\n"
        for i, j in PAIRS
    ),
    "series": HEADER
    + "".join(
        f"s{i}\ts{i}_{k} s{i}_{k + 1} s{i}_{k + 2}\ts{i}_{k + 3}\ts{i}_{k + 4} s{(i + 1) % N}_0 x{k}\n"
        for i in range(N)
        for k in range(8)
    ),
    "classification": HEADER
    + "".join(f"c{i}\tc{i}_{j % 2} c{i}_2\tc{i}_{3 + j % 3}\tc{j}_0 c{j}_1 x{j}\n" for i, j in PAIRS),
    "categories": "category,word\n" + "".join(f"c{i},c{i}_{k}\n" for i in range(N) for k in range(6)),
    "similarity": "".join(f"s{i}_0 s{i}_{k} {12 - k}\n" for i in range(N) for k in range(1, 12)),
}
FORMS = ["/open", "/choice"]
CASES = [
    *(
        f"{k}/{rule}{form}"
        for k in ("analogy", "pair-analogy")
        for rule in ("cosine", "l2", "3cosmul")
        for form in FORMS
    ),
    *(
        f"{kind}/{rule}{form}"
        for kind in ("series/published", "series/mean-step", "classification", "categories")
        for rule in ("cosine", "l2")
        for form in FORMS
    ),
    *(f"{kind}/{rule}" for kind in ("sat", "similarity") for rule in ("cosine", "l2")),
]


def solution():
    axes = iter(np.eye(3 * N + 3))
    is_x, is_y, step = next(axes), next(axes), next(axes)
    vectors = {}
    for i in range(N):
        pair, series, category = next(axes), next(axes), next(axes)
        vectors |= {f"x{i}": pair + is_x, f"y{i}": pair + is_y}
        vectors |= {f"s{i}_{k}": series + 0.02 * k * step for k in range(12)}
        vectors |= {f"c{i}_{k}": category + 0.01 * k * step for k in range(6)}
    return ez.Vectors(list(vectors), list(vectors.values()))


SOLUTION = solution()


@pytest.fixture
def ask(tmp_path):
    def ask(rows, case, text=None, **options):
        (tmp_path / "q.txt").write_text(text or FILES[case.split("/")[0]], encoding="utf-8")
        board = ez.evaluate(rows, f"{case}:{tmp_path / 'q.txt'}", **options)
        return {r["method"]: r for r in board.records() if r["task"] == board.tasks[0]["task"]}

    return ask


@pytest.mark.parametrize("case", CASES)
def test_full_marks_when_solved_and_chance_when_random_constant_or_zero(ask, case):
    words, random = SOLUTION.words, np.random.default_rng(0)
    rows = {
        "solved": SOLUTION,
        "random": [ez.Vectors(words, random.standard_normal((len(words), 50))) for _ in range(8)],
        "constant": ez.Vectors(words, np.tile(random.standard_normal(50) * 100, (len(words), 1))),
        "zero": ez.Vectors(words, np.zeros((len(words), 50))),
    }
    got = ask(rows, case)
    chance = got["solved"]["chance"]
    assert got["solved"]["score"] == pytest.approx(1) and got["solved"]["coverage"] == 1
    assert got["random"]["score"] == pytest.approx(chance, abs=0.015 if "open" in case else 0.07)
    assert got["constant"]["score"] == pytest.approx(chance) == got["zero"]["score"]


@given(st.integers(0, 10_000), st.sampled_from(["cosine", "l2", "3cosmul"]))
def test_the_search_equals_the_dense_float64_formula(seed, name):
    random = np.random.default_rng(seed)
    matrix = (random.standard_normal((2500, 6)) + 3 * (name == "l2")).astype(np.float32)
    asked = np.array([random.choice(2500, 3, replace=False) for _ in range(40)])
    table = matrix.astype(float) / (1 if name == "l2" else np.linalg.norm(matrix, axis=1, keepdims=True))
    a, b, c = table[asked.T]
    dense = {
        "cosine": lambda: (b - a + c) @ table.T,
        "l2": lambda: -np.linalg.norm((b - a + c)[:, None] - table, axis=2),
        "3cosmul": lambda: (1 + b @ table.T) * (1 + c @ table.T) / (1 + a @ table.T + 2e-6),
    }[name]()
    np.put_along_axis(dense, asked, -np.inf, axis=1)
    place = random.integers(2, size=40)
    answers = np.argsort(-dense, axis=1)[np.arange(40), place]
    credit = rules.Rule(name, matrix, asked, np.array([-1, 1, 1])).open_credit(Listed(np.arange(40), answers))
    assert credit.tolist() == (place == 0).tolist()


@pytest.mark.parametrize("dim", [3, 300, 3000])
@pytest.mark.parametrize("case", ["analogy/cosine", "analogy/3cosmul", "series/open", "series/choice", "sat"])
def test_rounding_gives_constant_vectors_no_win(ask, case, dim):
    record = ask(ez.Vectors(SOLUTION.words, np.full((len(SOLUTION), dim), 0.1)), case)["vectors"]
    assert record["score"] == pytest.approx(record["chance"])


@pytest.mark.parametrize("gap, credit", [(1e-7, 1), (0, 0.5), (-1e-7, 0)])
def test_a_close_call_is_not_a_tie(ask, gap, credit):
    vectors = ez.Vectors(
        ["x", "y", "z", "right", "wrong"], [[0, 1], [0, 1], [1, 0], [1, 0.5], [1, 0.5 + gap]]
    )
    assert ask(vectors, "analogy", "x y z right")["vectors"]["score"] == credit


def test_the_published_step_divides_by_n_and_the_mean_step_by_one_less(ask):
    line = ez.Vectors(["a", "b", "short", "full"], [[0], [6], [9], [12]])
    text = HEADER + "g\ta b\tshort\tfull\n"
    assert ask(line, "series/l2", text)["vectors"]["score"] == 1
    assert ask(line, "series/l2/mean-step", text)["vectors"]["score"] == 0


def test_rows_get_the_same_questions_and_candidates(ask):
    # One row lacks a question's word; the other holds a decoy that would beat an answer.
    smaller = ez.Vectors(SOLUTION.words[1:], SOLUTION.matrix[1:])
    decoy = ez.Vectors([*SOLUTION.words, "decoy"], [*SOLUTION.matrix, SOLUTION["y5"]])
    assert ask(decoy, "analogy")["vectors"]["score"] < 1
    for record in ask({"smaller": smaller, "decoy": decoy}, "analogy").values():
        assert (record["score"], record["questions"]) == (1, (N - 1) * (N - 2))
        assert record["coverage"] == record["questions"] / len(PAIRS)


def test_the_most_frequent_form_wins_and_no_form_of_a_given_word_is_a_candidate(ask):
    words = ["Man", "King", "Woman", "QUEEN", "woman", "king", "other"]
    matrix = [[1, 0, 0], [1, 1, 0], [0, 0, 1], [0, 1, 1], [-0.29, 0.71, 1], [1, -9, 0], [0, -1, 0]]
    assert ask(ez.Vectors(words, matrix), "analogy", "man king woman Queen")["vectors"]["score"] == 1
    counted = ez.Vectors(words, matrix, [9, 1, 9, 9, 1, 9, 9])
    assert ask(counted, "analogy", "man king woman Queen")["vectors"]["score"] == 0


@pytest.mark.parametrize("kind", FILES)
def test_no_covered_question_is_not_scored(ask, kind):
    record = ask(ez.Vectors(["nan", 7], np.eye(2)), kind)["vectors"]
    assert (record["score"], record["coverage"], record["status"]) == (None, 0, "not scored")


def test_candidates_limits_open_questions_to_frequent_words(ask):
    per_number = len(SOLUTION) // N
    assert ask(SOLUTION, "analogy", candidates=3 * per_number)["vectors"]["questions"] == 6


def test_google_and_word_pairs_equal_gensim(real_data, tmp_path, gensim_models):
    google, pairs = real_data / "analogy/questions-words.txt", real_data / "similarity/wordsim353.tsv"
    lines = [line.lower().split() for line in google.read_text().splitlines() if line[0] != ":"]
    random = np.random.default_rng(0)
    rated = [line.lower().split()[:2] for line in pairs.read_text().splitlines()[2:]]
    table = {word: random.standard_normal(12) for line in rated + lines for word in line}
    for a, b, _, _ in lines:
        table[b] = table[a] + 0.5 + 0.4 * random.standard_normal(12)
    words = random.permutation(list(table))[:900].tolist()
    keyed = gensim_models.KeyedVectors(12)
    keyed.add_vectors(words, [table[word] for word in words])
    board = ez.evaluate(keyed, ["google", "ws353"], data=real_data, candidates=800)
    accuracy = keyed.evaluate_word_analogies(google, restrict_vocab=800)[0]
    assert 0.1 < accuracy < 0.9 and board.score("google") == pytest.approx(accuracy, abs=1e-9)
    assert board.score("ws353") == pytest.approx(keyed.evaluate_word_pairs(pairs)[1][0], abs=1e-5)


def test_every_public_word_task_is_read_whole_and_gives_chance_on_constant_vectors(real_data):
    from embedzoo.benchmarks.tasks.suites import Suite
    from embedzoo.files.datasets import DataStore

    sizes = {
        "google": 19544,
        "msr": 8000,
        "ws353": 353,
        "simlex": 999,
        "men": 3000,
        "rareword": 2034,
        "bless": 200,
    }
    tasks = Suite(
        [*sizes, "bats", "ap", "battig", "series", "classification"], DataStore(real_data), 30_000
    ).tasks
    for name, task in tasks.items():
        is_rated = hasattr(task, "pairs")
        words = list(dict.fromkeys(sum(task.pairs, ()) if is_rated else task.questions.words))[:1500]
        values = task.evaluate(ez.Vectors(words, np.ones((len(words), 2))))
        assert len(values) == sizes.get(name, len(values))
        assert np.nanmean(values) == pytest.approx(
            1 if is_rated else task.measures(words)[0].chance, rel=1e-4
        )
