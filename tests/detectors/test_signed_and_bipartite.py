"""Leiden with negative weights, and on bipartite graphs."""

import networkx as nx
import numpy as np
import pytest

import fiedler as fd
from tests.detectors.test_layers import compute_modularity_terms
from tests.support import (
    BRIDGED_TRIANGLE_EDGES,
    TRIANGLE_COMMUNITIES,
    enumerate_partitions,
    make_bridged_triangles,
    make_planted_partition,
    make_random_graph,
    read_real_graph,
)


def generate_signed_graph(seed, n_nodes=7, n_edges=16, *, directed=False, unit_weights=False):
    sources, targets, weights = make_random_graph(
        seed, n_nodes, n_edges, directed=directed, weighted=True, loops=True
    ).edges()
    signs = np.random.default_rng(seed).choice([1, 1, -1], len(weights))
    return fd.Graph.from_edges(
        sources, targets, signs if unit_weights else signs * weights, nodes=range(n_nodes), directed=directed
    )


def are_positively_connected(graph, groups):
    positive_graph = graph.positive().undirected().to("networkx")
    return all(nx.is_connected(positive_graph.subgraph(group)) for group in groups)


def test_leiden_signed_cuts_negative_bridge():
    partition = fd.detect(make_bridged_triangles(-2))
    assert partition.communities == TRIANGLE_COMMUNITIES
    assert partition.modularity == pytest.approx(1 / 2)


def test_leiden_signed_splits_square_with_negative_diagonals():
    partition = fd.detect([(0, 1, 1), (1, 2, 1), (2, 3, 1), (3, 0, 1), (0, 2, -3), (1, 3, -3)])
    assert partition.sizes.tolist() == [2, 2]
    assert partition.modularity == pytest.approx(3 / 10)


