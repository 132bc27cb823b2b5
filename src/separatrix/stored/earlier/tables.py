"""Certificates and checkpoints of version 1, which may speak of another table than today's.

Their formula computed as a `FormulaOfVersion2` does, but saw grouped rows once for each outcome, and Booleans
as text. Means and orthogonal polynomials then differ but give the same rules, so the claim carries over.
Knots and comparisons give other rules, and it does not.

Their file was read as `ReadOptionsOfVersion1` says. Another reference level or positive class gives the same
claim, and more missing values give one about fewer rows. Codes that shared a label gave other rules.
"""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import issparse

from separatrix.certificates.format import Certificate
from separatrix.core.errors import CertificateError, InputError
from separatrix.readers.columns import MISSING_WORDS
from separatrix.readers.dataset import Dataset, load_dataset
from separatrix.readers.formats import format_of
from separatrix.readers.options import DataOptions, ReadOptions, ReadOptionsOfVersion1
from separatrix.stored.digests import is_digest_of
from separatrix.stored.earlier.formulas import checkpoint_digest, stored_reading
from separatrix.table.coding import frame_of
from separatrix.table.design import Design
from separatrix.table.families import Observations
from separatrix.table.inputs import Sample, read_features

ROUNDING = 1e-11  # the share of a computed column's spread that rounding may explain


def certified_dataset(
    certificate: Certificate, file: str, options: DataOptions, reading: ReadOptions, **family: Any
) -> Dataset:
    """The file as the certificate speaks of it, which in any version may stem from an earlier checkpoint.

    `family` has the keywords of `load_dataset` for a family or an offset.
    """
    try:
        return _dataset_with(
            certificate.digest, file, options, reading, version_1=certificate.centre is None, **family
        )
    except _OtherRules as error:
        raise CertificateError(f"This certificate {error} Run analyze again.") from None


def resumed_dataset(
    checkpoint: Path, file: str, options: DataOptions, reading: ReadOptions, *, keep_table: bool
) -> Dataset:
    """The file as the search in `checkpoint` read it."""
    try:
        return _dataset_with(checkpoint_digest(checkpoint), file, options, reading, keep_table=keep_table)
    except _OtherRules as error:
        raise InputError(f"The checkpoint {str(checkpoint)!r} {error} Name a new checkpoint.") from None


class _OtherRules(Exception):
    pass


def _dataset_with(
    wanted: str | None, file: str, options: DataOptions, reading: ReadOptions, **extras: Any
) -> Dataset:
    """The file, in the reading and with the sense of its formula that have the digest `wanted`."""
    is_text = format_of(file, reading) in ("csv", "svmlight")
    if wanted is None or (is_text and options.formula is None):
        return load_dataset(file, options, reading, **extras)

    def read(formula: str | None) -> Dataset:
        if is_text or "model" in extras:  # version 1 had no families
            return load_dataset(path, replace(options, formula=formula), reading, **extras)
        return _typed_dataset_with(wanted, path, replace(options, formula=formula), reading, **extras)

    with _rereadable(file) as path:
        dataset, notes = stored_reading(
            wanted, options.formula, read, lambda dataset: _sample_with(wanted, dataset)
        )
    return replace(dataset, notes=(*dataset.notes, *notes))


def _typed_dataset_with(
    wanted: str, path: str | Path, options: DataOptions, reading: ReadOptions, **extras: Any
) -> Dataset:
    """Today's reading of the file, unless only the earlier one has the digest `wanted`."""
    with suppress(InputError):
        if _has_digest(now := load_dataset(path, options, reading, **extras), wanted):
            return now
    then = None
    with suppress(InputError):
        then = load_dataset(path, options, ReadOptionsOfVersion1(**asdict(reading)), **extras)
    if then is None or not _has_digest(then, wanted):
        return load_dataset(path, options, reading, **extras)
    if reading.missing is None and len(then.dropped):
        reading = replace(reading, missing=",".join(MISSING_WORDS))
    now = load_dataset(path, replace(options, drop_missing=True), reading)
    _require_same_rules(then, now)
    note = "Read the file as release 0.1.0 did, with its order of levels and classes and its missing values."
    left_out = len(now.lines) - len(then.lines) + len(then.dropped)
    return replace(then, notes=(*then.notes, note), left_out_by_version_1=left_out)


