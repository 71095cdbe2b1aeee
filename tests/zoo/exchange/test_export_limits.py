"""Exports that would lose an input or that another tool would reject."""

import json

import numpy as np
import pytest

import embedzoo as ez
from embedzoo.cli import main
from embedzoo.exchange import FORMATS


@pytest.mark.parametrize(
    "command",
    [
        "v.txt v.txt --subset 1",
        "v.txt ./link.txt --subset 1",
        "model model --subset 1",
        "model/embedzoo.json model --keep vectors",
        "model model/words.json --format glove",
        "stanford/cooccurrence.bin stanford",
    ],
)
def test_export_never_replaces_its_input(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model = ez.Vectors(["a", "b"], np.eye(2))
    model.save("model")
    model.export("v.txt")
    (tmp_path / "link.txt").hardlink_to("v.txt")
    ez.count(["a b"] * 9).export("stanford")
    expected = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    assert main(["export", *command.split(), "--overwrite"]) == 1
    assert "also an input" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == expected


@pytest.mark.parametrize("format", sorted(set(FORMATS) - {"embedzoo"}))
def test_export_of_a_lone_surrogate_names_the_key(format, tmp_path):
    if format in ("model2vec", "sentence-transformers"):
        pytest.importorskip("safetensors")
    with pytest.raises(ez.EmbedzooError, match=r"lone surrogate in 'a\\ud83d'"):
        ez.Vectors(["a\ud83d", "b"], np.eye(2)).export(tmp_path / "output", format)
    assert list(tmp_path.iterdir()) == []


def test_commands_print_a_lone_surrogate_as_text(tmp_path, capsys):
    ez.Vectors(["a\ud83d", "b\x1b"], np.eye(2) + 1).save(tmp_path)
    assert main(["neighbors", str(tmp_path), "a\ud83d", "b\x1b"]) == 0
    output = capsys.readouterr().out
    assert output.count(r"a\ud83d") == output.count(r"b\x1b") == 2


def test_stanford_export_rejects_the_reserved_word(tmp_path):
    with pytest.raises(ez.EmbedzooError, match="reserves the word '<unk>'"):
        ez.count([["a", "<unk>"]] * 9).export(tmp_path / "counts")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("dim", [2, 50])
@pytest.mark.parametrize("scale", [1e-13, 1e-19, 1e-40])
def test_binary_file_without_line_breaks_loads_tiny_values(dim, scale, tmp_path):
    matrix = (scale * np.random.default_rng(0).normal(size=(2000, dim))).astype("<f4")
    rows = (b"w%d " % index + row.tobytes() for index, row in enumerate(matrix))
    (tmp_path / "v.bin").write_bytes(b"%d %d\n" % matrix.shape + b"".join(rows))
    np.testing.assert_array_equal(ez.load(tmp_path / "v.bin").matrix, matrix)


def test_model2vec_tokenizer_is_in_format_1(tmp_path):
    tokenizers, _ = pytest.importorskip("tokenizers"), pytest.importorskip("safetensors")
    ez.Vectors(["a", "b"], np.eye(2)).export(tmp_path, "model2vec")
    assert json.loads((tmp_path / "tokenizer.json").read_bytes())["version"] == "1.0"
    assert tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json")).encode("B, a z").ids == [1, 0, 2]
