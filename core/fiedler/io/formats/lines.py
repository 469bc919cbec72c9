"""Write text output in batches of lines, which Arrow formats."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import IO, Any, TypeAlias

import numpy as np

from fiedler.graph.csr import Edges
from fiedler.graph.edge_table.dates import format_iso_dates
from fiedler.graph.graph import Graph
from fiedler.io.tables.arrow import build_string_array, to_arrow_numbers
from fiedler.runtime.arrays import Array, EncodedColumn, compute_offsets
from fiedler.runtime.errors import InputError
from fiedler.runtime.threads import parallel_imap, spans

_BATCH_CELLS = 1 << 18

Values: TypeAlias = Any
"""An array of numbers, a list of formatted strings, or an Arrow array of such strings."""


def write_lines(file: IO[bytes], lines: Iterable[str]) -> None:
    """Write a few ``lines``, such as headers and comments. Use `write_rows` for one line per node or edge."""
    file.write(_encode_text("".join(f"{line}\n" for line in lines)))


def write_rows(file: IO[bytes], *fields: "str | Values | EncodedColumn") -> None:
    """Write each row as the concatenation of ``fields``, which are columns or strings that are the same in all rows."""
    import pyarrow.compute as pc

    prepared_fields = [_prepare_field(field) for field in fields]
    first_column = next(field for field in fields if not isinstance(field, str))
    row_count = len(first_column.codes if isinstance(first_column, EncodedColumn) else first_column)
    empty_separator = _prepare_field("")

    def format_batch(span: tuple[int, int]) -> memoryview:
        cells = (_slice_field(field, slice(*span)) for field in prepared_fields)
        rows = pc.binary_join_element_wise(*cells, empty_separator)
        _, offsets, text = rows.buffers()
        return memoryview(text)[: np.frombuffer(offsets, np.int64)[len(rows)]]

    rows_per_batch = max(_BATCH_CELLS // len(fields), 1)
    for text in parallel_imap(format_batch, spans(row_count, rows_per_batch)):
        file.write(text)


def insert_separators(columns: Iterable[Any], separator: str) -> list[Any]:
    """Return the fields for `write_rows`: ``columns`` with ``separator`` between them, followed by a newline."""
    fields = [field for column in columns for field in (separator, column)]
    return [*fields[1:], "\n"]


def to_arrow_strings(values: Values) -> Any:
    """Convert ``values`` to an Arrow array of strings.

    Arrow formats a number as the shortest text that round-trips, several times faster than Python.
    """
    if isinstance(values, np.ndarray):
        return to_arrow_numbers(values).cast("large_string")
    if not isinstance(values, Sequence):
        return values
    data = _encode_text("".join(values))
    lengths = map(len, values if data.isascii() else map(str.encode, values))
    return build_string_array(
        np.frombuffer(data, np.uint8), compute_offsets(np.fromiter(lengths, np.int64, len(values)))
    )


def _prepare_field(field: Any) -> Any:
    """Convert the text in ``field`` to Arrow strings. An array of numbers is formatted later, one batch at a time."""
    if isinstance(field, str):
        return to_arrow_strings([field])[0]
    if isinstance(field, EncodedColumn):
        return EncodedColumn(to_arrow_strings(field.values), field.codes)
    return field if isinstance(field, np.ndarray) else to_arrow_strings(field)


def _slice_field(field: Any, rows: slice) -> Any:
    """Return the ``rows`` of a prepared ``field`` as Arrow strings. A scalar is returned unchanged."""
    if isinstance(field, EncodedColumn):
        return field.values.take(to_arrow_numbers(field.codes[rows]))
    return to_arrow_strings(field[rows]) if hasattr(field, "__len__") else field


def _encode_text(text: str) -> bytes:
    """Return ``text`` as UTF-8, or raise `InputError` if it contains a surrogate or a NUL character."""
    try:
        data = text.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"{text[error.start]!r} is not a character that UTF-8 can hold; write JSON or GML") from None
    if b"\0" in data:
        raise InputError("an id or a value holds a NUL character, which a text file can't; write JSON or Parquet")
    return data


def make_edge_columns(edges: Edges, node_names: Values) -> tuple[EncodedColumn, EncodedColumn, Array | None]:
    """Return the source, target and weight columns of ``edges``, in which nodes are written as ``node_names``."""
    texts = to_arrow_strings(node_names)
    return EncodedColumn(texts, edges.sources), EncodedColumn(texts, edges.targets), edges.weights


def format_date_columns(columns: Mapping[str, Any]) -> dict[str, Any]:
    """Return ``columns`` with each array of dates as text in the ISO form."""
    converted = dict(columns)
    for name, column in columns.items():
        if isinstance(column, np.ndarray) and column.dtype.kind == "M":
            converted[name] = format_iso_dates(column)
    return converted


def describe_lost_attributes(
    graph: Graph, format_name: str, stored_edge_names: Collection[str] | None = ()
) -> list[str]:
    """Return notes on the attributes of ``graph`` that are lost in a format without node attributes.

    The format stores the edge attributes ``stored_edge_names``, or all of them if that is None.
    """
    lost_names = {"node": list(graph.node_data)}
    if graph.stored_edge_table and stored_edge_names is not None:
        lost_names["edge"] = [name for name in graph.stored_edge_table.attribute_names if name not in stored_edge_names]
    return [
        f"{format_name} can't hold the {element_kind} attributes ({', '.join(names)}); GraphML can"
        for element_kind, names in lost_names.items()
        if names
    ]
