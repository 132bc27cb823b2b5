"""Points cards: the time to a proof.

peer    each file of 0/1 columns in --data, beside FasterRisk, which --python must have installed
scale   5 conditions of 100 on 5,000 rows, and 7 of 40 with a long and a short time limit
"""

import subprocess
import sys
from pathlib import Path

from common import apart, arguments, brief, heading, load, peak_megabytes, row, synthetic, timed

import separatrix as sx


def warm_up():
    X, y = synthetic(200, 8)
    sx.ScorecardClassifier(max_conditions=3).fit(X, y)


def errors(card):
    return f"{card.upper_}, proved" if card.is_optimal_ else f"{card.lower_} to {card.upper_}"


def peer(args):
    if args.data is None:
        sys.exit("Give --data, a folder of files with 0/1 columns.")
    warm_up()
    print(heading("Table", "Conditions", "Errors", "Seconds", "FasterRisk's errors", "Its seconds", "Ratio"))
    for name in args.sets or sorted(path.stem for path in args.data.glob("*.csv")):
        X, y = load(args.data, name)
        for k in (3, 5):
            model = sx.ScorecardClassifier(max_conditions=k, n_jobs=args.jobs)
            card, seconds = timed(model.fit, X, y, repeats=args.repeats)
            script = Path(__file__).with_name("fasterrisk_card.py")
            command = [args.python, script, args.data / f"{name}.csv", str(k), str(args.repeats)]
            theirs, its = subprocess.check_output(command, text=True).split()[-2:]
            times = brief(float(its)), f"{float(its) / seconds:.0f}"
            print(row(name, f"{k} of {X.shape[1]}", errors(card), brief(seconds), theirs, *times), flush=True)


def one_size(rows, columns, k, time_limit, jobs):
    """Each condition holds in half of the rows, which is the slowest case."""
    warm_up()
    X, y = synthetic(rows, columns)
    model = sx.ScorecardClassifier(max_conditions=k, time_limit=time_limit, n_jobs=jobs)
    card, seconds = timed(model.fit, X > 0, y)
    return errors(card), brief(seconds), f"{peak_megabytes():.0f}"


def scale(args):
    print(heading("Rows", "Conditions", "Time limit", "Errors", "Seconds", "Peak MB"))
    for rows, columns, k, limit in [(5000, 100, 5, 60), (1500, 40, 7, 60), (1500, 40, 7, 5)]:
        result = apart(one_size, rows, columns, k, limit, args.jobs)
        print(row(f"{rows:,}", f"{k} of {columns}", limit, *result), flush=True)


if __name__ == "__main__":
    args = arguments(__doc__, ["peer", "scale"], python=sys.executable, repeats=3, jobs=-1)
    {"peer": peer, "scale": scale}[args.command](args)
