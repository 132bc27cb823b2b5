import csv
import json
import re
from fractions import Fraction

import numpy as np
import pytest

# One of the three rows with dose 2 at the site "north" must be wrong, and B alone can be.
CLINIC = """Clinic visits

key,dose,site,outcome
A,1,north,well
B,2,north,well
C,,south,well
D,2,north,sick

E,2,north,sick
F,3,north,sick
G,3,south,well
H,9,south,sick
"""
CLINIC_OPTIONS = ["--target", "outcome", "--positive", "sick", "--drop-missing"]


@pytest.mark.parametrize(
    ("name", "fewest"), [("vaso", 3), ("foodstamp", 17), ("endometrial", 8), ("banknotes", 0)]
)
def test_the_rule_as_printed_misclassifies_the_rows_as_printed(run, examples, name, fewest):
    done = run("analyze", examples / f"{name}.csv", "--target", "y")
    assert done.status == 0
    assert re.search(rf"any linear rule: {fewest} of \d+ rows .*, proved", done.out)
    assert "not a forecast" in done.out

    terms = re.findall(r"^  ([+-]) (\S+) +\* (\w+)$", done.out, re.MULTILINE)
    threshold = Fraction(re.search(r"^  > (\S+)$", done.out, re.MULTILINE)[1])
    wrong = []
    for line, row in enumerate(csv.DictReader((examples / f"{name}.csv").read_text().splitlines()), 2):
        score = sum(Fraction(sign + size) * Fraction(row[column]) for sign, size, column in terms)
        if (score > threshold) != (row["y"] == "1"):
            wrong.append(line)
    listed = done.out.partition("by line in the file:\n")[2].partition("\n")[0]
    assert [int(line) for line in re.findall(r"\d+", listed)] == wrong
    assert len(wrong) == fewest
    assert ("not a list of outliers" in done.out) == (fewest > 0)


def test_the_verdict_comes_first_then_the_two_counts(run, examples):
    out = run("analyze", examples / "foodstamp.csv", "--target", "y").out
    assert re.match(r"No separation.*any linear rule: 17 of 150.*rests on 6 of 150 rows", out, re.DOTALL)
    assert len(out.splitlines()) < 30
    out = run("analyze", examples / "endometrial.csv", "--target", "y").out
    assert out.startswith("Quasi-complete separation")
    assert "All 13 rows with NV = 1 have y = 1, so the coefficient of NV is +inf." in out
    assert re.search(r"EH +finite +-2.903", out)


def flags_in(path, *names):
    rows = list(csv.DictReader(path.read_text().splitlines()))
    return [[row[name] for row in rows] for name in names]


def test_the_verdict_speaks_of_the_files_rows_and_levels(run, saved, tmp_path):
    path = saved("key,site,s,n\nA,,1,2\nB,east,2,5\nC,east,0,0\nD,west,4,4\nE,north,1,3\nF,west,2,2\n")
    arguments = ["analyze", path, "--successes", "s", "--trials", "n", "--id", "key", "--drop-missing"]
    out = run(*arguments, "--rows", tmp_path / "rows.csv").out
    assert "2 of the 4 rows" in out and "Both rows with site = west have only successes" in out
    assert flags_in(tmp_path / "rows.csv", "separated", "estimate_rests_on") == [
        ["", "0", "", "4", "0", "2"],
        ["", "0", "", "0", "0", "0"],
    ]
    answer = json.loads(run(*arguments, "--json").out)
    assert answer["separation"] == {
        "family": "binomial",
        "kind": "quasi-complete",
        "separated_rows": [3, 5],
        "lines": [5, 7],
        "ids": ["D", "F"],
        "coefficients": {"intercept": "finite", "site=north": "finite", "site=west": "+inf"},
        "culprits": ["site"],
        "estimates": pytest.approx({"intercept": np.log(2 / 3), "site=north": np.log(3 / 4)}),
        "standard_errors": pytest.approx({"intercept": (5 / 6) ** 0.5, "site=north": (7 / 3) ** 0.5}),
    }
    assert (answer["min_overlap"]["upper"], answer["min_overlap"]["rows"]) == (0, [])


