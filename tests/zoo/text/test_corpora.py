"""Corpora as people have them, from the file to the counts."""

import bz2
import csv
import gzip
import io
import json
import lzma
import os
import sys
import tracemalloc
import unicodedata
import zipfile
from collections import namedtuple
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import embedzoo as ez
from embedzoo.files import datasets, demo
from embedzoo.files import reading as files
from embedzoo.text.corpus import Reader

LINES = ['"Hello," said the cat; it sat.', "The dog ran to the café", "a cat, a dog and 3 birds"]
CLEAN = "".join(f"{line}\n" for line in LINES).encode()
SIX_SENTENCES = [
    "The cat sat on the mat.",
    "The dog sat on the rug.",
    "A cat chased a mouse.",
    "A dog chased a ball.",
    "The mouse ate cheese.",
    "The dog ate meat.",
]


def count(corpus, **options):
    return ez.count(corpus, **{"min_count": 1, "threads": 1} | options)


def contents(corpus, **options):
    counts = count(corpus, **options)
    return counts.words, counts.frequencies.tolist(), counts.to_scipy().toarray().tolist()


def skipped(corpus, **options):
    return count(corpus, **options).record["fingerprint"]["skipped"]


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def table(header=("id", "text", "label"), delimiter=",", texts=LINES):
    writer = csv.writer(buffer := io.StringIO(), delimiter=delimiter)
    writer.writerows([header, *([number, text, "markup"] for number, text in enumerate(texts))])
    return buffer.getvalue()


def json_lines(key="text"):
    return "".join(json.dumps({"id": "markup", key: line}) + "\n" for line in LINES)


@pytest.fixture(scope="module")
def clean():
    return contents([ez.Tokenizer()(line) for line in LINES])


@pytest.fixture
def write(tmp_path):
    def write(name, data):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return tmp_path / name

    return write


def test_every_token_of_a_100_mb_line_counts(tmp_path):
    repeats = 100_000_000 // 58 + 1
    with open(tmp_path / "line.txt", "w", encoding="utf-8") as file:
        file.write("internationalisation donaudampfschifffahrt übergrößenhaus " * repeats)
    counts = count(tmp_path / "line.txt", window=1, subsample=0)
    assert counts.frequencies.tolist() == [repeats] * 3
    assert counts["übergrößenhaus", "internationalisation"] == repeats - 1


