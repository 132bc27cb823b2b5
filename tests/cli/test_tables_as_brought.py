"""Survey exports, amounts, codes, genotypes and R's notation mean the same in the shell and in Python."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import separatrix as sx


@pytest.fixture
def table():
    rng = np.random.default_rng(7)
    age = rng.integers(25, 80, 120)
    return pd.DataFrame(
        {
            "y": (rng.logistic(size=120) < (age - 50) / 15).astype(int),
            "age": age,
            "site": rng.choice(["east", "north", "west"], 120),
            "sex": rng.choice(["f", "m"], 120),
            "days": rng.permutation(120) + 1,
        }
    )


@pytest.fixture
def file(tmp_path):
    def file(table, name="table.csv"):
        writers = {"csv": table.to_csv, "parquet": table.to_parquet}
        writers[name.partition(".")[2]](tmp_path / name, index=False)
        return tmp_path / name

    return file


@pytest.fixture
def both(run):
    """The coefficients of a formula, once they are the same in the shell and in Python."""

    def both(path, formula, *options, reading=None, **arguments):
        result = run("regress", path, "--formula", formula, "--method", "ml", "--json", *options)
        assert result.status == 0, result.err
        fit = sx.regress(formula, sx.read_table(path, **reading or {}), method="ml", **arguments)
        shown = [row["coef"] for row in json.loads(result.out)["table"] if row["coef"]]
        assert sorted(shown) == pytest.approx(sorted(fit.params))
        return fit.params

    return both


@pytest.fixture
def refused(run):
    """The command's refusal, once Python has refused too."""

    def refused(path, cause):
        with pytest.raises(sx.InputError, match=cause):
            read = sx.read_table(path)
            sx.regress(read.drop(columns="y"), read["y"])
        result = run("regress", path, "--target", "y")
        assert result.status == 2 and cause in " ".join(result.err.split())
        return " ".join(result.err.split())

    return refused


def logit(formula, table):
    return smf.logit(formula, table).fit(disp=0).params


@pytest.mark.parametrize("labels", [("no", "Yes"), ("No", "yes"), ("control", "case"), ("Control", "CASE")])
def test_the_event_does_not_depend_on_letter_case(table, file, both, labels):
    path = file(table.assign(y=np.array(labels)[table.y]))
    assert both(path, "y ~ age")["age"] == pytest.approx(logit("y ~ age", table)["age"])


def test_an_ordered_outcome_keeps_its_order(table, file, both):
    state = pd.Categorical.from_codes(table.y, ["well", "ill"], ordered=True)
    grade = pd.Categorical.from_codes(table.y + (table.days > 80), ["low", "mid", "high"], ordered=True)
    path = file(table.assign(state=state, grade=grade), "t.parquet")
    assert both(path, "state ~ age")["age"] == pytest.approx(logit("y ~ age", table)["age"])
    ranked = sx.regress("I(y + (days > 80)) ~ age", table, family="ordinal", method="ml").params["age"]
    assert both(path, "grade ~ age", "--family", "ordinal", family="ordinal")["age"] == pytest.approx(ranked)


def test_numbered_categories_in_parquet_are_a_factor(table, file, both):
    assert len(both(file(table.assign(c=pd.Categorical(table.days % 3)), "t.parquet"), "y ~ c")) == 3


@pytest.mark.parametrize("genotypes", [["AA", "Aa", "aa"], ["Bb", "bb", "BB"]])
def test_genotypes_stay_apart(table, file, both, genotypes):
    assert len(both(file(table.assign(gene=np.array(genotypes)[table.days % 3])), "y ~ gene")) == 3


def test_spellings_merge_in_strata_and_in_comparisons(table, file, both):
    path = file(table.assign(site=table.site.where(table.days > 60, table.site.str.title())))
    wanted = sx.regress("Surv(days, y) ~ age", table, strata="site", method="ml").params["age"]
    assert both(path, "Surv(days, y) ~ age", "--strata", "site", strata="site")["age"] == pytest.approx(
        wanted
    )
    for spelling in ("west", "West"):
        slope = both(path, f"y ~ I(site == '{spelling}')").iloc[1]
        assert slope == pytest.approx(logit("y ~ I(site == 'west')", table).iloc[1])


@pytest.mark.parametrize("code", [-999, -9, 9999])
def test_a_code_is_refused_until_it_is_named(table, file, both, refused, code):
    gapped = table[["y", "age", "site"]].assign(age=table.age.where(table.days > 5, code))
    gapped.loc[table.days > 115, "site"] = "NA"
    assert "--missing" in refused(file(gapped[["y", "age"]]), "code for a missing value")
    wanted = logit("y ~ age + site", table[(table.days > 5) & (table.days <= 115)])["age"]
    for option, named in ((f"{code}", code), (f"age={code}", {"age": code})):
        options = f"--missing={option}", "--drop-missing"
        fit = both(file(gapped), "y ~ age + site", *options, reading={"na_values": named}, missing="drop")
        assert fit["age"] == pytest.approx(wanted)


def test_statas_reasons_are_missing(table, file, both):
    path = file(table.assign(age=table.age.astype(str).where(table.days > 5, ".a")))
    fit = both(path, "y ~ age", "--drop-missing", missing="drop")
    assert fit["age"] == pytest.approx(logit("y ~ age", table[table.days > 5])["age"])


def test_missing_drop_names_the_right_option(table, file, run):
    assert "--drop-missing" in run("regress", file(table), "--target", "y", "--missing", "drop").err