def test_leiden_barber_matches_reference_on_southern_women():
    graph = nx.davis_southern_women_graph()
    partition = fd.detect(graph, objective="barber", effort="best")
    assert partition.n_communities == 4
    assert fd.score(graph, partition) == pytest.approx(0.345537, abs=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_leiden_signed_is_near_brute_force_optimum(seed):
    graph = generate_signed_graph(seed, 6, 14, directed=seed % 2 == 1, unit_weights=seed % 3 == 0)
    partition = max((fd.detect(graph, seed=run) for run in range(4)), key=lambda result: result.modularity)
    assert partition.modularity == pytest.approx(np.divide(*compute_modularity_terms(graph, partition.labels)))
    feasible_partitions = (
        labels
        for labels in enumerate_partitions(6)
        if are_positively_connected(graph.symmetrized(), fd.Partition(graph, labels).communities)
    )
    assert (
        partition.modularity
        > max(np.divide(*compute_modularity_terms(graph, labels)) for labels in feasible_partitions) - 0.03
    )


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("params", [{}, {"objective": "cpm", "resolution": 0.05}, {"min_size": 8, "max_size": 60}])
def test_leiden_signed_connects_communities_by_positive_edges(seed, params):
    graph = generate_signed_graph(seed, 400, 2400, directed=seed % 2 == 1, unit_weights=seed < 4)
    partition = fd.detect(graph, **params)
    new_graph = generate_signed_graph(seed, 400, 2400, directed=graph.directed, unit_weights=seed >= 4).take(
        np.arange(390)
    )
    assert are_positively_connected(graph, partition.communities)
    assert are_positively_connected(new_graph, fd.update(partition, new_graph).communities)
    assert are_positively_connected(graph, fd.subdivide(partition, 6)[-1].communities)
    assert all(are_positively_connected(graph, level.communities) for level in partition.hierarchy or ())


def test_leiden_cpm_separates_endpoints_of_negative_edges():
    graph = nx.complete_graph(12)
    for source in range(6):
        for target in range(6 + source % 3, 12, 3):
            graph.edges[source, target]["weight"] = -4
    assert fd.detect(fd.as_graph(graph).positive(), objective="cpm", resolution=0.1).n_communities == 1
    partition = fd.detect(graph, objective="cpm", resolution=0.1)
    assert fd.score(graph, partition) >= 27
    assert partition.summary()["negative_internal_weight"].sum() == 0


def test_leiden_returns_singletons_for_only_negative_edges():
    assert fd.detect([(*edge, -1) for edge in BRIDGED_TRIANGLE_EDGES]).n_communities == 6


@pytest.fixture(scope="module")
def bitcoin_graph():
    return read_real_graph("soc-sign-bitcoinotc.csv.gz").undirected()


def test_leiden_without_connectivity_reaches_known_modularity_on_bitcoin(bitcoin_graph):
    assert fd.detect(bitcoin_graph, connected=False).modularity >= 0.433


def test_leiden_signed_matches_leidenalg_on_bitcoin(bitcoin_graph):
    partition = fd.detect(bitcoin_graph)
    assert are_positively_connected(bitcoin_graph, partition.communities)
    # The lowest of three runs of leidenalg, after splitting its disconnected communities.
    assert partition.modularity >= 0.404


@pytest.mark.parametrize("directed", [False, True])
def test_rewiring_preserves_signed_degrees(directed):
    graph = generate_signed_graph(0, 60, 400, directed=directed)
    rewired_graph = fd.generate("rewiring", graph=graph, seed=1)
    for sign, axis in ((1, 0), (1, 1), (-1, 0), (-1, 1)):
        assert np.array_equal((sign * rewired_graph.adjacency > 0).sum(axis), (sign * graph.adjacency > 0).sum(axis))
    assert (rewired_graph.adjacency * graph.adjacency).nnz < graph.adjacency.nnz / 2


@pytest.mark.parametrize("directed", [False, True])
def test_significance_finds_no_structure_in_random_signed_graph(directed):
    result = fd.significance(generate_signed_graph(0, 60, 400, directed=directed), runs=19)
    assert not result.significant
    assert "positive and negative degree" in result.verdict


def test_significance_detects_factions_from_signs_alone():
    sources, targets, _ = make_planted_partition(1, 80, internal_degree=12, noise_degree=0)[0].edges()
    graph = fd.Graph.from_edges(sources, targets, np.where(sources % 2 == targets % 2, 1, -1))
    assert fd.significance(graph, runs=19).significant


def compute_barber_modularity(matrix, rows, columns):
    total = matrix.sum()
    return ((matrix - np.outer(matrix.sum(1), matrix.sum(0)) / total) * np.equal.outer(rows, columns)).sum() / total


@pytest.mark.parametrize("seed", range(6))
def test_leiden_barber_is_near_brute_force_optimum(seed):
    matrix = np.random.default_rng(seed).integers(0, 4, (3, 4)).astype(float)
    graph = fd.as_graph(matrix, bipartite=True)
    partition = fd.detect(graph, objective="barber")
    assert fd.score(graph, partition) == pytest.approx(
        compute_barber_modularity(matrix, partition.labels[:3], partition.labels[3:])
    )
    assert (
        fd.score(graph, partition)
        > max(compute_barber_modularity(matrix, labels[:3], labels[3:]) for labels in enumerate_partitions(7)) - 0.02
    )


@pytest.fixture
def purchase_file(saved):
    rows = "".join(
        f"{customer},{product}\n"
        for customer in range(12)
        for product in range(6)
        if customer % 2 == product % 2 or customer + product == 1
    )
    return saved("customer,product\n" + rows)


def test_leiden_barber_groups_customers_with_products(purchase_file):
    partition = fd.detect(fd.read(purchase_file, bipartite=True), objective="barber")
    assert [{number % 2 for _, number in community} for community in partition.communities] == [{0}, {1}]


def test_leiden_barber_rejects_non_bipartite_graph(purchase_file):
    with pytest.raises(fd.UnsupportedError, match="bipartite=True"):
        fd.detect(fd.read(purchase_file, bipartite=False), objective="barber")
