"""The cells of an xlsx sheet that calamine gives as empty or as 0: errors, and formulas with no result."""

import re
import zipfile
from dataclasses import dataclass, field
from typing import IO, BinaryIO
from xml.etree import ElementTree

Cells = dict[tuple[int, int], str]  # by row and column, from 0

_ERROR_OR_FORMULA = re.compile(rb"""t=["']e["']|[<:]f[ >/]""")


@dataclass
class Valueless:
    errors: Cells = field(default_factory=dict)
    uncomputed: Cells = field(default_factory=dict)


def valueless_cells(stream: BinaryIO, sheet: str) -> Valueless | None:
    """None if the workbook is of another kind."""
    try:
        with zipfile.ZipFile(stream) as archive:
            book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
            links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
            (entry,) = (entry for entry in book.iterfind(".//{*}sheet") if entry.get("name") == sheet)
            (link,) = (value for key, value in entry.items() if key.endswith("}id"))
            (target,) = (each.attrib["Target"] for each in links if each.get("Id") == link)
            part = target[1:] if target.startswith("/") else f"xl/{target}"
            if not _ERROR_OR_FORMULA.search(archive.read(part)):
                return Valueless()
            is_stale = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))
            with archive.open(part) as contents:
                return _scan(contents, is_stale)
    except (zipfile.BadZipFile, ElementTree.ParseError, KeyError, ValueError):
        return None


def _scan(contents: IO[bytes], is_stale: bool) -> Valueless:
    """`is_stale` says that the workbook asks to be computed when it is opened."""
    valueless, row = Valueless(), -1
    zeros: Cells = {}
    has_results = False
    for _, element in ElementTree.iterparse(contents):
        if not element.tag.endswith("}row"):
            continue
        row, column, space = int(element.get("r", row + 2)) - 1, -1, element.tag.removesuffix("row")
        for cell in element.iterfind(space + "c"):
            column = _column_of(cell.attrib["r"]) if "r" in cell.attrib else column + 1
            formula, value, kind = cell.findtext(space + "f"), cell.findtext(space + "v"), cell.get("t")
            if kind == "e" and value:
                valueless.errors[row, column] = value
            elif formula is None:
                continue
            elif value == "0":
                zeros[row, column] = f"={formula}"
            elif value or kind in ("str", "inlineStr"):
                has_results = True
            else:
                valueless.uncomputed[row, column] = f"={formula}"
        element.clear()
    if is_stale and not has_results:  # XlsxWriter, which pandas uses, stores 0 for every formula
        valueless.uncomputed |= zeros
    return valueless


def _column_of(reference: str) -> int:
    number = 0
    for letter in reference.rstrip("0123456789").upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1
