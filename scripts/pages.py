"""The parts of the manual that scripts write."""

import sys

from embedzoo.base.atomic import staged

END = "<!-- to here -->"


def split_page(page, script):
    """The page up to the script's mark, and from the end mark on. Call it before long work, too."""
    start = f"<!-- scripts/{script} writes from here -->"
    before, _, rest = page.read_text(encoding="utf-8").partition(start)
    _, end, after = rest.partition(END)
    if not end:
        sys.exit(f"{page} must hold {start} and then {END}")
    return before + start, end + after


def write_page(page, script, markdown):
    before, after = split_page(page, script)
    with staged(page) as draft:
        draft.write_text(f"{before}\n\n{markdown}\n{after}", encoding="utf-8")
