"""The CPU seconds of every public call and command, by the table's size, its separation and its form.

    python benchmarks/calls.py [--calls regress,verify] [--rows 50] [--forms array,file] [--tables separated]

The table has four measured columns, a factor of five levels and a dummy. Where it is separated, all rows with
the dummy are events. A call gets it as arrays, a frame, a formula, or a file for `read_table`; results are
printed too, since some are worked out only then. The form "command" is a new process, start-up included.

A search gets --limit seconds on one thread, so a time near that says only that it did not close. Models and
certificates that a call needs are made beforehand. The last column is the slowest form's time over that of a
logistic fit by statsmodels to the same arrays. A call that takes over --patience seconds gets no more rows.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import warnings
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from common import brief, cpu_seconds, heading, row, synthetic

import separatrix as sx

FORMS = ["array", "frame", "formula", "file", "command"]
TABLES = ["overlapping", "separated"]


class Table:
    """One table in every form, with what some calls need beforehand."""

    def __init__(self, rows, kind, folder, limit):
        measured, y = synthetic(rows, 4)
        rng = np.random.default_rng(1)
        site, dummy = rng.permutation(rows) % 5, np.arange(rows) % 10 == 0
        self.y = y | dummy if kind == "separated" else y
        self.X = np.column_stack([measured, site[:, None] == np.arange(1, 5), dummy])
        self.frame = pd.DataFrame(measured, columns=list("abcd"))
        self.frame = self.frame.assign(site=np.array(list("vwxyz"))[site], dummy=1 * dummy, y=self.y)
        self.folder, self.path, self.limit = folder, folder / "table.csv", limit
        self.frame.to_csv(self.path, index=False)
        self.search, self._models = {"time_limit": limit, "n_jobs": 1}, {}

    def labelled(self, form):
        if form == "array":
            return self.X, self.y
        if form == "formula":
            return "y ~ a + b + c + d + site + dummy", self.frame
        return self.frame if form == "frame" else sx.read_table(self.path), "y"

    def apart(self, form):
        """The predictors and the labels, for calls that take no formula."""
        X, y = self.labelled(form)
        return (X, y) if form == "array" else (X.drop(columns=y), X[y])

    def plane(self, form):
        return self.X[:, :2] if form == "array" else self.labelled(form)[0][["a", "b"]]

    def model(self, name, form):
        key = name, form == "array"
        if key not in self._models:
            self._models[key] = fit(name, self, form)
        return self._models[key]

    @cached_property
    def certificate(self):
        return sx.check_separation(self.frame, "y").certificate

    def saved(self, name, thing):
        path = self.folder / name
        if not path.exists():
            thing.save(path)
        return path


ESTIMATORS = {
    "MinErrorClassifier": sx.MinErrorClassifier,
    "ScorecardClassifier": sx.ScorecardClassifier,
    "FirthLogisticRegression": sx.FirthLogisticRegression,
    "TunedSVC": sx.TunedSVC,
    "TunedKernelLogistic": sx.TunedKernelLogistic,
    "additive": partial(sx.TunedKernelLogistic, kernel="additive"),
}


def fit(name, table, form):
    model = ESTIMATORS[name]()
    model.set_params(**{key: value for key, value in table.search.items() if key in model.get_params()})
    return model.fit(*table.apart(form))


def printed(call, **options):
    return lambda table, form: lambda: str(call(*table.labelled(form), **options))


def searching(call, **options):
    return lambda table, form: printed(call, **table.search, **options)(table, form)


def fitting(name):
    return lambda table, form: partial(fit, name, table, form)


def using(name, use):
    """A use of a fitted model on the table."""

    def prepare(table, form):
        model = table.model(name, form)
        return lambda: use(model, *table.apart(form))

    return prepare


def verifying(table, form):
    certificate = sx.check_separation(*table.labelled(form)).certificate
    return lambda: sx.verify(certificate, *table.labelled(form))


def storing(table, form):
    model, path = table.model("TunedSVC", form), table.folder / "stored.model"
    return lambda: (model.save(path), sx.load_model(path))


# Each entry prepares a call of no arguments, for a table and a form.
WITH_FORMULAS = {
    "check_separation": lambda table, form: lambda: sx.check_separation(*table.labelled(form)),
    "print(check_separation)": printed(sx.check_separation),
    "certificate": lambda table, form: lambda: sx.check_separation(*table.labelled(form)).certificate,
    "verify": verifying,
    "regress": printed(sx.regress),
    "min_errors": searching(sx.min_errors),
    "min_overlap": searching(sx.min_overlap),
    "error_curve": searching(sx.error_curve, max_features=2),
    "analyze": searching(sx.analyze),
    "regression_depth": searching(sx.regression_depth, coef=np.ones(9), intercept=0.1, link="logit"),
}
WITHOUT_FORMULAS = {
    "halfspace_depth": lambda table, form: lambda: sx.halfspace_depth([0.1, 0.2], table.plane(form)),
    "halfspace_depths": lambda table, form: lambda: sx.halfspace_depths(table.X[:50, :2], table.plane(form)),
    **{f"{name}.fit": fitting(name) for name in ESTIMATORS},
    **{f"{name}.predict": using(name, lambda model, X, y: model.predict(X)) for name in ESTIMATORS},
    "evaluate": using("FirthLogisticRegression", lambda model, X, y: str(sx.evaluate(model, X, y))),
    "load_model": storing,
}


def command(name, *options):
    """In the options, {limit}, {table}, {output}, {model} and {certificate} are filled in."""

    def prepare(table, form):
        values = {"limit": table.limit, "table": table.path, "output": table.folder / "fitted.model"}
        if "{model}" in options:
            values["model"] = table.saved("given.model", table.model("MinErrorClassifier", "frame"))
        if "{certificate}" in options:
            values["certificate"] = table.saved("given.certificate", table.certificate)
        words = [sys.executable, "-m", "separatrix", name, *(word.format(**values) for word in options)]
        return partial(subprocess.run, words, check=True, capture_output=True)

    return prepare


TARGET, LIMIT = ("{table}", "--target", "y"), ("--time-limit", "{limit}", "--jobs", "1")
COMMANDS = {
    "analyze": command("analyze", *TARGET, *LIMIT),
    "regress": command("regress", *TARGET),
    "compare": command("compare", *TARGET, *LIMIT),
    "verify": command("verify", "{certificate}", *TARGET),
    **{
        f"{name}.fit": command("fit", *TARGET, *LIMIT, "--model", model, "--output", "{output}")
        for name, model in [
            ("MinErrorClassifier", "linear"),
            ("ScorecardClassifier", "scorecard"),
            ("TunedSVC", "svm"),
            ("TunedKernelLogistic", "logistic"),
        ]
    },
    "MinErrorClassifier.predict": command("predict", "{model}", "{table}"),
    "evaluate": command("evaluate", "{model}", *TARGET),
}
CALLS = list({**WITH_FORMULAS, **WITHOUT_FORMULAS, **COMMANDS})


def seconds(name, table, form):
    """None where the call has no such form. A quick call is timed again, once its code is loaded."""
    if form == "command":
        if name not in COMMANDS:
            return None
        call, before = COMMANDS[name](table, form), os.times()
        call()
        return sum(os.times()[2:4]) - sum(before[2:4])
    prepare = WITH_FORMULAS.get(name) or (WITHOUT_FORMULAS.get(name) if form != "formula" else None)
    if prepare is None:
        return None
    call = prepare(table, form)
    first = cpu_seconds(call)[1]
    return min(first, cpu_seconds(call)[1]) if first < 0.5 or len(table.y) < 100 else first


def main(options):
    print(heading("Call", "Rows", "Table", *options.forms, "Over a logistic fit"))
    calls = options.calls
    for rows in sorted(map(int, options.rows)):
        too_slow = set()
        for kind in options.tables:
            with tempfile.TemporaryDirectory() as folder:
                table = Table(rows, kind, Path(folder), options.limit)
                logit = sm.Logit(table.y, sm.add_constant(table.X))
                peer = cpu_seconds(logit.fit, disp=0, repeats=2)[1]
                for name in calls:
                    times = [seconds(name, table, form) for form in options.forms]
                    if measured := [time for time in times if time is not None]:
                        cells = ("" if time is None else brief(time) for time in times)
                        print(row(name, f"{rows:,}", kind, *cells, brief(max(measured) / peer)), flush=True)
                        too_slow |= {name} if max(measured) > options.patience else set()
        calls = [name for name in calls if name not in too_slow]


def some_of(choices):
    def parse(text):
        chosen = text.split(",")
        if unknown := set(chosen) - set(choices):
            raise argparse.ArgumentTypeError(f"{', '.join(unknown)}: choose among {', '.join(choices)}")
        return chosen

    return parse


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--calls", type=some_of(CALLS), default=CALLS)
    parser.add_argument("--rows", type=lambda text: text.split(","), default=["50", "2000", "100000"])
    parser.add_argument("--forms", type=some_of(FORMS), default=FORMS)
    parser.add_argument("--tables", type=some_of(TABLES), default=TABLES)
    parser.add_argument("--limit", type=float, default=1.0)
    parser.add_argument("--patience", type=float, default=20.0)
    with warnings.catch_warnings(action="ignore"):
        main(parser.parse_args())
