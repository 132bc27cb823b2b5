import pytest
from reading import loaded

from separatrix.core.errors import InputError


@pytest.fixture
def load(tmp_path):
    """Load a path, or text or bytes saved under `name`, with `y` as the target unless told otherwise."""

    def load(contents, name="data.csv", **options):
        path = contents
        if isinstance(contents, str | bytes):
            path = tmp_path / name
            path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        if "successes" not in options:
            options.setdefault("target", "y")
        return loaded(path, **options)

    return load


@pytest.fixture
def refusal(load):
    """The message with which `load` refuses."""

    def refusal(*arguments, **options):
        with pytest.raises(InputError) as caught:
            load(*arguments, **options)
        return str(caught.value)

    return refusal
