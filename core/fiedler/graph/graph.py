"""The one graph type that every input becomes."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np

from fiedler.graph.bipartite import find_declared_sides, select_side
from fiedler.graph.components import connected_pieces, renumber_by_size
from fiedler.graph.csr import CSR, NO_WEIGHTS, Edges, make_empty_csr, make_read_only_csr
from fiedler.graph.csr_assembly import assemble_csr, symmetrize_csr, transpose_csr
from fiedler.graph.csr_ops import (
    build_induced_csr,
    compute_entry_rows,
    compute_loop_weights,
    count_edges,
    filter_entries,
    rescale_weights,
)
from fiedler.graph.edge_merging import drop_zero_weight_sums, drop_zero_weights, format_edge_name
from fiedler.graph.edge_table.columns import build_edge_columns, copy_column, make_unique_name
from fiedler.graph.edge_table.derived_graphs import filter_graph, reweight_graph, split_into_layers
from fiedler.graph.edge_table.periods import Period
from fiedler.graph.edge_table.rows import EdgeData, EdgeTable, merge_edge_table
from fiedler.graph.factorize import factorize
from fiedler.graph.layers import Layers
from fiedler.graph.node_attributes import NodeAttributes, validate_node_data
from fiedler.graph.nodes import Nodes, to_id_array
from fiedler.graph.origin import UNKNOWN_ORIGIN, Origin, Recipe
from fiedler.graph.projection import project_csr
from fiedler.graph.repeats import Repeats
from fiedler.graph.state import DEFAULT_STATE, Construction, GraphState, ProjectionSource
from fiedler.graph.validation import validate_csr, validate_edge_block, validate_node_array, validate_positions
from fiedler.graph.weights import make_unread_notes
from fiedler.runtime.active_registry import RegistryProtocol, get_active_registry
from fiedler.runtime.arrays import Array, SparseArray, make_read_only
from fiedler.runtime.errors import InputError, MalformedError, UnsupportedError, format_count
from fiedler.runtime.notebook import make_preview_rows, render_html_table
from fiedler.runtime.notes import Note, make_count_notes
from fiedler.runtime.provenance import Derivation, Provenance
from fiedler.runtime.validation import validate_integer


class _Default(Enum):
    """The default of a parameter for which None is a value."""

    UNCHANGED = auto()


class Graph:
    """An immutable graph under the user's own ids. It may be directed, weighted or signed, and may have loops.

    Make one with `read`, `as_graph`, `sample` or `Graph.from_edges`.

    Attributes
    ----------
    nodes : sequence
        The ids. Every array by node is in this order.
    n_nodes, n_edges : int
    directed, weighted : bool
    csr : CSR
        The adjacency arrays, for kernels.
    history : tuple
        The `notes` as records, each with a ``kind`` and a ``count``.
    provenance : Provenance or None
        How the graph was generated, if it was.

    Examples
    --------
    >>> import fiedler as fd
    >>> g = fd.as_graph([("a", "b", 2), ("b", "c", 1), ("x", "y", 1)])
    >>> g
    <Graph: 5 nodes, 3 edges, undirected, weighted>
    >>> list(g.largest_component().nodes), g.subgraph(["a", "b"]).n_edges
    (['a', 'b', 'c'], 1)
    """

    csr: CSR
    nodes: Nodes
    directed: bool
    history: tuple[Note, ...]
    provenance: Provenance | None
    stored_edge_table: EdgeTable | None
    """The input rows, or None if they hold no more information than the CSR."""
    origin: Origin
    state: GraphState
    attributes: NodeAttributes
    """The columns behind the read-only view `node_data`."""

    def __init__(
        self,
        csr: CSR,
        nodes: Iterable[Hashable],
        directed: bool,
        node_data: Mapping[str, Collection[Any]] | None = None,
        notes: Iterable[Note | str] = (),
        provenance: Provenance | None = None,
    ) -> None:
        ids = nodes if isinstance(nodes, Nodes) else Nodes.from_ids(nodes)
        validated_csr = validate_csr(csr, ids, directed=directed)
        vars(self).update(vars(make_unchecked_graph(validated_csr, ids, directed, node_data, notes, provenance)))

    @classmethod
    def from_edges(
        cls,
        sources: Iterable[Hashable],
        targets: Iterable[Hashable],
        weights: Iterable[float] | None = None,
        *,
        nodes: Iterable[Hashable] | None = None,
        directed: bool = False,
        repeats: Repeats = "merge",
        node_data: Mapping[str, Collection[Any]] | None = None,
        edge_data: Mapping[str, Collection[Any]] | None = None,
    ) -> "Graph":
        """Build a graph from columns of ids.

        Parameters
        ----------
        sources, targets : iterable
            The endpoints of each edge.
        weights : iterable of float, optional
        nodes : iterable, optional
            Every node, in the order to keep. By default, the nodes are the endpoints, sorted.
        directed : bool, default False
        repeats : {"merge", "count", "sum", "max", "min", "mean"}, default "merge"
            How repeated edges combine. By default, unweighted ones are one edge and weighted ones add up. With
            ``"count"``, the number of unweighted ones is the weight. The others combine weights.
        node_data, edge_data : mapping, optional
            Further columns by name, with a value for each of ``nodes``, or for each edge as it is listed.

        Returns
        -------
        Graph

        Raises
        ------
        InputError
            If the columns differ in length, a weight is not finite, or an endpoint is not among ``nodes``.

        Examples
        --------
        >>> import fiedler as fd
        >>> fd.Graph.from_edges(["a", "b"], ["b", "c"], directed=True)
        <Graph: 3 nodes, 2 edges, directed, unweighted>
        """
        endpoints = [to_id_array(sources), to_id_array(targets)]
        weight_values: Any = weights if weights is None or hasattr(weights, "__array__") else list(weights)
        edge_data = edge_data or {}
        lengths = [len(column) for column in (*endpoints, weight_values, *edge_data.values()) if column is not None]
        if len(set(lengths)) > 1:
            raise MalformedError(f"sources, targets, weights and any edge_data must be equally long, not {lengths}")
        if nodes is None:
            ids, endpoints = factorize(endpoints)
        else:
            ids = Nodes.from_ids(nodes)
            endpoints = [ids.get_positions(column, "with nodes= given, the edge list") for column in endpoints]
        if node_data and nodes is None:
            raise InputError("node_data needs nodes=, which defines the order of its values")
        columns = build_edge_columns((name, copy_column(values)) for name, values in edge_data.items())
        weight_name = None if weights is None else make_unique_name("weight", columns)
        input_table = EdgeTable(Edges(endpoints[0], endpoints[1], weight_values), columns, weight_name)
        csr, notes, table = merge_edge_table(ids, input_table, directed=directed, repeats=repeats)
        origin = UNKNOWN_ORIGIN if repeats == "merge" else Origin(Recipe({"repeats": repeats}))
        return make_unchecked_graph(csr, ids, directed, node_data, notes, edge_table=table, origin=origin)

    @classmethod
    def from_blocks(cls, n_nodes: int, blocks: Sequence[Edges], *, directed: bool = False) -> "Graph":
        """Build a graph on ``0..n_nodes-1`` from a generator's ``blocks``. Repeated edges merge without a note."""
        node_count = validate_integer("n_nodes", n_nodes, 0)
        notes: list[Note] = []
        blocks = [validate_edge_block(node_count, block) for block in blocks]
        if any(block.weights is not None for block in blocks):
            blocks = [drop_zero_weights(block._replace(weights=block.weights_or_ones()), notes) for block in blocks]
        csr = assemble_csr(node_count, blocks, directed=directed)
        nodes = Nodes.range(node_count)
        return make_unchecked_graph(drop_zero_weight_sums(nodes, csr, directed, notes), nodes, directed, notes=notes)

    @property
    def notes(self) -> tuple[str, ...]:
        """Messages on what was merged or dropped when the graph was read, converted or derived."""
        return tuple(map(str, self.history))

    @property
    def n_nodes(self) -> int:
        return len(self.nodes)

    @cached_property
    def n_edges(self) -> int:
        return count_edges(self.csr, self.directed)

    @property
    def weighted(self) -> bool:
        return len(self.csr.weights) > 0

    @cached_property
    def signed(self) -> bool:
        """Whether some weight is negative."""
        return self.weighted and bool(self.csr.weights.min() < 0)

    @property
    def node_data(self) -> Mapping[str, Array]:
        """Node attributes by name, each in the order of `nodes`."""
        return MappingProxyType(self.attributes)

    @property
    def edge_data(self) -> Mapping[str, Array]:
        """The rows that the graph was built from, before merging: ``source``, ``target`` and every other column.

        Dates are ``datetime64``, and a missing number is NaN. Where there was no column but the endpoints and the
        weight, there is a row for each edge.
        """
        return EdgeData(self.edge_table, self.nodes)

    @property
    def edge_table(self) -> EdgeTable:
        """The stored edge table, or else a table with one row per edge."""
        if self.stored_edge_table:
            return self.stored_edge_table
        edges = self.edges()
        if edges.weights is None:
            return EdgeTable(edges)
        return EdgeTable(edges, build_edge_columns([("weight", make_read_only(edges.weights))]), "weight")

    def filter_edges(self, mask: Any, *, keep_nodes: bool = False) -> "Graph":
        """Keep some of the rows of `edge_data`, and the nodes of those rows.

        Parameters
        ----------
        mask : array of bool, or str
            A flag for each row, or a condition on one column with ``=``, ``!=``, ``<``, ``<=``, ``>`` or ``>=``.
            In a condition, a day or a month stands for all of it, and no value stands for a missing one.
        keep_nodes : bool, default False
            Keep every node, so that results and reports also list those that are in none of the selected rows.

        Returns
        -------
        Graph

        Examples
        --------
        >>> import fiedler as fd
        >>> g = fd.as_graph([("a", "b", {"date": "2026-02-27"}), ("b", "c", {"date": "2026-03-02"})])
        >>> g.filter_edges("date>=2026-03-01").edge_data["source"].tolist()
        ['b']
        """
        return filter_graph(self, mask, keep_nodes=keep_nodes)

    def weighted_by(self, column: str | int) -> "Graph":
        """Take the weights from another column of `edge_data`. The weights of repeated rows are summed.

        Parameters
        ----------
        column : str
            A column of numbers; or ``"count"``, which counts the rows unless a column has that name.

        Returns
        -------
        Graph

        Examples
        --------
        >>> import fiedler as fd
        >>> g = fd.as_graph([("a", "b", {"amount": 5}), ("a", "b", {"amount": 7})])
        >>> [g.weighted_by(name).edges().weights.tolist() for name in ("amount", "count")]
        [[12.0], [2.0]]
        """
        return reweight_graph(self, column)

    def layers(self, column: str | int, every: Period | None = None) -> Layers:
        """Divide the rows of `edge_data` into layers, each of which has only the nodes of its own rows.

        Parameters
        ----------
        column : str
            Each of its values gives a layer. Rows without one are left out, and counted in the notes.
        every : str, timedelta or number, optional
            A period such as ``"12h"``, ``"7d"`` or ``"1mo"``, counted from the first day's midnight, or by the calendar
            for months and years. A layer is named by its start, and a period without rows has none. The column may
            hold Unix times, or elapsed times: in the unit that its name has, and otherwise seconds. For other numbers,
            give a number.

        Returns
        -------
        Layers

        Examples
        --------
        >>> import fiedler as fd
        >>> g = fd.as_graph([(1, 2, {"on": "2026-03-01"}), (2, 3, {"on": "2026-03-07"}), (3, 4, {"on": "2026-03-09"})])
        >>> g.layers("on", every="7d")
        <Layers: 2 layers of 4 nodes, undirected: '2026-03-01', '2026-03-08'>
        """
        return split_into_layers(self, column, every)

    @property
    def adjacency(self) -> SparseArray:
        """A read-only scipy ``csr_array``; a loop's diagonal entry is its weight. ``to("scipy")`` gives a copy."""
        from scipy.sparse import csr_array

        indptr, indices, weights = self.csr
        values = weights if self.weighted else make_read_only(np.ones(len(indices)))
        matrix = csr_array((values, indices.view(np.int32), indptr.view(np.int32)), shape=(self.n_nodes,) * 2)
        matrix.has_canonical_format = True
        return matrix

    @cached_property
    def loops(self) -> Array:
        """The weight of each node's loop, or zero."""
        return make_read_only(compute_loop_weights(self.csr))

    @cached_property
    def strengths(self) -> tuple[Array, Array]:
        """Weighted out-degrees and in-degrees. Without direction both are the degree, where a loop counts twice."""
        from fiedler.graph.kernels import add_strengths

        if not self.directed and not self.weighted:
            degrees = make_read_only(self.csr.lengths() + self.loops)
            return degrees, degrees
        out_strengths = np.zeros(self.n_nodes)
        in_strengths = np.zeros(self.n_nodes if self.directed else 0)
        add_strengths(self.csr, out_strengths, in_strengths)
        if not self.directed:
            out_strengths = out_strengths + self.loops
            in_strengths = out_strengths
        return make_read_only(out_strengths), make_read_only(in_strengths)

    @cached_property
    def components(self) -> Array:
        """Each node's connected component, ignoring direction; 0 is the largest."""
        return make_read_only(renumber_by_size(connected_pieces(self.csr, undirected=not self.directed)))

    def edges(self) -> Edges:
        """Return each edge once, sorted, as positions in `nodes`."""
        weights = self.csr.weights if self.weighted else None
        arcs = Edges(compute_entry_rows(self.csr), self.csr.indices.view(np.int32), weights)
        return arcs if self.directed else arcs.where(arcs.sources <= arcs.targets)

    def undirected(self) -> "Graph":
        """Drop direction. The weights of opposite arcs are summed, and an unweighted graph stays unweighted."""
        if not self.directed:
            return self
        return self._to_undirected(weighted=self.weighted).record_derivation("undirected")

    def symmetrized(self) -> "Graph":
        """Return A + A^T: as `undirected`, except that two opposite unweighted arcs make an edge of weight 2."""
        if not self.directed:
            return self
        return self._to_undirected(weighted=True).record_derivation("symmetrized")

    @cached_property
    def cached_symmetrized(self) -> "Graph":
        """The anonymous `symmetrized` graph, cached for repeated calls that each take less time than building it."""
        return self.anonymous().symmetrized()

    def reversed(self) -> "Graph":
        """Reverse every arc."""
        if not self.directed:
            return self
        table = self.stored_edge_table and self.stored_edge_table.swap_endpoints()
        return self._replace(csr=transpose_csr(self.csr), edge_table=table, origin=self.origin.derive("reversed"))

    def unweighted(self) -> "Graph":
        """Return the same edges without their weights."""
        if not self.weighted:
            return self
        table = self.stored_edge_table and self.stored_edge_table.select_edges_in(self.csr).with_weights(None)
        graph = self._replace(csr=self.csr._replace(weights=NO_WEIGHTS), edge_table=table)
        return graph.with_weight_column(None).record_derivation("unweighted")

    def positive(self) -> "Graph":
        """Keep the edges of positive weight, and every node."""
        if not self.signed:
            return self._record_noop_derivation("positive")
        graph = self._keep_entries(self.csr.weights > 0, "edge", "of negative weight left out")
        return graph.record_derivation("positive")

    def without_loops(self) -> "Graph":
        """Remove each edge from a node to itself."""
        if not self.loops.any():
            return self._record_noop_derivation("without_loops")
        graph = self._keep_entries(compute_entry_rows(self.csr) != self.csr.indices, "loop", "left out")
        return graph.record_derivation("without_loops")

    def simple(self) -> "Graph":
        """Return the undirected, unweighted graph without loops."""
        return self.unweighted().undirected().without_loops()

    def rescaled(self) -> "Graph":
        """Return this graph, or a copy scaled by a power of two if its weights risk overflow or underflow.

        The copy has no stored edge table.
        """
        csr = rescale_weights(self.csr)
        return self if csr is self.csr else self._replace(csr=csr, edge_table=None)

    def largest_component(self) -> "Graph":
        """Return the subgraph on the largest connected component, ignoring direction."""
        if not self.components.any():
            return self._record_noop_derivation("largest_component")
        graph = self._induce_subgraph(np.flatnonzero(self.components == 0), "the largest component")
        return graph.record_derivation("largest_component")

    def subgraph(self, ids: Iterable[Hashable]) -> "Graph":
        """Return the subgraph induced by ``ids``, in this graph's node order."""
        is_selected = np.zeros(self.n_nodes, bool)
        is_selected[self.nodes.get_positions(ids, "the subgraph")] = True
        return self.take(is_selected.nonzero()[0])

    def take(self, positions: Array | Sequence[int]) -> "Graph":
        """Return the subgraph induced by ``positions``, which are strictly increasing or a boolean mask."""
        if len(positions) and isinstance(next(iter(positions)), bool | np.bool_):
            positions = np.flatnonzero(validate_node_array(self.n_nodes, np.asarray(positions), "a mask"))
        positions = validate_positions(positions, self.n_nodes, "the positions")
        if (positions[1:] <= positions[:-1]).any():
            raise MalformedError("positions must be strictly increasing; pass np.unique(positions)")
        if len(positions) == self.n_nodes:
            return self
        return self._induce_subgraph(positions, "the subgraph").record_derivation("subgraph")

    def _induce_subgraph(self, positions: Array, description: str) -> "Graph":
        """Return the subgraph induced by ``positions``, with a note that counts the dropped nodes and edges.

        ``description`` names the subgraph in that note.
        """
        csr = build_induced_csr(self.csr, positions)
        dropped_edges = format_count(self.n_edges - count_edges(csr, self.directed), "edge")
        outcome = f"and {dropped_edges} outside {description} left out"
        return self._replace(
            csr=csr,
            nodes=self.nodes.take(positions),
            node_data=self.attributes.take(positions),
            notes=[*self.history, *make_count_notes("dropped", self.n_nodes - len(positions), "node", outcome)],
            edge_table=self.stored_edge_table and self.stored_edge_table.select_nodes(positions, self.n_nodes),
        )

    def with_node_data(self, columns: Mapping[str, Collection[Any]]) -> "Graph":
        """Add or replace the attributes in ``columns``, each in the order of `nodes` or keyed by id."""
        return self._replace(node_data=self.attributes.merge(validate_node_data(columns, self.nodes)))

    def with_notes(self, notes: Iterable[Note | str]) -> "Graph":
        """Return the same graph with ``notes`` appended."""
        new_notes = _to_notes(notes)
        return self._replace(notes=[*self.history, *new_notes], state=self.state.with_merges(new_notes))

    def project(self, side: str | int, *, max_degree: int | None = 1000) -> "Graph":
        """Project a bipartite graph onto one side, linking the nodes that share a neighbour.

        Parameters
        ----------
        side : str or int
            The side to keep: the name of its column, or its value of the attribute ``side`` or ``bipartite``.
        max_degree : int or None, default 1000
            A neighbour of more nodes than this, which would link them all, is left out and counted in `notes`.

        Returns
        -------
        Graph
            A weight is the number of shared neighbours, or the sum of the products of the two weights.

        Examples
        --------
        >>> import fiedler as fd
        >>> import io
        >>> purchases = fd.read(io.StringIO("buyer,item\\nann,tea\\nbob,tea"), format="csv", bipartite=True)
        >>> list(purchases.project("buyer").nodes)
        ['ann', 'bob']
        """
        positions, ids = select_side(self.nodes, self.attributes, side)
        bipartite_csr = self.undirected().csr
        csr, notes = project_csr(bipartite_csr, positions, max_degree)
        attribute_names = [name for name in self.attributes if name not in ("side", "bipartite")]
        outcome = f"of the other side and {format_count(self.n_edges, 'edge')} replaced by the projection"
        state = self.state
        for note in make_count_notes("projection", self.n_nodes - len(positions), "node", outcome):
            notes.append(note)
            source = ProjectionSource(bipartite_csr, positions, ids, max_degree)
            state = replace(state.with_construction("projection"), projection_source=source)
        side_label = side.item() if isinstance(side, np.generic) else side
        return self._replace(
            csr=csr,
            nodes=ids,
            directed=False,
            node_data=self.attributes.select(attribute_names).take(positions),
            notes=[*self.history, *notes],
            edge_table=None,
            origin=self.origin.derive("project", side=side_label, max_degree=max_degree),
            state=state,
        )

    def anonymous(self, *, sides: bool = False) -> "Graph":
        """Return the graph on nodes ``0..n-1`` without attributes, edge table or input, as algorithms receive it.

        That may be this graph itself. If ``sides`` is set, any declared bipartite sides are kept as the node attribute
        ``side``.
        """
        is_second = find_declared_sides(self.csr, self.attributes) if sides else None
        if is_second is not None:
            return self._anonymous.with_node_data({"side": is_second})
        has_attributes = bool(self.attributes) or self.stored_edge_table is not None
        has_input_data = has_attributes or self.origin.has_input
        return self._anonymous if has_input_data or not self.nodes.is_range else self

    def without_edge_data(self) -> "Graph":
        """Return the same graph without its stored input rows, so that `edge_data` has one row per edge."""
        notes = [note for note in self.history if note.kind != "unused"]
        notes += make_unread_notes(self.stored_edge_table.attribute_names if self.stored_edge_table else ())
        return self._replace(edge_table=None, notes=notes, origin=self.origin.derive("without_edge_data"))

    def with_origin(self, origin: Origin) -> "Graph":
        """Return the same graph, with its cached properties, with ``origin`` replaced."""
        graph = Graph.__new__(Graph)
        vars(graph).update(vars(self), origin=origin)
        return graph

    def record_derivation(self, name: str, /, **arguments: Any) -> "Graph":
        """Return the same graph, with the derivation ``name`` and its ``arguments`` appended to its recipe."""
        return self.with_origin(self.origin.derive(name, **arguments))

    def _record_noop_derivation(self, name: str) -> "Graph":
        """Record a derivation that had no effect, since it may have one when the recipe is applied to another input.

        A graph that was built from arrays has no input, so it is returned as it is.
        """
        is_recorded = self.origin.recipe.derivations[-1:] == (Derivation(name=name),)
        return self.record_derivation(name) if self.origin.has_input and not is_recorded else self

    def with_weight_column(self, column: str | None) -> "Graph":
        """Return the graph with ``column`` as the weight in its column mapping and notes. The weights do not change.

        A graph without a column mapping is returned unchanged.
        """
        if self.origin.mapping is None:
            return self
        mapping = self.origin.mapping.with_weight(column)
        if self.stored_edge_table is None:
            mapping = replace(mapping, unused=())
        notes = [note for note in self.history if note.kind != "unused"] + mapping.list_notes()
        return self._replace(notes=notes, origin=replace(self.origin, mapping=mapping))

    @cached_property
    def _anonymous(self) -> "Graph":
        return make_unchecked_graph(self.csr, Nodes.range(self.n_nodes), self.directed)

    def to(self, backend: str, *, registry: RegistryProtocol | None = None) -> Any:
        """Convert to another library's graph.

        Parameters
        ----------
        backend : str
            ``networkx``, ``igraph``, ``scipy``, ``pyg``, ``anndata``, or a plugin's.
        registry : Registry, optional
            Where to look for the backend.

        Returns
        -------
        object
            That library's own type.

        Examples
        --------
        >>> import fiedler as fd
        >>> fd.sample("karate").to("networkx").number_of_edges()
        78
        """
        return get_active_registry(registry).convert(self, backend)

    def require_unsigned(self, what: str) -> None:
        """Raise `UnsupportedError` for the operation ``what``, naming an edge and the fix, if a weight is negative."""
        if self.signed:
            raise UnsupportedError(f"{what} {self.describe_negative_weights()}")

    def describe_negative_weights(self) -> str:
        """Return the end of an error message that names the most negative edge and the fix."""
        entry = int(self.csr.weights.argmin())
        source = int(np.searchsorted(self.csr.indptr, entry, side="right")) - 1
        return (
            f"can't use negative weights ({format_edge_name(self.nodes, source, self.csr.indices[entry])} has "
            f"{self.csr.weights[entry]:g}); use g.positive() (--positive) or weight=None (--unweighted)"
        )

    def _replace(
        self,
        *,
        csr: CSR | None = None,
        nodes: Nodes | None = None,
        directed: bool | None = None,
        node_data: Mapping[str, Collection[Any]] | None = None,
        notes: Iterable[Note | str] | None = None,
        provenance: Provenance | _Default | None = _Default.UNCHANGED,
        edge_table: EdgeTable | _Default | None = _Default.UNCHANGED,
        origin: Origin | None = None,
        state: GraphState | None = None,
    ) -> "Graph":
        """Return a copy with some fields replaced, without validation. It is for use within this package.

        A graph with another ``csr`` or ``directed`` is no longer the generated one, so it loses its provenance.
        """
        if provenance is _Default.UNCHANGED:
            provenance = self.provenance if csr is None and directed is None else None
        return make_unchecked_graph(
            self.csr if csr is None else csr,
            self.nodes if nodes is None else nodes,
            self.directed if directed is None else directed,
            self.attributes if node_data is None else node_data,
            self.history if notes is None else notes,
            provenance,
            self.stored_edge_table if edge_table is _Default.UNCHANGED else edge_table,
            self.origin if origin is None else origin,
            self.state if state is None else state,
        )

    def _to_undirected(self, *, weighted: bool) -> "Graph":
        """Return the graph with opposite arcs merged into edges, and a note that counts the merged pairs.

        If ``weighted``, their weights are summed and zero sums are dropped. The edge table is dropped if ``weighted``
        differs from this graph's `weighted`.
        """
        csr = symmetrize_csr(self.csr, weighted=weighted)
        pair_count = self.n_edges - count_edges(csr, directed=False)
        notes = [*self.history, *make_count_notes("folded", pair_count, "pair", "of opposite arcs made one edge each")]
        table = None
        if self.stored_edge_table and weighted == self.weighted:
            table = self.stored_edge_table.to_additive(directed=True)
        csr = drop_zero_weight_sums(self.nodes, csr, False, notes)
        state = replace(self.state, has_merged_edges=True) if pair_count else self.state
        return self._replace(csr=csr, directed=False, notes=notes, edge_table=table, state=state)

    def _keep_entries(self, entry_mask: Array, noun: str, outcome: str) -> "Graph":
        """Return the graph with only the CSR entries that ``entry_mask`` selects.

        If edges are dropped, a note of the form "<count> <noun> <outcome>" is appended, from ``noun`` and ``outcome``.
        """
        csr = filter_entries(self.csr, entry_mask)
        graph = self._replace(
            csr=csr, edge_table=self.stored_edge_table and self.stored_edge_table.select_edges_in(csr)
        )
        return graph.with_notes(make_count_notes("dropped", self.n_edges - graph.n_edges, noun, outcome))

    @property
    def kind(self) -> str:
        """The direction and weighting, such as ``directed, weighted``."""
        direction = "directed" if self.directed else "undirected"
        if self.signed:
            return f"{direction}, signed"
        return f"{direction}, {'weighted' if self.weighted else 'unweighted'}"

    @property
    def summary(self) -> str:
        return f"{format_count(self.n_nodes, 'node')}, {format_count(self.n_edges, 'edge')}, {self.kind}"

    @property
    def headline(self) -> str:
        """The `summary`, followed by the columns that the reader used."""
        return f"{self.summary}; {self.origin.mapping}" if self.origin.mapping else self.summary

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a Graph is immutable; {name!r} can't be set")

    def __deepcopy__(self, memo: object) -> "Graph":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_graph, (
            tuple(self.csr),
            self.nodes,
            self.directed,
            self.attributes,
            self.history,
            self.provenance,
            self.stored_edge_table,
            self.origin,
            self.state,
        )

    def _repr_html_(self) -> str:
        rows = make_preview_rows([("node", self.nodes.array), *self.attributes.items()])
        return render_html_table(f"Graph: {self.headline}", rows, self.notes)

    def __repr__(self) -> str:
        return f"<Graph: {'; '.join([self.headline, *self.notes])}>"


