"""The module paths of release 0.1.0, which its pickles of estimators and results name.

Each old module is made on demand, and gives its classes from where they are today.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_MOVED = {
    "depth": "api.depth",
    "errors": "core.errors",
    "estimators": "api.estimators",
    "estimators.min_error": "api.estimators.min_error",
    "estimators.tuned": "api.estimators.tuned",
    "inputs": "data.inputs",
    "kernel": "solvers.kernel",
    "kernel.classifier": "solvers.kernel.classifier",
    "kernel.decision": "solvers.kernel.decision",
    "kernel.functions": "solvers.kernel.functions",
    "kernel.points": "solvers.kernel.points",
    "results": "api.results",
    "separation": "api.separation",
    "separation.causes": "api.separation.causes",
    "separation.result": "api.separation.result",
}
_RENAMED: dict[str, str] = {
    "Stakes": "CostsAndPriors",
}
# A pickled `Separation` holds the solver's working. Only its data are read, and the verdict is reached again.
_WORKING = {
    "aliasing",
    "clock",
    "problem",
    "resolution",
    "separation.diagnosis",
    "separation.verdict",
    "weights",
}


class Working:
    """Stands in for any class of that working, and keeps its attributes."""

    def __new__(cls, *_: Any) -> "Working":
        return super().__new__(cls)


class _Importer:
    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        package, _dot, old = name.partition(".")
        is_ours = package == "separatrix" and (old in _MOVED or old in _WORKING)
        return ModuleSpec(name, self, is_package=True) if is_ours else None  # type: ignore[arg-type]

    def create_module(self, _: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        old = module.__name__.partition(".")[2]

        def look_up(name: str) -> Any:
            if name.startswith("__"):
                raise AttributeError(name)
            if old in _WORKING:
                return Working
            return getattr(import_module(f"separatrix.{_MOVED[old]}"), _RENAMED.get(name, name))

        vars(module)["__getattr__"] = look_up


def install() -> None:
    sys.meta_path.append(_Importer())
