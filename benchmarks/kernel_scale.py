"""The self-tuning classifiers on more rows than their kernel has room for.

    python benchmarks/kernel_scale.py a9a --data DIR
    python benchmarks/kernel_scale.py checkerboard [--models TunedSVC] [--rows 10000,50000,500000]
    python benchmarks/kernel_scale.py text
    python benchmarks/kernel_scale.py predict

a9a is the adult census data in SVMlight format, with its own test file. The peer is one untuned `SVC().fit`,
on the same sparse rows, where it is faster than on dense ones, and with a cache of 1,000 MB.

The checkerboard has 8 x 8 squares and uniform points, and a tenth of its labels are flipped, so no rule
errs less than 10%. The test set is 200,000 fresh rows.

The text is 14,000 simulated documents of 150 words from 30,000, as tf-idf. Linear fits run on one thread
beside `LogisticRegressionCV`, and their times are the processor's.

`predict` times a linear SVM on a million rows of 10 columns beside `LinearSVC`: the median of 15 calls.

Every other fit has default settings and a fresh process. Time is the wall clock of `fit`, after compilation.
Memory is the peak resident size of the whole process, through prediction.

`--neighbours` asks what tuning on a subsample loses. In place of the timings, it fits all rows at the chosen
point of the grid and at the four around it, and prints their test errors.
"""

import argparse
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from common import apart, peak_megabytes
from scipy import sparse
from sklearn.datasets import load_svmlight_files
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.svm import SVC, LinearSVC

import separatrix as sx


def checkerboard(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 8, (rows, 2))
    return X, (X.astype(int).sum(axis=1) % 2) ^ (rng.random(rows) < 0.1)


def documents(rows, words=30_000, length=150):
    """Zipf's law, with each word's frequency tilted at random between the two classes."""
    rng = np.random.default_rng(0)
    y, tilt = rng.integers(2, size=rows), np.exp(rng.standard_normal(words) / 8)
    drawn = np.empty((rows, length), int)
    for label, p in enumerate(np.array([1 / tilt, tilt]) / np.arange(10, words + 10)):
        drawn[y == label] = rng.choice(words, (np.sum(y == label), length), p=p / p.sum())
    cells = np.ones(drawn.size), (np.repeat(np.arange(rows), length), drawn.ravel())
    return TfidfTransformer().fit_transform(sparse.csr_array(cells, shape=(rows, words))), y


def text(names):
    X, y = documents(34_000)
    print("| model | seconds | test error, % |\n|---|---|---|")
    for model in [*(getattr(sx, name)(kernel="linear", n_jobs=1) for name in names), LogisticRegressionCV()]:
        model.fit(X[:300], y[:300])  # compiles
        start = time.process_time()
        model.fit(X[:14_000], y[:14_000])
        seconds, error = time.process_time() - start, 1 - model.score(X[14_000:], y[14_000:])
        print(f"| {type(model).__name__} | {seconds:.2f} | {100 * error:.2f} |")


def predict():
    X = np.random.default_rng(0).normal(size=(1_000_000, 10))
    print("| model | milliseconds |\n|---|---|")
    for model in (sx.TunedSVC(kernel="linear"), LinearSVC()):
        model.fit(X[:2000], X[:2000, 0] + X[2000:4000, 0] > 0)
        seconds = np.median(timeit.repeat(partial(model.predict, X), number=1, repeat=15))
        print(f"| {type(model).__name__} | {1000 * seconds:.1f} |")


def load(source):
    """`source` is the checkerboard's number of rows, or the folder that holds a9a."""
    if isinstance(source, int):
        return *checkerboard(source, 0), *checkerboard(200_000, 1)
    return load_svmlight_files([source / "a9a.svm", source / "a9a_test.svm"])


def neighbours(name, source):
    X, y, X_test, y_test = load(source)
    models = [chosen := getattr(sx, name)().fit(X, y)]
    for C, gamma in [(1 / 4, 1), (4, 1), (1, 1 / 4), (1, 4)]:
        models.append(getattr(sx, name)(C=C * chosen.C_, gamma=gamma * chosen.gamma_).fit(X, y))
    errors = " | ".join(f"{100 * (1 - model.score(X_test, y_test)):.2f}" for model in models)
    return f"| {name} | {len(y):,} | {errors} |"


def measure(name, source):
    X, y, X_test, y_test = load(source)
    if name == "SVC":
        model = SVC(cache_size=1000)
        for rows in (X, X_test):  # it takes only 32-bit positions
            rows.indices, rows.indptr = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
    else:
        model = getattr(sx, name)()
        getattr(sx, name)(max_memory="10MB", C=1, gamma=1).fit(*checkerboard(3000, 0))  # compiles
    start = time.perf_counter()
    model.fit(X, y)
    seconds, error = time.perf_counter() - start, 1 - model.score(X_test, y_test)
    peak = peak_megabytes()
    return (
        f"| {name} | {len(y):,} | {seconds:.1f} | {peak:,.0f} | {100 * error:.2f} "
        f"| {getattr(model, 'approximation_', None) or 'none'} |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("problem", choices=["a9a", "checkerboard", "text", "predict"])
    parser.add_argument("--data", type=Path)
    parser.add_argument("--models", default="TunedSVC,TunedKernelLogistic")
    parser.add_argument("--rows", default="10000,50000,500000")
    parser.add_argument("--neighbours", action="store_true")
    options = parser.parse_args()
    models = options.models.split(",")
    if options.problem == "text":
        return text(models)
    if options.problem == "predict":
        return predict()
    if options.problem == "checkerboard":
        fits = [(name, int(rows)) for name in models for rows in options.rows.split(",")]
    elif options.data is None:
        parser.error("a9a needs --data")
    else:
        fits = [(name, options.data) for name in (models if options.neighbours else [*models, "SVC"])]
    columns = ["seconds", "peak MB", "test error, %", "approximation"]
    if options.neighbours:
        columns = ["chosen", "C / 4", "C x 4", "gamma / 4", "gamma x 4"]
    print(f"| model | rows | {' | '.join(columns)} |\n|{'---|' * (2 + len(columns))}")
    for fit in fits:
        print(apart(neighbours if options.neighbours else measure, *fit), flush=True)


if __name__ == "__main__":
    main()
