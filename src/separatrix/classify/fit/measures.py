"""Held-out measures as JSON."""

import math
from typing import Any

from separatrix.classify.performance import Performance


def performance_record(performance: Performance) -> dict[str, Any]:
    """Each measure with its interval, or None where it is unknown."""
    estimates = performance._asdict().items()
    return {name: None if math.isnan(each.value) else each._asdict() for name, each in estimates}
