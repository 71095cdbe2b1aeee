"""Counts as labelled tables."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from embedzoo.base.errors import EmbedzooError
from embedzoo.base.frames import build_index
from embedzoo.base.notebooks import SHOWN, captioned
from embedzoo.text.word_index import WordIndex

if TYPE_CHECKING:
    from embedzoo.counts.cooccurrence import Cooccurrence
    from embedzoo.text.tokenizer import Word

MAX_FRAME_CELLS = 25_000_000


def counts_frame(
    counts: "Cooccurrence", words: "Sequence[Word] | None", contexts: "Sequence[Word] | None"
) -> pd.DataFrame:
    column_of = counts.index if counts.contexts is None else WordIndex(counts.contexts)
    words = counts.words if words is None else list(words)
    contexts = list(column_of if contexts is None else contexts)
    if len(words) * len(contexts) > MAX_FRAME_CELLS:
        raise EmbedzooError(
            f"A dense table of {len(words):,} x {len(contexts):,} is above {MAX_FRAME_CELLS:,} cells. "
            "Pass the words and contexts that you want, or use to_scipy()."
        )
    rows, columns = [counts.index[word] for word in words], [column_of[word] for word in contexts]
    values = counts.sparse.to_scipy()[rows][:, columns].toarray()
    return pd.DataFrame(values, build_index(words, "word"), build_index(contexts, "context"))


def counts_html(counts: "Cooccurrence") -> str:
    corner = counts.to_frame(counts.words[:SHOWN], (counts.contexts or counts.words)[:SHOWN])
    title = (
        f"{'PPMI' if counts.is_ppmi else 'Counts'}: {counts.shape[0]:,} words x {counts.shape[1]:,} contexts"
    )
    return captioned(corner, title, counts.shape)
