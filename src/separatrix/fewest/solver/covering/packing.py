"""The bound at one node: column generation on the packing LP.

Rounds alternate between improving the shares of the known conflicts and pricing new ones, until the bound
prunes the node or stops rising. Shares are then rounded down to integers that overload no row.
"""

import bisect
from dataclasses import dataclass

import numpy as np

from separatrix.certificates.tokens import SHARE_STEPS
from separatrix.fewest.solver.covering.candidates import BRIEF, NEAR, SEEDS, RowSelector, Selection
from separatrix.fewest.solver.covering.conflict_kernel import (
    Conflicts,
    PackingState,
    PricingProblem,
    make_feasible,
    pack,
    price_conflicts,
)
from separatrix.fewest.solver.covering.tableau import MOST_COLUMNS, Tableau, price_by_tableau
from separatrix.problem import cost
from separatrix.problem.simplex import SimplexScratch, Vertex

FREE, RIGHT, WRONG = 0, 1, 2
LOAD_ROUNDING = 1e-7  # shares shrink by this, far more than the rounding of the rows' loads
PASSES = 15  # of the packing, in one round
LONGEST_ROUND = 0.03  # nominal seconds of pricing
IDLE = 1.8  # an unused conflict whose rows cost more than this is forgotten

# After each round at a node, the seeds tried and the packing's value.
BoundHistory = tuple[tuple[int, float], ...]


@dataclass(frozen=True)
class CutPool:
    """The conflicts that a node knows, and the state of their packing."""

    conflicts: Conflicts
    numbers: np.ndarray  # each conflict's number in the certificate, or -1 if it has none yet
    prices: np.ndarray  # of the rows

    @classmethod
    def empty(cls, rows: int) -> "CutPool":
        conflicts = Conflicts(np.zeros(1, np.int64), np.zeros(0, np.uint32), np.zeros(0), np.zeros(0))
        return cls(conflicts, np.zeros(0, np.int64), np.zeros(rows))

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in self.conflicts) + self.numbers.nbytes + self.prices.nbytes

    def sums(self, values: np.ndarray) -> np.ndarray:
        """For each conflict, the sum of a value for each member."""
        return np.diff(
            np.concatenate([[0], np.cumsum(values[self.conflicts.members])])[self.conflicts.starts]
        )

    def demand(self) -> np.ndarray:
        """For each row, how many cheap conflicts hold it, as a share of the most."""
        starts, members, n = self.conflicts.starts, self.conflicts.members, len(self.prices)
        cheapness = np.exp(-3 * self.sums(np.pad(self.prices, (0, int(members.max(initial=n)) + 1 - n))))
        counts = np.bincount(members, np.repeat(cheapness, np.diff(starts)), n)[:n]
        return counts / (counts.max() + 1e-9)

    def only(self, keep: np.ndarray) -> "CutPool":
        starts, members, multipliers, shares = self.conflicts
        sizes = np.diff(starts)
        entries = np.repeat(keep, sizes)
        conflicts = Conflicts(
            np.concatenate([[0], np.cumsum(sizes[keep])]),
            members[entries],
            multipliers[entries],
            shares[keep],
        )
        return CutPool(conflicts, self.numbers[keep], self.prices)


@dataclass(frozen=True)
class Packing:
    cut_pool: CutPool
    shares: np.ndarray  # integers, in units of the heaviest weight / SHARE_STEPS, that overload no row
    history: BoundHistory
    is_settled: bool  # whether more conflicts are unlikely to help much
    seconds: float


