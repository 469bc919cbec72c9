"""The last step of every reader: build a graph from a parsed edge list and the caller's options."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fiedler.contract.format import ReadOptions
from fiedler.graph.bipartite import BipartiteNodes
from fiedler.graph.csr import Edges
from fiedler.graph.edge_merging import MIRRORED_LIST_NOTE
from fiedler.graph.edge_table.columns import build_edge_columns
from fiedler.graph.edge_table.rows import EdgeTable, merge_edge_table
from fiedler.graph.graph import Graph, make_unchecked_graph, replace_graph_fields
from fiedler.graph.node_attributes import NodeAttributes
from fiedler.graph.nodes import Nodes
from fiedler.graph.origin import ColumnMapping, Origin
from fiedler.graph.repeats import MIN_MIRRORED_FRACTION, REDUCERS, reject_partial_mirror
from fiedler.graph.weights import to_float_array
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import format_items
from fiedler.runtime.notes import Note, make_count_notes


def build_graph_from_edge_list(
    nodes: Nodes,
    edges: Edges | EdgeTable,
    options: ReadOptions,
    *,
    declared_directed: bool | None = None,
    node_data: Mapping[str, Collection[Any]] | None = None,
    notes: Iterable[Note] = (),
    mapping: ColumnMapping | None = None,
) -> Graph:
    """Build a graph of ``nodes`` from ``edges``, applying the direction and the ``repeats`` rule in ``options``.

    ``declared_directed`` is whether the file declares the graph directed, or None if it declares nothing. ``mapping``
    is recorded in the graph's origin. For `BipartiteNodes`, the attribute ``side`` replaces ``node_data``. Without a
    ``repeats`` option, raises if many, but not all, undirected edges are listed in both directions with equal weights.
    """
    repeats = options.repeats or "merge"
    directed = bool(options.directed) if declared_directed is None else declared_directed
    if repeats in REDUCERS and options.directed is False:  # Opposite arcs are then reduced as repeats, not summed.
        directed = False
    if isinstance(nodes, BipartiteNodes):
        node_data = NodeAttributes({"side": nodes.get_node_sides()})
    input_rows = edges if isinstance(edges, EdgeTable) else make_edge_table(edges)
    csr, merge_notes, stored_rows = merge_edge_table(
        nodes, input_rows, directed=directed, repeats=repeats, always_store=bool(options.edge_data)
    )
    may_be_mirrored = not directed and options.repeats is None
    if may_be_mirrored and _has_many_weighted_repeats(input_rows.edges, merge_notes):
        reject_partial_mirror(input_rows.edges._replace(weights=to_float_array(input_rows.edges.weights)))
    origin = Origin(
        mapping=mapping or ColumnMapping(weight=input_rows.weight, unused=tuple(input_rows.attribute_names))
    )
    graph = make_unchecked_graph(
        csr, nodes, directed, node_data, [*merge_notes, *notes], edge_table=stored_rows, origin=origin
    )
    return apply_direction(graph, options.directed)


def _has_many_weighted_repeats(edges: Edges, merge_notes: Sequence[Note]) -> bool:
    """Return whether ``edges`` is weighted, and ``merge_notes`` count enough repeats for it to be partly mirrored.

    A mirrored list has each edge in both directions. Returns False if the notes show that it is fully mirrored.
    """
    if edges.weights is None or MIRRORED_LIST_NOTE in merge_notes:
        return False
    repeat_count = sum(note.count for note in merge_notes if note.kind == "repeats")
    return 2 * repeat_count >= MIN_MIRRORED_FRACTION * len(edges.sources) > 0


def make_edge_table(edges: Edges, **columns: Any) -> EdgeTable:
    """Return an `EdgeTable` of ``edges`` and the attribute ``columns``, with any weights named ``weight``."""
    weight_name = None if edges.weights is None else "weight"
    return EdgeTable(edges, build_edge_columns(columns.items()), weight_name)


def apply_direction(graph: Graph, directed: bool | None) -> Graph:
    """Return ``graph`` with two arcs per edge if ``directed`` is True, or with its arcs merged if it is False.

    ``graph`` is returned unchanged if ``directed`` is None or equals ``graph.directed``.
    """
    if directed and not graph.directed:
        arc_rows = graph.stored_edge_table and graph.stored_edge_table.to_arcs()
        if arc_rows:
            arc_rows = replace(
                arc_rows, is_bidirectional=np.ones(len(arc_rows.edges.sources), bool), may_be_mirrored=False
            )
        return replace_graph_fields(graph, directed=True, edge_table=arc_rows)
    if directed is False and graph.directed:
        return graph.undirected().with_origin(graph.origin)  # The option is recorded, so this is not a derived graph.
    return graph


def resolve_mixed_directions(edges: EdgeTable, is_arc: Array, notes: list[Note]) -> tuple[EdgeTable, bool]:
    """Return ``edges`` and whether the graph is directed, given the mask ``is_arc`` of the directed edges.

    A mixed graph is directed, with two arcs for each undirected edge, and a note is appended to ``notes``.
    """
    if is_arc.all() or not is_arc.any():
        return edges, bool(is_arc.any())
    notes += make_count_notes(
        "remark", int((~is_arc).sum()), "undirected edge", "among directed ones held as two arcs each"
    )
    return replace(edges, is_bidirectional=~is_arc), True


def append_reverse_edges(edges: Edges, edges_to_reverse: Edges) -> Edges:
    """Return ``edges`` followed by the reverse of each of ``edges_to_reverse`` that is not a self-loop."""
    return concatenate_edges(
        [edges, edges_to_reverse.where(edges_to_reverse.sources != edges_to_reverse.targets).swap_endpoints()]
    )


def concatenate_edges(blocks: Sequence[Edges]) -> Edges:
    """Concatenate the edges of ``blocks``. If any block is weighted, the edges of the others have weight 1."""
    no_indices = np.zeros(0, np.uint32)
    sources = np.concatenate([no_indices, *(block.sources for block in blocks)])
    targets = np.concatenate([no_indices, *(block.targets for block in blocks)])
    if all(block.weights is None for block in blocks):
        return Edges(sources, targets)
    return Edges(sources, targets, np.concatenate([block.weights_or_ones() for block in blocks]))


def build_bipartite_graph(
    sides: BipartiteNodes, edges: Edges, options: ReadOptions, notes: Iterable[Note] = (), **columns: Any
) -> Graph:
    """Build a bipartite graph from ``edges``, whose sources index the first set of ``sides`` and targets the second."""
    first_set = next(iter(sides.sides.values()))
    edges = edges._replace(targets=edges.targets + np.int64(len(first_set)))
    return build_graph_from_edge_list(sides, make_edge_table(edges, **columns), options, notes=notes)


def note_merged_relations(names: Collection[str]) -> list[Note]:
    """Return a note that the relations ``names`` were merged into one graph, if there are several."""
    count = len(names) if len(names) > 1 else 0
    return make_count_notes("remark", count, "relation", f"merged into one graph: {format_items(names, max_count=20)}")
