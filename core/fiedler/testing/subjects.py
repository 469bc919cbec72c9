"""The implementation under test, the graphs and data inputs that it is run on, and the comparison of its results."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fiedler.contract.implementation import Implementation
from fiedler.contract.kinds import KINDS, Kind
from fiedler.graph.graph import Graph
from fiedler.results.embedding import Embedding
from fiedler.results.node_scores import NodeScores
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import UnsupportedError
from fiedler.session import Registry

TEST_GRAPH_NODE_COUNT = 24
_COMMUNITY_SIZE = 8
_INTERNAL_EDGE_PROBABILITY = 0.4
_EXTERNAL_EDGE_PROBABILITY = 0.1
_FEATURE_COUNT = 4
_CLASS_COUNT = 3


@dataclass(frozen=True)
class Subject:
    """An implementation under test, with the registry and the parameters that it is run with."""

    registry: Registry
    implementation: Implementation
    params: dict[str, Any]

    @property
    def kind(self) -> Kind:
        return KINDS[self.implementation.algorithm.kind]

    def run(self, graph: Graph, seed: int = 0, /, **data: Any) -> Any:
        """Return the implementation's result on ``graph``, which is first made bipartite if that is required.

        If it requires data inputs, they are synthesized. ``data`` adds inputs or overrides them.
        """
        if self._requires_bipartite:
            graph = _make_bipartite(graph)
        return self._run_with_data(graph, seed, self._make_required_inputs(graph) | data)

    def make_inputs(self, graph: Graph) -> dict[str, Any]:
        """Return a synthetic value for each supported data input that ``params`` omits, except for a model."""
        data_by_kind = _make_synthetic_data(graph)
        excluded_names = {*self.params, *self.implementation.lacks}
        return {
            name: data_by_kind[kind]
            for name, kind in self.implementation.algorithm.inputs.items()
            if kind in data_by_kind and name not in excluded_names
        }

    @cached_property
    def requires_inputs(self) -> bool:
        """Whether the implementation fails without data inputs."""
        try:
            self._run_with_data(make_test_graph(), 0, {})
        except Exception:
            return True
        return False

    @cached_property
    def _requires_bipartite(self) -> bool:
        """Whether the algorithm declares ``uses_sides`` and raises `UnsupportedError` on the default test graph."""
        if not self.implementation.algorithm.uses_sides:
            return False
        graph = make_test_graph()
        try:
            self._run_with_data(graph, 0, self._make_required_inputs(graph))
        except UnsupportedError:
            return True
        return False

    def _make_required_inputs(self, graph: Graph) -> dict[str, Any]:
        """Return all the inputs from `make_inputs` if the implementation fails without data inputs, otherwise none."""
        return self.make_inputs(graph) if self.requires_inputs else {}

    def _run_with_data(self, graph: Graph, seed: int, data: dict[str, Any]) -> Any:
        """Run the implementation through the registry with ``seed``, ``self.params`` and ``data``; the last wins.

        A positional argument that they omit is ``graph``, or is synthesized from it.
        """
        data_by_kind = _make_synthetic_data(graph)
        keywords = {"seed": seed, "backend": self.implementation.backend, **self.params, **data}
        arguments = [keywords.pop(name, data_by_kind[name]) for name in self.kind.argument_names]
        return self.registry.run(self.kind.name, self.implementation.algorithm.name, *arguments, **keywords)


def _rank_node_ids(graph: Graph) -> Array:
    """Return the rank of each node's id in sorted order."""
    return np.argsort(np.argsort(graph.nodes.array))


def _make_synthetic_data(graph: Graph) -> dict[str, Any]:
    """Return a dict from data input kind to a value for ``graph``. Values depend on node ids, not on node order."""
    ranks = _rank_node_ids(graph)
    features = np.random.default_rng(0).random((graph.n_nodes, _FEATURE_COUNT))[ranks]
    labels = _CLASS_COUNT * ranks // max(graph.n_nodes, 1)
    return {
        "features": features,
        "signal": features[:, 0].copy(),
        "labels": labels,
        "partition": labels,
        "nodes": graph.nodes[ranks < 2],
        "graph": graph,
    }


def _make_bipartite(graph: Graph) -> Graph:
    """Put alternate ids of ``graph`` in two bipartite sets, and keep only the edges between the sets."""
    side = _rank_node_ids(graph) % 2
    sources, targets, _ = graph.edges()
    return graph.filter_edges(side[sources] != side[targets], keep_nodes=True).with_node_data({"side": side})


def are_results_equal(first: Any, second: Any) -> bool:
    """Return whether two results of one kind are equal, to within rounding for scores, embeddings and arrays.

    Graphs are compared by their CSR arrays only, `NodeScores` by node id, and other results by their columns.
    """
    if isinstance(first, Graph):
        return all(map(np.array_equal, first.csr, second.csr))
    if isinstance(first, Embedding):
        if first.vectors.shape != second.vectors.shape:
            return False
        return np.allclose(first.vectors, second.vectors, rtol=1e-4, atol=1e-6)
    if isinstance(first, NodeScores):
        second = second.values[second.nodes.find(first.nodes)]
        first = first.values
    if isinstance(first, float | np.ndarray):
        return np.allclose(first, second, rtol=1e-6, atol=1e-9, equal_nan=True)
    first_columns = first.columns()
    second_columns = second.columns()
    if first_columns.keys() != second_columns.keys():
        return False
    return all(np.array_equal(first_columns[name], second_columns[name]) for name in first_columns)


def make_test_graph(
    seed: int = 0,
    make_weights: Callable[[int], Array] | None = None,
    direction_rng: "np.random.Generator | None" = None,
) -> Graph:
    """Return a random graph with three planted communities, a path through all nodes, and string ids.

    ``make_weights`` gets the edge count and returns the weights. ``direction_rng`` gives each edge a random direction.
    """
    rng = np.random.default_rng(seed)
    sources, targets = np.triu_indices(TEST_GRAPH_NODE_COUNT, 1)
    is_internal = sources // _COMMUNITY_SIZE == targets // _COMMUNITY_SIZE
    probabilities = np.where(is_internal, _INTERNAL_EDGE_PROBABILITY, _EXTERNAL_EDGE_PROBABILITY)
    is_edge = (rng.random(len(sources)) < probabilities) | (targets == sources + 1)
    endpoints = np.array([sources[is_edge], targets[is_edge]])
    edge_count = endpoints.shape[1]
    if direction_rng is not None:
        endpoints = np.where(direction_rng.random(edge_count) < 0.5, endpoints, endpoints[::-1])
    weights = None if make_weights is None else make_weights(edge_count)
    ids = np.array([f"n{node}" for node in range(TEST_GRAPH_NODE_COUNT)])
    return Graph.from_edges(
        ids[endpoints[0]], ids[endpoints[1]], weights, nodes=ids, directed=direction_rng is not None
    )
