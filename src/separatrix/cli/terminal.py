"""Writing to the user. Names and cells come from their files, so no control character gets through."""

import json
import sys
from collections.abc import Iterable
from typing import Any

from separatrix.core.text import harmless


def show(lines: Iterable[str]) -> None:
    """Print a result."""
    print("\n".join(map(harmless, lines)), flush=True)


def show_json(result: dict[str, Any]) -> None:
    print(json.dumps(result, allow_nan=False), flush=True)


def tell(message: str) -> None:
    """Print a note or a refusal."""
    print(harmless(message), file=sys.stderr, flush=True)
