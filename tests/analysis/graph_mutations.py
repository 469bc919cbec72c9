"""Random graph mutations, and checks on communities, for the tests of ``update`` and ``subdivide``."""

import networkx as nx


def make_planted_graph(seed, *, directed=False):
    """Return a NetworkX graph with 8 planted communities of 12 nodes, and node ids such as ``"n0"``."""
    graph = nx.planted_partition_graph(8, 12, 0.6, 0.015, seed=seed, directed=directed)
    return nx.relabel_nodes(type(graph)(list(graph.edges)), lambda node: f"n{node}")


def mutate_graph(graph, rng, step):
    """Return a copy of ``graph`` with random nodes and edges removed and added, and random weights changed.

    The ids of added nodes contain ``step``, so that they are unique within a series.
    """
    graph = graph.copy()

    def sample_items(items, max_count):
        items = list(items)
        order = rng.permutation(len(items))
        count = rng.integers(max_count + 1)
        return [items[index] for index in order[:count]]

    graph.remove_nodes_from(sample_items(graph, 4))
    graph.remove_edges_from(sample_items(graph.edges, 30))
    graph.add_edges_from(zip(sample_items(graph, 15), sample_items(graph, 15), strict=False))
    graph.add_edges_from((f"new{step}.{rng.integers(3)}", node) for node in sample_items(graph, 6))
    if rng.random() < 0.4:
        clique = nx.complete_graph([f"clique{step}.{index}" for index in range(5)])
        graph.add_edges_from(clique.edges)
    for edge in sample_items(graph.edges, 4):
        graph.edges[edge]["weight"] = rng.uniform(0.2, 5)
    return graph


def are_connected(graph, communities):
    """Return whether each of ``communities`` induces a weakly connected subgraph of ``graph``."""
    undirected = graph.to_undirected()
    return all(nx.is_connected(undirected.subgraph(members)) for members in communities)


def get_internal_edges(graph, members):
    """Return the set of ``(endpoints, weight)`` for the edges of ``graph`` between nodes in ``members``."""
    edges = graph.subgraph(members).edges(data="weight", default=1)
    if graph.is_directed():
        return {((source, target), weight) for source, target, weight in edges}
    return {(frozenset((source, target)), weight) for source, target, weight in edges}
