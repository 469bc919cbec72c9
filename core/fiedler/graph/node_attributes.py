"""Node attributes as columns."""

from collections.abc import Callable, Collection, Iterable, Mapping, Set
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from fiedler.graph.nodes import Nodes
from fiedler.runtime.arrays import Array, EncodedColumn, make_read_only, pack_homogeneous_numbers, to_object_array
from fiedler.runtime.errors import InputError

_NUMPY_SCALAR_TYPES = (np.number, np.bool_, np.str_)


def to_column(values: Collection[Any]) -> Array:
    """Return ``values`` as a read-only array: typed if all are bools, integers or floats, or else of objects.

    None stands for a missing value.
    """
    cells: Any = values
    if isinstance(values, np.ndarray):
        if values.ndim == 1 and values.dtype.kind in "biuf":
            return make_read_only(values.copy()) if values.flags.writeable else values
        if values.dtype.kind in "OU":
            cells = values.tolist()
    numbers = pack_homogeneous_numbers(cells)
    if numbers is not None and len(numbers):
        return make_read_only(numbers)
    value_types = set(map(type, cells))
    if any(issubclass(value_type, _NUMPY_SCALAR_TYPES) for value_type in value_types):
        cells = [value.item() if isinstance(value, _NUMPY_SCALAR_TYPES) else value for value in cells]
        value_types = set(map(type, cells))
    fits_int64 = value_types == {int} and min(cells) >= -(2**63) and max(cells) < 2**63
    if fits_int64 or value_types in ({bool}, {float}):
        return make_read_only(np.array(list(cells)))
    return make_read_only(to_object_array(cells))


class PrintableSource(NamedTuple):
    """A lazy loader of a node attribute's values in the form that reproduces the input text, with each node's row."""

    load: Callable[[], EncodedColumn | None]
    """Returns a value for each row of the input table, or None if the typed values print back already."""
    rows: Array
    """Each node's row in that table, or -1."""


class NodeAttributes(dict[str, Array]):
    """Columns that are already converted to read-only arrays, so that a derived graph need not convert them again."""

    def __init__(
        self, columns: Mapping[str, Array], printable_sources: Mapping[str, PrintableSource] | None = None
    ) -> None:
        super().__init__(columns)
        self.printable_sources = {name: source for name, source in (printable_sources or {}).items() if name in self}

    def take(self, positions: Array) -> "NodeAttributes":
        """Return the attributes of the nodes at ``positions``."""
        columns = {name: make_read_only(column[positions]) for name, column in self.items()}
        sources = {
            name: source._replace(rows=source.rows[positions]) for name, source in self.printable_sources.items()
        }
        return NodeAttributes(columns, sources)

    def scatter(self, positions: Array, node_count: int) -> "NodeAttributes":
        """Return attributes for ``node_count`` nodes, with these at ``positions`` and None elsewhere."""
        columns = {name: to_column(scatter_values(column, positions, node_count)) for name, column in self.items()}
        sources = {}
        for name, source in self.printable_sources.items():
            rows = np.full(node_count, -1)
            rows[positions] = source.rows
            sources[name] = source._replace(rows=rows)
        return NodeAttributes(columns, sources)

    def select(self, names: Iterable[str]) -> "NodeAttributes":
        """Return only the attributes ``names``."""
        return NodeAttributes({name: self[name] for name in names}, self.printable_sources)

    def merge(self, other: "NodeAttributes") -> "NodeAttributes":
        """Return these attributes with those of ``other`` added, which replace any of the same name."""
        sources = {name: source for name, source in self.printable_sources.items() if name not in other}
        return NodeAttributes({**self, **other}, sources | other.printable_sources)

    def get_table_output(self, name: str) -> Array:
        """Return the attribute ``name`` from its `PrintableSource` if that loads values, or else the stored column."""
        source = self.printable_sources.get(name)
        printable = source.load() if source else None
        if source is None or printable is None:
            return self[name]
        return np.where(source.rows >= 0, printable.values[printable.codes[source.rows]], np.array(None))

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_attributes, (dict(self), self.printable_sources)


def _restore_attributes(columns: dict[str, Array], printable_sources: dict[str, PrintableSource]) -> NodeAttributes:
    return NodeAttributes({name: make_read_only(column) for name, column in columns.items()}, printable_sources)


def validate_node_data(columns: Mapping[str, Collection[Any]], nodes: Nodes) -> NodeAttributes:
    """Return ``columns`` as attributes in the order of ``nodes``, or raise `InputError` if one cannot be aligned.

    Each column is in node order or keyed by id. A `NodeAttributes` is returned without validation.
    """
    if isinstance(columns, NodeAttributes):
        return columns
    ordered = {name: _to_node_order(values, nodes, f"node_data[{name!r}]") for name, values in columns.items()}
    return NodeAttributes({name: to_column(values) for name, values in ordered.items()})


def _to_node_order(values: Any, nodes: Nodes, description: str) -> Collection[Any]:
    """Return ``values`` in the order of ``nodes``. If they are keyed by id, a node without a value gets None.

    Raise `InputError`, naming ``description``, for an unknown id, a set, or a sequence of the wrong length.
    """
    if _is_keyed_by_id(values, nodes):
        cells = to_object_array([value for _, value in values.items()])
        return scatter_values(cells, nodes.get_positions(list(values.keys()), description), len(nodes))
    if isinstance(values, Set):
        raise InputError(f"{description} is a set, which has no order; pass a list, or a dict by id")
    if len(values) != len(nodes):
        raise InputError(f"{description} has {len(values):,} values for {len(nodes):,} nodes")
    ordered: Collection[Any] = values
    return ordered


def _is_keyed_by_id(values: Any, nodes: Nodes) -> bool:
    """Return whether ``values`` is a mapping, or a Series whose non-integer index starts with one of ``nodes``."""
    if isinstance(values, Mapping):
        return True
    has_label_index = is_keyed(values) and values.index.dtype.kind != "i"
    return has_label_index and any(nodes.find(values.index[:1]) >= 0)


def is_keyed(values: Any) -> bool:
    """Return whether ``values`` is a mapping or a pandas Series, which is keyed by its index."""
    is_series = hasattr(values, "items") and getattr(values, "ndim", None) == 1
    return is_series or isinstance(values, Mapping)


def records_to_columns(records: Collection[Mapping[Any, Any]]) -> dict[str, list[Any]]:
    """Return a column for each key of any of ``records``, with None where a record lacks it."""
    names: Iterable[Any] = dict.fromkeys(chain.from_iterable(records))
    return {str(name): [record.get(name) for record in records] for name in names}


def columns_to_records(columns: Mapping[str, Array], length: int) -> list[dict[str, Any]]:
    """Return a dict for each of the ``length`` rows of ``columns``, omitting the values that are None."""
    records: list[dict[str, Any]] = [{} for _ in range(length)]
    for name, column in columns.items():
        for record, value in zip(records, to_python_values(column), strict=True):
            if value is not None:
                record[name] = value
    return records


def to_python_values(column: Array) -> list[Any]:
    """Return ``column`` as Python objects. Nanosecond dates are truncated, or numpy would return integers."""
    values: list[Any] = (column.astype("M8[us]") if column.dtype == "M8[ns]" else column).tolist()
    return values


def scatter_values(values: Array, positions: Array, length: int) -> Array:
    """Return a column of ``length`` with ``values`` at the distinct ``positions``, and None elsewhere."""
    column = np.empty(length, values.dtype if len(values) == length else object)
    column[positions] = values
    return column
