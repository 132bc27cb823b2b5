"""The binomial and Poisson likelihoods with their derivatives, compiled.

The two triangular products are written out, since BLAS takes twice as long for the usual numbers of columns.
"""

import math
from typing import NamedTuple

from separatrix.core.algebra import PLAIN, TRANSPOSED, clear, copy, gemv, mirror
from separatrix.core.jit import helper
from separatrix.core.routines import Floats, vectorised_routine
from separatrix.core.simd import WIDTH, load, moved, spread, store, total
from separatrix.regression.solver.points import INFORMATION, LOGLIK, PENALTY, SLOPE, STAGE, parts_of

TILE = 128  # rows that are worked on together, within the processor's first cache
STRIP = 2 * WIDTH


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


def state_length(rows: int, size: int) -> int:
    return 4 * rows + (size + 3) * TILE


@vectorised_routine
def add_block(cells: Floats, block: Block, state: Floats) -> None:
    """The state begins with the four lines of `GLM.cumulants`."""
    size, rows, stride, point = block.size, block.rows, block.length, parts_of(cells, block.size)
    eta, factors, tile = (
        moved(state, 4 * rows),
        moved(state, 4 * rows + TILE),
        moved(state, 4 * rows + 2 * TILE),
    )
    for start in range(0, stride, TILE):
        count, first, Z = min(TILE, stride - start), block.first + start, moved(block.Z, start)
        residuals, variances = moved(state, first), moved(state, rows + first)
        thirds, width = moved(variances, rows), -(-count // STRIP) * STRIP
        if cells[STAGE] != PENALTY:
            copy(count, moved(block.offset, first), eta)
            gemv(PLAIN, count, size, 1.0, Z, stride, point.theta, 1, 1.0, eta, 1)
            totals, weights = moved(block.totals, first), moved(block.weights, first)
            if block.is_binomial:
                cells[LOGLIK] += _binomial(count, eta, totals, weights, residuals, variances, thirds)
            else:
                cells[LOGLIK] += _poisson(count, eta, totals, weights, residuals, variances, thirds)
            gemv(TRANSPOSED, count, size, 1.0, Z, stride, residuals, 1, 1.0, point.score, 1)
        if cells[STAGE] == SLOPE:
            continue
        for at in range(count):
            factors[at] = 1.0 if cells[STAGE] == PENALTY else math.sqrt(variances[at])
        clear(width, moved(tile, size * width))
        for column in range(size):
            plain, scaled = moved(Z, column * stride), moved(tile, column * width)
            for at in range(count):
                scaled[at] = plain[at] * factors[at]
            clear(width - count, moved(scaled, count))
        if cells[STAGE] == INFORMATION:
            _add_gram(size, width, tile, point.information)
            continue
        _whitened_norms(size, width, tile, point.root, eta)
        copy(count, eta, moved(thirds, rows))
        for at in range(count):
            eta[at] *= thirds[at]
        gemv(TRANSPOSED, count, size, 0.5, Z, stride, eta, 1, 1.0, point.gradient, 1)
    mirror(size, point.information)


@helper
def _add_gram(size: int, width: int, tile: Floats, out: Floats) -> None:
    """Add the lower triangle of tile tile', two lines by two. A line of zeros follows the last."""
    for row in range(0, size, 2):
        for column in range(0, row + 1, 2):
            one, other = moved(tile, row * width), moved(tile, column * width)
            a = b = c = d = spread(0.0)
            for at in range(0, width, WIDTH):
                upper, lower = load(one, at), load(one, width + at)
                left, right = load(other, at), load(other, width + at)
                a, b, c, d = a + upper * left, b + upper * right, c + lower * left, d + lower * right
            place = moved(out, row * size + column)
            place[0] += total(a)
            if column < row:
                place[1] += total(b)
            if row + 1 < size:
                place[size] += total(c)
                place[size + 1] += total(d)


@helper
def _whitened_norms(size: int, width: int, tile: Floats, root: Floats, out: Floats) -> None:
    """The squared norms of the columns of root @ tile, for a lower triangular root."""
    for start in range(0, width, STRIP):
        low = high = spread(0.0)
        for row in range(size - 1, -1, -2):
            one, other = moved(root, row * size), moved(root, (row - (row > 0)) * size)
            a = b = c = d = spread(0.0)
            for column in range(row + 1):
                left, right = load(tile, column * width + start), load(tile, column * width + start + WIDTH)
                a, b = a + one[column] * left, b + one[column] * right
                c, d = c + other[column] * left, d + other[column] * right
            low, high = low + a * a, high + b * b
            if row:
                low, high = low + c * c, high + d * d
        store(out, start, low)
        store(out, start + WIDTH, high)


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
