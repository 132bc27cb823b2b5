import gzip

import pandas as pd
import pytest

from separatrix.readers import limits
from separatrix.table import limits as design_limits

TEXT = "a,b,g,y\n" + "1,2,u,0\n3,4,v,1\n5,6,w,1\n" * 100


@pytest.mark.parametrize(
    ("limit", "value", "part"),
    [("ROWS", 300, "299 rows"), ("COLUMNS", 4, "limit is 3"), ("LEVELS", 3, "'g' has 3 categories")],
)
@pytest.mark.parametrize("name", ["data.csv", "data.parquet"])
def test_a_limit_is_allowed_and_one_more_is_not(
    load, refusal, monkeypatch, tmp_path, name, limit, value, part
):
    (tmp_path / "data.csv").write_text(TEXT)
    pd.read_csv(tmp_path / "data.csv").to_parquet(tmp_path / "data.parquet")
    home = design_limits if limit == "LEVELS" else limits
    monkeypatch.setattr(home, limit, value)
    assert len(load(tmp_path / name).X) == 300
    monkeypatch.setattr(home, limit, value - 1)
    assert part in refusal(tmp_path / name)


def test_size_counts_after_decompression(refusal, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    assert "limit" in refusal(TEXT)
    assert "limit" in refusal(gzip.compress(TEXT.encode()), "data.csv.gz")


def test_a_design_too_large_for_memory_is_refused_before_it_is_built(refusal, monkeypatch):
    monkeypatch.setattr("os.sysconf", lambda name: 100, raising=False)
    assert "300 rows and 4 columns, needs about" in refusal(TEXT)
