"""Read all the files of a dataset directory into one table in memory."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fiedler.contract.format import ReadOptions, Source
from fiedler.graph.graph import Graph
from fiedler.io.datasets.completeness import require_same_columns
from fiedler.io.datasets.discovery import Dataset, Fragment
from fiedler.io.datasets.parquet import append_partition, require_same_table
from fiedler.io.datasets.text import (
    MEMORY_PER_TEXT_BYTE,
    TextSplitReader,
    append_partition_columns,
    read_head,
    resolve_header,
)
from fiedler.io.files import load_source
from fiedler.io.formats.edge_list import add_isolated_nodes, parse_edge_table
from fiedler.io.formats.parquet import convert_arrow_table, read_graph_metadata
from fiedler.io.formats.parquet_files import estimate_read_bytes, read_arrow
from fiedler.io.inference.header import HeaderPredicate
from fiedler.io.inference.separator import LINE_END
from fiedler.io.tables.graph import frame_to_graph, table_to_graph
from fiedler.io.tables.node_join import append_isolated_nodes
from fiedler.io.tables.table import Table
from fiedler.io.tables.text import parse_text_table, tokenize_table
from fiedler.io.tables.text_columns import TextColumn
from fiedler.runtime.arrays import Array, compute_offsets
from fiedler.runtime.errors import FileError
from fiedler.runtime.limits import require_memory
from fiedler.runtime.paths import to_local_path
from fiedler.runtime.settings import checkpoint


class _ConcatenatedText(NamedTuple):
    """Concatenated text files, with their header once."""

    source: Source
    fragments: list[Fragment]
    """The fragments that are not empty."""
    texts: list[bytes]
    """The text that each fragment contributes."""
    has_header: bool

    def count_lines(self) -> Array:
        """Return the number of lines before each fragment's text, and then the total."""
        return compute_offsets(np.array([text.count(b"\n") + 1 for text in self.texts], np.int64))


def read_parquet_dataset(name: str, dataset: Dataset, options: ReadOptions) -> Graph:
    """Read the edges in the Parquet files of ``dataset``. ``name`` is its directory, for messages."""
    frame, row_offsets = _concatenate_parquet(name, dataset.fragments)
    declared_directed, isolated_nodes = read_graph_metadata(name, frame.schema)

    def make_table(*, keyed: bool) -> Table:
        return _locate_rows(convert_arrow_table(name, frame, keyed=keyed), dataset.fragments, row_offsets)

    graph = frame_to_graph(make_table, options, declared_directed)
    return append_isolated_nodes(graph, isolated_nodes) if len(isolated_nodes) else graph


def read_text_dataset(name: str, dataset: Dataset, options: ReadOptions) -> Graph:
    """Read the edges in the text files of ``dataset``, as one file that has the header once."""
    options = resolve_header(dataset.fragments, options)
    has_header = TextSplitReader.from_fragments(dataset.fragments, options, will_concatenate=True)[0].options.header
    combined = _concatenate_text(name, dataset.fragments, options.encoding, has_header=bool(has_header))
    try:
        table, options, declared_directed = parse_edge_table(combined.source, options)
        graph = table_to_graph(_add_partitions(table, combined), options, declared_directed)
    except FileError as error:
        raise _locate_error(error, combined) from None
    return add_isolated_nodes(graph, combined.source)


def read_node_dataset(name: str, dataset: Dataset, options: ReadOptions, is_header: HeaderPredicate) -> Table:
    """Read ``dataset``, in the directory ``name``, as a table with one row per node.

    For text files, ``is_header`` is the predicate that detects a header row.
    """
    if not dataset.is_text:
        frame, row_offsets = _concatenate_parquet(name, dataset.fragments)
        return _locate_rows(convert_arrow_table(name, frame, keyed=True), dataset.fragments, row_offsets)
    heads = (read_head(fragment.path, options.encoding) for fragment in dataset.fragments)
    head = next((head for head in heads if head.data.strip()), Source(name, b""))
    has_header = parse_text_table(tokenize_table(head, options), options, is_header).has_header
    combined = _concatenate_text(name, dataset.fragments, options.encoding, has_header=has_header)
    try:
        return _add_partitions(parse_text_table(tokenize_table(combined.source, options), options, is_header), combined)
    except FileError as error:
        raise _locate_error(error, combined) from None


