"""The edge table: the input rows of a graph, stored beside its CSR if they hold more information than the CSR."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fiedler.graph.csr import CSR, Edges, to_index_array
from fiedler.graph.csr_ops import has_entries
from fiedler.graph.edge_merging import format_edge_name, is_mirrored_list, merge_edges
from fiedler.graph.edge_table.column_coercion import coerce_to_numbers
from fiedler.graph.edge_table.columns import EdgeColumn, build_edge_columns
from fiedler.graph.nodes import Nodes, is_missing
from fiedler.graph.repeats import REDUCERS, Repeats, reject_partial_mirror, share_reduced_weights
from fiedler.graph.weights import fill_missing_weights, to_float_array, validate_weights
from fiedler.runtime.arrays import Array, EncodedColumn, make_read_only
from fiedler.runtime.errors import InputError, UnknownKeyError, format_unknown_name
from fiedler.runtime.notes import Note


@dataclass(frozen=True)
class EdgeTable:
    """The rows of an edge list, before merging, with their attribute columns."""

    edges: Edges
    """Each row's endpoints and weight. Repeated rows combine by ``repeats``, or become one edge if unweighted."""
    columns: Mapping[str, EdgeColumn] = field(default_factory=dict)
    weight: str | None = None
    """The name of the column that the weights come from."""
    row_indices: Array | None = None
    """Each row's index in ``columns``, or None if the table has all their rows."""
    is_bidirectional: Array | None = None
    """The mask of the rows that stand for two opposite arcs, or None if there are none."""
    is_mirrored: bool = False
    """Whether each edge is listed in both directions, so that the graph holds it once."""
    may_be_mirrored: bool = False
    """Whether the rule for mirrored lists still applies to other weights, as it would on reading the rows again."""
    endpoint_names: tuple[str, str] = ("source", "target")
    """The input's names for the source and target columns."""
    repeats: Repeats = "merge"
    """One of the `REDUCERS`, or else ``"merge"``, under which weights are summed."""

    @property
    def attribute_names(self) -> list[str]:
        """The names of all columns except the weight column."""
        return [name for name in self.columns if name != self.weight]

    def select_rows(self, selector: Array) -> "EdgeTable":
        """Return the rows that ``selector`` selects, as a boolean mask or as indices."""
        indices = np.flatnonzero(selector) if selector.dtype == bool else selector
        return replace(
            self,
            edges=self.edges.where(indices),
            row_indices=indices if self.row_indices is None else self.row_indices[indices],
            is_bidirectional=None if self.is_bidirectional is None else self.is_bidirectional[indices],
            may_be_mirrored=self.is_mirrored,
        )

    def renumber_nodes(self, new_positions: Array) -> "EdgeTable":
        """Return the table with each endpoint ``u`` at ``new_positions[u]``, without the rows where that is -1."""
        edges = self.edges.renumbered(new_positions)
        table = replace(self, edges=edges)
        has_both_endpoints = np.minimum(edges.sources, edges.targets) >= 0
        return table if has_both_endpoints.all() else table.select_rows(has_both_endpoints)

    def select_nodes(self, positions: Array, node_count: int) -> "EdgeTable":
        """Return the table of the subgraph induced by ``positions``, in a graph of ``node_count`` nodes."""
        new_positions = np.full(node_count, -1, np.int32)
        new_positions[positions] = np.arange(len(positions))
        return self.renumber_nodes(new_positions)

    def swap_endpoints(self) -> "EdgeTable":
        """Return the table with its source and target columns swapped."""
        source_name, target_name = self.endpoint_names
        return replace(self, edges=self.edges.swap_endpoints(), endpoint_names=(target_name, source_name))

    def select_edges_in(self, csr: CSR) -> "EdgeTable":
        """Return the rows whose edge is in ``csr``."""
        is_stored = has_entries(csr, self.edges.sources, self.edges.targets)
        return self if is_stored.all() else self.select_rows(is_stored)

    def with_weights(self, weights: Array | None, column: str | None = None) -> "EdgeTable":
        """Return the table with ``weights``, read from the column named ``column``, and `is_mirrored` recomputed.

        If ``column`` is None, ``weights`` is either None or an array of ones that counts the rows, and `repeats` is
        reset to ``"merge"``. Otherwise raise `InputError` if `may_be_mirrored` is set and the rows are only partly
        mirrored.
        """
        edges = self.edges._replace(weights=weights)
        counts_rows = weights is not None and column is None
        mirror_rule_applies = self.may_be_mirrored and not counts_rows
        is_mirrored = mirror_rule_applies and is_mirrored_list(edges)
        if column is None:
            return replace(self, edges=edges, weight=None, is_mirrored=is_mirrored, repeats="merge")
        if mirror_rule_applies and not is_mirrored:
            reject_partial_mirror(edges)
        return replace(self, edges=edges, weight=column, is_mirrored=is_mirrored)

    def to_additive(self, *, directed: bool, layer_indices: Array | None = None) -> "EdgeTable":
        """Return a table whose weights, summed per node pair, equal the maximum, minimum or mean that `repeats` names.

        For any other `repeats`, return this table. With ``layer_indices``, which has each row's layer, the rows are
        grouped by pair and layer; without it, `to_arcs` is applied first. Pairs are ordered if ``directed``.
        """
        if self.repeats not in REDUCERS:
            return self
        table = self.to_arcs() if layer_indices is None else self
        groups = np.unique(table.edges.pair_keys(directed=directed), return_inverse=True)[1]
        if layer_indices is not None:
            groups = np.unique(groups * (layer_indices.max() + 1) + layer_indices, return_inverse=True)[1]
        weights = share_reduced_weights(table.edges.weights_or_ones(), groups, self.repeats)
        return replace(table, edges=table.edges._replace(weights=weights), weight=None, repeats="merge")

    def drop_mirrored_rows(self) -> "EdgeTable":
        """Return the table with each edge listed in one direction only, or this table unless `is_mirrored` is set."""
        if not self.is_mirrored:
            return self
        keys = self.edges.pair_keys(directed=False)
        is_retained = self.edges.sources <= self.edges.targets
        is_retained[~is_retained] = ~np.isin(keys[~is_retained], keys[is_retained])
        return replace(self.select_rows(is_retained), is_mirrored=False, may_be_mirrored=False)

    def to_arcs(self) -> "EdgeTable":
        """Return the table without mirrored rows, and with a reversed copy of each row that stands for two arcs."""
        table = self.drop_mirrored_rows()
        if table.is_bidirectional is None:
            return table
        sources, targets, _ = table.edges
        doubled_rows = np.flatnonzero(table.is_bidirectional & (sources != targets))
        table = table.select_rows(np.append(np.arange(len(sources)), doubled_rows))
        arc_sources = np.append(sources, targets[doubled_rows])
        arc_targets = np.append(targets, sources[doubled_rows])
        return replace(table, edges=Edges(arc_sources, arc_targets, table.edges.weights), is_bidirectional=None)

    def merge_to_csr(self, nodes: Nodes, *, directed: bool) -> tuple[CSR, list[Note]]:
        """Return the CSR of these rows on ``nodes``, and the notes on what was merged."""
        result = merge_edges(
            nodes, self.to_arcs().edges, directed=directed, repeats=self.repeats, may_be_mirrored=False
        )
        return result.csr, result.notes

    def find_column_name(self, label: str | int) -> str | None:
        """Return the canonical name of the column ``label``, or None if there is no such column.

        ``label`` is a name in any letter case, or a column number in a table without a header. The `endpoint_names`
        resolve to ``"source"`` and ``"target"``.
        """
        name_by_label = dict(zip(self.endpoint_names, ("source", "target"), strict=True))
        name_by_label |= {name: name for name in ("source", "target", *self.columns)}
        if str(label) in name_by_label:
            return name_by_label[str(label)]
        for candidate, name in name_by_label.items():
            if candidate.casefold() == str(label).strip().casefold():
                return name
        return name_by_label.get(f"column_{label}")

    def select_cells(self, values: Array) -> Array:
        """Return this table's rows of ``values``, which is a complete input column."""
        return values if self.row_indices is None else make_read_only(values[self.row_indices])

    def select_table_output(self, column: EdgeColumn) -> Array | EncodedColumn:
        """Return this table's rows of ``column.table_output``, the values that reproduce the input text."""
        output = column.table_output
        if isinstance(output, EncodedColumn):
            return EncodedColumn(output.values, self.select_cells(output.codes))
        return self.select_cells(output)

    def get_column(self, label: str | int) -> EdgeColumn:
        """Return the attribute column ``label``, or an empty column if ``label`` is an endpoint column or unknown."""
        name = self.find_column_name(label) or str(label)
        return self.columns.get(name) or EdgeColumn.from_values(name, ())

    def parse_weights(self, name: str, nodes: Nodes) -> Array:
        """Return this table's rows of the column ``name`` as float weights.

        Raise `InputError` if it is not an attribute column, holds dates, or has a missing or non-finite value.
        ``nodes`` supplies the ids for the error message.
        """
        if name not in self.columns:
            raise InputError(f"the column {name!r} holds ids, which cannot be weights")
        values = self.select_cells(self.columns[name].values)
        if values.dtype.kind == "M":
            raise InputError(f"the column {name!r} holds dates, which cannot be weights")
        if values.dtype == object:
            weights = coerce_to_numbers(values, name, self.columns[name].decimal).values
        else:
            weights = to_float_array(values)
        is_finite = np.isfinite(weights)
        if is_finite.all():
            return weights
        row = int(is_finite.argmin())
        edge = format_edge_name(nodes, self.edges.sources[row], self.edges.targets[row])
        value = values.item(row)
        if is_missing(value):
            raise InputError(f'{edge} has no {name}; leave such rows out first, with filter_edges("{name}!=")')
        raise InputError(f"{edge}: {name} {value!r:.60} is not a finite number")


