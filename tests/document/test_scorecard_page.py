import re

import numpy as np
import pandas as pd

import separatrix as sx

MARKUP = "<img src=a onerror=document.title=1>"


def test_a_card_prints_on_one_sheet(report):
    options = ("--target", "y", "--cost", "1=2", "--model", "scorecard", "--output", "card")
    page = report("fit", "examples/birthwt.csv", *options)
    model = sx.load_model("card")
    points, risks, _, others = (table.locator("tbody tr") for table in page.locator("table").all())
    assert points.locator("td:last-child").all_text_contents() == model.conditions_
    assert (len(model.conditions_), risks.count(), others.count()) == (5, len(model.risks_), 5)
    assert f"against {model.logistic_error_:.1%} for logistic" in page.inner_text("main")
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 1


def test_a_level_stays_text(report):
    level = np.tile([MARKUP, "b", "c"], 8)
    pd.DataFrame({"kind": level, "y": 1 * (level == MARKUP)}).to_csv("odd.csv", index=False)
    page = report("fit", "odd.csv", "--target", "y", "--model", "scorecard", "--output", "card")
    assert page.locator("td").nth(1).text_content() == f"kind = {MARKUP}"
