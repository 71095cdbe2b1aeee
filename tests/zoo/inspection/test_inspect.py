import json

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import embedzoo as ez
from embedzoo.cli import main


def fingerprint(corpus, **options):
    return ez.count(corpus, **{"min_count": 1, "window": 1} | options).record["fingerprint"]


def dense_statistics(similarity):
    np.fill_diagonal(similarity, -np.inf)
    is_nearest = similarity == similarity.max(axis=0)
    return np.square(is_nearest.sum(axis=1)).mean(), (is_nearest & is_nearest.T).sum() / len(similarity)


def test_a_small_fingerprint_is_exact():
    corpus = ["the cat sat"] * 5 + ["", "the cat sat the cat sat odd", "rare words here", "cat"]
    assert fingerprint(corpus, min_count=2, stop_words=["the"]) == {
        "items": 8,
        "tokens": 26,
        "distinct": 7,
        "vocabulary": 2,
        "lengths": {"min": 1, "10%": 1, "median": 3, "90%": 7, "max": 7},
        "resting_on_rare_words": 1 / 8,
        "near_duplicates": 4 / 8,
        "dominant": [["cat", 8 / 26], ["sat", 7 / 26]],
        "skipped": 0,
    }


@pytest.mark.parametrize(("items", "edits", "share"), [(500, 1, 0.2), (500, 40, 0), (15_000, 1, 0.2)])
def test_planted_near_duplicates_are_found(items, edits, share):
    rng = np.random.default_rng(0)
    documents = rng.integers(300, size=(items, 80))
    copies = documents[-items // 5 :]
    copies[:] = documents[: items // 5]
    copies[:, rng.choice(80, edits, replace=False)] = 300
    assert fingerprint(documents.tolist())["near_duplicates"] == pytest.approx(share, abs=0.015)


def test_one_repeated_line_counts_in_full():
    documents = [[1, 2, 3] if n % 2 else [n, n + 1, n + 2] for n in range(30_000)]
    assert fingerprint(documents)["near_duplicates"] == pytest.approx(0.5, abs=0.015)


@pytest.mark.parametrize("metric", ["l2", "cosine"])
def test_neighbour_statistics_of_vectors_match_the_formula(metric):
    matrix = np.random.default_rng(0).normal(size=(700, 3))
    found = ez.inspect(ez.Vectors(range(700), matrix, record={"metric": metric}), top=600, exclude=[0])
    distances = cdist(matrix[1:601], matrix[1:601], {"l2": "euclidean"}.get(metric, metric))
    assert found.neighbors["vectors"] == pytest.approx((*dense_statistics(-distances), 600))
    assert "like points in a Euclidean space" in repr(found)


def test_neighbour_statistics_of_counts_match_the_formula():
    table = np.random.default_rng(0).lognormal(size=(50, 50))
    both = table + table.T
    similarity = both / np.outer(both.sum(axis=1), both.sum(axis=1)) ** 0.75
    found = ez.inspect(ez.count_matrix(table)).neighbors["counts"]
    assert found == pytest.approx((*dense_statistics(similarity), 50))


def test_a_star_reads_as_a_hierarchy():
    found = ez.inspect(ez.count_graph([(0, leaf) for leaf in range(1, 40)], window=1)).neighbors["counts"]
    assert found[:2] == pytest.approx(((39**2 + 1) / 40, 2 / 40)) and "hierarchy" in found.reading


def test_the_fit_matches_dense_least_squares():
    rng = np.random.default_rng(0)
    points = rng.random((30, 2))
    squares = cdist(points, points) ** 2
    table = np.exp(-3 * squares + rng.normal(size=(30, 1)) + rng.normal(0, 0.3, (30, 30))) * (
        rng.random((30, 30)) < 0.7
    )
    rows, columns = np.nonzero((table > 0) & (squares > 0) & (squares < 0.64))
    terms, logs = np.hstack([np.eye(30)[rows], np.eye(30)[columns]]), -np.log(table[rows, columns])
    designs = terms, np.column_stack([terms, squares[rows, columns]])
    solved = [np.linalg.lstsq(design, logs, rcond=None)[0] for design in designs]
    without, with_distance = (
        np.var(logs - design @ each) for design, each in zip(designs, solved, strict=True)
    )
    expected = 1 - with_distance / without, solved[1][-1], len(logs)
    assert ez.distance_fit(csr_array(table), points, within=0.8) == pytest.approx(expected)


def test_walks_on_a_square_follow_squared_distance():
    points = np.random.default_rng(1).random((1500, 2))
    edges = (cdist(points, points) <= 0.08) & ~np.eye(1500, dtype=bool)
    step = edges / edges.sum(axis=1, keepdims=True)
    one, four = (ez.distance_fit(np.linalg.matrix_power(step, t), points, within=0.3) for t in (1, 4))
    assert one.explained == 0 and four.explained == pytest.approx(0.94, abs=0.01)


def test_pmi_that_is_the_ratings_correlates_with_them(real_data):
    lines = (real_data / "similarity" / "MEN_dataset_natural_form_full").read_text().splitlines()[1:]
    pairs = [line.split() for line in lines[::2]]
    words = sorted({word for pair in pairs for word in pair[:2]})
    table = np.zeros((len(words),) * 2)
    for first, second, rating in pairs:
        table[words.index(first), words.index(second)] = np.exp(float(rating) / 10)
    table += table.T
    table += np.diag(1e5 - table.sum(axis=1))  # equal totals
    found = ez.inspect(ez.count_matrix(table, words), vectors=ez.Vectors(words, table[:, :2]), data=real_data)
    assert found.men == pytest.approx((1, 1500, 3000))


def test_the_command_reads_a_corpus_a_model_and_a_vector_file(tmp_path, capsys):
    def inspected(*arguments):
        assert main(["inspect", *map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    model = ez.train("ppmi-svd", "demo", dim=8, notes="made up")
    model.save(tmp_path / "model")
    model.export(tmp_path / "vectors.txt")
    corpus = inspected("demo", "--vectors", tmp_path / "model", "--windows", "1,3")
    saved, exported = inspected(tmp_path / "model"), inspected(tmp_path / "vectors.txt")
    assert [fit["window"] for fit in corpus["fits"]] == [1, 3, 5] and "MEN is not scored" in corpus[
        "remarks"
    ][0]
    assert saved["fingerprint"] == corpus["fingerprint"] and saved["notes"] == "made up"
    assert saved["neighbors"]["vectors"] == corpus["neighbors"]["vectors"] == exported["neighbors"]["vectors"]
    assert main(["inspect", str(tmp_path / "model"), "--min-count", "3"]) == 1


def test_a_generator_is_counted_at_every_window_and_notes_cannot_move_the_cursor():
    found = ez.inspect(iter(["a b c d e f g"] * 9), windows=[2], notes="\x1b[2J")
    assert list(found.fits) == [2, 5] and found.fingerprint["items"] == 9 and "\x1b" not in repr(found)
