"""The additive model: its bands beside mgcv's, its log loss and time beside pyGAM's, and its memory.

    python benchmarks/additive.py bands [--samples 100] [--rscript PATH]
    python benchmarks/additive.py tables --data DIR [--splits 1] [--sets oj,gbsg] [--criteria alo,gacv]
    python benchmarks/additive.py error --data DIR [--samples 100]
    python benchmarks/additive.py scale [--rows 100000]
    python benchmarks/additive.py bam [--rows 30000] [--rscript PATH]

`bands` draws 800 rows from three known curves. Coverage is the share of 50 points, evenly spaced between a
column's 1st and 99th percentile, at which the 95% band holds the true curve, centred on the sample.
With R's Rscript and mgcv, it also fits gam(y ~ s(a) + s(b) + s(c), binomial, method = "REML").

`tables` takes the tables of tables.py, and holds out a stratified quarter of each. pyGAM, if installed, runs
LogisticGAM's default grid search, with a spline for each number, a factor for text and a line for each
column of two values. Times are CPU seconds on one thread.

`error` sets the reported error beside that on new rows, where it is hardest to estimate.

`scale` fits ten columns, in a process of its own.

`bam` fits eight columns beside mgcv's bam(discrete = TRUE), in CPU seconds on one thread.
"""

import contextlib
import importlib.util
import io
import shutil
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import apart, arguments, brief, heading, peak_megabytes, row
from scipy.special import expit
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from tables import TABLES
from threadpoolctl import threadpool_limits

import separatrix as sx

CURVES = {  # what the curve is, how its column is drawn, and the function
    "a": ("A sine wave, uniform column", lambda rng, n: rng.random(n), lambda x: np.sin(2 * np.pi * x)),
    "b": ("A bump, normal column", lambda rng, n: rng.normal(size=n), lambda x: 2 * np.exp(-(x**2))),
    "c": ("A line, skewed column", lambda rng, n: rng.gamma(3, size=n), lambda x: 0.4 * x),
}
MGCV = """
suppressMessages(library(mgcv))
folder <- commandArgs(TRUE)[1]
rows <- read.csv(file.path(folder, "rows.csv")); grids <- read.csv(file.path(folder, "grids.csv"))
bands <- lapply(unique(rows$sample), function(k) {
  fit <- gam(y ~ s(a) + s(b) + s(c), binomial, rows[rows$sample == k, ], method = "REML")
  do.call(cbind, predict(fit, grids[grids$sample == k, ], type = "terms", se.fit = TRUE)[1:2])
})
write.csv(do.call(rbind, bands), file.path(folder, "bands.csv"), row.names = FALSE)
"""
BAM = """
suppressMessages(library(mgcv))
rows <- read.csv(commandArgs(TRUE)[1], header = FALSE)
terms <- as.formula(paste("V9 ~", paste0("s(V", 1:8, ")", collapse = "+")))
for (run in 1:2) seconds <- system.time(fit <- bam(terms, binomial, rows, discrete = TRUE))
cat(sum(seconds[1:2]), sqrt(mean((fit$linear.predictors - rows$V10)^2)))
"""


def additive(criterion):
    return sx.TunedKernelLogistic(criterion, kernel="additive", n_jobs=1)


