import math
from collections import Counter
from itertools import combinations

import igraph
import networkx as nx
import numpy as np
import pytest

import fiedler as fd
from fiedler.measures.clustering.kernels import orient_edges
from fiedler.measures.paths import distances
from tests.support import make_bridged_triangles, make_edgeless_graph, make_random_graph, read_real_graph

TRIANGLE = [(0, 1), (1, 2), (0, 2)]


@pytest.mark.parametrize(("n_nodes", "n_edges"), [(30, 120), (3000, 200_000)])
def test_clustering_matches_igraph_on_simple_graph(n_nodes, n_edges):
    graph = make_random_graph(0, n_nodes, n_edges, directed=True, weighted=True, loops=True)
    reference = graph.simple().to("igraph")
    clustering = fd.clustering(graph)
    assert clustering.values == pytest.approx(reference.transitivity_local_undirected(mode="zero"))
    assert clustering.transitivity == pytest.approx(reference.transitivity_undirected())


@pytest.mark.parametrize("convert", [list, nx.Graph, igraph.Graph])
def test_clustering_is_independent_of_input_library(convert):
    assert fd.clustering(convert([*TRIANGLE, (0, 0)])).transitivity == 1
    pendant = fd.clustering(convert([*TRIANGLE, (2, 3)]))
    assert (pendant.mean, pendant.transitivity) == pytest.approx((7 / 12, 3 / 5))


@pytest.mark.parametrize("center", [0, 25_000, 50_000])
def test_clustering_takes_linear_work_around_hub(center):
    leaves = np.delete(np.arange(50_001), center)
    hub = fd.Graph.from_edges([center] * 50_000 + [1], [*leaves, 2])
    starts = hub.csr.indptr
    stops = np.empty(hub.n_nodes, np.uint32)
    heads = np.empty_like(hub.csr.indices)
    orient_edges(hub.csr, hub.csr.lengths(), heads, stops, 0, hub.n_nodes)
    lengths = (stops - starts[:-1]).astype(int)
    steps = sum(lengths[heads[start:stop]].sum() for start, stop in zip(starts, stops, strict=False))
    assert (lengths.sum(), steps) == (hub.n_edges, 1)
    assert fd.clustering(hub).transitivity == pytest.approx(3 / 1_249_975_002, rel=1e-12, abs=0)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(("n_nodes", "n_edges"), [(5, 3), (200, 150), (700, 3000)])
def test_path_lengths_match_networkx(n_nodes, n_edges, directed):
    graph = make_random_graph(1, n_nodes, n_edges, directed=directed, weighted=True, loops=True)
    lengths = [d for _, row in nx.all_pairs_shortest_path_length(graph.to("networkx")) for d in row.values() if d]
    paths = fd.path_lengths(graph)
    assert Counter(dict(enumerate(paths.histogram * (1 if directed else 2)))) == Counter(lengths)
    assert (paths.mean, paths.diameter, paths.exact) == (pytest.approx(np.mean(lengths)), max(lengths), True)


def test_path_lengths_of_long_path_match_closed_form():
    paths = fd.path_lengths(nx.path_graph(3000))
    assert (paths.mean, paths.diameter, paths.all_reachable) == (pytest.approx(3001 / 3), 2999, True)


def test_path_lengths_report_unreachable_pairs():
    paths = fd.path_lengths([(0, 1), (1, 2), (3, 4)])
    assert (paths.mean, paths.diameter, paths.reachable_share) == (1.25, 2, pytest.approx(0.4))
    assert paths.effective_diameter == pytest.approx(1 + (0.9 - 0.75) / 0.25)
    assert "over reachable pairs" in repr(paths)


def test_path_lengths_standard_error_is_calibrated():
    graph = fd.generate("barabasi_albert", n=3000, m=2, seed=0)
    exact = fd.path_lengths(graph).mean
    estimates = [fd.path_lengths(graph, samples=200, seed=seed) for seed in range(60)]
    z_scores = [(estimate.mean - exact) / estimate.error for estimate in estimates]
    assert 0.7 < np.std(z_scores) < 1.6
    assert abs(np.mean(z_scores)) < 0.5


def test_describe_flags_estimated_path_lengths(monkeypatch):
    monkeypatch.setattr(distances, "_MAX_WORK_FOR_EXACT_COUNT", 1e4)
    graph = make_random_graph(0, 3000, 9000)
    description = fd.describe(graph)
    assert not description.paths_exact
    assert description.mean_path_length == pytest.approx(
        fd.path_lengths(graph).mean, abs=4 * description.path_length_error
    )
    assert "(estimate)" in repr(description)


@pytest.mark.parametrize("directed", [False, True])
def test_describe_matches_networkx(directed):
    graph = make_random_graph(2, 80, 130, directed=directed)
    reference = graph.to("networkx")
    description = fd.describe(graph)
    components = list(nx.connected_components(reference.to_undirected()))
    assert (description.n_components, description.giant_share) == (len(components), max(map(len, components)) / 80)
    assert description.density == pytest.approx(nx.density(reference))
    assert description.assortativity == pytest.approx(nx.degree_assortativity_coefficient(reference))
    assert description.degree_distribution * 80 == pytest.approx(nx.degree_histogram(reference))
    assert description.algebraic_connectivity == 0
    assert description.giant_algebraic_connectivity > 0


@pytest.mark.parametrize("n_nodes", [9, 17])
def test_describe_bounds_expansion_and_is_exact_on_tiny_graph(n_nodes):
    graph = make_random_graph(1, n_nodes, 4 * n_nodes, weighted=True)
    matrix = fd.laplacian(graph).toarray()
    description = fd.describe(graph)
    expansion = min(
        matrix[np.ix_(subset, subset)].sum() / size
        for size in range(1, n_nodes // 2 + 1)
        for subset in combinations(range(n_nodes), size)
    )
    assert description.algebraic_connectivity == pytest.approx(np.linalg.eigvalsh(matrix)[1])
    assert description.expansion_lower - 1e-9 <= expansion <= description.expansion_upper + 1e-9
    assert (description.expansion_lower == description.expansion_upper) == (n_nodes == 9)


@pytest.mark.parametrize(
    "graph", [make_edgeless_graph(0), make_edgeless_graph(1), make_edgeless_graph(3), make_bridged_triangles(-1)]
)
def test_describe_returns_nan_for_undefined_statistics(graph):
    description = fd.describe(graph)
    assert math.isnan(description.algebraic_connectivity if graph.signed else description.mean_path_length)
    assert str(graph.n_nodes) in repr(description).splitlines()[0]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("karate.gml", (0.570638, 2.408200, 5)),
        ("dolphins.gml", (0.258958, 3.356954, 8)),
        ("football.gml", (0.403216, 2.508162, 4)),
        ("polbooks.gml", (0.487527, 3.078755, 7)),
        ("lesmis.gml", (0.573137, 2.641148, 5)),
        ("jazz.net", (0.617451, 2.235041, 6)),
        ("power.gml", (0.080104, 18.989185, 46)),
    ],
)
def test_describe_matches_published_statistics(name, expected):
    description = fd.describe(read_real_graph(name))
    assert (description.mean_clustering, description.mean_path_length, description.diameter) == pytest.approx(
        expected, abs=5e-7
    )
