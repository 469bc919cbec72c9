"""The null model of a significance test: a generator, and how its samples are made comparable with a graph."""

from typing import Any, NamedTuple

import numpy as np

from fiedler.contract.algorithms import Algorithm, Generator
from fiedler.graph.bipartite_detection import two_sides
from fiedler.graph.csr import Edges, make_read_only_csr
from fiedler.graph.graph import Graph, make_unchecked_graph
from fiedler.graph.nodes import Nodes
from fiedler.graph.state import NeighborSource
from fiedler.runtime.arrays import Array
from fiedler.runtime.blas import serial_blas
from fiedler.runtime.errors import UnsupportedError
from fiedler.runtime.limits import require_memory
from fiedler.runtime.seeds import block_rng
from fiedler.session import Registry

_BYTES_PER_FITTED_VALUE = 48


class NullModel(NamedTuple):
    """A generator with its input: the tested graph, or the bipartite graph that it was projected from."""

    generator: Generator
    graph: Graph
    projection: Graph | None
    """The tested graph, if that is a projection of ``graph``."""
    draws_rows: bool = False
    """Whether the generator samples rows of numbers, and links each to its nearest neighbours."""

    @classmethod
    def from_argument(cls, null: Any, graph: Graph, registry: Registry) -> "NullModel":
        """Resolve the ``null`` argument of `significance`. None selects the model that suits how ``graph`` was made."""
        neighbors = graph.state.neighbor_source
        row_generator = None if neighbors is None else _fit_row_generator(null, neighbors, graph, registry)
        if row_generator is not None:
            return cls(row_generator, graph.anonymous(), None, draws_rows=True)
        generator = _resolve_graph_generator(null, registry)
        if null is None and "neighbors" in graph.state.constructions:
            raise UnsupportedError(
                "any neighbour graph scores above its rewirings, even one of noise; for a valid test, link its "
                f'rows with fd.knn_graph, or if it is not a neighbour graph, pass null="{generator.name}"'
            )
        bipartite_graph = _restore_bipartite_graph(graph) if "sides" in generator.null_preserves else None
        if bipartite_graph is not None:
            return cls(generator, bipartite_graph, graph.anonymous())
        if null is None and "projection" in graph.state.constructions:
            raise UnsupportedError(
                "any projection scores above its rewirings, even one of random edges, and "
                "this one's bipartite graph is not "
                f'available; test the graph that project (--project) makes from that, or pass null="{generator.name}"'
            )
        return cls(generator, graph.anonymous(sides=True), None)

    @property
    def description(self) -> str:
        """A plural noun phrase for the sampled graphs."""
        samples = self.generator.null_description or f"graphs from {self.generator.name}"
        if self.projection is not None:
            samples = f"projections of {samples} of the two-sided graph"
        invariants = self._list_invariants()
        if not invariants:
            return samples
        return f"{samples} that keep {_join_with_and(invariants)}"

    def _list_invariants(self) -> list[str]:
        """Return a phrase for each property that the generator preserves and the graph has."""
        graph = self.graph
        preserved = self.generator.null_preserves
        invariants = []
        if "degrees" in preserved:
            has_signed_degrees = graph.signed and "signs" in preserved
            invariants.append("every positive and negative degree" if has_signed_degrees else "every degree")
        if "reciprocity" in preserved and graph.undirected().n_edges < graph.n_edges:
            invariants.append("the two-way links")
        should_list_sides = "sides" in preserved and self.projection is None
        if should_list_sides and two_sides(graph) is not None:
            invariants.append("the two sides")
        if "strengths" in preserved and graph.weighted:
            invariants.append("about each node's weights")
        return invariants

    def sample_graph(self, registry: Registry, seed: int) -> Graph:
        """Return a random graph that is comparable with the tested one."""
        graph_inputs = [name for name, kind in self.generator.inputs.items() if kind == "graph"]
        data: dict[str, Any] = dict.fromkeys(graph_inputs[:1], self.graph)
        sample: Graph = registry.run("generator", self.generator, seed=seed, **data)
        if self.draws_rows:
            return sample if self.graph.weighted else sample.unweighted()
        if sample.n_nodes != self.graph.n_nodes:
            raise UnsupportedError(
                f"a null model keeps the {self.graph.n_nodes:,} nodes, "
                f"but {self.generator.name} gave {sample.n_nodes:,}"
            )
        if self.projection is not None:
            sample = sample.project(0, max_degree=None).anonymous()
            return sample if self.projection.weighted else sample.unweighted()
        return _restore_weights_and_loops(sample, self.graph, seed)


def _join_with_and(phrases: list[str]) -> str:
    *leading_phrases, last_phrase = phrases
    if not leading_phrases:
        return last_phrase
    return f"{', '.join(leading_phrases)} and {last_phrase}"


