"""Lines that people copy into papers must be true, and in their own words."""

import re
from itertools import pairwise

import docx
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import separatrix as sx
from separatrix.regression import charts


def words(text):
    return " ".join(str(text).split())


@pytest.fixture
def clinic(examples):
    return sx.read_table(examples / "clinic.csv", id="patient").dropna()


@pytest.mark.parametrize(
    ("target", "made_with", "note"),
    [
        (["y"], ["--positive", "low"], "The certificate has y = low as the event"),
        (["rank", "--family", "ordinal"], ["--order", "3,2,1"], "the classes in the order 3, 2 and 1"),
    ],
)
def test_another_order_of_classes_blames_no_release(run, saved, tmp_path, target, made_with, note):
    rows = [f"{x},{'low' if x % 3 else 'not low'},{1 + x * x % 5 % 3 + (x == 3)}" for x in range(12)]
    data = [saved("\n".join(["x,y,rank", *rows])), "--features", "x", "--target", *target]
    assert run("analyze", *data, *made_with, "--certificate", tmp_path / "a.proof").status == 0
    done = run("verify", tmp_path / "a.proof", *data)
    assert done.status == 0 and note in words(done.err) and "release" not in done.err


def test_the_cure_names_the_method_that_its_command_uses(run, examples):
    model = [examples / "wards.csv", "--family", "ordinal", "--order", "none,mild,severe"]
    model += ["--formula", "pain ~ ward"]
    assert "same model by Firth's method" in words(run("analyze", *model).out)
    assert "by Firth's" in words(run("regress", *model).out)


@pytest.mark.parametrize("site", ["site", "C(site)", "relevel(site, ref='west')"])
def test_labels_reach_every_part_of_a_paper(clinic, tmp_path, site):
    labels = {"site": "Centre", "site=west": "Coast", "smoker": "Tobacco", "dose": "Drug", "outcome": "Fate"}
    report = sx.regress(f"outcome ~ {site} + smoker * log(dose)", clinic).report(
        labels=labels | {"outcome=relapse": "Ill"},
        contrast=[({"site": "west"}, {"site": "north"})],
        marginal="site",
        test=["smoker:log(dose)"],
    )
    report.to_word(tmp_path / "a.docx")
    word = " ".join(docx.Document(tmp_path / "a.docx").element.xpath("//w:t/text()"))
    plot = " ".join(tick.get_text() for tick in report.plot("forest").figure.axes[0].get_yticklabels())
    for text in (str(report), report.to_latex(), word, plot):
        assert not re.findall(r"\b(?:site|west|smoker|dose|outcome|relapse)\b", text)
        assert "Centre: Coast vs Centre: north" in words(text)
    assert "Fate = Ill in 68 of 117 rows" in word
    assert "always give" in words(report) and "always give" not in word + report.to_latex()
    assert "intercept" not in word


def test_a_paper_has_no_advice_on_options(clinic):
    fit = sx.regress("outcome ~ age", clinic, sample_weight=1 + np.arange(len(clinic)) % 2)
    assert "weight_type" in str(fit) and "survey" not in fit.report().to_latex()


def test_a_wide_table_fits_the_page(clinic, tmp_path):
    report = sx.regress("outcome ~ site + smoker * age", clinic).report(crude=True)
    report.to_word(tmp_path / "a.docx")
    widths = [column.width.pt for column in docx.Document(tmp_path / "a.docx").tables[0].columns]
    assert sum(widths) < 469 and widths[2] > 2 * widths[3] > 70
    assert report.to_latex().count(r"\resizebox{") == report.to_latex().count(r"\begin{tabular}")


def test_crude_and_adjusted_ratios_are_printed_once(clinic):
    text = str(sx.regress("outcome ~ site + age", clinic).report(crude=True))
    assert len(re.findall("^site=north", text, re.MULTILINE)) == 1
    assert "Adjusted odds ratio" in text and "with that term alone" in words(text)


