import numpy as np
import pytest
from family_twins import FAMILIES, separation, tied_case
from samples import in_other_units, seeds

import separatrix as sx
from separatrix.separation.solver import families


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("batch", seeds(25, 1))
def test_kind_rows_limits_culprits_and_certificate(family, batch, monkeypatch):
    monkeypatch.setattr(families, "SAMPLE", 3)
    monkeypatch.setattr(families, "SAMPLE_PER_COLUMN", 2)
    for seed in batch:
        monkeypatch.setattr(
            families, "SAMPLED_FROM", 1 if seed % 4 < 2 else 1000
        )  # the route of large tables
        X, y, strata, weights = tied_case(family, seed)
        rows, intercept = np.flatnonzero(weights), seed % 7 > 0

        def twin(columns, X=X, y=y, strata=strata, rows=rows, intercept=intercept):
            return separation(
                family, X[rows][:, columns], y[rows], strata if strata is None else strata[rows], intercept
            )

        has_own_origin = family in ("multinomial", "ordinal", "poisson")
        moves = seed % 2 == 0 and (intercept or family not in ("multinomial", "poisson"))
        data = in_other_units(X, seed, shift=moves)
        options = {"family": family.split()[0], "strata": strata, "sample_weight": weights}
        if (truth := twin(list(range(X.shape[1])))) is None:
            with pytest.raises(sx.InputError):
                sx.check_separation(data, y, **options)
            continue
        kind, separated, limits = truth

        s = sx.check_separation(data, y, fit_intercept=intercept, **options)
        assert (s.kind, s.separated_rows.tolist()) == (kind, rows[separated].tolist()), seed
        for (name, found), limit in zip(s.coefficients.items(), limits, strict=True):
            assert found == limit or (moves and has_own_origin and "x" not in name), seed
        for strict in (False, True)[: 1 + (seed % 3 == 0)]:
            proved = sx.verify(s.certificate, data, y, strict=strict, **options)
            assert (proved.kind, proved.lower) == (kind, weights[rows[separated]].sum()), seed

        culprits = [int(name[1:]) for name in s.culprits]
        assert (twin(culprits) or ("none", []))[:2] == (kind, separated), seed
        assert "separation" in str(s)