def make_unchecked_graph(
    csr: CSR,
    nodes: Nodes,
    directed: bool,
    node_data: Mapping[str, Collection[Any]] | None = None,
    notes: Iterable[Note | str] = (),
    provenance: Provenance | None = None,
    edge_table: EdgeTable | None = None,
    origin: Origin = UNKNOWN_ORIGIN,
    state: GraphState | None = None,
) -> Graph:
    """Return a `Graph` from these fields without validating ``csr``. Only ``node_data`` is validated.

    If ``state`` is None, it is the default state, with ``has_merged_edges`` derived from ``notes``.
    """
    history = _to_notes(notes)
    if state is None:
        state = DEFAULT_STATE.with_merges(history)
    graph = Graph.__new__(Graph)
    vars(graph).update(
        csr=csr,
        nodes=nodes,
        directed=bool(directed),
        history=history,
        provenance=provenance,
        stored_edge_table=edge_table,
        origin=origin,
        state=state,
        attributes=validate_node_data(node_data or {}, nodes),
    )
    return graph


def replace_graph_fields(
    graph: Graph, *, edge_table: EdgeTable | _Default | None = _Default.UNCHANGED, **changes: Any
) -> Graph:
    """Return a copy of ``graph`` with some fields replaced, without validation. See `Graph._replace`."""
    return graph._replace(edge_table=edge_table, **changes)


