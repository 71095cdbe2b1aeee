"""Timings as Markdown."""

from timing.cases import LONG_SECONDS


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 0.9995 else ("ms", 1e3) if seconds >= 0.9995e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def row(case, timings):
    cells = [case.title, case.peer]
    for ours, theirs in timings:
        cells += [duration(ours), f"{duration(theirs)} ({theirs / ours:.1f}×)" if theirs else ""]
    return f"| {' | '.join(cells)} |"


def table(rows, sizes):
    lines = [
        "Each time is the best of several runs, or one run if it takes over "
        f"{LONG_SECONDS} s. In brackets: the peer's time over ours.",
        "Commands are whole processes, timed to 20 ms.",
        "",
        *(f"- {inputs}" for inputs in sizes),
        "",
        "| Case | Peer | Small | Peer, small | Large | Peer, large |",
        "|:--|:--|--:|--:|--:|--:|",
    ]
    return "\n".join([*lines, *rows, ""])
