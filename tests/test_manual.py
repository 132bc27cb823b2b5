"""The README runs as written, and the manual's links lead somewhere. `make docs` runs its examples."""

import doctest
import re
import runpy
import shlex
import shutil

import matplotlib.pyplot as plt
import pytest
from samples import EXAMPLES

import separatrix as sx
from separatrix.cli import main
from separatrix.cli.app import app

ROOT = EXAMPLES.parent
README, REFERENCE = ROOT / "README.md", ROOT / "docs" / "reference"
PAGES = [README, EXAMPLES / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


def text(page):
    return page.read_text(encoding="utf-8")


def test_the_readme_shows_what_its_command_prints(workplace, capsys):
    [(command, shown)] = re.findall(
        r"^\$ separatrix (.*?)\n(.*?)^```", text(README), re.MULTILINE | re.DOTALL
    )
    assert main(shlex.split(command)) == 0
    assert capsys.readouterr().out == shown


def test_the_readme_shows_what_its_python_gives(workplace):
    failed, attempted = doctest.testfile(str(README), module_relative=False, encoding="utf-8")
    assert attempted and not failed


def test_the_picture_of_the_readme_is_drawn(monkeypatch):
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", lambda: None)
    figure = runpy.run_path(str(EXAMPLES / "overview.py"))["figure"]
    assert [part.axes[0].has_data() for part in figure.subfigs] == [True, True]
    plt.close(figure)


def test_the_example_that_starts_a_cluster(workplace, capsys):
    [code] = re.findall(
        r"^```py\n(.*?)^```", text(ROOT / "docs/guide/long-runs.md"), re.MULTILINE | re.DOTALL
    )
    exec(code, {"__name__": "__main__"})
    assert "(n_co): 66, proved" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(page)):
        target = page.parent / file if file else page
        assert target.is_file(), file
        if anchor:
            headings = re.findall("^#+ (.*)", text(target), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", line).strip().lower().replace(" ", "-") for line in headings]
            assert anchor in anchors, (file, anchor)


def test_the_reference_lists_every_public_name():
    listed = re.findall(r"^   (\w+)$", text(REFERENCE / "python.md"), re.MULTILINE)
    assert set(listed) == set(sx.__all__) - {"__version__"}


def test_the_reference_has_a_page_for_every_command():
    commands = {name for name in app if not name.startswith("-")}
    assert {page.stem for page in (REFERENCE / "commands").iterdir()} == commands
