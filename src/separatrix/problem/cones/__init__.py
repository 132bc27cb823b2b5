"""Each family's data as the rows A of a cone. Its estimate exists unless some b has A b >= 0 and A b != 0.

That is the separation of a table with one class and no intercept, so the solver and the checker of binary
tables serve. The order of the rows is part of what a certificate means: docs/internals/formats.md defines it.
"""

from separatrix.problem.cones.conditional import ConditionalCone
from separatrix.problem.cones.cone import Cone
from separatrix.problem.cones.cox import CoxCone
from separatrix.problem.cones.multinomial import MultinomialCone
from separatrix.problem.cones.ordinal import OrdinalCone
from separatrix.problem.cones.poisson import PoissonCone, PoissonWithStrata
from separatrix.table.families import Observations

__all__ = ["ConditionalCone", "Cone", "CoxCone", "MultinomialCone", "PoissonWithStrata", "cone_of"]

_CONES: dict[str, type[Cone]] = {
    "multinomial": MultinomialCone,
    "ordinal": OrdinalCone,
    "poisson": PoissonCone,
    "conditional": ConditionalCone,
    "cox": CoxCone,
}


def cone_of(observed: Observations, resolution: float) -> Cone:
    is_absorbed = observed.family == "poisson" and observed.strata is not None
    return (PoissonWithStrata if is_absorbed else _CONES[observed.family])(observed, resolution)
