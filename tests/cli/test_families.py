"""`analyze` and `verify` with --family."""

import json

import pandas as pd
import pytest

import separatrix as sx

MODELS = {
    "multinomial": ["--family", "multinomial", "--formula", "discharge ~ ward + age"],
    "ordinal": ["--family", "ordinal", "--formula", "pain ~ ward + age", "--order", "none,mild,severe"],
    "poisson": [
        "--family",
        "poisson",
        "--target",
        "infections",
        "--features",
        "ward,age",
        "--offset",
        "days",
    ],
    "cox": ["--formula", "Surv(days, died) ~ ward + age"],
}


@pytest.mark.parametrize("family", MODELS)
def test_every_output_names_the_outpatients(run, examples, tmp_path, family):
    given = [examples / "wards.csv", *MODELS[family], "--id", "patient"]
    table = pd.read_csv(given[0])
    outpatients = table["patient"][table["ward"] == "outpatient"].tolist()
    proof, rows, page = (tmp_path / name for name in ("a.cert", "rows.csv", "a.html"))

    told = run("analyze", *given, "--certificate", proof, "--rows", rows, "--report", page)
    assert told.status == 0
    assert "18 rows with ward = outpatient" in told.out and "Fewest errors" not in told.out
    assert pd.read_csv(rows).query("separated == 1")["patient"].tolist() == outpatients
    assert all(patient in page.read_text() for patient in outpatients)
    record = json.loads(run("analyze", *given, "--json").out)
    assert (record["separation"]["family"], record["separation"]["ids"]) == (family, outpatients)
    assert (record["separation"]["culprits"], record["min_errors"]) == (["ward"], None)
    assert (
        f"in the {family} family:\n  Separation: quasi-complete, of 18 rows"
        in run("verify", proof, *given).out
    )


def test_a_certificate_from_python_is_verified_in_the_shell(run, examples, tmp_path):
    file, proof = examples / "matched.csv", tmp_path / "a.cert"
    s = sx.check_separation("case ~ smoker + solvent", pd.read_csv(file), family="conditional", strata="set")
    s.certificate.save(proof)
    given = [proof, file, "--target", "case"]
    record = json.loads(run("verify", *given, "--strata", "set", "--strict", "--json").out)
    assert (record["family"], record["kind"], record["upper"]) == ("conditional", "quasi-complete", 9)
    refused = run("verify", *given, "--family", "binomial")
    assert (refused.status, "about the conditional family" in refused.err) == (1, True)


@pytest.mark.parametrize(
    ("options", "cure"),
    [
        (["--formula", "infections ~ age"], "--family poisson"),
        (["--formula", "died ~ age", "--strata", "ward"], "--family conditional"),
        (["--formula", "died ~ age", "--offset", "days"], "--exclude"),
        ([*MODELS["cox"], "--max-features", "1"], "needs two classes"),
    ],
)
def test_refusals_name_the_cure(run, examples, options, cure):
    refused = run("analyze", examples / "wards.csv", *options)
    assert (refused.status, cure in refused.err) == (2, True)


def test_without_time_there_is_no_verdict_and_no_certificate(run, examples, tmp_path):
    proof = tmp_path / "a.cert"
    told = run("analyze", examples / "wards.csv", *MODELS["cox"], "--time-limit", 0, "--certificate", proof)
    assert told.out.startswith("No verdict") and "No certificate" in told.err and not proof.exists()
