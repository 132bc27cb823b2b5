"""The reports in a browser. Opening one checks that it asks for nothing else and fits a phone."""

import csv
import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from separatrix.cli import main

MARKUP = ["<img src=a onerror=document.title=1>", "</text><b>$x^$ & {{ 7*7 }}", "_\u5e74\u9f62 \\$"]


def section(page, title):
    return page.locator("section", has=page.locator("h2", has_text=title))


def table_of(part):
    return part.locator("tr").evaluate_all("rows => rows.map(r => [...r.cells].map(c => c.textContent))")


def labels_of(part):
    return [text.strip() for text in part.locator("svg text").all_text_contents()]


def test_a_separated_table(report):
    page = report("analyze", "examples/endometrial.csv", "--target", "y")
    assert page.inner_text(".verdict").startswith("Quasi-complete separation")
    assert page.locator("dt + dd").all_inner_texts() == ["quasi-complete", "8", "0"]
    why = section(page, "no estimate")
    assert "All 13 rows with NV = 1 have y = 1" in why.inner_text()
    assert ["NV", "+inf", "", ""] in table_of(why)
    assert [row[2] for row in table_of(why.locator("table").last)] == ["NV"] + ["1"] * 13

    lines = Path("examples/endometrial.csv").read_text().splitlines()
    header, *rows = table_of(section(page, "misclassified"))
    assert (header, len(rows)) == (["line", "y", "rule's sum", "NV", "PI", "EH"], 8)
    cut = float(section(page, "The best rule").locator("code").last.inner_text().removeprefix(">"))
    for line, y, total, *values in rows:
        assert lines[int(line) - 1] == ",".join([*values, y])
        assert (float(total) > cut) != (y == "1")
    assert "best found: 8" in labels_of(section(page, "over time"))


def test_an_overlapping_table_and_its_commands(report, capsys):
    table = pd.read_csv("examples/foodstamp.csv")
    table.assign(note="x").to_csv("my data.csv", sep="|", index=False)
    page = report(
        "analyze", "my data.csv", "--target", "y", "--exclude", "note", "--sep", "|", "--resolution", "1e-9"
    )
    fit = sm.Logit(table.y, sm.add_constant(table.drop(columns="y"))).fit(disp=False)
    logistic = ((fit.predict() > 0.5) != table.y).sum()
    assert labels_of(section(page, "How good"))[-3:] == [
        "Always the larger class: 24",
        f"Logistic regression, cut at 0.5: {logistic}",
        "The best linear rule, proved: 17",
    ]
    assert len(table_of(section(page, "estimate rests on"))) == 1 + 6

    for command in section(page, "Reproduce").locator("code").all_inner_texts():
        assert main(shlex.split(command)[1:]) == 0
    assert "Verified" in capsys.readouterr().out


def write_marked_up_table():
    rng = np.random.default_rng(0)
    with Path("<i>.csv").open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["<u>id", *MARKUP])
        for k, (a, b, noise) in enumerate(rng.normal(size=(60, 3)).round(2)):
            writer.writerow([f"<script>{k}</script>\u202e", a, b, "$a$<br>" if a + noise > 0 else "<!--"])
    return ["<i>.csv", "--target", MARKUP[2], "--id", "<u>id"]


def test_markup_stays_text(report):
    page = report("analyze", *write_marked_up_table())
    assert page.title() == "Separating the classes in <i>.csv"
    assert page.locator("b, i, u, br").count() == 0
    assert {*MARKUP[:2], f"{MARKUP[2]} = $a$<br>", f"{MARKUP[2]} = <!--"} <= set(labels_of(page))
    header, first, *_ = table_of(section(page, "misclassified"))
    assert header == ["<u>id", MARKUP[2], "rule's sum", *MARKUP[:2]]
    assert re.fullmatch(r"<script>\d+</script>\\u202e", first[0])


