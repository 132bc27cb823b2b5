"""The strict checker stands alone, and gives the fast one's answers."""

import json
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from damage import every_damage
from samples import EXAMPLES, THOROUGHNESS, example, in_other_units, seeds, tied_table
from samples_v1 import CLAIMS, FOLDER, stored

import separatrix as sx
from separatrix.certificates.strict.dependence import are_independent, moved
from separatrix.certificates.strict.table import exact, spread


def outcome(certificate, X, y, weights, **options):
    try:
        return sx.verify(certificate, X, y, sample_weight=weights, **options)
    except sx.CertificateError:
        return None


@pytest.mark.parametrize("name", CLAIMS)
def test_version_1_is_accepted_where_it_is_true(name):
    _, path, X, y, weights, is_true = stored(name)
    proved = outcome(sx.load_certificate(path), X, y, weights, strict=True)
    found = proved and (proved.quantity, proved.lower, proved.upper, proved.kind)
    assert found == (CLAIMS[name][2] if is_true else None)


def test_it_runs_without_numba_the_solvers_and_the_fast_checker():
    arguments = ["verify", FOLDER / "endometrial.cert", EXAMPLES / "endometrial.csv", "--strict", "--json"]
    target = (EXAMPLES / "endometrial.csv").read_text().splitlines()[0].split(",")[-1]
    code = "import sys; from separatrix.cli.app import run; run(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", code, *arguments, "--target", target]
    *shown, loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    proved = json.loads("".join(shown))
    assert (proved["lower"], proved["upper"], proved["fit_intercept"]) == (8, 8, True)
    barred = ("certificates.checker", "certificates.check_", "fewest", "separation", "problem.simplex")
    assert all(list(Path(sx.__file__).parent.glob(name.replace(".", "/") + "*")) for name in barred)
    barred = ("numba", "llvmlite", "separatrix.certificates.leaves", *(f"separatrix.{b}" for b in barred))
    assert "separatrix.certificates.strict.claims" in loaded.split()
    assert not [name for name in loaded.split() if name.startswith(barred)]


@pytest.mark.parametrize(("name", "has_intercept"), [("boxes", True), ("no-intercept", False)])
def test_the_caller_can_demand_an_intercept_or_none(name, has_intercept):
    certificate, (X, y) = sx.load_certificate(stored(name).path), example("vaso")
    assert f"fit_intercept={has_intercept}" in repr(sx.verify(certificate, X, y, fit_intercept=has_intercept))
    with pytest.raises(sx.CertificateError, match=f"Pass fit_intercept={has_intercept}"):
        sx.verify(certificate, X, y, fit_intercept=not has_intercept)
    with pytest.raises(sx.InputError, match="True, False or None"):
        sx.verify(certificate, X, y, fit_intercept="yes")


@pytest.mark.parametrize(
    ("column", "expected"),
    [([1, 2, 3, 4, 5], 1.5), ([-3, -3], 3), ([0, 1] * 5 + [1e12], 0.5), ([0, 1] + [999999999] * 9, 0.5)],
)
def test_wild_cells_have_no_say_in_the_spread(column, expected):
    assert spread(np.array(column, float), np.ones(len(column), object)) == expected


def test_a_dependence_is_judged_to_the_last_bit():
    Z, first = exact([[1, 1], [0, 1]]), np.array([0])
    hair, hint = Fraction(1, 10**30), np.ones((1, 1))
    delta = exact([[0, 0], [0, 1]])
    assert moved(Z, delta, first, hint).tolist() == [[1], [0]]
    assert moved(Z, delta * (1 - hair), first, hint) is None
    assert not are_independent(Z, delta)
    assert are_independent(Z, delta * Fraction(999, 1000))


def random_table(seed):
    """A small tied table in any units, or a larger one with shares, a wild cell or a dependent column."""
    rng = np.random.default_rng([seed, 2])
    X, y, weights = tied_table(seed)
    if seed % 2:
        return in_other_units(X, seed), y, weights
    columns = rng.choice([3, 7])  # conflicts need many
    X = rng.integers(0, rng.choice([2, 3, 30], columns), (rng.integers(25, 40), columns)).astype(float)
    scores = (X - X.mean(axis=0)) / (X.std(axis=0) + 1) @ rng.normal(size=columns)
    y = np.append([True, False], (scores > rng.logistic(size=len(X)))[2:])
    match rng.integers(5):
        case 0:
            X = ((X + 1) / (X + 1).sum(axis=1, keepdims=True)).astype(np.float32)
        case 1:
            X[rng.integers(len(X)), rng.integers(columns)] = 999999999
        case 2:
            X = np.column_stack([X, X @ rng.normal(size=columns)])
        case 3:
            noise = rng.normal(size=len(X)) * rng.choice([1e-14, 1e-6])
            X = np.column_stack([X, X[:, 0] - X[:, 1] + noise])
    return X, y, None


