"""Lines: rows that agree in all kept columns but one.

Along a line, scores rise with that column if its coefficient is positive, and fall if it is negative. A right
row of the second class has a higher score than a right row of the first. So where scores do not fall from a
row of the second class to one of the first, the two make a pair of which one is not right. That holds for a
coefficient of zero too. Pairs share out the rows' weights, as conflicts do in a packing.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Lines:
    lines: list[list[int]]  # each line's rows, as the column rises
    signs: np.ndarray
    slope: np.ndarray  # the column's coefficient is slope @ u

    @classmethod
    def of(cls, Z: np.ndarray, signs: np.ndarray, basis: np.ndarray, column: int) -> "Lines":
        """Z holds the kept columns, after any move."""
        points, lines = (Z * signs[:, None]).tolist(), defaultdict(list)
        for i in sorted(range(len(points)), key=lambda i: points[i][column]):
            lines[(*points[i][:column], *points[i][column + 1 :])].append(i)
        return cls([line for line in lines.values() if len(line) > 1], signs, basis[column])

    def pairings(
        self, weights: np.ndarray, centre: np.ndarray, half: np.ndarray
    ) -> Iterator[tuple[int, np.ndarray]]:
        """For each sign that the coefficient takes in a box, the weight of pairs and what they leave."""
        for direction in (1, -1):
            if direction * (self.slope @ centre) + abs(self.slope) @ half >= 0:
                yield self._pair_off(weights.copy(), direction)

    def _pair_off(self, left: np.ndarray, direction: int) -> tuple[int, np.ndarray]:
        paired = 0
        for line in self.lines:
            earlier = []
            for i in line[::direction]:
                if self.signs[i] > 0:
                    earlier.append(i)
                while self.signs[i] < 0 and left[i] and earlier:
                    shared = min(left[i], left[earlier[-1]])
                    left[i] -= shared
                    left[earlier[-1]] -= shared
                    paired += shared
                    if not left[earlier[-1]]:
                        earlier.pop()
        return paired, left
