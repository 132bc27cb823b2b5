"""The search of one subset for a rule that beats a target, and the task that looks at many in turn."""

from collections import deque
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from separatrix.certificates.dominance import Ranks
from separatrix.certificates.proofs import BoxProof
from separatrix.core.clock import Clock
from separatrix.core.tasks import Run
from separatrix.fewest.solver.bounds import Bounds
from separatrix.fewest.solver.heuristics.strategies import Heuristics
from separatrix.fewest.solver.spatial.boxes import BoxSearch
from separatrix.fewest.solver.ties import OneSweep
from separatrix.fewest.subsets.screening import Screen
from separatrix.problem import cost
from separatrix.problem.reduction import Candidate, Problem
from separatrix.problem.subsets import on_columns, places
from separatrix.table.matrices import dense

FIRST_LOOK = 0.04  # nominal seconds; a subset that needs more waits until all have had theirs
SCREENING = 0.002  # about what a subset's own search takes to set up
STEP = 0.004
NEGLIGIBLE = 1e-30  # a share of a rule's largest coefficient that keeps a column in it and changes no count
MOST_COLUMNS_WITHOUT_HEURISTICS = 4

Subset = tuple[int, ...]  # rising columns of X


@dataclass
class Findings:
    """What is known of some subsets. Weights are integer weights, and include the forced errors."""

    target: int  # the errors of the best rule known
    theta: np.ndarray | None = None  # that rule in the whole problem, if one of these subsets gave it
    lower: int | None = None  # the least bound among the settled subsets
    settled: int = 0
    hard: list[Subset] = field(default_factory=list)
    unseen: list[Subset] = field(default_factory=list)
    proofs: dict[Subset, BoxProof] = field(default_factory=dict)
    seconds: float = 0.0

    def settle(self, subset: Subset, lower: int, proof: BoxProof | None) -> None:
        self.lower = lower if self.lower is None else min(self.lower, lower)
        self.settled += 1
        if proof is not None:
            self.proofs[subset] = proof


class SubsetSearch:
    """The incumbent's count is capped at the target, so that the boxes prove no more than is needed."""

    def __init__(self, whole: Problem, subset: Subset, target: int, *, record: bool, width: int) -> None:
        self.whole, self.subset, self.problem = whole, subset, on_columns(whole, subset)
        self.seconds = 10 * cost.CALL + cost.per_row(len(whole.origin), 100)
        self.bounds = Bounds(self.problem, _least_squares(self.problem), Clock(None))
        if len(subset) > MOST_COLUMNS_WITHOUT_HEURISTICS and self.problem.forced < target:
            self.seconds += run_heuristics(self.bounds, subset, STEP)
        self._cap = max(target - self.problem.forced, 0)
        if self._cap < self.bounds.incumbent.errors:
            self.bounds.incumbent = Candidate(self.bounds.incumbent.theta, self._cap)
        self._record, self._width = record, width

    @cached_property
    def boxes(self) -> BoxSearch:
        """Made only if needed, since a subset's rows may all cancel."""
        return OneSweep(self.bounds, record=self._record, width=self._width, timed=False)

    @property
    def is_settled(self) -> bool:
        return self.bounds.is_closed or self.boxes.is_spent

    def look(self, seconds: float, stop: np.ndarray) -> None:
        """Search the boxes on this thread. A first rule that beats the target is polished at once."""
        end, is_polished = self.seconds + seconds, False
        while not (self.is_settled or stop[0]) and self.seconds < end:
            if self.bounds.incumbent.errors < self._cap and not is_polished:
                self.seconds += run_heuristics(self.bounds, self.subset, STEP)
                is_polished = True
            elif task := self.boxes.propose(STEP):
                self.seconds += task.finish(task.run(self.problem, stop))

    def report(self, findings: Findings) -> None:
        """Enter a better rule, and the bound if the search is over."""
        best, forced = self.bounds.incumbent, self.problem.forced
        if best.errors < self._cap and forced + best.errors < findings.target:
            findings.target, findings.theta = (
                forced + best.errors,
                in_whole(self.whole, self.subset, best.theta),
            )
        if self.is_settled:
            proof = self.bounds.proof() if self._record and self.bounds.proof else None
            findings.settle(
                self.subset, forced + self.bounds.lower, proof if isinstance(proof, BoxProof) else None
            )


