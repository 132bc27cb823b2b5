"""Bounds on n_co for twenty ordinary tables, which mix dummies, counts and measurements.

    python benchmarks/tables.py --data DIR [--sets gbsg,nsw] [--seconds 10] [--against CHECKOUT] [--highs]

DIR holds NAME.csv for each name in TABLES: the complete rows of that R data set. Every other column is a
predictor, and text columns become dummies. Each table runs in a process of its own, on all cores, with
--against also under another checkout of separatrix, and with --highs also as an integer programme.
The gap is 1 - lower / upper.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from common import apart, brief, heading, peak_megabytes, row, timed, warm_up

import separatrix as sx

TABLES = {  # the target column, and the R package and item
    "arrests": ("released", "carData::Arrests"),
    "attrition": ("Attrition", "modeldata::attrition"),
    "bacteria": ("y", "MASS::bacteria"),
    "credit_card": ("card", "AER::CreditCard"),
    "credit_data": ("Status", "modeldata::credit_data"),
    "frogs": ("pres.abs", "DAAG::frogs"),
    "gbsg": ("status", "survival::gbsg"),
    "greene": ("decision", "carData::Greene"),
    "head_injury": ("clinically.important.brain.injury", "DAAG::headInjury"),
    "house_prices": ("aircon", "AER::HousePrices"),
    "icu": ("Survive", "Stat2Data::ICU"),
    "mathlevel": ("language", "Ecdat::Mathlevel"),
    "medpar": ("died", "COUNT::medpar"),
    "nsw": ("treat", "causaldata::nsw_mixtape"),
    "nwtco": ("rel", "survival::nwtco"),
    "oj": ("Purchase", "ISLR::OJ"),
    "pima_te": ("type", "MASS::Pima.te"),
    "smokeban": ("smoker", "AER::SmokeBan"),
    "spam7": ("yesno", "DAAG::spam7"),
    "suicide_china": ("Died", "Stat2Data::SuicideChina"),
}


def load(folder, name):
    table = pd.read_csv(folder / f"{name}.csv")
    y = table.pop(TABLES[name][0]).to_numpy()
    return pd.get_dummies(table, drop_first=True).to_numpy(float), 1 * (y == y.max())


def warm_up_lines():
    """Compile or load every kernel, with those that only a slow search on lines uses."""
    warm_up()
    rng = np.random.default_rng(0)
    X, y = np.column_stack([rng.integers(3, size=(1500, 4)), rng.random(1500)]), rng.random(1500) < 0.5
    sx.verify(sx.min_errors(X, y, time_limit=None, max_rounds=10, certify=True).certificate, X, y)


def under(checkout, script, *flags):
    """The JSON that a script prints when it imports that checkout's separatrix."""
    environment = {**os.environ, "PYTHONPATH": str(checkout / "src")}
    return json.loads(subprocess.check_output([sys.executable, script, *flags], env=environment))


def solve(options):
    """Print one table's result, from whichever separatrix this process imports."""
    warm_up_lines()
    result, seconds = timed(sx.min_errors, *load(options.data, options.only), time_limit=options.seconds)
    print(json.dumps([result.lower, result.upper, seconds, peak_megabytes()]))


def solve_under(checkout, name, options):
    flags = f"--data={options.data}", f"--seconds={options.seconds}", f"--only={name}"
    return under(checkout, __file__, *flags)


def cell(lower, upper, seconds, megabytes):
    return f"{lower:,}, proved in {brief(seconds)} s" if lower == upper else f"{lower:,} to {upper:,}"


def compare(options):
    checkouts = {"This checkout": Path(__file__).resolve().parent.parent}
    checkouts |= {"The other": options.against} if options.against else {}
    print(heading("Table", "Size", *checkouts, *["HiGHS"] * options.highs))
    results = []
    for name in options.sets:
        X, y = load(options.data, name)
        results.append([solve_under(checkout, name, options) for checkout in checkouts.values()])
        cells = [cell(*result) for result in results[-1]]
        if options.highs:
            from big_m import big_m

            cells.append(apart(big_m, X, y, options.seconds))
        print(row(name, f"{len(X):,} x {X.shape[1]}", *cells), flush=True)
    lower, upper, seconds, megabytes = np.array(results).T
    for label, cells in {
        "Proved": (lower == upper).sum(axis=1),
        "Mean gap": [f"{gap:.1%}" for gap in ((upper - lower) / np.maximum(upper, 1)).mean(axis=1)],
        "Longest call, seconds": seconds.max(axis=1).round(1),
        "Peak MB": megabytes.max(axis=1).astype(int),
    }.items():
        print(row(label, "", *cells, *[""] * options.highs))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sets", type=lambda text: text.split(","), default=list(TABLES))
    parser.add_argument("--seconds", type=float, default=10.0)
    parser.add_argument("--against", type=Path, help="the folder that holds the other checkout's src")
    parser.add_argument("--highs", action="store_true")
    parser.add_argument("--only", help=argparse.SUPPRESS)
    options = parser.parse_args()
    (solve if options.only else compare)(options)
