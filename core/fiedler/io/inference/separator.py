"""Infer the separator of a text table from its first lines."""

import csv
import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

from fiedler.graph.edge_table.number_parsing import is_number
from fiedler.io.inference.column_names import is_known_header
from fiedler.io.tables.cells import WHITESPACE_SEPARATOR
from fiedler.runtime.errors import ParameterError

_DELIMITERS = "\t;|,"
"""In order of precedence: a comma is the likeliest of them to occur inside a cell."""
_SEPARATOR_BY_NAME = {
    "tab": "\t",
    "\\t": "\t",
    "space": WHITESPACE_SEPARATOR,
    "whitespace": WHITESPACE_SEPARATOR,
    "comma": ",",
    "semicolon": ";",
}
_SAMPLE_BYTES = 1 << 16
_SAMPLE_LINE_COUNT = 200
_MAX_TITLE_LINE_COUNT = 10
_PADDED_DELIMITER = re.compile(r"(?<![ \t])[ \t]*+[,;|][ \t]*+")
_QUOTED_CELL = re.compile(r'(?<![^\s,;|])"(?:[^"]++|"")*+"(?![^\s,;|])')
LINE_END = re.compile(r"\r{0,2}\n|\r")
COMMENT = re.compile(r"[ \t]*[#%]([ #%]|$)")


class _WidthStatistics(NamedTuple):
    """The result of splitting the sampled lines at one delimiter."""

    modal_width: int
    """The commonest cell count above 1."""
    modal_line_count: int
    """How many lines have that width."""
    split_line_count: int
    """How many lines have more than one cell."""


def parse_separator_option(name: str) -> str:
    """Return the separator that the option value ``name`` stands for, such as a tab for ``"tab"``.

    Raises `ParameterError` unless it is one ASCII character other than a double quote or a line break.
    """
    separator = _SEPARATOR_BY_NAME.get(name.lower(), name)
    is_valid = len(separator) == 1 and separator.isascii() and separator not in '"\r\n'
    if not is_valid:
        raise ParameterError(f"separator={name!r} should be one ASCII character, 'tab' or 'space'")
    return separator


def read_first_lines(data: bytes) -> list[str]:
    """Return the lines in the first 64 KiB of ``data``, with a space for each line break inside a quoted cell.

    A last line that may be truncated is dropped, unless no data line precedes it.
    """
    sample = data[:_SAMPLE_BYTES].decode(errors="ignore")
    if '"' in sample:
        sample = _QUOTED_CELL.sub(lambda cell: LINE_END.sub(" ", cell[0]), sample)
    lines = LINE_END.split(sample) if "\r" in sample else sample.split("\n")
    has_complete_row = any(line.strip()[:1] not in "#%" for line in lines[:-1])
    return lines[:-1] if len(data) > _SAMPLE_BYTES and has_complete_row else lines


def infer_separator(lines: list[str]) -> str:
    """Return the delimiter (tab, semicolon, pipe or comma) that splits the most ``lines`` to one width.

    A delimiter that splits the first line into known endpoint names takes precedence. Returns `WHITESPACE_SEPARATOR` if
    the best one splits fewer than half of the data lines, or if whitespace fits better. Comments and blank lines are
    ignored.
    """
    unmarked_lines = (line for line in lines if line.strip()[:1] not in "#%")
    uncommented_lines = (line for line in lines if line.strip() and not COMMENT.match(line))
    lines = list(islice(unmarked_lines, _SAMPLE_LINE_COUNT)) or list(islice(uncommented_lines, _SAMPLE_LINE_COUNT))
    for delimiter in _DELIMITERS[::-1]:
        names = lines[0].split(delimiter) if lines else []
        if is_known_header(names) and all(re.fullmatch(r"\w*", name) for name in names):
            return delimiter
    are_tabs_padding = all("\t" not in _PADDED_DELIMITER.sub("", line) for line in lines if "\t" in line)
    if are_tabs_padding:
        lines = [line.replace("\t", " ") for line in lines]

    statistics_by_delimiter = {delimiter: _compute_width_statistics(lines, delimiter) for delimiter in _DELIMITERS}
    best_delimiter = max(_DELIMITERS, key=lambda delimiter: statistics_by_delimiter[delimiter].modal_line_count)
    statistics = statistics_by_delimiter[best_delimiter]
    if not statistics.modal_line_count:
        return WHITESPACE_SEPARATOR
    data_line_count = len(lines) - _count_title_lines(lines, best_delimiter)
    if 2 * statistics.split_line_count < data_line_count:
        return WHITESPACE_SEPARATOR
    return (
        WHITESPACE_SEPARATOR if _is_whitespace_better(lines, best_delimiter, statistics.modal_width) else best_delimiter
    )


def _compute_width_statistics(lines: list[str], delimiter: str) -> _WidthStatistics:
    line_count_by_width = Counter([_count_cells(line, delimiter) for line in lines if delimiter in line])
    del line_count_by_width[1]
    if not line_count_by_width:
        return _WidthStatistics(modal_width=1, modal_line_count=0, split_line_count=0)
    modal_width, modal_line_count = line_count_by_width.most_common(1)[0]
    return _WidthStatistics(modal_width, modal_line_count, line_count_by_width.total())


def _count_cells(line: str, delimiter: str) -> int:
    """Return the number of cells in ``line`` when it is split at each unquoted ``delimiter``."""
    if '"' not in line:
        return line.count(delimiter) + 1
    return len(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))


def _count_title_lines(lines: list[str], delimiter: str) -> int:
    """Return how many ``lines`` precede the first with ``delimiter``, or 0 if they are unlikely to be titles.

    A short table may have more lines of title than of data, but it has at least two lines of data.
    """
    title_count = next(index for index, line in enumerate(lines) if delimiter in line)
    return title_count if len(lines) - title_count >= 2 and title_count <= _MAX_TITLE_LINE_COUNT else 0


def _is_whitespace_better(lines: list[str], delimiter: str, width: int) -> bool:
    """Return whether whitespace separates ``lines``, although ``delimiter`` splits them into ``width`` cells.

    Examples are ``1 2<tab>5``, ``a b 0,5`` and ``a b {'x': 1, 'y': 2}``.
    """
    if len(lines) > 1:
        lines = lines[1:]
    rows = [line.partition(" # ")[0].split(maxsplit=2) for line in lines]
    if any(len(row) < 2 or delimiter in row[0] + row[1] for row in rows):
        return False
    if delimiter == "\t":
        return all(len(cells) > width and all(map(is_number, cells)) for cells in map(str.split, lines))
    third_cells = [row[2] for row in rows if len(row) > 2]
    return all(cell.startswith("{") or all(map(is_number, cell.split())) for cell in third_cells)
