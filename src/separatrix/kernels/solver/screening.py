"""An additive logistic fit that screens the columns, and its share in the average with a kernel's fit.

Each column has a line in its first warp, and a measurement also has a bend. The coefficients of such a part
are normal, with a variance that is either 0 or log-normal: a spike and a slab. The slab's probability and
place are learnt, once from all the lines and once from all the bends. So among many useless columns a part
needs strong evidence, and among useful ones hardly any.

The posterior is approximated as in expectation propagation (Minka 2001). Taking a coefficient's own prior out
of the normal approximation leaves what the rows say of it. That gives the mixture's posterior mean, and the
coefficient gets the normal prior which has the same one.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from separatrix.kernels.solver.classifier import Machine
from separatrix.kernels.solver.factor import times_triangle
from separatrix.kernels.solver.fits import HeldOutValues, Learner
from separatrix.kernels.solver.likelihood import AdditiveFit, minimise
from separatrix.kernels.solver.logistic import Logistic
from separatrix.kernels.solver.splines import line_and_bends
from separatrix.kernels.solver.warping import ColumnMap, Warping

MOST_FEATURES, MOST_BENDS = 500, 4
FIRST_LINE, FIRST_BEND = 0.1, 0.01  # variances
UPDATES, TOLERANCE = 6, 1e-4
VARIANCES = np.r_[1e-6, 2.0 ** np.arange(-9, 8)]  # the spike, and then the slabs' grid
SLABS = softmax(-0.5 * ((np.log2(VARIANCES[1:]) - np.arange(-5, 4)[:, None]) / 1.5) ** 2, axis=1)
SLAB_CHANCES = (0.03, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9, 1)
PRIORS = np.array([np.r_[1 - chance, chance * slab] for chance in SLAB_CHANCES for slab in SLABS])
SHARES = np.linspace(0, 1, 21)
DOUBT = 1.5  # divides the held-out log likelihoods, since both fits chose their columns on those rows


@dataclass(frozen=True)
class Screen:
    intercept: float
    curves: tuple[ColumnMap, ...]  # each column's effect on the log odds, at the knots of its warp
    held_out: np.ndarray  # the log odds, of the cases that the criterion holds out
    relevance: np.ndarray  # (columns,) the prior variance of each effect, over that of the warped column


def screen(warping: Warping, model: Logistic) -> Screen | None:
    """The fit to the model's rows, which are in the columns' own units. None for too many columns."""
    rows, columns = model.rows, len(warping.maps)
    measurements = sum(len(each.knots) > 2 for each in warping.maps)
    room = min(MOST_FEATURES, model.settings.affordable_rank(len(rows)))
    if columns > room or model.clock.expired:
        return None
    most, shares = min(MOST_BENDS, (room - columns) // max(measurements, 1)), rows.w / rows.w.sum()
    at_knots, at_rows = zip(
        *(_features(each, x, shares, most) for each, x in zip(warping.maps, rows.values.T, strict=True)),
        strict=True,
    )
    Z, sizes = np.vstack([np.ones(len(rows)), *at_rows]).T, np.array([len(each) for each in at_knots])
    part = np.concatenate([2 * column + (np.arange(size) > 0) for column, size in enumerate(sizes)])
    unit = rows.w.sum() / model.cases
    fits = model.map(
        lambda w: _fit(model, Z, part, w, unit), list(model.fit_weights(model.settings.criterion))
    )
    whole, starts = fits[0], np.cumsum(sizes) - sizes
    held_out = model.assess(np.array([fit.f for fit in fits]), times_triangle(Z, whole.root, model.map))[2]
    curves = (
        ColumnMap(each.knots, theta @ features)
        for each, theta, features in zip(
            warping.maps, np.split(whole.theta[1:], starts[1:]), at_knots, strict=True
        )
    )
    squares = shares @ Z[:, 1:] ** 2
    relevance = np.add.reduceat(squares * unit / whole.ridge[1:], starts) / (squares[starts] + 1e-12)
    return Screen(float(whole.theta[0]), tuple(curves), held_out.decision, relevance)


def averaged(
    machine: Machine, held_out: HeldOutValues, additive: Screen, model: Learner
) -> tuple[Machine, HeldOutValues]:
    """A weighted mean of the two fits' log odds, and of their held-out values.

    The additive fit's share is its posterior mean, with the held-out loss for a likelihood.
    """
    shift = model.costs_priors.shift

    def mixed(share: float) -> HeldOutValues:
        return replace(
            held_out, decision=(1 - share) * held_out.decision + share * (additive.held_out + shift)
        )

    losses = model.cases * np.array([model.score(mixed(share)) for share in SHARES])
    share = float(SHARES @ softmax(-losses / DOUBT))
    return replace(
        machine,
        function=machine.function.affine(1 - share, share * (additive.intercept + shift)),
        curves=tuple(ColumnMap(knots, share * values) for knots, values in additive.curves),
        tuning=replace(machine.tuning, additive_share=share),
    ), mixed(share)


def _features(column_map: ColumnMap, x: np.ndarray, shares: np.ndarray, most: int) -> tuple[np.ndarray, ...]:
    """The column's line and up to `most` bends, with mean 0: (features, knots) and (features, rows)."""
    knots, u = column_map
    places = np.interp(x, knots, np.arange(len(knots)))
    below = places.astype(np.intp)
    at_knots = u[None]
    if len(knots) > 2:
        mass = 0.99 * np.bincount((places + 0.5).astype(np.intp), shares, len(knots)) + 0.01 / len(knots)
        at_knots = np.vstack([u, line_and_bends(u, mass, most)[1].T])
    steps = np.diff(at_knots, append=0.0)
    at_rows = at_knots.take(below, axis=1) + (places - below) * steps.take(below, axis=1)
    means = (at_rows @ shares)[:, None]
    return at_knots - means, at_rows - means


