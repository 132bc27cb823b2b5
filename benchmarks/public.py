"""Bounds on n_co for instances that others published, beside SCIP.

    python benchmarks/public.py --data DIR [--sets maxfs,Martins] [--seconds 60]
                                [--against CHECKOUT] [--no-scip] [--verify]

DIR holds CSV files with the labels last, and the rows' weights, if any, in a column named `weight`. `--sets`
takes the names of files or of their folders:

maxfs/       41 tables of github.com/MaxFeasibleSubsystem/instances
maxscore/    Horowitz, Gerfin, Martins and Mroz, of github.com/kflorios/maxscore-estimator-mip and /hits
jtpa_cubic   the JTPA study as Kitagawa and Tetenov used it, of github.com/friedrichgeiecke/dynamic_treatment

The published problems differ from ours:

- MaxFS asks for coefficients within 1 and a margin of 0.001. n_co takes any margin above the resolution, so
  it is only a lower bound on the published optimum, and the two must not be compared as equals.
- Maximum score estimation usually fixes one coefficient at 1 or -1 and confines the others to a box, and it
  gives a row on the plane to one class. n_co ranges over all hyperplanes, and counts such a row as an error.
- The JTPA problem maximises welfare. Here a row's label is the sign of its gain from treatment and its weight
  is the size, so the least weight of errors is a constant less the most welfare.

SCIP gets the same time, one thread, and the programme of big_m.py with indicator rows. Its margin can only
raise the optimum. Each of our runs has a process of its own and all cores. With --verify it is certified,
and both checkers are timed.
"""

import argparse
import json
import sys
from pathlib import Path

import pandas as pd
from common import apart, brief, heading, row, timed
from tables import under, warm_up_lines

import separatrix as sx


def files(options):
    paths = [*options.data.glob("max*/*.csv"), *options.data.glob("*.csv")]
    chosen = [path for path in paths if not options.sets or {path.stem, path.parent.name} & set(options.sets)]
    if unknown := set(options.sets) - {name for path in paths for name in (path.stem, path.parent.name)}:
        sys.exit(f"{options.data} has no {', '.join(sorted(unknown))}.")
    return sorted(chosen, key=lambda path: str(path).lower())


def load(path):
    table = pd.read_csv(path)
    weights = table.pop("weight").to_numpy() if "weight" in table else None
    return table.iloc[:, :-1].to_numpy(float), table.iloc[:, -1].to_numpy(), weights


def solve(options):
    """Print one table's result, from whichever separatrix this process imports."""
    warm_up_lines()
    X, y, weights = load(options.only)
    setting = {"sample_weight": weights, "time_limit": options.seconds, "certify": options.verify}
    result, seconds = timed(sx.min_errors, X, y, **setting)
    checking = [
        timed(sx.verify, result.certificate, X, y, sample_weight=weights, strict=strict)[1]
        for strict in ((False, True) if options.verify else ())
    ]
    print(json.dumps([result.lower, result.upper, seconds, *checking]))


def cell(lower, upper, seconds, *checking):
    text = (
        f"{lower:,.0f}, proved in {brief(seconds)} s" if lower >= upper else f"{lower:,.0f} to {upper:,.0f}"
    )
    return f"{text}; verified in {' and '.join(map(brief, checking))} s" if checking else text


def compare(options):
    checkouts = {"This checkout": Path(__file__).resolve().parent.parent}
    checkouts |= {"The other": options.against} if options.against else {}
    print(heading("Table", "Size", *checkouts, *(["SCIP"] if options.scip else [])))
    results = []
    for path in files(options):
        X, y, weights = load(path)
        flags = [f"--data={options.data}", f"--seconds={options.seconds}", f"--only={path}"]
        flags += ["--verify"] if options.verify else []
        results.append([under(checkout, __file__, *flags) for checkout in checkouts.values()])
        if options.scip:
            from big_m import scip

            results[-1].append(apart(scip, X, y, weights, options.seconds))
        print(
            row(path.stem, f"{len(X):,} x {X.shape[1]}", *(cell(*each) for each in results[-1])), flush=True
        )
    proved = [sum(lower >= upper for lower, upper, *_ in column) for column in zip(*results, strict=True)]
    print(row("Proved", "", *proved))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sets", type=lambda text: text.split(","), default=[])
    parser.add_argument("--seconds", type=float, default=60.0)
    parser.add_argument("--against", type=Path, help="the folder that holds the other checkout's src")
    parser.add_argument("--no-scip", dest="scip", action="store_false")
    parser.add_argument("--verify", action="store_true")
    parser.add_argument("--only", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    (solve if options.only else compare)(options)
