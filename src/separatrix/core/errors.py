"""The exceptions that callers may catch, and how a message speaks of an option."""

import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

# The command line's flags, where they are not named after the parameter.
_FLAGS = {
    "client": "scheduler",
    "costs": "cost",
    "groups": "id",
    "interactions": "interaction",
    "lam": "lambda",
    "n_jobs": "jobs",
    "na_values": "missing",
    "priors": "prior",
    "random_state": "seed",
    "sample_weight": "weight",
}
_in_shell = False


@contextmanager
def in_shell() -> Iterator[None]:
    """Within the block, messages and results name the command line's flags in place of parameters."""
    global _in_shell
    before, _in_shell = _in_shell, True
    try:
        yield
    finally:
        _in_shell = before


def either(python: str, shell: str) -> str:
    """The words for whoever is reading."""
    return shell if _in_shell else python


def mention(name: str) -> str:
    """A parameter as the subject of a sentence: `time_limit`, or `--time-limit`."""
    return either(name, "--" + _FLAGS.get(name, name).replace("_", "-"))


def option(name: str, value: object = None) -> str:
    """A parameter as the reader would type it: `sheet=` or `sheet="May"`; `--sheet` or `--sheet May`."""
    if value is None:
        return either(f"{name}=", mention(name))
    return either(
        f'{name}="{value}"' if isinstance(value, str) else f"{name}={value}", f"{mention(name)} {value}"
    )


class InputError(ValueError):
    """The data or an option cannot be used. The message names the cause and the cure."""


def check_choice(name: str, value: Any, choices: Sequence[str]) -> None:
    if not (isinstance(value, str) and value in choices):
        raise InputError(f"{mention(name)} is {value!r}; choose one of {', '.join(map(repr, choices))}.")


class CertificateError(ValueError):
    """A certificate is damaged, or does not prove its claim about these data."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a search. `result` holds what the call would have returned at that moment."""

    def __init__(self, result: Any) -> None:
        super().__init__("the best answer so far is in this exception's `result`")
        self.result = result


class Note(UserWarning):
    """A warning that tells what was done to the data, such as merging two spellings of a level."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line of the caller's own program."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("separatrix."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
