import html
import json
import re
import shlex
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import separatrix as sx
from separatrix.cli import main
from separatrix.regression import precompile

NUMBERS = ["events", "rows", "odds_ratio", "lower", "upper", "p", "coef", "std_error"]


def table_of(result):
    assert result.status == 0
    return pd.DataFrame(json.loads(result.out)["table"]).set_index("coefficient")


def same(found, expected):
    assert found.index.tolist() == expected.index.tolist()
    np.testing.assert_allclose(found[NUMBERS].astype(float), expected[NUMBERS], rtol=1e-5)


@pytest.mark.parametrize("method", ["firth", "flac", "ml"])
def test_json_and_csv_are_the_table_of_python(run, examples, tmp_path, method):
    formula, file = "outcome ~ site + age + smoker", examples / "clinic.csv"
    options = ["--offset", "dose", "--method", method, "--alpha", 0.1, "--table", tmp_path / "odds.csv"]
    result = run("regress", file, "--formula", formula, "--drop-missing", "--json", *options)
    fit = sx.regress(formula, pd.read_csv(file), offset="dose", method=method, missing="drop")
    same(table_of(result), fit.table(0.1))
    same(pd.read_csv(tmp_path / "odds.csv", index_col="coefficient"), fit.table(0.1))
    record = json.loads(result.out)
    assert record["separation"]["separated_rows"] == fit.separation.separated_rows.tolist()
    assert [test["p"] for test in record["term_tests"]] == pytest.approx(fit.term_tests()["p"].tolist())


def test_grouped_counts_and_the_positive_class(run, saved):
    grouped = saved("g,s,n\na,3,12\nb,7,7\nc,2,5\n")
    counts = run("regress", grouped, "--successes", "s", "--trials", "n", "--json")
    expected = sx.regress("cbind(s, n - s) ~ g", pd.read_csv(grouped)).table()
    np.testing.assert_allclose(table_of(counts)[NUMBERS].astype(float), expected[NUMBERS], rtol=1e-5)
    rows = saved("g,y,w\na,ill,3\na,well,9\nb,ill,7\nc,ill,2\nc,well,3\n", "rows.csv")
    options = ["--target", "y", "--weight", "w", "--positive", "ill"]
    same(
        table_of(run("regress", rows, *options, "--json")),
        table_of(counts).astype(dict.fromkeys(NUMBERS, float)),
    )
    assert "y = ill in 12 of 24" in " ".join(run("regress", rows, *options).out.split())


def test_the_csv_holds_no_formula_and_ends_with_the_contrasts(run, saved, tmp_path):
    file = saved("=g,y\na,1\na,1\nb,0\nb,1\nb,1\nc,0\nc,1\n")
    assert run("regress", file, "--target", "y", "--method", "ml", "--table", tmp_path / "t.csv").status == 0
    table = pd.read_csv(tmp_path / "t.csv", index_col="coefficient")
    assert table.index.tolist() == ["intercept", "'=g=a", "'=g=b", "'=g=c", "'=g: c vs b"]
    assert table["odds_ratio"].tolist() == pytest.approx([np.inf, 1, 0, 0, 0.5])
    assert table["coef"].dtype == float


def test_analyze_ends_with_the_command_for_its_model(run, saved):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(200, 27)).round(2)).add_prefix("x")
    table["ward no"], table["w"] = np.where(np.arange(200) < 5, "b", "a"), 2
    table["y"] = np.where((rng.random(200) < 0.5) | (table["ward no"] == "b"), "ill", "well")
    options = [
        saved(table.to_csv(index=False), "my data.csv"),
        "--formula",
        "y ~ . - x0",
        "--weight",
        "w",
        "--positive",
        "ill",
    ]
    lines = run("analyze", *options, "--time-limit", 1.5, "--jobs", 1).out.splitlines()
    cells = [line.split() for line in lines]
    assert ["ward", "no", "=", "b", "0", "10"] in cells
    assert sum(row[1:2] == ["finite"] and len(row) == 4 for row in cells) == 27
    command = shlex.split(lines[-1])
    assert command[:2] == ["separatrix", "regress"]
    assert run(*command[1:]).out == run("regress", *options).out != ""


def test_analyze_gives_standard_errors(run, examples):
    record = json.loads(run("analyze", examples / "endometrial.csv", "--target", "y", "--json").out)
    expected = {"intercept": 1.63730, "PI": 0.04433, "EH": 0.84555}  # of R's glm
    assert record["separation"]["standard_errors"] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--alpha", "95"], "--alpha is 95"),
        (["--offset", "y"], "give each its own"),
        (["--offset", "age"], "no column 'age'"),
        (["--table", "odds.xlsx"], "--table writes CSV"),
        (["--formula", "y ~ 0 + PI", "--method", "flic"], "must have one"),
    ],
)
def test_refusals(run, examples, options, words):
    result = run("regress", examples / "endometrial.csv", "--target", "y", *options)
    assert (result.status, result.out) == (2, "")
    assert words in result.err


