"""The unit of work that threads and clusters run."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

Run: TypeAlias = Callable[[Any, np.ndarray], Any]  # of the shared data and a clock's flag; it can be pickled


@dataclass(frozen=True)
class Task:
    """`run` goes to any thread or worker. `finish` takes its result here, and returns its nominal seconds."""

    run: Run
    finish: Callable[[Any], float]
