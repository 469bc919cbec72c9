"""Parse delimited text into a `Table`, inferring its separator, comments, titles and header."""

import re
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from fiedler.contract.format import ReadOptions, Source
from fiedler.graph.edge_table.number_parsing import is_number
from fiedler.io.inference.comments import drop_comment_rows, has_comment_markers, note_skipped_comments
from fiedler.io.inference.header import (
    HEAD_ROW_COUNT,
    HeaderPredicate,
    apply_header,
    describe_stray_row,
    find_start_row,
    note_skipped_titles,
    parse_commented_header,
    repeats_layout_without_header,
)
from fiedler.io.inference.quoting import normalize_escapes
from fiedler.io.inference.row_names import parse_table_with_row_names
from fiedler.io.inference.separator import infer_separator, parse_separator_option, read_first_lines
from fiedler.io.tables.cell_tables import rows_to_table
from fiedler.io.tables.cells import WHITESPACE_SEPARATOR, Cells, split_cells
from fiedler.io.tables.id_text import unescape_formula
from fiedler.io.tables.table import Table
from fiedler.runtime.arrays import Array

_QUOTED_CELL_OR_PADDING = re.compile(
    r'((?<![^\s,;|])"(?:[^"]|"")*+")|(?<![^\r\n\t,;|])[ \u00a0]++|(?<![ \u00a0])[ \u00a0]++(?![^\r\n\t,;|])'
)
_EXCEL_SEPARATOR_LINE = re.compile(rb'"?sep=(.)"?(?=[\r\n])')
_NO_BREAK_SPACE = "\u00a0".encode()
_WHITESPACE_SEPARATOR_HINT = '; quote ids that hold spaces, or read an adjacency list with format="adjlist"'


class TokenizedText(NamedTuple):
    """A tokenized text table."""

    cells: Cells
    separator: str
    preamble: list[str]
    """The comment lines at the top."""


def parse_text_table(tokenized: TokenizedText, options: ReadOptions, is_header: HeaderPredicate) -> Table:
    """Build a table from ``tokenized``, without its comments and the title rows that precede the header or the data.

    ``is_header`` classifies the first row if neither ``options``, known column names nor a header in the comments do.
    Raise an error if title rows precede a first row that starts with text and is not a header.
    """
    cells, separator, preamble = tokenized
    empty_table = Table(cells.source.name, [], [], 0, str, has_header=False, preamble=preamble)
    if not cells.row_count:
        return empty_table
    head = [cells.get_row(row) for row in range(min(cells.row_count, HEAD_ROW_COUNT))]
    table = parse_table_with_row_names(cells, head, options.header)
    if table is not None:
        return replace(
            table, decimal=options.decimal, preamble=preamble, notes=note_skipped_comments(cells.comment_count)
        )
    start_row, has_known_header = find_start_row(head, options)

    rows: Array | range = range(start_row, cells.row_count)
    body_start = start_row + 1 if has_known_header or options.header else start_row  # A header may start with "#".
    if options.comments is None and has_comment_markers(cells, body_start):
        width = len(head[start_row])
        rows = np.append(
            np.arange(start_row, body_start), drop_comment_rows(cells, np.arange(body_start, cells.row_count), width)
        )
        if not len(rows):
            return empty_table
    titles = [row for row in head[:start_row] if not row[0].startswith(("#", "%"))]
    notes = note_skipped_comments(cells.comment_count + cells.row_count - len(rows) - len(titles))

    table = rows_to_table(cells, rows, _WHITESPACE_SEPARATOR_HINT if separator == WHITESPACE_SEPARATOR else "")
    table = replace(table, decimal=options.decimal, preamble=preamble, notes=notes)
    first_cells = [unescape_formula(text) for text in cells.get_row(rows[0])[: len(table.names)]]
    commented_names = parse_commented_header(preamble, separator, len(first_cells), options)
    has_header = True if has_known_header else options.header
    if has_header is None and commented_names:
        return note_skipped_titles(replace(table, names=commented_names), titles)
    if has_header is None and repeats_layout_without_header(first_cells, table, options):
        has_header = False
    table = apply_header(table, first_cells, has_header, is_header)
    if titles and not table.has_header:
        starts_with_text = cells.is_quoted(cells.offsets[rows[0]]) or not all(map(is_number, first_cells[:2]))
        if starts_with_text:
            raise cells.make_error(head.index(titles[0]), describe_stray_row(titles[0]))
    return note_skipped_titles(table, titles)


def tokenize_table(source: Source, options: ReadOptions) -> TokenizedText:
    """Tokenize ``source`` with the separator, escape and comment rules in ``options``, or with inferred ones.

    A leading Excel ``sep=`` line is removed, and sets the separator if ``options`` does not.
    """
    data = source.utf8()
    separator = options.separator
    separator_line = _EXCEL_SEPARATOR_LINE.match(data)
    if separator_line:
        data = data[separator_line.end() :]
        separator = separator or separator_line[1].decode()
    lines = read_first_lines(data)
    separator = infer_separator(lines) if separator is None else parse_separator_option(separator)
    if separator != WHITESPACE_SEPARATOR:
        data = _replace_no_break_padding(data)
    data = normalize_escapes(data, separator, options.escape)
    markers = "" if options.comments is False else "#%"
    leading_lines = takewhile(lambda line: line.strip()[:1] in markers, lines)
    cells = split_cells(source, data, separator, markers=markers, comments="all" if options.comments else "spaced")
    return TokenizedText(cells, separator, [line for line in leading_lines if line.strip()])


def _replace_no_break_padding(data: bytes) -> bytes:
    """Return ``data`` with plain spaces for the no-break spaces that pad its cells, outside quotes."""
    if data.isascii() or _NO_BREAK_SPACE not in data:
        return data
    return _QUOTED_CELL_OR_PADDING.sub(lambda match: match[1] or " " * len(match[0]), data.decode()).encode()
