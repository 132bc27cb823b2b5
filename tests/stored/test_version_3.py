"""Files of version 3 open on any processor. `separatrix analyze` wrote them once; never write them again."""

import shutil
from pathlib import Path

import pandas as pd

import separatrix as sx

FOLDER = Path(__file__).parent / "version-3"
DATA = "y ~ log10(dose) + age", pd.read_csv(FOLDER.parent / "version-2" / "numbers.csv")


def test_a_certificate_with_checksums_verifies_and_its_checkpoint_resumes(tmp_path):
    proved = sx.verify(sx.load_certificate(FOLDER / "log10.cert"), *DATA)
    fewest = next(claim for claim in (proved, *proved.companions) if claim.quantity == "n_co")
    result = sx.min_errors(*DATA, certify=True, checkpoint=shutil.copy(FOLDER / "log10.checkpoint", tmp_path))
    assert fewest.lower == fewest.upper == result.lower == result.upper > 0
