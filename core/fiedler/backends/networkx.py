"""Convert to and from networkx's four graph classes."""

from contextlib import suppress
from itertools import chain, compress, islice
from operator import methodcaller
from typing import Any

import numpy as np

from fiedler.contract.backend import Backend
from fiedler.graph.csr import Edges
from fiedler.graph.csr_assembly import assemble_csr_with_edge_indices
from fiedler.graph.edge_table.export import export_edges
from fiedler.graph.edge_table.rows import build_table_from_attributes, merge_edge_table
from fiedler.graph.graph import Graph, make_unchecked_graph
from fiedler.graph.node_attributes import columns_to_records, records_to_columns
from fiedler.graph.nodes import Nodes
from fiedler.graph.weights import Weight, choose_weight
from fiedler.runtime.arrays import to_object_array
from fiedler.runtime.notes import Note


def from_networkx(source: Any, weight: Weight) -> Graph:
    """Convert a networkx graph. Edges pass through C iterators only; a Python loop would take three times as long."""
    nodes = Nodes.from_ids(list(source))
    directed = source.is_directed()
    source_ids, neighbor_dicts = zip(*source.adjacency(), strict=True) if len(nodes) else ((), ())
    degrees = np.fromiter(map(len, neighbor_dicts), np.int64, len(neighbor_dicts))
    sources = np.repeat(nodes.find(source_ids).astype(np.uint32), degrees)
    targets = nodes.get_known_positions(chain.from_iterable(neighbor_dicts), len(sources))
    edges = Edges(sources, targets)
    attribute_dicts = list(chain.from_iterable(map(methodcaller("values"), neighbor_dicts)))
    if source.is_multigraph():
        edges = edges.where(np.repeat(np.arange(len(sources)), list(map(len, attribute_dicts))))
        attribute_dicts = list(chain.from_iterable(map(methodcaller("values"), attribute_dicts)))
    if not directed:
        is_forward = edges.sources <= edges.targets
        edges = edges.where(is_forward)
        attribute_dicts = list(compress(attribute_dicts, is_forward.tolist()))

    names = sorted(set[Any]().union(*attribute_dicts), key=str)
    weight_name = choose_weight(weight, names) if attribute_dicts else None
    notes: list[Note] = []
    input_edges = build_table_from_attributes(
        edges, {name: list(map(methodcaller("get", name), attribute_dicts)) for name in names}, weight_name, notes
    )
    csr, merge_notes, edge_table = merge_edge_table(nodes, input_edges, directed=directed, is_multigraph=True)
    node_data = records_to_columns([data for _, data in source.nodes(data=True)])
    return make_unchecked_graph(csr, nodes, directed, node_data, merge_notes + notes, edge_table=edge_table)


def to_networkx(graph: Graph) -> Any:
    """Return ``graph`` as a networkx graph, or as a multigraph if it has repeated edges with attributes."""
    import networkx as nx

    edges, columns, _ = export_edges(graph, to_object=True)
    is_multigraph = len(edges.sources) > graph.n_edges
    if is_multigraph:
        result = nx.MultiDiGraph() if graph.directed else nx.MultiGraph()
    else:
        result = nx.DiGraph() if graph.directed else nx.Graph()
    result.add_nodes_from(graph.nodes)
    if graph.node_data:
        for (_, attributes), record in zip(
            result.nodes(data=True), columns_to_records(graph.node_data, graph.n_nodes), strict=True
        ):
            attributes.update(record)
    weights = {} if edges.weights is None else {"weight": edges.weights}
    attribute_dicts = to_object_array(columns_to_records(weights | columns, len(edges.sources)))
    if columns or not _has_writable_adjacency(type(result)):
        result.add_edges_from(zip(graph.nodes[edges.sources], graph.nodes[edges.targets], attribute_dicts, strict=True))
        return result
    orientations = [(result, edges)]
    if graph.directed:
        orientations.append((result.reverse(copy=False), edges.swap_endpoints()))
    for view, oriented_edges in orientations:  # Both adjacency entries of an edge share one attribute dict.
        csr, edge_indices = assemble_csr_with_edge_indices(graph.n_nodes, oriented_edges, directed=graph.directed)
        entries = zip(graph.nodes[csr.indices], attribute_dicts[edge_indices].tolist(), strict=True)
        for (_, neighbor_dict), degree in zip(view.adjacency(), csr.lengths().tolist(), strict=True):
            neighbor_dict.update(islice(entries, degree))
    return result


def _has_writable_adjacency(graph_class: type) -> bool:
    """Return whether writing to the dicts from ``adjacency()`` adds edges to an instance of ``graph_class``.

    That is twice as fast as ``add_edges_from``, but networkx doesn't guarantee that it works.
    """
    probe = graph_class()
    probe.add_node(0)
    with suppress(AttributeError, TypeError):
        views = [probe]
        if probe.is_directed():
            views.append(probe.reverse(copy=False))
        for view in views:
            dict(view.adjacency())[0].update({0: {}})
    return bool(probe.degree[0] == 2)


BACKEND = Backend(
    "networkx", types=["networkx.Graph"], to_fiedler=from_networkx, from_fiedler=to_networkx, requires=["networkx"]
)
