"""The sort order of a long table's `order` column."""

import re
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from embedzoo.base.errors import EmbedzooError
from embedzoo.files.cells import mostly_numbers, number_in, parse_numbers

_YEAR_LAST = r"^(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)\b,?"
_TWELVE_HOUR = r"(?i)\b(0?[1-9]|1[0-2])((?::\d\d){1,2}(?:\.\d+)?)\s*([ap])\.?m\b\.?"
_HAS_DAY_AND_YEAR = r"(?=.*\b\d{4}\b)(?=.*[A-Za-z]{3})(?=.*(?<![\d:])\d\d?(?![\d:]))"


def rank_times(times: pd.Index, decimal: str | None, time_format: str | None) -> np.ndarray:
    """Return the rank of each distinct time. Text is ordered as the number or the date that it spells."""
    if isinstance(times, pd.CategoricalIndex) and times.ordered:
        return times.codes
    values: Any = times if isinstance(times, pd.DatetimeIndex) else np.asarray(times)
    if values.dtype == object and any(isinstance(time, str) for time in values):
        texts = pd.Series(list(map(str, values)), dtype=object)
        is_numeric = not time_format and mostly_numbers(texts)
        values = _parse_numbers(texts, decimal) if is_numeric else _parse_dates(texts, time_format)
    return pd.factorize(pd.Series(values), sort=True)[0]


def _parse_numbers(texts: pd.Series, decimal: str | None) -> Any:
    if "".join(texts).isdecimal() and (integers := pd.to_numeric(texts, errors="coerce")).dtype.kind in "iu":
        return integers
    for text in (text for text in texts if number_in(text) is None):
        raise _build_error(f"{text!r:.60} is not a number, unlike other cells")
    values = parse_numbers(texts.to_numpy(), decimal, lambda _, problem: _build_error(problem))
    # A float has too few digits for nanoseconds.
    return [
        Decimal(t if re.fullmatch(r"\d{9,}\.?\d*", t) else str(v)) for t, v in zip(texts, values, strict=True)
    ]


def _parse_dates(texts: pd.Series, time_format: str | None) -> pd.Series:
    try:
        dates = pd.to_datetime(texts, format=time_format or "ISO8601", utc=True, errors="coerce")
    except (ValueError, re.error) as error:
        raise EmbedzooError(f"time_format={time_format!r} is invalid: {error}.") from error
    if not time_format and dates.isna().any():
        rewritten = _rewrite_as_iso(texts)
        dates = pd.to_datetime(rewritten, format="ISO8601", utc=True, errors="coerce")
        has_month_name = dates.isna() & rewritten.str.match(_HAS_DAY_AND_YEAR)
        dates = dates.fillna(
            pd.to_datetime(rewritten[has_month_name], format="mixed", utc=True, errors="coerce")
        )
    for text in texts[dates.isna()][:1]:
        raise _build_error(f"{text!r:.60} is not a date or a time")
    return dates


def _rewrite_as_iso(texts: pd.Series) -> pd.Series:
    """Rewrite dates that end in the year, 12-hour times, times with no date and the suffix UTC."""
    fields = texts.str.extract(_YEAR_LAST).dropna()
    day_first, month_first = (texts[fields.index[fields[n].astype(int) > 12]] for n in (0, 2))
    if len(day_first) and len(month_first):
        rare, common = sorted([day_first, month_first], key=len)
        raise _build_error(
            f"{rare.iloc[0]!r:.60} has day and month in another order than {common.iloc[0]!r:.60}"
        )
    # 24/01/31 may also start with the year.
    may_be_year_first = len(day_first) and ((fields[3].str.len() == 2) & (fields[1] != ".")).any()
    if len(fields) and (may_be_year_first or not len(day_first) + len(month_first)):
        raise _build_error(f"the order of day and month in {texts[fields.index[0]]!r:.60} is ambiguous")

    def format_date(match: re.Match[str]) -> str:
        month, day = match.group(3, 1) if len(day_first) else match.group(1, 3)
        century = "" if len(match[4]) == 4 else "19" if match[4] > "68" else "20"
        return f"{century}{match[4]}-{month:0>2}-{day:0>2}"

    def format_time(match: re.Match[str]) -> str:
        return f"{int(match[1]) % 12 + 12 * (match[3] in 'pP'):02}{match[2]}"

    texts = texts.str.replace(_YEAR_LAST, format_date, regex=True).str.replace(
        _TWELVE_HOUR, format_time, regex=True
    )
    texts = texts.str.replace(r" ?(UTC|GMT)$", "", regex=True)
    is_time = texts.str.match(r"\d\d?:\d\d")
    has_dates = texts.str.match(r"\d{4}-").any()
    return texts if has_dates else texts.mask(is_time, "2000-01-01 " + texts)


def _build_error(problem: str) -> EmbedzooError:
    return EmbedzooError(
        f"In the column for order= (--order), {problem}. Use numbers or dates that start with the year, or "
        "pass time_format= (--time-format), such as '%d/%m/%Y %H:%M'."
    )
