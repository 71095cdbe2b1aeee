import io

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import embedzoo as ez
from embedzoo.counts import display
from embedzoo.plotting import scatter

ODD = ["<script>", r"$\nope$", "_c"]


@pytest.fixture
def counts():
    return ez.count([ODD, ODD[:2]], min_count=1, subsample=0, weighting="flat")


@pytest.fixture
def ax():
    return pytest.importorskip("matplotlib.figure", reason="needs the plot extra").Figure().subplots()


def test_counts_and_ppmi_are_labelled_tables(counts):
    frame = counts.to_frame(ODD, ODD)
    assert frame.to_numpy().tolist() == [[0, 2, 1], [2, 0, 1], [1, 1, 0]]
    assert frame.index.tolist() == frame.columns.tolist() == ODD
    assert counts.ppmi().to_frame().loc[ODD[0], ODD[1]] == pytest.approx(np.log(2 * 8 / (3 * 3)))
    assert "PPMI" in counts.ppmi()._repr_html_()


def test_words_stay_text_in_html(counts):
    vectors = ez.Vectors(ODD, np.ones((3, 2)), record={"method": "<script>"})
    for shown in counts, vectors, vectors.most_similar("_c"):
        assert "&lt;script&gt;" in shown._repr_html_() and "<script>" not in shown._repr_html_()


def test_a_large_table_shows_a_corner_and_is_never_made_dense(monkeypatch):
    counts = ez.count([list(range(50))], min_count=1)
    monkeypatch.setattr(display, "MAX_FRAME_CELLS", 1000)
    assert "the first 20 x 20 shown" in counts._repr_html_()
    with pytest.raises(ez.EmbedzooError, match="to_scipy"):
        counts.to_frame()


def test_a_plot_keeps_the_distances_of_a_plane(ax):
    points = np.random.default_rng(0).normal(size=(9, 2)) @ np.float64([[1, 0, 2, 1], [0, 1, 1, 3]]) + 5
    drawn = scatter(points, ax=ax).collections[0].get_offsets()
    np.testing.assert_allclose(pdist(drawn), pdist(points))


def test_words_and_groups_are_drawn_as_typed(ax):
    ez.Vectors(ODD, np.eye(3)).plot(groups=ODD, ax=ax).figure.savefig(io.BytesIO())
    assert [text.get_text() for text in ax.texts] == ODD
    assert sorted(text.get_text() for text in ax.get_legend().get_texts()) == sorted(ODD)
