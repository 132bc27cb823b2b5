"""Ordinary files, each of which stands for a way of saving `cases/clean.csv`. The data are made up."""

import lzma
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

CASES = Path(__file__).with_name("cases")
CLEAN = pd.read_csv(CASES / "clean.csv")


def rows(data):
    return sorted(np.column_stack([data.X.to_numpy(), data.positive]).tolist())


def edited(path, part, old, new):
    """A workbook with one piece of its XML replaced."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    parts[part] = parts[part].replace(b"<v></v>", b"<v />").replace(b"<v/>", b"<v />")  # as lxml writes it
    assert old in parts[part]
    with zipfile.ZipFile(path, "w") as archive:
        for name, contents in parts.items():
            archive.writestr(name, contents.replace(old, new) if name == part else contents)
    return path


@pytest.fixture
def sheet(tmp_path):
    def sheet(*rows, **formats):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for cell, format in formats.items():
            book.active[cell].number_format = format
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return sheet


@pytest.mark.parametrize(
    "name", ["write_table.txt", "aligned.txt", "clean.csv.zip", "clean.csv.xz", "clean.por", "merged.xlsx"]
)
def test_it_is_the_clean_table(load, name):
    data = load(CASES / name)
    assert [name.lower() for name in data.coding.names] == ["age", "dose", "grade"]
    assert rows(data) == sorted(CLEAN.to_numpy().tolist())


def test_an_archive_has_the_format_of_its_one_file(load, refusal, tmp_path):
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.write(CASES / "clean.por", "study/clean.por")
        archive.writestr("__MACOSX/study/._clean.por", "")
    assert rows(load(tmp_path / "data.zip")) == sorted(CLEAN.to_numpy().tolist())
    with zipfile.ZipFile(tmp_path / "data.zip", "a") as archive:
        archive.writestr("more.csv", "x,y")
    assert "'more.csv'" in refusal(tmp_path / "data.zip")
    assert "unpacked" in refusal("x,y\n1,0\n", "data.csv.zip")
    assert "unpacked" in refusal(lzma.compress(b"x,y\n1,0\n")[:-9], "data.csv.xz")


@pytest.mark.parametrize("encoding", ["latin-1", "latin_1", "L1", "iso8859_15", "cp1252", "WINDOWS-1252"])
def test_an_encoding_goes_by_any_of_pythons_names(load, encoding):
    levels = load(CASES / "latin.dta", encoding=encoding).coding.terms[2].levels
    assert levels == ("bas", "mod\u00e9r\u00e9", "nul", "\u00e9lev\u00e9")


def test_encodings_of_other_formats(load, refusal):
    assert "--encoding" in refusal(CASES / "latin.dta", encoding="klingon")
    assert load("0 1:2\n1 1:3\n".encode("utf-16"), "a.svm", encoding="utf_16").X.sum() == 5


def test_na_is_a_level_on_request_or_where_the_format_has_nulls(load, refusal):
    assert "--missing ''" in refusal(CASES / "level_na.csv")
    assert "--missing ''" in load(CASES / "level_na.csv", drop_missing=True).notes[0]
    kept, typed = load(CASES / "level_na.csv", missing=""), load(CASES / "level_na.parquet")
    assert kept.X["grade=NA"].sum() == 15 and rows(kept) == rows(typed)
    assert len(load(CASES / "level_na.parquet", missing="NA", drop_missing=True).dropped) == 15


@pytest.mark.parametrize("name", ["data.csv", "data.parquet", "data.xlsx"])
def test_missing_names_words_and_codes(load, tmp_path, name):
    frame = pd.DataFrame({"x": [1, -999.0, 3, 4, 5, 6], "g": ["NA", "b", "none", "b", "", "NA"]})
    frame["y"] = [0, 1, 0, 1, 0, 1]
    getattr(frame, "to_" + name[5:].replace("xlsx", "excel"))(tmp_path / name, index=False)
    assert load(tmp_path / name, missing="none, -999", drop_missing=True).dropped.tolist() == [1, 2, 4]


def test_na_among_numbers_stored_as_text_is_missing(load, tmp_path):
    pd.DataFrame({"x": ["1", "NA", "3"], "y": [0, 0, 1]}).to_parquet(tmp_path / "data.parquet")
    assert load(tmp_path / "data.parquet", drop_missing=True).X["x"].tolist() == [1, 3]


def test_a_date_out_of_range_matters_only_if_it_is_used(load, refusal, tmp_path):
    assert rows(load(CASES / "far_date.dta", exclude=["seen"])) == sorted(CLEAN.to_numpy().tolist())
    row = pd.read_stata(CASES / "far_date.dta", convert_dates=False).seen.argmax() + 1
    message = refusal(CASES / "far_date.dta")
    assert "'seen'" in message and f"in row {row}," in message and "leave the column out" in message
    for type in (pa.date32(), pa.timestamp("ms")):
        seen = pa.array([1, 2**31 - 1 if type == pa.date32() else 2**62], type)
        parquet.write_table(pa.table({"seen": seen, "y": [0, 1]}), tmp_path / "data.parquet")
        assert "in row 2, which is stored as a date" in refusal(tmp_path / "data.parquet")


@pytest.mark.parametrize(("value", "format"), [(-1e20, "yyyy-mm-dd"), (1e12, "[h]:mm:ss")])
def test_an_absurd_date_in_a_workbook_is_refused_quietly(refusal, sheet, capfd, value, format):
    assert "Row 4 " in refusal(sheet([], ["x", "y"], [1, 0], [value, 1], A4=format))
    assert capfd.readouterr().err == ""


def test_a_serial_is_a_number_and_is_not_guessed_to_be_a_date(load, refusal, sheet):
    table = ["seen", "y"], [45322, 0], [45323, 1]
    assert load(sheet(*table)).X["seen"].tolist() == [45322, 45323]
    assert load(sheet(*table, A2="yyyy-mm-dd", A3="yyyy-mm-dd")).X["seen"].tolist() == [19753, 19754]
    assert "'45323' in row 3, where a date belongs" in refusal(sheet(*table, A2="yyyy-mm-dd"))


@pytest.mark.parametrize("at", [2, 3])
def test_a_row_of_errors_is_a_row(load, refusal, sheet, at):
    table = [["x", "y"], [1.234, 0], [2, 1]]
    table.insert(at, ["#DIV/0!", "#DIV/0!"])
    assert f"has '#DIV/0!' in row {at + 1}" in refusal(sheet(*table))
    data = load(sheet(*table), drop_missing=True)
    assert (data.X["x"].tolist(), data.dropped.tolist()) == ([1.234, 2], [at - 1])


def test_formulas_need_their_results(load, refusal, sheet):
    for drop_missing in (False, True):
        message = refusal(CASES / "uncomputed.xlsx", drop_missing=drop_missing)
        assert "'=A2/10' in row 2, with no saved result" in message and "save it" in message
    assert load(CASES / "uncomputed.xlsx", exclude=["dose"]).coding.names == ["age", "grade"]

    def with_result(value):
        path = sheet(["x", "y"], ["=1-1", 0], [2, 1])
        return edited(path, "xl/worksheets/sheet1.xml", b"<v />", b"<v>%d</v>" % value)

    assert load(with_result(7)).X["x"].tolist() == [7, 2]
    assert "no saved result" in refusal(with_result(0))
    computed = edited(with_result(0), "xl/workbook.xml", b'fullCalcOnLoad="1"', b"")
    assert load(computed).X["x"].tolist() == [0, 2]


def test_proportions_are_called_so(refusal):
    assert "proportions" in refusal(CASES / "shares.csv", successes="share", trials="n")
