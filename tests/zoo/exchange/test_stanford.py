import struct

import numpy as np
import pytest

import embedzoo as ez
from embedzoo.cli import main

# By Stanford's rule, for the line "a b a c" and a window of 2: 1/distance, added in both directions.
VOCAB = "a 2\nb 1\nc 1\n"
RECORDS = [(1, 1, 1.0), (1, 2, 2.0), (1, 3, 1.0), (2, 1, 2.0), (2, 3, 0.5), (3, 1, 1.0), (3, 2, 0.5)]
DENSE = [[1, 2, 1], [2, 0, 0.5], [1, 0.5, 0]]


def packed(records):
    return b"".join(struct.pack("<iid", *record) for record in records)


def write(folder, cells, vocab=VOCAB):
    (folder / "vocab.txt").write_bytes(vocab.encode())
    (folder / "cooccurrence.bin").write_bytes(cells)
    return folder


def test_our_export_is_what_stanfords_counter_writes(tmp_path):
    ez.count(["a b a c"], window=2, weighting="harmonic", subsample=0, min_count=1).save(tmp_path / "counts")
    assert main(["export", str(tmp_path / "counts"), str(tmp_path / "out")]) == 0
    assert (tmp_path / "out/vocab.txt").read_text() == VOCAB
    assert (tmp_path / "out/cooccurrence.bin").read_bytes() == packed(RECORDS)


@pytest.mark.parametrize("vocab", [VOCAB, "\ufeffa 2\r\nb\t1 \r\n\r\nc 1"])
def test_shuffled_and_repeated_records_load(tmp_path, vocab):
    counts = ez.load(write(tmp_path, packed([(1, 1, 0.25), *RECORDS[:0:-1], (1, 1, 0.75)]), vocab))
    assert (counts.words, counts.frequencies.tolist(), counts.symmetric) == (["a", "b", "c"], [2, 1, 1], True)
    assert counts.to_scipy().toarray().tolist() == DENSE
    assert counts.sparse.columns.tolist() == [0, 1, 2, 0, 2, 0, 1]


def test_one_sided_counts_are_not_called_symmetric(tmp_path):
    cycle = [(1, 2, 1.0), (2, 3, 1.0), (3, 1, 1.0)]
    assert not ez.load(write(tmp_path, packed(cycle)) / "cooccurrence.bin").symmetric


@pytest.mark.parametrize(
    ("cells", "vocab", "cause"),
    [
        (packed(RECORDS)[:-5], VOCAB, "cut off"),
        (packed(RECORDS), "a 2\nb 1\n", "record 3 .* do not belong together"),
        (packed([(0, 1, 1.0)]), VOCAB, "record 1"),
        (packed([(1, 2, np.nan)]), VOCAB, "count nan"),
        (packed(RECORDS), "a 2\nb\nc 1\n", "line 2"),
        (packed(RECORDS), "a 2\nb 1\na 1\n", "line 3 repeats"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, cells, vocab, cause):
    with pytest.raises(ez.EmbedzooError, match=cause):
        ez.load(write(tmp_path, cells, vocab))
