"""Lower bounds on n_co as sums over disjoint blocks of rows.

The table is split on a column's commonest value, and its parts are split again, for as long as the parts
promise more than their block. Every block has a search of its own, and its bound is the better of that
search's and the sum over its parts. As small blocks close, the time goes to the blocks that they were split
from, so the partition grows coarser. A block may try a second split, and splits share their equal parts.

Each possible step has a gain that it may bring, and has cost some seconds so far. The next task goes to the
step with the fewest seconds for its gain.
"""

import math
from collections import defaultdict
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from separatrix.certificates.format import read_proof, stored_proof
from separatrix.core.tasks import Task
from separatrix.fewest.solver.blocks.block import (
    FEW_COLUMNS,
    FIRST_LOOK,
    Block,
    Progress,
    first_look,
    prove_sum,
)
from separatrix.fewest.solver.blocks.splits import ColumnSplit, has_common_value
from separatrix.fewest.solver.bounds import Bounds
from separatrix.fewest.solver.schedule import Resources
from separatrix.problem.aliasing import Aliasing
from separatrix.problem.reduction import Problem

MOST_CELLS, MOST_COLUMNS = 2_000_000, 200  # of a table that is split
MOST_CELLS_HELD = 10_000_000  # in all blocks
ROWS_PER_COLUMN = 40
DOUBT = 0.2  # the factor on a gain that the forecasts do not expect to count
# A search gains only a part of its gap. A first split brings its gain at once, and a second one seldom.
FIRST_SPLIT, SECOND_SPLIT = 4.0, 0.02


class _Step(NamedTuple):
    block: Block
    is_split: bool  # otherwise it is the block's own search
    gain: float  # as a share of the table's errors


class _Outlook(NamedTuple):
    forecast: int  # the better of its own search's and its parts'
    nearness: float  # 1 if its own search leads or its parts are closed, and less while they are open


def has_blocks(problem: Problem) -> bool:
    """For n_overlap there are none: a hyperplane may hold a whole block, which then costs nothing."""
    rows, columns = problem.Z.shape
    is_small = rows * columns <= MOST_CELLS and columns <= MOST_COLUMNS
    return problem.ties_cost and is_small and has_common_value(problem)


