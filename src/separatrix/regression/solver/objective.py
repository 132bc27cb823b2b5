"""What is maximised: a log likelihood l or, for Firth's method (1993), l + log det(I) / 2.

The searches are compiled, and call the family by its address. That is the family's own routine where a call
is quick. Otherwise they call back into Python, where Ctrl-C is heard.
"""

import ctypes
import math
from collections.abc import Generator
from contextlib import closing
from functools import cached_property, partial
from itertools import accumulate
from typing import Any, NamedTuple, cast

import numpy as np

from separatrix.core.algebra import add_outer, clear, copy, dot, invert_root, times, transposed_times
from separatrix.core.jit import helper
from separatrix.core.routines import Floats, Packed, Routine, call
from separatrix.core.simd import moved
from separatrix.regression.solver.likelihood import RIDGE, Likelihood, regular_root, trace
from separatrix.regression.solver.points import (
    INFORMATION,
    LOGLIK,
    PENALTY,
    SLOPE,
    STAGE,
    VALUE,
    Parts,
    Point,
    point_length,
)

_Callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)  # C lets it ignore the arguments after the point


class Search(NamedTuple):
    """The objective, the linear functions that are held fixed, and room to work in."""

    size: int
    penalized: bool
    held: int
    fixed: Floats  # (held, size)
    state: Floats  # what the family keeps of the last point
    trial: Floats  # a point
    frame: Floats  # (size, size)
    correction: Floats  # likewise
    normal: Floats  # this and the rest are vectors
    image: Floats
    slope: Floats
    direction: Floats
    step: Floats
    spare: Floats
    family: int  # the address of a routine of a point, `data` and `state`
    data: int


class Objective:
    def __init__(self, likelihood: Likelihood, penalized: bool) -> None:
        self.likelihood, self.penalized, self.size = likelihood, penalized, len(likelihood.transform)
        self.nothing_fixed = np.empty((0, self.size))

    def __reduce__(self) -> tuple:
        """Addresses mean nothing to another process."""
        return Objective, (self.likelihood, self.penalized)

    @cached_property
    def compiled(self) -> tuple[Routine, Packed] | None:
        return self.likelihood.compiled()

    @cached_property
    def start(self) -> np.ndarray:
        return self.likelihood.start()

    @cached_property
    def plain(self) -> "Objective":
        return Objective(self.likelihood, penalized=False)

    def is_calm(self, point: Point, state: np.ndarray | None = None) -> bool:
        """Whether a search for other maxima would have nowhere to go from this one."""
        states = None if state is None or not self.compiled else state[None]
        return not self.penalized or bool(self.likelihood.are_calm(Point(point.cells[None]), states)[0])

    @cached_property
    def state_length(self) -> int:
        return self.likelihood.state_length if self.compiled else 0

    def run(
        self, routine: Routine, fixed: np.ndarray, *arguments: Any, states: np.ndarray | None = None
    ) -> Any:
        """Call a routine whose first argument is a `Search`."""
        size, states = self.size, np.empty(self.state_length) if states is None else states
        lengths = [point_length(size), *[size * size] * 2, *[size] * 6]
        room = np.empty(sum(lengths))
        places = accumulate((8 * length for length in lengths[:-1]), initial=room.ctypes.data)
        search = partial(cast(Any, Search), size, self.penalized, len(fixed), fixed, states, *places)
        if self.compiled:
            return routine(Packed(search(*(part.address for part in self.compiled))), *arguments)
        failures: list[BaseException] = []
        with closing(self._answers(failures)) as answers:
            next(answers)
            callback = _Callback(answers.send)
            result = routine(Packed(search(ctypes.cast(callback, ctypes.c_void_p).value or 0, 0)), *arguments)
        if failures:
            raise failures[0]
        return result

    def _answers(self, failures: list[BaseException]) -> Generator[None, int, None]:
        """Fills in the point at each address that it is sent. An exception cannot pass through compiled code,
        so after one all points are outside the domain. Only a generator is re-entered within its `try`."""
        cells: Any = ctypes.c_double * point_length(self.size)
        try:
            while True:
                point = Point(np.frombuffer(cells.from_address((yield))))
                with np.errstate(all="ignore"):
                    if (stage := point.cells[STAGE]) != PENALTY:
                        penalty_score = None  # frees what the last point kept for it
                        point.cells[LOGLIK], point.score[:], information, penalty_score = (
                            self.likelihood.derivatives(point.theta.copy(), informed=stage != SLOPE)
                        )
                        point.information[:] += information
                    elif penalty_score:
                        point.gradient[:] += penalty_score(point.root)
        except GeneratorExit:
            raise
        except BaseException as error:
            failures.append(error)
        while True:
            cells.from_address((yield))[LOGLIK] = math.nan


@helper
def ask(search: Search, point: Parts, stage: int) -> None:
    point.head[STAGE] = stage
    call(search.family, point.head, search.data, search.state)


@helper
def evaluate(search: Search, point: Parts) -> float:
    """Fill in all but the gradient, and return the value. Where rounding has made the information singular,
    the value is -inf, and the result is a bound on it."""
    size, head = search.size, point.head
    head[LOGLIK], head[VALUE] = 0.0, -math.inf
    clear(size + size * size, point.score)
    ask(search, point, INFORMATION)
    total = trace(size, point.information)
    if not abs(head[LOGLIK] + total) < math.inf:
        return -math.inf
    is_regular = search.penalized != 0 and invert_root(size, point.information, 0.0, point.root)
    for at in range(size):
        is_regular = is_regular and point.root[at * size + at] * math.sqrt(RIDGE * total) <= 1.0
    if not is_regular:
        regular_root(size, point.information, 0.0, point.root)
    value = head[LOGLIK]
    for at in range(size * search.penalized):
        value -= math.log(point.root[at * size + at])
    if is_regular or not search.penalized:
        head[VALUE] = value
    return value


@helper
def differentiate(search: Search, point: Parts) -> None:
    """Fill in the gradient of the point that was last evaluated. It costs as much again."""
    copy(search.size, point.score, point.gradient)
    if search.penalized:
        ask(search, point, PENALTY)


@helper
def set_frame(search: Search, root: Floats) -> None:
    """Rows that span the free directions, and in which the information is the identity."""
    size, frame, normal, image = search.size, search.frame, search.normal, search.image
    copy(size * size, root, frame)
    for row in range(search.held):
        times(size, frame, moved(search.fixed, row * size), normal)
        transposed_times(size, frame, normal, image)
        add_outer(size, -1.0 / dot(size, normal, normal), normal, image, frame)
