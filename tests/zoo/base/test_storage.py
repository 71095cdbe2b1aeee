"""Saved folders: whole or not at all, and readable by later releases."""

import errno
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import embedzoo as ez
from embedzoo.base import storage
from embedzoo.cli import main

FIXTURES = Path(__file__).parents[2] / "fixtures"


@pytest.fixture
def model(tmp_path):
    return shutil.copytree(FIXTURES / "vectors-1", tmp_path / "model")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_vectors_of_format_1_open():
    vectors = ez.load(FIXTURES / "vectors-1")
    assert vectors.words == ["a", "b", "c"] and vectors.frequencies.tolist() == [2, 1, 1]
    assert vectors.matrix.shape == (3, 2) and isinstance(vectors.matrix, np.memmap)
    assert (vectors.record["method"], len(vectors.record["losses"])) == ("sgns", 4)
    assert vectors.tokenizer("A b") == ["a", "b"]


@pytest.mark.parametrize("name", ["vectors-2", "vectors-2-int8"])
def test_vectors_of_format_2_open_whole(name):
    vectors = ez.load(FIXTURES / name)
    assert vectors.words == ["a", "b", "c"] and vectors.frequencies.tolist() == [6, 3, 3]
    np.testing.assert_allclose(vectors.matrix, ez.load(FIXTURES / "vectors-2").matrix, atol=0.02)
    assert vectors.context_map.shape == (2, 2) and vectors.factors.sides.labels == vectors.words
    assert vectors.predict("b")[0].word == "a"
    newer = ez.update(vectors, ["a d"], threads=1)  # the second use of d
    assert newer.frequencies[newer.index["d"]] == 2


def test_vectors_of_format_3_open_whole():
    vectors = ez.load(FIXTURES / "vectors-3")
    assert vectors.words == ["a", "b", "c"] and vectors.metric == "l2" and vectors.rare_words is None
    assert vectors.tokenizer("A the b") == ["a", "b"]
    for factors in vectors.factors, vectors.factors.sides:
        assert factors.signs.tolist() == [1, -1]
        np.testing.assert_array_equal(factors.contexts.vectors, factors.words.vectors * [1, -1])
    assert vectors.transitions.tolist() == [(0, 1, 9, 0), (1, 2, 9, 0)]
    assert [word for word, _ in vectors.predict("b")] == ["c", "a"]
    assert [word for word, _ in vectors.predict("b", ordered=False)] == ["a", "c"]


def test_counts_of_format_1_open():
    counts = ez.load(FIXTURES / "counts-1")
    assert counts.words == ["a", "b", "c"] and counts.symmetric and counts.record["options"]["window"] == 1
    assert counts.to_scipy().toarray().tolist() == [[0, 2, 1], [2, 0, 0], [1, 0, 0]]


def test_a_checkpoint_of_format_1_opens():
    record, parts = storage.read_folder(FIXTURES / "checkpoint-1" / "training.checkpoint", "checkpoint")
    assert (record["round"], len(record["losses"])) == (32, 2)
    assert parts["rows"].shape == parts["columns"].shape == (3, 8)


@pytest.mark.parametrize("context", ["window", "document"])
def test_counts_come_back_as_they_were_saved(context, tmp_path):
    counts = ez.count([["a", 1, "nan"], [1, "1", "a\nb"]], min_count=1, context=context)
    counts.save(tmp_path / "counts")
    loaded = ez.load(tmp_path / "counts")
    assert (loaded.words, loaded.contexts, loaded.record) == (counts.words, counts.contexts, counts.record)
    assert (loaded.to_scipy() != counts.to_scipy()).nnz == 0


@pytest.mark.parametrize(
    "view", [lambda a: a, lambda a: a[:, :3], np.transpose, lambda a: a[:0], lambda a: a[::-1, 0]]
)
def test_numpy_reads_an_array_of_any_layout_as_it_was_saved(view, tmp_path):
    array = view(np.arange(350, dtype=np.float32).reshape(50, 7))
    storage.write_folder(tmp_path, "counts", {}, {"part": array})
    assert np.array_equal(np.load(tmp_path / "part.npy"), array)
    assert np.array_equal(storage.read_folder(tmp_path, "counts")[1]["part"], array)


def test_overwriting_must_be_asked_for_and_spares_other_files(model):
    (model / "notes.txt").write_text("mine")
    opened, new = ez.load(model), ez.Vectors(["x"], [[1.0]])
    before = opened.matrix.tolist()
    with pytest.raises(ez.EmbedzooError, match="exists"):
        new.save(model)
    new.save(model, overwrite=True)
    assert ez.load(model).words == ["x"] and opened.matrix.tolist() == before
    assert sorted(contents(model)) == ["embedzoo.json", "matrix.alt.npy", "notes.txt", "words.alt.json"]


def test_the_drafts_of_a_killed_save_are_cleared_by_the_next(model):
    (model.parent / ".model.a1b2c3d4.partial").mkdir()
    ez.Vectors(["x"], [[1.0]]).save(model, overwrite=True)
    assert list(model.parent.iterdir()) == [model]


