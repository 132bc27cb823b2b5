"""Many rows on one machine, and a long proof on a cluster.

    python benchmarks/scale.py rows
    python benchmarks/scale.py wide
    python benchmarks/scale.py cluster [--sets 2500x6]
    python benchmarks/scale.py projection [--sets 2500x6] [--workers 64] [--rounds 0]

rows        Synthetic data (see common.py), each size in a process of its own: the time until `min_errors`
            beats the logistic fit of statsmodels, the time of `check_separation`, and their peak memory.
wide        100,000 rows of about 40 entries in 30,000 columns of Zipf frequencies, with noisy linear labels.
cluster     One proof on two threads, on one worker process, on two, and on two of which one is killed midway.
projection  The solver's own schedule for many workers, played out on one core. Each task is run and timed,
            and ends on a simulated clock after that time and 10 ms of travel. The main thread's time
            counts, with 2 ms more for handing out each task. With --rounds, each run ends after that much
            work, and the times compared are those until the highest bound that both reached.

The set "mixed" has 6,000 rows of 6 measured columns and 4 dummies. No run closes it, so give it --rounds, in
`cluster` too; 6000 takes about 10 minutes.
"""

import heapq
import os
import signal
import time
from unittest.mock import patch

import numpy as np
from common import apart, arguments, brief, heading, load, peak_megabytes, row, timed, warm_up
from scipy import sparse

import separatrix as sx

LONG_PROOF = "2500x6"
PORTFOLIO = "separatrix.fewest.solver.portfolio"
TRAVEL, HANDLING = 0.01, 0.002  # seconds


def ours_on(name):
    warm_up()
    X, y = load(None, name)
    checking = timed(sx.check_separation, X, y)[1]
    result, seconds = timed(sx.min_errors, X, y)
    return result.history, seconds, checking, peak_megabytes()


def rows(options):
    import statsmodels.api as sm

    columns = (
        "Logistic errors",
        "Its fit, seconds",
        "Ours beats it after",
        "Errors after 10 s",
        "Call ends after",
    )
    print(heading("Rows x columns", *columns, "Separation, seconds", "Peak MB", "Data MB"))
    for name in options.sets or ["100000x20", "1000000x20"]:
        history, seconds, checking, peak = apart(ours_on, name)
        X, y = load(None, name)
        fit, fitting = timed(sm.Logit(y, sm.add_constant(X)).fit, disp=0)
        errors = int(((fit.fittedvalues > 0) != y).sum())
        beaten = next((seconds for seconds, _, upper in history if upper < errors), np.inf)
        cells = f"{errors:,}", brief(fitting), brief(beaten), f"{history[-1][2]:,}", f"{seconds:.1f}"
        print(row(name, *cells, brief(checking), f"{peak:,.0f}", f"{X.nbytes / 1e6:.0f}"))


def documents(rows=100_000, columns=30_000, entries=40):
    rng, odds = np.random.default_rng(0), 1 / np.arange(10, columns + 10)
    words = rng.choice(columns, rows * entries, p=odds / odds.sum())
    X = sparse.csr_array((rng.random(len(words)), words, np.arange(rows + 1) * entries), (rows, columns))
    X.sum_duplicates()
    scores = X @ rng.normal(size=columns)
    return X, 3 * scores / scores.std() + rng.logistic(size=rows) > 0


def wide(options):
    X, y = documents()
    print(heading("Call", "Result", "Seconds", "Peak MB"))
    result, seconds = timed(sx.min_errors, X, y)
    print(
        row(
            "min_errors",
            f"{result.lower:,} to {result.upper:,}",
            f"{seconds:.1f}",
            f"{peak_megabytes():,.0f}",
        )
    )
    found, seconds = timed(sx.check_separation, X, y)
    verdict = f"{found.kind}, {len(found.separated_rows):,} rows"
    print(row("check_separation", verdict, f"{seconds:.1f}", f"{peak_megabytes():,.0f}"))


