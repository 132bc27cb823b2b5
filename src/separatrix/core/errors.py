"""The exceptions that callers may catch."""

from typing import Any


class InputError(ValueError):
    """The data or an option cannot be used. The message names the cause and the cure."""


class CertificateError(ValueError):
    """A certificate is damaged, or does not prove its claim about these data."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a search. `result` holds what the call would have returned at that moment."""

    def __init__(self, result: Any) -> None:
        super().__init__("the best answer so far is in this exception's `result`")
        self.result = result
