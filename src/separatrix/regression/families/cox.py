"""Survival times, which may be censored, of rows that may enter late."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from separatrix.core.errors import InputError
from separatrix.core.text import amount
from separatrix.regression.family import Family
from separatrix.regression.sampling import Sampling
from separatrix.regression.solver import Cox, Likelihood
from separatrix.regression.solver.concordance import concordance
from separatrix.regression.solver.families.cox import event_ranges
from separatrix.table.data import Data
from separatrix.table.inputs import Matrix


class CoxFamily(Family):
    name, title, ratio, mean = "cox", "Cox regression", "hazard ratio", "relative_hazard"
    plain_models = "a PHReg"

    def __init__(self, data: Data, sampling: Sampling) -> None:
        super().__init__(data, sampling)
        self.times, self.is_event, self.starts = data.outcome.survival()
        self.entries = np.full(len(self.times), -np.inf) if self.starts is None else self.starts
        self.strata = np.zeros(len(self.times), np.intp) if data.strata is None else data.strata
        self.events, self.has_intercept = self.totals * self.is_event, False
        if not self.events.any():
            raise InputError("Every time is censored; at least one row must have an event.")

    def model(self, X: Matrix) -> Likelihood:
        return Cox(
            X,
            self.times,
            self.is_event,
            entry=self.starts,
            ties=self.sampling.ties,
            strata=self.data.strata,
            weights=self.weights,
            copies=self.totals,
            offset=self.offset,
        )

    def concordance(self, scores: np.ndarray) -> float:
        return concordance(scores, self.entries, self.times, self.is_event, self.strata, self.weights)

    def at_risk(self) -> np.ndarray:
        """The rows that are at risk at some event."""
        return np.flatnonzero(
            np.less(*event_ranges(self.strata, self.entries, self.times, self.events > 0)) * self.totals
        )

    def separated(self) -> np.ndarray:
        """Rows stay comparable if a chain of ties joins them."""
        (cone, is_strict, rows), count = self.cone(), len(self.times)
        links = rows[cone.owners[~is_strict]], rows[cone.others[~is_strict]]
        return connected_components(
            coo_array((np.ones(len(links[0])), links), (count, count)), directed=False
        )[1]

    def about_outcome(self) -> str:
        events = self.events.sum()
        return f"{amount(events)} event{'s' * bool(events != 1)} in {self.size}"

    def about_model(self) -> list[str]:
        said = [
            f"The likelihood is Cox's partial one, with {self.sampling.ties.title()}'s rule for tied times."
        ]
        if self.starts is not None:
            said.append("A row is at risk after its start, and up to its stop.")
        if (self.times != self.data.outcome.numbers()[0][:, 0]).any():
            said.append("Times that agree to ten digits count as tied.")
        if self.data.strata is None:
            return said
        return [*said, f"Each stratum has its own baseline hazard. {self.about_strata('an event')}"]