def test_many_rows_make_a_small_page(report):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(30_000, 2)), columns=["a", "b"])
    table.assign(y=table.a + rng.normal(size=len(table)) > 0).to_csv("large.csv", index=False)
    page = report("analyze", "large.csv", "--target", "y", "--time-limit", "1.5")
    assert Path("report.html").stat().st_size < 500_000
    assert "(at most 1,000 rows of each class, at random)" in labels_of(page)
    assert "20 farthest from the cut" in section(page, "misclassified").inner_text()


def test_many_sparse_columns(report):
    rows = [f"1 {j}:2.5" for j in range(2, 41)] + ["1 1:1", "-1 1:1", "1", "-1"]
    Path("wide.svm").write_text("\n".join(rows))
    page = report("analyze", "wide.svm")
    assert "+inf: x2, x3, x4, x5, x6, x7, x8 and 32 more" in page.inner_text("main")
    assert ["x40", "+inf"] in table_of(page) and ["1", "1", "x2=2.5"] in table_of(page)


def test_grouped_data_and_what_was_done_to_them(report):
    Path("doses.csv").write_text("dose,site,s,n\n1,a,1,9\n2,b,1,4\n,b,1,1\n3,a,7,9\n4,b,3,5\n")
    page = report("analyze", "doses.csv", "--successes", "s", "--trials", "n", "--drop-missing")
    assert "success: 2 of 12 wrong" in labels_of(page)
    assert table_of(section(page, "misclassified"))[-1][:3] == ["6", "failure", "2"]
    assert "Dropped 1 of 5 rows" in section(page, "How the file was read").inner_text()


def test_a_run_without_time_claims_nothing(report):
    page = report("analyze", "examples/birthwt.csv", "--target", "y", "--time-limit", "0")
    assert page.locator("dt + dd").all_inner_texts() == ["unknown", "0 to 59", "unknown"]
    assert "always predict y = 0" in page.inner_text("main")


def test_a_fitted_model_and_its_commands(report, capsys):
    options = [
        "--target",
        "y",
        "--positive",
        "0",
        "--cost",
        "1=3",
        "--model",
        "logistic",
        "--output",
        "model",
    ]
    page = report("fit", "examples/hemophilia75.csv", *options, "--json")
    answer = json.loads(capsys.readouterr().out)
    assert page.inner_text(".verdict").startswith(
        f"Estimated error on new data: {answer['estimated_error']:.1%}"
    )
    assert f"This model: {answer['estimated_cost']:.3g}" in labels_of(section(page, "expected cost"))
    assert {"gamma", "lambda", "alo", "GACV", "chosen"} <= set(labels_of(section(page, "tuning")))
    assert "predicted probability of y = 0" in labels_of(section(page, "Calibration"))

    shutil.copy("examples/hemophilia75.csv", "new.csv")
    again, predict = (shlex.split(line)[1:] for line in page.locator("code").all_inner_texts())
    assert main([*again, "--json"]) == 0 and json.loads(capsys.readouterr().out) == answer
    assert main(predict) == 0


@pytest.mark.parametrize("model", ["svm", "linear"])
def test_markup_stays_text_for_a_fitted_model(report, model):
    page = report("fit", *write_marked_up_table(), "--model", model, "--output", "model")
    assert page.locator("b, i, u, br").count() == 0
    assert any(text.startswith(f"Always {MARKUP[2]} = $a$<br>: ") for text in labels_of(page))
    assert MARKUP[1] in labels_of(page)


def test_the_odds_ratios_and_their_forest_plot(report):
    Path("wards.csv").write_text("<b>ward$,y\n" + "a,1\n" * 4 + "b,0\nb,1\nb,1\nc,0\nc,1\n")
    page = report("regress", "wards.csv", "--target", "y")
    assert ["<b>ward$=a", "4/4", "1", "reference", "", "", ""] in table_of(page)
    assert ["<b>ward$: c vs b", "1/2", "0.600"] in [row[:3] for row in table_of(page)]
    assert {"<b>ward$=b", "odds ratio"} <= set(labels_of(page))
    assert "A hollow point" in section(page, "Forest plot").inner_text()
    assert "An arrow" in report("regress", "wards.csv", "--target", "y", "--method", "ml").inner_text("main")
