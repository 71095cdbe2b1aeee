"""Subsets, int8 and float16, and serving with few packages."""

import re
import subprocess
import sys
import tracemalloc
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import embedzoo as ez
from embedzoo.cli import main
from embedzoo.vectors.quantized import matrix_parts, stored_matrix

ROOT = Path(__file__).parents[3]


def size_of(folder):
    return sum(file.stat().st_size for file in folder.iterdir())


def saved(model, folder, **how):
    model.save(folder, **how)
    return ez.load(folder)


@given(
    arrays(np.float32, (3, 4), elements=st.floats(-(2.0**100), 2.0**100, width=32)),
    st.sampled_from([("int8", 1 / 253), ("float16", 2**-11)]),
)
def test_each_number_is_within_half_a_step_of_its_rows_largest(matrix, dtype_and_error):
    dtype, error = dtype_and_error
    decoded = stored_matrix("m", matrix_parts("m", matrix, dtype))[:]
    assert (abs(decoded - matrix) <= error * abs(matrix).max(axis=1, keepdims=True) + 1e-35).all()


@pytest.mark.parametrize("dtype", ["int8", np.float16])
@pytest.mark.parametrize("metric", ["cosine", "l2"])
def test_a_quantized_model_answers_as_its_decoded_matrix_does(dtype, metric, made_up_model, tmp_path):
    whole = made_up_model(3000)
    small = saved(whole, tmp_path, dtype=dtype)
    plain = ez.Vectors(whole.words, small[whole.words], whole.frequencies, whole.record)
    assert isinstance(small.stored.codes, np.memmap) and small.stored.codes.dtype == dtype
    queries = [["w1"], ["w5", ("w9", 2)]]
    assert small.most_similar_batch(queries, metric=metric) == plain.most_similar_batch(
        queries, metric=metric
    )
    assert small.doesnt_match(whole.words[:5]) == plain.doesnt_match(whole.words[:5])
    np.testing.assert_array_equal(small.infer("w12x"), plain.infer("w12x"))
    np.testing.assert_allclose(small.encode("w1 w2 w3"), whole.encode("w1 w2 w3"), atol=0.01)
    assert dict(small.predict("w1", 3000)) == pytest.approx(dict(whole.predict("w1", 3000)), rel=0.05)


def test_int8_is_small_on_disk_and_in_memory(made_up_model, tmp_path):
    whole = made_up_model(50_000, 100)
    small = saved(whole, tmp_path, dtype="int8", keep="vectors")
    assert size_of(tmp_path) < 0.3 * whole.matrix.nbytes and small.frequencies.dtype == np.int64
    tracemalloc.start()
    small.most_similar("w1")
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < whole.matrix.nbytes / 10


def test_saving_again_keeps_the_codes_unless_asked(made_up_model, tmp_path):
    small = saved(made_up_model(), tmp_path / "a", dtype="int8")
    np.testing.assert_array_equal(saved(small.subset(9), tmp_path / "b").stored.codes, small.stored.codes[:9])
    np.testing.assert_array_equal(saved(small, tmp_path / "c", dtype="float32").stored, small.matrix)


@pytest.mark.parametrize("kind", [{}, {"tied": True, "distance": True}, {"labels": ["x", 1]}])
def test_everything_comes_back(kind, made_up_model, tmp_path):
    model = made_up_model(**kind)
    loaded = saved(model, tmp_path)
    assert loaded.predict("w3") == model.predict("w3")
    assert loaded.context_vectors.words == kind.get("labels", model.words)
    np.testing.assert_array_equal(loaded.context_vectors.matrix, model.factors.contexts.vectors)
    np.testing.assert_array_equal(loaded.factors.words.biases, model.factors.words.biases)
    np.testing.assert_array_equal(loaded.context_map, model.context_map)


def test_keep_leaves_out_what_it_says(made_up_model, tmp_path):
    models = [saved(made_up_model(), tmp_path / keep, keep=keep) for keep in ("all", "predict", "vectors")]
    assert all(model.rare_words is None for model in models)
    assert saved(made_up_model(), tmp_path / "rare", include_rare_words=True).rare_words.tolist() == [
        [7],
        [2],
    ]
    assert [model.context_vectors is None for model in models] == [False, False, True]
    with pytest.raises(ez.EmbedzooError, match="needs context vectors"):
        models[2].predict("w1")


