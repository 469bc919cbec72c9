"""Read an edge table from text files, one range of bytes at a time."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fiedler.contract.format import ReadOptions, Source
from fiedler.graph.edge_table.number_parsing import is_number
from fiedler.io.datasets.completeness import require_consistent_text_files, require_same_columns
from fiedler.io.datasets.discovery import Fragment
from fiedler.io.files import is_compressed, load_source, read_first_bytes
from fiedler.io.formats.edge_list import parse_edge_table
from fiedler.io.inference.column_names import is_known_header
from fiedler.io.inference.header import differs_in_type, is_edge_table_header
from fiedler.io.tables.columns import ArrowColumn
from fiedler.io.tables.table import Table
from fiedler.io.tables.text import parse_text_table, tokenize_table
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import UnsupportedError, format_items
from fiedler.runtime.limits import require_memory

_HEAD_BYTES = 1 << 16
_QUOTED_CELL_OR_LINE_END = re.compile(r'(?<![^,;|\t\r\n])"(?:[^"]++|"")*+"?|([\r\n]+)')
_COMPRESSION_RATIO = 4
"""The typical ratio for an edge list."""
MEMORY_PER_TEXT_BYTE = 4
"""The estimated bytes of memory that parsing one byte of text needs."""
_ENTIRE_FILE = -1
"""The stop of a split that covers a file which can't be divided."""


def read_head(path: Path, encoding: str | None) -> Source:
    """Return the first rows of ``path``, cut at a line end outside any quoted cell."""
    data = read_first_bytes(path, _HEAD_BYTES)
    if len(data) == _HEAD_BYTES:
        text = data.decode(encoding or "utf-8", "ignore")
        end = max((match.end() for match in _QUOTED_CELL_OR_LINE_END.finditer(text) if match[1]), default=0)
        if end < len(text) // 2:  # The unclosed quote is more likely part of a comment.
            end = max(map(text.rfind, "\r\n")) + 1
        data = text[:end].encode(encoding or "utf-8") or data
    return Source(str(path), data, encoding)


@dataclass(frozen=True)
class TextSplitReader:
    """A reader of text files, whose splits are ranges of bytes. The first file with rows sets the layout of all."""

    options: ReadOptions
    """The caller's options, with the inferred header and separator."""
    column_names: list[str]
    rows_per_byte: float

    @classmethod
    def from_fragments(
        cls, fragments: list[Fragment], options: ReadOptions, *, will_concatenate: bool = False
    ) -> tuple["TextSplitReader", Table, bool | None]:
        """Return a reader of ``fragments``, a table of the first rows, and the declared directedness or None.

        Raise `FileError` if the files are inconsistent, and `UnsupportedError` if comments set read options. With
        ``will_concatenate``, the first file may contain only the header, and partition keys are not compared.
        """
        paths = [fragment.path for fragment in fragments]
        require_consistent_text_files(paths)
        heads = (read_head(path, options.encoding) for path in paths)
        heads_with_rows = (head for head in heads if len(head.data.strip().splitlines()) > 1)
        head = next(heads_with_rows, None) or read_head(paths[0], options.encoding)
        table, implied_options, declared_directed = parse_edge_table(head, options)
        if implied_options != options:
            raise UnsupportedError(
                f"{head.name} has comments that set read options, so it can't be read as a distributed graph"
            )
        layout = {"header": table.has_header, "separator": tokenize_table(head, options).separator}
        resolved_options = options.model_copy(update=layout)
        if not table.has_header and options.header is None:
            _require_no_header(paths[1:] if will_concatenate else paths, table, resolved_options)
        reader = cls(resolved_options, list(table.names), table.row_count / max(len(head.data), 1))
        partition = next(fragment.partition for fragment in fragments if str(fragment.path) == head.name)
        if not will_concatenate:
            for fragment in fragments:
                require_same_columns(fragment.path, [*table.names, *fragment.partition], [*table.names, *partition])
        table = append_partition_columns(table, [partition], np.zeros(table.row_count, np.int64))
        return reader, table, declared_directed

    def plan_splits(self, path: Path, max_row_count: int) -> list[tuple[int, int, float]]:
        """Return the start, stop and estimated row count of splits of ``path`` with about ``max_row_count`` rows.

        A file that is compressed or not in UTF-8 is one split.
        """
        file_size = path.stat().st_size
        needs_decompression = is_compressed(path)
        if needs_decompression or self.options.encoding:
            text_size = file_size * _COMPRESSION_RATIO if needs_decompression else file_size
            hint = "divide it into parts, or unpack it as UTF-8"
            require_memory(MEMORY_PER_TEXT_BYTE * text_size, f"reading {path}", hint)
            return [(0, _ENTIRE_FILE, text_size * self.rows_per_byte)]
        split_size = max(int(max_row_count / (self.rows_per_byte or 1)), 1)
        return [
            (start, start + split_size, min(split_size, file_size - start) * self.rows_per_byte)
            for start in range(0, file_size, split_size)
        ]

    def read_split(self, fragment: Fragment, start: int, stop: int) -> Table | None:
        """Return the lines of ``fragment`` that begin in the bytes ``start:stop`` as a table, or None if it is empty.

        The columns are in the order of `column_names`, followed by the partition columns. A ``stop`` of `_ENTIRE_FILE`
        reads the entire file. Raise `FileError` if the columns differ or a note is of the kind ``unexplained``.
        """
        path = fragment.path
        source = load_source(path, self.options.encoding) if stop == _ENTIRE_FILE else _read_lines(path, start, stop)
        table = self._parse_table(source, has_header=bool(self.options.header) and start == 0)
        if not table.names:
            return None
        names = list(table.names)
        is_below_header = self.options.header and start > 0
        if is_below_header and len(names) == len(self.column_names):
            names = list(self._parse_table(read_head(path, None), has_header=True).names)
        unexplained_notes = [note for note in table.notes if note.kind == "unexplained"]
        if unexplained_notes:
            raise table.make_error(f"it can be read only with {unexplained_notes[0]}")
        require_same_columns(path, names, self.column_names)
        if not table.row_count:
            return None
        order = range(len(names)) if names == self.column_names else map(names.index, self.column_names)
        table = replace(table, names=self.column_names, columns=[table.columns[index] for index in order])
        return append_partition_columns(table, [fragment.partition], np.zeros(table.row_count, np.int64))

    def _parse_table(self, source: Source, *, has_header: bool) -> Table:
        options = self.options.model_copy(update={"header": has_header})
        return parse_text_table(tokenize_table(source, options), options, is_edge_table_header)


