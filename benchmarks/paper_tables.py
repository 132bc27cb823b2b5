"""Tables 1 and 2 of Christmann, Fischer and Joachims, and the speed of their methods here.

    python benchmarks/paper_tables.py tables --data DIR [--sets vaso,web]
    python benchmarks/paper_tables.py race --data DIR [--sets pima,web]
    python benchmarks/paper_tables.py svm

DIR holds NAME.csv, with the labels last, or NAME.svm in SVMlight format. Times are the wall clock of one
`min_errors` call on every core, after compilation.

tables  Each cell is the paper's figure / ours. The methods run to their end, and "auto" for its default 10 s.
        A random method's count is its range over 20 seeds, or 5 from 1,000 rows on, or 1 above 10,000; its
        time is the median. The two examples are our own draws, by `simulated_example` with seed 0.
race    "auto" beside the best count of each method in the same 10 s. "projections" draws subsamples until
        time is up. "heuristic" also runs with the L that should just fill the time. "svm" runs at both of the
        paper's C. Where "auto" proves its count, nothing can beat it and no race is run.
svm     The time to a relative duality gap of 1e-6 at C = 1e5 on the overlapping example, beside
        `SVC(kernel="linear")` on the same standardised columns with its looser default tolerance. Then
        100,000 simulated documents of 60 words from a Zipf vocabulary of 30,000. Then LIBSVM's counts, at its
        default tolerance and over 20 orders of the rows, where the exact slopes tie most rows.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from common import brief, heading, load, row
from scipy import sparse
from sklearn.svm import SVC

import separatrix as sx
from separatrix.fewest.compare import paper_methods, warm_up
from separatrix.fewest.paper.trial import TooLarge

EXAMPLES = Path(__file__).parent.parent / "examples"
LIMIT = 10.0
HEADINGS = ["n_co(B)", "n_co(b)", "n_co(h), L = 1e3", "L = 1e4", "SVM, 1e3", "1e5", "Exact"]

# As printed in the paper, in the order of HEADINGS: the counts with L_max last, and the seconds.
PAPER = {
    "banknotes": ("0 0 0 0 1 0 0 100", "0.7 0.2 0.2 0.2 0.1 0.1 -"),
    "vaso": ("3 3 3 3 3 3 3 19", "1.1 0.1 0.6 5.2 0.1 0.4 0.1"),
    "foodstamp": ("17 21 17 17 21 17 17 24", "4.5 0.1 2.3 21.2 0.1 0.3 11.1"),
    "remission": ("3 4 3 3 3 4 - 9", "3.4 0.1 0.6 5.1 0.1 1.3 -"),
    "birthwt": ("47 49 41 41 48 49 - 59", "15.6 0.1 4.4 39.5 0.4 6.8 -"),
    "toxoplasmosis": ("284 289 284 284 290 290 284 341", "2.0 0.1 0.9 7.4 1.8 5.9 1142.0"),
    "web": ("- 596 587 - 685 577 - 1479", "- 396.0 14914.2 - 133.8 700.8 -"),
    "example1": ("1396 0 0 0 68 23 0 2248", "754.4 33.0 32.9 32.9 23.5 22.9 -"),
    "example2": ("2082 1142 1119 1109 1160 1150 - 3254", "753.4 32.1 391.0 3307.0 39.8 55.4 -"),
}


def span(values):
    return str(min(values)) if min(values) == max(values) else f"{min(values)} to {max(values)}"


def bounds(result):
    return f"{result.upper}, proved" if result.is_optimal else f"{result.upper}, at least {result.lower}"


def over_seeds(X, y, entry):
    """The count and the time of one column of the tables."""
    seeds = 20 if len(y) < 1000 else 5 if len(y) <= 10_000 else 1
    try:
        results = [
            sx.min_errors(X, y, method=entry.method, time_limit=None, random_state=seed)
            for seed in range(seeds if entry.name in ("projections", "heuristic") else 1)
        ]
    except TooLarge:
        return "-", "-"
    return span([r.upper for r in results]), brief(np.median([r.elapsed for r in results]))


def tables(folder, names):
    counts = [heading("Data (n, p)", *HEADINGS, "L_max", "auto")]
    times = [heading("Seconds", *HEADINGS, "auto")]
    for name in names or PAPER:
        X, y = load(folder, name)
        our_counts, our_times = zip(
            *(over_seeds(X, y, entry) for entry in paper_methods(X.shape[1])), strict=True
        )
        auto = sx.min_errors(X, y)
        paired_counts, paired_times = (
            [f"{theirs} / {ours}" for theirs, ours in zip(printed.split(), figures, strict=True)]
            for printed, figures in zip(PAPER[name], ([*our_counts, auto.baseline], our_times), strict=True)
        )
        counts.append(row(f"{name} ({len(y)}, {X.shape[1] + 1})", *paired_counts, bounds(auto)))
        times.append(row(name, *paired_times, brief(auto.elapsed)))
    print("\n".join(counts + times))


def race(folder, names):
    print(heading("Data", "auto", "projections", "mle", "heuristic", "svm"))
    for name in names or sorted(path.stem for path in folder.iterdir() if path.suffix in (".csv", ".svm")):
        if name.endswith(("_grouped", "_test")):
            continue
        X, y = load(folder, name)

        def run(method, X=X, y=y):
            return sx.min_errors(X, y, method=method, time_limit=LIMIT)

        if (auto := run("auto")).is_optimal:
            print(row(name, bounds(auto), "", "", "", ""), flush=True)
            continue
        usual = run("heuristic")
        longest = run(sx.methods.Heuristic(L=int(1000 * LIMIT / usual.elapsed)))
        counts = [
            run(sx.methods.Projections(10**12)).upper,
            run("mle").upper,
            min(usual.upper, longest.upper),
            min(run(entry.method).upper for entry in paper_methods(X.shape[1]) if entry.name == "svm"),
        ]
        print(row(name, auto.upper, *counts), flush=True)


def standardised(X):
    centred = X - X.mean(axis=0)
    return centred / np.linalg.norm(centred, axis=0)


def documents(rows=100_000, words=30_000, length=60):
    rng = np.random.default_rng(0)
    odds = 1 / (np.arange(words) + 10)
    cells = np.arange(rows * length) // length, rng.choice(words, rows * length, p=odds / odds.sum())
    X = sparse.csr_array((np.ones(rows * length), cells), (rows, words))
    scores = X @ (rng.normal(size=words) * (rng.random(words) < 0.1))
    return X, 4 * (scores - scores.mean()) / scores.std() + rng.logistic(size=rows) > 1


def svm():
    def cells(result):
        return brief(result.elapsed), f"{result.details['duality_gap']:.1g}"

    print(heading("Data", "C", "Seconds", "Duality gap", "SVC's seconds", "Ratio"))
    X, y = sx.simulated_example(separated=False)
    ours = sx.min_errors(X, y, method=sx.methods.SVM(C=1e5))
    start = time.perf_counter()
    SVC(kernel="linear", C=1e5, cache_size=1000).fit(standardised(X), y)
    peer = time.perf_counter() - start
    print(row("10,000 x 20", "1e5", *cells(ours), brief(peer), f"{peer / ours.elapsed:.0f}"))
    X, y = documents()
    sx.min_errors(X[:100], y[:100], method="svm")  # compiles
    for C in (1e5 / X.shape[1], 100):
        ours = sx.min_errors(X, y, method=sx.methods.SVM(C), time_limit=30)
        print(row("100,000 x 30,000, sparse", f"{C:.3g}", *cells(ours), "", ""), flush=True)

    print(heading("LIBSVM's counts", "SVM, 1e3", "1e5"))
    for name in ("foodstamp", "birthwt"):
        X, y = load(EXAMPLES, name)
        Cs = [entry.method.C for entry in paper_methods(X.shape[1]) if entry.name == "svm"]
        print(row(name, *(span([libsvm_count(standardised(X), y, C, k) for k in range(20)]) for C in Cs)))


def libsvm_count(X, y, C, seed):
    order = np.random.default_rng(seed).permutation(len(y))
    scores = X @ SVC(kernel="linear", C=C).fit(X[order], y[order]).coef_[0]
    return min(int(((scores > cut) != y).sum()) for cut in [-np.inf, *scores])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["tables", "race", "svm"])
    parser.add_argument("--data", type=Path, default=EXAMPLES)
    parser.add_argument("--sets", type=lambda names: names.split(","))
    arguments = parser.parse_args()
    warm_up()
    if arguments.part == "svm":
        svm()
    else:
        {"tables": tables, "race": race}[arguments.part](arguments.data, arguments.sets)


if __name__ == "__main__":
    main()
