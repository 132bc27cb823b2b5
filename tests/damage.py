"""Ways in which a certificate may be damaged."""

from dataclasses import replace

import numpy as np


def damaged(value, rng):
    """Ways in which one field may go wrong."""
    if isinstance(value, bool):
        yield not value
    elif isinstance(value, int):
        yield from (value + 1, value - 1, -1, 10**30)
    elif isinstance(value, float):
        yield from (-value, 2 * value + 1e-9, 0.0, np.nan, np.inf)
    elif isinstance(value, str):
        yield from ("n_co", "n_overlap", "separation", "")
    elif isinstance(value, tuple) and value:
        yield from (value[1:], value + value[:1], (value[0] + 1, *value[1:]), tuple(v + 1 for v in value))
    elif isinstance(value, np.ndarray):
        yield from (value[:0], value[1:], value[:-1], value[::-1], np.concatenate([value, value[:1]]))
        yield from (0 * value, 2 * value, value + 1, -value.astype(np.result_type(value, np.int64)))
        for _ in range(12 if value.size else 0):
            changed = value.astype(np.result_type(value, np.int64))
            at, other = rng.integers(value.size, size=2)
            old = changed.flat[at]
            odd = [np.nan, 1e200, old * (1 + 1e-3)] if value.dtype.kind == "f" else [2**62, old + 1, old - 1]
            changed.flat[at] = [0, -1, changed.flat[other], *odd][rng.integers(6)]
            yield changed


def every_damage(certificate):
    rng = np.random.default_rng(0)
    for name, value in vars(certificate).items():
        yield from (replace(certificate, **{name: bad}) for bad in damaged(value, rng))
    for name, value in vars(certificate.proof).items():
        for bad in damaged(value, rng):
            yield replace(certificate, proof=replace(certificate.proof, **{name: bad}))
    yield replace(certificate, proof=None)