def _fit(model: Logistic, Z: np.ndarray, part: np.ndarray, w: np.ndarray, unit: float) -> AdditiveFit:
    """`part` is even for a line's coefficient and odd for a bend's, and `unit` is the weight of a case."""
    variances, theta, gram = np.where(part % 2, FIRST_BEND, FIRST_LINE), np.zeros(Z.shape[1]), None
    theta[0] = np.diff(np.log(model.costs_priors.shares))[0]
    for _ in range(UPDATES + 1):
        ridge = np.r_[0, unit / variances]
        fit = minimise(
            lambda: [(slice(None), Z)], model.rows.y, w, ridge, theta, TOLERANCE, model.clock, gram
        )
        if model.clock.expired:
            break
        theta, gram, posterior = fit.theta, fit.gram, unit * (fit.root[:, 1:] ** 2).sum(axis=0)
        precision = np.maximum(1 / posterior - 1 / variances, 1e-9)
        # Undamped, columns that say the same would all drop out together, and then all return.
        variances = np.sqrt(variances * _matched_variances(precision, theta[1:] / posterior, part))
    return fit


def _matched_variances(precision: np.ndarray, pull: np.ndarray, part: np.ndarray) -> np.ndarray:
    """The rows give each coefficient the log likelihood pull * theta - precision * theta^2 / 2."""
    signal = precision[:, None] * VARIANCES
    log_evidence = np.zeros((part[-1] + 1, len(VARIANCES)))
    np.add.at(log_evidence, part, (pull[:, None] ** 2 * VARIANCES / (1 + signal) - np.log1p(signal)) / 2)
    posterior = softmax(log_evidence, axis=1) + 1e-100
    for evidence in (posterior[::2], posterior[1::2]):
        marginal = evidence @ PRIORS.T
        evidence *= softmax(np.log(marginal).sum(axis=0)) / marginal @ PRIORS
    kept, lost = ((posterior[part] * each / (1 + signal)).sum(axis=1) for each in (VARIANCES, 1))
    return kept / lost
