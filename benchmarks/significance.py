"""How sure a score is, and whether a row is behind the leader.

A score is uncertain because the questions are a sample, which the bootstrap measures, and because training
depends on the seed. A few seeds say little about their own spread, so that is never taken as known.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv, ndtr, ndtri, stdtrit

_LEAST_P = 0.001
_DECIMALS = 6
_RANGES = np.linspace(0, 12, 601)


class SeedNoise(NamedTuple):
    variance: float = 0.0  # of one seed's score
    resampled: float = 0.0  # the part of it that differs by question, which the bootstrap already shows
    freedom: float = np.inf  # degrees of freedom

    @classmethod
    def of(cls, draws: np.ndarray) -> "SeedNoise":
        """From (seeds, draws)."""
        seeds = len(draws)
        if seeds < 2:
            return cls()
        resampled = _variance(draws - draws.mean(axis=0)).sum() / (seeds - 1)
        return cls(float(draws[:, 0].var(ddof=1)), float(resampled), seeds - 1)

    @classmethod
    def pooled(cls, noises: list["SeedNoise"]) -> "SeedNoise":
        """The rows' mean noise. Where one row's dwarfs the others', it has only that row's freedom."""
        if not any(noise.variance for noise in noises):
            return cls()
        variance, resampled, freedom = np.array(noises).T
        weights = freedom / freedom.sum()
        parts = weights * variance / variance.max()
        # Satterthwaite's formula, half corrected for its bias: in full, two seeds would give false leads.
        effective = parts.sum() ** 2 / (parts**2 / (freedom + 1)).sum() - 1
        return cls(weights @ variance, weights @ resampled, np.clip(effective, freedom.min(), freedom.sum()))


@dataclass
class Estimate:
    draws: np.ndarray  # the mean over the seeds: the score, then its bootstrap draws
    noise: SeedNoise  # of that mean

    @property
    def score(self) -> float:
        return float(self.draws[0])

    def interval(self) -> tuple[float, float]:
        """The 95% bootstrap interval, widened by Student's for the seeds."""
        variance, resampled, freedom = self.noise
        seeds = max(0, stdtrit(min(freedom, 1e9), 0.975) ** 2 * variance - ndtri(0.975) ** 2 * resampled)
        below, above = np.sqrt((np.nanquantile(self.draws[1:], [0.025, 0.975]) - self.score) ** 2 + seeds)
        most = 1.0 if np.nanmax(np.abs(self.draws)) <= 1 + 1e-6 else np.inf  # a share or a correlation
        return max(-most, float(self.score - below)), min(most, float(self.score + above))


def estimates(draws: Mapping[str, np.ndarray], trained: Collection[str]) -> dict[str, Estimate]:
    """From each row's (seeds, draws). Seeds can agree by luck, so `trained` rows also pool their noise."""
    noises = {name: SeedNoise.of(seeds) for name, seeds in draws.items()}
    pool = SeedNoise.pooled([noises[name] for name in draws if name in trained and len(draws[name]) > 1])
    found = {}
    for name, seeds in draws.items():
        noise = max(noises[name], pool)._replace(freedom=pool.freedom) if name in trained else noises[name]
        of_mean = SeedNoise(noise.variance / len(seeds), noise.resampled / len(seeds), noise.freedom)
        found[name] = Estimate(seeds.mean(axis=0), of_mean)
    return found


def paired_p(row: Estimate, leader: Estimate, clusters: float, rows: int) -> float:
    """The chance that, of `rows` equal rows, the best and the worst differ as much as these two.

    This is Tukey's range test on the paired difference, averaged over what the variances of the questions
    and of the seeds may really be (Behrens and Fisher).
    """
    gaps = leader.draws - row.draws
    if clusters < 2 or round(gaps[0], _DECIMALS) <= 0:
        return 1.0
    questions = _variance(gaps) * clusters / (clusters - 1) * _true_over_sample(clusters - 1, 40)
    variance, resampled, _ = np.add(row.noise, leader.noise)
    freedom = min(row.noise.freedom, leader.noise.freedom)
    seeds = (variance * _true_over_sample(freedom, 400) - resampled).clip(0)
    with np.errstate(divide="ignore"):
        ranges = gaps[0] * np.sqrt(2 / np.add.outer(questions, seeds))
    return float(np.clip(np.interp(ranges, _RANGES, _range_tail(rows)).mean(), _least_p(clusters, rows), 1))


def _least_p(clusters: float, rows: int) -> float:
    """A sign test's, for any two of the rows. Few questions that all agree have no spread to go by."""
    return min(1.0, max(_LEAST_P, rows * (rows - 1) * 2.0**-clusters))


def _variance(draws: np.ndarray) -> np.ndarray:
    return np.nanvar(draws[..., 1:], axis=-1)


@lru_cache(256)
def _true_over_sample(freedom: float, points: int) -> np.ndarray:
    """Equally likely ratios of a true variance to its estimate."""
    if freedom == np.inf:
        return np.ones(1)
    return freedom / (2 * gammaincinv(freedom / 2, (np.arange(points) + 0.5) / points))


@cache
def _range_tail(rows: int) -> np.ndarray:
    """The chance that `rows` standard normal numbers span more than each of `_RANGES`."""
    top = np.linspace(-8, 8, 321)
    density = np.exp(-(top**2) / 2)
    within = (ndtr(top) - ndtr(top - _RANGES[:, None])) ** (rows - 1)
    return 1 - rows * within @ density / density.sum()
