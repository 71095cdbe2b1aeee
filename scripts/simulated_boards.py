"""How often does a board of equal rows mark one as behind? Run it as `python scripts/simulated_boards.py`."""

import argparse
from functools import cache
from itertools import product

import numpy as np

from embedzoo.benchmarks.columns import Column
from embedzoo.benchmarks.statistics import Resamples


@cache
def resampling(questions):
    """The weight of each question in each bootstrap draw of a mean."""
    resamples, everything = Resamples(np.arange(questions), "simulated"), np.ones(questions, bool)
    return np.array([resamples.mean(one, everything) for one in np.eye(questions)])


def marked_share(rows, seeds, ratio, trials, *, questions=200, kind="even", deficit=0):
    """`ratio` is the seeds' standard deviation over the standard error that the questions give a score.

    The kind "uneven" makes some rows' seeds far noisier than others', and "right or wrong" lets a seed change
    single answers. The last row is truly behind by `deficit` standard errors.
    """
    random, error = np.random.default_rng([rows, seeds, int(100 * ratio)]), questions**-0.5
    names, marked = list(map(str, range(rows))), 0
    for _ in range(trials):
        spread = ratio * error * (np.exp(1.5 * random.normal(size=(rows, 1, 1))) if kind == "uneven" else 1)
        values = random.normal(size=(rows, 1, questions)) + spread * random.normal(size=(rows, seeds, 1))
        values[-1] -= deficit * error
        if kind == "right or wrong":
            values = values + random.normal(size=values.shape) > random.normal(size=questions)
        draws = dict(zip(names, values @ resampling(questions), strict=True))
        marked += any(score["leads"] for score in Column({}, draws, questions).scores(names, ()).values())
    return marked / trials


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials, ratios = parser.parse_args().trials, (0, 0.3, 1, 3, 10, 100)
    print(f"{'rows seeds questions kind':36}" + "".join(f"{ratio:>7}" for ratio in ratios))
    cases = [
        *product((2, 7), (2, 3, 5), [200], ["even"]),
        *product([7], (2, 3, 5), [200], ["uneven"]),
        *product([7], [3], (5, 12, 200), ["right or wrong"]),
    ]
    for rows, seeds, questions, kind in cases:
        shares = (marked_share(rows, seeds, r, trials, questions=questions, kind=kind) for r in ratios)
        print(
            f"{rows:4} {seeds:5} {questions:9} {kind:15}" + "".join(f"{s:7.1%}" for s in shares), flush=True
        )


if __name__ == "__main__":
    main()
