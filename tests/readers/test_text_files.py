import csv
import gzip
import io

import numpy as np
import pytest
from reading import loaded

from separatrix.core.errors import InputError
from separatrix.readers import delimited, numbers

CLEAN = "age,mass,site,y\n34,1061.5,north,sick\n51,80.25,south,well\n47,72,north,well\n62,91.3,east,sick\n"
VALUES = [[34, 1061.5, 1, 0], [51, 80.25, 0, 1], [47, 72, 1, 0], [62, 91.3, 0, 0]]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
HEADER, BODY = CLEAN.split("\n", 1)

SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "single spaces": CLEAN.replace(",", " "),
    "aligned": "Ward 3, spring\n\n  " + CLEAN.replace(",", "   ").replace("\n", " \r\n "),
    "aligned with decimal commas": GERMAN.replace(";", "  "),
    "printed by pandas": "   "
    + HEADER.replace(",", "  ")
    + "".join(f"\n{k}  {row.replace(',', '  ')}" for k, row in enumerate(BODY.split())),
    "row names in words": HEADER.replace(",", " ")
    + "".join(f'\n"Ward  {k}" {row.replace(",", " ")}' for k, row in enumerate(BODY.split())),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1061", "1.061"),
    "thousands spaces": GERMAN.replace("1061", "1\u00a0061"),
    "thousands commas": CLEAN.replace("1061.5", '"1,061.5"'),
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace("80.25,south", ' "80.25", "south"'),
    "empty rows": "\n" + CLEAN.replace("well\n", "well\n\n  \n,,,\n") + ",,,,,\n\n",
    "title": "Ward 3, spring\n\n" + CLEAN,
    "padded title": "Ward 3,,,\n,,,\n" + CLEAN,
    "title of two lines": '"Ward 3\nspring",,,\n' + CLEAN,
    "separator line": "sep=;\n" + GERMAN,
    "group names": "body,body,place,result\n" + CLEAN,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "trailing separator in the header": HEADER + ",\n" + BODY,
    "letter case": CLEAN.replace(",y", ", Y ")
    .replace("72,north,well", "72,north ,well")
    .replace("east,sick", "east,sick."),
    "full-width digits": CLEAN.replace("34", "\uff13\uff14"),
    "exponents": CLEAN.replace("80.25", "+8.025E1"),
    "row names": "," + HEADER + "\n" + "".join(f"{k},{row}\n" for k, row in enumerate(BODY.split())),
    "row names of R": HEADER + "\n" + "".join(f'"{k}",{row}\n' for k, row in enumerate(BODY.split(), 1)),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_a_file_as_people_save_it_reads_like_the_clean_one(load, text):
    data = load(text)
    assert list(data.X.columns) == ["age", "mass", "site=north", "site=south"]
    assert data.X.to_numpy().tolist() == VALUES
    assert data.classes == ("sick", "well")
    assert data.positive.tolist() == [False, True, True, False]


@pytest.mark.parametrize(
    ("contents", "options", "cure"),
    [
        (CLEAN.replace("east", "ea\u00dft").encode("cp1252"), {"encoding": "cp1252"}, "--encoding"),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}, "--encoding"),
        (CLEAN.encode("utf-16-le"), {"encoding": "utf-16-le"}, "--encoding"),
        (CLEAN.replace(",", "~"), {"sep": "~"}, "--sep"),
        ("notes\n" * 150 + CLEAN, {"skip_rows": 150}, "--skip-rows"),
    ],
    ids=["cp1252", "utf-16", "utf-16 without a mark", "tildes", "long preamble"],
)
def test_the_option_that_a_refusal_names_cures_it(load, refusal, contents, options, cure):
    assert cure in refusal(contents)
    assert load(contents, **options).X.to_numpy().tolist() == VALUES