def replace_state(graph: Graph, **changes: Any) -> Graph:
    """Return ``graph`` with the fields ``changes`` of its `GraphState` replaced."""
    return graph._replace(state=replace(graph.state, **changes))


def record_construction(graph: Graph, construction: Construction) -> Graph:
    """Return ``graph`` with ``construction`` appended to its state."""
    return graph._replace(state=graph.state.with_construction(construction))


def replace_edges(graph: Graph, edges: Edges) -> Graph:
    """Return ``graph`` with ``edges`` in place of its own and no stored edge table. No weight may be zero."""
    return graph._replace(csr=assemble_csr(graph.n_nodes, [edges], directed=graph.directed), edge_table=None)


def replace_nodes(graph: Graph, nodes: Nodes, positions: Array) -> Graph:
    """Return ``graph`` on ``nodes``, with its node ``i`` moved to ``positions[i]``.

    The other ``nodes`` are isolated, and their attributes are None.
    """
    csr = assemble_csr(len(nodes), [graph.edges().renumbered(positions)], directed=graph.directed)
    attributes = graph.attributes.scatter(positions, len(nodes))
    table = graph.stored_edge_table and graph.stored_edge_table.renumber_nodes(positions)
    return graph._replace(csr=csr, nodes=nodes, node_data=attributes, edge_table=table)


def make_edgeless_graph(nodes: Nodes, directed: bool, notes: Iterable[Note] = ()) -> Graph:
    """Return a graph in which all ``nodes`` are isolated."""
    return make_unchecked_graph(make_empty_csr(len(nodes)), nodes, directed, notes=notes)


def _to_notes(notes: Iterable[Note | str]) -> tuple[Note, ...]:
    return tuple(note if isinstance(note, Note) else Note(note) for note in notes)


def _restore_graph(csr_arrays: tuple[Array, Array, Array], *fields: Any) -> Graph:
    """Unpickle a graph, making ``csr_arrays`` read-only again."""
    return make_unchecked_graph(make_read_only_csr(*csr_arrays), *fields)
