"""Cases and controls in matched sets."""

from functools import cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from separatrix.core.errors import InputError
from separatrix.core.text import amount, cell_text
from separatrix.regression.family import Family
from separatrix.regression.sampling import Sampling
from separatrix.regression.solver import Conditional, Likelihood
from separatrix.table.data import Data
from separatrix.table.inputs import Matrix

MOST_STEPS = 250_000  # a set's rows times its cases, or its controls if they are fewer


class ConditionalFamily(Family):
    name, title, ratio, mean = "conditional", "conditional logistic regression", "odds ratio", "relative_odds"
    plain_models = "a ConditionalLogit"

    def __init__(self, data: Data, sampling: Sampling) -> None:
        super().__init__(data, sampling)
        assert data.strata is not None
        self.classes, self.is_case = data.outcome.binary()
        self.events, self.has_intercept = self.totals * self.is_case, False
        self.present = self.model_rows = np.flatnonzero(self.totals)
        _, first, self.sets = np.unique(data.strata[self.present], return_index=True, return_inverse=True)
        weights, rows = self.weights[self.present], self.design.rows[self.present]
        if (differs := weights != weights[first][self.sets]).any():
            raise InputError(
                f"The weight in {self.design.places.place(rows[differs.argmax()])} differs from another in "
                "its matched set. A weight counts a whole set; to count single rows, repeat them."
            )
        sizes, cases = np.bincount(self.sets), np.bincount(self.sets, self.is_case[self.present])
        self.fewer = np.minimum(cases, sizes - cases)
        if not self.fewer.any():
            raise InputError("No matched set has both a case and a control; check the strata.")
        if (steps := sizes * self.fewer * (self.fewer > 1)).max() > MOST_STEPS:
            raise InputError(
                f"A matched set has {sizes[steps.argmax()]:,} rows and {cases[steps.argmax()]:,.0f} cases, "
                "which is too many for the exact likelihood. Sets this large need no conditioning: make the "
                "strata a predictor in the binomial family."
            )

    @cached_property
    def clusters(self) -> np.ndarray | None:
        """A cluster holds whole sets, so those that share a set are joined."""
        sets, given = self.data.strata, super().clusters
        if given is None or sets is None:
            return None
        count = len(sets)
        links = coo_array((np.ones(count), (sets, count + given)), (2 * count, 2 * count))
        return connected_components(links, directed=False)[1][sets]

    def model(self, X: Matrix) -> Likelihood:
        at = self.present
        offset = None if self.offset is None else self.offset[at]
        return Conditional(X[at], self.is_case[at], self.sets, weights=self.weights[at], offset=offset)

    def separated(self) -> np.ndarray:
        return super().separated()[self.present]

    def about_outcome(self) -> str:
        outcome = self.data.outcome
        assert self.classes is not None
        label = cell_text((outcome.class_names or self.classes.tolist())[-1])
        return f"{outcome.name} = {label} in {amount(self.events.sum())} of {self.size}"

    def about_model(self) -> list[str]:
        given = self.data.vectors.get("cluster")
        are_joined = given is not None and self.cluster_count < len(set(given[self.present].tolist()))
        return [
            *(["Clusters that share a matched set count as one."] if are_joined else []),
            "The likelihood is conditional on the number of cases in each stratum, or matched set.",
            self.about_strata("a case or a control", int(np.count_nonzero(self.fewer))),
            *([] if self.weight_type is None else ["A weight counts a whole set."]),
        ]
