"""The few smoothest ways in which a function of one column can bend."""

import numpy as np


def line_and_bends(places: np.ndarray, mass: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """At the rising `places`: a line of variance 1, and the leading modes of the cubic smoothing spline.

    `mass` is positive and sums to 1. Under it the modes have no mean and no trend, and their variances, which
    fall as in the spline's prior, sum to 1.
    """
    line = places - mass @ places
    line /= np.sqrt(mass @ line**2)
    # |s - t|^3 is the kernel of the penalty on the squared second derivative, once lines are taken out.
    off_line = np.eye(len(places)) - mass - np.outer(line, mass * line)
    kernel = off_line @ np.abs(places[:, None] - places) ** 3 @ off_line.T
    root = np.sqrt(mass)
    variances, modes = np.linalg.eigh(root[:, None] * kernel * root)
    kept = np.flatnonzero(variances > 1e-11)[::-1][:most]
    return line, modes[:, kept] / root[:, None] * np.sqrt(variances[kept] / variances[kept].sum())
