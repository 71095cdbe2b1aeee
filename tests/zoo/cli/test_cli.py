"""The command line, from text to neighbours, and what it says to mistakes."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import embedzoo as ez
from embedzoo.cli import COMMANDS, main

TEXT = "the cat sat on the mat\nthe dog sat on the rug\n"
TRAIN = "train sgns corpus.txt --min-count 1 --dim 8 --epochs 1"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("corpus.txt").write_text(TEXT)


def status(line):
    try:
        return main(line.split())
    except SystemExit as stop:
        return stop.code


def test_counts_made_first_give_the_same_model():
    assert status("count corpus.txt -o counts --min-count 1") == 0
    assert status("train sgns counts -o first --dim 8 --epochs 1") == status(f"{TRAIN} -o second") == 0
    assert (ez.load("first").matrix == ez.load("second").matrix).all()


@pytest.mark.parametrize("name", ["vectors.txt", "vectors.bin"])
def test_a_vector_files_name_gets_a_vector_file(name):
    assert status(f"{TRAIN} -o {name}") == status(f"{TRAIN} -o model") == 0
    assert Path(name).is_file() and (ez.load(name).matrix == ez.load("model").matrix).all()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{TRAIN} -o corpus.txt --overwrite", "also an input"),
        ("compare corpus.txt --min-count 1 -o ./corpus.txt --overwrite", "also an input"),
        ("evaluate model -t analogy:corpus.txt -o corpus.txt --overwrite", "also an input"),
        (f"{TRAIN} -o model --vector-size 5", "Did you mean --dim?"),
        (f"{TRAIN} -o model --negative=5", "Did you mean --negatives?"),
        ("train word2vec corpus.txt -o model", "Did you mean 'sgns'?"),
        (f"{TRAIN} -o model --memory 4", "such as 700MB"),
        ("neighbors model cat -n 0", "-n must be at least 1"),
    ],
)
def test_a_mistake_is_named_and_costs_nothing(line, message, capsys):
    assert status(line) != 0 and message in capsys.readouterr().err
    assert [path.read_text() for path in Path().iterdir()] == [TEXT]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('<doc id="12" url="u" title="A">\nthe cat sat\n</doc>\n', "markup.*--json"),
        ("1 8\ncat" + " -0.1234" * 8 + "\n", "word vectors"),
    ],
)
def test_a_stray_file_in_a_corpus_folder_is_not_counted(content, message):
    Path("stray").write_text(content)
    with pytest.raises(ez.EmbedzooError, match=f"stray holds {message}"):
        ez.count(".", min_count=1)


def test_an_indented_json_array_says_how_to_read_it():
    Path("array.json").write_text(json.dumps([{"text": "a b"}], indent=1))
    with pytest.raises(ez.EmbedzooError, match="pandas.read_json"):
        ez.count("array.json")


def test_equal_ratings_are_not_a_task():
    Path("equal.csv").write_text("cat,dog,1\ncat,mat,1\ndog,rug,1\n")
    with pytest.raises(ez.EmbedzooError, match="no two different ratings"):
        ez.evaluate(ez.train("ppmi-svd", "corpus.txt", min_count=1, dim=2), "similarity:equal.csv")


def test_points_keep_their_names_in_a_model():
    Path("points.csv").write_text("id,x,y\n" + "".join(f"{100 * n},{n}.5,{n % 3}\n" for n in range(1, 31)))
    assert status("embed points points.csv -o model --neighbors 4") == 0
    assert [str(word) for word in ez.load("model").words[:2]] == ["100", "200"]


def test_help_imports_no_heavy_library():
    program = f"""
import contextlib, sys
from embedzoo.cli import main
for command in {list(COMMANDS)}:
    with contextlib.suppress(SystemExit):
        main([command, "--help"])
sys.exit(str({{"torch", "numba", "pandas", "scipy"}} & set(sys.modules)).removeprefix("set()") or 0)
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (result.returncode, result.stderr, result.stdout.count("usage:")) == (0, "", len(COMMANDS))
