"""The privacy rule of docs/saving.md: a saved file reveals no corpus word outside the vocabulary."""

import json
import pickle
import re
import zlib
from pathlib import Path

import numpy as np
import pytest

import embedzoo as ez
from embedzoo.cli import main

MANUAL = (Path(__file__).parents[3] / "docs" / "saving.md").read_text(encoding="utf-8")
RARE_WORDS_FLAG = re.search(r"--include[\w-]+", MANUAL)[0]
FAST_OPTIONS = {"dim": 4, "epochs": 1, "threads": 1}


def generate_corpus(rng):
    """Return Zipfian text with collocations and numeric ids, and its distinct words, most frequent first."""
    words = ["".join(letters) for letters in rng.choice(list("bcdfghjklmnpqrstvwxz"), (150, 9))]
    words[3::12] = map(str, rng.integers(10**8, 10**9, len(words[3::12])))
    units = [*words[:130], *(f"{a} {b}" for a, b in zip(words[130::2], words[131::2], strict=True))]
    probabilities = np.r_[1 / np.arange(1, 131) ** 1.2, np.geomspace(0.1, 0.005, 10)]
    lines = rng.choice(units, (250, 8), p=probabilities / probabilities.sum())
    return [" ".join(line) for line in lines], words


def choose_options(rng, words):
    choices = {
        "min_count": int(rng.integers(1, 12)),
        "max_vocab": int(rng.integers(10, 40)),
        "numbers": "mask",
        "stop_words": words[1:3],
        "vocabulary": words[:30:2],
    }
    options = {name: value for name, value in choices.items() if rng.random() < 0.4}
    phrase_options = [{}, {"phrases": True, "phrase_min_count": 2}, {"phrases": [" ".join(words[-2:])]}]
    return options | phrase_options[rng.integers(3)]


def find_leaks(directory, corpus_words, allowed_words):
    """Return the words outside `allowed_words` that any file holds as text or as a CRC-32."""
    content = b"".join(path.read_bytes() for path in directory.iterdir())
    tables = [np.load(path) for path in directory.glob("*.npy")]
    checksums = {number for table in tables if table.dtype.kind in "iu" for number in table.ravel().tolist()}
    allowed = {part for word in allowed_words for part in (word, *word.split("_"))}
    phrases = re.findall(r"\w{9}(?:_\w{9})+", content.decode("latin-1"))
    leaks = {
        word for word in corpus_words if word.encode() in content or zlib.crc32(word.encode()) in checksums
    }
    return (leaks | {phrase for phrase in phrases if phrase[:9] in corpus_words}) - allowed


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(12))
def test_no_saved_file_reveals_a_word_outside_the_vocabulary(seed, tmp_path):
    rng = np.random.default_rng(seed)
    lines, words = generate_corpus(rng)
    options = choose_options(rng, words)
    settings = [*options.get("stop_words", ()), *options.get("vocabulary", ())]
    counts = ez.count(lines, **options)
    counts.save(tmp_path / "counts")
    assert not find_leaks(tmp_path / "counts", words, counts.words + settings)

    start = ez.train("sgns", lines, min_count=1, phrases=True, phrase_min_count=2, **FAST_OPTIONS)
    trained = ez.train("sgns", counts, start=start, **FAST_OPTIONS)
    for model in trained, ez.update(trained, lines[:40], threads=1):
        subset = model.subset(rng.choice(model.words, len(model) // 2, replace=False).tolist())
        for keep in ("all", "predict", "vectors"):
            for source in (model, subset):
                source.save(tmp_path / "model", overwrite=True, keep=keep, dtype=rng.choice(["int8", None]))
                allowed_settings = settings if source is model and keep == "all" else []
                assert not find_leaks(tmp_path / "model", words, source.words + allowed_settings)


def test_find_leaks_detects_the_rare_word_table(tmp_path):
    lines, words = generate_corpus(np.random.default_rng(0))
    counts = ez.count(lines)
    rare_words = set(" ".join(lines).split()) - set(counts.words)
    for name, result in {"counts": counts, "model": ez.train("sgns", counts, **FAST_OPTIONS)}.items():
        result.save(tmp_path / name, include_rare_words=True)
        assert find_leaks(tmp_path / name, words, result.words) == rare_words != set()


def test_subset_encodes_the_words_of_a_dropped_phrase(tmp_path):
    lines = ["jane roe visits new york", "roe and jane"] * 9
    model = ez.train("sgns", lines, phrases=["jane roe", "new york"], **FAST_OPTIONS)
    subset = model.subset(["jane", "roe", "new_york"])
    subset.save(tmp_path)
    for actual in subset, ez.load(tmp_path):
        expected = model.encode([["roe", "jane", "new_york"]])
        np.testing.assert_allclose(actual.encode(["Jane Roe, New York"]), expected, atol=1e-6)
    assert model.tokenizer("jane roe") == ["jane_roe"]


def test_subset_keeps_the_positional_contexts_of_its_own_words():
    model = ez.load(Path(__file__).parents[2] / "fixtures" / "vectors-2")
    sides = model.subset(["a", "c"]).factors.sides
    assert sides.labels == ["a", "c"]
    np.testing.assert_array_equal(sides.contexts.vectors, model.factors.sides.contexts.vectors[[0, 2, 3, 5]])


@pytest.mark.filterwarnings("ignore:1 listed phrase")
def test_saved_counts_with_listed_phrases_still_add(tmp_path):
    options = {"phrases": ["new york"], "subsample": 0, "min_count": 1}
    ez.count(["old town"], **options).save(tmp_path)
    assert (ez.load(tmp_path) + ez.count(["new york town"], **options))["new_york", "town"] == 1


def test_commands_save_rare_words_only_with_the_flag(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = ["a b c"] * 9 + ["a rare"]
    Path("corpus.txt").write_text("\n".join(lines))
    ez.train("sgns", lines, **FAST_OPTIONS).save("model", include_rare_words=True)
    ez.count(lines).save("counts", include_rare_words=True)
    commands = (
        "count corpus.txt -o",
        "train sgns corpus.txt --dim 2 -o",
        "update model corpus.txt -o",
        "export -f embedzoo model",
        "export -f embedzoo counts",
    )
    for index, command in enumerate(commands):
        assert main([*command.split(), f"private{index}", RARE_WORDS_FLAG]) == 0
        assert main([*command.split(), f"shared{index}"]) == 0
        assert ez.load(f"private{index}").rare_words[0].tolist() == [zlib.crc32(b"rare")]
        assert "rare" not in json.dumps(
            list(json.loads(Path(f"shared{index}/embedzoo.json").read_text())["parts"])
        )


def test_include_rare_words_requires_keep_all(tmp_path):
    with pytest.raises(ez.EmbedzooError, match="keep='all'"):
        ez.Vectors(["a"], [[1.0]]).save(tmp_path, keep="predict", include_rare_words=True)


def test_pickle_omits_the_rare_word_table():
    model = ez.train("sgns", ["a b c"] * 9 + ["a rare"], **FAST_OPTIONS)
    for source in model, model.subset(2):
        assert zlib.crc32(b"rare").to_bytes(4, "little") not in pickle.dumps(source)
        assert zlib.crc32(b"rare") in source.rare_words[0]
