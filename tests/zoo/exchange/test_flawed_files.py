"""Vector files with a few rows that cannot be kept, and those that R and pandas write."""

import numpy as np
import pandas as pd
import pytest

import embedzoo as ez

MATRIX = np.random.default_rng(0).normal(size=(6, 12)).astype("<f4")


def written(path, keys, matrix, form):
    rows = [row.tobytes() if form != "text" else " ".join(map(str, row)).encode() for row in matrix]
    end = b"" if form == "gensim" else b"\n"
    body = b"".join(key + b" " + row + end for key, row in zip(keys, rows, strict=True))
    path.write_bytes(b"%d %d\n" % matrix.shape + body)
    return path


@pytest.mark.parametrize("form", ["text", "c-tool", "gensim"])
@pytest.mark.parametrize(
    "cut", ["мир".encode()[:-1], "naïve€".encode()[:-1], b"caf\xc3", b"-" * 97 + b"\xe9"]
)
def test_repeated_blank_and_cut_keys_are_left_out_and_counted(tmp_path, form, cut):
    path = written(tmp_path / "v", [b"sun", b"", b"moon", b"sun", cut, b"star"], MATRIX, form)
    with pytest.warns(UserWarning, match="1 later row.*'sun'; 1 blank key.*; 1 key.* cut"):
        vectors = ez.load(path)
    assert vectors.words == ["sun", "moon", "star"]
    np.testing.assert_array_equal(vectors.matrix, MATRIX[[0, 2, 5]])


@pytest.mark.parametrize("form", ["text", "c-tool", "gensim"])
def test_latin_1_is_advised_where_it_is_the_cause(tmp_path, form):
    words = ["für", "café", "a", "b", "c", "d"]
    path = written(tmp_path / "v", [word.encode("latin-1") for word in words], MATRIX, form)
    with pytest.raises(ez.EmbedzooError, match="latin-1"):
        ez.load(path)
    assert ez.load(path, encoding="latin-1").words == words


@pytest.mark.parametrize("form", ["c-tool", "gensim"])
@pytest.mark.parametrize(
    "key", [b"to a", b"old cow", b"old town", b"new york city", b"end ", "da é".encode()]
)
def test_a_binary_key_with_a_space_never_shifts_the_numbers(tmp_path, form, key):
    random = np.random.default_rng(0)
    for trial in range(20):
        keys = [b"sun", b"moon", b"star"]
        keys.insert(trial % 4, key)
        with pytest.raises(ez.EmbedzooError, match="after a space"):
            ez.load(written(tmp_path / "v", keys, random.normal(size=(4, 12)).astype("<f4"), form))


@pytest.mark.parametrize("form", ["c-tool", "gensim"])
@pytest.mark.parametrize("dim", [2, 50])
def test_numbers_whose_bytes_look_like_words_load(tmp_path, form, dim):
    matrix = np.random.default_rng(0).normal(size=(3000, dim)).astype("<f4")
    vectors = ez.load(written(tmp_path / "v", [b"w%d" % n for n in range(3000)], matrix, form))
    np.testing.assert_array_equal(vectors.matrix, matrix)


WORDS = ["the", "1998", "a,b", "#", "NA", 'say "hi"']
FRAME = pd.DataFrame(MATRIX, WORDS)
NAMED = FRAME.set_axis([f"V{n + 1}" for n in range(12)], axis=1)


@pytest.mark.parametrize(
    "text",
    [
        FRAME.to_csv(),
        FRAME.to_csv(sep="\t"),
        FRAME.to_csv(sep=" "),
        FRAME.to_csv(header=False),
        FRAME.to_csv(index_label="name", sep="\t"),
        FRAME.reset_index(names="word").to_csv(),
        NAMED.to_csv(sep=";", decimal=",", quoting=2),
        NAMED.to_csv(sep=" ", index_label=False, quoting=2),
        NAMED.to_csv(sep="\t", index_label=False),
        NAMED.to_csv(sep=" ", header=False, quoting=2),
    ],
    ids=range(10),
)
def test_a_table_loads_with_its_plain_words(tmp_path, text):
    (tmp_path / "v.txt").write_text(text)
    vectors = ez.load(tmp_path / "v.txt")
    assert vectors.words == WORDS
    np.testing.assert_array_equal(vectors.matrix, MATRIX)


def test_from_gensim_drops_its_filler_and_invented_counts(tmp_path):
    keyed = pytest.importorskip("gensim.models").KeyedVectors
    path = written(tmp_path / "v", [b"a", b"b", b"a", b"c", b"a", b"d"], MATRIX, "text")
    vectors = ez.Vectors.from_gensim(keyed.load_word2vec_format(path))
    assert vectors.words == [*"abcd"] and vectors.frequencies is None
    np.testing.assert_array_equal(vectors.matrix, MATRIX[[0, 1, 3, 5]])
