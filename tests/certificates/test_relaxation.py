"""The bound in single precision, against the linear programme that it approximates."""

import numpy as np
import pytest
from scipy.optimize import linprog

from separatrix.certificates import leaves
from separatrix.certificates.tokens import CLOSED, REFERRED, SPLIT

SLACK = 1e-14


def best_bound(a, w, centre, half):
    m, reach = a @ centre + SLACK, np.abs(a) @ half
    live = np.abs(m) < reach
    depth = np.maximum(reach - m, reach / 8)[live]
    slopes, r = (a[live] * half / depth[:, None]).T * w[live], len(half)
    sides = np.block([[slopes, -np.eye(r)], [-slopes, -np.eye(r)]])
    limits = [(0, 1)] * live.sum() + [(0, None)] * r
    found = linprog(np.append(m[live] / depth * w[live], np.ones(r)), sides, np.zeros(2 * r), bounds=limits)
    return w[m <= -reach].sum() - found.fun


def deep_leaf(seed):
    """A tree with one CLOSED leaf, up to 30 halvings of each side deep, and rows that pass near it."""
    rng = np.random.default_rng(seed)
    r, n = rng.integers(2, 10), rng.integers(20, 300)
    face = np.array([np.eye(r)[0], 1 - np.eye(r)[0]])
    (centre, half), before, after = face.copy(), [], []
    for side in rng.permutation(np.repeat(np.arange(1, r), rng.integers(1, 30))):
        is_upper = rng.random() < 0.5
        half[side] /= 2
        centre[side] += half[side] if is_upper else -half[side]
        before += [SPLIT + side] + [REFERRED] * is_upper
        after += [REFERRED] * (not is_upper)
    a = rng.normal(size=(n, r))
    a[:, 0] = half.max() * rng.normal(size=n) * 10.0 ** rng.integers(3, size=n) - a[:, 1:] @ centre[1:]
    w = [np.ones(n), rng.integers(1, 10**7, n) * 1.0, rng.uniform(0.01, 1, n)][seed % 3]
    tokens = np.array([*before, CLOSED, *after], np.uint8)
    return a / np.abs(a).sum(axis=1)[:, None], w, face, tokens, centre, half


@pytest.mark.parametrize("is_alone", [True, False], ids=["single", "then double"])
def test_a_leaf_is_closed_nearly_up_to_its_best_bound_and_never_beyond(is_alone, monkeypatch):
    if is_alone:
        monkeypatch.setattr(leaves, "are_closed", lambda *_: False)
    closed = []
    for seed in range(90):
        a, w, face, tokens, centre, half = deep_leaf(seed)
        best, referred = best_bound(a, w, centre, half), np.empty((len(tokens), *face.shape))
        assert not leaves.walk(a, w, SLACK, best * (1 + 1e-6), face, tokens, referred), seed
        assert not leaves.walk(a, w, SLACK, np.ceil(best * (1 + 1e-9)), face, tokens, referred), seed
        closed.append(leaves.walk(a, w, SLACK, best * (0.95 if is_alone else 0.9999), face, tokens, referred))
    assert np.mean(closed) >= (0.9 if is_alone else 1)
