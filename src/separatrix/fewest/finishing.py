"""From the best hyperplane of the reduced problem to a result that the caller can recount."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from separatrix.certificates.format import certificate_of
from separatrix.core.clock import Clock
from separatrix.core.deadline import deadline
from separatrix.fewest.results import ErrorBounds
from separatrix.fewest.solver.bounds import Bounds
from separatrix.fewest.solver.heuristics.margin import WIDENING_SECONDS, widest
from separatrix.fewest.solver.ties import break_ties
from separatrix.problem.blurred_claims import tie_in_count
from separatrix.problem.digits import columns_too_coarse
from separatrix.problem.false_ties import refuse_false_tie
from separatrix.problem.reduction import Candidate, Problem, prepare
from separatrix.problem.subsets import places
from separatrix.separation.diagnosis import NO_DETAILS, unused_name
from separatrix.separation.solver.coefficients import Coefficients
from separatrix.separation.solver.cone import limits
from separatrix.separation.solver.verdict import separate_beside

NAMING_SECONDS = 0.5  # for the coefficients that would run off, even once the time limit has ended


@dataclass(frozen=True)
class CountedRule:
    coef: np.ndarray
    intercept: float
    rows: np.ndarray  # the caller's rows, of positive weight, that count against it
    errors: int  # their integer weight
    on_plane: int


def final_rule(problem: Problem, best: Candidate) -> CountedRule:
    """The rule of widest margin on the rows that `best` gets right.

    No row should lie on the plane, for there plain arithmetic might count it as right. For n_overlap
    rows may lie there, and the hyperplane stays as it is.
    """
    if not problem.ties_cost:
        return rule_of(problem, *problem.hyperplane(best.theta))
    enough = best.errors + problem.forced
    rules = []
    for theta in _variants(problem, best):
        rules.append(rule_of(problem, *problem.hyperplane(theta)))
        if rules[-1].errors <= enough and not rules[-1].on_plane:
            break
    return min(rules, key=lambda rule: (rule.errors, rule.on_plane))


def dense_rule(bounds: Bounds, threads: int | None) -> CountedRule:
    """With `threads`, the ties of a proved count are broken first, in the time that is left."""
    problem, best, clock = bounds.problem, bounds.incumbent, bounds.clock
    time_left = Clock(max(clock.limit - clock.elapsed, 0.0))
    theta = break_ties(bounds, time_left, threads) if threads and bounds.is_closed else None
    if theta is None:
        return final_rule(problem, best)
    rule = rule_of(problem, *problem.hyperplane(theta))
    if rule.errors <= best.errors + problem.forced and not rule.on_plane:
        return rule
    return min(rule, final_rule(problem, best), key=lambda rule: (rule.errors, rule.on_plane))


def short_rule(bounds: Bounds, threads: int | None) -> CountedRule:
    """The same among the rules on the columns that the incumbent uses, so that its zeros stay."""
    problem, theta = bounds.problem, bounds.incumbent.theta
    columns = np.flatnonzero(theta[int(problem.fit_intercept) :]).tolist() or [0]
    subset = prepare(
        problem.sample.on_columns(columns), fit_intercept=problem.fit_intercept, resolution=problem.resolution
    )
    own = Bounds(subset, subset.count(theta[places(problem, columns)]), bounds.clock)
    own.lower, own.sweep_seconds = own.incumbent.errors * bounds.is_closed, bounds.sweep_seconds
    rule = dense_rule(own, threads)
    coef = np.zeros(len(problem.scale))
    coef[columns] = rule.coef
    return rule_of(problem, coef, rule.intercept)


def rule_of(problem: Problem, coef: np.ndarray, intercept: float) -> CountedRule:
    """Count a hyperplane on the caller's own rows."""
    verdicts = problem.verdicts(coef, intercept)
    rows = np.flatnonzero(
        (verdicts <= 0 if problem.ties_cost else verdicts < 0) & (problem.sample.weights > 0)
    )
    return CountedRule(
        coef,
        intercept,
        rows,
        int(problem.integer_weights[rows].sum()),
        int(np.count_nonzero(verdicts[rows] == 0)),
    )


