"""How the rows were sampled: what their weights mean, their dispersion, and what a tie in time means."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from separatrix.core.errors import InputError, check_choice, mention
from separatrix.regression.solver.families.cox import TIES

WEIGHT_TYPES = ("auto", "frequency", "sampling")


@dataclass(frozen=True)
class Sampling:
    weight_type: str = "auto"
    dispersion: float | str = "auto"
    ties: str = "efron"

    def __post_init__(self) -> None:
        check_choice("weight_type", self.weight_type, WEIGHT_TYPES)
        check_choice("ties", self.ties, TIES)
        given: Any = self.dispersion
        if not (
            given == "auto"
            if isinstance(given, str)
            else isinstance(given, Real) and 0 < float(given) < 1e100
        ):
            cure = "give auto to estimate it, or a positive number, such as 1 for no overdispersion."
            raise InputError(f"{mention('dispersion')} is {given!r}; {cure}")

    def split(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Each row's frequency, and its sampling weight if it has one. Those have a mean of 1."""
        are_whole = not (weights % 1).any()
        if self.weight_type == "frequency" or (self.weight_type == "auto" and are_whole):
            return weights, None
        return (weights > 0).astype(float), weights / weights[weights > 0].mean()
