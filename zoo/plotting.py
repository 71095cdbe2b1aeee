"""Scatter plots of words and of coordinates. matplotlib is an extra."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from embedzoo.base.errors import EmbedzooError, import_extra
from embedzoo.base.label_layout import place_labels
from embedzoo.vectors.lookup import query_row
from embedzoo.vectors.search import unit_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from embedzoo.text.tokenizer import Word
    from embedzoo.vectors.vectors import Vectors

_DEFAULT_WORDS = 50
_MAX_LABELS = 300
_MAX_LEGEND = 20


def scatter(
    points: ArrayLike,
    labels: Sequence[Any] | None = None,
    *,
    groups: Sequence[Any] | None = None,
    title: str = "",
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw (n, dim) `points` to scale, on their first two principal components if dim is above 2.

    `labels` are written beside the points, if there are at most 300, and `groups` colours them. Where labels
    cannot all stand clear of each other, the later ones are hidden, and the plot says how many.
    """
    plane, axis_names = _plane(np.asarray(points, np.float64))
    for name, values in (("labels", labels), ("groups", groups)):
        if values is not None and len(values) != len(plane):
            raise EmbedzooError(f"There are {len(plane):,} points and {len(values):,} {name}.")
    if ax is None:
        ax = import_extra("matplotlib.pyplot", "matplotlib").subplots(figsize=(7, 7), layout="constrained")[1]
    _draw_points(ax, plane, groups)
    ax.set_title(title, parse_math=False)
    ax.set(xlabel=axis_names[0], ylabel=axis_names[1])
    ax.margins(0.08)
    ax.set_aspect("equal", adjustable="datalim")
    if labels is not None and len(labels) <= _MAX_LABELS:
        _draw_labels(ax, plane, labels)
    return ax


def plot_words(
    vectors: "Vectors",
    words: "Sequence[Word] | None" = None,
    *,
    groups: Sequence[Any] | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Plot `words`, coloured by `groups`. By default: the 50 most frequent, or all points of a layout."""
    if words is None:
        everything = vectors.metric == "l2" or groups is not None
        words = vectors.words if everything else vectors.words[:_DEFAULT_WORDS]
    points = vectors.matrix[[query_row(vectors, word) for word in words]]
    if vectors.metric == "cosine" and vectors.dim > 2:
        points = unit_rows(points)  # or the first component would mostly show length
    return scatter(points, words, groups=groups, title=vectors.record.get("method", ""), ax=ax)


def _plane(points: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Two coordinates for each point, and their names."""
    if points.ndim != 2 or not points.size or not np.isfinite(points).all():
        raise EmbedzooError(f"A plot needs one or more rows of finite coordinates; got shape {points.shape}.")
    names = [f"dimension {n + 1}" for n in range(points.shape[1])]
    if points.shape[1] > 2:
        centred = points - points.mean(axis=0)
        _, spreads, axes = np.linalg.svd(centred, full_matrices=False)
        points, shares = centred @ axes[:2].T, spreads[:2] ** 2 / ((spreads**2).sum() or 1)
        names = [f"principal component {n} ({share:.0%} of variance)" for n, share in enumerate(shares, 1)]
    return np.pad(points, ((0, 0), (0, 2 - points.shape[1]))), [*names, ""]


def _draw_labels(ax: "Axes", plane: np.ndarray, labels: Sequence[Any]) -> None:
    style: dict[str, Any] = {
        "size": 9,
        "ha": "center",
        "va": "center",
        "parse_math": False,
        "in_layout": False,
    }
    texts = [
        ax.annotate(str(label), point, (0, 0), textcoords="offset points", **style)
        for label, point in zip(labels, plane.tolist(), strict=True)
    ]
    figure: Any = ax.figure.figure
    figure.draw_without_rendering()  # settles the layout, and with it where each point falls
    unit = figure.dpi / 72
    points, (low, high) = ax.transData.transform(plane) / unit, ax.bbox.get_points() / unit
    places = place_labels(points, [text.get_window_extent().size / unit for text in texts], low, high)
    lines = []
    for text, point, place in zip(texts, points, places, strict=True):
        text.set_visible(place is not None)
        if place:
            text.xyann = place.x - point[0], place.y - point[1]
        if place and place.tie:
            lines.append(ax.transData.inverted().transform(unit * np.array([point, place.tie])))
    if lines:
        ties = import_extra("matplotlib.collections", "matplotlib").LineCollection(lines, color="0.6", lw=0.5)
        ax.add_collection(ties, autolim=False)
    if hidden := places.count(None):
        ax.set_xlabel(f"{ax.get_xlabel()}; no room for {hidden} of {len(texts)} labels")


def _draw_points(ax: "Axes", plane: np.ndarray, groups: Sequence[Any] | None) -> None:
    names = [""] * len(plane) if groups is None else [str(group) for group in groups]
    kinds, kind_of = np.unique(names, return_inverse=True)
    colours = import_extra("matplotlib", "matplotlib").colormaps["tab10" if len(kinds) <= 10 else "tab20"]
    size = np.clip(20_000 / len(plane), 2, 20)
    ax.scatter(plane[:, 0], plane[:, 1], s=size, color=colours(kind_of % colours.N), linewidths=0)
    if groups is not None and len(kinds) <= _MAX_LEGEND:
        marks = [ax.scatter([], [], color=colours(kind)) for kind in range(len(kinds))]
        for text in ax.legend(marks, kinds.tolist(), loc="upper left", bbox_to_anchor=(1, 1)).get_texts():
            text.set_parse_math(False)
