"""The check for separation, and n_overlap.

    python benchmarks/separation.py speed [--data DIR]
    python benchmarks/separation.py columns
    python benchmarks/separation.py explain
    python benchmarks/separation.py overlap --data DIR
    python benchmarks/separation.py cases --data DIR

speed    `check_separation` beside statsmodels' Logit fit and firthmodels' `detect_separation`, on synthetic
         data (see common.py). "planted" adds a dummy that is 1 on 1% of the rows, all of one class. A peer
         gets 60 s. Times are medians of five up to 20,000 rows. With --data, WEB too.
columns  The verdict with a factor of many levels, and on sparse tables, beside the one linear programme of
         Konis in HiGHS, which is given the coded matrix and 20 s. Ours is the median of nine.
explain  Printing a complete separation with many columns, in CPU seconds.
overlap  `min_overlap` at its default limit, with the certificate verified and the rows removed.
cases    DIR holds small hard inputs, with their exact answers in expected.json.
"""

import json
import warnings
from multiprocessing import TimeoutError, get_context

import highspy
import numpy as np
import pandas as pd
from common import arguments, brief, cpu_seconds, heading, load, row, timed, warm_up
from scipy import sparse

import separatrix as sx

PATIENCE = 60
OVERLAP = [
    "vaso",
    "foodstamp",
    "toxoplasmosis",
    "remission",
    "hemophilia75",
    "birthwt",
    "haberman",
    "bupa",
    "pima",
]


def table(name, planted):
    X, y = load(None, name)
    if planted:
        X[:, -1] = np.arange(len(y)) % 100 == 0
        y[X[:, -1] == 1] = 1
    return X, y


def firthmodels_seconds(name, planted, repeats):
    from firthmodels.separation import detect_separation

    return timed(detect_separation, *table(name, planted), repeats=repeats)[1]


def speed(options):
    import statsmodels.api as sm

    print(
        heading(
            "Rows x columns",
            "Verdict",
            "Ours, seconds",
            "statsmodels",
            "Ours / statsmodels",
            "firthmodels",
            "firthmodels / ours",
        )
    )
    for name, planted in [
        ("200x5", 0),
        ("20000x20", 0),
        ("20000x20", 1),
        ("1000000x20", 0),
        ("1000000x20", 1),
    ]:
        X, y = table(name, planted)
        repeats = 5 if len(y) <= 20_000 else 1
        found, ours = timed(sx.check_separation, X, y, repeats=repeats)
        assert len(found.separated_rows) == planted * len(y) // 100
        with warnings.catch_warnings(action="ignore"):
            fit = timed(sm.Logit(y, sm.add_constant(X)).fit, disp=0, repeats=repeats)[1]
        with get_context("spawn").Pool(1) as pool:
            try:
                peer = pool.apply_async(firthmodels_seconds, (name, planted, repeats)).get(PATIENCE)
                peer = brief(peer), brief(peer / ours)
            except TimeoutError:
                peer = f"over {PATIENCE}", f"over {PATIENCE / ours:.0f}"
        print(
            row(name + planted * ", planted", found.kind, brief(ours), brief(fit), brief(ours / fit), *peer)
        )
    if options.data:
        found, seconds = timed(sx.check_separation, *load(options.data, "web"))
        print(row("WEB", f"{found.kind}, {len(found.separated_rows):,} rows", brief(seconds), "", "", "", ""))


def with_factor(rows, levels):
    """Five measured columns and a factor whose rare levels may be pure: a frame, its matrix, and labels."""
    rng = np.random.default_rng(0)
    X, level = rng.standard_normal((rows, 5)), rng.integers(levels, size=rows)
    y = X[:, 0] + rng.standard_normal(levels)[level] - 1 + rng.logistic(size=rows) > 0
    dummies = sparse.csr_array((np.ones(rows), (np.arange(rows), level)))[:, 1:]
    frame = pd.DataFrame(X).add_prefix("x").assign(level=pd.Categorical(level))
    return frame, sparse.hstack([X, dummies], "csr"), y


def scattered(rows, columns, per_row=10):
    rng = np.random.default_rng(0)
    X = sparse.random_array((rows, columns), density=per_row / columns, rng=rng, format="csr")
    return X, X, 0.3 * X @ rng.standard_normal(columns) + rng.logistic(size=rows) > 0


