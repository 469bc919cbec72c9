"""A quick version of the benchmark ``verdicts``, and the invariants of the null model."""

import pickle

import numpy as np
import pandas as pd
import pytest

import fiedler as fd
from tests.support import make_planted_partition, make_random_graph, require_data_file
from tests.verdicts import (
    GRAPH_SAMPLERS,
    MODEL_PARAMETER_SAMPLERS,
    draw_purchase_graph,
    measure_model_acceptance_rate,
    measure_significance_rate,
)


@pytest.mark.parametrize("kind", GRAPH_SAMPLERS)
def test_significance_separates_planted_communities_from_noise(kind):
    assert measure_significance_rate(kind, False, 6) <= 0.5  # A biased null model gives 1.
    assert measure_significance_rate(kind, True, 2) == 1


@pytest.mark.parametrize("kind", MODEL_PARAMETER_SAMPLERS)
def test_compare_models_accepts_samples_of_model(kind):
    assert measure_model_acceptance_rate(kind, 3) > 0.6


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_rewiring_preserves_degrees_loops_reciprocity_and_approximate_strengths(directed, seed):
    graph = make_random_graph(seed, 60, 700, directed=directed, weighted=True, loops=True)
    rewired = fd.generate("rewiring", graph=graph, seed=seed)

    def compute_invariants(graph):
        unweighted = graph.unweighted()
        reciprocal_degrees = (unweighted.adjacency * unweighted.adjacency.T).sum(axis=1)
        arrays = [*unweighted.strengths, graph.loops, reciprocal_degrees, np.sort(graph.csr.weights)]
        return [array.tolist() for array in arrays]

    assert compute_invariants(rewired) == compute_invariants(graph)
    assert np.abs(np.log2(np.divide(rewired.strengths, graph.strengths))).max() < 1
    adjacency = graph.unweighted().adjacency
    common_edge_count = (rewired.unweighted().adjacency * adjacency).sum()
    assert common_edge_count < 0.6 * adjacency.sum()


