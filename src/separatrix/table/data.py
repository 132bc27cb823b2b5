"""Labelled rows: the design, the outcome, and what goes with each row."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from separatrix.table.design import Design
from separatrix.table.families import Observations
from separatrix.table.inputs import Sample
from separatrix.table.outcome import Outcome, two_classes
from separatrix.table.provenance import Provenance


@dataclass(frozen=True, eq=False)
class Data:
    """The complete rows of the caller's data. Solvers take its `sample`, or else its `observations`."""

    design: Design
    outcome: Outcome
    weights: np.ndarray
    vectors: Mapping[str, np.ndarray]
    dropped: np.ndarray  # the positions of the caller's rows that lack a value
    is_plain: bool = True  # False for a model, such as a probit, whose estimates are not its family's own
    family: str = "binomial"
    formula: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # the names of those vectors that are columns
    notes: tuple[str, ...] = ()  # what was done to the data
    source: Provenance | None = None  # if they came from a file

    @cached_property
    def classes(self) -> tuple[np.ndarray, np.ndarray]:
        """Of a multinomial or ordinal outcome: the labels in order, and each row's among them."""
        return self.outcome.classes(self.weights, ranked=self.family == "ordinal")

    @cached_property
    def strata(self) -> np.ndarray | None:
        """Each row's stratum, numbered from 0 in the order in which they first appear."""
        return None if (given := self.vectors.get("strata")) is None else _numbered(given)

    def observations(self) -> Observations:
        """The outcome as any family but the binomial reads it."""
        times, entries, design = None, None, self.design
        match self.family:
            case "poisson":
                y = self.outcome.incidents()
            case "conditional":
                y = self.outcome.binary()[1].astype(np.intp)
            case "cox":
                times, events, entries = self.outcome.survival()
                y = events.astype(np.intp)
            case _:
                y = self.classes[1]
        at = np.flatnonzero(self.weights)
        strata = self.strata if self.strata is None or len(at) == len(y) else _numbered(self.strata[at])
        return Observations(
            self.family,
            design.matrix[at],  # a copy, for details are worked out when the caller may have changed theirs
            tuple(design.names),
            design.eps,
            design.fit_intercept,
            y[at],
            None if times is None else times[at],
            strata,
            self.weights[at],
            design.rows[at],
            None if entries is None else entries[at],
        )

    def sample(self, *, one_class: bool = False) -> Sample:
        """The outcome as two classes. The sample's `positions` give the caller's row for each of its own."""
        return two_classes(self.design, self.outcome, self.weights, one_class=one_class)


def _numbered(labels: np.ndarray) -> np.ndarray:
    import pandas as pd

    return pd.factorize(labels)[0]
