"""Each command as an attribute, so that the `cyclopts` directive can give it a page of its own."""

from cyclopts import App

from separatrix.cli.app import app


def __getattr__(name: str) -> App:
    if name not in app:
        raise AttributeError(name)
    return App(name, default_command=app[name].default_command, default_parameter=app.default_parameter)