class EdgeData(Mapping[str, Array]):
    """A view of an edge table by column: ``source``, ``target`` and the attributes, each a read-only array."""

    def __init__(self, table: EdgeTable, nodes: Nodes) -> None:
        self._table = table
        self._nodes = nodes

    def __getitem__(self, column: str | int) -> Array:
        name = self._table.find_column_name(column)
        if name is None:
            raise UnknownKeyError(format_unknown_name("edge column", column, list(self)))
        if name in self._table.columns:
            return self._table.select_cells(self._table.columns[name].values)
        positions = self._table.edges.targets if name == "target" else self._table.edges.sources
        return make_read_only(self._nodes.array[positions])

    def __contains__(self, column: Any) -> bool:
        return self._table.find_column_name(column) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(("source", "target", *self._table.columns))

    def __len__(self) -> int:
        return 2 + len(self._table.columns)

    def __repr__(self) -> str:
        return f"<EdgeData: {len(self._table.edges.sources):,} rows of {', '.join(self)}>"


def merge_edge_table(
    nodes: Nodes,
    table: EdgeTable,
    *,
    directed: bool,
    repeats: Repeats = "merge",
    is_multigraph: bool = False,
    always_store: bool = False,
) -> tuple[CSR, list[Note], EdgeTable | None]:
    """Validate ``table`` and merge its rows by ``repeats``. Return the CSR, the notes and the table to store, or None.

    A table is returned if it has a column other than a weight column named weight, if ``is_multigraph`` is set and
    parallel edges were merged, or if ``always_store`` is set.
    """
    arcs = table.edges
    if table.is_bidirectional is not None:
        weights = None if arcs.weights is None else validate_weights(arcs.weights, "row {}".format)
        arcs = replace(table, edges=arcs._replace(weights=weights)).to_arcs().edges
    csr, notes, weights, is_mirrored = merge_edges(
        nodes, arcs, directed=directed, repeats=repeats, is_multigraph=is_multigraph
    )
    has_attributes = bool(table.attribute_names) or (table.weight or "weight").lower() != "weight"
    has_parallel_edges = is_multigraph and any(note.kind == "repeats" for note in notes)
    is_table_needed = has_attributes or has_parallel_edges
    if not is_table_needed and not always_store:
        return csr, notes, None
    if weights is not None:
        weights = weights[: len(table.edges.sources)].copy()
    columns = dict(table.columns)
    if table.weight is not None and weights is not None:
        weight_column = EdgeColumn.from_values(table.weight, make_read_only(weights))
        if table.weight in columns:
            weight_column = replace(weight_column, load_printable=columns[table.weight].load_printable)
        columns[table.weight] = weight_column
    is_undirected_list = not directed and not is_multigraph
    stored_table = replace(
        table,
        edges=Edges(to_index_array(table.edges.sources), to_index_array(table.edges.targets), weights),
        columns=columns,
        is_mirrored=is_mirrored,
        may_be_mirrored=is_undirected_list and repeats in ("merge", "count"),
        repeats=repeats if repeats in REDUCERS else table.repeats,
    )
    return csr, notes, stored_table


def build_table_from_attributes(
    edges: Edges, attributes: Mapping[Any, list[Any]], weight: Any, notes: list[Note]
) -> EdgeTable:
    """Build a table from ``edges`` and their ``attributes``, in which None is a missing value.

    ``weight`` is the key of the weights, or None. A missing weight becomes 1, and is counted in ``notes``.
    """
    columns = build_edge_columns(attributes.items())
    if weight is None:
        return EdgeTable(edges, columns)
    weight_name = list(columns)[list(attributes).index(weight)]
    return EdgeTable(edges._replace(weights=fill_missing_weights(attributes[weight], notes)), columns, weight_name)
