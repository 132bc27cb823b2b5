"""The `separatrix` command. `app.py` lists the commands, and each has a file of its own.

Results go to standard output; progress, notes and refusals go to standard error. Slow libraries are
imported inside the commands, so that help is quick and an early Ctrl-C leaves no traceback.
"""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

from separatrix.cli.terminal import tell
from separatrix.core.errors import CertificateError, InputError, Interrupted

DONE, REFUSED, BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 0, 1, 2, 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    if arguments is None:
        # Run as a program. Garbage collection over the libraries' objects would take a fifth of a short run.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        from separatrix.cli.app import run

        run(sys.argv[1:] if arguments is None else list(arguments))
    except CertificateError as error:
        tell(f"Refused: {error}")
        return REFUSED
    except InputError as error:
        tell(f"Error: {error}")
        return BAD_INPUT
    except MemoryError:
        tell("Error: The data do not fit in this machine's memory; use fewer rows or columns.")
        return BAD_INPUT
    except Interrupted:  # the command has printed its answer so far
        return INTERRUPTED
    except KeyboardInterrupt:
        tell("Interrupted before the command could finish.")
        return INTERRUPTED
    except BrokenPipeError:  # Python would complain again when it flushes on exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    return DONE
