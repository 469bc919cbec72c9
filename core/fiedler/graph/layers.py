"""Multilayer graphs, and their flattening into the single graph that an algorithm gets."""

import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fiedler.graph.csr import Edges, make_empty_csr
from fiedler.graph.csr_assembly import assemble_csr
from fiedler.graph.edge_merging import drop_zero_weight_sums
from fiedler.graph.edge_table.rows import EdgeTable
from fiedler.graph.factorize import factorize, unify_id_types
from fiedler.graph.node_attributes import NodeAttributes
from fiedler.graph.nodes import Nodes
from fiedler.graph.origin import Origin
from fiedler.graph.state import combine_states
from fiedler.graph.weights import AUTO, Weight
from fiedler.runtime.active_registry import get_active_registry
from fiedler.runtime.arrays import Array, make_read_only, split_by_lengths
from fiedler.runtime.errors import (
    InputError,
    ParameterError,
    UnknownKeyError,
    format_count,
    format_items,
    format_unknown_name,
)
from fiedler.runtime.notes import Note

if TYPE_CHECKING:
    from fiedler.graph.graph import Graph


class Layering(NamedTuple):
    """The layers of the graph that an algorithm was given, which holds the edges of them all.

    Node ``i`` of ``graphs[layer]`` is that graph's node ``positions[layer][i]``. With coupling, no two layers share a
    node, and the graph also has the ``links`` from each node to itself in the next layer.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.Layers({"mail": [("a", "b")], "calls": [("b", "c")]}).flattened()[1].positions
    [array([0, 1]), array([1, 2])]
    """

    graphs: list["Graph"]
    positions: list[Array]
    links: Edges | None = None


class Layers(Mapping[Any, "Graph"]):
    """An ordered mapping of names to graphs on shared ids, such as edge types or periods. A layer may lack nodes.

    `Graph.layers` builds one from an edge column. `detect` and `modularity` accept it.

    Parameters
    ----------
    graphs : mapping
        For each layer's name, anything that `as_graph` takes. All must be directed, or none.
    weight : str, int or None, optional
        The attribute or column that holds the weights, or None to ignore them. A higher weight is a stronger tie. The
        default, `AUTO`, takes the one called ``weight``, if there is one.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.Layers({"mail": [("a", "b")], "calls": [("b", "c"), ("c", "d")]})
    <Layers: 2 layers of 4 nodes, undirected: 'mail', 'calls'>
    """

    _union_table: EdgeTable | None = None

    def __init__(self, graphs: Mapping[Hashable, Any], *, weight: Weight = AUTO) -> None:
        if not isinstance(graphs, Mapping) or not graphs:
            raise InputError(f"Layers needs a dict from each layer's name to its graph, not {graphs!r:.60}")
        self._graphs: dict[Any, Graph] = {
            name: get_active_registry().as_graph(layer, weight=weight) for name, layer in graphs.items()
        }
        if len({graph.directed for graph in self.values()}) > 1:
            names = format_items(name for name, graph in self.items() if graph.directed)
            raise InputError(f"only some layers are directed ({names}); use undirected() on those, or directed=True")
        nodes, self.positions = _merge_nodes([graph.nodes for graph in self.values()])
        """For each layer, the positions of its nodes in `nodes`."""
        self._parent = _build_parent_graph(nodes, self)

    @classmethod
    def from_parent(
        cls, parent: "Graph", graphs: dict[Any, "Graph"], positions: list[Array], union_table: EdgeTable | None = None
    ) -> "Layers":
        """Return `Layers` of ``graphs``, without validation, that have the nodes, attributes and notes of ``parent``.

        ``positions`` has each layer's node positions in ``parent``. ``union_table`` becomes the edge table of `union`.
        """
        layers = cls.__new__(cls)
        layers._graphs = graphs
        layers.positions = positions
        layers._parent = parent
        layers._union_table = union_table
        return layers

    @property
    def nodes(self) -> Nodes:
        """The nodes of all layers."""
        return self._parent.nodes

    @property
    def notes(self) -> tuple[str, ...]:
        return self._parent.notes

    def with_weight(self, weight: Weight) -> "Layers":
        """Return the layers reweighted by the column ``weight``, or unweighted if it is None.

        `AUTO` returns ``self``. Otherwise the result's recipe records ``weight``, and its `union` has no edge table.
        """
        if weight is AUTO:
            return self
        graphs = {name: get_active_registry().as_graph(graph, weight=weight) for name, graph in self.items()}
        # Weighting the layers is equivalent to weighting the graph before splitting it.
        recipe = self._parent.origin.recipe
        reweighted_recipe = replace(recipe, options={**recipe.options, "weight": weight})
        parent = self._parent.with_origin(replace(self._parent.origin, recipe=reweighted_recipe))
        return Layers.from_parent(parent, graphs, self.positions)

    @cached_property
    def union(self) -> "Graph":
        """One graph with the layers' weights summed, in which an unweighted edge counts as 1."""
        graph = self._sum_layers(self.nodes, self._parent.attributes, self.positions, [])
        return graph._replace(edge_table=self._union_table)

    def flattened(self, coupling: float | None = None) -> tuple["Graph", Layering]:
        """Return a single graph with the edges of all layers, and the `Layering` that locates each layer in it.

        If ``coupling`` is None, the graph is the `union`. Otherwise it has one node per node and layer, in layer order,
        and edges of weight ``coupling`` join a node's copies in consecutive layers. Raise `ParameterError` unless
        ``coupling`` is None or a finite, non-negative number.
        """
        graphs = [graph.anonymous() for graph in self.values()]
        if coupling is None:
            return self.union, Layering(graphs, self.positions)
        is_number = isinstance(coupling, Real) and not isinstance(coupling, bool)
        if not is_number or not 0 <= coupling < math.inf:
            raise ParameterError(f"coupling={coupling!r} should be a finite number, 0 or more")
        # A state node is one physical node in one layer.
        physical_nodes = np.concatenate(self.positions)
        state_nodes = split_by_lengths(np.arange(len(physical_nodes)), np.array(list(map(len, self.positions))))
        links = self._build_interlayer_edges(state_nodes, coupling)
        node_data = self._parent.attributes.take(physical_nodes)
        graph = self._sum_layers(Nodes.range(len(physical_nodes)), node_data, state_nodes, [links])
        return graph, Layering(graphs, state_nodes, links)

    def _build_interlayer_edges(self, state_nodes: list[Array], coupling: float) -> Edges:
        """Return the edges of weight ``coupling`` that join the copies of each node in consecutive layers.

        ``state_nodes`` has each layer's node positions in the flattened graph. Directed layers get both arcs, and a
        ``coupling`` of 0 gives no edges.
        """
        pairs = [np.zeros((2, 0), np.int64)]
        if coupling:
            state_node_by_position = np.full(len(self.nodes), -1)
            for layer in range(1, len(self)):
                state_node_by_position[self.positions[layer - 1]] = state_nodes[layer - 1]
                predecessors = state_node_by_position[self.positions[layer]]
                pairs.append(np.stack([predecessors, state_nodes[layer]])[:, predecessors >= 0])
                state_node_by_position[self.positions[layer - 1]] = -1
        endpoints = np.hstack(pairs)
        if self._parent.directed:
            endpoints = np.hstack([endpoints, endpoints[::-1]])
        return Edges(endpoints[0], endpoints[1], np.full(endpoints.shape[1], float(coupling)))

    def _sum_layers(
        self, nodes: Nodes, node_data: NodeAttributes, positions: list[Array], extra_blocks: list[Edges]
    ) -> "Graph":
        """Return the graph on ``nodes`` that sums ``extra_blocks`` and each layer's edges at its ``positions``."""
        blocks = []
        for graph, layer_positions in zip(self.values(), positions, strict=True):
            block = graph.edges().renumbered(layer_positions)
            blocks.append(block._replace(weights=block.weights_or_ones()))
        edges = Edges(*map(np.concatenate, zip(*blocks, *extra_blocks, strict=True)))
        directed = self._parent.directed
        notes = list(self._parent.history)
        csr = drop_zero_weight_sums(nodes, assemble_csr(len(nodes), [edges], directed=directed), directed, notes)
        return self._parent._replace(csr=csr, nodes=nodes, node_data=node_data, notes=notes, edge_table=None)

    def __getitem__(self, name: Any) -> "Graph":
        if name not in self._graphs:
            raise UnknownKeyError(format_unknown_name("layer", name, self._graphs))
        return self._graphs[name]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._graphs)

    def __len__(self) -> int:
        return len(self._graphs)

    def __repr__(self) -> str:
        size = f"{format_count(len(self), 'layer')} of {format_count(len(self.nodes), 'node')}"
        return f"<Layers: {size}, {self._parent.kind.partition(',')[0]}: {format_items(self)}>"


