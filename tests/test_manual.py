"""The README, the manual and the examples run as written."""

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

ROOT = EXAMPLES.parent
PAGES = {
    path.relative_to(ROOT).with_suffix("").as_posix().removeprefix("docs/"): path
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
}
SESSION = re.compile(r"^\$ separatrix (.*)\n((?:(?![$`]).*\n)*)", re.MULTILINE)
# Elsewhere the output shown is cut short, or holds times or digits that differ between machines.
EXACT_OUTPUT = {"README", "command-line", "families", "linear-rule", "reports", "scorecards", "separation"}


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", lambda: None)
    yield
    plt.close("all")


def text(page):
    return PAGES[page].read_text(encoding="utf-8")


def pages_with(mark):
    return [page for page in PAGES if mark in text(page)]


def run_python(page):
    names = {"__name__": "__main__"}
    exec("\n".join(re.findall(r"^```python\n(.*?)^```", text(page), re.MULTILINE | re.DOTALL)), names)
    return names


@pytest.mark.parametrize("page", pages_with("\n$ separatrix"))
def test_commands(page, capsys):
    for command, shown in SESSION.findall(text(page)):
        assert main(shlex.split(command)) == 0
        printed = capsys.readouterr().out
        assert printed == shown or not shown or page not in EXACT_OUTPUT


@pytest.mark.parametrize("page", pages_with(">>> "))
def test_sessions_in_python(page):
    assert doctest.testfile(str(PAGES[page]), module_relative=False, encoding="utf-8").failed == 0


@pytest.mark.parametrize("page", ["costs-and-priors", "effects", "model-files", "tuning"])
def test_code_that_fits_a_model(page):
    assert run_python(page)["model"].estimated_error_ < 0.3


def test_code_that_draws():
    assert all(ax.has_data() for ax in run_python("reports")["axes"].flat)


def test_code_that_starts_a_cluster(capsys):
    run_python("long-runs")
    assert "(n_co): 66, proved" in capsys.readouterr().out


@pytest.mark.parametrize(("name", "panels"), [("three_losses", 1), ("gacv", 2), ("lins_theorem", 2)])
def test_an_example_draws_its_figure(name, panels):
    runpy.run_path(str(EXAMPLES / f"{name}.py"))
    assert [len(ax.lines) > 1 for ax in plt.gcf().axes] == [True] * panels


@pytest.mark.parametrize("page", PAGES)
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(page)):
        target = (PAGES[page].parent / file if file else PAGES[page]).read_text(encoding="utf-8")
        headings = [
            re.sub(r"[^\w -]", "", line).strip().lower().replace(" ", "-")
            for line in re.findall("^#+ (.*)", target, re.MULTILINE)
        ]
        assert not anchor or anchor in headings, (file, anchor)


def test_the_reference_names_everything_public():
    assert [name for name in sx.__all__ if not re.search(rf"`{name}\b", text("python"))] == []
