"""A table's verdict on separation. It is all that `analyze` gives in the families beside the binomial."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from separatrix.certificates.format import Certificate
from separatrix.core.clock import Clock
from separatrix.readers.dataset import Dataset
from separatrix.separation.check import diagnose
from separatrix.separation.diagnosis import NO_DETAILS, Diagnosis
from separatrix.separation.explanation import Explanation


@dataclass(frozen=True)
class Finding:
    """The verdict speaks of the file's rows."""

    dataset: Dataset
    resolution: float
    separation: Diagnosis | None
    obstacle: str | None  # why there is no verdict
    interrupted: bool

    @property
    def certificate(self) -> Certificate | None:
        return self.detail("certificate")

    @cached_property
    def explanation(self) -> Explanation:
        if self.separation is None:
            return Explanation(f"No verdict on separation. {self.obstacle}", [], [], [])
        return self.separation.explanation()

    def detail(self, name: str) -> Any:
        """An attribute of the separation, or None if it ran out of time."""
        try:
            return getattr(self.separation, name, None)
        except NO_DETAILS:
            return None

    @property
    def is_separated(self) -> bool:
        return self.separation is not None and self.separation.kind != "none"

    @property
    def separated(self) -> np.ndarray | None:
        """The separated observations, if there is a verdict."""
        if self.separation is None:
            return None
        return np.flatnonzero(np.isin(self.dataset.response.rows, self.separation.separated_rows))


def find_verdict(dataset: Dataset, resolution: float, time_limit: float | None) -> Finding:
    data, clock = dataset.data(), Clock(time_limit)
    try:
        separation = diagnose(data, None, resolution, clock)
    except (TimeoutError, ArithmeticError) as error:
        return Finding(dataset, resolution, None, str(error), False)
    try:
        separation.work_out(clock)
    except KeyboardInterrupt:
        separation.work_out(Clock(0))  # so that unfinished details are not computed later
        return Finding(dataset, resolution, separation, None, True)
    return Finding(dataset, resolution, separation, None, False)
