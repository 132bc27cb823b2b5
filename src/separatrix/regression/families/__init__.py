"""The kinds of outcome that `regress` takes, one to a file."""

from separatrix.regression.families.conditional import Matched
from separatrix.regression.families.cox import Hazards
from separatrix.regression.families.logistic import Logistic
from separatrix.regression.families.multinomial import Unordered
from separatrix.regression.families.ordinal import Ranked
from separatrix.regression.families.poisson import Counts
from separatrix.regression.family import Family

FAMILIES: dict[str, type[Family]] = {
    family.name: family for family in (Logistic, Unordered, Ranked, Counts, Matched, Hazards)
}
