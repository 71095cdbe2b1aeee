"""How far each word moved between two aligned models, against how far chance moves words like it."""

import numpy as np

from embedzoo.vectors.search import unit_rows

_GROUP = 200  # words of like noise that measure chance together
_NORMAL_DECILE = 1.2816  # standard deviations
_ROUNDING = 1e-3  # a spread below this share of the vectors' own is arithmetic, not chance
_LEAST_SUM = 1.6  # of two unit vectors; at wider angles the tangent would give pure noise a heavy tail
_STRESS = 0.25  # power of an axis's variance; tuned on wiki17


def excess_shifts(old: np.ndarray, new: np.ndarray, variances: np.ndarray, metric: str) -> np.ndarray:
    """Return a z-score for each row of the two (words, dim) arrays.

    `variances` is proportional to the sampling variance of each row's shift. A row with variance 0 was not
    estimated again: it scores 0, and is not used to calibrate the others.
    """
    z_scores, rows = np.zeros(len(old)), np.flatnonzero(variances)
    if not len(rows):
        return z_scores
    noise = np.log(variances[rows])
    if metric == "l2":
        distances = np.linalg.norm(new - old, axis=1)[rows]
    else:
        old, new = _main_axes_stressed(old, new)
        lengths = (np.linalg.norm(old, axis=1) * np.linalg.norm(new, axis=1))[rows]
        old, new = unit_rows(old), unit_rows(new)
        # The tangent of half the angle. A chord levels off, which would hide a rare word's change of meaning.
        distances = (
            2 * np.linalg.norm(new - old, axis=1) / np.linalg.norm(new + old, axis=1).clip(min=_LEAST_SUM)
        )[rows]
        noise = _expected(distances, noise, np.log(np.maximum(lengths, _ROUNDING * lengths.mean() + 1e-30)))
    beyond = distances - _local_quantiles(distances, noise, 0.5, _GROUP // 2)
    spread = _local_quantiles(beyond, noise, 0.9, _GROUP) / _NORMAL_DECILE
    z_scores[rows] = beyond / np.maximum(spread, _ROUNDING * float(np.linalg.norm(old.std(axis=0))) + 1e-30)
    return z_scores


def _main_axes_stressed(old: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Noise falls on all axes alike, and meaning mostly on those along which words differ most."""
    old, new = old - old.mean(axis=0), new - new.mean(axis=0)
    variances, axes = np.linalg.eigh(sum(unit.T @ unit for unit in map(unit_rows, (old, new))))
    stress = axes * variances.clip(min=0) ** _STRESS
    return old @ stress, new @ stress


def _expected(distances: np.ndarray, log_rarity: np.ndarray, log_lengths: np.ndarray) -> np.ndarray:
    """A smooth fit of the distances. At any count, the same noise turns a short vector farther."""
    rarity, lengths = log_rarity - log_rarity.mean(), log_lengths - log_lengths.mean()
    terms = np.stack([np.ones_like(rarity), rarity, rarity**2, lengths, rarity * lengths], axis=1)
    return terms @ np.linalg.lstsq(terms, distances, rcond=_ROUNDING)[0]


def _local_quantiles(values: np.ndarray, noise: np.ndarray, quantile: float, group_size: int) -> np.ndarray:
    """Among the words of like `noise`. Unlike a mean, a quantile hardly feels the few words that changed."""
    groups = np.array_split(np.argsort(noise, kind="stable"), max(1, len(noise) // group_size))
    centres, ties = np.unique([noise[group].mean() for group in groups], return_inverse=True)
    levels = np.bincount(ties, [np.quantile(values[group], quantile) for group in groups])
    return np.interp(noise, centres, levels / np.bincount(ties))
