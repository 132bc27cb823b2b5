"""The fewest errors: how low the count gets, what is proved, and how that compares with other tools.

    python benchmarks/fewest_errors.py upper --data DIR
    python benchmarks/fewest_errors.py proved --data DIR
    python benchmarks/fewest_errors.py open --data DIR [--seconds 60] [--seed 0]
    python benchmarks/fewest_errors.py sizes [--seconds 10] [--sets 1000x5,200x7]
    python benchmarks/fewest_errors.py exact
    python benchmarks/fewest_errors.py cores

Times are the wall clock of a whole call on every core, after compilation. Each count is recounted as
`X @ coef + intercept > 0`. Synthetic sets, named ROWSxCOLUMNS, are described in common.py.

upper   Five seeds at default settings, until the count is at or below the set's entry in TARGETS.
        The time limit is 10 s, or 60 s for spambase, the simulated overlap and WEB.
proved  The time to close the gap, without and with a certificate, and to load and verify that. Short runs
        are the median of five. Beside them, the bounds of a big-M model in HiGHS after as long as we took.
open    Both bounds at the time limit or once they meet, verified, beside those of HiGHS after as long.
sizes   Which synthetic sizes close within the time limit.
exact   Beside the "plane" algorithm of data-depth, the fastest exact tool that we know. Install it with
        `pip install --no-deps data-depth`; only its compiled library is called.
cores   The time to close the gap on one thread and on two: the median over three seeds.
"""

import ctypes
import importlib.util
import tempfile
from pathlib import Path

import numpy as np
from big_m import big_m
from common import apart, arguments, brief, heading, load, peak_megabytes, row, timed, warm_up

import separatrix as sx

TARGETS = {
    "banknotes": 0,
    "vaso": 3,
    "foodstamp": 17,
    "remission": 2,
    "birthwt": 37,
    "toxoplasmosis": 284,
    "simulated_separated": 0,
    "endometrial": 8,
    "hemophilia75": 6,
    "haberman": 66,
    "blood_transfusion": 151,
    "banknote_authentication": 7,
    "bupa": 82,
    "breast_cancer_wisconsin": 11,
    "wdbc": 0,
    "sonar": 0,
    "pima": 148,
    "ionosphere": 6,
    "spambase": 213,
    "simulated_overlap": 967,
    "web": 447,
}
OPEN = ["pima", "ionosphere", "spambase", "simulated_overlap", "web"]
PROVED = [*(name for name in TARGETS if name not in OPEN), "birthwt:6", "100000x3", "10000x4"]
SIZES = ["1000000x2", "100000x3", "10000x4", "2000x5", "700x6", "300x7", "200x8", "100x10", "100x14"]


def solved(X, y, **options):
    result, seconds = timed(sx.min_errors, X, y, **options)
    assert ((X @ result.coef + result.intercept > 0) != (y == result.classes[1])).sum() == result.upper
    return result, seconds


def verified(result, X, y):
    """The seconds to load and check the saved certificate, and its size."""
    with tempfile.TemporaryDirectory() as folder:
        result.certificate.save(path := Path(folder) / "proof")
        proved, seconds = timed(lambda: sx.verify(sx.load_certificate(path), X, y))
        assert (proved.lower, proved.upper) == (result.lower, result.upper)
        return brief(seconds), f"{path.stat().st_size / 1000:,.0f}"


def seconds_to(target, X, y, limit, seed):
    def stop_at_target(seconds, lower, upper):
        if upper <= target:
            raise KeyboardInterrupt

    try:
        result = sx.min_errors(X, y, time_limit=limit, random_state=seed, progress=stop_at_target)
    except sx.Interrupted as stop:
        result = stop.result
    assert ((X @ result.coef + result.intercept > 0) != (y == result.classes[1])).sum() == result.upper
    return next((seconds for seconds, _, upper in result.history if upper <= target), np.inf)


def upper(options):
    print(heading("Set", "Target", "Seeds that reach it", "Median seconds", "Slowest"))
    for name in options.sets or TARGETS:
        X, y = load(options.data, name)
        limit = 60 if name in OPEN[2:] else 10
        times = [seconds_to(TARGETS[name], X, y, limit, seed) for seed in range(5)]
        print(row(name, TARGETS[name], np.isfinite(times).sum(), brief(np.median(times)), brief(max(times))))


