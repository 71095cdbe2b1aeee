"""Writes the folder that model2vec and sentence-transformers both load, with our tokeniser rebuilt in it."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from embedzoo.base.errors import EmbedzooError, import_extra
from embedzoo.exchange.files import created_in, keys_for
from embedzoo.text.case import DOTTED_I, SPELLINGS
from embedzoo.text.tokenizer import NUMBER_MASK, Tokenizer
from embedzoo.vectors.pooling.lexicon import lexicon_of

if TYPE_CHECKING:
    from embedzoo.vectors.vectors import Vectors

# Python lower-cases a sigma by its place in the word; Hugging Face's tokenizers do not.
_FINAL_SIGMA = r"(?<=\p{Cased})Σ(?!\p{Case_Ignorable}*\p{Cased})"
_WORD_CHARACTER = r"[\p{L}\p{N}\p{M}]"
_OUTER_UNDERSCORES = r"(?<![_\p{L}\p{N}\p{M}])_+|_+(?![_\p{L}\p{N}])"
# model2vec skips unknown words and sentence-transformers averages in their zero vector. Once the mean is
# normalised, the two agree.
_MODULES = [
    {"idx": 0, "name": "0", "path": ".", "type": "sentence_transformers.models.StaticEmbedding"},
    {"idx": 1, "name": "1", "path": "1_Normalize", "type": "sentence_transformers.models.Normalize"},
]


def write_static_model(vectors: "Vectors", folder: Path) -> None:
    safetensors = import_extra("safetensors.numpy", "safetensors")
    # Behind a lower-casing tokeniser, each word's most frequent form stands for the others, as in `encode`.
    rows = lexicon_of(vectors).folded if vectors.tokenizer.lowercase else vectors.index
    words = sorted(rows, key=rows.__getitem__)
    tokenizer = _rebuilt(vectors.tokenizer, keys_for("model2vec", words, None))
    embeddings = np.vstack(
        [vectors.matrix[[rows[word] for word in words]], np.zeros((1, vectors.dim), np.float32)]
    )
    config = {"model_type": "model2vec", "hidden_dim": vectors.dim, "normalize": True, "max_length": None}
    contents = {
        "model.safetensors": safetensors.save({"embeddings": embeddings}),
        "tokenizer.json": json.dumps(tokenizer, ensure_ascii=False).encode(),
        "config.json": json.dumps(config, indent=2).encode(),
        "modules.json": json.dumps(_MODULES, indent=2).encode(),
    }
    with created_in(folder, *contents) as files:
        for file, content in zip(files, contents.values(), strict=True):
            file.write(content)


def _rebuilt(ours: Tokenizer, keys: list[str]) -> dict[str, Any]:
    """Return the `tokenizer.json` that finds the same words. Its unknown token comes after `keys`.

    It is written directly in format 1.0, since tokenizers 1.0 writes format 2.0, which model2vec rejects.
    """
    hf = import_extra("tokenizers", "tokenizers")
    if ours.tokenizer is not None or ours.phrases or (ours.pattern and ours.numbers == "mask"):
        raise EmbedzooError(
            "This folder cannot hold a tokeniser function, phrases, or a pattern with masked numbers. "
            "If you will pass it words separated by spaces, first set "
            r"vectors.tokenizer = ez.Tokenizer(pattern=r'\S+', lowercase=False)."
        )
    pattern = ours.word_pattern
    steps: list[dict[str, Any]] = []
    if ours.lowercase:  # the keys are folded, whichever rule split the corpus
        steps += [_build_replacement("Regex", _FINAL_SIGMA, "ς"), {"type": "Lowercase"}]
        steps.append(_build_replacement("String", DOTTED_I, "i"))
    steps += [_build_replacement("String", written, meant) for written, meant in SPELLINGS.items()]
    steps.append({"type": "NFC"})
    if ours.numbers == "mask":
        if ours.word_rule > 1:  # with the outer underscores gone, any that is left joins a number to a word
            steps.append(_build_replacement("Regex", _OUTER_UNDERSCORES, " "))
        inside = _WORD_CHARACTER if ours.word_rule == 1 else f"[_{_WORD_CHARACTER[1:]}"
        number = rf"(?<!{inside})\p{{Nd}}+(?!{inside})"
        steps += [_build_replacement("String", "<", " "), _build_replacement("Regex", number, NUMBER_MASK)]
        pattern = f"{NUMBER_MASK}|{pattern}"
    try:
        hf.Regex(pattern)
    except Exception as error:  # the library raises nothing narrower
        raise EmbedzooError(
            f"Hugging Face tokenizers cannot read the pattern {pattern!r}: {error}."
        ) from error
    ids = {key: row for row, key in enumerate(keys)}
    unknown = "[UNK]"
    while unknown in ids:
        unknown += "_"
    return {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Sequence", "normalizers": steps},
        "pre_tokenizer": {
            "type": "Split",
            "pattern": {"Regex": pattern},
            "behavior": "Removed",
            "invert": True,
        },
        "model": {"type": "WordLevel", "vocab": ids | {unknown: len(ids)}, "unk_token": unknown},
    } | dict.fromkeys(("truncation", "padding", "post_processor", "decoder"))


def _build_replacement(pattern_type: str, pattern: str, content: str) -> dict[str, Any]:
    return {"type": "Replace", "pattern": {pattern_type: pattern}, "content": content}
