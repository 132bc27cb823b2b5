"""The commands, and the parsing of their arguments."""

from cyclopts import App, CycloptsError, MissingArgumentError, Parameter, UnusedCliTokensError

from separatrix.cli.analyze import analyze
from separatrix.cli.compare import compare
from separatrix.cli.evaluate import evaluate
from separatrix.cli.fit import fit
from separatrix.cli.predict import predict
from separatrix.cli.regress import regress
from separatrix.cli.terminal import warnings_told
from separatrix.cli.verify import verify
from separatrix.core.errors import InputError, in_shell
from separatrix.core.memory import spare_address_space
from separatrix.core.version import __version__

app = App(
    name="separatrix",
    help="How well two classes can be separated, with proof.",
    version=__version__,
    default_parameter=Parameter(negative=()),
)
app.command(analyze)
app.command(regress)
app.command(verify)
app.command(compare)
app.command(fit)
app.command(predict)
app.command(evaluate)


def run(arguments: list[str]) -> None:
    try:
        command, bound, _ = app.parse_args(arguments, print_error=False, exit_on_error=False)
    except UnusedCliTokensError as error:
        raise InputError(
            f"No option takes {' '.join(error.unused_tokens or ())!r}. Check the options' spelling, separate "
            "several columns with commas, and put quotes around a name with spaces; --help lists the options."
        ) from None
    except MissingArgumentError as error:
        assert error.argument is not None
        meaning = " ".join((error.argument.parameter.help or "").split())
        raise InputError(f"Give a value for {error.argument.name}. {meaning}".rstrip()) from None
    except CycloptsError as error:
        raise InputError(" ".join(str(error).split())) from None
    if command not in (app.help_print, app.version_print):
        spare_address_space()
    with in_shell(), warnings_told():
        command(*bound.args, **bound.kwargs)
