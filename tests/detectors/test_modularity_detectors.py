"""Properties of every detector that maximises modularity, on each backend."""

import math

import numpy as np
import pytest

import fiedler as fd
from tests.support import (
    CLIQUE_COMMUNITIES,
    TRIANGLE_COMMUNITIES,
    has_same_communities,
    make_bridged_triangles,
    make_edgeless_graph,
    make_planted_partition,
    run_python,
)

IMPLEMENTATIONS = [
    ("leiden", "native"),
    ("leiden", "igraph"),
    ("louvain", "native"),
    ("louvain", "igraph"),
    ("louvain", "networkx"),
    ("spectral", "native"),
    ("girvan_newman", "native"),
    ("girvan_newman", "igraph"),
    ("girvan_newman", "networkx"),
]
parametrize_implementations = pytest.mark.parametrize(("method", "backend"), IMPLEMENTATIONS)


@parametrize_implementations
def test_detect_finds_three_cliques(method, backend):
    partition = fd.detect(fd.sample("three_cliques"), method, backend=backend)
    assert has_same_communities(partition.communities, CLIQUE_COMMUNITIES)
    assert partition.modularity == pytest.approx(11 / 21)


@parametrize_implementations
@pytest.mark.parametrize("n_nodes", [0, 1, 3])
def test_detect_returns_singletons_without_edges(method, backend, n_nodes):
    partition = fd.detect(make_edgeless_graph(n_nodes), method, backend=backend)
    assert partition.communities == [{node} for node in range(n_nodes)]
    assert math.isnan(partition.modularity)


@parametrize_implementations
@pytest.mark.parametrize("scale", [1e-300, 1e-7, 1e300, np.int8(100)])
def test_detect_is_invariant_to_weight_scale(method, backend, scale):
    partition = fd.detect(make_bridged_triangles(scale=scale), method, backend=backend)
    assert partition.communities == TRIANGLE_COMMUNITIES
    assert partition.modularity == pytest.approx(5 / 14)


@parametrize_implementations
def test_detect_groups_endpoints_of_heavy_bridge(method, backend):
    partition = fd.detect(make_bridged_triangles(10), method, backend=backend)
    assert has_same_communities(partition.communities, [{0, 1}, {2, 3}, {4, 5}])
    assert partition.modularity == pytest.approx(5 / 32)


@parametrize_implementations
def test_detect_rejects_negative_weight(method, backend):
    if (method, backend) == ("leiden", "native"):
        backend = "igraph"  # The native backend supports negative weights.
    with pytest.raises(fd.UnsupportedError, match=r"edge 2 - 3 has -2.*g\.positive\(\)"):
        fd.detect(make_bridged_triangles(-2), method, backend=backend)


@pytest.mark.parametrize(
    ("method", "params"), [("leiden", {}), ("spectral", {"k": 8}), ("spectral", {"k": 3, "laplacian": "normalized"})]
)
def test_detect_is_independent_of_thread_count(method, params):
    graph, _ = make_planted_partition(8, 5000, internal_degree=8, noise_degree=4)
    runs = [fd.Registry(fd.Config(threads=threads)).detect(graph, method, **params).labels for threads in (1, 3)]
    assert np.array_equal(*runs)


def test_detect_is_independent_of_hash_seed_and_row_order():
    code = """
        import fiedler as fd, networkx as nx
        rows = list({(f"n{u}", f"n{v}") for u, v in nx.gnm_random_graph(40, 70, seed=1).edges})
        print([fd.detect(rows, method, backend=backend).labels.tolist() for method, backend in %r])
    """
    assert len({run_python(code % IMPLEMENTATIONS, env={"PYTHONHASHSEED": seed}) for seed in (1, 2)}) == 1
