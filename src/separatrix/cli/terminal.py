"""Writing to the user. Names and cells come from their files, so no control character gets through."""

import json
import sys
from typing import Any

from separatrix.core.text import harmless


def show(result: list[str] | dict[str, Any]) -> None:
    """Print a result: lines of text, or a record as JSON."""
    text = (
        json.dumps(result, allow_nan=False) if isinstance(result, dict) else "\n".join(map(harmless, result))
    )
    print(text, flush=True)


def tell(message: str) -> None:
    """Print a note or a refusal."""
    print(harmless(message), file=sys.stderr, flush=True)
