"""Users' keys in pandas objects."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from embedzoo.base.escaping import SURROGATE


def build_index(values: Iterable[Any], name: str | None = None) -> pd.Index:
    """Return `pd.Index(values)`, of dtype object if a value has a lone surrogate, which Arrow rejects."""
    values = list(values)
    has_surrogate = any(isinstance(value, str) and SURROGATE.search(value) for value in values)
    return pd.Index(values, dtype=object if has_surrogate else None, name=name)


def build_frame(columns: Mapping[str, Iterable[Any]]) -> pd.DataFrame:
    """Return a frame whose columns have the dtypes of `build_index`."""
    indexes = {name: build_index(values) for name, values in columns.items()}
    return pd.DataFrame({name: pd.Series(index, dtype=index.dtype) for name, index in indexes.items()})
