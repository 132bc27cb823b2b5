"""Saving a run's best hyperplane and open frontier, so that a later run can go on from there.

docs/internals/formats.md describes the file. Unlike a certificate it is believed, not checked.
"""

import os
import time
import warnings
import zlib
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from separatrix.certificates.format import read_proof, stored_proof
from separatrix.core.errors import InputError
from separatrix.fewest.solver.bounds import Bounds
from separatrix.problem.reduction import units_of_version_1
from separatrix.stored.archive import DAMAGE, read_archive, write_archive
from separatrix.stored.digests import are_same_units, digest, has_checksums, is_digest_of
from separatrix.table.inputs import EPS

FORMAT, VERSION = "separatrix-checkpoint", 3
INTERVAL = 5.0  # seconds between saves, or 20 times as long as a save takes


class Checkpoint:
    def __init__(self, path: str | os.PathLike[str], bounds: Bounds, certify: bool) -> None:
        self.path, self.bounds, self.certify = Path(path), bounds, certify
        self._due, self._is_failing = 0.0, False

    @cached_property
    def _setting(self) -> dict[str, Any]:
        problem = self.bounds.problem
        eps = problem.sample.eps  # the same values have more ties in float32, and so another answer
        units = [problem.centre, problem.scale, problem.kept] + ([eps] if (eps > EPS).any() else [])
        return {
            "digest": digest(problem.sample),
            "quantity": problem.quantity,
            "resolution": float(problem.resolution),
            "fit_intercept": problem.fit_intercept,
            "units": [part.tolist() for part in units],
            "rows": zlib.crc32(problem.origin.astype("<i8").tobytes()),  # rounding can merge other rows
        }

    def resume(self, restore: Callable[[dict[str, Any]], None]) -> None:
        """If the file exists, enter its bounds in `Bounds` and pass its frontier to `restore`."""
        if not os.path.isfile(self.path) or self.path.stat().st_size == 0:  # noqa: PTH113 (any name is safe)
            return
        try:
            with self.path.open("rb") as stream:
                stored = read_archive(stream)
            self._check(stored)
            if stored["version"] == 1 and (fault := self._fault_of_version_1(stored["units"])):
                return self._start_again(stored, fault)
            self.bounds.offer(self.bounds.problem.count(np.array(stored["theta"], float)))
            proof = read_proof(stored["lower_proof"])
            self.bounds.prove(int(stored["lower"]), lambda: proof)
            restore(stored["frontier"])
        except InputError:
            raise
        except (*DAMAGE, StopIteration, AttributeError) as error:
            raise self._refusal(f"is no separatrix checkpoint, or is damaged ({error!s:.80})") from None

    def save(self, frontier: Callable[[], dict[str, Any]], *, when_due: bool = False) -> None:
        start, bounds = time.perf_counter(), self.bounds
        if when_due and start < self._due:
            return
        header = {
            "format": FORMAT,
            "version": VERSION,
            **self._setting,
            "certify": self.certify,
            "theta": bounds.incumbent.theta,
            "lower": bounds.lower,
            "lower_proof": stored_proof(bounds.proof() if self.certify and bounds.proof else None),
            "frontier": frontier(),
        }
        try:
            write_archive(self.path, header)
        except (OSError, InputError) as error:
            if not self._is_failing:
                reason = f"{error.strerror}." if isinstance(error, OSError) else error
                warnings.warn(
                    f"Cannot write the checkpoint {str(self.path)!r}: {reason} "
                    "The search goes on, and saving is tried again.",
                    RuntimeWarning,
                    stacklevel=2,
                )
            self._is_failing = True
        else:
            self._is_failing = False
        end = time.perf_counter()
        self._due = end + max(INTERVAL, 20 * (end - start))

    def _check(self, stored: dict[str, Any]) -> None:
        if stored["format"] != FORMAT:
            raise ValueError("it names another format")
        if stored["version"] not in range(1, VERSION + 1):
            raise self._refusal(
                f"has format version {stored['version']!r:.20}, which this release cannot read"
            )
        setting = self._setting
        if stored["version"] == 1:
            problem = self.bounds.problem
            centre, scale = units_of_version_1(problem.sample, problem.fit_intercept)
            units = [centre.tolist(), scale.tolist(), stored["units"][2], *setting["units"][3:]]
            setting = {**setting, "units": units}
        if is_digest_of(stored["digest"], self.bounds.problem.sample):
            setting = {**setting, "digest": stored["digest"]}
            if not has_checksums(stored["digest"]):  # which tells that its formula has the earlier sense
                self._setting["digest"] = stored["digest"]
        if has_checksums(stored["digest"]) and are_same_units(stored["units"], setting["units"]):
            setting = {**setting, "units": [stored["units"][0], *setting["units"][1:]]}
        if stored["version"] < 3:
            stored = {**stored, "rows": setting["rows"]}
        for name, value in setting.items():
            if stored[name] != value:
                raise self._refusal(
                    "was made from other data, or from columns of another type"
                    if name in ("digest", "units", "rows")
                    else f"has {name} = {stored[name]!r:.30}"
                )
        if stored["certify"] != self.certify:
            raise self._refusal(f"is of a run {'with' if stored['certify'] else 'without'} a certificate")

    def _fault_of_version_1(self, units: list[list[float]]) -> str | None:
        """Why the lower bound and the open work of a version 1 file may be wrong, if they may."""
        problem = self.bounds.problem
        if problem.tolerance.wild:
            return f"a wild cell blurred the other rows ({problem.wild_cell()})"
        if units[:2] != self._setting["units"][:2]:
            return "a column's values were too small to be scaled"
        if units[2] != self._setting["units"][2]:
            return "a nearly dependent column could be left out although it mattered"
        return None

    def _start_again(self, stored: dict[str, Any], fault: str) -> None:
        """Keep only the hyperplane, which is counted anew."""
        problem, theta = self.bounds.problem, np.array(stored["theta"], float)
        centre, scale = map(np.array, stored["units"][:2])
        coef = theta[int(problem.fit_intercept) :] / scale
        theta = problem.theta(coef, theta[0] * problem.fit_intercept - coef @ centre)
        if problem.ties_cost or not np.delete(theta, problem.kept).any():
            self.bounds.offer(problem.count(theta))
        warnings.warn(
            f"The checkpoint {str(self.path)!r} has format version 1, in which {fault}. "
            "Its lower bound cannot be trusted, so the proof starts again.",
            stacklevel=2,
        )

    def _refusal(self, fault: str) -> InputError:
        return InputError(
            f"The checkpoint {str(self.path)!r} {fault}. It is left as it is: "
            "repeat the data and options of its run, or name another file."
        )
