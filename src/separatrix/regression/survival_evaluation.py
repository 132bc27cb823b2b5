"""A Cox model measured on rows that it has not seen."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from separatrix.classify.evaluation.result import LEAST_PROBABILITY, Evaluation
from separatrix.classify.evaluation.views import about_error, confusion_table
from separatrix.classify.measures import UNKNOWN, Estimate, auc_interval
from separatrix.classify.wording import DECIMAL, measure_rows
from separatrix.core.errors import InputError, either, mention, option
from separatrix.core.text import cell_text, counted
from separatrix.document.blocks import Document, Group, Section, Table
from separatrix.document.result import Result
from separatrix.regression.estimates import Estimates
from separatrix.regression.families.cox import CoxFamily
from separatrix.regression.family import read_offset
from separatrix.regression.model import RegressionClassifier, RegressionModel
from separatrix.regression.sampling import Sampling
from separatrix.regression.solver.hazards import failure_curve
from separatrix.regression.survival import read_times
from separatrix.regression.validation import resampled
from separatrix.table.description import Description
from separatrix.table.design import Design
from separatrix.table.inputs import is_frame
from separatrix.table.outcome import Outcome

RESAMPLES = 100  # for the concordance's variance


@dataclass(frozen=True, repr=False, eq=False)
class SurvivalEvaluation(Result):
    """A Cox model's `measures` on new rows.

    `at_time` has those of its risks at the `time`, if one was given.
    """

    data: Description
    concordance: Estimate
    calibration_slope: Estimate
    time: float | None
    at_time: Evaluation | None

    @property
    def measures(self) -> pd.DataFrame:
        """Each measure's `value`, and the `lower` and `upper` end of its 95% interval."""
        own = pd.DataFrame([self.concordance, self.calibration_slope], ["concordance", "calibration_slope"])
        return own if self.at_time is None else pd.concat([own, self.at_time.measures])

    def __repr__(self) -> str:
        return f"<SurvivalEvaluation: concordance {self.concordance.value:.3f}; print it to see more>"

    def _document(self, full: bool) -> Document:
        rows = [
            ("concordance", self.concordance, DECIMAL),
            ("calibration slope", self.calibration_slope, DECIMAL),
        ]
        about = (
            "The concordance is the share of comparable pairs in which the earlier event has the higher "
            "hazard. A slope below 1 says that the model's hazard ratios are too extreme for these rows."
        )
        own = Section(
            "The hazards", [f"Data: {self.data.size}.", Table(measure_rows("measure", rows)), about]
        )
        title = self.data.title("A Cox model", "on")
        if self.at_time is None:
            advice = (
                f"For the Brier score, calibration and decision curve of the risks, give {option('time')}."
            )
            return Document(title, [own, Section("", [advice])])
        without, events = np.bincount(self.at_time.sides, minlength=2).tolist()
        weighting = (
            f"The rest is about the risk of an event by time {cell_text(self.time)}. It rests on "
            f"{counted(events, 'row')} with an event by then and {without:,} followed beyond it, each "
            "weighted by its inverse chance of not being censored. Rows that were censored earlier are left "
            "out."
        )
        errors = Group(*about_error(self.at_time))
        rest = [
            section._replace(blocks=[_weighted_counts(self.at_time)])
            if section.title == "True and predicted classes"
            else section
            for section in self.at_time._document(full).sections
            if section.title  # the untitled one gives the weights as if they were the data's
        ]
        return Document(title, [own, Section("The risks", [weighting, errors]), *rest])

    def _record(self) -> dict[str, Any]:
        return {
            "data": self.data.record(),
            "concordance": self.concordance.record(),
            "calibration_slope": self.calibration_slope.record(),
            "time": self.time,
            "at_time": self.at_time and self.at_time._record(),
        }


def _weighted_counts(result: Evaluation) -> Group:
    header = confusion_table(result)[0]
    rows = [
        (label, *(f"{count:,.1f}" if count >= 1 or not count else f"{count:.2g}" for count in counts))
        for label, counts in zip(result.labels, result.confusion.tolist(), strict=True)
    ]
    opening = "These counts are weighted for censoring, and rounded. A risk over 50% is taken for an event:"
    return Group(opening, Table([(str(result.data.outcome.name), *header[1:]), *rows]))


