"""Points cards: the time to a proof, and how well they rank new rows.

peer    each file of 0/1 columns in --data, beside FasterRisk, which --python must have installed
rare    held-out AUC on tables with a rare class, beside FasterRisk on the same candidates; --data holds them
scale   5 conditions of 60 on 10,000 rows and of 100 on 5,000, and 7 of 40 with a long and a short time limit

FasterRisk's cards are kept in --cache, so it runs once on each table. Seconds are CPU time on one thread,
except in scale.
"""

import hashlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import apart, arguments, brief, heading, load, peak_megabytes, row, synthetic, timed
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import StratifiedKFold

import separatrix as sx

RARE = {
    "arrests": "released",
    "attrition": "Attrition",
    "bacteria": "y",
    "head_injury": "clinically.important.brain.injury",
    "mathlevel": "language",
    "nwtco": "rel",
    "HMDA": "deny",
    "lending_club": "Class",
}


def warm_up():
    for objective in ("errors", "risk"):
        sx.ScorecardClassifier(objective=objective, max_conditions=3).fit(*synthetic(200, 8))


def bounds(card):
    lower, upper = (f"{bound:.5g}" for bound in (card.lower_, card.upper_))
    return f"{upper}, proved" if card.is_optimal_ else f"{lower} to {upper}"


def fasterrisk(args, X, y, k):
    """A function that gives the log odds of its first card, and the seconds that the card took."""
    X, y = np.ascontiguousarray(X, bool), np.asarray(y, bool)
    result = Path(args.cache, f"{hashlib.sha256(X.tobytes() + y.tobytes()).hexdigest()}-{k}.npz")
    if not result.exists():
        result.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as folder:
            np.savez(task := Path(folder, "task.npz"), X=X, y=y, k=k)
            script = Path(__file__).with_name("fasterrisk_card.py")
            subprocess.run([args.python, script, task, result], check=True, stdout=subprocess.DEVNULL)
    card = np.load(result)
    return lambda X: (X @ card["points"] + card["intercept"]) / card["multiplier"], float(card["seconds"])


def fitted(model, X, y, repeats):
    """The fitted model, and the median of the CPU times."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        model.fit(X, y)
        times.append(time.process_time() - start)
    return model, float(np.median(times))


def peer(args):
    warm_up()
    print(
        heading("Table", "Conditions", "Objective", "Loss", "Seconds", "FasterRisk's", "Its seconds", "Ratio")
    )
    for name in args.sets or sorted(path.stem for path in args.data.glob("*.csv")):
        X, y = load(args.data, name)
        for k in (3, 5):
            log_odds, their_seconds = fasterrisk(args, X, y, k)
            scores = log_odds(X)
            errors = min(np.sum((scores >= cut) != y) for cut in [*np.unique(scores), np.inf])
            for objective, theirs in (("errors", errors), ("risk", f"{log_loss(y, expit(scores)):.5g}")):
                model = sx.ScorecardClassifier(objective=objective, max_conditions=k, n_jobs=1)
                card, seconds = fitted(model, X, y, args.repeats)
                ours = f"{k} of {X.shape[1]}", objective, bounds(card), brief(seconds)
                print(
                    row(name, *ours, theirs, brief(their_seconds), f"{their_seconds / seconds:.0f}"),
                    flush=True,
                )


def meets(candidates, X):
    """The rows that meet each candidate, as its words say."""
    columns = []
    for text in candidates:
        name, sign, value = text.split(" ", 2)
        is_number = pd.api.types.is_numeric_dtype(X[name]) and X[name].dtype != bool
        column, value = (X[name], float(value)) if is_number else (X[name].astype(str), value)
        columns.append(column >= value if sign == ">=" else column == value)
    return np.column_stack(columns)


def rare(args):
    print(heading("Table", "Rows", "Rarer class", "Default", "Proved", "FasterRisk", "Fewest errors"))
    means = []
    for name in args.sets or RARE:
        X = pd.read_csv(args.data / f"{name}.csv")
        y = X.pop(RARE[name])
        X = X.astype(dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]), "category"))
        y, aucs, proved = (y == y.value_counts().idxmin()).to_numpy(), [], 0
        for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
            weights = np.isin(np.arange(len(y)), train) * 1  # so the model knows the held-out rows' levels
            card, by_errors = (
                sx.ScorecardClassifier(objective=objective, time_limit=args.seconds, n_jobs=args.jobs).fit(
                    X, y, weights
                )
                for objective in ("auto", "errors")
            )
            met = meets(card.candidates_, X)
            log_odds = fasterrisk(args, met[train], y[train], 5)[0]
            scores = card.total_points(X), log_odds(met), by_errors.total_points(X)
            aucs.append([roc_auc_score(y[test], each[test]) for each in scores])
            proved += card.is_optimal_
        means.append(np.mean(aucs, axis=0))
        ours, *others = (f"{auc:.3f}" for auc in means[-1])
        print(row(name, f"{len(y):,}", f"{y.mean():.0%}", ours, f"{proved} of 5", *others), flush=True)
    ours, *others = (f"{auc:.3f}" for auc in np.mean(means, axis=0))
    print(row("Mean", "", "", ours, "", *others))


def one_size(rows, columns, k, objective, time_limit, jobs):
    """Each condition holds in half of the rows, which is the slowest case."""
    warm_up()
    X, y = synthetic(rows, columns)
    model = sx.ScorecardClassifier(objective=objective, max_conditions=k, time_limit=time_limit, n_jobs=jobs)
    card, seconds = timed(model.fit, X > 0, y)
    return bounds(card), brief(seconds), f"{peak_megabytes():.0f}"


def scale(args):
    print(heading("Rows", "Conditions", "Objective", "Time limit", "Loss", "Seconds", "Peak MB"))
    sizes = [(5000, 100, 5, "errors", 60), (1500, 40, 7, "errors", 60), (1500, 40, 7, "errors", 5)]
    for rows, columns, k, objective, limit in [(10_000, 60, 5, "risk", 60), *sizes]:
        result = apart(one_size, rows, columns, k, objective, limit, args.jobs)
        print(row(f"{rows:,}", f"{k} of {columns}", objective, limit, *result), flush=True)


if __name__ == "__main__":
    cache = str(Path(tempfile.gettempdir(), "fasterrisk-cards"))
    options = {"python": sys.executable, "cache": cache, "repeats": 3, "jobs": -1, "seconds": 60.0}
    args = arguments(__doc__, ["peer", "rare", "scale"], **options)
    if args.data is None and args.command != "scale":
        sys.exit("Give --data, the folder of the tables.")
    {"peer": peer, "rare": rare, "scale": scale}[args.command](args)
