import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from samples import example
from samples_v1 import table
from scipy import sparse

import separatrix as sx

STORED = Path(__file__).parent / "version-1"


def test_a_saved_certificate_proves_the_same_for_dense_and_sparse_data(proved, tmp_path):
    X, y, certificate = proved
    certificate.save(tmp_path / "proof")
    loaded = sx.load_certificate(tmp_path / "proof")
    assert (
        sx.verify(loaded, X, y) == sx.verify(loaded, sparse.csr_array(X), y) == sx.verify(certificate, X, y)
    )
    assert [path.name for path in tmp_path.iterdir()] == ["proof"]


@pytest.mark.parametrize(
    ("name", "claims"),
    [
        ("birthwt", [("n_co", 37, 37, None), ("n_overlap", 5, 5, None), ("separation", 0, 0, "none")]),
        ("foodstamp", [("n_co", 17, 17, None), ("n_overlap", 6, 6, None), ("separation", 0, 0, "none")]),
        (
            "endometrial",
            [("n_co", 8, 8, None), ("n_overlap", 0, 0, None), ("separation", 13, 13, "quasi-complete")],
        ),
    ],
)
def test_format_version_1_still_verifies(name, claims):
    first = sx.verify(sx.load_certificate(STORED / f"{name}.cert"), *example(name))
    assert [(c.quantity, c.lower, c.upper, c.kind) for c in (first, *first.companions)] == claims


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(("name", "count"), [("shares", 10), ("wild", 11)])
def test_format_version_2_still_verifies(name, count, strict):
    certificate = sx.load_certificate(STORED.with_name("version-2") / f"{name}.cert")
    assert sx.verify(certificate, *table(name)[:2], strict=strict).lower == count


def test_cut_or_flipped_files_are_refused_or_unchanged(tmp_path):
    whole, (X, y) = (STORED / "foodstamp.cert").read_bytes(), example("foodstamp")
    honest, refused = sx.verify(sx.load_certificate(STORED / "foodstamp.cert"), X, y), 0
    for at in range(0, len(whole), 23):
        for data in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]):
            (tmp_path / "proof").write_bytes(data)
            try:
                assert sx.verify(sx.load_certificate(tmp_path / "proof"), X, y) == honest
            except sx.CertificateError:
                refused += 1
    assert refused > 1.5 * len(whole) / 23


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"other": b"text"}, "not a separatrix certificate"),
        ({"header.json": b"[" * 100_000}, "not a separatrix certificate"),
        ({"header.json": json.dumps({"format": "else", "version": 1})}, "another format"),
        ({"header.json": json.dumps({"format": "separatrix-certificate", "version": 4})}, "Upgrade"),
        ({"header.json": b"{}", "0": bytes(120_000_000)}, "too large"),
    ],
    ids=["foreign", "nested", "format", "version", "oversized"],
)
def test_foreign_files_get_a_clear_refusal(members, message, tmp_path):
    with zipfile.ZipFile(tmp_path / "file", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    with pytest.raises(sx.CertificateError, match=message):
        sx.load_certificate(tmp_path / "file")


def test_other_data_are_named_as_the_cause():
    X, y = example("vaso")
    with pytest.raises(sx.CertificateError, match="other data"):
        sx.verify(sx.min_errors(X, y, certify=True).certificate, X[::-1], y[::-1])


def test_a_coarse_resolution_needs_the_callers_consent():
    X, y = np.array([[0.0], [1.0], [1.00001], [2.0]]), [0, 0, 1, 1]
    coarse = sx.min_errors(X, y, resolution=1e-3, certify=True)
    assert (sx.min_errors(X, y).upper, coarse.upper) == (0, 1)
    with pytest.raises(sx.CertificateError, match="coarser"):
        sx.verify(coarse.certificate, X, y)
    assert sx.verify(coarse.certificate, X, y, resolution=1e-3).upper == 1


def test_an_open_gap_is_certified_too():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 25)), rng.random(400) < 0.5
    r = sx.min_errors(X, y, time_limit=None, max_rounds=6, certify=True)
    proved = sx.verify(r.certificate, X, y)
    assert 0 < proved.lower == r.lower < r.upper == proved.upper
