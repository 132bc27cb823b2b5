"""The header of a model file of version 1 or 2, as version 3 has it."""

import math
from typing import Any

MEASURES = ("error", "cost", "sensitivity", "specificity", "auc")


def upgraded(header: dict[str, Any]) -> dict[str, Any]:
    """They keep what `separatrix fit` knew in the table, and the figures with each pair's tuning."""
    table, labels, fit = header["table"] or {}, header["classes"]["values"], header["fit"]
    is_reversed = len(labels) == 2 and (table.get("positive") == labels[0] or fit.get("positive") == 0)
    origin = {
        "order": [1, 0] if is_reversed else list(range(len(labels))),
        "codes": table.get("codes", {}).get(str(table.get("target")), {}),
        "by_command": "target" in table,
        **{
            name: table.get(name) for name in ("target", "id", "missing", "estimated_error", "estimated_cost")
        },
    }
    performance = [
        _performance(machine["tuning"]) for machine in fit.get("machines", ()) if "error" in machine["tuning"]
    ]
    return {"origin": origin, "performance": performance} | header


def _performance(tuning: dict[str, Any]) -> dict[str, Any]:
    """Version 1 has no intervals."""
    return tuning.get("performance") or {
        name: [tuning.get(name, math.nan), math.nan, math.nan] for name in MEASURES
    }
