"""Paragraphs and tables for a paper, in Word or LaTeX."""

import io
import os
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass

from separatrix.core.atomic import atomic_write
from separatrix.core.replacing import check_replaceable
from separatrix.core.text import harmless
from separatrix.document.blocks import Table

SIGNATURE = "Made by separatrix"  # it ends the file until someone edits that, and so allows replacing it
_SYMBOLS = str.maketrans({"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}"})
_WITHOUT_GRAPHICX = r"\providecommand{\resizebox}[3]{#3} % load graphicx, and wide tables shrink to fit" "\n"
_FITTED = r"""\begin{center}
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%%
%s}
\end{center}
"""
_MARGIN, _LINE, _PADDING = 72, 468, 13  # in points, on Word's page
_FONT, _LETTER = "Times New Roman", 0.5  # and the width of its digits, over its size
_SIZES = 10, 9.5, 9, 8.5, 8, 7.5


@dataclass(frozen=True)
class Manuscript:
    blocks: Sequence[str | Table]

    def to_word(self, path: str | os.PathLike[str]) -> None:
        import docx
        from docx.enum.text import WD_ALIGN_PARAGRAPH
        from docx.shared import Pt

        document, stream = docx.Document(), io.BytesIO()
        document.core_properties.author = document.core_properties.comments = ""
        document.styles["Normal"].font.name = _FONT
        document.sections[0].left_margin = document.sections[0].right_margin = Pt(_MARGIN)
        for block in self.blocks:
            if isinstance(block, str):
                document.add_paragraph(harmless(block))
                continue
            table = document.add_table(0, len(block.rows[0]), "Table Grid")
            table.autofit = False
            size = next((size for size in _SIZES if sum(_wanted(block, size)) <= _LINE), _SIZES[-1])
            for column, width in zip(table.columns, _fitted(_wanted(block, size)), strict=True):
                column.width = Pt(width)
            for number, row in enumerate(block.rows):
                for at, (cell, text) in enumerate(zip(table.add_row().cells, row, strict=True)):
                    run = cell.paragraphs[0].add_run(harmless(text))
                    run.bold, run.font.size = number == 0, Pt(size)
                    cell.paragraphs[0].paragraph_format.line_spacing = Pt(size + 3)  # an empty cell's too
                    if at >= block.left:
                        cell.paragraphs[0].alignment = WD_ALIGN_PARAGRAPH.RIGHT
            document.add_paragraph()
        document.save(stream)
        with zipfile.ZipFile(stream, "a") as archive:
            archive.comment = SIGNATURE.encode()
        _write(path, "word", stream.getvalue())

    def to_latex(self, path: str | os.PathLike[str] | None = None) -> str:
        import pandas as pd

        def escaped(texts: Sequence[str]) -> list[str]:
            """pandas escapes text only on its way into a table."""
            cells = pd.DataFrame([harmless(text) for text in texts]).style.format(escape="latex").hide()
            lines = cells.hide(axis=1).to_latex().splitlines()[1:-1]
            return [line.removesuffix(r"\\").strip().translate(_SYMBOLS) for line in lines]

        parts = [_WITHOUT_GRAPHICX]
        for block in self.blocks:
            if isinstance(block, str):
                parts.append(f"{escaped([block])[0]}\n")
                continue
            header, *rows = map(escaped, block.rows)
            columns = "l" * block.left + "r" * (len(header) - block.left)
            style = pd.DataFrame(rows, columns=header).style.hide()
            parts.append(_FITTED % style.to_latex(hrules=True, column_format=columns).rstrip())
        text = "\n".join([*parts, f"% {SIGNATURE}\n"])
        if path is not None:
            _write(path, "latex", text.encode())
        return text


def _wanted(table: Table, size: float) -> list[float]:
    """The width in points that each column needs in type of this size, if only the headers wrap."""
    columns = [(header.split(), cells) for header, *cells in zip(*table.rows, strict=True)]
    return [_LETTER * size * max(map(len, [*words, *cells])) + _PADDING for words, cells in columns]


def _fitted(wanted: list[float]) -> list[float]:
    """In a table wider than the page, the widest columns give way, so that a number is never broken."""
    limit = float(_LINE)
    while sum(min(width, limit) for width in wanted) > _LINE:
        limit -= 1
    return [min(width, limit) for width in wanted]


def _write(path: str | os.PathLike[str], kind: str, contents: bytes) -> None:
    check_replaceable(path, kind)
    with atomic_write(path) as stream:
        stream.write(contents)