def evaluate_survival(
    model: RegressionModel, X: Any, y: Any, time: float | None, *, labels: Any, **options: Any
) -> SurvivalEvaluation:
    if y is None and (y := model._origin.target if is_frame(X) else None) is None:
        raise InputError("The model does not name its outcome; give y, with two columns, time and event.")
    if labels:
        raise InputError(
            f"A Cox model takes no {either('labels', '--label')}; name the event with {option('positive')}."
        )
    if isinstance(y, str) and "Surv(" not in y:
        raise InputError(
            f"A Cox model's outcome has a time too; write {either('y', '--target')} as 'Surv(TIME, {y})'."
        )
    data = model._read(X, y, family="cox", **options)
    scores, rows = model._scores(data.design.matrix, read_offset(data)), data.design.rows
    strata, vectors = model._strata.of(X, rows), {k: v for k, v in data.vectors.items() if k == "cluster"}
    design = Design(scores, ["score"], rows, places=data.design.places)
    family = CoxFamily(replace(data, design=design, vectors=vectors | {"strata": strata}), Sampling())
    rng = np.random.default_rng(0)
    draws = pd.Series(
        [resampled(family, family.clusters, rng).concordance(scores[:, 0]) for _ in range(RESAMPLES)]
    )
    value, slope = family.concordance(scores[:, 0]), UNKNOWN
    concordance = UNKNOWN if math.isnan(value) else auc_interval(value, draws.var(), family.events.sum())
    with suppress(ArithmeticError, InputError):
        if np.isfinite((estimates := Estimates(family, "ml", 1)).fit.coef[0]):
            slope = Estimate(
                float(estimates.fit.coef[0]), *estimates.intervals(np.eye(1), 0.05, wald=False)[0]
            )
    at_time = None
    if time is not None:
        (time,) = read_times([time]).tolist()
        at_time = _at_time(model, family, 1 - model._survival(scores, strata, time), time)
    return SurvivalEvaluation(Description(data), concordance, slope, time, at_time)


def _at_time(model: RegressionModel, family: CoxFamily, risks: np.ndarray, time: float) -> Evaluation:
    """The rows whose state at `time` is known, as two classes, weighted as by Graf and others (1999)."""
    if np.isnan(risks).any() or time >= family.times.max():
        raise InputError(
            f"{mention('time')} is {time:g}, which the follow-up does not pass; give an earlier one."
        )
    if (family.entries > 0).any():
        raise InputError(f"Risks by a time need rows that are followed from 0; leave {mention('time')} out.")
    has_event = family.is_event & (family.times <= time)
    # An event comes before a censoring at the same time.
    ranks = (
        2.0 * np.unique(np.minimum(family.times, np.nextafter(time, np.inf)), return_inverse=True)[1]
        + ~has_event
    )
    is_lost = ~has_event & (family.times <= time)
    followed = 1 - failure_curve(family.entries.clip(max=-1), ranks, family.weights * is_lost, family.weights)
    at = np.flatnonzero(~is_lost & (family.totals > 0))
    risks, sides, classes = risks[at], has_event[at] * 1, np.array(["no", "yes"])
    outcome = Outcome(classes[sides], family.design.rows[at], name=f"event by {cell_text(time)}")
    data = replace(
        family.data,
        design=family.design.take(at),
        outcome=outcome,
        weights=family.totals[at],
        vectors={},
        family="binomial",
    )
    scores, given = (
        logit(risks.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)),
        family.data.vectors.get("cluster"),
    )
    return Evaluation(
        RegressionClassifier.of(model, classes),
        Description(data),
        classes.tolist(),
        sides,
        family.weights[at] / followed[at],
        None if given is None else pd.factorize(given[at])[0],
        (risks > 0.5) * 1,
        np.c_[-scores, scores],
        np.c_[1 - risks, risks],
    )
