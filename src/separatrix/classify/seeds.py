"""The seed that a classifier's `random_state` stands for."""

from numbers import Integral
from typing import Any

from sklearn.utils import check_random_state

from separatrix.core.errors import InputError


def read_seed(random_state: Any) -> int:
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    try:
        return int(check_random_state(random_state).randint(2**31 - 1))
    except ValueError:
        raise InputError(
            f"random_state is {random_state!r}; give a whole number, 0 or more, or None."
        ) from None
