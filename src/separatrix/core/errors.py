"""The exceptions that callers may catch."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self


class Mention(NamedTuple):
    """The place in a message that speaks of a parameter, in `words` if not by its name."""

    name: str
    words: str | None = None


class Message(str):
    """The text of an error or a warning, in parts, so that the command line can name its own options."""

    parts: tuple[str | Mention, ...]

    def __new__(cls, *parts: str | Mention) -> Self:
        message = super().__new__(cls, _joined(parts, {}))
        message.parts = parts
        return message


def reworded(error: BaseException | str, words: Mapping[str, str]) -> str:
    """The text of an error or a warning, with `words[name]` wherever it speaks of that parameter."""
    message = next(iter(getattr(error, "args", ())), None)
    return _joined(message.parts, words) if isinstance(message, Message) else str(error)


def _joined(parts: tuple[str | Mention, ...], words: Mapping[str, str]) -> str:
    return "".join(
        part if isinstance(part, str) else words.get(part.name, part.words or part.name) for part in parts
    )


class InputError(ValueError):
    """The data or an option cannot be used. The message names the cause and the cure."""


def check_choice(name: str, value: Any, choices: Sequence[str]) -> None:
    if not (isinstance(value, str) and value in choices):
        raise InputError(
            Message(Mention(name), f" is {value!r}; choose one of {', '.join(map(repr, choices))}.")
        )


class CertificateError(ValueError):
    """A certificate is damaged, or does not prove its claim about these data."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a search. `result` holds what the call would have returned at that moment."""

    def __init__(self, result: Any) -> None:
        super().__init__("the best answer so far is in this exception's `result`")
        self.result = result
