"""Progress bars: on a terminal only, and only once work has taken a moment."""

from typing import Any

from tqdm import tqdm


def progress_bar(description: str, total: float | None = None, **style: Any) -> tqdm:
    return tqdm(desc=description, total=total, disable=None, leave=False, delay=0.5, **style)
