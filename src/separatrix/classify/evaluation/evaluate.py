"""The labelled rows of a table, read as a model needs them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from separatrix.classify.base import BaseClassifier
from separatrix.classify.evaluation.result import Evaluation
from separatrix.classify.predict import Answers
from separatrix.classify.validation import read_new
from separatrix.core.errors import InputError, Note, either, mention, warn
from separatrix.core.text import cell_text, fold, listing, matches, quoted
from separatrix.table.columns import Term
from separatrix.table.data import Data
from separatrix.table.description import OUTCOMES, Description
from separatrix.table.inputs import is_frame
from separatrix.table.levels import Codes, find_label, match_levels

_TRUTHS = {"false": "0", "true": "1", "0": "false", "1": "true"}


def evaluate(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    positive: Any = None,
    labels: Mapping[Any, Any] | None = None,
    sample_weight: Any = None,
    cluster: Any = None,
    missing: str = "fill",
    time: float | None = None,
) -> Any:
    """Measure a fitted classifier on rows that it has not seen: error, sensitivity, AUC and calibration.

    Parameters
    ----------
    model : one of separatrix's classifiers, or a regression
    X : data frame, array or sparse matrix
        A frame's columns are found by name.
    y : array of shape (rows,) or (rows, 2), or a column's name, optional
        The true classes, or successes and failures. By default, the frame's column that the fit had.
    positive : label, optional
        Of two classes, the one that the sensitivity is for. The default is the event of the fit.
    labels : dict, optional
        For a label in `y`, the model's class that it stands for, where they differ.
    sample_weight, cluster : array of shape (rows,), or the name of a column, optional
        The intervals allow for both. By default the cluster is the id column of the fit, if it repeats.
    missing : {"fill", "raise", "drop", "drop-unlabelled"}
        By default a classifier fills the gaps in its predictors, and any other gap is refused. "drop" leaves
        out every incomplete row, and "drop-unlabelled" only those that lack the outcome or a weight.
    time : float, optional
        For a Cox model: also measure its risks of an event by this time.
    """
    if hasattr(model, "_evaluated"):  # a regression, which knows how its outcome is measured
        options = {"positive": positive, "labels": labels, "sample_weight": sample_weight, "cluster": cluster}
        return model._evaluated(X, y, time, missing="raise" if missing == "fill" else missing, **options)
    if time is not None:
        raise InputError(f"{mention('time')} is for a Cox model; leave it out.")
    if not isinstance(model, BaseClassifier):
        raise InputError(
            f"model is a {type(model).__name__}; give one of separatrix's classifiers, or what load_model "
            "read."
        )
    check_is_fitted(model)
    origin, classes = model._origin, model.classes_.tolist()
    if y is None and (y := origin.target if is_frame(X) and tuple(classes) != OUTCOMES else None) is None:
        cure = either("y", "--successes and --trials for grouped data, or --target for a column of labels")
        fault = (
            f"The model's classes are {listing(classes)}"
            if tuple(classes) == OUTCOMES
            else "The model does not name its target"
        )
        raise InputError(f"{fault}; give {cure}.")
    order = origin.order
    if positive is not None:
        if len(classes) > 2:
            raise InputError(
                f"{mention('positive')} needs two classes, and the model has {len(classes)}; leave it out, "
                "and each class is set against the rest."
            )
        order = [0, 1] if find_class(model, positive, mention("positive")) else [1, 0]
    if cluster is None and hasattr(X, "iloc") and origin.id in X and X[origin.id].duplicated().any():
        cluster = origin.id
    data = read_new(model, X, y, sample_weight=sample_weight, cluster=cluster, missing=missing)
    if data.outcome.form == "single":
        at = np.flatnonzero(data.weights)
        sides, weights = np.argsort(order)[_classes_of(model, data, labels or {})[at]], data.weights[at]
    elif labels or len(classes) > 2:
        raise InputError(
            f"Grouped data need a model of two classes, and take no {either('labels', '--label')}; give a "
            "column of labels."
        )
    else:
        counts = data.outcome.counts()[:, ::-1] * data.weights[:, None]
        at, sides = np.nonzero(counts)
        weights = counts[at, sides]
    decision, chosen, probabilities = Answers.of(model, data.design.take(at))
    scores = np.column_stack([-decision, decision]) if decision.ndim == 1 else probabilities
    assert scores is not None
    clusters = data.vectors.get("cluster")
    return Evaluation(
        model,
        Description(data),
        model.classes_[order].tolist(),
        sides,
        weights,
        None if clusters is None else np.unique(clusters[at], return_inverse=True)[1],
        np.argsort(order)[chosen],
        scores[:, order],
        None if probabilities is None else probabilities[:, order],
    )


def find_class(model: BaseClassifier, wanted: Any, wanted_by: str) -> int:
    """The position in `classes_` of the class that the user named."""
    classes = model.classes_.tolist()
    try:
        return find_label(wanted, classes, "", wanted_by, model._origin.codes)
    except InputError:
        raise InputError(
            f"{wanted_by} names {wanted!r}, but the model's classes are {listing(classes)}."
        ) from None


def _classes_of(model: BaseClassifier, data: Data, renamed: Mapping[Any, Any]) -> np.ndarray:
    """Each row's position in `classes_`. A label that stands for no class is refused."""
    outcome, classes = data.outcome, model.classes_.tolist()
    (distinct, codes), names = outcome.categories(), list(map(cell_text, classes))
    shown = list(map(cell_text, distinct.tolist()))
    labels = data.source.labels.get(str(outcome.name), {}) if data.source else {}

    def positions(spellings: dict[str, int], known: Codes) -> np.ndarray:
        term = Term(
            "", "text" if len(set(map(fold, spellings))) == len(spellings) else "category", tuple(spellings)
        )
        return np.array([*spellings.values(), -1])[
            match_levels(shown, labels, outcome.codes or {}, term, known)
        ]

    spellings = {name: at for at, name in enumerate(names)}
    if set(map(fold, names)) in ({"0", "1"}, {"false", "true"}):
        spellings |= {_TRUTHS[fold(name)]: at for name, at in spellings.items()}
    given = positions(
        {
            cell_text(label): find_class(model, name, either("labels", "--label"))
            for label, name in renamed.items()
        },
        {},
    )
    sides = np.where(given >= 0, given, positions(spellings, model._origin.codes))
    if (is_unknown := sides < 0).any():
        # A fit that set one class against the rest called the other "not" that class.
        rest = matches(f"not {names[model._origin.order[-1]]}", names)
        if not rest or sides.max() < 0 or (not renamed and (sides == rest[0]).any()):
            row = int(is_unknown[codes].argmax())
            raise InputError(
                f"{outcome.what} has {quoted(shown[codes[row]])} in "
                f"{outcome.places.place(outcome.rows[row])}, which is none of the model's classes "
                f"({listing(classes)}). Correct the cell, or say which class the label stands for with "
                f"{either('labels=', '--label LABEL=CLASS')}."
            )
        sides[is_unknown] = rest[0]
        warn(
            f"Counted {listing([shown[at] for at in np.flatnonzero(is_unknown)])} as "
            f"{quoted(classes[rest[0]])}.",
            Note,
        )
    return sides[codes]