def test_without_the_rows_that_it_rests_on_there_is_no_estimate(run, examples, saved, tmp_path):
    header, *rows = (examples / "foodstamp.csv").read_text().splitlines(keepends=True)
    rows.insert(0, ",,,1\n")
    options = ["--target", "y", "--drop-missing", "--json", "--rows", tmp_path / "rows.csv"]
    answer = json.loads(run("analyze", saved("".join([header, *rows])), *options).out)
    overlap = answer["min_overlap"]
    assert (answer["separation"]["kind"], overlap["lower"], overlap["upper"]) == ("none", 6, 6)
    (flags,) = flags_in(tmp_path / "rows.csv", "estimate_rests_on")
    assert [row for row, flag in enumerate(flags) if flag == "1"] == overlap["rows"]
    rest = [text for row, text in enumerate(rows) if row not in overlap["rows"]]
    answer = json.loads(run("analyze", saved("".join([header, *rest])), *options).out)
    assert answer["separation"]["kind"] != "none"


def test_what_ran_out_of_time_is_null(run, examples, tmp_path):
    arguments = ["analyze", examples / "birthwt.csv", "--target", "y", "--time-limit", "0"]
    assert run(*arguments).out.startswith("No verdict on separation")
    answer = json.loads(run(*arguments, "--json", "--rows", tmp_path / "rows.csv").out)
    assert (answer["separation"], answer["min_overlap"], answer["min_errors"]["upper"]) == (None, None, 59)
    assert "time limit" in answer["obstacle"]
    assert flags_in(tmp_path / "rows.csv", "separated", "estimate_rests_on") == [[""] * 189] * 2


@pytest.mark.parametrize(("fault", "status"), [(TimeoutError, 0), (KeyboardInterrupt, 130)])
def test_a_verdict_whose_details_were_cut_off_is_still_given(
    run, examples, monkeypatch, tmp_path, fault, status
):
    def culprits(problem, verdict, terms, clock):
        raise TimeoutError if clock.expired else fault

    monkeypatch.setattr("separatrix.separation.solver.cone.culprits", culprits)
    done = run("analyze", examples / "endometrial.csv", "--target", "y", "--json")
    separation = json.loads(done.out)["separation"]
    assert (done.status, separation["kind"], separation["culprits"]) == (status, "quasi-complete", None)
    done = run("analyze", examples / "endometrial.csv", "--target", "y", "--report", tmp_path / "page.html")
    assert done.out.startswith("Quasi-complete") and "Quasi-complete" in (tmp_path / "page.html").read_text(
        "utf-8"
    )


def test_people_see_lines_or_ids_and_what_was_done(run, saved):
    by_line = run("analyze", saved(CLINIC), *CLINIC_OPTIONS, "--exclude", "key")
    assert "1 row, by line in the file:\n  5\n" in by_line.out
    assert "site: a 0/1 dummy for 'south', against 'north'" in by_line.out
    assert "Always predicting outcome = sick makes 3" in by_line.out
    assert "Dropped 1 of 8 rows" in by_line.err
    assert "by key:\n  B\n" in run("analyze", saved(CLINIC), *CLINIC_OPTIONS, "--id", "key").out


def test_json_counts_dropped_rows_in_its_positions(run, saved):
    text = CLINIC.replace("A,1,", "A,NA,")
    answer = json.loads(run("analyze", saved(text), *CLINIC_OPTIONS, "--id", "key", "--json").out)
    found = answer["min_errors"]
    assert answer["data"]["dropped_rows"] == [0, 2]
    assert (found["lower"], found["upper"], found["is_optimal"]) == (1, 1, True)
    assert (found["rows"], found["lines"], found["ids"]) == ([1], [5], ["B"])
    assert (found["classes"], found["feature_names"]) == (["well", "sick"], ["dose", "site=south"])
    scores = np.array([[2, 0], [3, 0], [3, 1], [9, 1]]) @ found["coef"] + found["intercept"]
    assert (scores > 0).tolist() == [True, True, False, True]


