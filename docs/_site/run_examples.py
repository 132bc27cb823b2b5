"""A Sphinx extension that runs each page's examples, and shows what they print, draw and write.

A `python` block is run, and so is each command in a `console` block. A page's blocks share their variables,
and a folder that holds `examples/`. Any other block, such as `sh`, is only shown. An example that fails, or
that warns with anything but a `Note`, fails the build.
"""

import io
import os
import runpy
import shlex
import shutil
import warnings
from collections.abc import Iterator
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from traceback import format_exc
from typing import Any

import matplotlib.pyplot as plt
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.osutil import relative_uri

import separatrix as sx
from separatrix.cli import main

PICTURES, DOCUMENTS = {".png", ".svg"}, {".html", ".docx", ".tex"}
COMPILING = "Compiling for this machine."  # whether this is printed depends on the cache, not on the example


def run_page(app: Sphinx, page: nodes.document) -> None:
    blocks = [block for block in page.findall(nodes.literal_block) if block.get("language") in RUNNERS]
    if not blocks:
        return
    folder = Path(app.outdir, "_outputs", app.env.docname)
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(app.srcdir.parent / "examples", folder / "examples")
    names = {"__name__": "__main__"}
    for block in blocks:
        earlier = set(folder.iterdir())
        try:
            with chdir(folder):
                printed = run_block(block, names)
        except Exception:
            logging.getLogger(__name__).warning("This example failed:\n%s", format_exc(), location=block)
            break
        shown = (
            [nodes.literal_block(printed, printed, language="text", classes=["output"])] if printed else []
        )
        files = show_files(app, sorted(set(folder.iterdir()) - earlier))
        block.parent.insert(block.parent.index(block) + 1, [*shown, *files])
    shutil.rmtree(folder / "examples")


def run_block(block: nodes.literal_block, names: dict[str, Any]) -> str:
    """Return what it prints. The figures that it shows are saved in the working folder."""
    printed = io.StringIO()

    def save_figure() -> None:
        plt.savefig(f"figure-{block.line}.png")

    with redirect_stdout(printed), redirect_stderr(printed), warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        warnings.simplefilter("error", RuntimeWarning)
        warnings.simplefilter("always", sx.Note)
        warnings.showwarning = lambda message, kind, *_: print(f"{kind.__name__}: {message}")
        plt.show = save_figure
        RUNNERS[block["language"]](block.astext(), names)
    plt.close("all")
    return "\n".join(line for line in printed.getvalue().splitlines() if not line.startswith(COMPILING))


def run_commands(text: str, _names: dict[str, Any]) -> None:
    for line in text.replace("\\\n", " ").splitlines():
        match shlex.split(line):
            case ["$", "separatrix", *arguments]:
                if status := main(arguments):
                    raise RuntimeError(f"Status {status} from {line}")
            case ["$", "python", script]:
                runpy.run_path(script, run_name="__main__")
            case _:
                raise ValueError(f"This is no command, and output is added by the build: {line}")


RUNNERS = {"python": exec, "console": run_commands}


def show_files(app: Sphinx, files: list[Path]) -> Iterator[nodes.Element]:
    """Pictures are shown, and documents get a link."""
    links = nodes.paragraph("", "Open what this wrote: ", classes=["written"])
    for file in files:
        if file.suffix in PICTURES:
            uri = "/" + Path(os.path.relpath(file, app.srcdir)).as_posix()
            yield nodes.image(uri=uri, alt="The chart that the example above draws", classes=["drawn"])
        elif file.suffix in DOCUMENTS:
            uri = relative_uri(app.env.docname, file.relative_to(app.outdir).as_posix())
            links += [nodes.reference("", file.name, refuri=uri), nodes.Text(" ")]
    if len(links) > 1:
        yield links


def setup(app: Sphinx) -> None:
    plt.switch_backend("agg")
    plt.rcParams["savefig.dpi"] = 150
    app.connect("doctree-read", run_page, priority=400)  # before Sphinx collects the images
