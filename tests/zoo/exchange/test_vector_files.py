import bz2
import gzip
import io
import lzma
import pickle
import struct
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import embedzoo as ez
from embedzoo.cli import main

WORDS = ["the", "café", "nan", "1998", "#"]
MATRIX = np.float32([[0.5, -1.25, 3], [1e-5, 2, 0], [7, 8, 9], [-0.125, 0.25, 10], [1, 1, 1]])
GLOVE = "the 0.5 -1.25 3\ncafé 1e-05 2.0 0\nnan 7 8 9\n1998 -.125 +0.25 1E1\n# 1 1 1\n"
WORD2VEC = "5 3\n" + GLOVE


def binary(end=b"", words=WORDS, matrix=MATRIX):
    rows = (
        word.encode() + b" " + struct.pack("<3f", *row) + end for word, row in zip(words, matrix, strict=True)
    )
    return b"5 3\n" + b"".join(rows)


def zipped(*members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for number, content in enumerate(members):
            archive.writestr(f"vectors{number}.txt", content)
    return buffer.getvalue()


@pytest.fixture
def load(tmp_path):
    def load(content, name="vectors", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return ez.load(tmp_path / name, **options)

    return load


def assert_is_the_sample(vectors):
    assert vectors.words == WORDS
    np.testing.assert_array_equal(vectors.matrix, MATRIX)


@pytest.mark.parametrize("end", [b"\n", b""], ids=["c-tool", "gensim"])
def test_binary_with_and_without_line_breaks(load, end):
    assert_is_the_sample(load(binary(end)))


SAVED_AS = {
    "clean": lambda text: text,
    "trailing spaces": lambda text: text.replace("\n", " \n"),
    "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n"),
    "no final line break": str.rstrip,
    "tabs": lambda text: text.replace(" ", "\t").replace("5\t3\n", "5\t3\t\t\n", text.startswith("5")),
    "aligned": lambda text: text.replace(" ", "   "),
}


@pytest.mark.parametrize("text", [GLOVE, WORD2VEC], ids=["glove", "word2vec"])
@pytest.mark.parametrize("way", SAVED_AS)
def test_text_as_people_save_it(load, text, way):
    assert_is_the_sample(load(SAVED_AS[way](text)))


@pytest.mark.parametrize("content", [WORD2VEC.encode(), binary()], ids=["text", "binary"])
@pytest.mark.parametrize(
    ("suffix", "pack"), [("gz", gzip.compress), ("bz2", bz2.compress), ("xz", lzma.compress), ("zip", zipped)]
)
def test_compressed(load, content, suffix, pack):
    assert_is_the_sample(load(pack(content), f"vectors.{suffix}"))
    with pytest.raises(ez.EmbedzooError, match="cut off"):
        load(pack(content)[:-30], f"vectors.{suffix}")


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_another_encoding_must_be_named(load, encoding):
    with pytest.raises(ez.EmbedzooError, match="encoding="):
        load(WORD2VEC.encode(encoding))
    assert_is_the_sample(load(WORD2VEC.encode(encoding), encoding=encoding))


def test_a_header_may_leave_out_the_final_unk(load):
    assert load(WORD2VEC + "<unk> 0 0 1\n").words == [*WORDS, "<unk>"]


@pytest.mark.parametrize(
    "key", [". . .", "at name@domain.com", "a\xa0b", "\xa0", "\x85", "route 66", "<html>"]
)
def test_odd_keys_load_whole_in_any_place(load, key):
    assert load(f"{key} 4 5 6\n" + GLOVE).words == [key, *WORDS]
    vectors = load(GLOVE + f"{key} 4 5 6\n")
    assert vectors.words == [*WORDS, key] and vectors[key].tolist() == [4, 5, 6]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (WORD2VEC.replace("7 8 9", "7 8"), "line 4 .* short"),
        (GLOVE.replace("0.5 -1.25 3", "0.5 3"), "line 1 .* short"),
        (GLOVE.replace("7 8 9", "0.71 7 8 9"), "line 3 .* more than"),
        (GLOVE.replace("8", "nan", 1), "line 3 .* nan"),
        (GLOVE.replace("8", "1e99", 1), "line 3 .* too large"),
        ("a b c\nd e f\n", "separated by spaces"),
        ("5 2\n" + GLOVE, "header promises 2 numbers"),
        ("4 3\n" + GLOVE, "promises 4 words"),
        ("999999999999 3\n" + GLOVE, "cut off"),
        (WORD2VEC[: WORD2VEC.index("#")], "cut off"),
        ("a 0.123456 0.223456\nb 0.323456 0.42", "line 2 .* cut off"),
        ("a\tabout\t1\t2\nb\t3\t4\n", "line 1 .* more than"),
        ("0.418\t0.25\t1.5\n-0.5\t0.125\t2.5\n", "no words"),
        ("", "empty"),
        ("5 3\n", "cut off"),
        (binary()[:-3], "cut off"),
        (binary() + b"more", "damaged"),
        (binary().replace(b"5 3", b"5 999999999"), "cut off"),
        (binary(matrix=MATRIX * [[1], [np.nan], [1], [1], [1]]), "entry 2 .* nan"),
        (binary().replace("é".encode(), b"\xe9"), "entry 2.*encoding="),
        (pickle.dumps({"the": [1.0]}), "pickle"),
        ("<!DOCTYPE html>\n<html><body>Error 404</body></html>", "HTML"),
        ("<html>\n<head><title>502 Bad Gateway</title></head>", "HTML"),
        ("version https://git-lfs.github.com/spec/v1\nsize 12\n", "Git LFS"),
    ],
)
def test_a_bad_file_names_the_line_or_the_cause(load, content, cause):
    with pytest.raises(ez.EmbedzooError, match="vectors:? .*" + cause):
        load(content)


