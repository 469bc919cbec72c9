from collections import Counter
from itertools import combinations, permutations, product

import networkx as nx
import numpy as np
import pytest
from scipy import stats

import fiedler as fd
from tests.support import make_random_graph


def has_degrees(graph, degrees, in_degrees):
    return np.array_equal(graph.strengths, [degrees, in_degrees or degrees])


def count_simple_graphs(degrees, in_degrees):
    """Count the simple graphs with these degrees by enumeration."""
    nodes = range(len(degrees))
    directed = in_degrees is not None
    if directed:
        edge_lists = combinations(permutations(nodes, 2), sum(degrees))
    else:
        edge_lists = combinations(combinations(nodes, 2), sum(degrees) // 2)
    graphs = (fd.Graph.from_edges(*zip(*edges, strict=True), nodes=nodes, directed=directed) for edges in edge_lists)
    return len([graph for graph in graphs if has_degrees(graph, degrees, in_degrees)])


def can_realize_degrees(degrees, in_degrees=None):
    try:
        graph = fd.generate("configuration", degrees=degrees, in_degrees=in_degrees, swaps=0)
    except fd.ParameterError:
        return False
    return has_degrees(graph, degrees, in_degrees)


@pytest.mark.parametrize("directed", [False, True])
def test_configuration_preserves_degrees_and_randomizes_edges(directed):
    graph = make_random_graph(0, 500, 4000, directed=directed, weighted=True)
    for rewired in (fd.generate("configuration", graph=graph), fd.generate(fd.fit(graph, "configuration"))):
        assert np.array_equal(rewired.strengths, graph.unweighted().strengths)
        assert not rewired.loops.any()
        assert (rewired.adjacency * graph.adjacency).nnz < 0.06 * graph.adjacency.nnz


@pytest.mark.parametrize(
    ("degrees", "in_degrees"), [([2, 2, 2, 1, 1], None), ([1, 1, 1], [1, 1, 1]), ([2, 1, 1, 1], [1, 1, 2, 1])]
)
def test_configuration_is_uniform_over_simple_graphs(degrees, in_degrees):
    graphs = (fd.generate("configuration", degrees=degrees, in_degrees=in_degrees, seed=seed) for seed in range(800))
    counts = Counter(graph.csr.indices.tobytes() for graph in graphs)
    assert len(counts) == count_simple_graphs(degrees, in_degrees)
    assert stats.chisquare(list(counts.values())).pvalue > 0.001


def test_configuration_accepts_exactly_the_graphical_sequences():
    for degrees in product(range(5), repeat=4):
        assert can_realize_degrees(degrees) == nx.is_graphical(degrees)


def test_configuration_accepts_exactly_the_digraphical_sequences():
    rng = np.random.default_rng(0)
    for _ in range(600):
        out_degrees = rng.integers(6, size=6).tolist()
        in_degrees = rng.permutation(out_degrees).tolist()
        assert can_realize_degrees(out_degrees, in_degrees) == nx.is_digraphical(in_degrees, out_degrees)
