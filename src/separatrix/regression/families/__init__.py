"""The kinds of outcome that `regress` takes, one to a file."""

from separatrix.regression.families.conditional import ConditionalFamily
from separatrix.regression.families.cox import CoxFamily
from separatrix.regression.families.logistic import BinomialFamily
from separatrix.regression.families.multinomial import MultinomialFamily
from separatrix.regression.families.ordinal import OrdinalFamily
from separatrix.regression.families.poisson import PoissonFamily
from separatrix.regression.family import Family

FAMILIES: dict[str, type[Family]] = {
    family.name: family
    for family in (
        BinomialFamily,
        MultinomialFamily,
        OrdinalFamily,
        PoissonFamily,
        ConditionalFamily,
        CoxFamily,
    )
}
