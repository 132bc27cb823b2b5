"""The cone of (start, stop] rows, against the twin that lists every pair."""

from dataclasses import replace

import numpy as np
import pytest
from family_twins import separation, tied_case
from samples import seeds

from separatrix.certificates.strict.cones import ExactCone
from separatrix.core.clock import Clock
from separatrix.core.errors import InputError
from separatrix.problem.cones import cone_of
from separatrix.separation.solver.families import separate_cone
from separatrix.stored.digests import digest
from separatrix.table.families import Observations


def observations(seed):
    X, y, strata, _ = tied_case("cox", seed)
    entries = y[:, 0] - np.random.default_rng(seed).integers(1, 2 + seed % 9, len(y))
    names, eps, rows = tuple("abc"[: X.shape[1]]), np.full(X.shape[1], 2.0**-52), np.arange(len(y))
    return Observations(
        "cox", X * 1.0, names, eps, True, y[:, 1], y[:, 0] * 1.0, strata, rows * 0 + 1.0, rows, entries * 1.0
    )


@pytest.mark.parametrize("batch", seeds(120, 1))
def test_both_cones_separate_the_rows_of_the_twin(batch):
    for seed in batch:
        observed = observations(seed)
        y = np.c_[observed.times, observed.y, observed.entries]
        if (truth := separation("cox", observed.X, y, observed.strata, True)) is None:
            with pytest.raises(InputError, match="No event happens"):
                cone_of(observed, 1e-9)
            continue
        cone, exact = cone_of(observed, 1e-9), ExactCone(observed, 1e-9)
        np.testing.assert_array_equal(cone.rows(np.arange(len(cone.owners))), exact.sample.X.toarray())
        is_strict = separate_cone(cone, Clock(None)).is_strict
        assert is_strict.all() == (truth[0] == "complete"), seed
        assert np.flatnonzero(cone.separated(is_strict)).tolist() == truth[1], seed
        assert sorted(exact.separated(set(np.flatnonzero(is_strict).tolist()))) == truth[1], seed


def test_the_digest_holds_the_entries():
    observed = observations(0)
    changed = [replace(observed, entries=entries) for entries in (None, observed.entries - 1)]
    assert len({digest(table) for table in (observed, *changed)}) == 3