def test_a_zip_of_several_files_lists_them(load):
    with pytest.raises(ez.EmbedzooError, match="vectors0.txt, vectors1.txt"):
        load(zipped(GLOVE, GLOVE), "glove.zip")


def test_a_vocabulary_file_gives_the_counts(load, tmp_path):
    (tmp_path / "vocab.txt").write_text("# 1\nthe 50\ncafé 9\nnan 8\n1998 2\n", encoding="utf-8")
    assert load(GLOVE, vocab=tmp_path / "vocab.txt").frequencies.tolist() == [50, 9, 8, 2, 1]


@pytest.mark.parametrize("format", ["word2vec", "word2vec-binary", "glove"])
@given(data=st.data())
def test_an_export_loads_back_bit_for_bit(tmp_path_factory, format, data):
    letters = st.characters(codec="utf-8", exclude_characters=" \t\n\r\v\f\0\ufeff")
    words = data.draw(st.lists(st.text(letters, min_size=1), min_size=1, max_size=5, unique=True))
    numbers = st.floats(width=32, allow_nan=False, allow_infinity=False)
    matrix = data.draw(arrays(np.float32, (len(words), data.draw(st.integers(2, 5))), elements=numbers))
    path = tmp_path_factory.mktemp("export") / "vectors"
    ez.Vectors(words, matrix).export(path, format)
    loaded = ez.load(path)
    assert loaded.words == words and loaded.matrix.tobytes() == matrix.tobytes()


@pytest.mark.parametrize("name", ["vectors.txt", "vectors.bin"])
def test_a_file_of_many_blocks(tmp_path, name):
    vectors = ez.Vectors(
        [f"w{row}" for row in range(1800)], np.random.default_rng(0).normal(size=(1800, 300))
    )
    vectors.export(tmp_path / name)
    np.testing.assert_array_equal(ez.load(tmp_path / name).matrix, vectors.matrix)


@pytest.mark.parametrize(
    ("format", "word"),
    [
        ("word2vec", "new york"),
        ("word2vec-binary", "new york"),
        ("glove", ""),
        ("projector", "a\tb"),
        ("glove", 1),
    ],
)
def test_a_word_that_the_format_cannot_hold_is_refused_before_writing(tmp_path, format, word):
    with pytest.raises(ez.EmbedzooError, match="cannot"):
        ez.Vectors(["1", word], np.eye(2)).export(tmp_path / "out", format)
    assert not list(tmp_path.iterdir())


def test_projector_metadata_has_a_header_only_with_two_columns(tmp_path):
    ez.Vectors(["new york", "b"], np.eye(2)).export(tmp_path / "one", "projector")
    ez.Vectors(["new york", "b"], np.eye(2), [9, 4]).export(tmp_path / "two", "projector")
    assert (tmp_path / "one/metadata.tsv").read_text() == "new york\nb\n"
    assert (tmp_path / "two/metadata.tsv").read_text() == "word\tcount\nnew york\t9\nb\t4\n"
    assert np.loadtxt(tmp_path / "two/vectors.tsv", delimiter="\t").tolist() == [[1, 0], [0, 1]]


def test_nothing_is_overwritten_unless_asked(tmp_path):
    vectors, notes = ez.Vectors(WORDS, MATRIX), tmp_path / "notes.txt"
    notes.write_text("mine")
    for path, format, overwrite in (
        (notes, "glove", False),
        (tmp_path, "glove", True),
        (notes, "projector", True),
    ):
        with pytest.raises(ez.EmbedzooError):
            vectors.export(path, format, overwrite=overwrite)
    vectors.export(tmp_path, "projector", overwrite=True)
    assert notes.read_text() == "mine" and (tmp_path / "vectors.tsv").exists()


def test_the_command_converts_between_formats(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "glove.txt").write_text(GLOVE, encoding="utf-8")
    assert main(["export", "glove.txt", "vectors.bin.gz"]) == 0
    assert gzip.decompress((tmp_path / "vectors.bin.gz").read_bytes()) == binary(b"\n")
    assert main(["export", "vectors.bin.gz", "model", "--format", "embedzoo"]) == 0
    assert_is_the_sample(ez.load("model"))
    assert main(["export", "model", "unclear"]) == 1
    assert "--format" in capsys.readouterr().err