def _require_no_header(paths: list[Path], first_table: Table, options: ReadOptions) -> None:
    """Raise if one of ``paths`` has a header, which would be read as an edge since ``first_table`` has none."""
    for path in paths:
        if str(path) == first_table.name:
            continue
        cells = tokenize_table(read_head(path, options.encoding), options).cells
        if not cells.row_count:
            continue
        row = cells.get_row(0)[: len(first_table.names)]
        is_header = is_known_header(row) or (not any(map(is_number, row)) and differs_in_type(row, first_table))
        if is_header:
            hint = "add a header to every file, or if it is an edge pass header=False (--no-header)"
            raise cells.make_error(
                0, f"{format_items(row)} looks like a header, and {first_table.name} has none; {hint}"
            )


def _read_lines(path: Path, start: int, stop: int) -> Source:
    """Return the complete lines of ``path`` that begin in the bytes ``start:stop``."""
    with path.open("rb") as file:
        name = str(path)
        if start:
            file.seek(start - 1)
            file.readline()
            name = f"{path}, from byte {file.tell():,},"
        data = file.read(max(stop - file.tell(), 0))
        if data and not data.endswith(b"\n"):
            data += file.readline()
        return Source(name, data)


def append_partition_columns(table: Table, partitions: Sequence[Mapping[str, Any]], partition_indices: Array) -> Table:
    """Return ``table`` with a column for each partition key that it lacks, sorted by key.

    ``partition_indices`` has each row's index in ``partitions``.
    """
    keys = sorted(key for key in partitions[0] if key not in table.names)
    if not keys:
        return table
    import pyarrow as pa

    columns = [
        ArrowColumn(pa.array([partition[key] for partition in partitions])).take(partition_indices) for key in keys
    ]
    return replace(table, names=[*table.names, *keys], columns=[*table.columns, *columns], partition_names=keys)


def resolve_header(fragments: list[Fragment], options: ReadOptions) -> ReadOptions:
    """Return ``options`` with ``header=True`` if the first row of the partitioned ``fragments`` is a header.

    It is one if it contains ``options.source`` or ``options.target``, or forms a known header with the partition keys,
    which alone do not. Otherwise, or if ``header`` is already set or there are no partition keys, return ``options``
    unchanged.
    """
    keys = list(fragments[0].partition)
    if not keys or options.header is not None:
        return options
    heads = (tokenize_table(read_head(fragment.path, options.encoding), options).cells for fragment in fragments)
    first_row = next((cells.get_row(0) for cells in heads if cells.row_count), [])
    labels = (options.source, options.target)
    option_names = {name for name in labels if isinstance(name, str) and not name.isdecimal()}
    has_option_name = not option_names.isdisjoint(first_row)
    completes_header = is_known_header([*first_row, *keys]) and not is_known_header(keys)
    return options.model_copy(update={"header": True}) if has_option_name or completes_header else options
