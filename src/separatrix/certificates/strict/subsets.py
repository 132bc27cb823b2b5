"""Rules on at most k columns.

Each is a hyperplane on some subset of exactly k columns. A zero coefficient adds nothing to a margin or to
tau, so a bound that holds for the table of each subset holds for all of these rules.
"""

from dataclasses import replace
from itertools import combinations

from separatrix.certificates.format import Certificate
from separatrix.certificates.proofs import SubsetProof, require
from separatrix.certificates.strict.boxes import check_boxes
from separatrix.certificates.strict.table import ExactTable
from separatrix.data.inputs import Sample


def check_subsets(proof: SubsetProof, claim: Certificate, sample: Sample) -> None:
    """Require that every rule on `claim.max_features` columns costs `claim.lower`."""
    if claim.max_features is None or claim.centre is None or claim.scale is None:
        return require(False, "its proof is about rules on fewer columns")
    parts, width = proof.parts_by_subset(), sample.X.shape[1]
    for subset in combinations(range(width), min(claim.max_features, width)):
        columns = list(subset)
        its_claim = replace(claim, centre=claim.centre[columns], scale=claim.scale[columns])
        table = ExactTable(its_claim, sample.on_columns(columns))
        owed = claim.lower - table.forced
        require(
            owed <= 0 or (subset in parts and check_boxes(parts[subset], table) >= owed),
            "a subset of the columns falls short of its lower bound",
        )
