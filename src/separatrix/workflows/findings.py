"""The analysis of a file's data, and what its text, JSON, rows and report have in common."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from separatrix.api.separation.causes import Wording
from separatrix.api.separation.diagnosis import NO_DETAILS
from separatrix.api.separation.explanation import Explanation
from separatrix.data.inputs import Sample
from separatrix.files.dataset import Dataset
from separatrix.files.table import cell_text
from separatrix.solvers.linear.run import Options
from separatrix.workflows.analyze import Analysis, analyze
from separatrix.workflows.inequality import Inequality, shortened


@dataclass(frozen=True)
class Findings:
    """The bounds' `rows` are observations: rows of `sample`. The verdict speaks of the file's rows."""

    dataset: Dataset
    sample: Sample
    resolution: float
    analysis: Analysis

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        resolution: float,
        time_limit: float | None,
        jobs: int,
        seed: int,
        **others: Any,
    ) -> "Findings":
        design, response, sample = dataset.design, dataset.response, dataset.sample()
        first, second = map(cell_text, response.classes)
        analysis = analyze(
            sample,
            response.rows,
            design.terms,
            Wording(None if response.grouped else response.name, (first, second), design.references),
            Options.of(time_limit, None, jobs, seed, **others),
            fit_intercept=design.fit_intercept,
            resolution=resolution,
        )
        return cls(dataset, sample, resolution, analysis)

    @cached_property
    def explanation(self) -> Explanation:
        if self.analysis.separation is None:
            return Explanation(f"No verdict on separation. {self.analysis.obstacle}", [], [], [])
        return self.analysis.separation.explanation()

    def detail(self, name: str) -> Any:
        """An attribute of the separation, or None if it ran out of time."""
        try:
            return getattr(self.analysis.separation, name)
        except NO_DETAILS:
            return None

    @property
    def is_separated(self) -> bool:
        return self.analysis.separation is not None and self.analysis.separation.kind != "none"

    @property
    def separated(self) -> np.ndarray | None:
        """The separated observations, if there is a verdict."""
        if self.analysis.separation is None:
            return None
        return np.flatnonzero(np.isin(self.dataset.response.rows, self.analysis.separation.separated_rows))

    @cached_property
    def rule(self) -> Inequality:
        result, fit_intercept = self.analysis.min_errors, self.dataset.design.fit_intercept
        return shortened(Inequality(result.coef, -result.intercept), self.sample, fit_intercept=fit_intercept)