class BlockSearch:
    def __init__(self, bounds: Bounds, rng: np.random.Generator, setting: Resources) -> None:
        self.bounds, self.problem, self.rng, self.setting = bounds, bounds.problem, rng, setting
        self.blocks: list[Block] = []  # the first is the whole table, less the rows that cost nothing
        self._all = np.arange(len(self.problem.origin))
        self._known: dict[bytes, Block | None] = {}  # by the rows that were asked for
        self._unseen = [(self._all, bounds.incumbent.theta)]  # rows that wait for their first look
        self._pending: list[
            tuple[Block, ColumnSplit, list[np.ndarray]]
        ] = []  # splits whose parts are not all seen
        self._looks = 0  # in flight
        self._plan: tuple[int, list[_Step]] | None = None

    @property
    def is_spent(self) -> bool:
        return not (self._unseen or self._looks or self._planned()[1])

    @property
    def has_best_bound(self) -> bool:
        return bool(self.blocks) and 0 < self.bounds.lower <= self.blocks[0].bounds.lower

    def forecast(self, growth: float) -> int:
        """The bound to expect of the most promising partition."""
        return self._planned()[0]

    def propose(self, seconds: float) -> Task | None:
        if self._unseen:
            return self._look(seconds)
        steps = self._planned()[1]
        total = sum(step.gain for step in steps)
        for block, is_split, gain in sorted(steps, key=_seconds_for_gain):
            if is_split:
                self._split(block)
                return self.propose(seconds)
            width = math.ceil(self.setting.window * gain / total)
            length = min(seconds, max(FIRST_LOOK, seconds / 4, block.seconds / 4))
            if task := block.propose(length, width, self.rng, self.setting):
                return Task(task.run, partial(self._finish, block, task))
        return None

    def store(self) -> dict[str, Any]:
        """The state for a checkpoint. Work in flight counts as not begun."""
        numbers, stored = {block: number for number, block in enumerate(self.blocks)}, []
        for block in self.blocks:
            progress = block.progress(self.setting.record)
            waiting = [split for owner, split, _ in self._pending if owner is block]
            stored.append(
                progress._asdict()
                | {
                    "aliasing": progress.aliasing[:3],
                    "proof": stored_proof(progress.proof),
                    "untried": waiting + progress.untried,
                    "splits": [[numbers[part] for part in parts] for parts in block.splits],
                }
            )
        return {"blocks": stored}

    def restore(self, stored: dict[str, Any]) -> None:
        for fields in stored["blocks"]:
            kept, dropped, dependence = fields["aliasing"]
            progress = Progress(
                fields["rows"].astype(np.int64),
                Aliasing(kept.astype(np.int64), dropped.astype(np.int64), np.array(dependence)),
                np.array(fields["theta"]),
                int(fields["lower"]),
                read_proof(fields["proof"]),
                int(fields["forecast"]),
                float(fields["seconds"]),
                [ColumnSplit(*split) for split in fields["untried"]],
                fields["frontier"],
            )
            self._enter(progress.rows, progress)
            self._unseen.clear()
        for block, fields in zip(self.blocks, stored["blocks"], strict=True):
            for numbers in fields["splits"]:
                self._join(block, [self.blocks[number] for number in numbers])

    def _look(self, longest: float) -> Task:
        rows, theta = self._unseen.pop(0)
        self._looks += 1
        rng = np.random.default_rng(self.rng.integers(1 << 62))
        seconds = FIRST_LOOK if self.blocks else 0.0  # the whole table has had its search
        longest = longest / 2 if self.setting.is_remote else 0.0
        look = partial(first_look, rows, theta, seconds, longest, rng, self.setting)
        return Task(look, partial(self._seen, rows))

    def _seen(self, rows: np.ndarray, outcome: tuple[Progress | None, float]) -> float:
        self._looks -= 1
        self._enter(rows, outcome[0])
        self._settle()
        return outcome[1]

    def _enter(self, rows: np.ndarray, progress: Progress | None) -> None:
        block = progress and self._known.get(progress.rows.tobytes())
        if progress and not block:
            block = self._known[progress.rows.tobytes()] = Block.of(self.problem, progress, self.bounds.clock)
            self.blocks.append(block)
        self._known[rows.tobytes()] = block

    def _split(self, block: Block) -> None:
        split = block.untried.pop(0)
        is_first = split.first_part(block.bounds.problem)
        parts = [block.rows[is_first], block.rows[~is_first]]
        asked = self._known.keys() | {rows.tobytes() for *_, waiting in self._pending for rows in waiting}
        self._unseen += [
            (rows, block.bounds.incumbent.theta) for rows in parts if rows.tobytes() not in asked
        ]
        self._pending.append((block, split, parts))
        self._settle()

    def _settle(self) -> None:
        """Complete the splits whose parts have all been seen."""
        pending, self._pending, self._plan = self._pending, [], None
        for block, split, parts in pending:
            if all(rows.tobytes() in self._known for rows in parts):
                self._join(block, [part for rows in parts if (part := self._known[rows.tobytes()])])
            else:
                self._pending.append((block, split, parts))

    def _join(self, block: Block, parts: list[Block]) -> None:
        block.splits.append(parts)
        for part in parts:
            part.parents.append(block)
        self._carry(block)

    def _finish(self, block: Block, task: Task, outcome: Any) -> float:
        lower, seconds = block.bounds.lower, task.finish(outcome)
        self._plan = None
        if block.bounds.lower > lower or block.bounds.is_closed:
            self._carry(block)
        return seconds

    def _carry(self, block: Block) -> None:
        """Carry a block's bound to the blocks that hold it, smallest first, and to the whole table."""
        above = [block]
        for holder in above:
            above += [parent for parent in holder.parents if parent not in above]
        for holder in sorted(above, key=lambda holder: len(holder.rows)):
            holder.add_up()
        prove_sum(self.bounds, self._all, self.blocks[:1])

    def _is_easier(self, top: Block) -> bool:
        """Whether the rows given away make a search worth while beside the portfolio's of the whole table."""
        return len(top.bounds.problem.kept) < min(len(self.problem.kept), FEW_COLUMNS + 2)

    def _planned(self) -> tuple[int, list[_Step]]:
        """The forecast, and the steps that are worth taking."""
        if self._plan is None:
            self._plan = self._new_plan() if self.blocks else (self.bounds.incumbent.errors, [])
        return self._plan

    def _new_plan(self) -> tuple[int, list[_Step]]:
        rising = sorted(self.blocks, key=lambda block: len(block.rows))
        has_room = sum(len(block.rows) for block in rising) * self.problem.Z.shape[1] < MOST_CELLS_HELD
        splits = {block: block.untried[0] for block in rising if block.untried and has_room}
        waiting = {block: split for block, split, _ in self._pending}
        outlooks = _outlooks(rising, splits | waiting)
        top, errors = self.blocks[0], self.bounds.incumbent.errors
        steps, weights = [], defaultdict(float, {top: 1.0})
        for block in reversed(rising):
            weight, lower, (forecast, nearness) = weights[block], block.bounds.lower, outlooks[block]
            if not weight or block.bounds.is_closed:
                continue
            for parts in block.splits:
                if sum(part.upper for part in parts) > lower:
                    is_best = sum(outlooks[part].forecast for part in parts) >= forecast
                    for part in parts:
                        weights[part] = max(weights[part], weight * (1.0 if is_best else DOUBT))
            if block.is_open and (block is not top or self._is_easier(top)):
                steps.append(_Step(block, False, weight * nearness * ((block.upper - lower) / errors)))
            if block in splits and block not in waiting:
                to_beat = forecast if block.splits else max(lower, block.own_forecast)
                if (gain := (_expected(block, splits[block]) - to_beat) / errors) > 0:
                    steps.append(
                        _Step(block, True, weight * gain * (SECOND_SPLIT if block.splits else FIRST_SPLIT))
                    )
        return min(errors, outlooks[top].forecast), steps


