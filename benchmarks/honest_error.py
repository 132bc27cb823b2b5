"""The error that a classifier reports, beside its error on new rows.

    python benchmarks/honest_error.py --data DIR [--samples 40] [--seed 0] [--case "Few rows"]

Each sample draws training rows from a table at random, and tests on up to 1,000 of the others. Oversampled
classes are tested at their new shares. The first table gives the means over the samples, the standard error
of their difference, and how often the 95% interval held the error on new rows.

The second has a rare class and columns of pure noise, so no model can beat a constant.

    python benchmarks/honest_error.py --noise [--samples 40] [--model SVM] [--shape 200x60]

gives every model pure noise, in equal classes and with a fifth in one. The true AUC is then a half, and the
true error follows from how often the model predicts each class.

DIR holds NAME.csv with the labels last, and tables/NAME.csv.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from common import heading, load, row

import separatrix as sx

MODELS = {"SVM": sx.TunedSVC(n_jobs=1), "logistic": sx.TunedKernelLogistic(n_jobs=1)}
ON_NOISE = MODELS | {
    "additive": sx.TunedKernelLogistic(kernel="additive", n_jobs=1),
    "Firth": sx.FirthLogisticRegression(),
    "linear": sx.MinErrorClassifier(max_rounds=1, n_jobs=1),
    "scorecard": sx.ScorecardClassifier(max_conditions=2, n_jobs=1),
}
SHAPES = {"200x60": (200, 60), "1000x20": (1000, 20), "60x200": (60, 200)}
TARGETS = {"head_injury": "clinically.important.brain.injury", "smokeban": "smoker", "spam7": "yesno"}


def as_drawn(rows, y, rng):
    return rows


def four_times(rows, y, rng):
    return rng.permutation(rows.repeat(4))


def oversampled(rows, y, rng):
    rare = rows[y[rows] == np.bincount(y[rows]).argmin()]
    return np.r_[rows, rng.choice(rare, len(rows) - 2 * len(rare))]


CASES = [  # what it shows, the table, the rows drawn, and what is done to them
    ("Few rows", "pima", 50, as_drawn),
    ("Few rows", "spam7", 50, as_drawn),
    ("Few rows", "5000x10", 50, as_drawn),
    ("Each row four times", "pima", 120, four_times),
    ("Each row four times", "5000x10", 120, four_times),
    ("Each row four times", "factors", 120, four_times),
    ("Oversampled", "pima", 200, oversampled),
    ("All discrete", "factors", 400, as_drawn),
    ("All discrete", "head_injury", 400, as_drawn),
    ("All discrete", "smokeban", 400, as_drawn),
    ("All discrete", "breast_cancer_wisconsin", 300, as_drawn),
]


def read(folder, name):
    if name == "factors":  # 81 cells, each with its own risk
        rng = np.random.default_rng(0)
        X = rng.integers(3, size=(5000, 4))
        return 1.0 * X, 1 * (rng.random(5000) < rng.beta(0.5, 0.5, (3,) * 4)[tuple(X.T)])
    if name not in TARGETS:
        X, y = load(folder, name)
        return X, y.astype(int)
    frame = pd.read_csv(folder / "tables" / f"{name}.csv")
    y = pd.factorize(frame.pop(TARGETS[name]))[0]
    return pd.get_dummies(frame, drop_first=True).to_numpy(float), y


def errors(model, X, y, size, change, rng):
    """The reported error, the one on new rows, and whether the interval holds it."""
    order = rng.permutation(len(y))
    train, test = change(order[:size], y, rng), order[size : size + 1000]
    weights = 1 / np.bincount(y[test])[y[test]] if change is oversampled else None
    error = 1 - model.fit(X[train], y[train]).score(X[test], y[test], weights)
    reported, lower, upper = model.performance_.loc["error"]
    return reported, error, lower <= error <= upper


def loss_on_noise(size, events, columns, rng):
    """The logistic model's expected log loss on new rows, as a multiple of the best constant's."""
    shares = np.array([size - events, events]) / size
    model = MODELS["logistic"].fit(rng.normal(size=(size, columns)), np.arange(size) < events)
    losses = np.log(model.predict_proba(rng.normal(size=(2000, columns)))) @ shares
    return losses.mean() / (shares @ np.log(shares))


def figures_on_noise(model, shape, share, rng):
    """The reported error less the true one, the AUC, and whether each interval holds the truth."""
    model.fit(rng.normal(size=shape), np.arange(shape[0]) < share * shape[0])
    predicted = model.predict(rng.normal(size=(2000, shape[1]))).mean()
    truth = share * (1 - predicted) + (1 - share) * predicted
    error, auc = (model.performance_.loc[name] for name in ("error", "auc"))
    return error.value - truth, auc.value, error.lower <= truth <= error.upper, auc.lower <= 0.5 <= auc.upper


def print_noise(kinds, shapes, generators):
    print(
        heading("Model", "Noise", "Share", "Error less truth", "AUC", "Errors covered, %", "AUCs covered, %")
    )
    for kind, shape, share in product(kinds, shapes, (0.5, 0.2)):
        runs = np.array([figures_on_noise(ON_NOISE[kind], SHAPES[shape], share, rng) for rng in generators()])
        (gap, auc, *covered), errors = runs.mean(axis=0), runs.std(axis=0, ddof=1) / len(runs) ** 0.5
        means = f"{100 * gap:+.1f} ± {100 * errors[0]:.1f}", f"{auc:.3f} ± {errors[1]:.3f}"
        print(row(kind, shape, share, *means, *(f"{100 * each:.0f}" for each in covered)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--data", type=Path)
    source.add_argument("--noise", action="store_true")
    parser.add_argument("--model", choices=ON_NOISE, nargs="+", default=ON_NOISE, help="for --noise")
    parser.add_argument("--shape", choices=SHAPES, nargs="+", default=SHAPES, help="for --noise")
    parser.add_argument("--samples", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--case", choices=sorted({case for case, *_ in CASES}), help="only this one")
    options = parser.parse_args()

    def generators():
        return (np.random.default_rng([options.seed, sample]) for sample in range(options.samples))

    if options.noise:
        print_noise(options.model, options.shape, generators)
        return
    print(heading("Case", "Table, rows", "Model", "Reported, %", "New rows, %", "Difference", "Covered, %"))
    for case, name, size, change in (each for each in CASES if options.case in (None, each[0])):
        X, y = read(options.data, name)
        for kind, model in MODELS.items():
            found = 100 * np.array([errors(model, X, y, size, change, rng) for rng in generators()])
            (reported, new, covered), gaps = found.mean(axis=0), found[:, 0] - found[:, 1]
            gap = f"{gaps.mean():+.1f} ± {gaps.std(ddof=1) / len(gaps) ** 0.5:.1f}"
            print(row(case, f"{name}, {size}", kind, f"{reported:.1f}", f"{new:.1f}", gap, f"{covered:.0f}"))
    if options.case:
        return
    print(heading("Events", "Rows", "Noise columns", "Log loss over a constant's", "Worst sample"))
    for size, events, columns in ((100, 5, 2), (100, 5, 3), (400, 8, 3)):
        ratios = [loss_on_noise(size, events, columns, rng) for rng in generators()]
        print(row(events, size, columns, f"{np.mean(ratios):.2f}", f"{max(ratios):.2f}"))


if __name__ == "__main__":
    main()
