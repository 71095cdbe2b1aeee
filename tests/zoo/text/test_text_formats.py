"""Text files whose lines are records, sequences or annotated examples, and Zstandard archives."""

import io
import random
import textwrap

import pytest

import embedzoo as ez
from embedzoo.text.corpus import Reader


def read_documents(corpus):
    return [line for line in "".join(Reader().blocks(corpus)).split("\n") if line]


def make_prose(rng, word_count):
    return " ".join(
        rng.choices(["pump", "failed.", "the", "restarted", "a", "valve", "pressure", "low"], k=word_count)
    )


@pytest.mark.parametrize(("record_count", "title"), [(40, ""), (2000, ""), (2000, "Tickets\n\n")])
def test_records_of_similar_length_are_read_by_line(record_count, title):
    rng = random.Random(0)
    records = [textwrap.shorten(make_prose(rng, 40), 130, placeholder="") for _ in range(record_count)]
    assert read_documents(io.StringIO(title + "\n".join(records) + "\n")) == title.split() + records


def test_wrapped_prose_with_indented_paragraphs_is_joined():
    rng = random.Random(0)
    paragraphs = [make_prose(rng, rng.randrange(60, 120)) for _ in range(40)]
    text = "".join(textwrap.fill(paragraph, 70, initial_indent="    ") + "\n" for paragraph in paragraphs)
    assert [document.split() for document in read_documents(io.StringIO(text))] == [text.split()]


@pytest.mark.parametrize("second_line", ["ABSOLUTELY", "------------"])
def test_quotation_above_prose_is_not_fasta(second_line):
    lines = ["> he said", second_line, "and then we left"]
    assert read_documents(io.StringIO("\n".join(lines) + "\n")) == lines


def test_single_wrapped_paragraph_is_one_document():
    paragraph = make_prose(random.Random(0), 300)
    assert read_documents(io.StringIO(textwrap.fill(paragraph, 70))) == [paragraph]


@pytest.mark.parametrize("alphabet", ["ACGT", "acgt", "ACDEFGHIKLMNPQRSTVWY"])
def test_fasta_record_is_one_document_without_its_header(saved, alphabet):
    sequences = ["".join(random.Random(seed).choices(alphabet, k=150)) for seed in range(3)]
    text = "".join(f">sp|P{n} kinase\n;note\n{textwrap.fill(s, 60)}\n\n" for n, s in enumerate(sequences))
    assert read_documents(saved(text.replace(";note\n", "", 1), "a.fa")) == sequences


ANNOTATED = {
    "fastText": "__label__spam buy it now\n__label__ham see you soon\n",
    "LIBSVM": "+1 3:0.5 7:1\n-1 2:0.25\n",
    "Vowpal Wabbit": "1 |text buy it now\n-1 |text see you soon\n",
    "ARFF": "% mail\n@RELATION mail\n@attribute text string\n",
    "Penn Treebank": "( (S (NP (NNS Bees)) (VP (VBP hum))))\n",
    "FASTQ": "@read1\nGATTACA\n+\nIIIIII#\n",
    "GenBank": "LOCUS       AB000001     120 bp    DNA\n",
}


@pytest.mark.parametrize("name", ANNOTATED)
def test_annotated_format_raises_with_its_name(name):
    with pytest.raises(ez.EmbedzooError, match=name):
        ez.count(io.StringIO(ANNOTATED[name]))


@pytest.mark.parametrize("text", ["> quoted\nThanks\n", "@ann hello\nhi\n+1\nyes\n", "(A) one (B) two\nok\n"])
def test_prose_that_resembles_annotation_is_read(text):
    assert read_documents(io.StringIO(text)) == text.splitlines()


def test_zstandard_file_is_read_and_damage_is_reported(tmp_path):
    zstd = pytest.importorskip("compression.zstd")
    (path := tmp_path / "a.txt.zst").write_bytes(zstd.compress(b"a cat\n") + zstd.compress(b"a dog\n"))
    assert read_documents(path) == ["a cat", "a dog"]
    for data in path.read_bytes()[:-3], b"plain text":
        path.write_bytes(data)
        with pytest.raises(ez.EmbedzooError, match="cut off or damaged"):
            read_documents(path)
