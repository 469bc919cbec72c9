"""Find the cells of an ``.xlsx`` workbook that hold an error value, or a formula that was never computed.

The workbook reader returns both as empty cells, which would drop their rows without a trace.
"""

import re
from collections.abc import Iterator, Mapping
from posixpath import basename
from typing import NamedTuple
from xml.etree import ElementTree

from fiedler.io.tables.columns import CellError

_ERROR_OR_FORMULA = re.compile(rb"""t=["']e["']|<(?:\w+:)?f[ />]""")
_CELL = re.compile(rb"<(?:\w+:)?c\s(?P<attributes>[^<>]*+)(?<!/)>(?P<content>.*?)</(?:\w+:)?c>", re.DOTALL)
_REFERENCE = re.compile(rb"""\br=["']([A-Z]{1,3})([0-9]{1,7})["']""")
_TYPE = re.compile(rb"""\bt=["'](\w+)["']""")
_VALUE = re.compile(rb"<(?:\w+:)?v>([^<]+)<")
_FORMULA = re.compile(rb"<(?:\w+:)?f[ />]")
_UNCOMPUTED = CellError("a formula without a saved value")


class ErrorCell(NamedTuple):
    """A cell with an error value. ``row`` and ``column`` are 0-based."""

    row: int
    column: int
    error: CellError


def find_error_cells(members: Mapping[str, bytes]) -> dict[str, list[ErrorCell]]:
    """Return the error cells of each sheet by its name. ``members`` are the archive's files by their base names."""
    sheet_files = _map_sheets_to_files(members)
    return {name: list(_scan_sheet(members[file])) for name, file in sheet_files.items() if file in members}


def parse_column_letters(letters: bytes) -> int:
    """Return the number of the column ``letters``: 1 for A, and 27 for AA."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _map_sheets_to_files(members: Mapping[str, bytes]) -> dict[str, str]:
    """Return the base name of each sheet's XML file by sheet name, or {} if ``members`` lacks the workbook files."""
    if "workbook.xml" not in members or "workbook.xml.rels" not in members:
        return {}
    relationships = ElementTree.fromstring(members["workbook.xml.rels"])
    file_by_id = {element.get("Id"): basename(element.get("Target", "")) for element in relationships}
    sheet_files = {}
    for sheet in ElementTree.fromstring(members["workbook.xml"]).iterfind(".//{*}sheet"):
        relationship_id = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        sheet_files[sheet.get("name", "")] = file_by_id.get(relationship_id, "")
    return sheet_files


def _scan_sheet(xml: bytes) -> Iterator[ErrorCell]:
    """Yield each cell of the worksheet ``xml`` that has an error value or a formula without a saved value."""
    if not _ERROR_OR_FORMULA.search(xml):
        return
    for cell in _CELL.finditer(xml):
        error = _get_cell_error(cell["attributes"], cell["content"])
        reference = _REFERENCE.search(cell["attributes"]) if error else None
        if error and reference:
            yield ErrorCell(int(reference[2]) - 1, parse_column_letters(reference[1]) - 1, error)


def _get_cell_error(attributes: bytes, content: bytes) -> CellError | None:
    """Return the error of the ``<c>`` element with ``attributes`` and ``content``, or None if it has none.

    A formula without a saved value counts as an error.
    """
    type_match = _TYPE.search(attributes)
    cell_type = type_match[1] if type_match else b"n"
    value = _VALUE.search(content)
    if cell_type == b"e" and value:
        return CellError(value[1].decode(errors="replace"))
    is_empty_text = cell_type in (b"str", b"inlineStr")  # A formula may compute the empty string.
    has_saved_value = bool(value) or is_empty_text
    if _FORMULA.search(content) and not has_saved_value:
        return _UNCOMPUTED
    return None