def certificates(seed, X, y, weights):
    setting = {"sample_weight": weights, "fit_intercept": seed % 5 > 0}
    limits = {"certify": True, "time_limit": None, "max_rounds": 20}
    yield sx.min_errors(X, y, **setting, **limits).certificate
    yield sx.min_overlap(X, y, **setting, **limits).certificate
    yield sx.check_separation(X, y, **setting).certificate


def forgeries(certificate, rng):
    """A few of the ways to damage a certificate, or one if it is slow to check."""
    if certificate.proof is None:
        return [replace(certificate, lower=certificate.lower + 1, upper=certificate.upper + 1)]
    ways = list(every_damage(certificate))
    return [
        ways[k]
        for k in rng.integers(len(ways), size=5 if len(getattr(certificate.proof, "tokens", ())) < 500 else 1)
    ]


def overstated(certificate, y, weights):
    """A false lower bound, under a constant rule that is counted correctly."""
    errors = int((~y).sum())
    if weights is not None or not certificate.fit_intercept or errors <= certificate.upper:
        return None
    proof, excess = certificate.proof, certificate.upper + 1 - certificate.lower
    if claims := getattr(proof, "claims", None):
        proof = replace(proof, claims=(claims[0] + excess, *claims[1:]))
    constant = {"coef": 0 * certificate.coef, "intercept": 1.0, "upper": errors}
    return replace(certificate, lower=certificate.upper + 1, proof=proof, **constant)


@pytest.mark.parametrize("batch", seeds(9, batches=3))
def test_both_checkers_agree_on_good_and_damaged_certificates(batch):
    """Harmless damage may get past the strict one alone: the fast one insists on its own coordinates."""
    counts = Counter()
    for seed in batch:
        data, rng = random_table(seed), np.random.default_rng(seed)
        for good in certificates(seed, *data):
            if len(getattr(good.proof, "tokens", ())) > 2000:
                counts["too slow"] += 1
                continue
            proved = sx.verify(good, *data[:2], sample_weight=data[2])
            assert outcome(good, *data, strict=True) == proved, (seed, good)
            counts[type(good.proof).__name__] += 1
            if false := overstated(good, *data[1:]):
                assert outcome(false, *data) is outcome(false, *data, strict=True) is None, (seed, good)
                counts["overstated"] += 1
            for bad in forgeries(good, rng):
                fast, strict = outcome(bad, *data), outcome(bad, *data, strict=True)
                assert fast == strict or (fast, strict) == (None, proved), (seed, good)
                counts["both accept" if fast else "only strict accepts" if strict else "both refuse"] += 1
    print(dict(counts))
    assert counts["both refuse"] > counts["both accept"] + counts["only strict accepts"]


@pytest.mark.parametrize("name", ["conflicts", "conflicts-walls", "boxes-knots", "cores-overlap"])
def test_both_checkers_agree_on_damage_to_the_rarer_proofs(name):
    _, path, *data, _ = stored(name)
    good, rng = sx.load_certificate(path), np.random.default_rng(0)
    ways = [bad for bad in every_damage(good) if bad.proof is not good.proof]
    for k in rng.permutation(len(ways))[: 3 * THOROUGHNESS]:
        fast, strict = outcome(ways[k], *data), outcome(ways[k], *data, strict=True)
        assert fast == strict or (fast, strict) == (None, outcome(good, *data)), k
    false = overstated(good, data[1] == 1, None)
    assert outcome(false, *data) is outcome(false, *data, strict=True) is None


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("last", [0.0, 5.0])
def test_a_table_of_zeros_without_an_intercept_has_a_certificate_that_holds(last, strict):
    X, y, weights = np.array([[0.0], [0.0], [0.0], [last]]), [0, 1, 0, 1], [1, 1, 1, 0]
    result = sx.min_errors(X, y, sample_weight=weights, fit_intercept=False, certify=True)
    proved = sx.verify(result.certificate, X, y, sample_weight=weights, strict=strict)
    assert (proved.lower, proved.upper) == (3, 3)
