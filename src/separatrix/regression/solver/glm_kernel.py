"""The binomial and Poisson likelihoods with their derivatives, compiled."""

import math
from typing import NamedTuple

from separatrix.core.algebra import PLAIN, TRANSPOSED, UPPER, clear, copy, gemm, gemv, mirror, syrk
from separatrix.core.jit import helper
from separatrix.core.routines import Floats, vectorised_routine
from separatrix.core.simd import moved
from separatrix.regression.solver.points import INFORMATION, LOGLIK, PENALTY, STAGE, parts_of

TILE = 256  # rows that are worked on together, within the processor's caches


class Block(NamedTuple):
    """Some consecutive rows of the design, and the vectors of all rows."""

    Z: Floats  # (size, length)
    totals: Floats
    weights: Floats
    offset: Floats
    size: int
    length: int
    first: int
    rows: int
    is_binomial: bool


@vectorised_routine
def add_block(cells: Floats, block: Block, state: Floats) -> None:
    """The state begins with the four lines of `GLM.cumulants`."""
    size, rows, stride, point = block.size, block.rows, block.length, parts_of(cells, block.size)
    eta = moved(state, 4 * rows)
    for start in range(0, stride, TILE):
        count, first, Z = min(TILE, stride - start), block.first + start, moved(block.Z, start)
        tile, residuals = moved(eta, count), moved(state, first)
        if cells[STAGE] == PENALTY:
            gemm(PLAIN, PLAIN, count, size, size, 1.0, Z, stride, point.root, size, 0.0, tile, count)
            thirds, variances = moved(residuals, 2 * rows), moved(residuals, 3 * rows)
            clear(count, variances)
            for column in range(size):
                white = moved(tile, column * count)
                for at in range(count):
                    variances[at] += white[at] * white[at]
            for at in range(count):
                eta[at] = thirds[at] * variances[at]
            gemv(TRANSPOSED, count, size, 0.5, Z, stride, eta, 1, 1.0, point.gradient, 1)
            continue
        copy(count, moved(block.offset, first), eta)
        gemv(PLAIN, count, size, 1.0, Z, stride, point.theta, 1, 1.0, eta, 1)
        totals, weights = moved(block.totals, first), moved(block.weights, first)
        variances, thirds = moved(residuals, rows), moved(residuals, 2 * rows)
        if block.is_binomial:
            cells[LOGLIK] += _binomial(count, eta, totals, weights, residuals, variances, thirds)
        else:
            cells[LOGLIK] += _poisson(count, eta, totals, weights, residuals, variances, thirds)
        gemv(TRANSPOSED, count, size, 1.0, Z, stride, residuals, 1, 1.0, point.score, 1)
        if cells[STAGE] == INFORMATION:
            for at in range(count):
                eta[at] = math.sqrt(variances[at])
            for column in range(size):
                plain, scaled = moved(Z, column * stride), moved(tile, column * count)
                for at in range(count):
                    scaled[at] = plain[at] * eta[at]
            syrk(UPPER, TRANSPOSED, size, count, 1.0, tile, count, 1.0, point.information, size)
    mirror(size, point.information)


@helper
def _binomial(
    count: int,
    eta: Floats,
    totals: Floats,
    trials: Floats,
    residuals: Floats,
    variances: Floats,
    thirds: Floats,
) -> float:
    """All is computed from the less likely outcome, whose probability keeps its digits in the tails."""
    loglik, product = 0.0, 1.0
    for at in range(count):
        odds = math.exp(-abs(eta[at]))
        thirds[at] = odds
        if trials[at] == 1.0:  # one logarithm serves all such rows
            product *= 1.0 + odds
        else:
            loglik -= trials[at] * math.log1p(odds)
    for at in range(count):
        odds, side = thirds[at], math.copysign(1.0, eta[at])
        likelier = 1.0 / (1.0 + odds)
        expected, surplus = trials[at] * odds * likelier, totals[at] - trials[at] * max(side, 0.0)
        loglik += surplus * eta[at]
        residuals[at] = surplus + side * expected
        variances[at] = expected * likelier
        thirds[at] = side * expected * (odds - 1.0) * likelier * likelier
    return loglik - math.log(product)


@helper
def _poisson(
    count: int,
    eta: Floats,
    totals: Floats,
    weights: Floats,
    residuals: Floats,
    variances: Floats,
    thirds: Floats,
) -> float:
    loglik = 0.0
    for at in range(count):
        mean = weights[at] * math.exp(min(eta[at], 700.0))  # a row of weight 0 must not overflow
        loglik += eta[at] * totals[at] - mean
        residuals[at] = totals[at] - mean
        variances[at] = thirds[at] = mean
    return loglik
