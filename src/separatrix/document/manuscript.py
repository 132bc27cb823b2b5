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


@dataclass(frozen=True)
class Manuscript:
    blocks: Sequence[str | Table]

    def to_word(self, path: str | os.PathLike[str]) -> None:
        import docx
        from docx.enum.text import WD_ALIGN_PARAGRAPH

        document, stream = docx.Document(), io.BytesIO()
        document.core_properties.author = document.core_properties.comments = ""
        for block in self.blocks:
            if isinstance(block, str):
                document.add_paragraph(harmless(block))
                continue
            table = document.add_table(0, len(block.rows[0]), "Table Grid")
            for number, row in enumerate(block.rows):
                for at, (cell, text) in enumerate(zip(table.add_row().cells, row, strict=True)):
                    cell.paragraphs[0].add_run(harmless(text)).bold = number == 0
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

        parts = []
        for block in self.blocks:
            if isinstance(block, str):
                parts.append(f"{escaped([block])[0]}\n")
                continue
            header, *rows = map(escaped, block.rows)
            columns = "l" * block.left + "r" * (len(header) - block.left)
            style = pd.DataFrame(rows, columns=header).style.hide()
            parts.append(style.to_latex(hrules=True, column_format=columns))
        text = "\n".join([*parts, f"% {SIGNATURE}\n"])
        if path is not None:
            _write(path, "latex", text.encode())
        return text


def _write(path: str | os.PathLike[str], kind: str, contents: bytes) -> None:
    check_replaceable(path, kind)
    with atomic_write(path) as stream:
        stream.write(contents)
