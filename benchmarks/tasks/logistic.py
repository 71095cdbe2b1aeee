"""One-against-rest logistic regression, with every class fitted at once."""

import numpy as np
from scipy.special import expit, logit

_PENALTIES = (1e4, 30, 10, 3, 1, 0.3, 0.1, 0.03, 0.01)  # scikit-learn's 1 / C
_VALIDATED = 4  # one row in this many chooses the penalty
_STEPS, _TOLERANCE = 300, 1e-4


def one_against_rest(features: np.ndarray, truth: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """The log odds of each class for the rows `asked`, learned from `features` and the boolean `truth`.

    A fixed penalty would suit some methods' vectors better than others', so part of the rows choose it.
    """
    check = np.arange(len(truth)) % _VALIDATED == 1
    trial, best = Regression(features[~check], truth[~check]), (np.inf, _PENALTIES[0])
    for penalty in _PENALTIES:
        odds = trial.fit(penalty).log_odds(features[check])
        loss = np.logaddexp(0, np.where(truth[check], -odds, odds)).sum(dtype=float)
        if loss > best[0]:
            break
        best = loss, penalty
    return Regression(features, truth).fit(best[1]).log_odds(asked)


class Regression:
    """Accelerated gradient descent along the features' principal axes. Each `fit` starts from the last."""

    def __init__(self, features: np.ndarray, truth: np.ndarray) -> None:
        self._mean = features.mean(axis=0)
        centred = features - self._mean
        self._axes = np.linalg.eigh(centred.T @ centred).eigenvectors
        self._rows = self._design(features)  # (rows, dim + 1), with orthogonal columns
        self._truth = truth.astype(features.dtype)  # (rows, classes)
        self._weights = np.zeros((self._rows.shape[1], truth.shape[1]), features.dtype)
        self._weights[-1] = logit((truth.sum(axis=0) + 0.5) / (len(truth) + 1))

    def fit(self, penalty: float) -> "Regression":
        penalties = np.full((len(self._weights), 1), penalty, self._weights.dtype)
        penalties[-1] = 0  # the intercept
        # The logistic function's slope is at most 1/4, so these steps never overshoot.
        curvature = np.square(self._rows).sum(axis=0)[:, None] / 4 + penalties
        ahead, age = self._weights, np.zeros(self._truth.shape[1], self._weights.dtype)
        for _ in range(_STEPS):
            gradient = self._rows.T @ (expit(self._rows @ ahead) - self._truth) + penalties * ahead
            stepped = ahead - gradient / curvature
            move, self._weights = stepped - self._weights, stepped
            if (np.square(gradient) / curvature).sum(axis=0).max() < _TOLERANCE:
                break
            age = (age + 1) * ((gradient * move).sum(axis=0) < 0)  # momentum restarts when it leads uphill
            ahead = stepped + age / (age + 3) * move
        return self

    def log_odds(self, features: np.ndarray) -> np.ndarray:
        return self._design(features) @ self._weights

    def _design(self, features: np.ndarray) -> np.ndarray:
        return np.column_stack([(features - self._mean) @ self._axes, np.ones(len(features), features.dtype)])
