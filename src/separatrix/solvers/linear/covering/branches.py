"""The tree of the conflict search: its nodes, and how they are written down."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from separatrix.certificates.proofs import ConflictProof, pieces
from separatrix.certificates.tokens import PACKED
from separatrix.solvers.linear.covering.cones import Cone
from separatrix.solvers.linear.covering.conflict_kernel import Pool
from separatrix.solvers.linear.covering.packing import Course, Stock

MOST_STOCKS_STORED = 64  # in a checkpoint; other nodes find their conflicts again
_NONE = np.zeros(0, np.int64)


@dataclass(eq=False)
class Node:
    right: tuple[int, ...]
    wrong: tuple[int, ...]
    walls: tuple[int, ...]  # 2 k for wall k, 2 k + 1 for its negative
    cone: Cone
    stock: Stock | None
    bound: int  # the best on its path
    course: Course = ()
    # What a certificate needs:
    own_bound: int = -1
    packing: tuple[np.ndarray, np.ndarray] = (_NONE, _NONE)
    token: int = PACKED
    children: list["Node"] = field(default_factory=list)


@dataclass(eq=False)
class Register:
    """The walls, and for a certificate the conflicts that packings have used."""

    rows: int
    columns: int
    walls: list[np.ndarray] = field(default_factory=list)
    conflicts: list[tuple[np.ndarray, ...]] = field(default_factory=lambda: [(_NONE, _NONE, np.zeros(0))])
    count: int = 0
    size: int = 0  # members and shares

    def enter(self, stock: Stock, used: np.ndarray, walls: tuple[int, ...]) -> Stock:
        """Number the conflicts that are used for the first time."""
        new = used & (stock.numbers < 0)
        pool = stock.only(new).pool
        members = pool.members.astype(np.int32)
        is_wall = members >= self.rows
        members[is_wall] = -1 - np.array(walls, np.int32)[members[is_wall] - self.rows]
        self.conflicts.append((np.diff(pool.starts), members, pool.multipliers))
        numbers = np.where(new, self.count + np.cumsum(new) - 1, stock.numbers)
        self.count += len(pool.shares)
        self.size += len(members) + int(used.sum())
        return replace(stock, numbers=numbers)

    def arrays(self) -> list[np.ndarray]:
        """The walls; the conflicts' sizes, members and multipliers."""
        walls = np.array(self.walls).reshape(-1, self.columns)
        return [walls, *map(np.concatenate, zip(*self.conflicts, strict=True))]


def write_down(root: Node, register: Register, lower: int) -> ConflictProof:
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
    walls, sizes, members, multipliers = register.arrays()
    numbers, shares = map(np.concatenate, zip(*packings, strict=True))
    used = np.bincount(numbers, minlength=len(sizes)) > 0
    return ConflictProof(
        tokens=np.array(tokens, np.int64),
        walls=walls,
        conflict_sizes=sizes[used],
        members=members[np.repeat(used, sizes)],
        multipliers=multipliers[np.repeat(used, sizes)],
        packing_sizes=np.array([len(packing[0]) for packing in packings]),
        packed=(np.cumsum(used) - 1)[numbers],
        shares=shares,
    )


def store_tree(root: Node, frontier: list[Node], register: Register) -> dict[str, Any]:
    """The tree and its open nodes, most urgent first, as plain values for a checkpoint."""
    nodes = [root]
    for node in nodes:
        nodes += node.children
    numbers = {node: number for number, node in enumerate(dict.fromkeys([*nodes, *frontier]))}
    stocks = [(place, node.stock) for place, node in enumerate(frontier[:MOST_STOCKS_STORED]) if node.stock]
    return {
        "nodes": [[n.own_bound, n.token, [numbers[child] for child in n.children]] for n in numbers],
        "packing_sizes": np.array([len(node.packing[0]) for node in numbers]),
        "packings": [np.concatenate([node.packing[k] for node in numbers]) for k in (0, 1)],
        "frontier": [
            [numbers[n], n.right, n.wrong, n.walls, n.cone.rays.tolist(), n.bound] for n in frontier
        ],
        "stocks": [[place, *stock.pool, stock.numbers, stock.prices] for place, stock in stocks],
        "register": register.arrays(),
    }


def restore_tree(stored: dict[str, Any], blank: Node, register: Register) -> tuple[Node, list[Node]]:
    """The root and the open nodes. `blank` is a new root, and `register` is filled in."""
    walls, sizes, members, multipliers = stored["register"]
    register.walls, register.conflicts = (
        list(walls),
        [(sizes.astype(np.int64), members.astype(np.int32), multipliers)],
    )
    register.count, register.size = len(sizes), len(members) + len(stored["packings"][0])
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
    for number, right, wrong, its_walls, rays, bound in stored["frontier"]:
        frontier.append(node := nodes[number])
        node.right, node.wrong, node.walls, node.bound = (
            tuple(right),
            tuple(wrong),
            tuple(its_walls),
            int(bound),
        )
        node.cone = Cone(np.array(rays, float).reshape(len(rays), blank.cone.rays.shape[1]))
    for place, *arrays in stored["stocks"]:
        kinds = np.int64, np.uint32, float, float, np.int64, float
        *pool, numbers, prices = (array.astype(kind) for array, kind in zip(arrays, kinds, strict=True))
        frontier[place].stock = Stock(Pool(*pool), numbers, prices)
    return nodes[0], frontier