@pytest.mark.parametrize("how", [{"dtype": "int4"}, {"keep": "most"}, {"dtype": "int8"}])
def test_a_bad_save_writes_nothing(how, tmp_path):
    with pytest.raises(ez.EmbedzooError, match="Choose from|nan"):
        ez.Vectors(["a"], [[np.nan]]).save(tmp_path / "model", **how)
    assert list(tmp_path.iterdir()) == []


def test_a_subset_keeps_each_words_numbers_and_the_order(made_up_model):
    model = made_up_model()
    part = model.subset(iter(["w9", "W2", "w9", "w40"]))
    assert part.words == ["w2", "w9", "w40"] and part.frequencies.tolist() == [2980, 2910, 2600]
    np.testing.assert_array_equal(part.matrix, model[part.words])
    np.testing.assert_array_equal(part.context_vectors.matrix, model.context_vectors[part.words])
    few, every = dict(part.predict("w2")), dict(model.predict("w2", 300))
    assert few["w9"] / few["w40"] == pytest.approx(every["w9"] / every["w40"], rel=1e-4)


def test_a_number_means_the_most_frequent_words():
    model = ez.Vectors([7, 8, 9], np.eye(3), [1, 5, 3])
    assert (model.subset(2).words, model.subset([7]).words, len(model.subset(99))) == ([8, 9], [7], 3)
    for bad in (0, 0.5, [], "7", [2]):
        with pytest.raises(ez.EmbedzooError):
            model.subset(bad)


def test_the_command_writes_a_smaller_model(made_up_model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    made_up_model().save("model")
    Path("words.txt").write_text("w7\nw3\n")
    assert main(["export", "model", "a", "--subset=5", "--dtype=int8", "--keep=vectors"]) == 0
    assert ez.load("a").stored.codes.shape == (5, 16) and ez.load("a").factors is None
    assert main(["export", "model", "b.txt", "--subset=words.txt"]) == 0
    assert ez.load("b.txt").words == ["w3", "w7"]
    assert main(["export", "model", "c.txt", "--dtype=int8"]) == 1
    assert "saved folder" in capsys.readouterr().err
    assert main(["export", "model", "d", "--subset=5"]) == 0 and len(ez.load("d")) == 5
    assert main(["export", "model", "e.csv", "--subset=5"]) == 1
    with pytest.raises(SystemExit):
        main(["export", "model", "f", "--subset=5k"])
    assert "whole number or a file" in capsys.readouterr().err


SERVE = """
import importlib.util, sys
import embedzoo as ez
assert not any(map(importlib.util.find_spec, ["torch", "numba", "pandas"]))
model = ez.load(sys.argv[1])
assert model.most_similar("w1x", infer=True) and model.most_similar_batch(model.words, metric="l2")
assert model.predict(["w1", "w2"]) and model.subset(10).analogy("w1", "w2", "w3")
assert model.infer("new", contexts=["w1 new w2"]).any()
assert all(model.encode(["W1 w2, w3x"], pooling).any() for pooling in ("mean", "sif", "ordered"))
"""


def test_serving_needs_only_the_packages_that_the_manual_lists(made_up_model, tmp_path):
    site, manual = tmp_path / "site", (ROOT / "docs" / "saving.md").read_text(encoding="utf-8")
    site.mkdir()
    (site / "embedzoo").symlink_to(Path(ez.__file__).parent)
    names = re.search(r"--no-deps .*\npip install (.*)", manual)[1].split()
    for package in map(distribution, [*names, "packaging"]):  # which lazy-loader brings
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            (site / top).symlink_to(package.locate_file(top))
    made_up_model(3000).save(tmp_path / "model", dtype="int8", keep="predict")
    # -S hides every installed package, and -E every other path.
    subprocess.run([sys.executable, "-S", "-E", "-c", SERVE, tmp_path / "model"], cwd=site, check=True)
