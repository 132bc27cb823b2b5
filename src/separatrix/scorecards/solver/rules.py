"""What a card may do with its candidates: the signs of their points, and the columns that it must use."""

from typing import NamedTuple

import numpy as np

from separatrix.core.jit import helper


class Rules(NamedTuple):
    """Each array has a whole number for each candidate."""

    signs: np.ndarray  # 1 or -1 where its points must have that sign, and otherwise 0
    chains: np.ndarray  # candidates with the same number, the cuts of one column, get points of one sign
    required: np.ndarray  # 0, or a bit for its column; a card has a condition for each bit that occurs

    @classmethod
    def none(cls, candidates: int) -> "Rules":
        return cls(np.zeros(candidates, np.int64), np.arange(candidates), np.zeros(candidates, np.int64))

    @property
    def all_required(self) -> int:
        return int(np.bitwise_or.reduce(self.required))


@helper
def allows(rules: Rules, conditions: np.ndarray, j: int, negative: int) -> bool:
    """Whether the sign of a set's condition j fits those before it. Bit i of `negative` is the sign of i."""
    own = negative >> j & 1
    is_allowed = rules.signs[conditions[j]] != 2 * own - 1
    for i in range(j):
        if rules.chains[conditions[i]] == rules.chains[conditions[j]] and negative >> i & 1 != own:
            is_allowed = False
    return is_allowed
