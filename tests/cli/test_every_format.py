"""One table gives the same answers from each file format, in the shell and through `read_table`."""

import json

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from samples import seeds

import separatrix as sx

LABELS = [("no", "Yes"), ("control", "case"), (0, 1), ("Alive", "dead"), (1, 2)]
WRITERS = {
    "commas.csv": lambda table, path: table.to_csv(path, index=False),
    "semicolons.csv": lambda table, path: table.to_csv(path, index=False, sep=";", decimal=","),
    "tabs.tsv.gz": lambda table, path: table.to_csv(path, index=False, sep="\t"),
    "book.xlsx": lambda table, path: table.to_excel(path, index=False),
    "columns.parquet": lambda table, path: table.to_parquet(path),
    "stata.dta": lambda table, path: table.to_stata(path, write_index=False),
    "spss.sav": lambda table, path: pyreadstat.write_sav(table, str(path)),
    "transport.xpt": lambda table, path: pyreadstat.write_xport(table, str(path)),
}


def random_table(seed):
    """Measurements with ties and a gap, a factor that may separate, and whole weights."""
    rng = np.random.default_rng([seed, 24])
    dose, site = rng.integers(4, 40, 30) / 4, rng.permutation(np.resize(["east", "North", "west"], 30))
    is_event = (dose + 3 * rng.logistic(size=30) > 5) | ((site == "west") & (seed % 2 == 1))
    labels = LABELS[seed % len(LABELS)]
    table = pd.DataFrame({"dose": dose, "site": site, "n": rng.integers(1, 4, 30)})
    table.loc[rng.integers(30), "dose"] = np.nan
    return table.assign(y=np.array(labels)[is_event.astype(int)]), labels[1]


@pytest.mark.parametrize("batch", seeds(5, 5))
def test_verdict_event_coefficients_and_certificate_agree(batch, run, tmp_path):
    for seed in batch:
        table, event = random_table(seed)
        given = {"sample_weight": "n", "missing": "drop"}
        fit = sx.regress("y ~ dose + site", table, positive=event, **given)
        kind = sx.check_separation("y ~ dose + site", table, positive=event, **given).kind
        fewest = sx.min_errors("y ~ dose + site", table, positive=event, certify=True, **given)
        fewest.certificate.save(tmp_path / "python.cert")
        for name, write in WRITERS.items():
            write(table, path := tmp_path / name)
            options = path, "--target", "y", "--weight", "n", "--drop-missing"
            analysis = json.loads(run("analyze", *options, "--json", "--certificate", tmp_path / "c").out)
            rows = json.loads(run("regress", *options, "--json").out)["table"]
            assert analysis["separation"]["kind"] == kind, (seed, name)
            assert analysis["min_errors"]["lower"] == fewest.upper
            assert [row["coef"] for row in rows if row["coef"]] == pytest.approx(list(fit.params))
            assert run("verify", tmp_path / "python.cert", *options).status == 0

            read = sx.read_table(path)
            X, y = read.drop(columns="y"), read["y"]
            assert sx.check_separation(X, y, **given).kind == kind
            assert list(sx.regress(X, y, **given).params) == pytest.approx(list(fit.params))
            assert sx.verify(sx.load_certificate(tmp_path / "c"), X, y, **given).lower == fewest.upper