def known_curves(seed):
    """The rows, a grid for each column, and the centred curves on those grids."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({name: draw(rng, 800) for name, (_, draw, _) in CURVES.items()})
    grid = pd.DataFrame({name: np.linspace(*rows[name].quantile([0.01, 0.99]), 50) for name in CURVES})
    rows_f, grid_f = (
        np.column_stack([f(at[name]) - f(rows[name]).mean() for name, (_, _, f) in CURVES.items()])
        for at in (rows, grid)
    )
    return rows.assign(y=1 * (rng.random(800) < expit(rows_f.sum(axis=1)))), grid, grid_f


def our_bands(samples, criterion):
    """The lower and the upper ends, each of shape (points of all samples, curves)."""
    ends = []
    for rows, grid, _ in samples:
        model = additive(criterion).fit(rows[list(CURVES)], rows["y"])
        ends.append(np.stack([model.effect(name, grid[name])[["lower", "upper"]].T for name in CURVES], 2))
    return np.concatenate(ends, axis=1)


def mgcv_bands(samples, rscript):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part, file in enumerate(["rows.csv", "grids.csv"]):
            pd.concat(each[part].assign(sample=k) for k, each in enumerate(samples)).to_csv(folder / file)
        (folder / "fit.R").write_text(MGCV)
        subprocess.run([rscript, folder / "fit.R", folder], check=True)
        fit, error = np.hsplit(pd.read_csv(folder / "bands.csv").to_numpy(), 2)
    return fit - 1.96 * error, fit + 1.96 * error


def bands(options):
    samples = [known_curves(seed) for seed in range(options.samples)]
    truth = np.vstack([curves for _, _, curves in samples])
    fits = {criterion: our_bands(samples, criterion) for criterion in options.criteria.split(",")}
    if shutil.which(options.rscript):
        fits["mgcv"] = mgcv_bands(samples, options.rscript)
    print(heading("Curve", *(f"{name}: {what}" for name in fits for what in ("coverage, %", "mean width"))))
    parts = {text: k for k, (text, _, _) in enumerate(CURVES.values())} | {"All": slice(None)}
    for text, k in parts.items():
        cells = []
        for lower, upper in fits.values():
            covered = (lower <= truth) & (truth <= upper)
            cells += [f"{100 * covered[:, k].mean():.1f}", f"{(upper - lower)[:, k].mean():.3f}"]
        print(row(text, *cells))


def split(folder, name, seed):
    table = pd.read_csv(folder / f"{name}.csv")
    y = table.pop(TABLES[name][0]).to_numpy()
    y = 1 * (y == y.max())
    train, test = train_test_split(np.arange(len(y)), test_size=0.25, stratify=y, random_state=seed)
    text = table.select_dtypes(exclude=["number", "bool"]).columns
    is_seen = np.ones(len(test), bool)  # both models refuse a level that they have not seen
    for column in text:
        table[column] = table[column].astype("category")
        is_seen &= table[column].iloc[test].isin(table[column].iloc[train]).to_numpy()
    return table.iloc[train], y[train], table.iloc[test[is_seen]], y[test[is_seen]]


def pygam_probabilities(X, y, new):
    import pygam

    terms, both = pygam.terms.TermList(), pd.concat([X, new])
    for j, name in enumerate(X):
        is_text = not pd.api.types.is_numeric_dtype(X[name])
        terms += pygam.l(j) if X[name].nunique() <= 2 else pygam.f(j) if is_text else pygam.s(j)
        both[name] = pd.factorize(both[name])[0] if is_text else both[name]
    values = both.to_numpy(float)
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            model = pygam.LogisticGAM(terms).gridsearch(values[: len(X)], y, progress=False)
        except AttributeError:  # what it raises when no candidate has a score
            return None
        return np.nan_to_num(model.predict_proba(values[len(X) :]), nan=1.0)  # its expit overflows


def scored(method, X, y, new, truth):
    """The held-out log loss, and the CPU seconds."""
    start = time.process_time()
    if method == "pyGAM":
        probability = pygam_probabilities(X, y, new)
    else:
        probability = additive(method).fit(X, y).predict_proba(new)[:, 1]
    seconds = time.process_time() - start
    return np.nan if probability is None else log_loss(truth, np.clip(probability, 1e-6, 1 - 1e-6)), seconds


def tables(options):
    methods = options.criteria.split(",") + ["pyGAM"] * bool(importlib.util.find_spec("pygam"))
    names = options.sets or list(TABLES)
    for method in methods:  # imports are not timed
        scored(method, *split(options.data, "bacteria", 0))
    print(heading("Table", *(f"{method}: {what}" for method in methods for what in ("log loss", "s"))))
    results = []
    for name in names:
        parts = [split(options.data, name, seed) for seed in range(options.splits)]
        results.append([np.mean([scored(method, *part) for part in parts], axis=0) for method in methods])
        print(row(name, *(cell for loss, s in results[-1] for cell in (f"{loss:.4f}", brief(s)))), flush=True)
    results = np.array(results)
    results = results[~np.isnan(results).any(axis=(1, 2))]  # without a table that pyGAM cannot fit
    means = (cell for loss, s in results.mean(axis=0) for cell in (f"{loss:.4f}", brief(s)))
    print(row(f"Mean of {len(results)}", *means))
    if methods[-1] == "pyGAM":
        ours, theirs = results[:, 0], results[:, -1]
        ratios = theirs[:, 1] / ours[:, 1]
        print(
            f"\nTimes faster than pyGAM: {theirs[:, 1].sum() / ours[:, 1].sum():.0f} in all, "
            f"{np.exp(np.log(ratios).mean()):.0f} as a geometric mean, {ratios.min():.0f} at the least. "
            f"The log loss is lower on {(ours[:, 0] < theirs[:, 0]).sum()} of {len(results)} tables."
        )


def error(options):
    """Small samples of Pima's 332 rows, and 5 events in 100 rows of noise."""
    table = pd.read_csv(options.data / "pima_te.csv")
    y, X = (table.pop("type") == "Yes").to_numpy(), table.to_numpy(float)

    def pima(rng, rows, copies):
        order = rng.permutation(len(y))
        train = np.tile(order[:rows], copies)
        return X[train], y[train], X[order[rows:]], y[order[rows:]]

    def discrete(rng):
        values = rng.integers(-1, 2, (5200, 3))
        labels = rng.random(5200) < expit(values[:, 0] ** 2 + values[:, 1] - 0.7)
        return values[:200], labels[:200], values[200:], labels[200:]

    def rare(rng):
        return (
            rng.normal(size=(100, 3)),
            np.arange(100) < 5,
            rng.normal(size=(5000, 3)),
            np.arange(5000) < 250,
        )

    cases = {
        "50 rows of Pima": lambda rng: pima(rng, 50, 1),
        "120 rows of Pima, each four times": lambda rng: pima(rng, 120, 4),
        "200 rows of three discrete columns": discrete,
        "5 events in 100 rows of noise": rare,
    }
    print(heading("Sample", "Reported error, %", "Error on new rows, %", "Log loss over a constant's"))
    for name, draw in cases.items():
        found = []
        for seed in range(options.samples):
            values, labels, new, truth = draw(np.random.default_rng(1000 + seed))
            model = additive("alo").fit(values, labels)
            losses = (
                log_loss(truth, p) for p in (model.predict_proba(new), np.full(len(new), labels.mean()))
            )
            found.append(
                (100 * model.estimated_error_, 100 * (1 - model.score(new, truth)), np.divide(*losses))
            )
        print(row(name, *map(format, np.mean(found, axis=0), (".1f", ".1f", ".2f"))))


