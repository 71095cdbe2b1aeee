from itertools import combinations

import numpy as np
import pytest

from embedzoo.plotting import scatter


@pytest.fixture
def ax():
    return pytest.importorskip("matplotlib.figure").Figure(layout="constrained").subplots()


@pytest.mark.parametrize("spread, all_fit", [(0.2, True), (0, False)])
def test_labels_stand_clear_of_each_other_and_near_their_points(ax, spread, all_fit):
    random = np.random.default_rng(0)
    points = np.array([[0, 0], [2, 1]]).repeat(20, axis=0) + spread * random.standard_normal((40, 2))
    scatter(points, [f"word{n}" for n in range(40)], ax=ax).figure.draw_without_rendering()
    shown = [text for text in ax.texts if text.get_visible()]
    assert not any(a.overlaps(b) for a, b in combinations([text.get_window_extent() for text in shown], 2))
    assert all(np.hypot(*text.xyann) < 100 for text in shown)
    assert (len(shown) == 40) == all_fit != (f"no room for {40 - len(shown)} of 40" in ax.get_xlabel())


def test_the_axes_say_how_much_of_the_variance_they_show(ax):
    scatter(np.vstack([np.diag([3, 2, 1]), -np.diag([3, 2, 1])]), ax=ax)
    assert "1 (64% of variance)" in ax.get_xlabel() and "2 (29% of variance)" in ax.get_ylabel()
