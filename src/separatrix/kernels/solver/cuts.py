"""Where a fitted function is cut into two classes, from its held-out values."""

import math
from dataclasses import replace

import numpy as np

from separatrix.core.clock import Clock
from separatrix.core.threads import serial_map
from separatrix.kernels.solver.classifier import Machine
from separatrix.kernels.solver.factor import Stored
from separatrix.kernels.solver.newton import Descent

SLOPE_VARIANCE, LEAST_SLOPE = 25.0, 1e-3  # the prior keeps the slope finite on separated data


def fit_sigmoid(decision: np.ndarray, y: np.ndarray, w: np.ndarray) -> tuple[float, float]:
    """The slope, above 0, and the offset that turn held-out decision values into the sample's log odds."""
    Z = np.column_stack([np.ones(len(y)), decision])
    constant = math.log(w[y > 0].sum() / w[y < 0].sum())
    descent = Descent(Stored(Z), y, w, np.array([constant, 0.0]), Clock(None), serial_map)
    descent.logistic(SLOPE_VARIANCE, 1e-12)
    offset, slope = descent.theta.tolist()
    return (slope, offset) if slope > LEAST_SLOPE else (LEAST_SLOPE, constant)


def with_sensitivity(
    machine: Machine, side: int, least: float, decision: np.ndarray, w: np.ndarray
) -> Machine:
    """Move the cut, if need be, so that it is expected to find a share `least` of new cases of class `side`.

    `decision` holds the held-out values of that class. A new case falls below the k-th of n with probability
    k / (n + 1). The class's cost rises to match, so the probabilities stay as they are.
    """
    sign = 2 * side - 1
    order = np.argsort(sign * decision)
    below = np.cumsum(w[order]) / (w.sum() + w @ w / w.sum())
    at = max(0, int(np.searchsorted(below, 1 - least + 1e-12)) - 1)
    move = 1e-9 - sign * float(decision[order[at]])
    if move <= 0:
        return machine
    costs = machine.costs_priors.costs.copy()
    costs[side] *= math.exp(machine.slope * move)
    return replace(
        machine,
        function=machine.function.affine(1.0, sign * move),
        costs_priors=replace(machine.costs_priors, costs=costs),
    )