def run_heuristics(bounds: Bounds, subset: Subset, seconds: float) -> float:
    """Improve a subset's rule on this thread for about `seconds`, and return the time used."""
    if bounds.is_closed or len(bounds.problem.kept) == 0:
        return 0.0
    heuristics = Heuristics(bounds, np.random.default_rng(subset), width=1, kept=1)
    while heuristics.seconds < seconds and not bounds.is_closed and (task := heuristics.propose(seconds / 4)):
        task.finish(task.run(bounds.problem, bounds.clock.flag))
    return heuristics.seconds


def in_whole(whole: Problem, subset: Subset, theta: np.ndarray) -> np.ndarray:
    """A subset's rule as a hyperplane of the whole problem."""
    # Without an intercept, only the subset's other columns can tilt the rule off a tied point.
    zero, full = 0.0 if whole.fit_intercept else NEGLIGIBLE * np.abs(theta).max(), np.zeros(whole.Z.shape[1])
    full[places(whole, subset)] = np.where(theta == 0, zero, theta)
    return full


def look_at(
    subsets: list[Subset], target: int, record: bool, seconds: float, whole: Problem, stop: np.ndarray
) -> Findings:
    """Give the subsets a first look for about `seconds`: by dominance, and failing that by boxes."""
    (ranks, screen), findings, waiting = screens_of(whole), Findings(target), deque(subsets)
    while waiting and findings.seconds < seconds and not stop[0]:
        size = ranks.batch_size(len(waiting[0])) if ranks else 1
        batch = [waiting.popleft() for _ in range(min(size, len(waiting)))]
        bounds, steps = ranks.bounds(batch, findings.target, findings.target, stop) if ranks else ([0], 0)
        findings.seconds += cost.CALL / 5 + cost.per_row(steps, 1)
        for subset, bound in zip(batch, bounds, strict=True):
            if bound >= findings.target:
                findings.settle(subset, findings.target, None)
            elif stop[0] or (findings.seconds >= seconds and (findings.settled or findings.hard)):
                findings.unseen.append(subset)
            elif not _by_boxes(whole, screen, subset, findings, record, stop):
                findings.hard.append(subset)
    findings.unseen += waiting
    return findings


def screens_of(whole: Problem) -> tuple[Ranks | None, Screen | None]:
    """They are kept for the next task."""
    if (known := whole.scratch.get("screens")) is None:
        known = whole.scratch["screens"] = (ranks := Ranks.of(whole)), Screen.of(whole, ranks)
    return known


def _by_boxes(
    whole: Problem, screen: Screen | None, subset: Subset, findings: Findings, record: bool, stop: np.ndarray
) -> bool:
    """Whether a short search settles the subset."""
    if screen and len(subset) <= MOST_COLUMNS_WITHOUT_HEURISTICS:
        is_closed, proof, used = screen.close(subset, findings.target, SCREENING, record, stop)
        findings.seconds += used
        if is_closed:
            findings.settle(subset, findings.target, proof)
            return True
    search = SubsetSearch(whole, subset, findings.target, record=record, width=1)
    search.look(FIRST_LOOK, stop)
    search.report(findings)
    findings.seconds += search.seconds
    return search.is_settled


def run_on_subset(subset: Subset, run: Run, whole: Problem, stop: np.ndarray) -> object:
    """Run a task of a subset's own search. Its problem is kept for the next."""
    known, problem = whole.scratch.get("subset", (None, None))
    if known != subset:
        problem = on_columns(whole, subset)
        whole.scratch["subset"] = subset, problem
    return run(problem, stop)


def _least_squares(problem: Problem) -> Candidate:
    theta = np.eye(1, problem.Z.shape[1])[0]
    if len(problem.origin) == 0:
        return Candidate(theta, 0)
    root = np.sqrt(problem.weights.floats)
    fitted = np.linalg.lstsq(dense(problem.Z) * (root / problem.norms)[:, None], root, rcond=1e-8)[0]
    return problem.count(fitted if fitted.any() else theta)
