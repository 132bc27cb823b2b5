"""A fitted additive function: its values, and each component with its posterior variance."""

from dataclasses import dataclass, replace

import numpy as np

from separatrix.core.threads import Map
from separatrix.kernels.additive.basis import Basis
from separatrix.kernels.solver.functions import Kernel
from separatrix.kernels.solver.points import Points, Vectors

ADDITIVE = Kernel("additive")


@dataclass(frozen=True, eq=False)
class Components:
    basis: Basis
    coef: np.ndarray  # theta, with the intercept first
    covariances: tuple[np.ndarray, ...]  # the posterior's, for each term's coefficients
    lambdas: np.ndarray  # (parts,)
    freedom: np.ndarray  # (terms,) effective degrees of freedom
    spreads: np.ndarray  # (terms,) each component's standard deviation over the training rows

    @property
    def kernel(self) -> Kernel:
        return ADDITIVE

    def affine(self, slope: float, shift: float) -> "Components":
        """f + shift. The components are log odds, so they take no other slope than 1."""
        assert slope == 1
        return replace(self, coef=np.r_[self.coef[0] + shift, self.coef[1:]])

    def __call__(self, points: Points, map: Map) -> np.ndarray:
        assert isinstance(points, Vectors)
        return self.basis(points.values) @ self.coef

    def component(self, term: int, *values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A term's effect and its posterior standard deviation, at rows of the columns of its variables."""
        mains = self.basis.mains
        if term < len(mains):
            Z = mains[term].features(values[0])
        else:
            pair = self.basis.pairs[term - len(mains)]
            Z = pair.features(*(mains[k].features(x) for k, x in zip(pair.mains, values, strict=True)))
        variance = np.einsum("ij,ij->i", Z @ self.covariances[term], Z)
        return Z @ self.coef[self.basis.spans[term]], np.sqrt(np.maximum(variance, 0))