def large_table(rows, columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    f = np.sin(2 * X[:, :3]).sum(axis=1) + 0.3 * (X[:, 3:5] ** 2 - 1).sum(axis=1) + 0.5 * X[:, 5]
    return X, rng.random(rows) < expit(f), f


def bam(options):
    X, y, f = large_table(options.rows, 8)
    for _ in range(2):
        start = time.process_time()
        model = additive("alo").fit(X, y)
        ours = time.process_time() - start, np.sqrt(np.mean((model.decision_function(X) - f) ** 2))
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(path := Path(folder, "rows.csv"), np.column_stack([X, y, f]), delimiter=",")
        (script := Path(folder, "bam.R")).write_text(BAM)
        theirs = subprocess.check_output([options.rscript, script, path]).split()
    print(heading("Fit", "Seconds", "Root mean squared error of the log odds"))
    for name, figures in {"separatrix": ours, "bam": theirs}.items():
        print(row(name, *(f"{float(figure):.3f}" for figure in figures)))


def fit_large(rows):
    X, y, f = large_table(rows, 10)
    start = time.process_time()
    model = sx.TunedKernelLogistic(kernel="additive").fit(X, y)
    seconds = time.process_time() - start
    return seconds, peak_megabytes(), np.sqrt(np.mean((model.decision_function(X) - f) ** 2))


def scale(options):
    seconds, megabytes, deviation = apart(fit_large, options.rows)
    print(heading("Rows x columns", "CPU seconds", "Peak MB", "Root mean squared error of the log odds"))
    print(row(f"{options.rows:,} x 10", brief(seconds), f"{megabytes:,.0f}", f"{deviation:.3f}"))


if __name__ == "__main__":
    commands = {"bands": bands, "tables": tables, "error": error, "scale": scale, "bam": bam}
    options = arguments(
        __doc__, commands, samples=100, rscript="Rscript", splits=1, criteria="alo", rows=100_000
    )
    with threadpool_limits(1):
        commands[options.command](options)
