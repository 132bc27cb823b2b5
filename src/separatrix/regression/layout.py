"""The table of ratios as a reader wants it: in chosen units, with labels, and with crude ratios beside it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real

import numpy as np
import pandas as pd

from separatrix.core.errors import InputError, mention
from separatrix.core.text import cell_text
from separatrix.regression.estimates import Estimates
from separatrix.regression.labels import Labels
from separatrix.regression.questions import positions_of
from separatrix.regression.tables import ALIASED, Tables

SCALED = ["coef", "std_error", "coef_lower", "coef_upper"]


@dataclass(frozen=True)
class Layout:
    per: Mapping[str, float] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    crude: bool = False

    def table(self, tables: Tables, alpha: float) -> pd.DataFrame:
        """`Tables.ratios`, with the columns `label` and `crude_...` where they are asked for."""
        units = self._units(tables)
        table = _scaled(tables.ratios(alpha), units, tables.ratio)
        added = {"label": self.names(tables, table)} if self.per or self.labels else {}
        if self.crude:
            crude = _scaled(_crude(tables, table, alpha), units, tables.ratio)
            added |= {f"crude_{name}": crude[name] for name in (tables.ratio, "lower", "upper", "p", "note")}
        at = list(table).index("events")
        return pd.concat([table.iloc[:, :at], pd.DataFrame(added, table.index), table.iloc[:, at:]], axis=1)

    def names(self, tables: Tables, table: pd.DataFrame) -> list[str]:
        """Each line's name for people."""
        units, labels = self._units(tables), Labels(tables.family, self.labels)
        if self.labels:
            labels.check(table)
        return [
            labels.line(name) + (f", per {cell_text(units[name])}" if name in units else "")
            for name in table.index
        ]

    def _units(self, tables: Tables) -> dict[str, float]:
        """By the coefficient's name."""
        units, coefficients = dict[str, float](), tables.family.coefficients
        for name, unit in self.per.items():
            if not (isinstance(unit, Real) and 0 < float(unit) < math.inf):
                raise InputError(f"{mention('per')} gives {name} the unit {unit!r}; give a positive number.")
            positions = positions_of(tables, name, mention("per"))
            lines = [line for term in tables.terms for line in term if line.position in positions]
            if (
                len(lines) > (len(tables.family.parts) or 1)
                or lines[0].level
                or tables.is_intercept(lines[0])
            ):
                raise InputError(
                    f"{mention('per')} names {name}, which is no single measurement; use a contrast."
                )
            units |= {coefficients[at].name: float(unit) for at in positions}
        return units


def _scaled(table: pd.DataFrame, units: dict[str, float], ratio: str) -> pd.DataFrame:
    table[SCALED] = table[SCALED].mul([units.get(name, 1.0) for name in table.index], axis=0)
    with np.errstate(over="ignore"):
        table[[ratio, "lower", "upper"]] = np.exp(table[["coef", "coef_lower", "coef_upper"]].to_numpy())
    return table


def _crude(tables: Tables, table: pd.DataFrame, alpha: float) -> pd.DataFrame:
    """Each term alone, on the same rows and by the same method. An interaction has no crude ratio."""
    family, parts = tables.family, []
    for term, names in family.design.terms.items():
        is_interaction = ":" in term and family.data.formula is not None
        if (
            not is_interaction
            and not table.loc[table["term"] == term, "note"].isin([ALIASED, "reference"]).all()
        ):
            alone = family.with_columns([family.design.names.index(name) for name in names])
            own = Tables(Estimates(alone, tables.estimates.method, 1), wald=tables.wald).ratios(alpha)
            parts.append(own[own["term"] == term])
    return pd.concat(parts or [table.iloc[:0]]).reindex(table.index).fillna({"note": ""})
