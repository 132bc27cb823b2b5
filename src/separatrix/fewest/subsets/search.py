"""One run over all subsets of k columns.

Every subset gets a first look, many to a task. Those that are left are then searched one after another, each
by all threads. Meanwhile a walk among subsets looks for a better rule. The least of the subsets' bounds holds
only once all are settled. So a run that is not on course to finish spends a part of its budget on weaker
bounds: that of dominance, if all subsets can get it in time, and that of the rules in all columns.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import combinations, islice

from separatrix.certificates.proofs import BoxProof, SubsetProof
from separatrix.core.clock import stop_on_ctrl_c
from separatrix.core.cluster import Cluster, cluster_threads, if_alive
from separatrix.core.tasks import Task
from separatrix.core.threads import Pipeline
from separatrix.fewest.solver.bounds import Bounds
from separatrix.fewest.solver.portfolio import Portfolio
from separatrix.fewest.solver.progress import reporter
from separatrix.fewest.solver.run import Options, initial_bounds
from separatrix.fewest.subsets.ranking import ranked_columns, subsets_in_order
from separatrix.fewest.subsets.subset import (
    Findings,
    Subset,
    SubsetSearch,
    look_at,
    run_on_subset,
    screens_of,
)
from separatrix.fewest.subsets.swaps import Stop, walk
from separatrix.problem import cost
from separatrix.problem.reduction import Candidate

ROUND, REMOTE_TASK = 0.05, 0.5  # nominal seconds
WALK_AFTER = 0.2  # nominal seconds, in which easy runs end
WALKING, STROLLING = 0.3, 0.05  # the walk's share of the time while it gains, and afterwards
REVIEW = 0.4  # the share of the budget after which the pace is judged
FALLBACK = 0.2  # the share that each of the weaker bounds then gets


def solve_subsets(bounds: Bounds, options: Options, size: int) -> bool:
    """Narrow the bounds for the rules on `size` columns, fewer than all. Returns False after Ctrl-C."""
    if not bounds.problem.fit_intercept:
        _recount(bounds)
    try:
        with reporter(options.progress, bounds) as tick, stop_on_ctrl_c(bounds.clock) as pressed:
            if not (bounds.is_closed or bounds.clock.expired):
                _Run(bounds, options, size, tick).run()
    except KeyboardInterrupt:
        return False
    return not pressed


def _recount(bounds: Bounds) -> None:
    """A point with both labels costs both where a short rule through the origin cannot be tilted off it."""
    problem, theta = bounds.problem, bounds.incumbent.theta
    is_error = problem.verdicts(*problem.hyperplane(theta)) <= 0
    bounds.incumbent = Candidate(theta, int(problem.integer_weights[is_error].sum()) - problem.forced)
    bounds.history[:] = [(bounds.clock.elapsed, bounds.lower, bounds.incumbent.errors)]


class _Run:
    def __init__(self, bounds: Bounds, options: Options, size: int, tick: Callable[[], None]) -> None:
        self.bounds, self.problem, self.options = bounds, bounds.problem, options
        self.size, self.tick, client = size, tick, options.client
        threads = options.threads if client is None else cluster_threads(client)
        self.window = 3 * (threads if options.max_rounds is None or client is not None else 2)
        self.longest = ROUND if client is None else REMOTE_TASK
        self.budget = math.inf if options.max_rounds is None else options.max_rounds * ROUND
        self.count = math.comb(self.problem.sample.X.shape[1], size)
        ranked = ranked_columns(self.problem, size)
        self.unseen = subsets_in_order(ranked, size)
        self.stop: Stop | Subset = tuple(sorted(ranked[:size]))  # where the walk stands
        self.walks, self.walked, self.walked_to_gain = 0, 0.0, 0.0
        self.returned: deque[Subset] = deque()  # by tasks that ran out of time
        self.hard: deque[Subset] = deque()
        self.current: SubsetSearch | None = None
        self.proofs: dict[Subset, BoxProof] = {}
        self.lower, self.settled, self.seen, self.spent = self._target, 0, 0, 0.0

    @property
    def _target(self) -> int:
        return self.problem.forced + self.bounds.incumbent.errors

    @property
    def _is_over(self) -> bool:
        is_done = self.bounds.is_closed or self.settled == self.count
        return is_done or self.bounds.clock.expired or self.spent >= self.budget

    def run(self) -> None:
        options, clock = self.options, self.bounds.clock
        setting = self.problem, clock, self.tick
        then = "the search ends with its bounds so far"
        cluster = None if options.client is None else Cluster(options.client, *setting, then)
        pipeline = Pipeline(options.threads, *setting) if cluster is None else cluster
        is_reviewed = False
        try:
            while not (self._is_over or (cluster is not None and cluster.is_lost)):
                solo = self.spent < ROUND and len(self.problem.origin) < 10_000
                while len(pipeline) < (1 if solo else self.window) and (task := self._next(len(pipeline))):
                    pipeline.add(task, is_brief=solo)
                if len(pipeline):
                    self.spent += pipeline.finish_next()
                self.tick()
                if not is_reviewed and self._share_used() > REVIEW:
                    is_reviewed = True
                    if self.settled * 5 < self.count * 2 or self.hard or self.current:
                        self._bound_by_dominance()
                        self._bound_all_columns()
        finally:
            pipeline.close()
            self.problem.scratch.clear()
        self.bounds.sweep_seconds = self.spent / 20  # a guess at the best subset's share
        if self.settled == self.count:
            self.bounds.prove(self.lower - self.problem.forced, partial(SubsetProof.of, self.proofs))

    def _share_used(self) -> float:
        clock = self.bounds.clock
        return self.spent / self.budget if self.budget < math.inf else clock.elapsed / clock.limit

    def _bound_by_dominance(self) -> None:
        ranks, clock = screens_of(self.problem)[0], self.bounds.clock
        allowed = FALLBACK * (clock.limit if self.budget == math.inf else self.budget)
        if ranks is None or cost.per_row(self.count * len(ranks.weights) << self.size, 5) > allowed:
            return
        subsets = combinations(range(len(ranks.highest)), self.size)
        lower, seen, used = self._target, 0, 0.0
        while batch := list(islice(subsets, ranks.batch_size(self.size))):
            if used * self.count > 1.5 * allowed * seen or lower <= self.problem.forced or clock.expired:
                break
            bounds, steps = ranks.bounds(batch, 0, lower, clock.flag)
            lower, seen, used = min(lower, *bounds), seen + len(batch), used + cost.per_row(steps, 1)
            self.tick()
        else:
            self.bounds.prove(lower - self.problem.forced, partial(SubsetProof.of, {}))
        self.spent += used

    def _bound_all_columns(self) -> None:
        options, clock = self.options, self.bounds.clock
        if 10 * self.bounds.lower > 8 * self.bounds.incumbent.errors:  # dominance has done better
            return
        rounds = None if options.max_rounds is None else int(FALLBACK * options.max_rounds)
        dense = initial_bounds(
            replace(self.problem), clock.part(FALLBACK * clock.limit if rounds is None else math.inf)
        )
        dense.offer(self.bounds.incumbent)
        if not (self._is_over or dense.is_closed or len(self.problem.kept) == 0):
            Portfolio(
                dense,
                options.rng,
                threads=options.threads,
                max_rounds=rounds,
                record=options.certify,
                client=if_alive(options.client),
            ).run(self.tick)
            self.spent += (rounds or 0) * ROUND
        if dense.proof:
            self.bounds.prove(dense.lower, dense.proof)

    def _next(self, in_flight: int) -> Task | None:
        seconds = min(self.longest, max(ROUND / 10, self.spent / 5))
        if self._is_walk_due():
            self.walks, self.walked = self.walks + 1, self.walked + seconds
            run = partial(walk, self.stop, self._target, self.walks, seconds)
            return Task(run, partial(self._finish_walk, seconds))
        wanted = min(10_000, 1 + int(seconds * self.seen / (self.spent + 1e-9)))
        subsets = [self.returned.popleft() for _ in range(min(wanted, len(self.returned)))]
        subsets += islice(self.unseen, wanted - len(subsets))
        if subsets:
            look = partial(look_at, subsets, self._target, bool(self.options.certify), 2 * seconds)
            return Task(look, self._finish_look)
        if in_flight == 0 and (self.current is None or self.current.is_settled):
            self._take_up_next()
        search = self.current
        if search is None or search.is_settled or (task := search.boxes.propose(seconds)) is None:
            return None
        return Task(partial(run_on_subset, search.subset, task.run), partial(self._finish_step, search, task))

    def _is_walk_due(self) -> bool:
        share = WALKING if self.walked < 0.5 + 3 * self.walked_to_gain else STROLLING
        return self.walked < share * (self.spent - WALK_AFTER) and len(self.problem.origin) > 0

    def _finish_walk(self, planned: float, outcome: tuple[Findings, Stop]) -> float:
        findings, self.stop = outcome
        self.walked += findings.seconds - planned
        if findings.target < self._target:
            self.walked_to_gain = self.walked
        self._enter(findings)
        return findings.seconds

    def _take_up_next(self) -> None:
        self.current = None
        if self.hard:
            self.current = search = SubsetSearch(
                self.problem,
                self.hard.popleft(),
                self._target,
                record=bool(self.options.certify),
                width=self.window,
            )
            self.spent += search.seconds
            self._enter_search(search)

    def _finish_look(self, findings: Findings) -> float:
        self.seen += findings.settled + len(findings.hard)
        self.returned += findings.unseen
        self.hard += findings.hard
        self._enter(findings)
        return findings.seconds

    def _finish_step(self, search: SubsetSearch, task: Task, outcome: object) -> float:
        if search.is_settled:  # it has been entered, and must count once
            return 0.0
        seconds = task.finish(outcome)
        self._enter_search(search)
        return seconds

    def _enter_search(self, search: SubsetSearch) -> None:
        search.report(findings := Findings(self._target))
        self._enter(findings)

    def _enter(self, findings: Findings) -> None:
        if findings.theta is not None:
            self.bounds.offer(Candidate(findings.theta, findings.target - self.problem.forced))
        if findings.lower is not None:
            self.lower = min(self.lower, findings.lower)
        self.settled += findings.settled
        self.proofs |= findings.proofs
