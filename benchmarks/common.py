"""What the benchmarks share: their data, a stopwatch, and Markdown tables."""

import argparse
import re
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from sklearn.datasets import load_svmlight_file

import separatrix as sx


def arguments(description, commands, **options):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("command", choices=commands)
    parser.add_argument("--data", type=Path, help="a folder of NAME.csv, with the labels last, or NAME.svm")
    parser.add_argument("--sets", type=lambda text: text.split(","), help="only these, separated by commas")
    for name, default in options.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    return parser.parse_args()


def synthetic(rows, columns, seed=0):
    """Standard normal columns, with P(y = 1) = expit(2.25 sum(x) / sqrt(columns))."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns))
    return X, 1 * (rng.random(rows) < 1 / (1 + np.exp(-2.25 * X.sum(axis=1) / columns**0.5)))


def load(folder, name):
    """A file of the folder, NAME:K for its first K columns, synthetic ROWSxCOLUMNS, or a paper's example."""
    if name in ("example1", "example2"):
        return sx.simulated_example(separated=name == "example1")
    if size := re.fullmatch(r"(\d+)x(\d+)", name):
        return synthetic(*map(int, size.groups()))
    if folder is None:
        sys.exit(f"Give --data, a folder that holds {name}.")
    if (folder / f"{name}.svm").exists():
        return load_svmlight_file(folder / f"{name}.svm")
    name, _, columns = name.partition(":")
    table = np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1)
    return table[:, : int(columns or -1)], table[:, -1]


def warm_up():
    """Compile or load every kernel of the solver and the checker."""
    for columns in (3, 9):
        X, y = synthetic(2000, columns)
        sx.verify(sx.min_errors(X, y, time_limit=0.3, certify=True).certificate, X, y)
    str(sx.check_separation(X, y | (X[:, 0] > 0)))
    sx.min_overlap(X[:100, :2], y[:100])


def timed(call, *args, repeats=1, **kwargs):
    """The last result, and the median of the wall times."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call(*args, **kwargs)
        times.append(time.perf_counter() - start)
    return result, float(np.median(times))


def cpu_seconds(call, *args, repeats=1, **kwargs):
    """The last result, and the least of the CPU times."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = call(*args, **kwargs)
        times.append(time.process_time() - start)
    return result, min(times)


def apart(function, *args):
    """Call a function in a new process. Its peak memory starts at this one's, so keep this one small."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e6 / 1024
    )


def row(*cells):
    return "| " + " | ".join(map(str, cells)) + " |"


def heading(*cells):
    return "\n" + row(*cells) + "\n" + "|---" * len(cells) + "|"


def brief(seconds):
    return f"{seconds:.2g}" if seconds < 10 else f"{seconds:,.0f}"
