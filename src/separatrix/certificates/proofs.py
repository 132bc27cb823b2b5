"""The kinds of proof of a lower bound, as plain arrays. docs/internals/formats.md defines each field.

Rows are those of the merged table, and columns are the intercept, if any, and then the centred and scaled
columns. Weights are counted in integer weights. A ragged list is stored as its items end to end, and their
sizes.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any, TypeAlias

import numpy as np

from separatrix.core.errors import CertificateError

NO_LINE = -1


@dataclass(frozen=True, eq=False)
class BoxProof:
    """Trees of boxes. Tree 0 holds every row; the others are lemmas about tied rows."""

    claims: tuple[int, ...]  # for each tree, the weight of its rows that count under any theta
    sizes: np.ndarray  # (trees, 4) rows, kept columns, tokens, references
    rows: np.ndarray
    kept: np.ndarray
    matrices: np.ndarray  # for each tree its basis, then the dropped columns in terms of the kept
    tokens: np.ndarray
    references: np.ndarray  # 0 for no help, t > 0 for tree t, -k for the next k Farkas certificates
    knot_sizes: np.ndarray  # the local Farkas certificates
    knot_rows: np.ndarray
    knot_multipliers: np.ndarray

    def columns_of_lines(self) -> list[int]:
        return self.line_columns.tolist() if isinstance(self, LineProof) else [NO_LINE] * len(self.claims)


@dataclass(frozen=True, eq=False)
class LineProof(BoxProof):
    """Trees of boxes whose leaves may also use the line bound."""

    line_columns: np.ndarray  # for each tree, the kept column along which its lines run, or NO_LINE


@dataclass(frozen=True, eq=False)
class ConflictProof:
    """A tree that branches on rows and on directions, with a packing of conflicts at each leaf."""

    tokens: np.ndarray
    walls: np.ndarray  # (constraints, columns) the normals of the hyperplanes that divide directions
    conflict_sizes: np.ndarray
    members: np.ndarray  # a row; or -1 - 2 k for constraint k, and -2 - 2 k for its negative
    multipliers: np.ndarray
    packing_sizes: np.ndarray
    packed: np.ndarray  # conflicts
    shares: np.ndarray  # in units of the heaviest row's weight / SHARE_STEPS


@dataclass(frozen=True, eq=False)
class CoreProof:
    """Sets of rows that overlap, so that every hyperplane gets a row of each wrong."""

    core_sizes: np.ndarray
    rows: np.ndarray
    multipliers: np.ndarray


@dataclass(frozen=True, eq=False)
class BalanceProof:
    """For a very large table: positive multipliers under which all rows on the hyperplane sum to zero."""

    multipliers: np.ndarray
    corrections: np.ndarray  # their further digits


@dataclass(frozen=True, eq=False)
class SubsetProof:
    """A proof by boxes for each subset of k columns whose forced errors fall short of the bound."""

    subsets: np.ndarray  # (subsets, k) rising columns of X
    lengths: np.ndarray  # (subsets, fields) how much of each field of `boxes` belongs to the subset
    boxes: BoxProof  # the subsets' proofs, end to end

    @classmethod
    def of(cls, parts: dict[tuple[int, ...], BoxProof]) -> "SubsetProof":
        names = [field.name for field in fields(BoxProof)]
        joined: dict[str, Any] = {"claims": tuple(c for part in parts.values() for c in part.claims)}
        for name in names[1:]:
            kind = float if name in ("matrices", "knot_multipliers") else np.uint8
            empty = np.zeros((0, 4) if name == "sizes" else 0, kind)
            joined[name] = np.concatenate([empty, *(getattr(part, name) for part in parts.values())])
        lengths = [[len(getattr(part, name)) for name in names] for part in parts.values()]
        return cls(
            np.array(list(parts), np.int64).reshape(len(parts), -1 if parts else 0),
            np.array(lengths, np.int64).reshape(-1, len(names)),
            BoxProof(**joined),
        )

    def parts_by_subset(self) -> dict[tuple[int, ...], BoxProof]:
        cut = [
            pieces(getattr(self.boxes, field.name), sizes)
            for field, sizes in zip(fields(BoxProof), self.lengths.T, strict=True)
        ]
        return {
            tuple(subset): BoxProof(*part) for subset, *part in zip(self.subsets.tolist(), *cut, strict=True)
        }


@dataclass(frozen=True, eq=False)
class BlockProof:
    """Disjoint blocks of rows, each with a proof in which its rows are numbered from 0."""

    claims: tuple[int, ...]  # for each block, the weight of its rows that no hyperplane gets right
    block_sizes: np.ndarray
    rows: np.ndarray
    parts: tuple[BoxProof | ConflictProof, ...]


Proof: TypeAlias = SubsetProof | BoxProof | ConflictProof | BlockProof | CoreProof | BalanceProof


def require(condition: bool | np.bool_, fault: str) -> None:
    if not condition:
        raise CertificateError(f"This certificate does not prove its claim about these data: {fault}.")


def pieces(items: np.ndarray, sizes: np.ndarray) -> Iterator[np.ndarray]:
    """A ragged list, taken apart."""
    fits = ((sizes >= 0) & (sizes <= len(items))).all() and sizes.sum() == len(items)
    require(fits, "a list has the wrong length")
    ends = np.cumsum(sizes, dtype=np.int64)
    return (items[end - size : end] for size, end in zip(map(int, sizes), ends, strict=True))
