"""With the built-ins disabled, third-party algorithms that declare the same capabilities get the same treatment."""

import networkx as nx
import numpy as np
import pytest
from matplotlib.figure import Figure

import fiedler as fd
from tests.support import make_plugin

DISABLED_PLUGINS = [
    "leiden",
    "louvain",
    "spectral",
    "rewiring",
    "gaussian_cloud",
    "gaussian_copula",
    "gnn",
    "edge_counts",
    "spectral_gap",
    "erdos_renyi",
    "small_world",
    "block_model",
    "kronecker",
]


class Greedy(fd.Detector):
    name = "greedy"
    optimises = "modularity"


class Chunks(fd.Detector):
    name = "chunks"
    enforces_max_size = True
    max_size: int | None = None


class SignCut(fd.Detector):
    name = "sign_cut"
    reports_eigenvalues = True
    eigenvalue_count: int = 2

    def get_spectrum_params(self, count):
        return SignCut(eigenvalue_count=count)


class Modularity(fd.Score):
    name = "modularity"
    report_description = "Newman's Q"


class InternalEdges(fd.Score):
    name = "internal_edges"


class Swaps(fd.Generator):
    name = "swaps"
    inputs = {"graph": "graph"}  # noqa: RUF012
    default_null_for = "graph"
    null_description = "swapped graphs"
    null_preserves = ("degrees",)


class UniformRows(fd.Generator):
    name = "uniform_rows"
    default_null_for = "rows"
    null_score = "internal_edges"
    n: int
    k: int

    @classmethod
    def fit_rows(cls, rows, k, metric):
        return cls(n=len(rows), k=k)


class UniformEdges(fd.Generator):
    name = "uniform_edges"
    is_reference_model = True
    n: int
    m: int


class Passthrough(fd.Embedder):
    name = "passthrough"
    inputs = {"features": "features"}  # noqa: RUF012


def detect_greedy(graph, params, context):
    labels = np.empty(graph.n_nodes, int)
    for label, members in enumerate(nx.community.greedy_modularity_communities(graph.to("networkx"))):
        labels[list(members)] = label
    return labels


def detect_chunks(graph, params, context):
    return np.arange(graph.n_nodes) // (params.max_size or graph.n_nodes)


def detect_sign_cut(graph, params, context):
    eigenvalues, eigenvectors = np.linalg.eigh(nx.laplacian_matrix(graph.to("networkx")).toarray())
    labels = (eigenvectors[:, 1] > 0).astype(int)
    return fd.Detected(labels, details={"k": 2, "eigenvalues": eigenvalues[: params.eigenvalue_count]})


def score_modularity(graph, labels, params, context):
    communities = [np.flatnonzero(labels == label).tolist() for label in np.unique(labels)]
    return nx.community.modularity(graph.to("networkx"), communities)


def score_internal_edges(graph, labels, params, context):
    edges = graph.edges()
    return float(np.count_nonzero(labels[edges.sources] == labels[edges.targets]))


def generate_swaps(params, context):
    graph = nx.Graph(context.data["graph"].to("networkx"))
    return fd.as_graph(nx.double_edge_swap(graph, 200, 10_000, seed=context.seed))


def generate_uniform_rows(params, context):
    return fd.knn_graph(context.rng.random((params.n, 2)), params.k)


def generate_uniform_edges(params, context):
    return fd.as_graph(nx.gnm_random_graph(params.n, params.m, seed=context.seed))


def fit_uniform_edges(graph, context):
    return UniformEdges(n=graph.n_nodes, m=graph.n_edges)


def embed_features(graph, params, context):
    return context.data["features"]


@pytest.fixture(scope="module")
def registry():
    registry = fd.Registry(fd.Config(disabled_plugins=DISABLED_PLUGINS))
    third_party = make_plugin(
        detectors=[
            fd.Implementation(Greedy, detect_greedy, supports=["weighted"]),
            fd.Implementation(Chunks, detect_chunks),
            fd.Implementation(SignCut, detect_sign_cut),
        ],
        scores=[
            fd.Implementation(Modularity, score_modularity),
            fd.Implementation(InternalEdges, score_internal_edges, supports=["weighted"]),
        ],
        generators=[
            fd.Implementation(Swaps, generate_swaps),
            fd.Implementation(UniformRows, generate_uniform_rows),
            fd.Implementation(UniformEdges, generate_uniform_edges, fit=fit_uniform_edges),
        ],
        embedders=[fd.Implementation(Passthrough, embed_features)],
    )
    registry.register(third_party, "third_party")
    return registry


@pytest.fixture(scope="module")
def karate():
    return fd.sample("karate").unweighted()


def test_subdivide_falls_back_on_detector_that_enforces_max_size(registry):
    partition = registry.detect(nx.complete_graph(12), "greedy")
    subdivision = fd.subdivide(partition, 4, registry=registry)
    assert subdivision.details["forced"] == 1
    assert subdivision[1].communities == [{0, 1, 2, 3}, {4, 5, 6, 7}, {8, 9, 10, 11}]


def test_significance_uses_declared_default_null(registry, karate):
    result = fd.significance(karate, registry.detect(karate, "greedy"), runs=3, registry=registry)
    assert (result.null_model, result.compared_with) == ("swaps", "swapped graphs that keep every degree")


def test_significance_of_knn_graph_uses_declared_null_and_score(registry):
    graph = fd.knn_graph(np.random.default_rng(0).random((40, 2)), 4)
    result = fd.significance(graph, registry.detect(graph, "greedy"), runs=3, registry=registry)
    assert (result.null_model, result.score) == ("uniform_rows", "internal_edges")


def test_plot_spectrum_runs_detector_that_reports_eigenvalues(registry, karate):
    ax = fd.plot.spectrum(karate, ax=Figure().subplots(), registry=registry)
    expected = nx.laplacian_spectrum(nx.karate_club_graph(), weight=None)[:6]
    assert ax.collections[0].get_offsets()[:, 1].tolist() == pytest.approx(expected)


def test_report_uses_declared_score_description_and_reference_model(registry, karate, tmp_path):
    fd.report(karate, tmp_path / "report.html", "greedy", runs=3, registry=registry)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Newman&#39;s Q is 0.381 here" in page
    assert "the closest is uniform_edges" in page


def test_embed_with_features_uses_embedder_that_declares_them(registry, karate):
    features = np.arange(68.0).reshape(34, 2)
    assert np.array_equal(registry.embed(karate, features=features).vectors, features)


def test_enabled_built_in_precedes_third_party_with_same_capability(karate):
    class Early(Swaps):
        name = "a_first_by_name"

    registry = fd.Registry()
    registry.register(make_plugin(generators=[fd.Implementation(Early, generate_swaps)]), "third_party")
    assert fd.significance(karate, fd.detect(karate), runs=3, registry=registry).null_model == "rewiring"
