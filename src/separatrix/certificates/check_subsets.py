"""Checking a bound on the rules that use at most k columns.

Each such rule is a hyperplane on some subset of exactly k columns, so the bound must hold for every subset.
There, rows that agree in those columns are merged, and their forced errors may suffice.
"""

from itertools import combinations

import numpy as np

from separatrix.certificates.check_boxes import check_boxes
from separatrix.certificates.proofs import SubsetProof, require
from separatrix.data.problem import Problem
from separatrix.data.subsets import on_columns


def check_subsets(proof: SubsetProof, problem: Problem, size: int, lower: int) -> None:
    """Require that every rule on `size` columns costs `lower` integer weights, forced errors included."""
    for numbers in (proof.boxes.matrices, proof.boxes.knot_multipliers):
        require((np.abs(numbers) < 1e300).all(), "it holds a number that is not finite")
    parts, width = proof.parts_by_subset(), problem.sample.X.shape[1]
    for columns in combinations(range(width), min(size, width)):
        subset = on_columns(problem, columns)
        owed = lower - subset.forced
        require(
            owed <= 0 or (columns in parts and check_boxes(parts[columns], subset) >= owed),
            "a subset of the columns falls short of its lower bound",
        )
