"""What all the estimators share: how they are saved and copied."""

import copy
import os
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from separatrix.api.estimators.saving import save_model


class BaseClassifier(ClassifierMixin, BaseEstimator):
    """A `client` is a live connection, so clones share it and pickles leave it out."""

    client: Any

    @property
    def predictor_names_(self) -> np.ndarray:
        """The columns that the model works with: `feature_names_in_`, with factors and formulas expanded."""
        if (coding := getattr(self, "_coding", None)) is not None:
            return np.array(coding.names, dtype=object)
        if hasattr(self, "feature_names_in_"):
            return self.feature_names_in_
        return np.array([f"x{j}" for j in range(self.n_features_in_)], dtype=object)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to a file that `load_model` reads without running any code from it."""
        save_model(self, path)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | ({"client": None} if hasattr(self, "client") else {})

    def __sklearn_clone__(self) -> Self:
        clone = BaseEstimator.__sklearn_clone__(copy.copy(self))
        if hasattr(self, "client"):
            clone.client = self.client
        return clone