def test_a_cause_names_a_factor_as_the_table_does(clinic):
    assert "All 10 rows with site = west" in words(sx.check_separation("outcome ~ C(site)", clinic))


def test_the_printed_rule_makes_the_stated_errors(clinic):
    X, y = clinic[["site", "age"]], clinic["outcome"]
    best = sx.min_errors(X, y)
    text, columns = str(best), pd.get_dummies(X, prefix_sep="=")
    terms = re.findall(r"^  ([+-]) (\S+) +\* \[?([\w=]+)", text, re.MULTILINE)
    sums = sum(float(sign + size) * columns[name] for sign, size, name in terms)
    is_event = sums > float(re.search(r"^  > (\S+)", text, re.MULTILINE)[1])
    assert "predict outcome = relapse if this holds" in words(text)
    assert (is_event != (y == "relapse")).sum() == best.upper
    assert (best.classes[(best.decision_function(X) > 0).astype(int)] != y).sum() == best.upper


def test_predictors_are_the_columns_of_the_table(clinic):
    def size(formula):
        return sx.check_separation(formula, clinic)._description.size

    assert "and 2 predictors, coded as 3 columns;" in size("outcome ~ site + age")
    assert "and 1 predictor, coded as 2 columns;" in size("outcome ~ age + I(age**2)")
    assert "and 2 predictors;" in size("outcome ~ smoker + log(age)")


def test_a_rule_with_a_predictor_to_spare_says_so(run, examples):
    out = words(run("analyze", examples / "banknotes.csv", "--target", "y", "--max-features", 3).out)
    assert ("--max-features 2 gives it" in out) == (out.split("The rule:")[1].count(" * ") == 3)


def test_counts_at_a_time_are_called_weighted(examples):
    wards = pd.read_csv(examples / "wards.csv")
    text = words(sx.evaluate(sx.regress("Surv(days, died) ~ age", wards), wards, time=100))
    assert "weighted for censoring" in text and not re.search(r"\d\.\d{4}", text)


@pytest.mark.parametrize("limits", [(0.5, 2e4), (1e-5, 1e5), (0.9991, 1.0004), (1e-4, 3), (0.1, 300)])
def test_a_forest_plots_ticks_do_not_touch(limits):
    logs = np.log(limits)
    rows = pd.DataFrame(
        {"coef": logs.mean(), "coef_lower": logs[0], "coef_upper": logs[1], "note": ""}, ["x"]
    )
    figure = Figure(charts.size(rows)[::-1], layout="constrained")
    charts.draw(ax := figure.subplots(), rows, "odds ratio", "95%")
    figure.draw_without_rendering()
    boxes = [tick.get_window_extent() for tick in ax.get_xticklabels()]
    assert len(boxes) > 1 and all(left.x1 + 3 < right.x0 for left, right in pairwise(boxes))


def test_a_separated_rates_lower_limit_is_where_the_guide_says(examples):
    wards = pd.read_csv(examples / "wards.csv")
    fit = sx.regress("infections ~ ward + age + offset(log(days))", wards, family="poisson")
    line = fit.table().query("level == 'outpatient'").iloc[0]
    reach = 1 + fit.dispersion * stats.t.ppf(0.975, 99) ** 2
    assert line["coef"] - line["coef_lower"] == pytest.approx(reach, abs=0.05)


def test_a_card_names_the_outcome_and_its_tolerance():
    X, y = pd.DataFrame({"x": np.arange(100) % 4}), pd.Series(np.arange(100) % 11 == 0, name="ill")
    card = sx.ScorecardClassifier(objective="risk").fit(X, y.map({True: "yes", False: "no"}))
    for text in map(words, (card, card.summary())):
        assert "ill = yes" in text and "class yes" not in text and "to within 1e-08 times" in text
        assert "objective" not in text and "0.0 percentage" not in text


def test_an_evaluations_title_names_no_python_class(clinic):
    result = sx.evaluate(sx.regress("outcome ~ age", clinic), clinic)
    assert result._document(full=True).title.startswith("How well the model predicts")
