"""The kinds of outcome that `regress` takes, one to a file."""

from separatrix.api.regression.families.conditional import Matched
from separatrix.api.regression.families.cox import Hazards
from separatrix.api.regression.families.logistic import Logistic
from separatrix.api.regression.families.multinomial import Unordered
from separatrix.api.regression.families.ordinal import Ranked
from separatrix.api.regression.families.poisson import Counts
from separatrix.api.regression.family import Family

FAMILIES: dict[str, type[Family]] = {
    family.name: family for family in (Logistic, Unordered, Ranked, Counts, Matched, Hazards)
}
