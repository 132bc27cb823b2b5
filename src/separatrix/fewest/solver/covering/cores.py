"""Lower bounds on n_overlap in any dimension: pack small sets of rows that overlap on their own.

Take p independent rows, and write the negative of their sum as a sum of at most p others, with positive
multipliers. Every hyperplane gets one of these rows wrong. Each such core uses up the weight of its
lightest row; when no more can be found, the packing starts again in another random order.
"""

from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import qr
from scipy.optimize import nnls

from separatrix.certificates.check_cores import is_core
from separatrix.certificates.proofs import CoreProof
from separatrix.core.tasks import Task
from separatrix.fewest.solver.bounds import Bounds
from separatrix.problem import cost
from separatrix.problem.reduction import Problem
from separatrix.table.matrices import row_norms

PACKINGS = 50
Core = tuple[np.ndarray, np.ndarray]  # rows, rising, and their multipliers


class CoreSearch:
    def __init__(self, bounds: Bounds, rng: np.random.Generator) -> None:
        self.bounds, self.problem, self.rng = bounds, bounds.problem, rng
        self.ceiling = bounds.incumbent.errors + 1
        self._packings = self._most = 0
        self._is_running = False
        self._start()

    @property
    def is_spent(self) -> bool:
        return self._packings >= PACKINGS

    def forecast(self, growth: float) -> int:
        """The bound to expect after more work."""
        return self._most if self._packings else 2 * self._most + 1

    def propose(self, seconds: float) -> Task | None:
        if self._is_running:
            return None
        self._is_running = True
        rng = np.random.default_rng(self.rng.integers(1 << 62))
        return Task(partial(_extend, self._unused, self.bounds.incumbent.theta, seconds, rng), self._finish)

    def store(self) -> dict[str, Any]:
        """A packing is soon made again, so a checkpoint keeps only its result, in `Bounds`."""
        return {"packings": self._packings, "most": self._most}

    def restore(self, stored: dict[str, Any]) -> None:
        self._packings, self._most = int(stored["packings"]), int(stored["most"])

    def _start(self) -> None:
        self._unused, self._proved = self.problem.weights.integers, 0
        self._cores: list[Core] = []

    def _finish(self, outcome: tuple[list[Core], np.ndarray, int, bool, float]) -> float:
        cores, self._unused, gain, is_full, seconds = outcome
        self._is_running = False
        self._cores += cores
        self._proved += gain
        self._most = max(self._most, self._proved)
        self.bounds.prove(self._proved, partial(_write_down, self._cores, len(self._cores)))
        if is_full:
            self._packings += 1
            self._start()
        return seconds


def _extend(
    unused: np.ndarray,
    theta: np.ndarray,
    seconds: float,
    rng: np.random.Generator,
    problem: Problem,
    stop: np.ndarray,
) -> tuple[list[Core], np.ndarray, int, bool, float]:
    """More cores, the weights that they leave, their worth, whether no more exist, and the seconds used."""
    unused, p, margins = unused.copy(), len(problem.kept), problem.Z @ theta / problem.norms
    cores: list[Core] = []
    gain, spent, size = 0, 0.0, 12 * p
    # Wrong rows are scarce, so those that give a core most leverage against the best hyperplane go first.
    is_scarce = margins < 0
    while spent < seconds and not stop[0]:
        parts = (np.flatnonzero((unused > 0) & (is_scarce == scarce)) for scarce in (True, False))
        chosen = [
            rng.choice(part, min(len(part), most), replace=False)
            for part, most in zip(parts, (size // 6, size), strict=True)
        ]
        rows = np.sort(np.concatenate(chosen))
        spent += cost.core(len(unused), len(rows), p)
        if core := _core(problem, rows, is_scarce[rows], rng):
            share = unused[core[0]].min()
            unused[core[0]] -= share
            cores.append(core)
            gain, size = gain + int(share), 12 * p
        elif len(rows) == np.count_nonzero(unused) or size * p > 2e7:
            return cores, unused, gain, True, spent
        else:
            size, seconds = 4 * size, max(seconds, spent + 1e-9)
    return cores, unused, gain, False, spent


def _core(problem: Problem, rows: np.ndarray, is_scarce: np.ndarray, rng: np.random.Generator) -> Core | None:
    Z, delta = problem.block(rows, problem.kept)
    n, p = Z.shape
    if n <= p:
        return None
    white = np.linalg.qr(Z / (norms := row_norms(Z))[:, None])[0]
    odds = rng.uniform(0.5, 1, n) * np.where(is_scarce, 1e-3, 1.0)
    basis = qr(white.T * odds, mode="r", pivoting=True)[1][:p]
    v = np.zeros(n)
    v[basis] = rng.uniform(1, 2, p)
    try:
        v += nnls(white.T, -v @ white)[0]
    except RuntimeError:  # it did not converge
        return None
    used, v = np.flatnonzero(v > 1e-14), v / norms
    return (rows[used], v[used]) if is_core(Z[used], delta[used], v[used]) else None


def _write_down(cores: list[Core], count: int) -> CoreProof:
    rows, multipliers = zip(*cores[:count], strict=True)
    return CoreProof(
        np.array([len(members) for members in rows]),
        np.concatenate(rows),
        np.concatenate(multipliers),
    )
