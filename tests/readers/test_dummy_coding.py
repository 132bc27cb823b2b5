import json

import numpy as np
import pytest
from scipy import sparse

import separatrix as sx
from separatrix.core.errors import InputError
from separatrix.table import coding
from separatrix.table.coding import Coding
from separatrix.table.reading import read_design

TRAINING = (
    "age,site,seen,y\n1,north,1970-01-02,0\n2,south,1970-01-03,1\n3,east,1970-01-04,1\n4,east,1970-01-05,0\n"
)


@pytest.fixture
def reapply(load, tmp_path):
    coding = Coding.from_json(json.loads(json.dumps(load(TRAINING).coding.to_json())))

    def reapply(text):
        (tmp_path / "new.csv").write_text(text)
        return read_design(sx.read_table(tmp_path / "new.csv"), coding=coding).X

    return reapply


def test_terms_know_their_design_columns(load):
    design = load(TRAINING).design
    assert design.names == list(design.X.columns)
    assert design.terms == {"age": ["age"], "site": ["site=north", "site=south"], "seen": ["seen"]}
    assert design.references == {"site": "east"}


def test_a_dummy_cannot_share_a_name_with_a_column(refusal):
    assert "both be called 'g=b'" in refusal("g,g=b,y\na,1,0\nb,2,1\na,3,1\n")


def test_a_stored_encoding_applies_to_another_file_by_name(reapply):
    X = reapply("seen,other,SITE,age\n1970-01-11,?,South,7\n1970-01-12,?,east,8\n")
    assert X.to_numpy().tolist() == [[7, 0, 1, 10], [8, 0, 0, 11]]


@pytest.mark.parametrize(
    ("text", "part"),
    [
        ("age,seen\n1,1970-01-02\n", "no column 'site'"),
        ("age,site,seen\n1,east,1970-01-02\n1,west,1970-01-02\n", "'west' in line 3, a level"),
        ("age,site,seen\nold,east,1970-01-02\n", "'old' in line 2, which is not a number"),
        ("age,site,seen\n1,east,5\n", "'5' in line 2, where a date"),
    ],
)
def test_another_file_that_does_not_fit_is_refused(reapply, text, part):
    with pytest.raises(InputError, match=part):
        reapply(text)


@pytest.mark.parametrize(
    "stored",
    [
        None,
        [],
        [1],
        [{"column": "a", "kind": "code", "levels": []}],
        [{"column": "a", "kind": "text", "levels": []}],
    ],
)
def test_a_damaged_encoding_is_refused(stored):
    with pytest.raises(InputError, match="damaged"):
        Coding.from_json(stored)


def test_a_large_design_of_dummies_is_sparse_and_equal(load, monkeypatch):
    rng = np.random.default_rng(0)
    text = "x,g,y\n" + "".join(f"{rng.normal()},g{rng.integers(40)},{k % 2}\n" for k in range(400))
    dense = load(text).X
    monkeypatch.setattr(coding, "_SPARSE_FROM_CELLS", 100)
    X = load(text).X
    assert sparse.issparse(X)
    assert np.array_equal(X.toarray(), dense.to_numpy())