def test_a_given_space_keeps_empty_fields_unless_the_text_is_aligned(load, refusal):
    gap = "a b y\n1  0\n2 5 1\n3 6 0\n4 7 1\n"
    assert load(gap, sep=" ", drop_missing=True).X.to_numpy().tolist() == [[2, 5], [3, 6], [4, 7]]
    assert "Line 2 has 2 fields" in refusal(gap)
    for sep in (" ", "spaces"):
        assert load(" a  b y\n 1 10 0\n20  5 1\n", sep=sep).X.to_numpy().tolist() == [[1, 10], [20, 5]]


@pytest.mark.parametrize("remark", ["plain", '"two\nlines"'])
def test_threads_give_the_rows_and_lines_that_the_csv_module_does(load, refusal, monkeypatch, remark):
    monkeypatch.setattr(numbers, "_CAST_ROWS", 3_000)
    values = np.random.default_rng(2).normal(size=30_000).tolist()
    rows = [f"{x},{remark if k == 20_000 else 'plain'},{k % 2}\n" for k, x in enumerate(values)]
    text = '"x","remark","y"\n' + "".join(rows)
    data, records = load(text, exclude=["remark"]), csv.reader(io.StringIO(text))
    assert data.X["x"].tolist() == values
    assert data.lines.tolist() == [records.line_num + 1 for _ in records][:-1]
    last = text.count("\n") + 1
    assert f"'<5' in line {last}" in refusal(text + "<5,plain,1\n", exclude=["remark"])
    assert f"Line {last} has 2 fields" in refusal(text + "5,1\n")
    assert "--encoding" in refusal(text.encode() + b"5,\xe9,1\n")


@pytest.mark.parametrize("seed", range(4))
def test_converting_while_parsing_changes_no_result_and_no_message(tmp_path, seed):
    odd = [
        "",
        " ",
        "NA",
        "nan",
        "-inf",
        "1e999",
        " 2.50",
        '"3.0"',
        '"1,5"',
        '"1,234"',
        "+.5",
        "1_0",
        "0x1",
        "Total",
    ]
    rng, path = np.random.default_rng(seed), tmp_path / "data.csv"

    def outcome(options, keep_table):
        try:
            data = loaded(path, keep_cells=keep_table, **options)
        except InputError as error:
            return str(error)
        return data.design.names, data.X.to_numpy().tolist(), data.row_names(data.rows), data.notes

    for _ in range(40):
        cells = [
            [f"{k:03}", f"{rng.normal():.3f}", f"{k % 3}.0", f"{k % 4}.50", f"0{k % 2}"] for k in range(30)
        ]
        for _ in range(rng.integers(3)):
            cells[rng.choice([2, 25, 29])][rng.integers(5)] = rng.choice([*odd, "-1.0"])
        cells.insert(24, [[""], [""] * 5, ["NA"] * 5, cells[0]][rng.integers(4)])
        path.write_text("id,x,g,w,y\n" + "".join(",".join(row) + "\n" for row in cells))
        options = {
            "target": "y",
            "id": "ID",
            "weight": "w",
            "categorical": ("g",) * (seed % 2),
            "drop_missing": seed > 1,
        }
        assert outcome(options, False) == outcome(options, True)


def test_two_possible_separators_are_not_guessed(load, refusal):
    text = "a;b,y,c;y;d\n1;2,0,3;1;4\n5;6,1,7;0;8\n"
    assert "--sep" in refusal(text)


@pytest.mark.parametrize("text", ['x,y\n"1,234",0\n5,1\n', "x;y\n1.234;0\n5;1\n", "x\ty\n1,234\t0\n5\t1\n"])
def test_a_mark_before_three_digits_is_not_guessed(load, refusal, text):
    message = refusal(text)
    assert "--decimal" in message and "line 2" in message and "234" in message
    assert {load(text, decimal=mark).X["x"][0] for mark in ".,"} == {1.234, 1234}


def test_other_numbers_settle_the_mark(load):
    assert load("x;z;y\n1.234;0,5;0\n5;1;1\n").X["x"][0] == 1234
    assert load("x;z;y\n1.234;0.5;0\n5;1;1\n").X["x"][0] == 1.234