@pytest.mark.parametrize("directed", [False, True])
def test_rewiring_preserves_declared_bipartite_sets_of_forest(directed):
    edges = [(leaf, 20 + leaf // 3) for leaf in range(20)]
    edges[1::2] = [(hub, leaf) for leaf, hub in edges[1::2]]
    graph = fd.as_graph(edges, directed=directed).with_node_data({"side": np.arange(27) < 20})
    sources, targets, _ = fd.generate("rewiring", graph=graph, seed=0).edges()
    assert ((sources < 20) != (targets < 20)).sum() == 20
    original_pairs = set(map(tuple, np.transpose(graph.edges()[:2]).tolist()))
    assert set(zip(sources.tolist(), targets.tolist(), strict=True)) != original_pairs


def test_significance_verdict_describes_null_model():
    def get_verdict(graph, **options):
        return fd.significance(graph, runs=2, **options).verdict

    rng = np.random.default_rng(0)
    plain_graph = GRAPH_SAMPLERS["plain"](rng, True)
    reciprocal_graph = GRAPH_SAMPLERS["two-way weights"](rng, True)
    bipartite_graph = draw_purchase_graph(rng, True)
    assert "2 rewirings that keep every degree (" in get_verdict(plain_graph)
    assert "every degree, the two-way links and about each node's weights" in get_verdict(reciprocal_graph)
    assert "every degree and the two sides" in get_verdict(bipartite_graph)
    unpickled_projection = pickle.loads(pickle.dumps(bipartite_graph.project(0, max_degree=12)))
    assert "projections of rewirings" in get_verdict(unpickled_projection)
    assert "2 graphs from configuration" in get_verdict(bipartite_graph.project(0), null="configuration")


@pytest.mark.parametrize(
    ("detect_options", "score", "params"),
    [
        ({"method": "infomap"}, "codelength", {}),
        ({"objective": "cpm", "resolution": 0.1}, "cpm", {"resolution": 0.1}),
        ({"resolution": 2}, "modularity", {"resolution": 2}),
        ({"method": "block_model", "structure": "assortative"}, "description_length", {"structure": "assortative"}),
        ({"method": "label_propagation"}, "modularity", {}),
    ],
)
def test_significance_uses_objective_of_detector(detect_options, score, params):
    graph, _ = make_planted_partition(4, 40, internal_degree=10, noise_degree=1)
    partition = fd.detect(graph, **detect_options)
    result = fd.significance(graph, partition, runs=19)
    assert (result.score, result.significant) == (score, True)
    assert result.observed == pytest.approx(fd.score(graph, partition, score, **params))


@pytest.mark.parametrize("directed", [False, True])
def test_significance_accepts_infomap_on_weighted_payments(directed):
    graph = fd.read(require_data_file("payments/payments_month1.csv.gz"), weight="amount", directed=directed)
    assert fd.significance(graph, fd.detect(graph, "infomap"), runs=4).z > 4


@pytest.mark.parametrize("method", ["girvan_newman", "spectral", "leiden"])
def test_consensus_stability_separates_communities_from_noise_even_if_deterministic(method):
    noise_graph = fd.generate("erdos_renyi", n=120, m=400, seed=0)
    planted_graph, _ = make_planted_partition(3, 40, internal_degree=8, noise_degree=1)
    assert fd.consensus(noise_graph, method, runs=4).stability.mean() < 0.4
    assert fd.consensus(planted_graph, method, runs=4).stability.mean() > 0.85


@pytest.mark.parametrize("shortcuts", ["add", "rewire"])
def test_fit_small_world_recovers_shortcut_mode(shortcuts):
    fitted = fd.fit(fd.generate("small_world", n=2000, k=6, p=0.3, shortcuts=shortcuts, seed=0), "small_world")
    assert (fitted.shortcuts, fitted.k) == (shortcuts, 6)
    assert fitted.p == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize(("internal_weight", "external_weight"), [(10, 1), (0.95, 0.55)])
def test_significance_accepts_weighted_communities_in_complete_graph(internal_weight, external_weight):
    sources, targets = np.triu_indices(45, 1)
    graph = fd.Graph.from_edges(
        sources, targets, np.where(sources // 15 == targets // 15, internal_weight, external_weight)
    )
    assert fd.significance(graph, runs=19).z > 10


def test_consensus_gives_single_community_zero_stability():
    assert not fd.consensus(fd.generate("erdos_renyi", n=200, m=800, seed=0), "block_model", runs=2).stability.any()


def project_random_purchases():
    rng = np.random.default_rng(0)
    purchases = pd.DataFrame({"customer": rng.integers(150, size=400), "product": rng.integers(100, size=400)})
    return fd.as_graph(purchases, bipartite=True).project("customer")


@pytest.mark.parametrize("extension", ["graphml", "gexf", "gml", "json", "parquet", "edges", "net", "mtx", "graph"])
def test_significance_raises_for_projection_read_from_file(extension, tmp_path):
    fd.Registry().save(project_random_purchases(), tmp_path / f"projection.{extension}")
    with pytest.raises(fd.UnsupportedError, match="any projection scores above its rewirings"):
        fd.significance(fd.read(tmp_path / f"projection.{extension}"), runs=2)


def test_significance_raises_for_filtered_projection():
    graph = project_random_purchases()
    with pytest.raises(fd.UnsupportedError, match="any projection scores above its rewirings"):
        fd.significance(graph.filter_edges(graph.edge_data["weight"] > 1), runs=2)


def test_significance_raises_for_knn_graph_read_from_file(tmp_path):
    fd.write(fd.knn_graph(np.random.default_rng(0).random((50, 2)), k=5), tmp_path / "neighbors.graphml")
    with pytest.raises(fd.UnsupportedError, match="any neighbour graph"):
        fd.significance(fd.read(tmp_path / "neighbors.graphml"), runs=2)
