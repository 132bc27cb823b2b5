"""Files of version 2, as the release wrote them, open whole. `version-2/README.md` describes them."""

import io
import json
import re
import shutil
import warnings
import zlib
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import separatrix as sx
from separatrix.cli import main
from separatrix.stored.archive import read_archive

FOLDER = Path(__file__).parent / "version-2"
SAMPLES = json.loads((FOLDER / "samples.json").read_text())
READERS = {".csv": pd.read_csv, ".parquet": pd.read_parquet, ".dta": pd.read_stata}
READERS[".xlsx"] = lambda path: pd.read_excel(path, engine="openpyxl")


DOSE = pd.read_csv(FOLDER / "numbers.csv")["dose"].to_numpy()
ROUNDS_ALIKE = zlib.crc32(np.log10(DOSE).tobytes() + np.log(DOSE.astype("f4")).tobytes()) == 606927734


def each(ending):
    names = [pytest.param(name, marks=marks_of(name)) for name in SAMPLES if name.endswith(ending)]
    return pytest.mark.parametrize("name", names)


def marks_of(name):
    if re.fullmatch(r"log10.*checkpoint|float32_log.*cert", name) and not ROUNDS_ALIKE:
        return pytest.mark.skip(reason="The release did not open it on this kind of processor either.")
    return ()


def frame_of(name):
    path = FOLDER / SAMPLES[name]["data"]
    return READERS[path.suffix](path)


def call_of(name):
    """The data and the keywords that the release was given."""
    frame, keywords = frame_of(name), dict(SAMPLES[name]["call"])
    formula = keywords.pop("formula", None)
    return (formula, frame) if formula else (frame.drop(columns="y"), frame["y"]), keywords


def told_if_changed(name):
    """A warning says that the formula gives other columns now, and none comes otherwise."""
    if name.startswith(("bs_knots", "bs_bounds", "comparisons")):
        return pytest.warns(UserWarning, match="as release 0.2.0 read it")
    return no_note_but_on_order()


@contextmanager
def no_note_but_on_order():
    with warnings.catch_warnings(action="error", category=UserWarning):
        warnings.filterwarnings("ignore", "The \\w+ has .*, and so has this answer")
        yield


def header_of(path):
    with path.open("rb") as stream:
        return read_archive(stream)


@pytest.fixture
def output(capsys):
    def output(*arguments):
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert status == 0, err
        return out

    return output


@each(".command.cert")
def test_a_certificate_of_the_command_proves_what_it_did(name, output):
    sample = SAMPLES[name]
    first = json.loads(output("verify", FOLDER / name, FOLDER / sample["data"], *sample["options"], "--json"))
    keys = "quantity", "lower", "upper", "kind"
    assert [[claim[key] for key in keys] for claim in (first, *first["companions"])] == sample["claims"]


@each(".python.cert")
def test_a_certificate_from_python_proves_what_it_did(name):
    data, keywords = call_of(name)
    with told_if_changed(name):
        proved = sx.verify(sx.load_certificate(FOLDER / name), *data, **keywords)
    assert [[proved.quantity, proved.lower, proved.upper, proved.kind]] == SAMPLES[name]["claims"]


@each(".command.checkpoint")
def test_a_checkpoint_of_the_command_resumes(name, output, tmp_path):
    sample, copy = SAMPLES[name], shutil.copy(FOLDER / name, tmp_path)
    answer = output("analyze", FOLDER / sample["data"], *sample["options"], "--checkpoint", copy, "--json")
    assert [json.loads(answer)["min_errors"][bound] for bound in ("lower", "upper")] == [sample["fewest"]] * 2


@each(".python.checkpoint")
def test_a_checkpoint_from_python_resumes(name, tmp_path):
    data, keywords = call_of(name)
    with told_if_changed(name):
        result = sx.min_errors(*data, **keywords, checkpoint=shutil.copy(FOLDER / name, tmp_path))
    assert result.lower == result.upper == SAMPLES[name]["fewest"]


@each(".command.model")
def test_a_model_of_the_command_predicts_as_it_did(name, output):
    text = output("predict", FOLDER / name, FOLDER / SAMPLES[name]["data"], "--drop-missing")
    then = pd.DataFrame(SAMPLES[name]["predictions"])
    now = pd.read_csv(io.StringIO(text), dtype={"prediction": str}).head(len(then))
    pd.testing.assert_frame_equal(now[then.columns], then, check_dtype=False, rtol=tolerance(name))


@each(".python.model")
def test_a_model_from_python_predicts_as_it_did(name):
    model, sample = sx.load_model(FOLDER / name), SAMPLES[name]
    then = dict(sample["predictions"])
    X = frame_of(name).drop(columns=["y", "w"], errors="ignore").head(len(then["predict"]))
    assert (type(model).__name__, model.classes_.tolist()) == (sample["estimator"], sample["classes"])
    assert model.predict(X).tolist() == then.pop("predict")
    for method, values in then.items():
        np.testing.assert_allclose(getattr(model, method)(X), values, tolerance(name), 1e-12)


def tolerance(name):
    """A logarithm in float32 differs in its last bit from one processor to another."""
    return 1e-4 if name.startswith("float32_log") else 1e-9


@pytest.mark.parametrize(
    ("name", "table", "kind", "bounds"),
    [
        ("blocks", "blocks", "BlockProof", (29, 84)),
        ("blocks-of-boxes", "blocks", "BlockProof", (42, 84)),
        ("packing", "packing", "ConflictProof", (4, 6)),
    ],
)
def test_a_proof_from_an_unfinished_search_verifies(name, table, kind, bounds):
    frame, certificate = pd.read_csv(FOLDER / f"{table}.csv"), sx.load_certificate(FOLDER / f"{name}.cert")
    proved = sx.verify(certificate, frame.drop(columns="y"), frame["y"])
    assert (type(certificate.proof).__name__, (proved.lower, proved.upper)) == (kind, bounds)


@pytest.mark.parametrize(
    ("name", "table", "search", "prover"),
    [
        ("blocks", "blocks", sx.min_errors, "blocks"),
        ("packing", "packing", sx.min_errors, "packing"),
        ("cores", "packing", sx.min_overlap, "packing"),
    ],
)
def test_an_unfinished_search_goes_on_with_its_open_work(name, table, search, prover, tmp_path):
    frame, copy = pd.read_csv(FOLDER / f"{table}.csv"), tmp_path / "run"
    shutil.copy(FOLDER / f"{name}.checkpoint", copy)
    X, y, then = frame.drop(columns="y"), frame["y"], header_of(copy)
    result = search(X, y, max_rounds=1, time_limit=None, certify=True, checkpoint=copy)
    assert sx.verify(result.certificate, X, y).lower == result.lower >= then["lower"] > 0
    assert then["frontier"][prover]
    assert header_of(copy)["frontier"][prover]