def test_reading_a_long_line_takes_bounded_memory(write):
    path = write("line.txt", b"word " * 8_000_000)
    list(Reader().blocks(write("warm-up.txt", CLEAN)))
    tracemalloc.start()
    length = sum(map(len, Reader().blocks(path)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert length == 40_000_001 and peak < 10_000_000


@pytest.mark.parametrize("as_corpus", [lambda tokens: [tokens], lambda tokens: [" ".join(tokens)]])
def test_a_document_of_30_000_tokens_is_not_cut(as_corpus):
    counts = count(as_corpus(["a"] * 29_998 + ["last", "words"]), window=1, subsample=0)
    assert counts.frequencies.sum() == 30_000 and counts["last", "words"] == 1


@pytest.mark.parametrize("size", [1, 2, 3, 7])
@pytest.mark.parametrize(("name", "data"), [("a.txt", CLEAN.replace(b"\n", b"\r\n")), ("a.csv", table())])
def test_the_size_of_a_chunk_changes_no_count(monkeypatch, write, clean, size, name, data):
    monkeypatch.setattr(files, "_PIECE_BYTES", size)
    assert contents(write(name, data)) == clean


def refilled_list():
    tokens = []
    for line in LINES:
        tokens[:] = ez.Tokenizer()(line)
        yield tokens


@pytest.mark.parametrize(
    "make",
    [
        lambda: LINES,
        lambda: (line for line in LINES),
        lambda: map(ez.Tokenizer(), LINES),
        lambda: [tuple(ez.Tokenizer()(line)) for line in LINES],
        lambda: [np.array(ez.Tokenizer()(line)) for line in LINES],
        lambda: [LINES[0], *map(ez.Tokenizer(), LINES[1:])],
        lambda: [line.replace(" ", "\n") for line in LINES],
        lambda: np.array(LINES),
        lambda: pd.Series(LINES, index=[7, 3, 5]),
        lambda: pd.DataFrame({"id": range(3), "Text": LINES}),
        lambda: io.StringIO(CLEAN.decode()),
        lambda: io.StringIO(table()),
        refilled_list,
    ],
)
def test_python_data_counts_as_its_documents(make, clean):
    assert contents(make()) == clean


@pytest.mark.parametrize("dtype", [object, "string"])
def test_missing_values_are_skipped_and_counted(dtype, clean):
    series = pd.Series([None, *LINES, np.nan, pd.NA], dtype=dtype)
    assert contents(series) == clean and skipped(series) == 3


@pytest.mark.parametrize(
    "corpus",
    [
        [{"text": "a b"}],
        {"one": "a b"},
        [namedtuple("Row", "id text")(1, "a b")],
        [1, 2],
        [object()],
        7,
        None,
    ],
)
def test_other_data_is_told_what_a_corpus_may_be(corpus):
    with pytest.raises(ez.EmbedzooError, match="A corpus may be"):
        count(corpus)


def test_file_names_in_a_list_are_not_taken_for_documents(write):
    with pytest.raises(ez.EmbedzooError, match=r"Path\(name\)"):
        count([str(write("a.txt", CLEAN)), str(write("b.txt", CLEAN))])


@pytest.mark.parametrize("text", ["Is the cat on the mat?", "The cat sat. " * 1000])
def test_a_text_in_place_of_a_path_gets_a_hint(text):
    with pytest.raises(ez.EmbedzooError, match=r"\[text\]"):
        count(text)


@pytest.mark.parametrize("text", ["आधुनिक मानक हिन्दी", "Straße und Maße", "我 爱 北京", "I a 1998"])
def test_words_stay_whole(write, text):
    assert set(count(write("a.txt", text)).words) == set(text.lower().split())


def test_two_spellings_give_the_same_tokens():
    assert contents([unicodedata.normalize("NFD", "the café don’t")]) == contents(["the café don't"])


def test_unspaced_chinese_needs_a_tokeniser_and_any_callable_is_one(write):
    path = write("a.txt", "我爱北京天安门。\n天安门上太阳升。\n")
    with pytest.raises(ez.EmbedzooError, match="tokeniser"):
        count(path)
    assert count(path, tokenizer=list, window=1, subsample=0)["天", "安"] == 2


SAME_TEXT = {
    "bom.txt": b"\xef\xbb\xbf" + CLEAN,
    "crlf.txt": CLEAN.replace(b"\n", b"\r\n"),
    "cr.txt": CLEAN.replace(b"\n", b"\r"),
    "blank.txt": b"\n" + CLEAN.replace(b"\n", b"\n \n\n"),
    "stray-nul.txt": CLEAN.replace(b";", b"\0"),
    "no-final-newline": CLEAN.rstrip(),
    "odd [name].txt": CLEAN,
    "a.txt.gz": gzip.compress(CLEAN),
    "a.txt.bz2": bz2.compress(CLEAN),
    "A.TXT.XZ": lzma.compress(CLEAN),
    "a.zip": zipped({"a/1.txt": LINES[0], "a/2.gz": gzip.compress(LINES[1].encode()), "a/3": LINES[2]}),
    "mac.zip": zipped({"a/": "", "a/a.txt": CLEAN, "__MACOSX/a/._a.txt": b"\0\xff", ".DS_Store": b"\0"}),
}
SAME_TABLE = {
    "commas.csv": table(),
    "semicolons.csv": "\ufeff" + table(("Id", " TEXT ", "Label"), ";"),
    "tabs.tsv": table(delimiter="\t"),
    "bare.tsv": "text\tid\n" + "".join(f"{line}\tmarkup\n" for line in LINES),
    "open-quotes.tsv": "id\ttext\n" + "".join(f'markup\t"{line}\n' for line in LINES),
    "titled.csv": "sep=;\nOur texts, 2024;;\n\n" + table(delimiter=";") + ";;\n\n",
    "joined.csv": table(texts=LINES[:1]) + table(texts=LINES[1:]),
    "one-column.csv": "text\n" + "\n".join([LINES[0].replace('"', ""), *LINES[1:]]),
    "line-breaks.csv": table(texts=[line.replace(" ", "\n") for line in LINES]),
    "line-breaks.tsv": table(delimiter="\t", texts=[line.replace(" ", "\n") for line in LINES]),
    "unicode-text.txt": table(delimiter="\t"),
    "a.csv.gz": gzip.compress(table().encode()),
    "csv.zip": zipped({"a.csv": table()}),
    "a.jsonl": "\ufeff" + json_lines("Text").replace("\n", "\r\n\r\n"),
    "shard-00": json_lines(),
}


@pytest.mark.parametrize("name", SAME_TEXT | SAME_TABLE)
def test_a_file_as_people_save_it_counts_as_the_clean_one(write, clean, name):
    assert contents(str(write(name, (SAME_TEXT | SAME_TABLE)[name]))) == clean


def test_a_byte_order_mark_does_not_reach_a_users_tokeniser(write):
    assert set(count(write("a.txt", "\ufeffa b\r\nb a\r\n"), tokenizer=str.split).words) == {"a", "b"}


@pytest.mark.parametrize("data", [CLEAN, table().encode(), json_lines().encode()])
def test_standard_input(monkeypatch, clean, data):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert Reader.signature("-") is None
    assert contents("-") == clean


def test_a_folder_a_glob_and_a_list_count_as_their_concatenation(write, tmp_path, clean):
    paths = [write(name, line) for name, line in zip(["a.txt", "b/b.txt", "b/c/c.txt"], LINES, strict=True)]
    for clutter in ".git/config", "b/.DS_Store", "Thumbs.db", "a.txt~":
        write(clutter, b"\0\xff")
    for corpus in (
        tmp_path,
        f"{tmp_path}/**/*.txt",
        f"{tmp_path}/**",
        paths,
        iter(paths),
        [paths[0], *LINES[1:]],
    ):
        assert contents(corpus) == clean


def test_a_link_back_up_a_folder_is_not_followed(write, tmp_path, clean):
    (write("inner/a.txt", CLEAN).parent / "up").symlink_to(tmp_path)
    assert contents(tmp_path) == clean


def test_a_misspelt_path_is_found_before_any_reading(write):
    with pytest.raises(ez.EmbedzooError, match="misspelt.txt"):
        next(Reader().blocks([write("a.txt", CLEAN), Path("misspelt.txt")]))


def test_parquet(tmp_path, clean):
    pytest.importorskip("pyarrow")
    pd.DataFrame({"id": range(4), "Body": [*LINES, None]}).to_parquet(path := tmp_path / "a.parquet")
    assert contents(path, column="body") == clean and skipped(path, column="body") == 1
    with pytest.raises(ez.EmbedzooError, match="'id', 'Body'"):
        count(path)


@pytest.mark.parametrize(
    ("name", "data"),
    [("a.csv", "Export\n" + table(("id", "body", "label"), ";")), ("a.jsonl", json_lines("body"))],
)
def test_an_unclear_column_is_listed_and_can_be_named(write, clean, name, data):
    path = write(name, data)
    for column in None, "bodies":
        with pytest.raises(ez.EmbedzooError, match="'id', 'body'.*--column"):
            count(path, column=column)
    assert contents(path, column="body") == clean


def test_empty_cells_are_skipped_but_null_is_a_word(write):
    path = write("a.csv", table(texts=["null", "", "nan NA", " "]))
    assert skipped(path) == 2 and set(count(path).words) == {"null", "nan", "na"}
    assert skipped(write("a.jsonl", '{"id": 1}\n{"text": "a b"}\n{"text": null}\n{"text": 1998}')) == 2


def test_a_cell_may_be_as_long_as_a_book(write):
    assert count(write("a.csv", table(texts=["long book " * 50_000]))).frequencies.sum() == 100_000


@given(
    st.lists(st.text('ab ,;"\n\u2028', min_size=1).map("x{}x".format), min_size=1), st.sampled_from(",;\t")
)
def test_any_cell_that_csv_writes_comes_back(texts, delimiter):
    blocks = Reader().blocks(io.StringIO(table(delimiter=delimiter, texts=texts)))
    assert [document for block in blocks for document in block] == texts


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.txt", b"fine\nfine\ncaf\xe9 au lait\n", r"a\.txt.*line 3, byte 14\b.*--encoding"),
        ("far.txt", b"fine\n" * 300_000 + b"\xe9 ", r"line 300,001, byte 1,500,001\b"),
        ("a.zip", zipped({"inner.txt": b"caf\xe9 "}), r"inner\.txt in .*a\.zip.*line 1"),
        ("wide.txt", CLEAN.decode().encode("utf-16"), "utf-16"),
        ("wide.txt", "the cat".encode("utf-16-le"), "utf-16-le"),
        ("a.gz", gzip.compress(CLEAN)[:-12], "cut off"),
        ("a.xz", CLEAN, "damaged"),
        ("a.zip", CLEAN, "damaged"),
        ("a.xlsx", zipped({"sheet.xml": "<a/>"}), "not plain text"),
        ("a.html.gz", gzip.compress(b"<p>a b</p>"), "not plain text"),
        ("a.csv", "text,Text\na b,c d\n", "more than one"),
        ("a.csv", 'id,text\n1,"two\nlines"\n2,a cat, a dog\n', "line 4: 3 cells"),
        ("a.csv", 'id,text\n1,"never closed\n2,a dog\n', "line 2"),
        ("a.csv", "", "no column"),
        ("a.jsonl", '{"text": "a b"}\n{"text": "a', "line 2"),
        ("a.json", '[{"text": "a b"}]', "pandas.read_json"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_names_the_cause(write, name, data, message):
    with pytest.raises(ez.EmbedzooError, match=message):
        count(write(name, data))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_the_encoding_option(write, clean, encoding):
    assert contents(write("a.txt", CLEAN.decode().encode(encoding)), encoding=encoding) == clean


@pytest.mark.parametrize("encoding", ["utf-9", "hex"])
def test_an_unknown_encoding(encoding):
    with pytest.raises(ez.EmbedzooError, match="Unknown encoding"):
        count(LINES, encoding=encoding)


@pytest.mark.parametrize(
    "words", [["<unk>", "</s>", "nan", "null", "true"], [40, 3, 2, 1, 0], [1, "1", 0, "a"]]
)
def test_odd_words_are_ordinary_through_training_and_saving(tmp_path, words):
    corpus = [words[:end] for end in range(2, len(words) + 1)] + [words[:1]]
    trained = ez.train("ppmi-svd", corpus, min_count=1, dim=2)
    trained.save(tmp_path / "model")
    loaded = ez.load(tmp_path / "model")
    assert loaded.words == words
    np.testing.assert_array_equal([loaded[word] for word in words], trained.matrix)
    assert 4 not in loaded


@pytest.mark.parametrize(
    ("corpus", "options", "message"),
    [
        ([], {}, "empty"),
        (["", "?!", None], {}, "empty"),
        (["each word once"], {}, "min_count=1"),
        (["one", "word", "a", "line"], {"min_count": 1}, "end of a line"),
    ],
)
def test_nothing_to_count_names_the_cause(corpus, options, message):
    with pytest.raises(ez.EmbedzooError, match=message):
        ez.count(corpus, **options)


def test_an_empty_file_or_folder(write, tmp_path):
    with pytest.raises(ez.EmbedzooError, match="holds no files"):
        count(tmp_path)
    with pytest.raises(ez.EmbedzooError, match="empty"):
        count(write("a.txt", ""))


def test_six_sentences_are_told_which_options_to_pass():
    with pytest.raises(ez.EmbedzooError, match="min_count=1"):
        ez.train("ppmi-svd", SIX_SENTENCES)
    with pytest.raises(ez.EmbedzooError, match="dim"):
        ez.train("ppmi-svd", SIX_SENTENCES, min_count=1)
    assert ez.train("ppmi-svd", SIX_SENTENCES, min_count=1, dim=5).matrix.shape == (14, 5)


def test_a_cell_past_2_to_the_24_is_exact(write):
    pairs = 2**24 + 3
    assert count(write("a.txt", (b"a b " * pairs)[: 2 * pairs + 1]), window=1, subsample=0)["a", "b"] == pairs


def test_totals_past_2_to_the_31_are_exact():
    counts = count([["a"] * 50_001 + ["b"] * 50_003], context="item", subsample=0)
    assert counts["a", "b"] == 50_001 * 50_003 > 2**31
    assert counts.to_scipy().sum() == 2 * 50_001 * 50_003


def test_demo_is_the_built_in_corpus_even_beside_a_file_of_that_name(monkeypatch, write, clean):
    monkeypatch.chdir(write("demo", CLEAN).parent)
    with pytest.warns(UserWarning, match=r"\./demo"):
        assert [text for block in Reader().blocks("demo") for text in block] == demo.documents()
    assert contents("./demo") == contents(Path("demo")) == clean


def test_text8_is_the_downloaded_archive(monkeypatch, write):
    monkeypatch.setattr(datasets, "fetch", {"text8.zip": write("a.zip", zipped({"text8": " a b a"}))}.get)
    assert count("text8").frequencies.tolist() == [2, 1]


def test_a_signature_changes_with_the_corpus(write, tmp_path):
    path = write("a.txt", CLEAN)
    seen = [Reader.signature(tmp_path)]
    assert Reader.signature(path) == Reader.signature(str(path)) == seen[0]
    written = path.stat().st_mtime_ns
    path.write_bytes(CLEAN.upper())
    os.utime(path, ns=(written, written))
    seen.append(Reader.signature(tmp_path))
    write("b.txt", CLEAN)
    seen += map(
        Reader.signature, [tmp_path, "demo", "text8", ["demo"], LINES, LINES[:2], [["a", "b"]], ["a b"]]
    )
    assert None not in seen and len(set(seen)) == len(seen)


def test_a_generator_has_no_signature_and_is_not_used_up():
    lines = iter(LINES)
    assert Reader.signature(lines) is None and list(lines) == LINES


def test_german_novels_train_with_the_defaults(real_data):
    vectors = ez.train("sgns", real_data / "corpora" / "german-novels.txt.xz")
    pairs = """vater-mutter zwei-drei sagte-erwiderte tür-türe augen-blick könig-kaiser wein-bier
        bruder-schwester morgen-abend sommer-winter hand-arm fragte-antwortete"""
    ranks = [
        [found[0] for found in vectors.most_similar(word, topn=len(vectors))].index(partner) + 1
        for word, partner in (pair.split("-") for pair in pairs.split())
    ]
    assert np.median(ranks) <= 18  # what gensim's default skip-gram gets; chance is about 6,800
