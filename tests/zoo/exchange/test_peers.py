"""The real libraries load what we write, and we load what they write."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import embedzoo as ez

WORDS = [
    "the",
    "cat",
    "café",
    "straße",
    "don",
    "t",
    "1998",
    "हिन्दी",
    "οδος",
    "<num>",
    "[UNK]",
    "Paris",
    "paris",
]
SENTENCES = [
    "The cat, the CAT!",
    "cafe\u0301 Stra\u00adße don’t",
    "In 1998 and 2024x the zebra saw Paris <num>",
    "हिन्दी ΟΔΟΣ",
    "nothing known",
    "cat " * 600 + "the " * 600,
]


def peer(module):
    return pytest.importorskip(module, reason=f"needs {module}: run scripts/setup test,peers")


@pytest.fixture
def vectors():
    matrix = np.random.default_rng(0).normal(size=(len(WORDS), 6))
    return ez.Vectors(WORDS, matrix, np.arange(len(WORDS), 0, -1) * 3)


@pytest.mark.parametrize(
    ("format", "how"),
    [
        ("word2vec", {}),
        ("fasttext", {}),
        ("word2vec-binary", {"binary": True}),
        ("glove", {"no_header": True}),
    ],
)
def test_gensim_loads_our_files(vectors, tmp_path, format, how):
    vectors.export(tmp_path / "vectors", format)
    theirs = peer("gensim.models").KeyedVectors.load_word2vec_format(tmp_path / "vectors", **how)
    assert theirs.index_to_key == WORDS
    np.testing.assert_array_equal(theirs.vectors, vectors.matrix)
    assert ez.Vectors.from_gensim(theirs).frequencies is None


@pytest.mark.parametrize("how", [{}, {"binary": True}, {"write_header": False}])
def test_we_load_gensims_files_and_models(tmp_path, how):
    model = peer("gensim.models").Word2Vec([WORDS, WORDS[:4]], vector_size=5, min_count=1, workers=1)
    model.wv.save_word2vec_format(str(tmp_path / "vectors.gz"), fvocab=str(tmp_path / "vocab"), **how)
    for ours in ez.load(tmp_path / "vectors.gz", vocab=tmp_path / "vocab"), ez.Vectors.from_gensim(model):
        assert sorted(ours.words) == sorted(WORDS)
        np.testing.assert_array_equal(ours.matrix, model.wv[ours.words])
        assert ours.frequencies.tolist() == [2] * 4 + [1] * (len(WORDS) - 4)


def test_a_pickled_gensim_model_is_refused(vectors, tmp_path, gensim_models):
    vectors.to_gensim().save(str(tmp_path / "vectors.kv"))
    with pytest.raises(ez.EmbedzooError, match="pickle.*save_word2vec_format"):
        ez.load(tmp_path / "vectors.kv")


def test_gensim_can_save_the_keyed_vectors_that_we_give_it(vectors, tmp_path, gensim_models):
    vectors.to_gensim().save_word2vec_format(str(tmp_path / "vectors"), fvocab=str(tmp_path / "vocab"))
    back = ez.load(tmp_path / "vectors", vocab=tmp_path / "vocab")
    assert back.words == WORDS and back.frequencies.tolist() == vectors.frequencies.tolist()


def test_fasttext_starts_from_our_vec_file(vectors, tmp_path):
    fasttext = peer("fasttext")
    (tmp_path / "corpus").write_text(" ".join(WORDS) + "\n", encoding="utf-8")
    vectors.export(tmp_path / "ours.vec")
    settings = {"dim": 6, "minCount": 1, "maxn": 0, "epoch": 1, "lr": 0.0, "thread": 1, "verbose": 0}
    model = fasttext.train_unsupervised(
        str(tmp_path / "corpus"), pretrainedVectors=str(tmp_path / "ours.vec"), **settings
    )
    np.testing.assert_array_equal([model[word] for word in WORDS], vectors.matrix)
    model.save_model(str(tmp_path / "theirs.bin"))
    with pytest.raises(ez.EmbedzooError, match="fastText model.*vec"):
        ez.load(tmp_path / "theirs.bin")


@pytest.mark.skipif(
    not shutil.which("fasttext"), reason="needs the fasttext program, which writes .vec files"
)
def test_we_load_what_the_fasttext_program_writes(tmp_path):
    (tmp_path / "corpus").write_text(" ".join(WORDS) + "\n", encoding="utf-8")
    command = (
        "fasttext skipgram -input corpus -output model -dim 5 -minCount 1 -bucket 100 -thread 1 -verbose 0"
    )
    subprocess.run(command.split(), cwd=tmp_path, check=True)
    ours, theirs = ez.load(tmp_path / "model.vec"), peer("fasttext").load_model(str(tmp_path / "model.bin"))
    assert ours.words == theirs.words
    np.testing.assert_allclose(ours.matrix, [theirs[word] for word in ours.words], rtol=1e-4, atol=1e-7)


def test_a_file_that_fasttext_0_9_2_wrote():
    vectors = ez.load(Path(__file__).parents[2] / "fixtures" / "fasttext.vec")
    assert vectors.words == ["the", "cat", "sat", "in", "café", "on", "straße", "</s>"]
    assert vectors["the"].tolist() == pytest.approx([-0.20748, 0.19581, -0.15516, 0])


@pytest.mark.parametrize("module", ["model2vec", "sentence_transformers"])
@pytest.mark.parametrize(
    "options", [{}, {"numbers": "mask"}, {"pattern": "[a-z]{3,}"}, {"pattern": r"\S+", "lowercase": False}]
)
def test_static_model_libraries_give_our_sentence_vectors(vectors, tmp_path, monkeypatch, module, options):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    library = peer(module)
    vectors.tokenizer = ez.Tokenizer(**options)
    sentences = SENTENCES if vectors.tokenizer.lowercase else ["Paris cat", "paris [UNK] zebra"]
    vectors.export(tmp_path / "model", "model2vec")
    load = library.StaticModel.from_pretrained if module == "model2vec" else library.SentenceTransformer
    theirs = load(str(tmp_path / "model")).encode(sentences)
    np.testing.assert_allclose(theirs, vectors.encode(sentences), atol=1e-5)


def test_a_tokeniser_function_cannot_go_into_a_static_model(vectors, tmp_path):
    peer("tokenizers"), peer("safetensors")
    vectors.tokenizer = ez.Tokenizer(tokenizer=str.split)
    with pytest.raises(ez.EmbedzooError, match="function"):
        vectors.export(tmp_path / "model", "model2vec")
    assert not list(tmp_path.iterdir())


def test_a_missing_library_gives_the_command_that_installs_it(vectors, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    with pytest.raises(ez.EmbedzooError, match="Install it: scripts/install_gensim"):
        vectors.to_gensim()


def test_a_torch_embedding_trains_without_changing_the_vectors(vectors):
    layer, before = vectors.to_torch(freeze=False), vectors.matrix.copy()
    np.testing.assert_array_equal(layer.weight[vectors.index["cat"]].detach(), vectors["cat"])
    layer.weight.data += 1
    assert layer.weight.requires_grad and np.array_equal(vectors.matrix, before)


def test_frames_in_and_out(vectors):
    frame = vectors.to_frame()
    assert frame.loc["cat"].tolist() == vectors["cat"].tolist()
    back = ez.Vectors.from_frame(frame)
    assert back.words == WORDS and np.array_equal(back.matrix, vectors.matrix)
    with pytest.raises(ez.EmbedzooError, match="index"):
        ez.Vectors.from_frame(pd.DataFrame({"word": ["a"], "x": [1.0]}))
