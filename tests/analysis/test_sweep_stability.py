"""How a sweep by stability chooses between the highest modularity and the finest of the most stable runs."""

from functools import cache

import networkx as nx
import numpy as np
import pytest
from sklearn import datasets

import fiedler as fd
from fiedler.analysis.batch.stability import compute_split_stability, select_run_by_stability
from tests.support import make_planted_partition, read_real_graph

WIDE_GRID = [0.01, 0.02, 0.1, 0.3, 1, 3, 10]
GRID_WITHOUT_DEFAULT = [0.02, 0.2, 0.8, 1.4, 5]


@cache
def load_knn_dataset(name):
    """Return the k-nearest-neighbor graph of scikit-learn's data set ``name``, and its classes."""
    features, classes = getattr(datasets, f"load_{name}")(return_X_y=True)
    return fd.knn_graph(features, standardize=name == "wine"), classes


def sweep_resolutions(graph, resolutions):
    return fd.sweep(graph, grid={"resolution": resolutions}, score="stability")


@pytest.mark.parametrize("name", ["digits", "wine"])
@pytest.mark.parametrize("resolutions", [WIDE_GRID, GRID_WITHOUT_DEFAULT])
def test_sweep_by_stability_matches_default_resolution_on_knn_graph(name, resolutions):
    graph, classes = load_knn_dataset(name)
    default_ari = fd.compare(fd.detect(graph), classes).ari
    assert fd.compare(sweep_resolutions(graph, resolutions).best, classes).ari >= default_ari - 0.03


@pytest.mark.parametrize("name", ["football.gml", "polbooks.gml", "polblogs.gml.gz"])
def test_sweep_by_stability_matches_default_resolution_on_real_graph(name):
    graph = read_real_graph(name)
    classes = dict(zip(graph.nodes, graph.node_data["value"], strict=True))
    default_ari = fd.compare(fd.detect(graph), classes).ari
    assert fd.compare(sweep_resolutions(graph, WIDE_GRID).best, classes).ari >= default_ari - 0.03


@pytest.mark.parametrize("sizes", [[600, 60], [500, 200, 80, 30], [30] * 20])
def test_sweep_by_stability_recovers_separated_clusters(sizes):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    points = np.random.default_rng(0).standard_normal((len(labels), 3))
    points[:, 0] += 9 * labels
    best = sweep_resolutions(fd.knn_graph(points), WIDE_GRID).best
    assert fd.compare(best, labels).ari == 1


def test_sweep_by_stability_selects_cliques_below_resolution_limit():
    graph = fd.as_graph(nx.ring_of_cliques(60, 6))
    assert fd.detect(graph).n_communities < 60
    assert sweep_resolutions(graph, WIDE_GRID).best.n_communities == 60


@pytest.mark.parametrize("extra_edges", [[], [(200, 201)]], ids=["isolated nodes", "small component"])
def test_sweep_gives_giant_component_zero_stability(extra_edges):
    nx_graph = make_planted_partition(4, 50)[0].to("networkx")
    nx_graph.add_nodes_from(range(200, 220))
    nx_graph.add_edges_from(extra_edges)
    assert sweep_resolutions(nx_graph, [0.001]).to_dict()["stability"] == pytest.approx([0], abs=0.01)


def test_sweep_verdict_names_modularity_when_stable_run_is_too_coarse():
    graph, _ = load_knn_dataset("digits")
    verdict = sweep_resolutions(graph, [0.01, 1.4]).verdict
    assert "the highest modularity is from leiden, resolution=1.4" in verdict


def test_sweep_by_stability_skips_failed_run():
    result = sweep_resolutions(make_planted_partition(4, 50)[0], [-1, 1])
    assert result.best_run.params == {"resolution": 1}


@pytest.mark.parametrize(
    ("coarse_stability", "split_stability", "expected_index"),
    [(1, 0.6, 0), (1, 0.95, 1), (0.98, 0.6, 0), (0.96, 0.6, 1)],
)
def test_select_run_by_stability_requires_unstable_split_for_coarser_run(
    coarse_stability, split_stability, expected_index
):
    stabilities = np.array([coarse_stability, split_stability])
    index = select_run_by_stability(stabilities, np.array([0.5, 0.8]), np.array([2, 10]), lambda *_: split_stability)
    assert index == expected_index


@pytest.mark.parametrize(("stabilities", "expected_index"), [([1, 0.999], 1), ([0.5, 0.96], 1), ([0.5, 0.7], 0)])
def test_select_run_by_stability_requires_high_stability_for_finer_run(stabilities, expected_index):
    index = select_run_by_stability(np.array(stabilities), np.array([0.8, 0.7]), np.array([10, 20]), None)
    assert index == expected_index


def test_compute_split_stability_omits_shared_communities():
    coarse_labels = np.array([0, 0, 0, 0, 1, 1])
    fine_labels = np.array([0, 0, 1, 1, 2, 2])
    fine_stability = np.array([0.2, 0.2, 0.6, 0.6, 1, 1])
    assert compute_split_stability(coarse_labels, fine_labels, fine_stability) == pytest.approx(0.4)