@pytest.mark.parametrize(
    ("formula", "family", "strata", "ratio"),
    [
        ("site ~ smoker + age", "multinomial", None, "odds ratio"),
        ("dose ~ site + offset(log(age))", "poisson", None, "rate ratio"),
        ("Surv(age, outcome == 'recovered') ~ site + dose", "cox", "smoker", "hazard ratio"),
    ],
)
def test_each_family_gives_the_table_of_python(run, examples, tmp_path, formula, family, strata, ratio):
    file, name = examples / "clinic.csv", ratio.replace(" ", "_")
    options = [
        "--formula",
        formula,
        "--family",
        family,
        "--drop-missing",
        *["--strata", strata] * bool(strata),
    ]
    outputs = ["--table", tmp_path / "t.csv", "--report", tmp_path / "r.html", "--json"]
    result = run("regress", file, *options, "--intervals", "wald", *outputs)
    fit = sx.regress(
        formula, pd.read_csv(file), family=family, strata=strata, missing="drop", intervals="wald"
    )
    for found in (table_of(result), pd.read_csv(tmp_path / "t.csv", index_col="coefficient")):
        same(*(its.rename(columns={name: "odds_ratio"}) for its in (found, fit.table())))
    assert json.loads(result.out)["separation"]["coefficients"] == fit.separation.coefficients
    page = html.unescape(re.sub("</?span>", "", (tmp_path / "r.html").read_text()))
    assert f"{ratio.capitalize()}s in clinic.csv" in page
    command = shlex.split(re.findall(r"separatrix (regress [^<]*)", page)[-1])
    assert run(*command, "--json").out == result.out


def test_a_method_that_the_family_lacks_is_refused(run, examples):
    result = run("regress", examples / "vaso.csv", "--target", "y", "--family", "ordinal", "--method", "flic")
    assert result.status == 2 and "--method is 'flic', which the ordinal family lacks" in result.err


def test_an_id_that_repeats_is_the_cluster(tmp_path, capsys):
    table = pd.read_csv(Path(__file__).parents[2] / "examples/vaso.csv").rename_axis("who").reset_index()
    pd.concat([table] * 5).assign(w=0.1).to_csv(path := tmp_path / "visits.csv", index=False)
    wanted = sx.regress(
        "y ~ log_volume + log_rate", pd.read_csv(path), cluster="who", sample_weight="w"
    ).conf_int()
    for option in ("--id", "--cluster"):
        assert main(["regress", str(path), "--target", "y", "--weight", "w", option, "who", "--json"]) == 0
        record = json.loads(capsys.readouterr().out)
        assert (record["n_clusters"], record["weight_type"]) == (39, "sampling")
        assert [row["coef_lower"] for row in record["table"]] == pytest.approx(wanted[0].tolist())


def test_questions_and_a_table_for_a_paper(run, examples, tmp_path):
    model = ["regress", examples / "wards.csv", "--formula", "died ~ ward + age"]
    asked = [
        "--contrast",
        "ward=surgical,age=70 vs ward=general,age=60",
        "--marginal",
        "age=50,70",
        "--test",
        "ward,age",
    ]
    asked += ["--per", "age=10", "--label", "ward=general=Age <= 60", "--crude", "--validate", 3]
    files = {"word": "t.docx", "latex": "t.tex", "plot": "f.svg", "table": "t.csv", "output": "m.model"}
    outputs = [word for name, file in files.items() for word in (f"--{name}", tmp_path / file)]
    found = json.loads(run(*model, *asked, *outputs, "--json").out)
    fit = sx.regress("died ~ ward + age", pd.read_csv(examples / "wards.csv"))
    expected = fit.contrast({"ward": "surgical", "age": 70}, {"ward": "general", "age": 60})
    assert found["contrast"][0]["lower"] == pytest.approx(expected["lower"])
    assert found["marginal"][0]["levels"][1]["ratio"] == pytest.approx(
        fit.marginal("age", [50, 70]).ratio[70]
    )
    assert found["test"][0]["p"] == pytest.approx(fit.test(["ward", "age"])["p"])
    assert r"ward: Age \textless{}= 60" in (tmp_path / "t.tex").read_text()
    assert run(*model, *asked, *outputs).status == 0  # it replaces its own files
    assert "Brier score" in run("evaluate", tmp_path / "m.model", examples / "wards.csv").out


def test_a_survival_study(run, tmp_path):
    heart, new = Path(__file__).parents[1] / "regression/references/heart/heart.csv", tmp_path / "new.csv"
    new.write_text("age,transplant,surgery\n0,0,1\n0,1,1\n")
    data = ["--start", "start", "--time", "stop", "--target", "event", "--strata", "surgery"]
    asked = [
        "--survival",
        new,
        "--times",
        "30,365",
        "--curves",
        tmp_path / "s.png",
        "--output",
        tmp_path / "m",
    ]
    found = json.loads(run("regress", heart, *data, "--features", "age,transplant", *asked, "--json").out)
    fit = sx.regress("Surv(start, stop, event) ~ age + transplant + strata(surgery)", pd.read_csv(heart))
    expected = fit.survival(pd.read_csv(new), [30, 365])
    np.testing.assert_allclose(pd.DataFrame(found["survival"])[list(expected)], expected)
    assert (found["ties"], found["survival"][2]["row"]) == ("efron", "transplant=1")
    for _ in range(2):
        assert run("predict", tmp_path / "m", new, "--times", 365, "--output", tmp_path / "p.csv").status == 0
    np.testing.assert_allclose(pd.read_csv(tmp_path / "p.csv")["survival_365"], expected["survival"][1::2])
    measured = json.loads(run("evaluate", tmp_path / "m", heart, "--json").out)
    assert measured["concordance"]["value"] == pytest.approx(fit.concordance)


def test_only_a_first_run_starts_a_second_process(monkeypatch, tmp_path):
    started = []
    monkeypatch.setattr(precompile, "KernelCache", lambda _: SimpleNamespace(cache_path=tmp_path))
    monkeypatch.setattr(precompile, "has_second_core", lambda jobs: jobs != 1)
    monkeypatch.setattr(precompile, "_climbs", list)
    monkeypatch.setattr(precompile, "second_process", lambda module: nullcontext(started.append(module)))
    for jobs in (1, 2, 2):
        with precompile.compiling_ahead(jobs):
            pass
    assert started == ["separatrix.regression.precompile"]
