"""What either checker returns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Verified:
    """What a certificate proves.

    Attributes
    ----------
    quantity : str
        "n_co", "n_overlap" or "separation".
    lower, upper : int or float
        Its bounds. For "separation", both are the weight of the separated rows.
    is_optimal : bool
        Whether the bounds meet.
    fit_intercept : bool
        Whether it speaks of all hyperplanes, or only of those through the origin.
    resolution : float
        The resolution at which it holds.
    kind : str or None
        For "separation": "none", "quasi-complete" or "complete".
    max_features : int or None
        If not None, the bounds are only about rules on at most so many columns.
    family : str
        The kind of outcome that the data were read as.
    companions : tuple of Verified
        The other claims in a file that `separatrix analyze` wrote.
    """

    quantity: str
    lower: int | float
    upper: int | float
    is_optimal: bool
    fit_intercept: bool
    resolution: float
    kind: str | None = None
    companions: tuple["Verified", ...] = ()
    max_features: int | None = None
    family: str = "binomial"