def highs_separates(X, y):
    """Whether the greatest sum of margins, with none negative, is positive. None if time runs out."""
    Z = sparse.csr_array(sparse.diags_array(2.0 * y - 1) @ sparse.hstack([np.ones((len(y), 1)), X]))
    (rows, columns), solver = Z.shape, highspy.Highs()
    solver.setOptionValue("output_flag", False)
    solver.setOptionValue("time_limit", 20.0)
    solver.addVars(columns, -np.ones(columns), np.ones(columns))
    solver.changeColsCost(columns, np.arange(columns), -Z.sum(axis=0))
    solver.addRows(rows, np.zeros(rows), np.full(rows, np.inf), Z.nnz, Z.indptr[:-1], Z.indices, Z.data)
    solver.run()
    is_solved = solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return solver.getObjectiveValue() < -1e-6 if is_solved else None


def columns(options):
    print(heading("Table", "Verdict", "Ours, frame", "Ours, matrix", "HiGHS", "HiGHS / ours, matrix"))
    tables = {f"20,000 rows, {k} levels": (with_factor, 20_000, k) for k in (30, 100, 300, 480, 900)}
    tables |= {f"sparse {5 * k // 2:,} x {k:,}": (scattered, 5 * k // 2, k) for k in (400, 2000, 3200)}
    for name, (make, *size) in tables.items():
        given, X, y = make(*size)
        from_frame = "" if given is X else brief(timed(sx.check_separation, given, y, repeats=9)[1])
        verdict, ours = timed(sx.check_separation, X, y, repeats=9)
        separates, peer = timed(highs_separates, X, y)
        assert separates in (None, verdict.kind != "none")
        over = "over " if separates is None else ""
        print(row(name, verdict.kind, from_frame, brief(ours), over + brief(peer), over + brief(peer / ours)))


def explain(options):
    print(heading("Rows x columns", "Noise", "Culprits", "Seconds"))
    for rows, width, noise in [(200, 90, 0), (1000, 450, 0), (1000, 450, 1)]:
        rng = np.random.default_rng(0)
        X = rng.standard_normal((rows, width))
        y = X @ rng.standard_normal(width) / width**0.5 + noise * rng.standard_normal(rows) > 0
        verdict, deciding = cpu_seconds(sx.check_separation, X, y)
        assert verdict.kind == "complete"
        seconds = deciding + cpu_seconds(str, verdict)[1]
        print(row(f"{rows:,} x {width}", noise, len(verdict.culprits), brief(seconds)))


def overlap(options):
    print(heading("Set", "n_overlap", "Seconds"))
    for name in options.sets or OVERLAP:
        X, y = load(options.data, name)
        result, seconds = timed(sx.min_overlap, X, y, certify=True)
        assert sx.verify(result.certificate, X, y).lower == result.lower
        assert (
            sx.check_separation(np.delete(X, result.rows, axis=0), np.delete(y, result.rows)).kind != "none"
        )
        bounds = f"{result.upper}, proved" if result.is_optimal else f"{result.lower} to {result.upper}"
        print(row(name, bounds, brief(seconds)))


def cases(options):
    print(heading("Case", "Fields that differ"))
    for name, expected in json.loads((options.data / "expected.json").read_text())["cases"].items():
        X = pd.read_csv(options.data / f"{name}.csv")
        y, weights = X.pop("y"), X.pop("weight") if "weight" in X else None
        found = sx.check_separation(X, y, sample_weight=weights)
        ours = {
            "separation": found.kind,
            "coefficients": found.coefficients,
            "separated_rows": found.separated_rows.tolist(),
        }
        for field, solve in {"n_co": sx.min_errors, "n_overlap": sx.min_overlap}.items():
            result = solve(X, y, sample_weight=weights) if y.nunique() == 2 or field == "n_overlap" else None
            if result:
                ours[field] = result.upper if result.is_optimal else None
        print(row(name, ", ".join(field for field in ours if ours[field] != expected[field]) or "none"))


COMMANDS = {"speed": speed, "columns": columns, "explain": explain, "overlap": overlap, "cases": cases}

if __name__ == "__main__":
    options = arguments(__doc__, COMMANDS)
    warm_up()
    COMMANDS[options.command](options)