def test_overwrite_never_replaces_what_is_not_a_model(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    for target in (tmp_path, tmp_path / "thesis.tex", shutil.copytree(FIXTURES / "counts-1", tmp_path / "c")):
        with pytest.raises(ez.EmbedzooError, match="not overwritten"):
            ez.Vectors(["x"], [[1.0]]).save(target, overwrite=True)


def test_a_full_disk_loses_nothing_and_leaves_nothing(model, monkeypatch):
    def full(file, array, **_):
        file.write(b"\x93NUMPY")
        raise OSError(errno.ENOSPC, "No space left on device")

    before = contents(model)
    monkeypatch.setattr(np, "save", full)
    for target in (model, model.parent / "new"):
        with pytest.raises(OSError, match="not saved; its disk may be full"):
            ez.Vectors(["x"], [[1.0]]).save(target, overwrite=True)
    assert contents(model) == before and list(model.parent.iterdir()) == [model]


@pytest.mark.parametrize("file", ["matrix.npy", "words.json", "embedzoo.json"])
@pytest.mark.parametrize("harm", [lambda data: data[:-5], lambda data: data[:-2] + b"!" + data[-1:]])
def test_damage_is_named(model, file, harm):
    (model / file).write_bytes(harm((model / file).read_bytes()))
    with pytest.raises(ez.EmbedzooError, match=f"damaged: {file}"):
        ez.load(model)


def test_a_newer_format_asks_for_an_upgrade(model):
    (model / "embedzoo.json").write_text(json.dumps({"kind": "vectors", "format": 99, "all else": "changed"}))
    with pytest.raises(ez.EmbedzooError, match="format 99.*Upgrade"):
        ez.load(model)


@pytest.mark.parametrize("command", [["train", "sgns"], ["count"]])
def test_the_cli_checks_its_output_before_it_reads_the_corpus(command, model, capsys):
    assert main([*command, "missing.txt", "-o", str(model)]) == 1
    assert "exists" in capsys.readouterr().err
    assert main([*command, "missing.txt", "-o", str(model / "words.json" / "below")]) == 1
    assert "Cannot write" in capsys.readouterr().err


def test_overwrite_removes_only_files_that_the_manifest_lists(model):
    user_files = dict.fromkeys(
        ["words.npy", "matrix.json", "matrix.alt.npy", "frequencies.alt2.npy"], b"mine"
    )
    for name, content in user_files.items():
        (model / name).write_bytes(content)
    for _ in range(3):
        ez.Vectors(["x"], [[1.0]], [4]).save(model, overwrite=True)
    assert contents(model).keys() == user_files.keys() | list_saved_files(model)
    assert user_files.items() <= contents(model).items()


def list_saved_files(directory):
    parts = json.loads((directory / storage.MANIFEST).read_text())["parts"]
    return {storage.MANIFEST, *(part["file"] for part in parts.values())}


def interrupt_save(directory, monkeypatch, call_index):
    """Save over `directory`, and stop at the rename or deletion numbered `call_index`."""
    calls = []

    def wrap(function):
        def interruptible(path, *args, **kwargs):
            if str(path).endswith((".npy", ".json")) and "dir_fd" not in kwargs:
                calls.append(path)
                if len(calls) > call_index:
                    raise KeyboardInterrupt
            return function(path, *args, **kwargs)

        return interruptible

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        for name in ("replace", "unlink"):
            patch.setattr(os, name, wrap(getattr(os, name)))
        ez.Vectors(["x"], [[1.0]], context_map=np.eye(1)).save(directory, overwrite=True)


@pytest.mark.parametrize("call_index", range(7))  # 3 new parts, the manifest, then 3 old parts
def test_save_removes_the_files_that_an_interrupted_save_left(model, monkeypatch, call_index):
    interrupt_save(model, monkeypatch, call_index)
    assert ez.load(model).words == (["x"] if call_index > 3 else ["a", "b", "c"])
    ez.Vectors(["y"], [[2.0]]).save(model, overwrite=True)
    assert contents(model).keys() == list_saved_files(model)


def test_save_keeps_a_user_file_that_replaced_a_leftover(model, monkeypatch):
    interrupt_save(model, monkeypatch, call_index=4)
    (model / "frequencies.npy").write_bytes(b"mine")
    ez.Vectors(["y"], [[2.0]]).save(model, overwrite=True)
    assert contents(model).keys() == list_saved_files(model) | {"frequencies.npy"}


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="counts the entries of /dev/fd")
def test_loaded_models_hold_no_file_descriptor():
    descriptor_count = len(os.listdir("/dev/fd"))
    models = [ez.load(FIXTURES / "vectors-2") for _ in range(200)]
    assert len(os.listdir("/dev/fd")) <= descriptor_count
    assert all(model.predict("b")[0].word == "a" for model in models)
