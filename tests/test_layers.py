"""Imports point one way, as docs/architecture.md says. Imports inside functions count too."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src" / "separatrix"
MODULES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in SOURCE.rglob("*.py")
    if not (path.parent == SOURCE and path.name.startswith("__"))
}


def imported_by(module):
    names = {
        name.removeprefix("separatrix.")
        for node in ast.walk(ast.parse(MODULES[module].read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("separatrix")
        for name in [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    }
    return {name for name in names & set(MODULES) if not module.startswith(name + ".")}


def test_no_module_imports_itself_by_way_of_others():
    order = TopologicalSorter({module: imported_by(module) for module in MODULES}).static_order()
    assert set(order) == set(MODULES)


def test_imports_point_down_the_table_of_layers():
    rows = [line for line in (ROOT / "docs" / "architecture.md").read_text().splitlines() if line[:2] == "| "]
    depth = {
        name: number
        for number, row in enumerate(rows)
        for name in re.findall(r"`(\w+)(?:/|\.py)`", row.split("|")[2])
    }
    assert set(depth) == {module.split(".")[0] for module in MODULES}
    upward = [
        (module, other)
        for module in MODULES
        for other in imported_by(module)
        if depth[other.split(".")[0]] < depth[module.split(".")[0]]
    ]
    assert upward == []
