import csv
import io
import re

import numpy as np
import pyarrow as pa
import pytest

from separatrix.readers import output

NUMBERS = ["1", "-1.5", "+2e-3", "-.5", "007", None]
OTHERS = ["-1+1", "-inf", "=A1", "-1,5", "a;b", 'say "hi"', "one\ntwo", "cr\r", "", " 1", "\u00e9"]


def slowly(rows, separator):
    def inert(cell):
        return "'" + cell if cell and re.match(r"[-+=]", cell) and cell not in [*NUMBERS, "-1,5"] else cell

    stream = io.StringIO(newline="")
    csv.writer(stream, delimiter=separator).writerows([inert(cell) for cell in row] for row in rows)
    return stream.getvalue()


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize("seed", range(5))
def test_it_writes_what_the_csv_module_would(seed, separator, monkeypatch):
    monkeypatch.setattr(output, "_BLOCK_CELLS", 1)
    rng = np.random.default_rng(seed)
    columns = [
        [rng.choice(np.array(OTHERS if rng.random() < share else NUMBERS, object)) for _ in range(350)]
        for share in (0, 0.01, 0.5, 1)
    ]
    names, stream = ["x", "=A1", "a;b", ""], io.StringIO(newline="")
    output.write_csv(
        stream, names, [pa.chunked_array([cells[:7], cells[7:]], pa.string()) for cells in columns], separator
    )
    assert stream.getvalue() == slowly([names, *zip(*columns, strict=True)], separator)


@pytest.mark.parametrize(
    ("cell", "is_number"),
    [
        *((cell, False) for cell in ["+49 30 1234", "+49 301 234", "+49.30.1234", "-1 2", "-1,2,3"]),
        *((cell, True) for cell in ["-1,234.5", "-1.234,5", "-1 234,5", "+12", "-,5", "-1e3"]),
    ],
)
def test_digits_after_a_sign_are_text_unless_they_are_one_number(cell, is_number):
    stream = io.StringIO(newline="")
    output.write_csv(stream, ["id"], [pa.chunked_array([["a", cell]])], ";")
    assert stream.getvalue().splitlines()[-1] == (cell if is_number else f"'{cell}")