def _outlooks(rising: list[Block], next_splits: dict[Block, ColumnSplit]) -> dict[Block, _Outlook]:
    """`rising` has the parts before the blocks that hold them."""
    outlooks: dict[Block, _Outlook] = {}
    for block in rising:
        own = max(block.own_forecast, block.bounds.lower)
        sums = [sum(outlooks[part].forecast for part in parts) for parts in block.splits]
        nearness = 1.0
        if sums and block.own_forecast <= max(sums):
            parts = block.splits[sums.index(max(sums))]
            below = sum(part.upper - part.bounds.lower for part in parts)
            merging = max(1, block.upper - sum(part.upper for part in parts))
            nearness = max(DOUBT**2, (merging / (merging + 4 * below)) ** 2)
        elif not sums and block in next_splits:
            sums = [_expected(block, next_splits[block])]
        outlooks[block] = _Outlook(min(block.upper, max([own, *sums])), nearness)
    return outlooks


def _expected(block: Block, split: ColumnSplit) -> int:
    """The bound to expect of a split. Parts with few rows for many columns prove few of their errors."""
    columns = len(block.bounds.problem.kept)
    is_wide = columns > FEW_COLUMNS + 2 and len(block.rows) < ROWS_PER_COLUMN * columns
    return block.upper * int(1024 * (1 - split.loss) * (0.5 if is_wide else 1.0)) // 1024


def _seconds_for_gain(step: _Step) -> float:
    return (4 * FIRST_LOOK if step.is_split else step.block.seconds + FIRST_LOOK) / (step.gain + 1e-300)
