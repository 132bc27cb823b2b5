"""The tree of the conflict search: its nodes, and how they are written down."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from separatrix.certificates.proofs import ConflictProof, pieces
from separatrix.certificates.tokens import PACKED
from separatrix.fewest.solver.covering.cones import RayCone
from separatrix.fewest.solver.covering.conflict_kernel import Conflicts
from separatrix.fewest.solver.covering.packing import BoundHistory, CutPool

MOST_POOLS_STORED = 64  # in a checkpoint; other nodes find their conflicts again
_NONE = np.zeros(0, np.int64)


@dataclass(eq=False)
class Node:
    right: tuple[int, ...]
    wrong: tuple[int, ...]
    constraints: tuple[int, ...]  # 2 k for constraint k, 2 k + 1 for its negative
    cone: RayCone
    cut_pool: CutPool | None
    bound: int  # the best on its path
    history: BoundHistory = ()
    # What a certificate needs:
    own_bound: int = -1
    packing: tuple[np.ndarray, np.ndarray] = (_NONE, _NONE)
    token: int = PACKED
    children: list["Node"] = field(default_factory=list)


@dataclass(eq=False)
class ConflictStore:
    """The constraints, and for a certificate the conflicts that packings have used."""

    rows: int
    columns: int
    constraints: list[np.ndarray] = field(default_factory=list)
    conflicts: list[tuple[np.ndarray, ...]] = field(default_factory=lambda: [(_NONE, _NONE, np.zeros(0))])
    count: int = 0
    size: int = 0  # members and shares

    def enter(self, cut_pool: CutPool, used: np.ndarray, constraints: tuple[int, ...]) -> CutPool:
        """Number the conflicts that are used for the first time."""
        new = used & (cut_pool.numbers < 0)
        conflicts = cut_pool.only(new).conflicts
        members = conflicts.members.astype(np.int32)
        is_constraint = members >= self.rows
        members[is_constraint] = -1 - np.array(constraints, np.int32)[members[is_constraint] - self.rows]
        self.conflicts.append((np.diff(conflicts.starts), members, conflicts.multipliers))
        numbers = np.where(new, self.count + np.cumsum(new) - 1, cut_pool.numbers)
        self.count += len(conflicts.shares)
        self.size += len(members) + int(used.sum())
        return replace(cut_pool, numbers=numbers)

    def arrays(self) -> list[np.ndarray]:
        """The constraints; the conflicts' sizes, members and multipliers."""
        constraints = np.array(self.constraints).reshape(-1, self.columns)
        return [constraints, *map(np.concatenate, zip(*self.conflicts, strict=True))]


def write_down(root: Node, store: ConflictStore, lower: int) -> ConflictProof:
    """The least part of the tree that proves `lower`."""
    tokens, packings, waiting = [], [], [root]
    while waiting:
        node = waiting.pop()
        if node.own_bound >= lower:
            tokens.append(PACKED)
            packings.append(node.packing)
        else:
            tokens.append(node.token)
            waiting += reversed(node.children)
    constraints, sizes, members, multipliers = store.arrays()
    numbers, shares = map(np.concatenate, zip(*packings, strict=True))
    used = np.bincount(numbers, minlength=len(sizes)) > 0
    return ConflictProof(
        tokens=np.array(tokens, np.int64),
        walls=constraints,
        conflict_sizes=sizes[used],
        members=members[np.repeat(used, sizes)],
        multipliers=multipliers[np.repeat(used, sizes)],
        packing_sizes=np.array([len(packing[0]) for packing in packings]),
        packed=(np.cumsum(used) - 1)[numbers],
        shares=shares,
    )


def store_tree(root: Node, frontier: list[Node], store: ConflictStore) -> dict[str, Any]:
    """The tree and its open nodes, most urgent first, as plain values for a checkpoint."""
    nodes = [root]
    for node in nodes:
        nodes += node.children
    numbers = {node: number for number, node in enumerate(dict.fromkeys([*nodes, *frontier]))}
    cut_pools = [
        (place, node.cut_pool) for place, node in enumerate(frontier[:MOST_POOLS_STORED]) if node.cut_pool
    ]
    return {
        "nodes": [[n.own_bound, n.token, [numbers[child] for child in n.children]] for n in numbers],
        "packing_sizes": np.array([len(node.packing[0]) for node in numbers]),
        "packings": [np.concatenate([node.packing[k] for node in numbers]) for k in (0, 1)],
        "frontier": [
            [numbers[n], n.right, n.wrong, n.constraints, n.cone.rays.tolist(), n.bound] for n in frontier
        ],
        "stocks": [
            [place, *cut_pool.conflicts, cut_pool.numbers, cut_pool.prices] for place, cut_pool in cut_pools
        ],
        "register": store.arrays(),
    }


def restore_tree(stored: dict[str, Any], blank: Node, store: ConflictStore) -> tuple[Node, list[Node]]:
    """The root and the open nodes. `blank` is a new root, and `store` is filled in."""
    constraints, sizes, members, multipliers = stored["register"]
    store.constraints, store.conflicts = (
        list(constraints),
        [(sizes.astype(np.int64), members.astype(np.int32), multipliers)],
    )
    store.count, store.size = len(sizes), len(members) + len(stored["packings"][0])
    packings = zip(
        *(pieces(part.astype(np.int64), stored["packing_sizes"]) for part in stored["packings"]), strict=True
    )
    nodes = [
        replace(blank, own_bound=bound, token=token, packing=next(packings))
        for bound, token, _ in stored["nodes"]
    ]
    for node, (_, _, children) in zip(nodes, stored["nodes"], strict=True):
        node.children = [nodes[child] for child in children]
    frontier = []
    for number, right, wrong, its_constraints, rays, bound in stored["frontier"]:
        frontier.append(node := nodes[number])
        node.right, node.wrong, node.constraints, node.bound = (
            tuple(right),
            tuple(wrong),
            tuple(its_constraints),
            int(bound),
        )
        # The axes depend on the incumbent, and may now be others. A cone only suggests the next split.
        if len(rays) and len(rays[0]) == blank.cone.rays.shape[1]:
            node.cone = RayCone(np.array(rays, float))
    for place, *arrays in stored["stocks"]:
        kinds = np.int64, np.uint32, float, float, np.int64, float
        *conflicts, numbers, prices = (array.astype(kind) for array, kind in zip(arrays, kinds, strict=True))
        frontier[place].cut_pool = CutPool(Conflicts(*conflicts), numbers, prices)
    return nodes[0], frontier
