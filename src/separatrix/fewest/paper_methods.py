"""Running one of the paper's methods: its limits, the clock, Ctrl-C and the result."""

from collections.abc import Callable
from typing import Any

import numpy as np

from separatrix.core.errors import InputError, Interrupted
from separatrix.core.tasks import Task
from separatrix.core.threads import Pipeline
from separatrix.fewest.finishing import CountedRule, bounds_of, final_rule, rule_of
from separatrix.fewest.paper import enumeration, heuristic, mle, projections, svm
from separatrix.fewest.paper import options as methods
from separatrix.fewest.paper.trial import MethodRun, OutOfTime, TooLarge
from separatrix.fewest.results import ErrorBounds
from separatrix.fewest.solver.bounds import Bounds
from separatrix.fewest.solver.portfolio import Portfolio
from separatrix.fewest.solver.progress import reporter
from separatrix.problem.reduction import MOST_COLUMNS_TO_ALIAS, Problem

METHODS: dict[str, tuple[type, Callable[[MethodRun, Any], None]]] = {
    "projections": (methods.Projections, projections.run),
    "mle": (methods.MLE, mle.run),
    "heuristic": (methods.Heuristic, heuristic.run),
    "svm": (methods.SVM, svm.run),
    "enumeration": (methods.Enumeration, enumeration.run),
}


def run_method(
    method: Any,
    bounds: Bounds,
    rng: np.random.Generator,
    *,
    threads: int,
    certify: bool,
    progress: bool | Callable[[float, float, float], None],
) -> ErrorBounds:
    """The result of `method`, a name or an object. The incumbent is kept until it finds one."""
    problem, clock = bounds.problem, bounds.clock
    name, options = _look_up(method)
    _check_size(name, problem)
    trial = MethodRun(problem, clock, rng)
    is_exact, finished = name == "enumeration", False

    def work(*_: Any) -> bool:
        try:
            METHODS[name][1](trial, options)
        except OutOfTime:
            return False
        return True

    def result() -> ErrorBounds:
        finding = trial.finding
        bounds.offer(finding.best)
        if finding.best and not is_exact:  # a fit's last step counts, not its best one
            bounds.incumbent = finding.best
            bounds.history[:] = [move for move in bounds.history if move[2] >= bounds.incumbent.errors]
        if not certify:
            bounds.lower = finding.lower
        rule = (
            final_rule(problem, bounds.incumbent) if is_exact else _own_rule(problem, bounds.incumbent.theta)
        )
        return bounds_of(bounds, rule, certify, {**finding.details, "finished": finished})

    try:
        with reporter(progress, bounds) as show:

            def tick() -> None:
                bounds.offer(trial.finding.best)
                show()

            pipeline = Pipeline(threads, problem, clock, tick)
            trial.map = pipeline.pool.shared_map
            try:
                pipeline.add(Task(work, float), is_brief=False)
                finished = bool(pipeline.finish_next())
                tick()
                if certify and is_exact and finished and not bounds.is_closed:
                    # A sweep leaves no record that the checker knows, so the provers derive the bound anew.
                    Portfolio(bounds, rng, threads=threads, max_rounds=None, record=True).run(show)
            finally:
                pipeline.close()
            return result()
    except KeyboardInterrupt:
        raise Interrupted(result()) from None


def _look_up(method: Any) -> tuple[str, Any]:
    for name, (kind, _) in METHODS.items():
        if isinstance(method, kind):
            return name, method
        if method is kind or (isinstance(method, str) and method == name):
            return name, kind()
    raise InputError(
        f"method is {method!r}; give 'auto', {', '.join(map(repr, METHODS))}, "
        "or an object such as separatrix.methods.SVM(C=100)."
    )


def _check_size(name: str, problem: Problem) -> None:
    if name == "enumeration":
        enumeration.check_size(problem)
    elif name != "svm" and problem.Z.shape[1] > MOST_COLUMNS_TO_ALIAS:
        raise TooLarge(
            f"Method {name!r} takes at most {MOST_COLUMNS_TO_ALIAS:,} columns, the intercept included, "
            f"and here are {problem.Z.shape[1]:,}; use 'svm' or 'auto'."
        )


def _own_rule(problem: Problem, theta: np.ndarray) -> CountedRule:
    """The rule of theta itself, tilted slightly only if rows lie on it, where a recount might differ.

    A cut never leaves a row there. A hyperplane through the origin may.
    """
    rules = []
    tilt = (np.abs(theta).max() or 1.0) * np.cos(1.0 + np.arange(len(theta)) ** 2)
    for size in (0.0, 1e-9, 1e-6, 1e-3):
        rules.append(rule_of(problem, *problem.hyperplane(theta + size * tilt)))
        if not rules[-1].on_plane:
            break
    return min(rules, key=lambda rule: rule.on_plane)
