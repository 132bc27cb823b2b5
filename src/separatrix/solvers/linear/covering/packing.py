"""The bound at one node of the conflict search: find cheap conflicts and pack them, by turns."""

from dataclasses import dataclass

import numpy as np

from separatrix.certificates.tokens import SHARE_STEPS
from separatrix.solvers.linear.covering.candidates import NEAR, SEEDS, Scout
from separatrix.solvers.linear.covering.conflict_kernel import Hunt, Market, Pool, hunt, make_feasible, pack
from separatrix.solvers.numerics.simplex import Scratch, Vertex

FREE, RIGHT, WRONG = 0, 1, 2
PASSES = 30  # of the packing, in one round
IDLE = 1.15  # an unused conflict whose rows cost more than this is forgotten

Course = tuple[tuple[int, float], ...]  # after each round at a node, the seeds tried and the packing's value


@dataclass(frozen=True)
class Stock:
    """The conflicts that a node knows, and the state of their packing."""

    pool: Pool
    numbers: np.ndarray  # each conflict's number in the certificate, or -1 if it has none yet
    prices: np.ndarray  # of the rows

    @classmethod
    def empty(cls, rows: int) -> "Stock":
        pool = Pool(np.zeros(1, np.int64), np.zeros(0, np.uint32), np.zeros(0), np.zeros(0))
        return cls(pool, np.zeros(0, np.int64), np.zeros(rows))

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in self.pool) + self.numbers.nbytes + self.prices.nbytes

    def sums(self, values: np.ndarray) -> np.ndarray:
        """For each conflict, the sum of a value for each member."""
        return np.diff(np.concatenate([[0], np.cumsum(values[self.pool.members])])[self.pool.starts])

    def only(self, keep: np.ndarray) -> "Stock":
        starts, members, multipliers, shares = self.pool
        sizes = np.diff(starts)
        entries = np.repeat(keep, sizes)
        pool = Pool(
            np.concatenate([[0], np.cumsum(sizes[keep])]),
            members[entries],
            multipliers[entries],
            shares[keep],
        )
        return Stock(pool, self.numbers[keep], self.prices)


@dataclass(frozen=True)
class Packing:
    stock: Stock
    shares: np.ndarray  # integers, in units of the heaviest weight / SHARE_STEPS, that overload no row
    course: Course
    is_settled: bool  # whether more conflicts are unlikely to help much
    seconds: float


def tighten(
    scout: Scout,
    status: np.ndarray,
    walls: np.ndarray,
    stock: Stock,
    course: Course,
    enough: float,
    seconds: float,
    rng: np.random.Generator,
    stop: np.ndarray,
) -> Packing:
    """Raise the packing until its value, in units of the heaviest weight, passes `enough` or stalls."""
    problem = scout.problem
    n, p = len(status), scout.columns
    w = problem.weights.floats / problem.weights.floats.max()
    beyond = np.zeros(len(walls))
    stiffness = np.concatenate([np.where(status == FREE, 1 / np.maximum(w, 1e-12), 0.0), beyond])
    market = Market(
        stiffness,
        np.zeros(len(stiffness)),
        np.concatenate([stock.prices * (status == FREE), beyond]),
        np.zeros(len(stiffness)),
    )
    stock = stock.only(stock.sums(np.concatenate([status == WRONG, beyond])) == 0)
    count = known = len(stock.numbers)
    room = min(4000, 400_000 // p)
    pool = Pool(
        *(
            np.concatenate([part, np.empty(room * size, part.dtype)])
            for part, size in zip(stock.pool, (1, p + 1, p + 1, 1), strict=True)
        )
    )
    feasible = np.zeros(len(pool.shares))
    available = np.flatnonzero(status != WRONG)
    ground = None
    spent, tried = 3e-4, course[-1][0] if course else 0
    typical = problem.weights.typical / int(problem.weights.grains.max())
    while True:
        spent += _pack(pool, count, market, PASSES)
        course += ((tried, float(pool.shares[:count].sum())),)
        settled = _has_stalled(course, enough, typical)
        must_end = settled or spent > seconds or count == len(pool.shares) or stop[0]
        if must_end or course[-1][1] > enough:
            spent += _pack(pool, count, market, 2 * PASSES)
            if make_feasible(pool, count, market, feasible) > enough or must_end:
                break
        style = scout.style(tried, rng)
        if ground is None or len(available) > scout.size or style is not NEAR or p < problem.Z.shape[1]:
            latest = rng.integers(count, size=style.around) if count else ()
            leaders = [
                i for c in latest for i in pool.members[pool.starts[c] : pool.starts[c + 1]].tolist() if i < n
            ]
            ground = scout.ground(available, leaders, market, walls, style, rng)
            spent += 2e-4 + 3e-8 * len(ground.rows.values) + 4e-8 * len(available)
        count, seeds, used = _hunt(
            ground, scout.seeds(ground, market.prices, style, rng), pool, count, market, rng, stop
        )
        tried, spent = tried + (seeds // 40 if style.around else seeds), spent + used

    end = pool.starts[count]
    pool = Pool(pool.starts[: count + 1], pool.members[:end], pool.multipliers[:end], pool.shares[:count])
    stock = Stock(pool, np.concatenate([stock.numbers, np.full(count - known, -1)]), market.prices[:n])
    shares = (np.minimum(feasible[:count], 2.0 * n) * (SHARE_STEPS * (1 - 1e-7))).astype(np.int64)
    keep = (shares > 0) | (pool.shares > 0) | (stock.sums(market.prices) < IDLE)
    return Packing(stock.only(keep), shares[keep], course, settled, spent)


def _pack(pool: Pool, count: int, market: Market, passes: int) -> float:
    pack(pool, count, market, passes)
    return 1e-5 + 1.5e-9 * passes * (pool.starts[count] + len(market.prices))


def _has_stalled(course: Course, enough: float, typical: float) -> bool:
    """Whether the last third of the seeds gained little, beside the value and beside what is missing."""
    tried, value = course[-1]
    earlier = [then for seeds, then in course if seeds <= min(tried - 3 * SEEDS, 2 * tried // 3)]
    return bool(earlier) and value - earlier[-1] < 0.3 * min(enough - value, 0.01 * value + 0.1 * typical)


def _hunt(
    ground: Hunt,
    seeds: np.ndarray,
    pool: Pool,
    count: int,
    market: Market,
    rng: np.random.Generator,
    stop: np.ndarray,
) -> tuple[int, int, float]:
    """Returns the pool's new size, the seeds tried and the seconds used."""
    m, p = len(ground.members), len(ground.rows.transposed)
    noise = rng.uniform(0.5, 1, 2 * m + 1)
    room = Vertex.origin(np.zeros(m), p), Scratch.of(m, p, stop), np.empty(m), np.empty((3, p))
    count, tried, steps = hunt(
        ground, seeds, noise, pool, count, market, *room, int(0.03 / ground.rows.pivot_seconds) + 1
    )
    return count, SEEDS if tried == len(seeds) else tried, 1e-4 + steps * ground.rows.pivot_seconds