@pytest.mark.parametrize("spelling", ["{}%", "${},000.00", "{} kg", "{} mg/dL", "EUR {}", "{} €", "₹{}"])
def test_amounts_do_not_become_dummies(table, file, refused, spelling):
    amounts = table[["y"]].assign(v=table.age.map(spelling.format))
    refused(file(amounts), "a unit or a sign")
    with pytest.raises(sx.InputError, match="a unit or a sign"):
        sx.regress("y ~ v", amounts)


def test_ticked_boxes_are_no_decimals(table, file, run):
    path = file(table[["y"]].assign(ticks=np.array(["1", "2", "3", "1,2", "1,3"])[table.days % 5]))
    result = run("regress", path, "--target", "y")
    assert result.status == 2 and "ticks" in result.err


def test_decimal_commas_in_parquet_text(table, file, both):
    text = (table.age + 0.5).astype(str).str.replace(".", ",").astype("large_string[pyarrow]")
    fit = both(file(table.assign(age=text), "t.parquet"), "y ~ age")
    assert fit["age"] == pytest.approx(logit("y ~ age", table)["age"])


def test_an_age_with_a_label_on_every_value_is_a_number(table, tmp_path, both):
    labels = {age: str(age) for age in range(79)} | {79: "79 or older"}
    table.to_stata(path := tmp_path / "census.dta", write_index=False, value_labels={"age": labels})
    assert both(path, "y ~ I(age * 1)").iloc[1] == pytest.approx(logit("y ~ age", table)["age"])


def test_further_header_rows_are_never_respondents(table, file, both, refused):
    body = table[["y", "age", "site"]]
    questions = ["Would you return?", "How old are you?", "Which office?"]
    import_ids = [f'{{"ImportId":"QID{k}"}}' for k in range(3)]

    def under(*rows):
        return file(pd.concat([pd.DataFrame(rows, columns=body.columns), body]))

    wanted = pytest.approx(logit("y ~ age", table)["age"])
    assert both(under(questions, import_ids), "y ~ age")["age"] == wanted
    assert "--header-rows 2" in refused(under(questions), "header seems to go on")
    assert both(under(questions), "y ~ age", "--header-rows", 2, reading={"header_rows": 2})["age"] == wanted


def test_a_numbering_gets_no_odds_ratio(table, file, refused):
    assert "--id" in refused(file(table[["y", "age"]].assign(ID=table.days)), "looks like an id")


@pytest.mark.parametrize(
    ("formula", "plain"),
    [
        ("y ~ age + I(age^2)", "y ~ age + I(age**2)"),
        ("y ~ factor(site)", "y ~ site"),
        ("y ~ relevel(factor(site), ref='west')", "y ~ C(site, Treatment('west'))"),
        ("y ~ C(ph.ecog)", "y ~ site"),
        ("y ~ 1", "y ~ 1"),
    ],
)
def test_the_notation_of_r(table, file, both, formula, plain):
    path = file(table.assign(**{"ph.ecog": pd.factorize(table.site, sort=True)[0]}))
    assert sorted(both(path, formula)) == pytest.approx(sorted(logit(plain, table)), rel=1e-5)


def test_refusals_name_our_spelling(table):
    with pytest.raises(sx.InputError, match="hides the function"):
        sx.regress("y ~ C + C(site)", table.assign(C=table.age))
    with pytest.raises(sx.InputError, match="status == 2"):
        sx.regress("Surv(days, status) ~ age", table.assign(status=table.y + 1))
    with pytest.raises(sx.InputError, match="strata"):
        sx.regress("y ~ age | site", data=table, family="poisson")


def test_survival_data_as_they_are_coded(table, file, both):
    wanted = sx.regress("Surv(days, y) ~ age", table, strata=table.site + table.sex, method="ml").params
    coded = table.assign(status=table.y + 1, CNSR=1 - table.y, span=pd.to_timedelta(table.days, "D"))
    path = file(coded, "t.parquet")
    for left in ("Surv(days, status == 2)", "Surv(days, 1 - CNSR)", "Surv(span, y)"):
        assert both(path, f"{left} ~ age + strata(site, sex)")["age"] == pytest.approx(wanted["age"])
    listed = both(path, "Surv(days, y) ~ age", "--strata", "site,sex", strata=["site", "sex"])
    assert listed["age"] == pytest.approx(wanted["age"])


def test_a_card_needs_only_its_columns(table, file, run, tmp_path):
    card = sx.ScorecardClassifier(max_conditions=1).fit(table[["age", "site"]], table.age >= 50)
    wanted = card.total_points(table).tolist()
    assert card.total_points(table[["age"]]).tolist() == wanted
    assert card.total_points(table.assign(site="south")).tolist() == wanted
    card.save(tmp_path / "card.model")
    assert run("predict", tmp_path / "card.model", file(table[["age"]])).status == 0


def test_a_fit_from_a_statsmodels_formula_predicts_from_raw_columns(table):
    model = smf.logit("y ~ np.log(age) + site", table).fit(disp=0)
    assert list(sx.regress(model, method="ml").predict(table)) == pytest.approx(list(model.predict(table)))


def test_lettered_stages_are_no_amounts(table, file, both, refused):
    stages = np.array(["1a", "1b", "2a", "2b", "3A", "3C"])[table.days % 6]
    assert len(both(file(table.assign(stage=stages)), "y ~ stage")) == 6
    refused(
        file(table[["y"]].assign(stage=np.where(table.days > 100, "4", stages))), "mixes numbers and text"
    )
