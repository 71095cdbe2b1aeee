"""Vectors and counts in the formats of other tools, in and out. No file is ever unpickled."""

# Here, apart from the writers, so that the command's help imports nothing heavy.
FORMATS = (
    "word2vec",
    "word2vec-binary",
    "glove",
    "fasttext",
    "projector",
    "model2vec",
    "sentence-transformers",
    "embedzoo",
)
FORMAT_OF_SUFFIX = {".txt": "word2vec", ".vec": "fasttext", ".bin": "word2vec-binary"}