def proved(options):
    print(heading("Set", "Size", "n_co", "Seconds", "Certifying", "Verifying", "kB", "HiGHS at equal time"))
    for name in options.sets or PROVED:
        X, y = load(options.data, name)
        result, seconds = solved(X, y, time_limit=None)
        repeats = 5 if seconds < 0.5 else 1
        if repeats > 1:
            seconds = timed(solved, X, y, time_limit=None, repeats=repeats)[1]
        (certified, _), certifying = timed(solved, X, y, time_limit=None, certify=True, repeats=repeats)
        assert result.is_optimal and certified.lower == result.upper
        times = brief(seconds), brief(certifying), *verified(certified, X, y)
        print(row(name, f"{len(y):,} x {X.shape[1]}", f"{result.upper:,}", *times, big_m(X, y, seconds)))


def one_open(options, name):
    warm_up()
    X, y = load(options.data, name)
    result, seconds = solved(X, y, time_limit=options.seconds, certify=True, random_state=options.seed)
    early = [move for move in result.history if move[0] <= 5][-1]
    bounds = f"{early[1]} to {early[2]}", f"{result.lower} to {result.upper}"
    return seconds, [*bounds, brief(seconds), f"{peak_megabytes():,.0f}", *verified(result, X, y)]


def open_sets(options):
    print(heading("Set", "After 5 s", "At the end", "Seconds", "Peak MB", "Verifying", "kB", "HiGHS"))
    for name in options.sets or OPEN:
        seconds, cells = apart(one_open, options, name)
        print(row(name, *cells, apart(big_m, *load(options.data, name), seconds)))


def sizes(options):
    print(heading("Rows x columns", "Bounds", "Seconds"))
    for name in options.sets or SIZES:
        result, seconds = solved(*load(None, name), time_limit=options.seconds)
        print(
            row(
                name, f"{result.lower:,} to {result.upper:,}", brief(seconds) if result.is_optimal else "open"
            )
        )


def data_depth(X, y):
    """n_co as the halfspace depth of the origin among the signed rows."""
    library = ctypes.CDLL(importlib.util.find_spec("ddalpha").origin)
    Z = np.column_stack([X, np.ones(len(y))]) * (2.0 * y - 1)[:, None]
    origin, depth = np.zeros(Z.shape[1]), ctypes.c_double()
    integers = (ctypes.byref(ctypes.c_int(value)) for value in (len(Z), 1, Z.shape[1], 2))  # 2 is "plane"
    library.HDepthEx(*(ctypes.c_void_p(a.ctypes.data) for a in (Z, origin)), *integers, ctypes.byref(depth))
    return round(depth.value * len(Z))


def exact(options):
    print(
        heading(
            "Rows x columns",
            "n_co",
            "Ours, seconds",
            "data-depth",
            "Ratio",
            "HiGHS at equal time",
            "HiGHS after 10 s",
        )
    )
    for name in options.sets or ["1000x3", "200x4"]:
        X, y = load(None, name)
        result, ours = timed(sx.min_errors, X, y, repeats=9)
        count, theirs = timed(data_depth, X, y)
        assert result.lower == result.upper == count
        print(
            row(
                name,
                count,
                brief(ours),
                brief(theirs),
                f"{theirs / ours:,.0f}",
                big_m(X, y, ours),
                big_m(X, y, 10),
            )
        )


def cores(options):
    print(heading("Set", "One thread, seconds", "Two", "Ratio"))
    for name in options.sets or ["10000x4", "2000x5", "400x6"]:
        X, y = load(options.data, name)
        one, two = (
            np.median([solved(X, y, time_limit=None, n_jobs=jobs, random_state=seed)[1] for seed in range(3)])
            for jobs in (1, 2)
        )
        print(row(name, brief(one), brief(two), f"{one / two:.2f}"))


COMMANDS = {
    "upper": upper,
    "proved": proved,
    "open": open_sets,
    "sizes": sizes,
    "exact": exact,
    "cores": cores,
}

if __name__ == "__main__":
    options = arguments(__doc__, COMMANDS, seconds=0.0, seed=0)
    options.seconds = options.seconds or (60 if options.command == "open" else 10)
    warm_up()
    COMMANDS[options.command](options)
