"""This checkout beside another, in one run.

    python benchmarks/checkouts.py first --other DIR
    python benchmarks/checkouts.py firth --other DIR [--sets 100x10,wdbc --data DIR]
    python benchmarks/checkouts.py limits --other DIR [--tables 2000]
    python benchmarks/checkouts.py separation --other DIR [--data DIR]
    python benchmarks/checkouts.py counts --other DIR --data DIR [--sets pima]

`--other` is the root of the other checkout. Each figure comes from a new process that imports only its own
checkout's `src`. The two take turns, `--turns` times, and the least wall time of each is shown.

first       `separatrix analyze examples/vaso.csv` with an empty kernel cache: the time to its first line,
            and to its end. Likewise `separatrix regress examples/endometrial.csv`.
firth       `regress` with every profile interval under complete separation, after a first call.
limits      How many of the hard tables of regression.py have a narrower or a wider limit than in the other.
separation  `check_separation` after a first call, and the cost of ten times the rows. With --data, WEB too.
counts      The time to prove n_co with a certificate, and to verify that, after compilation. The default sets
            are the proved counts of fewest_errors.py and its two sizes beside data-depth.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import arguments, heading, load, row, timed, warm_up
from fewest_errors import PROVED
from regression import hard_table

import separatrix as sx

ROOT = Path(__file__).resolve().parents[1]
SEPARATION = ["200x5", "20000x20", "20000x20:planted", "100000x20", "1000000x20", "1000000x20:planted"]


def in_turns(options, measure):
    """The least of each figure, for the other checkout and for this one."""
    sources = Path(options.other).resolve() / "src", ROOT / "src"
    turns = [[measure({**os.environ, "PYTHONPATH": str(s)}) for s in sources] for _ in range(options.turns)]
    return np.min(turns, axis=0)


def in_child(options, names):
    def measure(environment):
        command = [sys.executable, __file__, options.command, "--sets", ",".join(names), "--child", "1"]
        command += ["--data", options.data] if options.data else []
        return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)

    return in_turns(options, measure)


def compared(other, ours):
    return f"{other:.3g}", f"{ours:.3g}", f"{other / ours:.2f}"


def first(options):
    print(heading("Command", "Seconds until", "Other", "This", "Ratio"))
    for name, table in [("analyze", "vaso"), ("regress", "endometrial")]:

        def measure(environment, words=(name, ROOT / f"examples/{table}.csv", "--target", "y")):
            with tempfile.TemporaryDirectory() as cache:
                environment, start = {**environment, "NUMBA_CACHE_DIR": cache}, time.perf_counter()
                command = [sys.executable, "-m", "separatrix", *words]
                with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
                    process.stdout.readline()
                    first_line = time.perf_counter() - start
                    process.stdout.read()
                assert process.returncode == 0
                return first_line, time.perf_counter() - start

        for moment, pair in zip(("The first line", "The end"), in_turns(options, measure).T, strict=True):
            print(row(name, moment, *compared(*pair)))


def separation_seconds(options, name):
    X, y = load(options.data, name.removesuffix(":planted"))
    if name.endswith(":planted"):
        X[:, -1] = np.arange(len(y)) % 100 == 0
        y[X[:, -1] == 1] = 1
    seconds = timed(sx.check_separation, X, y)[1]
    return timed(sx.check_separation, X, y, repeats=3 if seconds > 0.5 and len(y) > 1000 else 21)[1]


def separation(options):
    names = options.sets or SEPARATION + ["web"] * bool(options.data)
    figures = dict(zip(names, in_child(options, names).T, strict=True))
    print(heading("Set", "Other, seconds", "This", "Ratio"))
    for name, pair in figures.items():
        print(row(name, *compared(*pair)))
    if {"100000x20", "1000000x20"} <= set(names):
        print(
            row("Ten times the rows", *(f"{x:.1f}" for x in figures["1000000x20"] / figures["100000x20"]), "")
        )


def firth_seconds(options, name):
    X, y = load(options.data, name)
    if name[0].isdigit():
        y = X @ np.random.default_rng(0).normal(size=X.shape[1]) > 0
    sx.regress(X[::4, :3], X[::4, 0] > np.median(X[:, 0])).conf_int()
    return timed(lambda: sx.regress(X, y).conf_int())[1]


def firth(options):
    names = options.sets or ["30x3", "100x10", "300x10"]
    print(heading("Set", "Other, seconds", "This", "Ratio"))
    for name, pair in zip(names, in_child(options, names).T, strict=True):
        print(row(name, *compared(*pair)))


def hard_limits(_, seed):
    """The upper limits and minus the lower ones, in a list of one length for all tables."""
    limits = (sx.regress(*hard_table(int(seed))).conf_int().to_numpy() * [-1, 1]).ravel()
    return np.r_[limits, np.full(14 - len(limits), np.nan)].tolist()


def limits(options):
    options.turns = 1
    other, ours = in_child(options, list(map(str, range(options.tables)))).reshape(2, -1, 7, 2)
    gains = np.where(np.isnan(other), 0, (ours - other) / other.sum(axis=2, keepdims=True))
    print(heading("Tables", "With a narrower limit, or none", "With a wider one"))
    print(row(len(gains), (~(gains > -1e-5)).any(axis=(1, 2)).sum(), (gains > 1e-5).any(axis=(1, 2)).sum()))


def count_seconds(options, name):
    X, y = load(options.data, name)
    result, proving = timed(sx.min_errors, X, y, time_limit=None, certify=True)
    repeats = 9 if proving < 0.2 else 1
    if repeats > 1:
        proving = timed(sx.min_errors, X, y, time_limit=None, certify=True, repeats=repeats)[1]
    proved, verifying = timed(sx.verify, result.certificate, X, y, repeats=repeats)
    assert proved.lower == proved.upper == result.upper
    return result.upper, proving, verifying


def counts(options):
    names = options.sets or [*PROVED, "1000x3", "200x4"]
    print(heading("Set", "n_co", "Proving: other", "This", "Ratio", "Verifying: other", "This", "Ratio"))
    for name, other, ours in zip(names, *in_child(options, names), strict=True):
        assert other[0] == ours[0]
        print(row(name, f"{ours[0]:,.0f}", *compared(other[1], ours[1]), *compared(other[2], ours[2])))


COMMANDS = {"first": first, "firth": firth, "limits": limits, "separation": separation, "counts": counts}
IN_CHILD = {
    "firth": firth_seconds,
    "limits": hard_limits,
    "separation": separation_seconds,
    "counts": count_seconds,
}

if __name__ == "__main__":
    options = arguments(__doc__, COMMANDS, other="", turns=2, tables=2000, child=0)
    if options.child:
        if options.command in ("separation", "counts"):
            warm_up()
        print(json.dumps([IN_CHILD[options.command](options, name) for name in options.sets]))
    elif not (Path(options.other) / "src/separatrix").is_dir() or not options.other:
        sys.exit("Give --other, the root of another checkout.")
    else:
        COMMANDS[options.command](options)
