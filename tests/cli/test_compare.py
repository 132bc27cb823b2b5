import json

import separatrix as sx


def test_prints_the_papers_row(run, examples):
    outcome = run("compare", examples / "vaso.csv", "--target", "y")
    assert outcome.status == 0
    lines = outcome.out.splitlines()
    table = [line.split() for line in lines[lines.index("") + 2 :]]
    assert [row[0].strip(",") for row in table] == [
        *("projections", "mle", "heuristic", "heuristic", "svm", "svm", "enumeration", "auto", "L_max")
    ]
    assert all("3" in row for row in table[:-1]) and table[-1][1] == "19"
    assert table[-2][-1] == table[-3][-1] == "proved"


def test_json_holds_options_and_refusals(run, examples):
    record = json.loads(run("compare", examples / "banknotes.csv", "--target", "y", "--json").out)
    methods = record["methods"]
    assert [entry["upper"] for entry in methods] == [0, 0, 0, 0, 1, 0, None, 0]
    assert methods[3]["options"] == {"L": 10_000} and methods[4]["options"]["C"] == 1e3 / 6
    assert "at most 4 independent columns" in methods[6]["refusal"]
    assert record["baseline"] == 100 and not record["interrupted"]


def test_grouped_data_count_trials(run, saved):
    file = saved("dose,dead,n\n1,1,10\n2,6,10\n3,4,10\n4,9,10\n")
    record = json.loads(run("compare", file, "--successes", "dead", "--trials", "n", "--json").out)
    assert {entry["upper"] for entry in record["methods"]} == {12}


def test_says_what_ran_out_of_time(run, examples):
    out = run("compare", examples / "birthwt.csv", "--target", "y", "--time-limit", 0).out
    assert "past its limit" in out and "A longer --time-limit" in out
    assert "unfinished" in next(line for line in out.splitlines() if line.startswith("projections"))


def test_ctrl_c_prints_the_methods_so_far(run, examples, monkeypatch):
    solve = sx.min_errors

    def until_the_svm(*data, method, **options):
        result = solve(*data, method=method, **options)
        if isinstance(method, sx.methods.SVM):
            raise sx.Interrupted(result)
        return result

    monkeypatch.setattr("separatrix.fewest.compare.min_errors", until_the_svm)
    outcome = run("compare", examples / "vaso.csv", "--target", "y")
    assert outcome.status == 130
    assert outcome.out.count("svm") == 1 and "enumeration" not in outcome.out and "Interrupted" in outcome.out


def test_bad_input_is_refused(run, examples):
    outcome = run("compare", examples / "vaso.csv", "--target", "y", "--time-limit", -1)
    assert outcome.status == 2 and "--time-limit" in outcome.err


def test_a_formula_gives_the_terms_and_the_intercept(run, saved):
    file = saved("x,y\n-3,1\n-2,1\n-1,0\n0.5,0\n1,0\n2,1\n3,1\n")
    for formula, fewest in [("y ~ x", 2), ("y ~ I(x**2)", 0), ("y ~ I(x**2) - 1", 3)]:
        record = json.loads(run("compare", file, "--formula", formula, "--json").out)
        assert [entry["upper"] for entry in record["methods"][-2:]] == [fewest, fewest]
        assert record["data"]["formula"] == formula
