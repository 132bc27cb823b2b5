"""Cox's partial likelihood with its derivatives, compiled.

Each join of the network is like a logistic term.
"""

import math
from typing import NamedTuple

from separatrix.core.algebra import PLAIN, TRANSPOSED, add, clear, copy, dot, gemm, gemv
from separatrix.core.jit import helper
from separatrix.core.routines import Floats, vectorised_routine
from separatrix.core.simd import moved
from separatrix.regression.solver.points import INFORMATION, LOGLIK, PENALTY, STAGE, Parts, parts_of
from separatrix.regression.solver.risk_sets import Joins, average, hand_down, mix


class RiskSets(NamedTuple):
    joins: Joins
    size: int
    Z: Floats  # (rows, size)
    offset: Floats
    log_weights: Floats
    events: Floats
    draws: Floats  # for each node


class State(NamedTuple):
    """The first five have a line for each join, and the others one for each node."""

    weights: Floats  # in the information
    gaps: Floats  # between the means of its two parts
    shares: Floats
    rests: Floats
    spare_lines: Floats
    levels: Floats
    multiples: Floats
    lines: Floats


def state_length(rows: int, joins: int, size: int) -> int:
    return joins * (3 + 2 * size) + (rows + joins) * (2 + size)


@vectorised_routine
def add_risk_sets(cells: Floats, sets: RiskSets, memory: Floats) -> None:
    joins, size = sets.joins, sets.size
    rows, count, point, nodes = joins.rows, joins.number, parts_of(cells, size), joins.rows + joins.number
    shares = moved(memory, count * (1 + size))
    levels = moved(shares, count * (2 + size))
    gaps, rests, spare = moved(memory, count), moved(shares, count), moved(shares, 2 * count)
    state = State(memory, gaps, shares, rests, spare, levels, moved(levels, nodes), moved(levels, 2 * nodes))
    if cells[STAGE] == PENALTY:
        _add_penalty(joins, size, state, point)
        return
    copy(rows, sets.offset, levels)
    gemv(TRANSPOSED, size, rows, 1.0, sets.Z, size, point.theta, 1, 1.0, levels, 1)
    cells[LOGLIK] += dot(rows, sets.events, levels)
    add(rows, 1.0, sets.log_weights, levels)
    mix(joins, levels, state.multiples, shares, rests)
    flows = state.multiples  # the draws that pass through each node
    for node in range(nodes):
        if sets.draws[node]:
            cells[LOGLIK] -= sets.draws[node] * (levels[node] + math.log(state.multiples[node]))
        flows[node] = sets.draws[node]
    hand_down(joins, shares, rests, 1, flows)
    add(rows, -1.0, sets.events, flows)
    gemv(PLAIN, size, rows, -1.0, sets.Z, size, flows, 1, 1.0, point.score, 1)
    if cells[STAGE] == INFORMATION:
        copy(rows * size, sets.Z, state.lines)
        average(joins, shares, rests, size, state.lines)
        for at in range(count):
            one, other = moved(state.lines, joins.one[at] * size), moved(state.lines, joins.other[at] * size)
            state.weights[at] = weight = shares[at] * rests[at] * flows[rows + at]
            for column in range(size):
                gaps[at * size + column] = gap = one[column] - other[column]
                spare[at * size + column] = weight * gap
        gemm(PLAIN, TRANSPOSED, size, size, count, 1.0, gaps, size, spare, size, 1.0, point.information, size)


@helper
def _add_penalty(joins: Joins, size: int, state: State, point: Parts) -> None:
    """The third cumulants, contracted with the inverse of the information."""
    rows, count, weights = joins.rows, joins.number, state.weights
    whitened, traces, factors, pulls = state.spare_lines, state.levels, state.multiples, state.lines
    gemm(TRANSPOSED, PLAIN, size, count, size, 1.0, point.root, size, state.gaps, size, 0.0, whitened, size)
    clear(rows, traces)
    for at in range(count):
        share, rest, white, variance = state.shares[at], state.rests[at], moved(whitened, at * size), 0.0
        for column in range(size):
            variance += white[column] * white[column]
        first, second = traces[joins.one[at]], traces[joins.other[at]]
        traces[rows + at] = share * (first + rest * variance) + rest * second
        factors[at] = weights[at] * ((rest - share) * variance + first - second) / 2.0
    clear((rows + count) * size, pulls)
    for at in range(count - 1, -1, -1):
        share, rest, white, crossed = state.shares[at], state.rests[at], moved(whitened, at * size), 0.0
        one, other = moved(pulls, joins.one[at] * size), moved(pulls, joins.other[at] * size)
        for column in range(size):
            pull, own = pulls[(rows + at) * size + column], weights[at] * white[column]
            crossed += pull * white[column]
            one[column] += share * pull + own
            other[column] += rest * pull - own
        factors[at] += share * rest * crossed
    gemv(PLAIN, size, count, 1.0, state.gaps, size, factors, 1, 1.0, point.gradient, 1)
