"""Rules on at most k columns.

Each is a hyperplane on some subset of exactly k columns. A zero coefficient adds nothing to a margin or to
tau, so a bound that holds for the table of each subset holds for all of these rules.

A subset may do without a tree. Fix the signs of the coefficients. If a row of the first class is, in each
column times its sign, at least as large as a row of the second, then the two are not both right. Give such
pairs shares, so that no row has more than its weight in all: their sum is a lower bound for these signs.
"""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import maximum_flow

from separatrix.certificates.format import Certificate
from separatrix.certificates.proofs import SubsetProof, require
from separatrix.certificates.strict.boxes import check_boxes
from separatrix.certificates.strict.table import ExactTable, whole_weights
from separatrix.core.errors import InputError
from separatrix.table.inputs import Sample

MOST_PAIRS = 10**7


def check_subsets(proof: SubsetProof, claim: Certificate, sample: Sample) -> None:
    """Require that every rule on `claim.max_features` columns costs `claim.lower`."""
    if claim.max_features is None or claim.centre is None or claim.scale is None:
        return require(False, "its proof is about rules on fewer columns")
    parts, width = proof.parts_by_subset(), sample.X.shape[1]
    present = np.flatnonzero(sample.weights)
    weights = whole_weights(sample.weights[present])[0]
    for subset in combinations(range(width), min(claim.max_features, width)):
        columns = list(subset)
        if subset not in parts:
            cells = sparse.csr_array(sample.X[:, columns][present]).toarray()
            if _is_dominated(cells, sample.positive[present], weights, claim.lower):
                continue
        its_claim = replace(claim, centre=claim.centre[columns], scale=claim.scale[columns])
        table = ExactTable(its_claim, sample.on_columns(columns))
        owed = claim.lower - table.forced
        require(
            owed <= 0 or (subset in parts and check_boxes(parts[subset], table) >= owed),
            "a subset of the columns falls short of its lower bound",
        )


def _is_dominated(cells: np.ndarray, positive: np.ndarray, weights: np.ndarray, lower: int) -> bool:
    """Whether, under all signs, pairs of rows have shares that add up to `lower`."""
    shift = max(0, weights.sum().bit_length() - 30)
    room = (weights >> shift).astype(np.int64)  # rounded down, so as to fit the search for shares
    first, first_room = _points(cells[~positive], room[~positive])
    second, second_room = _points(cells[positive], room[positive])
    if len(first) * len(second) > MOST_PAIRS:
        raise InputError(
            f"The strict checker compares at most {MOST_PAIRS:,} pairs of rows for a short rule, and these "
            f"data have {len(first) * len(second):,}; use the fast checker."
        )
    for signs in product((1, -1), repeat=cells.shape[1]):
        pairs = (first[:, None] * signs >= second * signs).all(axis=2)
        shares = _find_shares(pairs, first_room, second_room).clip(0) * pairs
        fits = (shares.sum(axis=1) <= first_room).all() and (shares.sum(axis=0) <= second_room).all()
        if not (fits and int(shares.sum()) << shift >= lower):
            return False
    return True


def _points(cells: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    points, which = np.unique(cells, axis=0, return_inverse=True)
    totals = np.zeros(len(points), np.int64)
    np.add.at(totals, which.ravel(), weights)
    return points, totals


# Hints


def _find_shares(pairs: np.ndarray, first_room: np.ndarray, second_room: np.ndarray) -> np.ndarray:
    """The greatest flow from a source through the first class and the second to a sink."""
    (m, n), (i, j) = pairs.shape, pairs.nonzero()
    source, sink = m + n, m + n + 1
    tails = np.concatenate([np.full(m, source), i, m + np.arange(n)]).astype(np.int32)
    heads = np.concatenate([np.arange(m), m + j, np.full(n, sink)]).astype(np.int32)
    capacities = np.concatenate([first_room, first_room[i], second_room]).astype(np.int32)
    network = sparse.csr_array((capacities, (tails, heads)), shape=(sink + 1, sink + 1))
    return maximum_flow(network, source, sink).flow[:m, m:source].toarray().astype(np.int64)
