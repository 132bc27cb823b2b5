"""A cached kernel runs only if it was built from today's sources, and is whole."""

import importlib
import shutil
import sys

import pytest

from separatrix.core.errors import InputError
from separatrix.core.jit import kernel

SOURCES = {
    "__init__": "",
    "constants": "STEP = 1\n",
    "inner": "from separatrix.core.jit import helper\nfrom toy.constants import STEP\n\n"
    "@helper\ndef step(x):\n    return x + STEP\n",
    "outer": "from separatrix.core.jit import kernel\nfrom toy import inner\n\n"
    "@kernel\ndef run(x):\n    return 10 * inner.step(x)\n",
    "unrelated": "OTHER = 1\n",
}


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    (tmp_path / "toy").mkdir()
    for name, text in SOURCES.items():
        (tmp_path / "toy" / f"{name}.py").write_text(text)
    return tmp_path / "toy"


def run(package):
    """Import the package as a new process would. Returns the kernel's value, and whether it was cached."""
    from separatrix.core import jit_cache

    jit_cache._source.cache_clear()
    jit_cache._sources_digest.cache_clear()
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(package.parent)
        try:
            importlib.import_module("toy.unrelated")
            kernel = importlib.import_module("toy.outer").run
            return kernel(1), bool(kernel.stats.cache_hits)
        finally:
            for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
                del sys.modules[name]


@pytest.mark.parametrize(
    ("module", "old", "new", "then"),
    [
        ("outer", "10", "20", (40, False)),
        ("inner", "x + STEP", "x - STEP", (0, False)),
        ("constants", "1", "2", (30, False)),
        ("unrelated", "1", "2", (20, True)),
    ],
)
def test_an_edit_compiles_again_only_what_it_can_change(toy, module, old, new, then):
    assert run(toy) == (20, False)
    (toy / f"{module}.py").write_text(SOURCES[module].replace(old, new))
    assert run(toy) == then
    assert run(toy) == (then[0], True)


def test_the_cache_moves_with_its_package(toy):
    run(toy)
    assert run(shutil.copytree(toy, toy.parent / "elsewhere" / "toy")) == (20, True)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-9],
        lambda data: data[:999] + bytes([data[999] ^ 1]) + data[1000:],
    ],
    ids=["empty", "cut", "flipped"],
)
def test_a_damaged_file_is_replaced(toy, damage):
    run(toy)
    [file] = toy.glob("__pycache__/*")
    file.write_bytes(damage(file.read_bytes()))
    assert [run(toy), run(toy)] == [(20, False), (20, True)]


def test_a_file_that_can_be_neither_read_nor_written_is_passed_over(toy):
    run(toy)
    [file] = toy.glob("__pycache__/*")
    file.unlink()
    file.mkdir()
    assert run(toy) == (20, False)
    assert list(toy.glob("__pycache__/*")) == [file]


def test_a_kernel_is_never_interpreted(monkeypatch):
    monkeypatch.setattr("numba.config.DISABLE_JIT", True)
    with pytest.raises(InputError, match="NUMBA_DISABLE_JIT"):
        kernel(lambda: 1)()
