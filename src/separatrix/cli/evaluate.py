"""`separatrix evaluate`: measure a saved model on labelled rows that it has not seen."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from separatrix.cli import paths
from separatrix.cli.arguments import COLUMNS, OUTPUT, USUAL_READING, DataFile, Json, Reading
from separatrix.cli.outputs import Outputs
from separatrix.cli.progress import compile_notice
from separatrix.cli.terminal import tell
from separatrix.readers.options import DataOptions

Name = Annotated[str | None, Parameter(group=COLUMNS)]


def evaluate(
    model: Path,
    file: DataFile,
    /,
    *,
    target: Name = None,
    positive: Name = None,
    label: Annotated[
        tuple[str, ...], Parameter(group=COLUMNS, show_default=False, allow_leading_hyphen=True)
    ] = (),
    weight: Name = None,
    successes: Name = None,
    trials: Name = None,
    failures: Name = None,
    drop_missing: Annotated[bool, Parameter(group=COLUMNS, show_default=False)] = False,
    json: Json = False,
    report: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
    reading: Reading = USUAL_READING,
) -> None:
    """Measure a saved model on new labelled rows: its error, sensitivity, specificity, AUC and calibration.

    Parameters
    ----------
    model
        A file that `separatrix fit` or an estimator's `save` wrote. Its columns are found in FILE by name.
    target
        The column that holds the true classes. The default is the one given to fit.
    positive
        Which of the model's two classes the sensitivity is for. The default is the positive class of the fit.
    label
        LABEL=CLASS: a label in FILE, and the model's class that it stands for, where they differ.
    weight
        The column that says how much each row counts.
    successes
        For grouped data, in place of --target: the column that counts the positive class.
    trials
        For grouped data: the column that counts the trials.
    failures
        In place of --trials: the column that counts the other class.
    drop_missing
        Leave out the rows that lack a value, and say how many.
    report
        Write a self-contained HTML page, with the ROC curve and the calibration.
    """
    outputs = Outputs(file, {"model": model}, report=report)
    columns = DataOptions(
        target=target,
        positive=positive,
        weight=weight,
        successes=successes,
        trials=trials,
        failures=failures,
        drop_missing=drop_missing,
    )

    from separatrix.classify.evaluation import as_json, as_text
    from separatrix.classify.evaluation import evaluate as workflow
    from separatrix.classify.evaluation.labelled import read_labelled
    from separatrix.classify.loading import load_model

    with paths.opening(model, "model"):
        estimator = load_model(model)
    data = read_labelled(estimator, file, columns, reading, label)
    for note in data.notes:
        tell(f"Note: {note}")
    with compile_notice():
        found = workflow.evaluate(estimator, data)

    def write_report(path: Path) -> None:
        from separatrix.classify.evaluation import as_html
        from separatrix.document.source import Source

        as_html.page(found, model, Source(file, columns, reading), {"label": label}).save(path)

    outputs.deliver(lambda: as_json.record(found) if json else as_text.lines(found), report=write_report)
