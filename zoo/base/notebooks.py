"""Tables as a notebook shows them."""

from html import escape

import numpy as np
import pandas as pd

from embedzoo.base.escaping import printable

SHOWN = 20  # rows of a large table


def table_html(frame: pd.DataFrame) -> str:
    """Labels are escaped, and marked so that a notebook does not typeset a word with $ in it."""
    frame = frame.rename(index=printable, columns=printable)
    return frame.to_html(classes="tex2jax_ignore mathjax_ignore", float_format=_short)


def captioned(corner: pd.DataFrame, title: str, shape: tuple[int, ...]) -> str:
    part = "" if corner.shape == shape else " (the first {} x {} shown)".format(*corner.shape)
    return f"<p>{escape(printable(title))}{part}</p>\n{table_html(corner)}"


def _short(number: float) -> str:
    return np.format_float_positional(number, precision=3, trim="-")