def _find_generator_class(null: Any, registry: Registry, input_kind: str) -> type[Generator]:
    """Return the class of the generator ``null``, or if that is None, of the default null model for ``input_kind``."""
    generator_class: type[Algorithm] | None
    if null:
        generator_class = registry.catalog.get_algorithm("generator", getattr(null, "name", null))
    else:
        generator_class = registry.catalog.find_capable_algorithm(
            Generator, lambda candidate: candidate.default_null_for == input_kind
        )
    if generator_class is None:
        raise UnsupportedError(f"no enabled generator declares default_null_for={input_kind!r}; pass null= (--null)")
    assert issubclass(generator_class, Generator)
    return generator_class


def _resolve_graph_generator(null: Any, registry: Registry) -> Generator:
    """Return the parameters of the generator ``null``, which must take a graph as input."""
    generator_class = _find_generator_class(null, registry, "graph")
    if "graph" not in generator_class.inputs.values():
        generators = registry.algorithms("generator")
        candidates = [name for name, candidate in generators.items() if "graph" in candidate.inputs.values()]
        raise UnsupportedError(
            f"{generator_class.name} takes no graph, so it can be a null model only for a graph from knn_graph "
            f"(--knn); use {' or '.join(candidates)}"
        )
    generator, _ = registry.parameters("generator", null or generator_class, {})
    assert isinstance(generator, Generator)
    return generator


def _restore_weights_and_loops(sample: Graph, graph: Graph, seed: int) -> Graph:
    """Return a graph with the edges of ``sample``, and the weights and self-loops of ``graph`` if it has none."""
    original_edges = graph.edges()
    is_missing_loop = (original_edges.sources == original_edges.targets) & (not sample.loops.any())
    loops = original_edges.where(is_missing_loop)
    if len(loops.sources):
        graph = graph.without_loops()
    edges = sample.edges()
    if graph.weighted and not sample.weighted:
        edges = edges._replace(weights=_assign_weights(graph, edges, block_rng(seed, 0, 0)))
    elif not len(loops.sources):
        return sample
    return Graph.from_blocks(graph.n_nodes, [edges, loops], directed=sample.directed)


def _assign_weights(graph: Graph, sampled_edges: Edges, rng: "np.random.Generator") -> Array:
    """Return the weights of ``graph`` for ``sampled_edges``, matched by rank in the product of endpoint degrees."""
    out_degrees, in_degrees = graph.unweighted().strengths
    original_edges = graph.edges()
    sampled_count = len(sampled_edges.sources)

    def sort_by_degree_product(edges: Edges) -> Array:
        tie_breakers = rng.random(len(edges.sources))
        return np.lexsort((tie_breakers, out_degrees[edges.sources] * in_degrees[edges.targets]))

    midpoint_ranks = np.arange(1, 2 * sampled_count, 2) * graph.n_edges // max(2 * sampled_count, 1)
    original_order = sort_by_degree_product(original_edges)
    sampled_order = sort_by_degree_product(sampled_edges)
    weights = np.empty(sampled_count)
    weights[sampled_order] = original_edges.weights_or_ones()[original_order[midpoint_ranks]]
    return weights


def _restore_bipartite_graph(graph: Graph) -> Graph | None:
    """Return the bipartite graph whose projection is ``graph``, or None if there is no such record.

    Its nodes are those of ``graph``, followed by the other bipartite set without the hubs that were left out.
    """
    source = graph.state.projection_source
    if source is None:
        return None
    node_indices = source.ids.find(graph.nodes)
    if (node_indices < 0).any():
        return None
    degrees = source.csr.lengths()
    non_hubs = np.flatnonzero(degrees <= (source.max_degree or np.inf))
    other_nodes = np.setdiff1d(non_hubs, source.side_positions)
    original_graph = make_unchecked_graph(make_read_only_csr(*source.csr), Nodes.range(len(degrees)), False)
    incidence = original_graph.adjacency[source.side_positions[node_indices]][:, other_nodes].tocoo()
    node_count = graph.n_nodes + len(other_nodes)
    bipartite_graph = Graph.from_edges(
        incidence.row,
        graph.n_nodes + incidence.col,
        incidence.data if original_graph.weighted else None,
        nodes=range(node_count),
        node_data={"side": np.arange(node_count) >= graph.n_nodes},
    )
    if not len(other_nodes) or bipartite_graph.project(0, max_degree=None).n_edges != graph.n_edges:
        return None
    return bipartite_graph


def _fit_row_generator(null: Any, neighbors: NeighborSource, graph: Graph, registry: Registry) -> Generator | None:
    """Fit the generator ``null`` to the rows of the nodes of ``graph``. Return None if it doesn't sample rows."""
    if isinstance(null, Algorithm):
        return None
    generator_class = _find_generator_class(null, registry, "rows")
    if "graph" in generator_class.inputs.values():
        return None
    row_indices = neighbors.ids.find(graph.nodes)
    rows = neighbors.rows[row_indices[row_indices >= 0]]
    required_bytes = _BYTES_PER_FITTED_VALUE * rows.shape[0] * rows.shape[1]
    require_memory(required_bytes, "the null model of these rows", "pass as null= a generator that takes a graph")
    dense_rows = rows if isinstance(rows, np.ndarray) else rows.toarray()
    with serial_blas():
        return generator_class.fit_rows(dense_rows, neighbors.k, neighbors.metric)
