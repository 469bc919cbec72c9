"""Significance tests on k-nearest-neighbor graphs, and selecting a resolution by stability."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import fiedler as fd
from fiedler.analysis.significance.null_model import NullModel
from tests.support import make_gaussian_clusters, make_planted_partition

RESOLUTION_GRID = {"resolution": np.geomspace(0.05, 20, 14)}


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_significance_rejects_single_gaussian_that_rewiring_accepts(metric):
    rng = np.random.default_rng(0)
    graphs = [fd.knn_graph(rng.standard_normal((200, 4)) @ rng.random((4, 6)) + 1, 8, metric) for _ in range(8)]
    results = [fd.significance(graph, runs=19, seed=seed) for seed, graph in enumerate(graphs)]
    assert sum(result.significant for result in results) <= 1
    assert abs(np.mean([result.z for result in results])) < 1.2
    assert results[0].null_model == "gaussian_copula"
    assert "one mode in each column" in results[0].verdict
    assert fd.significance(graphs[0], null="rewiring", runs=19).z > 20


@pytest.mark.parametrize("derive", [lambda g: g, fd.Graph.unweighted, lambda g: g.subgraph(range(150))])
def test_significance_accepts_separated_clusters(derive):
    assert fd.significance(derive(fd.knn_graph(make_gaussian_clusters(5, 50, 8, 6)[0], 8)), runs=19).significant


def test_gaussian_cloud_null_model_matches_covariance_spectrum():
    points = make_gaussian_clusters(3, 40, 6)[0]
    null_model = NullModel.from_argument("gaussian_cloud", fd.knn_graph(points), fd.Registry())
    spreads = np.array(null_model.generator.spreads)
    expected = np.linalg.eigvalsh(np.cov(points.T))[::-1]
    assert (spreads / spreads[0]) ** 2 == pytest.approx(expected / expected[0])


def test_gaussian_cloud_null_model_requires_knn_graph():
    with pytest.raises(fd.UnsupportedError, match="knn_graph"):
        fd.significance(fd.sample("karate"), null="gaussian_cloud")


@pytest.mark.parametrize(
    ("cluster_count", "size", "separation"), [(2, 400, 10), (3, 300, 5), (6, 200, 5), (12, 100, 8)]
)
def test_sweep_by_stability_recovers_cluster_count(cluster_count, size, separation):
    graph = fd.knn_graph(make_gaussian_clusters(cluster_count, size, 3, separation)[0])
    assert fd.sweep(graph, grid=RESOLUTION_GRID, score="stability").best.n_communities == cluster_count


@pytest.fixture(scope="module")
def two_level_sweep():
    """Return a resolution sweep of a graph whose 16 blocks form 4 superblocks."""
    blocks = np.arange(16)
    superblocks = blocks // 4
    probabilities = np.where(superblocks[:, None] == superblocks, 0.08, 0.004)
    np.fill_diagonal(probabilities, 0.5)
    graph = fd.generate("block_model", sizes=[40] * 16, probabilities=probabilities.tolist(), seed=0)
    return fd.sweep(graph, grid={"resolution": np.geomspace(0.02, 60, 24)}, resamples=5)


def test_sweep_has_stability_plateau_at_each_planted_level(two_level_sweep):
    table = two_level_sweep.to_frame()
    stable_counts = table.filter(table["stability"] > 0.97)["communities"].to_list()
    assert set(stable_counts) == {4, 16}
    assert min(stable_counts.count(4), stable_counts.count(16)) >= 3
    assert two_level_sweep.score == "modularity"


def test_plot_sweep_draws_modularity_and_stability(two_level_sweep):
    lines = fd.plot.sweep(two_level_sweep, ax=Figure().subplots()).lines
    expected = two_level_sweep.to_frame().select("modularity", "stability").to_numpy().T.tolist()
    assert [line.get_ydata().tolist() for line in lines[:2]] == expected


def test_sweep_gives_trivial_partitions_zero_stability():
    grid = {"objective": "cpm", "resolution": [1e-9, 0.05, 5]}
    table = fd.sweep(make_planted_partition(4, 50)[0], grid=grid, score="stability").to_dict()
    assert table["communities"] == [1, 4, 200]
    assert table["stability"] == pytest.approx([0, 1, 0], abs=0.02)


def test_sweep_by_stability_rejects_zero_resamples():
    with pytest.raises(fd.ParameterError, match="resamples"):
        fd.sweep(fd.sample("karate"), score="stability", resamples=0)


@pytest.mark.parametrize("separation", [10, 100])
def test_significance_accepts_two_clusters_by_spectral_gap(separation):
    centers = np.repeat([[0, 0, 0, 0], [separation, 0, 0, 0]], 150, axis=0)
    graph = fd.knn_graph(np.random.default_rng(0).standard_normal((300, 4)) + centers)
    result = fd.significance(graph, runs=19)
    assert (result.significant, result.score) == (True, "spectral_gap")
    # The null model's single elongated cluster has a higher modularity than the two clusters.
    assert fd.significance(graph, runs=2, score="modularity").z < 0


def test_sweep_verdict_warns_only_when_no_partition_is_stable():
    def get_verdict(points):
        return fd.sweep(fd.knn_graph(points), grid=RESOLUTION_GRID, score="stability").verdict

    assert "there may be no groups" in get_verdict(np.random.default_rng(0).standard_normal((300, 4)))
    assert "there may be no groups" not in get_verdict(make_gaussian_clusters(3, 100, 4, 8)[0])
