"""How near the tuned classifiers come to the Bayes risk as the sample grows.

    python benchmarks/bayes_risk.py [--rows 50,200,800,3200] [--runs 40] [--criteria cv,alo]

Standard case: x is evenly spaced on [0, 1], P(A | x) = 1 - |1 - 2x|, and both errors cost 1.

Non-standard case: A ~ N(0, I) and B ~ N((2, 2), diag(2, 1)). A is 10% of the population but 40% of the
sample, and missing an A costs 2.

A rule's risk is its expected cost per case in the population, integrated on a fine grid. The table gives
its mean over the runs, and that mean's excess over the Bayes risk.
"""

import argparse
from dataclasses import dataclass

import numpy as np
from scipy.stats import multivariate_normal

import separatrix as sx

METHODS = {
    "SVM, cv": (sx.TunedSVC, "cv"),
    "SVM, gacv": (sx.TunedSVC, "gacv"),
    "logistic, alo": (sx.TunedKernelLogistic, "alo"),
    "logistic, gacv": (sx.TunedKernelLogistic, "gacv"),
}
A, B = multivariate_normal([0, 0]), multivariate_normal([2, 2], [2, 1])


@dataclass
class Population:
    """Grid points, and what each adds to the risk if it is called A or B."""

    points: np.ndarray
    called_a: np.ndarray
    called_b: np.ndarray

    def risk(self, model):
        return np.where(model.predict(self.points), self.called_a, self.called_b).sum()


def standard_population():
    x = (np.arange(2000) + 0.5) / 2000
    p = 1 - np.abs(1 - 2 * x)
    return Population(x[:, None], (1 - p) / len(x), p / len(x))


def standard_sample(rows, rng):
    x = np.linspace(0, 1, rows)
    return x[:, None], rng.random(rows) < 1 - np.abs(1 - 2 * x)


def non_standard_population():
    step = 0.1
    points = np.mgrid[-5:9:step, -5:7:step].reshape(2, -1).T
    return Population(points, 0.9 * B.pdf(points) * step**2, 2 * 0.1 * A.pdf(points) * step**2)


def non_standard_sample(rows, rng):
    is_a = np.arange(rows) < 0.4 * rows
    return np.vstack([A.rvs(is_a.sum(), rng), B.rvs((~is_a).sum(), rng)]), is_a


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", default="50,200,800,3200")
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--criteria", default="cv,alo,gacv")
    options = parser.parse_args()
    methods = {name: each for name, each in METHODS.items() if each[1] in options.criteria.split(",")}
    costs_priors = {"costs": {True: 2}, "priors": {True: 0.1}}
    print(f"| case | Bayes risk | rows | {' | '.join(methods)} |\n|---|{'---:|' * (2 + len(methods))}")
    for case, population, sample, given in [
        ("standard", standard_population(), standard_sample, {}),
        ("non-standard", non_standard_population(), non_standard_sample, costs_priors),
    ]:
        bayes = np.minimum(population.called_a, population.called_b).sum()
        for rows in map(int, options.rows.split(",")):
            samples = [sample(rows, np.random.default_rng(seed)) for seed in range(options.runs)]
            risks = [
                np.mean([population.risk(kind(criterion, **given).fit(X, y)) for X, y in samples])
                for kind, criterion in methods.values()
            ]
            cells = " | ".join(f"{risk:.4f} ({risk / bayes - 1:+.1%})" for risk in risks)
            print(f"| {case} | {bayes:.4f} | {rows:,} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
