"""Users' words and names, made safe for a terminal or a spreadsheet."""

import re

SURROGATE = re.compile(r"[\ud800-\udfff]")  # JSON escapes can produce one, and UTF-8 cannot encode it


def printable(text: object) -> str:
    """One line with control characters spelled out, so that it cannot move the cursor or break a table."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))


def escape_formula(value: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