def _merge_nodes(nodes_by_layer: list[Nodes]) -> tuple[Nodes, list[Array]]:
    """Return the union of ``nodes_by_layer``, and each layer's positions in it. Identical layers keep their order."""
    first_nodes = nodes_by_layer[0]
    if all(nodes == first_nodes for nodes in nodes_by_layer):
        return first_nodes, [make_read_only(np.arange(len(first_nodes)))] * len(nodes_by_layer)
    all_nodes, positions_by_layer = factorize(unify_id_types([nodes.array for nodes in nodes_by_layer]))
    return all_nodes, [make_read_only(positions.astype(np.int64)) for positions in positions_by_layer]


def _build_parent_graph(nodes: Nodes, layers: Layers) -> "Graph":
    """Return an edgeless graph on ``nodes`` with the notes and node attributes of ``layers``.

    An attribute takes its value from the last layer that has one for the node.
    """
    columns: dict[str, Array] = {}
    for graph, positions in zip(layers.values(), layers.positions, strict=True):
        for name, values in graph.node_data.items():
            present_rows = np.flatnonzero([value is not None for value in values.tolist()])
            column = columns.setdefault(name, np.full(len(nodes), None))
            column[positions[present_rows]] = values[present_rows]
    notes = [
        Note(f"{name}: {note.sentence}", note.kind, note.count, note.examples)
        for name, graph in layers.items()
        for note in graph.history
    ]
    input_paths = frozenset[Path]().union(*(graph.origin.input_paths for graph in layers.values()))
    first_layer = next(iter(layers.values()))
    return first_layer._replace(
        csr=make_empty_csr(len(nodes)),
        nodes=nodes,
        node_data=columns,
        notes=notes,
        edge_table=None,
        origin=Origin(input_paths=input_paths),
        state=combine_states([graph.state for graph in layers.values()]),
    )
