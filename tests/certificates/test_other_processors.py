"""Certificates and checkpoints of computed columns open where those are rounded otherwise."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import separatrix as sx
from separatrix.table.formulas import transforms
from separatrix.table.reading import read_data

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {"a": rng.integers(1, 9, 40), "b": rng.integers(1, 9, 40), "x": rng.lognormal(2, 1, 40).round(1)}
)
TABLE["y"] = np.log(TABLE.x) + TABLE.a / 3 + rng.logistic(size=40) / 2 > 3.5
TABLE["narrow"], TABLE["dose"] = TABLE.x.astype("f4"), 5 * 2 ** (TABLE.a % 3)
TERMS = [
    "log10(x) + a",
    "exp(x / 50) + {a ** 1.5}",
    "scale(log(x)):a + b",
    "poly(log(x), 2)",
    "ns(x, df=3)",
    "bs(log(x), df=3)",
    "cr(x, df=3, constraints='center')",
    "log(narrow) + a",
    "I(log(a) - log(b))",
]


def nudged(values, seed):
    """Each value moves to a neighbour or stays, and equal values stay equal."""
    distinct, at = np.unique(values, return_inverse=True)
    steps = np.random.default_rng(seed).integers(-1, 2, len(distinct)) * (distinct % 1 != 0)
    return (distinct + steps * np.spacing(distinct))[at]


@pytest.fixture
def round_otherwise(monkeypatch):
    def round_otherwise(seed):
        for name in ("log", "log2", "log10", "exp"):
            function = getattr(np, name)
            monkeypatch.setitem(transforms.ADDITIONS, name, lambda x, f=function: nudged(f(x), seed))
        exact = np.linalg.qr
        monkeypatch.setattr(np.linalg, "qr", lambda *a, **k: [m * (1 + 2e-16) for m in exact(*a, **k)])

    return round_otherwise


@pytest.mark.parametrize("term", [*TERMS, "log2(dose) + b"])
def test_a_certificate_verifies(term, round_otherwise):
    formula = f"y ~ {term}"
    results = [search(formula, TABLE, certify=True) for search in (sx.min_errors, sx.min_overlap)]
    verdicts = [
        sx.check_separation(formula, TABLE, family=family).certificate for family in ("binomial", "poisson")
    ]
    before = read_data(formula, TABLE).design.matrix
    for seed in range(3):
        round_otherwise(seed)
        for result in results:
            assert sx.verify(result.certificate, formula, TABLE).lower == result.lower > 0
        assert [sx.verify(verdict, formula, TABLE).kind for verdict in verdicts] == ["none", "none"]
    assert not np.array_equal(before, read_data(formula, TABLE).design.matrix)


@pytest.mark.parametrize("term", TERMS)
def test_a_checkpoint_resumes(term, round_otherwise, tmp_path):
    formula, options = f"y ~ {term}", {"certify": True, "checkpoint": tmp_path / "run"}
    first = sx.min_errors(formula, TABLE, **options)
    round_otherwise(0)
    assert (
        sx.verify(sx.min_errors(formula, TABLE, **options).certificate, formula, TABLE).lower == first.upper
    )


def test_a_certificate_verifies_without_the_vector_instructions_of_this_processor(tmp_path):
    TABLE.to_parquet(tmp_path / "table")
    for number, term in enumerate(TERMS):
        sx.min_errors(f"y ~ {term}", TABLE, certify=True).certificate.save(tmp_path / str(number))
    program = (
        "import pandas as pd, separatrix as sx\n"
        f"for number, term in enumerate({TERMS}):\n"
        f"    proof = sx.load_certificate({str(tmp_path)!r} + f'/{{number}}')\n"
        f"    assert sx.verify(proof, 'y ~ ' + term, pd.read_parquet({str(tmp_path / 'table')!r})).is_optimal"
    )
    features = " ".join(np.show_config("dicts")["SIMD Extensions"].get("found", ()))
    plain = {"NPY_DISABLE_CPU_FEATURES": features, "OPENBLAS_CORETYPE": "Nehalem"}
    subprocess.run([sys.executable, "-c", program], env=os.environ | plain, check=True)


@pytest.mark.parametrize(
    "change",
    [
        {"x": TABLE.x + 1e-7 * (TABLE.index == 7)},
        {"x": TABLE.x.to_numpy()[[2, 1, 0, *range(3, 40)]]},
        {"a": TABLE.a + 1e-14 * (TABLE.index == 7)},
        {"y": TABLE.y ^ (TABLE.index == 7)},
    ],
)
def test_other_data_are_still_refused(change, tmp_path):
    formula, options = "y ~ log10(x) + a", {"certify": True, "checkpoint": tmp_path / "run"}
    certificate = sx.min_errors(formula, TABLE, **options).certificate
    with pytest.raises(sx.CertificateError, match="other data"):
        sx.verify(certificate, formula, TABLE.assign(**change))
    with pytest.raises(sx.InputError, match="other data"):
        sx.min_errors(formula, TABLE.assign(**change), **options)


def test_a_certificate_of_version_2_verifies_by_its_proof(round_otherwise):
    folder, formula = Path(__file__).parents[1] / "stored" / "version-2", "y ~ log10(dose) + age"
    certificate, table = (
        sx.load_certificate(folder / "log10.python.cert"),
        pd.read_csv(folder / "numbers.csv"),
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(transforms.ADDITIONS_OF_VERSION_2, "log10", lambda x: nudged(np.log10(x), 0))
        round_otherwise(0)
        assert sx.verify(certificate, formula, table).lower == 10
    with pytest.raises(sx.CertificateError, match="other data"):
        sx.verify(certificate, formula, table.assign(y=table.y[::-1].to_numpy()))
