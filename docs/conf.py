"""The configuration of the manual's site, which `make docs` builds with Sphinx."""

import sys
from pathlib import Path

import separatrix

sys.path.insert(0, str(Path(__file__).parent / "_site"))

project = "separatrix"
release = separatrix.__version__
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "cyclopts.ext.sphinx",
    "run_examples",
    "public_names",
]
exclude_patterns = ["_site"]
templates_path = ["_site/templates"]

myst_heading_anchors = 3
highlight_language = "text"
smartquotes = False  # they would make a dash of --target

default_role = "py:obj"  # `verify` in a docstring is a link
autodoc_typehints = "none"
autodoc_member_order = "groupwise"
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_param = False
napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"separatrix {release}"
html_static_path = ["_site/static"]
html_css_files = ["manual.css"]
html_show_copyright = False
html_copy_source = False
html_theme_options = {
    "light_css_variables": dict.fromkeys(
        ["color-brand-primary", "color-brand-content", "color-brand-visited"], "#17785f"
    ),
    "dark_css_variables": dict.fromkeys(
        ["color-brand-primary", "color-brand-content", "color-brand-visited"], "#6cc5ab"
    ),
}