@contextmanager
def _rereadable(file: str) -> Iterator[str | Path]:
    if file != "-" and not Path(file).is_fifo():
        yield file
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / ("input" if file == "-" else Path(file).name)
        with (
            copy.open("wb") as kept,
            nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb") as pipe,
        ):
            shutil.copyfileobj(pipe, kept)
        yield copy


def _sample_with(wanted: str, dataset: Dataset) -> Sample | Observations:
    """The table of version 1 if that has the digest `wanted`, and otherwise the dataset's own."""
    if dataset.model.family != "binomial":
        return dataset.data().observations()
    then = dataset.design_of_version_1 and replace(dataset, design=dataset.design_of_version_1).sample()
    return then if then and is_digest_of(wanted, then) else dataset.sample()


def _has_digest(dataset: Dataset, wanted: str) -> bool:
    return is_digest_of(wanted, _sample_with(wanted, dataset))


def _require_same_rules(then: Dataset, now: Dataset) -> None:
    """On the rows of `then`, both readings must give the same two classes and the same linear rules."""
    earlier, later = (dataset.lines[dataset.response.rows] for dataset in (then, now))
    shared = np.isin(later, earlier)
    if not np.array_equal(later[shared], earlier):
        fault = "it has rows that now lack a value"
    elif np.ptp((then.response.positive ^ now.response.positive[shared]).view(np.uint8)):
        fault = "its classes differ"
    else:
        old = replace(then.design, X=_dense(then.design))
        new = replace(now.design, X=_dense(now.design)[shared])
        column = _outside(new, old) or _outside(old, new)
        if column is None:
            return
        fault = f"the column {column!r} differs"
    raise _OtherRules(
        f"is about another table than the file holds: {fault}. The release that wrote it took a labelled "
        "column for its text, which merged codes that share a label and sorted the levels."
    )


def _dense(design: Design) -> Any:
    return frame_of(design.X.toarray().T, design.names, design.X.shape[0]) if issparse(design.X) else design.X


def certified_table(certificate: Certificate, dataset: Dataset) -> Sample:
    """The table to verify on: the earlier one if the certificate is about it and it gives the same rules."""
    then, now = dataset.design_of_version_1, dataset.design
    if then is None or not is_digest_of(certificate.digest, replace(dataset, design=then).sample()):
        return dataset.sample()
    if column := _outside(now, then) or _outside(then, now):
        raise CertificateError(
            f"This certificate is about another model than --formula gives: its column {column!r} differs. "
            "The release that wrote it evaluated a formula after splitting grouped rows by outcome, which "
            "moves knots, and took true and false for text. Run analyze again."
        )
    return replace(dataset, design=then).sample()


def _outside(design: Design, other: Design) -> str | None:
    """A column of `design` that is no linear combination of the columns of `other`, but for rounding."""
    (X, names, eps), (basis, other_names, _) = read_features(design.X), read_features(other.X)
    namesakes = dict(zip(other_names, basis.T, strict=True))
    changed = [j for j, name in enumerate(names) if not np.array_equal(X[:, j], namesakes.get(name, []))]
    if not changed:
        return None
    X, basis = (_standard(values, design.fit_intercept) for values in (X[:, changed], basis))
    left = np.linalg.norm(X - basis @ np.linalg.lstsq(basis, X, ROUNDING)[0], axis=0)
    is_outside = ~(left <= np.maximum(ROUNDING, 8 * eps[changed]))
    return names[changed[is_outside.argmax()]] if is_outside.any() else None


def _standard(values: np.ndarray, centred: bool) -> np.ndarray:
    if centred:
        values = values - values[0]  # exact for a column that lies far from 0
        values -= values.mean(axis=0)
    norms = np.linalg.norm(values, axis=0)
    return values / np.where(norms > 0, norms, 1)
