"""A family's certificate holds for its own data and claim, and for no other. The samples are never remade."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from samples import EXAMPLES

import separatrix as sx

STORED = Path(__file__).parent / "version-2" / "families"
WARDS = pd.read_csv(EXAMPLES / "wards.csv")[:40]
WARDS["pain"] = pd.Categorical(WARDS["pain"], ["none", "mild", "severe"], ordered=True)
SETS = pd.read_csv(EXAMPLES / "matched.csv")
SETS["set"] = SETS["set"].clip(upper=15)  # so that one set has a threshold
SETS["rare"] = SETS.index.isin([1, 88]) * 1
CASES = {
    "multinomial": ("discharge ~ ward", WARDS, None, 10),
    "ordinal": ("pain ~ ward + age", WARDS, None, 10),
    "poisson": ("infections ~ ward + age", WARDS, None, 10),
    "poisson-strata": ("infections ~ age", WARDS, "ward", 10),
    "conditional": ("case ~ smoker + rare", SETS, "set", 2),
    "cox": ("Surv(days, died) ~ ward + age", WARDS, None, 10),
}


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("name", CASES)
def test_a_stored_certificate_proves_its_claim_and_no_other(name, strict):
    formula, table, strata, rows = CASES[name]
    stored = sx.load_certificate(STORED / f"{name}.cert")

    def verify(certificate, table=table, **options):
        return sx.verify(certificate, formula, table, strata=strata, strict=strict, **options)

    proved = verify(stored)
    assert (proved.family, proved.kind, proved.upper) == (name.split("-")[0], "quasi-complete", rows)
    for forged in (
        replace(stored, coef=0 * stored.coef, lower=0, upper=0),
        replace(stored, coef=-stored.coef),
        replace(stored, lower=stored.lower + 1, upper=stored.upper + 1),
        replace(stored, proof=None),
        replace(stored, proof=replace(stored.proof, multipliers=-stored.proof.multipliers)),
        replace(stored, quantity="n_overlap", lower=0, upper=0),
        replace(stored, fit_intercept=False),
    ):
        with pytest.raises(sx.CertificateError):
            verify(forged)
    with pytest.raises(sx.CertificateError, match="other data"):
        verify(stored, table[::-1])
    with pytest.raises(sx.CertificateError, match="not the binomial"):
        verify(stored, family="binomial")


def test_ranks_cannot_pass_for_unordered_classes():
    s = sx.check_separation("pain ~ age", WARDS, family="ordinal")
    with pytest.raises(sx.CertificateError, match="other data"):
        sx.verify(replace(s.certificate, family="multinomial"), "pain ~ age", WARDS)


def test_an_offset_in_the_formula_does_not_matter():
    formula = "died ~ ward + offset(log(days))"
    assert sx.verify(sx.check_separation(formula, WARDS).certificate, formula, WARDS).upper == 10