def bounds_of(
    bounds: Bounds,
    rule: CountedRule,
    certify: bool,
    details: Mapping[str, Any] | None = None,
    max_features: int | None = None,
) -> ErrorBounds:
    """The result of a run, in the caller's units."""
    problem, sample = bounds.problem, bounds.problem.sample
    lower = problem.forced + bounds.lower
    if lower > rule.errors:
        raise RuntimeError(
            "A hyperplane beats the proved lower bound. This is a bug in separatrix; please report it."
        )
    refuse_false_tie(tie_in_count(problem, lower, rule.coef, rule.intercept, max_features))
    certificate = None
    if certify:
        proof = bounds.proof() if bounds.proof else None
        certificate = certificate_of(
            problem, problem.quantity, lower, rule.errors, rule.coef, rule.intercept, proof, max_features
        )
    coarse: tuple[str, ...] = ()
    if problem.ties_cost and lower == rule.errors:
        margins = np.where(sample.positive, 1, -1) * (sample.X @ rule.coef + rule.intercept)
        margins[rule.rows] = 0.0
        coarse = columns_too_coarse(sample, rule.coef, margins)
    runaways = None if problem.ties_cost or not rule.errors else _runaways(problem, rule, bounds.clock)
    moves = [(seconds, low + problem.forced, high + problem.forced) for seconds, low, high in bounds.history]
    moves.append((bounds.clock.elapsed, lower, rule.errors))
    return ErrorBounds(
        quantity=problem.quantity,
        lower=problem.weight(lower),
        upper=problem.weight(rule.errors),
        is_optimal=lower == rule.errors,
        coef=rule.coef,
        intercept=rule.intercept,
        rows=rule.rows,
        classes=sample.classes,
        feature_names=sample.names,
        baseline=problem.weight(
            int(
                min(
                    problem.integer_weights[sample.positive].sum(),
                    problem.integer_weights[~sample.positive].sum(),
                )
            )
        ),
        elapsed=moves[-1][0],
        history=tuple((seconds, problem.weight(low), problem.weight(high)) for seconds, low, high in moves),
        certificate=certificate,
        details=details or {},
        max_features=max_features,
        rounded_columns=coarse,
        limits_without_rows=runaways,
    )


def _runaways(problem: Problem, rule: CountedRule, clock: Clock) -> dict[str, str] | None:
    """Each logistic coefficient's limit once the rule's wrong rows are removed. None if that is too slow."""
    clock, names = Clock(max(clock.remaining, NAMING_SECONDS)), problem.sample.names
    sides = problem.tolerance.sides(problem.sample.X, rule.coef, rule.intercept, exact=True)
    try:
        with deadline(clock):
            theta = problem.theta(rule.coef, rule.intercept)
            verdict = separate_beside(problem, clock, theta, sides[problem.origin] * problem.signs)
            ends = limits(problem, verdict, Coefficients.of(problem), clock)
    except NO_DETAILS:
        return None
    constant = [unused_name("intercept", names)] if problem.fit_intercept else []
    return dict(zip([*constant, *names], ends, strict=True))


def _variants(problem: Problem, best: Candidate) -> Iterator[np.ndarray]:
    wide = widest(problem, ~problem.not_right(best.theta), best.theta, WIDENING_SECONDS)
    starts = [best.theta] if wide is None or not wide.theta.any() else [wide.theta, best.theta]
    wobble = np.zeros(len(best.theta))
    wobble[problem.kept] = np.cos(1.0 + np.arange(len(problem.kept)) ** 2)
    for theta in starts:
        for size in (0.0, 1e-3, 1e-6):
            yield theta + size * (np.abs(theta).max() or 1.0) * wobble
