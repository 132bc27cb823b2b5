"""Each family's data as the rows A of a cone. Its estimate exists unless some b has A b >= 0 and A b != 0.

That is the separation of a table with one class and no intercept, so the solver and the checker of binary
tables serve. The order of the rows is part of what a certificate means: docs/file-formats.md defines it.
"""

from separatrix.data.cones.conditional import Conditional
from separatrix.data.cones.cone import Cone
from separatrix.data.cones.cox import Cox
from separatrix.data.cones.multinomial import Multinomial
from separatrix.data.cones.ordinal import Ordinal
from separatrix.data.cones.poisson import Poisson, PoissonWithStrata
from separatrix.data.families import Observations

__all__ = ["Conditional", "Cone", "Cox", "Multinomial", "PoissonWithStrata", "cone_of"]

_CONES: dict[str, type[Cone]] = {
    "multinomial": Multinomial,
    "ordinal": Ordinal,
    "poisson": Poisson,
    "conditional": Conditional,
    "cox": Cox,
}


def cone_of(observed: Observations, resolution: float) -> Cone:
    is_absorbed = observed.family == "poisson" and observed.strata is not None
    return (PoissonWithStrata if is_absorbed else _CONES[observed.family])(observed, resolution)
