from dataclasses import replace

import numpy as np
import pytest

import embedzoo as ez
from embedzoo.compute.sparse import SparseRows
from embedzoo.counts.event_unit import estimate_event_unit
from embedzoo.training.planted import Shape

COUNT_OPTIONS = [
    {},
    {"subsample": 0},
    {"subsample": 0, "weighting": "flat"},
    {"weighting": "harmonic", "window": 15},
]


def count_planted(zipf=1, **options):
    return ez.count(Shape(400, 8, 200_000, 20, zipf=zipf).documents(), **options)


@pytest.mark.parametrize("options", COUNT_OPTIONS)
@pytest.mark.parametrize("zipf", [0, 1])
def test_estimate_event_unit_tells_scaled_from_truncated_counts(options, zipf):
    values = count_planted(zipf, **options).sparse.values
    truncated, scaled = values[values > 10], 1e8 * values.astype(float)
    assert estimate_event_unit(truncated.min(), truncated) == 1
    assert estimate_event_unit(scaled.min(), scaled) == 10 * scaled.min()


def test_metric_regression_does_not_rescale_truncated_counts():
    counts = count_planted()
    matrix = counts.to_scipy()
    truncated = replace(counts, sparse=SparseRows.from_scipy(matrix.multiply(matrix >= 10).tocsr()))
    actual, expected = (
        ez.train("metric-regression", truncated, dim=8, epochs=1, rescale=rescale)
        for rescale in (True, False)
    )
    np.testing.assert_array_equal(actual.matrix, expected.matrix)
