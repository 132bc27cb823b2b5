"""The `separatrix` command. `app.py` lists the commands, and each has a file of its own.

Results go to standard output; progress, notes and refusals go to standard error. Slow libraries are
imported inside the commands, so that help is quick and an early Ctrl-C leaves no traceback.
"""

import atexit
import gc
import math
import os
import re
import sys
import traceback
from collections.abc import Sequence

from separatrix.cli.outputs import NotWritten
from separatrix.cli.terminal import forgiving_streams, tell
from separatrix.core.errors import CertificateError, InputError, Interrupted
from separatrix.core.memory import address_space

DONE, REFUSED, BAD_INPUT, FAULT, NOT_WRITTEN, INTERRUPTED, PIPE_CLOSED = 0, 1, 2, 70, 74, 130, 141
# How the loader, the threads and the system say that no memory is left
_NO_ROOM = re.compile("failed to map segment|start new thread|launch worker thread|Cannot allocate memory")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    if arguments is None:
        # Run as a program. Garbage collection over the libraries' objects would take a fifth of a short run.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        os.environ["NUMBA_DISABLE_JIT"] = "0"  # the kernels exist only as machine code
    with forgiving_streams() as output:
        try:
            status = _run(sys.argv[1:] if arguments is None else list(arguments))
        except Exception:
            if arguments is not None:
                raise
            traceback.print_exc()
            status = FAULT  # Python's own status is that of a refused proof
        output.flush()
        if isinstance(output.error, BrokenPipeError):  # its reader has seen enough, as `head` does
            return status or PIPE_CLOSED
        if output.error is not None:
            tell(f"Error: Cannot write to standard output: {output.error.strerror}.")
            return status or NOT_WRITTEN
    return status


def _run(arguments: list[str]) -> int:
    try:
        from separatrix.cli.app import run

        run(arguments)
    except CertificateError as error:
        tell(f"Refused: {error}")
        return REFUSED
    except InputError as error:
        tell(f"Error: {error}")
        return BAD_INPUT
    except NotWritten:
        return NOT_WRITTEN
    except (MemoryError, ImportError, RuntimeError, OSError) as error:
        if isinstance(error, MemoryError) and address_space() == math.inf:
            tell("Error: The data do not fit in this machine's memory; use fewer rows or columns.")
        elif isinstance(error, MemoryError) or _NO_ROOM.search(str(error)):
            tell("Error: This process has run out of memory; raise `ulimit -v`, or use fewer rows or --jobs.")
        else:
            raise
        return BAD_INPUT
    except Interrupted:  # the command has printed its answer so far
        return INTERRUPTED
    except KeyboardInterrupt:
        tell("Interrupted before the command could finish.")
        return INTERRUPTED
    return DONE