def tighten(
    selector: RowSelector,
    status: np.ndarray,
    constraints: np.ndarray,
    cut_pool: CutPool,
    history: BoundHistory,
    enough: float,
    seconds: float,
    rng: np.random.Generator,
    stop: np.ndarray,
) -> Packing:
    """Raise the packing until its value, in units of the heaviest weight, passes `enough` or stalls."""
    problem = selector.problem
    n, p = len(status), selector.columns
    w = problem.weights.floats / problem.weights.floats.max()
    beyond = np.zeros(len(constraints))
    inverse_weights = np.concatenate([np.where(status == FREE, 1 / np.maximum(w, 1e-12), 0.0), beyond])
    state = PackingState(
        inverse_weights,
        np.zeros(len(inverse_weights)),
        np.concatenate([cut_pool.prices * (status == FREE), beyond]),
        np.zeros(len(inverse_weights)),
    )
    cut_pool = cut_pool.only(cut_pool.sums(np.concatenate([status == WRONG, beyond])) == 0)
    count = known = len(cut_pool.numbers)
    room = min(4000, 400_000 // p)
    conflicts = Conflicts(
        *(
            _with_room(part, room * size)
            for part, size in zip(cut_pool.conflicts, (1, p + 1, p + 1, 1), strict=True)
        )
    )
    feasible = np.zeros(len(conflicts.shares))
    available = np.flatnonzero(status != WRONG)
    candidates, selection = None, NEAR
    spent, tried = cost.SMALL_LP, history[-1][0] if history else 0
    typical = problem.weights.typical / int(problem.weights.integers.max())
    # A round among alike rows sees few of the table's, so it takes more rounds to tell a stall.
    patience = SEEDS * (max(7, min(n // 80, 50)) if selector.levels.size else 5)
    is_brief = selector.has_few_errors and len(constraints) == 0 and (status != FREE).any()
    next_packing = 0.0
    while True:
        if spent >= next_packing or count == len(conflicts.shares):  # it gets at most half of the time
            used = _pack(conflicts, count, state, PASSES)
            spent, next_packing = spent + used, spent + 2 * used
            overload = state.prices[:n] @ (state.loads[:n] - w)
            history += ((tried, float(conflicts.shares[:count].sum() - overload)),)
        settled = (
            _is_slow(history, enough, typical)
            if is_brief
            else _has_stalled(history, enough, typical, patience)
        )
        must_end = settled or spent > seconds or count == len(conflicts.shares) or stop[0]
        if must_end or history[-1][1] > enough:
            spent += _pack(conflicts, count, state, 4 * PASSES)
            if make_feasible(conflicts, count, state, feasible) > enough or must_end:
                break
        previous, selection = selection, BRIEF if is_brief else selector.selection(tried, rng)
        if (
            candidates is None
            or len(available) > selector.size
            or selection is not NEAR
            or previous is not NEAR
            or p < problem.Z.shape[1]
        ):
            latest = rng.integers(count, size=selection.around) if count else ()
            anchors = [
                i
                for c in latest
                for i in conflicts.members[conflicts.starts[c] : conflicts.starts[c + 1]].tolist()
                if i < n
            ]
            candidates = selector.candidates(available, anchors, state, constraints, selection, rng)
            spent += cost.pricing_problem(len(candidates.rows.values), len(available))
            spent += cost.per_row(selector.levels.size, 2) if selection.alike else 0.0
        count, seeds, used = _price(
            candidates,
            selector.seeds(candidates, state.prices, selection, rng),
            conflicts,
            count,
            state,
            selection,
            rng,
            stop,
        )
        tried, spent = tried + (seeds // 40 if selection.around else seeds), spent + used

    end = conflicts.starts[count]
    conflicts = Conflicts(
        conflicts.starts[: count + 1],
        conflicts.members[:end],
        conflicts.multipliers[:end],
        conflicts.shares[:count],
    )
    cut_pool = CutPool(
        conflicts, np.concatenate([cut_pool.numbers, np.full(count - known, -1)]), state.prices[:n]
    )
    shares = (np.minimum(feasible[:count], 2.0 * n) * (SHARE_STEPS * (1 - LOAD_ROUNDING))).astype(np.int64)
    keep = (shares > 0) | (conflicts.shares > 0) | (cut_pool.sums(state.prices) < IDLE)
    return Packing(cut_pool.only(keep), shares[keep], history, settled, spent)


def _with_room(values: np.ndarray, room: int) -> np.ndarray:
    longer = np.empty(len(values) + room, values.dtype)
    longer[: len(values)] = values
    return longer


def _pack(conflicts: Conflicts, count: int, state: PackingState, passes: int) -> float:
    pack(conflicts, count, state, passes)
    return cost.packing(passes, conflicts.starts[count] + len(state.prices))


def _has_stalled(history: BoundHistory, enough: float, typical: float, patience: int) -> bool:
    """Whether the last third of the seeds gained little, beside the value and beside what is missing."""
    tried, value = history[-1]
    earlier = bisect.bisect(history, (min(tried - patience, 2 * tried // 3), np.inf))
    return earlier > 0 and value - history[earlier - 1][1] < min(enough - value, 0.01 * value + 0.1 * typical)


def _is_slow(history: BoundHistory, enough: float, typical: float) -> bool:
    """Whether the last two rounds gained less than twice what is missing, or than two typical rows."""
    return len(history) > 2 and history[-1][1] - history[-3][1] < 2 * min(enough - history[-1][1], typical)


def _price(
    candidates: PricingProblem,
    seeds: np.ndarray,
    conflicts: Conflicts,
    count: int,
    state: PackingState,
    selection: Selection,
    rng: np.random.Generator,
    stop: np.ndarray,
) -> tuple[int, int, float]:
    """Price on a tableau, and in double precision if that is in doubt.

    Returns the list's new size, the seeds tried and the seconds used.
    """
    m, p = len(candidates.members), len(candidates.rows.transposed)
    noise, sums, seconds = rng.uniform(0.5, 1, 2 * m + 1), np.empty((3, p)), 0.0
    setting = candidates, seeds, noise, conflicts
    tried, is_doubtful = 0, True
    if p <= MOST_COLUMNS and candidates.rows.transposed.size:
        tableau = Tableau.of(candidates.rows.transposed, state.prices[candidates.members])
        each = cost.tableau_step(m, p)
        count, tried, steps, tally = price_by_tableau(
            *setting, count, tableau, sums, stop, int(LONGEST_ROUND / each)
        )
        seconds += cost.CALL + steps * each
        is_doubtful = tally < 0 if selection.alike else tally <= 0  # a few alike rows may have no conflict
    if is_doubtful:
        room = Vertex.origin(np.zeros(m), p), SimplexScratch.of(m, p, stop), np.empty(m)
        each = candidates.rows.pivot_seconds
        count, tried, steps = price_conflicts(
            *setting, count, state, *room, sums, int(LONGEST_ROUND / each) + 1
        )
        seconds += cost.CALL + steps * each
    return count, SEEDS if tried == len(seeds) else tried, seconds
