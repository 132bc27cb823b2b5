"""Checking a bound on the rules that use at most k columns.

Each such rule is a hyperplane on some subset of exactly k columns, so the bound must hold for every subset.
Most reach it by dominance. In the others, rows that agree in those columns are merged, and a tree of boxes
shows what their forced errors leave.
"""

from collections.abc import Iterator
from itertools import combinations, islice

import numpy as np

from separatrix.certificates.check_boxes import check_boxes
from separatrix.certificates.dominance import Ranks
from separatrix.certificates.proofs import SubsetProof, require
from separatrix.problem.reduction import Problem
from separatrix.problem.subsets import on_columns


def check_subsets(proof: SubsetProof, problem: Problem, size: int, lower: int) -> None:
    """Require that every rule on `size` columns costs `lower` integer weights, forced errors included."""
    for numbers in (proof.boxes.matrices, proof.boxes.knot_multipliers):
        require((np.abs(numbers) < 1e300).all(), "it holds a number that is not finite")
    parts = proof.parts_by_subset()
    for columns in _beyond_dominance(problem, size, lower):
        subset = on_columns(problem, columns)
        owed = lower - subset.forced
        require(
            owed <= 0 or (columns in parts and check_boxes(parts[columns], subset) >= owed),
            "a subset of the columns falls short of its lower bound",
        )


def _beyond_dominance(problem: Problem, size: int, lower: int) -> Iterator[tuple[int, ...]]:
    width, never = problem.sample.X.shape[1], np.zeros(1, np.uint8)
    subsets, ranks = combinations(range(width), min(size, width)), Ranks.of(problem)
    while ranks and (batch := list(islice(subsets, ranks.batch_size(size)))):
        bounds = ranks.bounds(batch, lower, lower, never)[0]
        yield from (columns for columns, bound in zip(batch, bounds, strict=True) if bound < lower)
    yield from subsets