def test_grouped_data_count_trials(run, saved):
    arguments = ["analyze", saved("dose,s,n\n1,1,9\n2,0,4\n3,7,9\n"), "--successes", "s", "--trials", "n"]
    out = run(*arguments).out
    assert "3 of 22 trials" in out
    assert "2 (1 success), 4 (2 failures)" in out
    found = json.loads(run(*arguments, "--json").out)["min_errors"]
    assert (found["rows"], found["weights"]) == ([0, 2], [1, 2])


def test_weights_decide_which_row_is_given_up(run, saved):
    path = saved("x,w,y\n1,2,0\n2,5,1\n3,0.25,0\n4,0,0\n")
    out = run("analyze", path, "--target", "y", "--weight", "w").out
    assert "0.25 of 7.25 by weight" in out
    assert "1 row, by line in the file:\n  4\n" in out


def test_a_formula_gives_the_terms_and_the_intercept(run, saved):
    path = saved("x,y\n1,1\n2,0\n3,0\n4,1\n5,1\n")
    curved = run("analyze", path, "--formula", "y ~ x + I(x**2)").out
    assert curved.startswith("Complete separation") and "* I(x ** 2)" in curved
    assert "any linear rule: 1 of 5" in run("analyze", path, "--formula", "y ~ x").out
    assert "without an intercept: 2 of 5" in run("analyze", path, "--formula", "y ~ x - 1").out
    answer = json.loads(run("analyze", path, "--target", "y", "--formula", "0 + x", "--json").out)
    assert (answer["data"]["formula"], answer["data"]["fit_intercept"]) == ("y ~ 0 + x", False)
    assert (answer["min_errors"]["intercept"], answer["min_errors"]["rows"]) == (0, [1, 2])


def test_sparse_files_need_no_target(run, saved):
    done = run("analyze", saved("-1 1:1\n-1 1:2 3:1\n+1 3:4\n+1 3:5\n", "data.svm"))
    assert done.out.startswith("Complete separation") and "x3" in done.out.partition("Fewest")[0]


def test_an_open_gap_is_not_called_proved(run, examples):
    out = run("analyze", examples / "birthwt.csv", "--target", "y", "--time-limit", "0.05").out
    assert re.search(r"at least \d+, at most \d+ of 189 rows", out)
    assert "proved" not in out and "--time-limit" in out


def test_escape_codes_and_markup_stay_text(run, saved):
    path = saved("key,\x1b[2Jx[/b],y\n\x1b]0;a\x07,1,\x9b1m\nb,1,no\nc,1,no\nd,2,\x9b1m\n")
    for extra in ([], ["--json"], ["--weight", "absent"]):
        done = run("analyze", path, "--target", "y", "--id", "key", *extra)
        assert "[2Jx[/b]" in done.out + done.err
        assert not re.search(r"[\x07\x1b\x9b]", done.out + done.err)


@pytest.mark.parametrize(
    ("arguments", "part"),
    [
        ([], "--target"),
        (["--target", "yy"], "Did you mean 'y'?"),
        (["--targte", "y"], "--targte"),
        (["--target", "y", "--time-limit", "soon"], "--time-limit"),
        (["--target", "y", "--time-limit", "nan"], "--time-limit"),
        (["--target", "y", "--jobs", "0"], "--jobs"),
        (["--target", "y", "--seed", "-1"], "--seed"),
        (["--target", "y", "--resolution", "0"], "--resolution"),
        (["--target", "y", "--decimal", ";"], "--decimal"),
        (["--target", "y", "--rows", "out", "--certificate", "./out"], "the same file"),
        (["--target", "y", "--rows", "out.xlsx"], "writes CSV"),
        (["--target", "y", "--report", "out.pdf"], ".html"),
        (["--formula", "y ~ log(log_rate)"], "line 2"),
        (["--target", "y", "--certificate", "no/such/folder/proof"], "no such folder"),
    ],
)
def test_bad_input_gets_status_2_and_one_line(run, examples, arguments, part):
    done = run("analyze", examples / "vaso.csv", *arguments)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert part in done.err


@pytest.mark.parametrize("option", ["--certificate", "--rows", "--report"])
def test_an_output_never_replaces_the_data(run, saved, option):
    path = saved("x,y\n1,0\n2,1\n")
    assert run("analyze", path, "--target", "y", option, path).status == 2
    assert path.read_text() == "x,y\n1,0\n2,1\n"
