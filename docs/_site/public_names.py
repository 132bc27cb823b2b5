"""A Sphinx extension that keeps the Python reference to the public interface, and links the pages to it."""

import dataclasses
import re
from typing import Any

from docutils import nodes
from sphinx.addnodes import pending_xref
from sphinx.application import Sphinx

import separatrix as sx

INTERNAL = {"are_counts", "constant_log_loss", "costs_priors", "expected", "priors"}  # of an Evaluation


def is_hidden(_app: Sphinx, _kind: str, name: str, member: Any, *_: Any) -> bool | None:
    """What a class inherits from Python or scikit-learn is documented there."""
    function = getattr(member, "fget", None) or getattr(member, "func", member)  # a property, cached or not
    is_ours = str(getattr(function, "__module__", "")).startswith("separatrix")
    return True if name in INTERNAL or not is_ours else None


def hide_constructor(_app: Sphinx, kind: str, name: str, thing: Any, *_: Any) -> tuple[str, None] | None:
    """Users build estimators and the paper's methods. Results are only returned to them."""
    is_built = hasattr(thing, "get_params") or (dataclasses.is_dataclass(thing) and ".methods." in name)
    return ("", None) if kind == "class" and not is_built else None


def link_names(_app: Sphinx, page: nodes.document) -> None:
    """Code such as `sx.regress`, `sx.plot.plane` or `TunedSVC` becomes a link to its entry."""
    for code in list(page.findall(nodes.literal)):
        match = re.fullmatch(r"sx\.([\w.]+)(\(.*\))?|([A-Z]\w+)", code.astext())
        name = match and (match[1] or match[3])
        if name and name.split(".")[0] in sx.__all__ and isinstance(code.parent, nodes.paragraph):
            target = {"refdomain": "py", "reftype": "obj", "reftarget": f"separatrix.{name}"}
            code.replace_self(pending_xref("", code.deepcopy(), **target))


def setup(app: Sphinx) -> None:
    app.connect("autodoc-skip-member", is_hidden)
    app.connect("autodoc-process-signature", hide_constructor)
    app.connect("doctree-read", link_names)