def chosen_table(options):
    name = (options.sets or [LONG_PROOF])[0]
    if name != "mixed":
        return load(options.data, name)
    X, y = load(None, "6000x10")
    X[:, 6:] = X[:, 6:] > 0
    return X, y


def cluster(options):
    from distributed import Client

    X, y = chosen_table(options)
    print(heading("Run", "Verified bounds", "Seconds"))

    def run(label, **where):
        budget = {"time_limit": None, "max_rounds": options.rounds or None}
        result, seconds = timed(sx.min_errors, X, y, certify=True, **budget, **where)
        proved = sx.verify(result.certificate, X, y)
        print(row(label, f"{proved.lower} to {proved.upper}", f"{seconds:.1f}"), flush=True)
        return seconds

    midway = run("2 threads", n_jobs=2) / 2
    for workers in (1, 2):
        with Client(
            n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as client:
            sx.min_errors(
                *load(None, "2000x9"), time_limit=5, client=client
            )  # the workers load their kernels
            run(f"{workers} worker{'s' * (workers > 1)}", client=client)
            victims = list(client.run(os.getpid).values())[1:]

            def kill(seconds, lower, upper, victims=victims):
                if seconds > midway and victims:
                    os.kill(victims.pop(), signal.SIGKILL)

            if victims:
                run("2 workers, one killed and restarted", client=client, progress=kill)


class Simulation:
    """Stands in for a cluster. `now` is the simulated time."""

    is_lost = False

    def __init__(self, workers):
        self.free_at, self.in_flight, self.now, self.work = [0.0] * workers, [], 0.0, 0.0

    def __call__(self, client, problem, clock, tick, then):
        self.problem, self.flag, self.left_at = problem, clock.flag, time.perf_counter()
        return self

    def __len__(self):
        return len(self.in_flight)

    def add(self, task, *, is_brief):
        self.now += time.perf_counter() - self.left_at + HANDLING
        outcome, seconds = timed(task.run, self.problem, self.flag)
        end = max(self.now + TRAVEL / 2, self.free_at[0]) + seconds
        heapq.heapreplace(self.free_at, end)
        heapq.heappush(self.in_flight, (end + TRAVEL / 2, id(task), task, outcome))
        self.work, self.left_at = self.work + seconds, time.perf_counter()

    def finish_next(self):
        end, _, task, outcome = heapq.heappop(self.in_flight)
        self.now = max(self.now, end)
        return task.finish(outcome)

    def close(self):
        self.in_flight.clear()


def projection(options):
    X, y = chosen_table(options)
    runs = {}
    for workers in (1, options.workers):
        simulation, moves = Simulation(workers), []
        with (
            patch.multiple(PORTFOLIO, Cluster=simulation, cluster_threads=lambda client: client),
            patch("separatrix.fewest.solver.progress.INTERVAL", 0.0),
        ):

            def note(seconds, lower, upper, simulation=simulation, moves=moves):
                moves.append((lower, simulation.now))

            budget = {"time_limit": None, "max_rounds": options.rounds or None}
            runs[workers] = sx.min_errors(X, y, client=workers, progress=note, **budget), simulation, moves
    common = min(result.lower for result, _, _ in runs.values())
    print(heading("Workers", "Bounds", "Work, seconds", "Projected seconds", f"Until {common}"))
    for workers, (result, simulation, moves) in runs.items():
        until = next(now for lower, now in moves if lower >= common)
        times = f"{simulation.work:.0f}", f"{simulation.now:.1f}", f"{until:.1f}"
        print(row(workers, f"{result.lower} to {result.upper}", *times))


COMMANDS = {"rows": rows, "wide": wide, "cluster": cluster, "projection": projection}

if __name__ == "__main__":
    options = arguments(__doc__, COMMANDS, workers=64, rounds=0)
    warm_up()
    COMMANDS[options.command](options)
