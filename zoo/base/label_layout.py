"""Places for the labels of a scatter plot, in any unit of length in which text is about ten high."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

_GAPS = (4, 12, 22, 34, 46)  # from the point to the label's edge
_CLEARANCE = 3  # around each point
# Right and left first, then the corners, then above and below, then the directions between.
_ANGLES = np.radians([0, 180, 45, -45, 135, -135, 90, -90, *np.arange(22.5, 360, 45)])


class Place(NamedTuple):
    x: float  # of the label's centre
    y: float
    tie: tuple[float, float] | None  # where a line from the point should meet a label that stands apart


def place_labels(points: ArrayLike, sizes: ArrayLike, low: ArrayLike, high: ArrayLike) -> list[Place | None]:
    """For (n, 2) `points` and label `sizes`, the nearest free place between the corners `low` and `high`.

    Earlier labels choose first. One that finds no room gets None.
    """
    centres = np.asarray(points, float).reshape(-1, 2)
    halves = np.full(centres.shape, float(_CLEARANCE))
    directions = np.tile(np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]), (len(_GAPS), 1))
    gaps = np.repeat(_GAPS, len(_ANGLES))[:, None]
    places: list[Place | None] = []
    for point, half in zip(centres, np.asarray(sizes, float).reshape(-1, 2) / 2, strict=True):
        outward = directions / np.abs(directions).max(axis=1, keepdims=True)
        ties = point + gaps * outward
        tried = ties + outward * half  # (candidates, 2)
        is_inside = ((tried - half >= low) & (tried + half <= high)).all(axis=1)
        overlaps = (np.abs(tried[:, None] - centres) < half + halves).all(axis=2).any(axis=1)
        if not len(free := np.flatnonzero(is_inside & ~overlaps)):
            places.append(None)
            continue
        (x, y), (tie_x, tie_y) = tried[free[0]].tolist(), ties[free[0]].tolist()
        places.append(Place(x, y, (tie_x, tie_y) if free[0] >= len(_ANGLES) else None))
        centres, halves = np.vstack([centres, (x, y)]), np.vstack([halves, half + 1])
    return places