def test_grouped_thousands_settle_the_mark_between_commas_too(load):
    assert load("x,z,y\n1.234,1.234.567,0\n5,1,1\n").X["x"][0] == 1234


def test_a_comma_far_below_whole_numbers_is_not_guessed(refusal):
    message = refusal("x;y\n" + "1;0\n2;1\n" * 600 + "1,234;1\n")
    assert "line 1202" in message and "--decimal" in message


def test_mixed_decimal_marks_are_refused(refusal):
    assert "'2.5' in line 4" in refusal("x;y\n1,5;0\n0,25;1\n2.5;1\n")


@pytest.mark.parametrize("decimal", ".,")
@pytest.mark.parametrize("padding", ["", " "])
def test_numbers_are_rounded_correctly(load, decimal, padding):
    rng = np.random.default_rng(0)
    texts = [f"{value:.24e}" for value in rng.normal(size=500) * 10.0 ** rng.integers(-30, 30, 500)]
    texts += ["9007199254740993", "1.00000000000000011102230246251565404236316680908203126", "0.1"]
    rows = "".join(f"{padding}{text.replace('.', decimal)};{k % 2}\n" for k, text in enumerate(texts))
    assert load("x;y\n" + rows).X["x"].tolist() == [float(text) for text in texts]


def test_rows_keep_their_lines_across_blocks(load, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 256)
    rng = np.random.default_rng(1)
    text = "A title\n\nline,remark,y\n"
    for k in range(300):
        text += rng.choice(["", "", "\n", "  \n", ",,\n"])
        remark = rng.choice(["plain", '"two\nlines"', '"three\r\nshort\r\nlines"'])
        text += f"{text.count(chr(10)) + 1},{remark},{k % 2}\n"
    data = load(text, exclude=["remark"])
    assert len(data.lines) == 300
    assert data.lines.tolist() == data.X["line"].tolist()


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        (CLEAN.replace("80.25", "80,25"), ["Line 3 has 5 fields", "quotes"]),
        (CLEAN.replace("47,72,", "\n47,"), ["Line 5 has 3 fields"]),
        (CLEAN.replace("south,well", 'south,"well'), ["quotation mark in line 3"]),
        (CLEAN.replace("south", '"south'), ["Line 3", "quotation mark"]),
        (CLEAN + "194,1305.05,Total,\n", ["'Total' in line 6"]),
        ("5.1,3.5,1\n4.9,3,0\n", ["numbers", "no names"]),
        (HEADER, ["no rows"]),
        ("", ["empty"]),
        ("\n , ,\n", ["empty"]),
        (b"PK\x03\x04\xff\xfe\x00", ["--format"]),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(refusal, text, parts):
    message = refusal(text)
    assert all(part in message for part in parts), message


def test_a_cell_that_equals_the_target_name_is_no_header(refusal):
    assert "no column 'y'" in refusal("x,answer\n1,n\n2,y\n3,n\n4,y\n")


def test_compressed_files_and_standard_input(load, monkeypatch, tmp_path):
    assert load(gzip.compress(CLEAN.encode()), "data.csv.gz").X.to_numpy().tolist() == VALUES
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(GERMAN.encode())))
    assert load(type(tmp_path)("-")).X.to_numpy().tolist() == VALUES


def test_unreadable_paths_and_options(refusal, tmp_path):
    assert "No such file" in refusal(tmp_path / "absent.csv")
    assert "Cannot read" in refusal(tmp_path)
    assert "Cannot read" in refusal(CLEAN, "data.csv.gz")
    assert "--encoding 'klingon'" in refusal(CLEAN, encoding="klingon")
    assert "--sep" in refusal(CLEAN, sep="::")
    assert "--sheet does not apply" in refusal(CLEAN, sheet="1")
    assert "--skip-rows" in refusal(CLEAN, skip_rows=-1)
    assert "--skip-rows 9" in refusal(CLEAN, skip_rows=9)