def _concatenate_parquet(name: str, fragments: Sequence[Fragment]) -> tuple[Any, Array]:
    """Return ``fragments`` as one Arrow table with partition columns, and their row offsets followed by the total.

    Raise `FileError` if their schemas are incompatible. ``name`` is the dataset's name in error messages.
    """
    import pyarrow as pa
    import pyarrow.parquet as pq

    with suppress(pa.ArrowException, OSError, UnicodeDecodeError):  # A damaged file is named below.
        required_bytes = sum(estimate_read_bytes(pq.read_metadata(fragment.path)) for fragment in fragments)
        require_memory(required_bytes, f"reading {name}", "read a part of it")
    frames: list[Any] = []
    for fragment in fragments:
        checkpoint()
        frames.append(append_partition(read_arrow(load_source(fragment.path)), fragment.partition))
        require_same_table(fragment.path, frames[-1].schema, frames[0].schema)
    try:
        frame = pa.concat_tables(frames, promote_options="permissive")
    except pa.ArrowException as error:
        raise FileError(f"{name}: its parts' types differ: {error}") from None
    return frame, compute_offsets(np.array(list(map(len, frames)), np.int64))


def _locate_rows(table: Table, fragments: Sequence[Fragment], row_offsets: Array) -> Table:
    """Return ``table`` with ``partition_names`` set, and a ``describe_row`` that names a row's file and row number.

    ``row_offsets`` has the index of the first row of each of ``fragments``.
    """

    def describe_row(row: int) -> str:
        index = int(np.searchsorted(row_offsets, row, side="right")) - 1
        file_name = fragments[index].path.relative_to(to_local_path(table.name))
        return f"file {file_name} row {row - row_offsets[index] + 1}"

    return replace(table, describe_row=describe_row, partition_names=tuple(fragments[0].partition))


def _concatenate_text(
    name: str, fragments: Sequence[Fragment], encoding: str | None, *, has_header: bool
) -> _ConcatenatedText:
    """Concatenate the non-blank ``fragments``, decoded from ``encoding``, into one UTF-8 source called ``name``.

    If ``has_header``, only the first header is kept, and a different one raises `FileError`.
    """
    total_bytes = sum(fragment.path.stat().st_size for fragment in fragments)
    require_memory(MEMORY_PER_TEXT_BYTE * total_bytes, f"reading {name}", "read a part of it")
    nonempty_fragments: list[Fragment] = []
    texts = []
    header = None
    for fragment in fragments:
        text = load_source(fragment.path, encoding).utf8().rstrip(b"\r\n")
        if not text or text.isspace():
            continue
        if b"\n" not in text:
            text = text.replace(b"\r", b"\n")
        if has_header:
            first_line, *remainder = re.split(LINE_END.pattern.encode(), text, maxsplit=1)
            if header is not None and first_line != header:
                raise FileError(
                    f"{fragment.path} doesn't start with the same header as {nonempty_fragments[0].path.name}"
                )
            text = text if header is None else b"".join(remainder)
            header = first_line
        nonempty_fragments.append(fragment)
        texts.append(text)
    return _ConcatenatedText(Source(name, b"\n".join([*texts, b""])), nonempty_fragments, texts, has_header)


def _add_partitions(table: Table, combined: _ConcatenatedText) -> Table:
    """Return ``table``, which was parsed from ``combined``, with a column for each partition key that it lacks.

    Raise `FileError` if the fragments have different partition keys.
    """
    partitions = [fragment.partition for fragment in combined.fragments]
    if not any(partitions) or not table.columns:
        return table
    for fragment in combined.fragments:
        require_same_columns(fragment.path, [*table.names, *fragment.partition], [*table.names, *partitions[0]])
    first_column = table.columns[0]
    assert isinstance(first_column, TextColumn)
    fragment_indices = np.searchsorted(combined.count_lines(), first_column.find_line_indices(), side="right") - 1
    return append_partition_columns(table, partitions, fragment_indices)


def _locate_error(error: FileError, combined: _ConcatenatedText) -> FileError:
    """Return ``error`` with a file's own name and line in place of a line of the concatenated text."""
    match = re.match(rf"{re.escape(combined.source.name)} line (\d+)", str(error))
    if not match:
        return error
    line_offsets = combined.count_lines()
    index = min(int(np.searchsorted(line_offsets, int(match[1]), side="left")), len(combined.fragments)) - 1
    removed_line_count = 1 if combined.has_header and index > 0 else 0
    line = int(match[1]) - line_offsets[index] + removed_line_count
    return FileError(f"{combined.fragments[index].path} line {line}{str(error)[match.end() :]}")
