"""An output spares the inputs, is of the kind that its name says, and fails by name."""

import errno
import gzip
import os
import subprocess
import sys
from pathlib import Path

import pytest

import embedzoo as ez
from embedzoo.cli import main
from embedzoo.cli.outputs import write_each

TEXT = "the king met the queen in the hall\n" * 20
TRAIN = ["train", "ppmi-svd", "--dim=2", "--threads=1"]
EXPORTED = b"2 1\na 1.00000000\nb 2.00000000\n"
posix = pytest.mark.skipif(os.name != "posix", reason="needs named pipes and /dev")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("books/old").mkdir(parents=True)
    Path("books/old/a.txt").write_text(TEXT)
    Path("list.txt").write_text("king\nqueen\nhall\n")
    ez.Vectors(["a", "b"], [[1], [2]]).save("model")


@pytest.mark.parametrize(
    "output, inputs",
    [
        ("books/old/a.txt", ["books"]),
        ("books/../books/old/a.txt", ["books/**/*.txt"]),
        ("list.txt", ["books", "--stop-words", "list.txt"]),
        ("list.txt", ["books", "--vocabulary=list.txt"]),
        ("list.txt", ["books", "--phrase-list", "list.txt"]),
    ],
)
def test_no_input_is_replaced(output, inputs, capsys):
    before = Path(output).read_text()
    assert main([*TRAIN, *inputs, "-o", output, "--overwrite"]) == 1
    assert "also an input" in capsys.readouterr().err and Path(output).read_text() == before


def test_a_compressed_name_gets_a_compressed_vector_file():
    assert main([*TRAIN, "books", "-o", "vectors.txt.gz"]) == 0
    assert gzip.decompress(Path("vectors.txt.gz").read_bytes()).startswith(b"6 2\nthe ")


@pytest.mark.parametrize(
    "name, cause",
    [("vectors.gz", "implies no format"), ("vectors.txt.zip", "zip"), ("v.csv", "not written as")],
)
def test_an_unusable_name_is_refused_before_the_corpus_is_read(name, cause, capsys):
    assert main([*TRAIN, "missing", "-o", name]) == 1
    assert cause in capsys.readouterr().err


def test_a_model_is_kept_when_its_name_is_taken_during_training(monkeypatch, capsys):
    export = ez.Vectors.export

    def late(vectors, path, **options):
        path.write_text("theirs")
        export(vectors, path, **options)

    monkeypatch.setattr(ez.Vectors, "export", late)
    assert main([*TRAIN, "books", "-o", "out.txt"]) == 1
    (rescued,) = Path().glob("out-*")
    assert rescued.name in capsys.readouterr().err
    assert len(ez.load(rescued)) == 6 and Path("out.txt").read_text() == "theirs"


@posix
@pytest.mark.parametrize(
    "command, start", [(["export", "model"], EXPORTED), ([*TRAIN, "books", "-o"], b"6 2")]
)
def test_a_named_pipe_is_written_through(command, start):
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        assert main([*command, "pipe"]) == 0
        assert reader.read().startswith(start) and Path("pipe").is_fifo()


@posix
def test_standard_output_gets_the_vectors_alone_after_what_it_holds():
    Path("log").write_bytes(b"earlier\n")
    with open("log", "ab") as log:
        subprocess.run(
            [sys.executable, "-m", "embedzoo", "export", "model", "/dev/stdout"], stdout=log, check=True
        )
    assert Path("log").read_bytes() == b"earlier\n" + EXPORTED


@pytest.mark.parametrize("target", [["out.txt"], ["out.bin.gz"], ["out", "--format=projector"]])
def test_a_full_disk_names_the_output_and_leaves_nothing(target, monkeypatch, capsys):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = set(Path().iterdir())
    monkeypatch.setattr(os, "fsync", full)
    assert main(["export", "model", *target]) == 1
    message = capsys.readouterr().err
    assert message.startswith(f"embedzoo: {target[0]} was not saved") and "partial" not in message
    assert set(Path().iterdir()) == before


def test_one_failed_output_does_not_cost_the_others():
    vectors = ez.load("model")
    with pytest.raises(ez.EmbedzooError, match="list.txt exists"):
        write_each([lambda: vectors.export("list.txt"), lambda: vectors.export("new.txt")])
    assert Path("new.txt").read_bytes() == EXPORTED
