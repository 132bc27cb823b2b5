import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from scipy import sparse

FRAME = pd.DataFrame({"dose": [0.0, 0.1, 2.5, 3.0], "site": ["b", "a", "b", "a"], "y": [0, 1, 1, 0]})
ROWS = [list(FRAME.columns), *FRAME.to_numpy().tolist()]
VALUES = [[0, 1], [0.1, 0], [2.5, 1], [3, 0]]
WRITERS = {
    "data.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "data.parquet": lambda frame, path: frame.set_axis([9, 4, 7, 1]).to_parquet(path),
    "data.dta": lambda frame, path: frame.to_stata(path, write_index=False),
    "data.sav": pyreadstat.write_sav,
    "data.xpt": pyreadstat.write_xport,
}


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        book = openpyxl.Workbook(write_only=True)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return workbook


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_design(load, refusal, tmp_path, name):
    WRITERS[name](FRAME, tmp_path / name)
    data = load(tmp_path / name)
    assert data.coding.names == ["dose", "site=b"]
    assert data.X.to_numpy().tolist() == VALUES
    assert data.classes == (0, 1)

    WRITERS[name](FRAME.assign(dose=[1, 2, np.nan, 4]), tmp_path / name)
    assert f"'dose' is empty in row {4 if name == 'data.xlsx' else 3}" in refusal(tmp_path / name)


@pytest.mark.parametrize("name", ["doses.sas7bdat.gz", "doses.ods", "doses.xls"])
def test_formats_that_need_another_writer(load, name):
    """Each file is FRAME, as written by ReadStat 1.1.8, odfpy 1.4.1 or xlwt 1.3."""
    data = load(Path(__file__).with_name(name))
    assert (data.coding.names, data.X.to_numpy().tolist()) == (["dose", "site=b"], VALUES)
    assert data.positive.tolist() == FRAME.y.astype(bool).tolist()


def test_merged_cells_in_the_old_excel_format(load):
    assert load(Path(__file__).with_name("merged.xls")).X["site=b"].tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("name", [*WRITERS, "data.sas7bdat", "data.svm"])
def test_a_file_of_another_format_is_refused(refusal, name):
    assert "--format" in refusal("x,y\n1,0\n2,1\n", name)


@pytest.mark.parametrize("name", ["data.parquet", "data.dta"])
def test_float32_stays_float32_and_factors_stay_factors(load, tmp_path, name):
    frame = FRAME.assign(dose=FRAME.dose.astype("float32"), site=pd.Categorical(["1", "2+", "1", "2+"]))
    WRITERS[name](frame.assign(exact=FRAME.dose, seen=pd.Timestamp("1970-01-11")), tmp_path / name)
    X = load(tmp_path / name).X
    assert X.dtypes.astype(str).to_dict() == {
        "dose": "float32",
        "site=2+": "uint8",
        "exact": "float64",
        "seen": "float64",
    }
    assert X["dose"].tolist() == frame.dose.tolist()
    assert X["seen"].tolist() == [10] * 4


def test_a_column_of_lists_is_refused(refusal, tmp_path):
    FRAME.assign(tags=[[1]] * 4).to_parquet(tmp_path / "data.parquet")
    assert "'tags'" in refusal(tmp_path / "data.parquet")


def test_the_table_is_found_in_a_workbook(load, workbook):
    shifted = [[None, *row] for row in [["Trial 7"], [], *ROWS[:3], [], *ROWS[3:]]]
    data = load(workbook(notes=[["Read me"]], results=shifted))
    assert data.X.to_numpy().tolist() == VALUES
    assert data.lines.tolist() == [4, 5, 7, 8]
    assert "'results'" in data.notes[0]


def test_several_fitting_sheets_are_not_guessed(load, refusal, workbook):
    path = workbook(spring=ROWS[:3], autumn=ROWS)
    assert "--sheet" in refusal(path)
    assert len(load(path, sheet="Autumn").X) == len(load(path, sheet="2").X) == 4
    assert "'spring', 'autumn'" in refusal(path, sheet="3")


def test_cells_of_a_workbook(load, refusal, workbook):
    day = datetime.date(1970, 1, 3)
    data = load(workbook(a=[["x", "flag", "seen", "y"], [1.5, True, day, 0], [" 2.5", False, day, "1"]]))
    assert data.X.to_numpy().tolist() == [[1.5, 1, 2], [2.5, 0, 2]]
    assert "--decimal" in refusal(workbook(a=[["x", "y"], [1.234, 0], ["2,5", 1], ["3,5", 1]]))


def test_svmlight_stays_sparse_and_keeps_its_numbering(load):
    text = "# made up\n-1 1:0.5 4:2\n\n+1 2:1 # second\n-1\n"
    data = load(text, "data.svm", target=None)
    assert sparse.issparse(data.X)
    assert data.X.toarray().tolist() == [[0.5, 0, 0, 2], [0, 1, 0, 0], [0, 0, 0, 0]]
    assert (data.coding.names, data.lines.tolist()) == (["x1", "x2", "x3", "x4"], [2, 4, 5])
    assert data.classes == (-1, 1)
    assert load(text, "w8a", format="svmlight", features=["x4,x1"]).X.toarray()[0].tolist() == [2, 0.5]
    assert load("0 0:1\n1 1:1\n", "data.svm").coding.names == ["x0", "x1"]


@pytest.mark.parametrize("word", ["2:abc", "2:nan", "1:1", "99999999999:1", "word"])
def test_a_faulty_svmlight_line_is_named(refusal, word):
    assert f"Line 2 has '{word}'" in refusal(f"1 1:1\n-1 1:2 {word}\n", "data.svm")
