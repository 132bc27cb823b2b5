"""The check for separation, and n_overlap.

    python benchmarks/separation.py speed [--data DIR]
    python benchmarks/separation.py overlap --data DIR
    python benchmarks/separation.py cases --data DIR

speed    `check_separation` beside statsmodels' Logit fit and firthmodels' `detect_separation`, on synthetic
         data (see common.py). "planted" adds a dummy that is 1 on 1% of the rows, all of one class. A peer
         gets 60 s. Times are medians of five up to 20,000 rows. With --data, WEB too.
overlap  `min_overlap` at its default limit, with the certificate verified and the rows removed.
cases    DIR holds small hard inputs, with their exact answers in expected.json.
"""

import json
import warnings
from multiprocessing import TimeoutError, get_context

import numpy as np
import pandas as pd
from common import arguments, brief, heading, load, row, timed, warm_up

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


COMMANDS = {"speed": speed, "overlap": overlap, "cases": cases}

if __name__ == "__main__":
    options = arguments(__doc__, COMMANDS)
    warm_up()
    COMMANDS[options.command](options)
