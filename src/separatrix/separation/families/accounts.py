"""What separation means in each family."""

import numpy as np

from separatrix.core.text import cell_text, counted, series
from separatrix.problem import cones
from separatrix.separation.conditions import all_of, none_of
from separatrix.separation.explanation import ADVICE
from separatrix.separation.families.account import Account, Cause
from separatrix.separation.families.names import class_names
from separatrix.table.data import Data

_SOME_CLASS = "the fitted probability of some class tends to 0 in {}"


class MultinomialAccount(Account):
    title, what_vanishes = "multinomial logistic regression", _SOME_CLASS
    labels_of = staticmethod(class_names)
    cone: cones.MultinomialCone

    def of_group(self, rows: np.ndarray, condition: str) -> Cause | None:
        is_absent = np.bincount(self.y[rows], minlength=len(self.labels)) == 0
        if not is_absent.any():
            return None
        say, classes = (all_of, ~is_absent) if sum(~is_absent) == 1 else (none_of, is_absent)
        text = say(rows.sum(), condition, self.outcome(*np.flatnonzero(classes)))
        return Cause(text, rows[self.cone.owners] & is_absent[self.cone.rivals])

    def of_score(self, coef: np.ndarray, culprits: list[str]) -> str:
        is_parted = np.zeros((len(self.labels),) * 2, bool)
        is_parted[self.y[self.cone.owners[self.is_open]], self.cone.rivals[self.is_open]] = True
        is_parted |= is_parted.T
        parts = []
        while is_parted.any():
            first = is_parted.sum(axis=1).argmax()
            others = [self.labels[k] for k in np.flatnonzero(is_parted[first])]
            parts.append(f"{self.outcome(first)} from {series(others)}")
            is_parted[first], is_parted[:, first] = False, False
        listed = "; and ".join(parts[:4] + ["more"] * (len(parts) > 4))
        return f"with no row on the wrong side, {series(culprits)} can part {listed}"


class OrdinalAccount(Account):
    title, what_vanishes = "ordinal regression", _SOME_CLASS
    advice = (
        ADVICE.partition("Then")[0] + "Then merge thin levels or classes, drop a term, or keep the model: "
        "regress gives the other estimates, and bounds each infinite one on one side."
    )
    labels_of = staticmethod(class_names)

    def of_group(self, rows: np.ndarray, condition: str) -> Cause | None:
        code = self.y[rows][0]
        if np.ptp(self.y[rows]) or 0 < code < len(self.labels) - 1:
            return None
        outcome = f"{self.outcome(code)}, the {'highest' if code else 'lowest'} class"
        return Cause(all_of(rows.sum(), condition, outcome), rows[self.cone.owners])

    def of_score(self, coef: np.ndarray, culprits: list[str]) -> str:
        text, rises = self.score(coef)
        return f"the class never {'falls' if rises else 'rises'} as {text} rises"


class PoissonAccount(Account):
    title, what_vanishes = "Poisson regression", "the fitted mean of {} tends to 0"

    @staticmethod
    def labels_of(data: Data) -> list[str]:
        return ["0", "above 0"]

    def opening(self) -> list[str]:
        if not (isinstance(self.cone, cones.PoissonWithStrata) and self.cone.is_empty.any()):
            return []
        rows = self.cone.is_empty
        self.is_open &= ~rows[self.cone.owners]
        count = len(np.unique(self.cone.observed.stratum_codes[rows]))
        strata = "1 stratum" if count == 1 else f"{count:,} strata"
        size = counted(rows.sum(), "row")
        return [f"in {strata}, with {size}, {self.name} is always 0, so the fixed effect is -inf"]

    def of_group(self, rows: np.ndarray, condition: str) -> Cause | None:
        if self.y[rows].any():
            return None
        return Cause(all_of(rows.sum(), condition, self.outcome(0)), rows[self.cone.owners])

    def of_score(self, coef: np.ndarray, culprits: list[str]) -> str:
        if not culprits:
            return f"every row has {self.outcome(0)}, so the intercept alone separates"
        text, rises = self.score(coef)
        if not self.y.any():
            return f"every row has {self.outcome(0)}, and {text} can lower their mean"
        within = "" if self.cone.observed.strata is None else "within each stratum, "
        return (
            f"{within}every count above 0 is in a row where {text} is at its "
            f"{'highest' if rises else 'lowest'}, and the other rows have {self.outcome(0)}"
        )


class ConditionalAccount(Account):
    title, what_vanishes = "conditional logistic regression", "the fitted probability of {} tends to 0 or 1"
    cone: cones.ConditionalCone

    @staticmethod
    def labels_of(data: Data) -> list[str]:
        return list(data.outcome.class_names or map(cell_text, data.outcome.binary()[0].tolist()))

    def of_level(self, rows: np.ndarray, condition: str) -> Cause | None:
        strata, (owners, others) = self.cone.observed.stratum_codes, (self.cone.owners, self.cone.partners)
        has = np.zeros((2, 2, strata.max() + 1), bool)  # by class, then by whether in the group
        has[self.y, rows * 1, strata] = True
        favouring, against = has[1, 1] & has[0, 0], has[1, 0] & has[0, 1]
        if favouring.any() == against.any():
            return None
        code, discordant = (1, favouring) if favouring.any() else (0, against)
        one, other = ("control", "case") if code else ("case", "control")
        count = discordant.sum()
        text = (
            f"no matched set has a {one} with {condition} and a {other} without, while {count:,} "
            f"{'has' if count == 1 else 'have'} the reverse"
        )
        # Against a threshold, a row is strict if the other class has none of its kind in the stratum.
        is_apart = ~has[1 - self.y, rows * 1, strata][owners]
        return Cause(text, np.where(owners == others, is_apart, rows[owners] != rows[others]))

    def of_score(self, coef: np.ndarray, culprits: list[str]) -> str:
        text, rises = self.score(coef)
        return f"in no matched set is {text} {'higher' if rises else 'lower'} for a control than for a case"


class CoxAccount(Account):
    title = "the Cox model"
    what_vanishes = "the share of the hazard of {} tends to 0"
    cone: cones.CoxCone

    @staticmethod
    def labels_of(data: Data) -> list[str]:
        return ["censored", "event"]

    def of_group(self, rows: np.ndarray, condition: str) -> Cause | None:
        if self.y[rows].any():
            return None
        return Cause(none_of(rows.sum(), condition, "an event"), rows[self.cone.owners])

    def of_level(self, rows: np.ndarray, condition: str) -> Cause | None:
        steps = rows[self.cone.others] * 1 - rows[self.cone.owners]
        if steps.min() >= 0:
            text = f"while a row with {condition} is at risk{self._within}, only such rows have events"
        elif steps.max() <= 0:
            text = f"a row with {condition} has its event only when no other kind is at risk{self._within}"
        else:
            return None
        return Cause(text, steps != 0)

    def of_score(self, coef: np.ndarray, culprits: list[str]) -> str:
        text, rises = self.score(coef)
        end = "highest" if rises else "lowest"
        return f"each event is in a row where {text} is the {end} of those at risk{self._within}"

    @property
    def _within(self) -> str:
        return "" if self.cone.observed.strata is None else " in the stratum"


ACCOUNTS: dict[str, type[Account]] = {
    "multinomial": MultinomialAccount,
    "ordinal": OrdinalAccount,
    "poisson": PoissonAccount,
    "conditional": ConditionalAccount,
    "cox": CoxAccount,
}
