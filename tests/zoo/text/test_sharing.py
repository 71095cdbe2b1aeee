"""Ranks that share the reading, as threads, against one process."""

import gzip
import pickle
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import embedzoo as ez
from embedzoo.base.resources import Resources
from embedzoo.counts.counting import Counter
from embedzoo.text import corpus as corpora
from embedzoo.text import sharing
from embedzoo.text.corpus import Reader

LINES = [f"line {n} tells of w{n % 97} and é{n % 13}\n" for n in range(40_000)]


def on_ranks(size, work):
    """The future result of `work(peers)` on each rank."""
    barrier, sent = threading.Barrier(size, timeout=30), [b""] * size

    def run(rank):
        def gather(value):
            sent[rank] = pickle.dumps(value)
            assert len(sent[rank]) < 30_000 + sharing._ROUND_BYTES / size
            barrier.wait()
            values = list(map(pickle.loads, sent))
            barrier.wait()
            return values

        return work(SimpleNamespace(rank=rank, size=size, gather=gather))

    with ThreadPoolExecutor(size) as pool:
        return [pool.submit(run, rank) for rank in range(size)]


def read(corpus, peers=sharing.ALONE, **options):
    counter = Counter(options)
    try:
        stream = counter._read(corpus, Resources(threads=1), peers)
    except ez.EmbedzooError as error:
        return str(error)
    return stream.ids.tolist(), list(stream.words), stream.frequencies.tolist(), counter.reader.findings


def share(reader, corpus, rank, size):
    reader.share = rank, size
    return reader.blocks(corpus)


TEXT = st.lists(
    st.sampled_from(
        ["a b ", "b c.", "Éa d", "e", " ", "\u00a0", "\ufeff", "\n", "\n\n", "\r\n", "\r\n\r\n", "\r"]
    ),
    max_size=30,
).map(lambda parts: "".join(parts).encode())
FORMS = {
    "txt": lambda text: text,
    "txt.gz": gzip.compress,
    "csv": lambda text: b'id,text\n1,\n2,"%b"\n' % text,
    "dat": lambda text: b'id,text\n1,"%b"\n2,\n' % text,
}


@settings(max_examples=70)
@given(
    st.lists(st.tuples(st.sampled_from(["txt", "txt", *FORMS]), TEXT), min_size=1, max_size=3),
    st.integers(2, 6),
    st.sampled_from([None, "paragraph", "file"]),
    st.sampled_from([None, list]),
)
def test_any_number_of_ranks_reads_one_process_s_stream(files, size, documents, tokenizer):
    options = {"documents": documents, "tokenizer": tokenizer}
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(corpora, "_LEAST_SHARED", 1)
        patch.setattr(sharing, "_ROUND_BYTES", 200)
        patch.setattr(sharing, "_WORDS_BYTES", 3)
        for number, (form, text) in enumerate(files):
            Path(folder, f"{number}.{form}").write_bytes(FORMS[form](text))
        ranks = on_ranks(size, lambda peers: read(folder, peers, **options))
        assert [rank.result() for rank in ranks] == [read(folder, **options)] * size


@pytest.fixture
def saved(tmp_path):
    def save(lines, name="corpus.txt"):
        (tmp_path / name).write_bytes("".join(lines).encode("utf-8", "surrogateescape"))
        return tmp_path / name

    return save


@pytest.mark.parametrize(("end", "documents"), [("", "line"), ("and on.\n\n", "paragraph")])
def test_each_rank_reads_about_its_share(saved, end, documents):
    path, reader = saved([line + end for line in LINES]), Reader(documents=documents)
    lengths = [sum(map(len, share(reader, path, rank, 3))) for rank in range(3)]
    assert reader.outline(path) and max(lengths) < 1.05 * min(lengths)


def test_files_that_cannot_be_cut_are_dealt_out_whole(tmp_path):
    for number in range(4):
        (tmp_path / f"{number}.gz").write_bytes(gzip.compress(b"%d " % number * (9 + number), 0))
    shares = ["".join(share(Reader(), tmp_path, rank, 2)) for rank in range(2)]
    assert [set(text.split()) for text in shares] == [{"0", "1"}, {"2", "3"}]


@pytest.mark.parametrize("is_file", [True, False])
def test_the_ranks_rows_add_up_to_one_process_s_counts(saved, is_file):
    corpus = saved(LINES) if is_file else LINES[:500]
    whole = ez.count(corpus)
    parts = [
        rank.result() for rank in on_ranks(2, lambda peers: Counter({}).count(corpus, Resources(), peers))
    ]
    assert all(part.record == whole.record and part.words == whole.words for part in parts)
    assert all(np.array_equal(part.rare_words, whole.rare_words) for part in parts)
    assert (sum(part.to_scipy() for part in parts) != whole.to_scipy()).nnz == 0


@pytest.mark.parametrize(
    "other",
    [LINES[1:], LINES[:9000] + LINES[:8999:-1], [*LINES[:-1], LINES[-1].swapcase()]],
    ids=["shorter", "reordered", "edited"],
)
def test_ranks_with_different_files_are_refused(saved, other):
    paths = saved(LINES), saved(other, "other.txt")
    assert all("same corpus" in rank.result() for rank in on_ranks(2, lambda p: read(paths[p.rank], p)))


def test_count_raises_when_ranks_read_different_documents():
    corpora = [["a b c", "a b c"] * 5, ["a b c", "a c b"] * 5]
    for rank in on_ranks(2, lambda peers: Counter({}).count(corpora[peers.rank], Resources(), peers)):
        assert "same corpus" in str(rank.exception() or rank.result())


def test_every_rank_names_a_fault_in_one_rank_s_share(saved):
    path = saved([*LINES, "caf\udce9 au lait\n"])
    for rank in on_ranks(2, lambda peers: read(path, peers)):
        assert f"not utf-8 text (byte {path.stat().st_size - 9:,})" in rank.result()
