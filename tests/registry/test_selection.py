from typing import ClassVar

import networkx as nx
import numpy as np
import pytest

import fiedler as fd
from fiedler_plugins.detectors import Leiden, Spectral
from tests.support import (
    BRIDGED_TRIANGLE_EDGES,
    DIRECTED_CYCLE_EDGES,
    TRIANGLE_COMMUNITIES,
    make_bridged_triangles,
    make_plugin,
)

DIRECTED_GRAPH = fd.as_graph(DIRECTED_CYCLE_EDGES, directed=True)


class DegreeBins(fd.Detector):
    """Group nodes by degree."""

    name = "degree_bins"
    width: int = 1


def bin_by_degree(graph, params, context):
    return [degree // params.width for _, degree in graph.degree]


def make_registry(*implementations, **settings):
    registry = fd.Registry(fd.Config(**settings))
    registry.register(make_plugin(**{f"{implementations[0].algorithm.kind}s": implementations}), "custom")
    return registry


def test_detect_selects_native_backend_by_default():
    assert fd.detect(BRIDGED_TRIANGLE_EDGES).provenance.backend == "native"


def test_detect_follows_and_records_configured_backend_order():
    provenance = fd.Registry(fd.Config(backends=["igraph"])).detect(BRIDGED_TRIANGLE_EDGES).provenance
    assert provenance.backend == "igraph"
    assert "in the order igraph, native" in provenance.reason


def test_detect_skips_backend_without_direction_support():
    provenance = (
        fd.Registry(fd.Config(backends=["networkx", "igraph"])).detect(DIRECTED_GRAPH, "girvan_newman").provenance
    )
    assert provenance.backend == "igraph"
    assert "networkx can't use direction" in provenance.reason


def test_detect_does_not_fall_back_from_requested_backend():
    with pytest.raises(fd.UnsupportedError, match=r"g\.undirected\(\)"):
        fd.detect(DIRECTED_GRAPH, "girvan_newman", backend="networkx")


def test_detect_rejects_backend_without_implementation():
    with pytest.raises(fd.UnsupportedError, match="no networkx implementation; it runs on native, igraph"):
        fd.detect(BRIDGED_TRIANGLE_EDGES, backend="networkx")


def test_generate_skips_backend_that_declines_parameters():
    graph = fd.Registry(fd.Config(backends=["networkx"])).generate("erdos_renyi", n=5, p=1e-20)
    assert graph.provenance.backend == "native"


def test_detect_lists_each_reason_when_no_backend_supports_graph():
    registry = make_registry(
        fd.Implementation(DegreeBins, bin_by_degree, backend="networkx"),
        fd.Implementation(DegreeBins, bin_by_degree, supports=["weighted"], requires=["not_a_module"]),
    )
    with pytest.raises(
        fd.UnsupportedError, match=r"native needs the module 'not_a_module'.*networkx can't use weights"
    ):
        registry.detect(make_bridged_triangles(2), "degree_bins")
    assert registry.detect(make_bridged_triangles(2), "degree_bins", weight=None).communities == [{0, 1, 4, 5}, {2, 3}]


def test_explain_lists_every_candidate():
    candidates = fd.Registry(fd.Config(backends=["networkx"])).explain(DIRECTED_GRAPH, "girvan_newman")
    outcomes = [(candidate.backend, candidate.taken) for candidate in candidates]
    assert outcomes == [("networkx", False), ("native", True), ("igraph", False)]
    assert "comes later" in candidates[2].reason


def test_detect_passes_unweighted_view_to_unweighted_algorithm():
    class UnweightedBins(DegreeBins):
        uses_weights = False

    def run_detector(graph, params, context):
        assert not nx.get_edge_attributes(graph, "weight")
        return TRIANGLE_COMMUNITIES

    partition = make_registry(fd.Implementation(UnweightedBins, run_detector, backend="networkx")).detect(
        make_bridged_triangles(-2), "degree_bins"
    )
    assert (partition.communities, partition.provenance.view) == (
        TRIANGLE_COMMUNITIES,
        "undirected, unweighted (weights ignored)",
    )


def test_detect_does_not_fall_back_after_plugin_exception():
    registry = make_registry(
        fd.Implementation(DegreeBins, lambda *_: 1 / 0),
        fd.Implementation(DegreeBins, bin_by_degree, backend="networkx"),
    )
    with pytest.raises(
        fd.PluginError, match="plugin 'custom' failed in degree_bins on native: ZeroDivisionError"
    ) as raised:
        registry.detect(BRIDGED_TRIANGLE_EDGES, "degree_bins")
    assert isinstance(raised.value.__cause__, ZeroDivisionError)


@pytest.mark.parametrize(
    "output",
    [None, [0, 1], [{0, 1}], 5, [0.0] * 5 + [float("nan")], fd.Detected(groups=[[9]]), fd.Detected(merges=[(0, 7)])],
)
def test_detect_names_plugin_for_invalid_output(output):
    with pytest.raises(fd.PluginError, match="plugin 'custom'"):
        make_registry(fd.Implementation(DegreeBins, lambda *_: output)).detect(BRIDGED_TRIANGLE_EDGES, "degree_bins")


def test_detect_maps_node_indices_to_ids():
    def run_detector(graph, params, context):
        assert graph.nodes == [0, 1, 2]
        return fd.Detected(groups=[[0, 1], [1, 2]], details={"note": 1})

    cover = make_registry(fd.Implementation(DegreeBins, run_detector)).detect([("x", "y"), ("y", "z")], "degree_bins")
    assert (cover.communities, cover.details) == ([{"x", "y"}, {"y", "z"}], {"note": 1})


def test_detect_resolves_references_to_earlier_merges():
    merges = [(0, 1), (6, 2), (3, 4), (5, 8), (7, 9)]
    partition = make_registry(fd.Implementation(DegreeBins, lambda *_: fd.Detected(merges=merges))).detect(
        BRIDGED_TRIANGLE_EDGES, "degree_bins"
    )
    assert (partition.communities, len(partition.hierarchy)) == (TRIANGLE_COMMUNITIES, 6)


def test_detect_aligns_data_inputs_and_excludes_them_from_params():
    class Echo(fd.Detector):
        name = "echo"
        inputs: ClassVar = {"start": "partition"}

    registry = make_registry(fd.Implementation(Echo, lambda graph, params, context: context.data["start"]))
    partition = registry.detect([("a", "b"), ("b", "c")], "echo", start={"c": 1, "a": 1, "b": 2})
    assert (partition.communities, partition.provenance.params) == ([{"a", "c"}, {"b"}], {})


def test_generate_sorts_nodes_of_plugin_output():
    class Star(fd.Generator):
        name = "star"

    registry = make_registry(fd.Implementation(Star, lambda *_: nx.Graph([(2, 0), (2, 1)]), backend="networkx"))
    graph = registry.generate("star")
    assert (graph.nodes, graph.strengths[0].tolist()) == ([0, 1, 2], [1, 1, 2])


def test_detect_accepts_parameter_model_as_method():
    assert fd.detect(BRIDGED_TRIANGLE_EDGES, Spectral(k=3)).n_communities == 3
    assert fd.detect(BRIDGED_TRIANGLE_EDGES, Spectral(k=3), k=np.int64(4)).n_communities == 4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fd.detect(BRIDGED_TRIANGLE_EDGES, "lieden"), "did you mean 'leiden'"),
        (lambda: fd.detect(BRIDGED_TRIANGLE_EDGES, "gnn"), "use it as an? embedder"),
        (lambda: fd.detect(BRIDGED_TRIANGLE_EDGES, backend="igrahp"), "did you mean 'igraph'"),
        (lambda: fd.detect(BRIDGED_TRIANGLE_EDGES, resolutoin=2), "did you mean 'resolution'"),
        (lambda: fd.detect(BRIDGED_TRIANGLE_EDGES, resolution=float("inf")), "finite"),
        (lambda: fd.detect(BRIDGED_TRIANGLE_EDGES, seed=-1), "seed=-1"),
        (lambda: fd.generate("small_world", n=5), "'k' is required"),
        (lambda: Leiden(resolution=-1), "at least 0"),
    ],
)
def test_invalid_call_raises_single_line_error(call, message):
    with pytest.raises(ValueError, match=message) as raised:
        call()
    assert isinstance(raised.value, fd.FiedlerError)
    assert "\n" not in str(raised.value)


def test_algorithm_rejects_reserved_parameter_name():
    with pytest.raises(fd.PluginError, match="'seed'"):

        class ReservedParameter(fd.Detector):
            seed: int = 0


def test_register_adds_backend_to_existing_algorithm():
    registry = make_registry(fd.Implementation(Leiden, lambda *_: TRIANGLE_COMMUNITIES, backend="networkx"))
    assert registry.detect(BRIDGED_TRIANGLE_EDGES, backend="networkx").provenance.plugin == "custom"


def test_register_rejects_conflicting_plugin_atomically():
    registry = make_registry(fd.Implementation(Leiden, lambda *_: TRIANGLE_COMMUNITIES, backend="networkx"))

    class DuplicateLeiden(fd.Detector):
        name = "leiden"

    for conflict in (
        fd.Implementation(Leiden, bin_by_degree),
        fd.Implementation(DuplicateLeiden, bin_by_degree, backend="scipy"),
    ):
        with pytest.raises(fd.PluginError, match="already"):
            registry.register(make_plugin(detectors=[fd.Implementation(DegreeBins, bin_by_degree), conflict]))
    assert "degree_bins" not in registry.algorithms("detector")


def test_register_does_not_affect_other_registries():
    make_registry(fd.Implementation(DegreeBins, bin_by_degree))
    with pytest.raises(fd.InputError, match="unknown detector"):
        fd.Registry().detect(BRIDGED_TRIANGLE_EDGES, "degree_bins")


@pytest.mark.parametrize(("keyword", "hint"), [("k", "spectral"), ("directed", "fd.read"), ("random_state", "seed=")])
def test_detect_gives_hint_for_misplaced_keyword(keyword, hint):
    with pytest.raises(fd.ParameterError, match=hint):
        fd.detect(fd.sample("karate"), **{keyword: 1})


@pytest.fixture
def get_matched_adjacency():
    """Return a function that passes a graph as a data input, and returns the adjacency matrix that the plugin got."""

    class TwoGraphs(fd.Detector):
        name = "two_graphs"
        inputs: ClassVar = {"other": "graph"}

    def run_detector(graph, params, context):
        return fd.Detected([0] * graph.n_nodes, details={"other": context.data["other"].adjacency.toarray().tolist()})

    def get_adjacency(other, **options):
        return registry.detect(nx.path_graph("cab"), "two_graphs", other=other, **options).details["other"]

    registry = make_registry(fd.Implementation(TwoGraphs, run_detector))
    return get_adjacency


def test_graph_input_is_matched_by_id_with_weights(get_matched_adjacency):
    assert get_matched_adjacency([("b", "c", 5)]) == [[0, 0, 5], [0, 0, 0], [5, 0, 0]]


def test_graph_input_follows_weight_option(get_matched_adjacency):
    assert get_matched_adjacency([("b", "c", 5)], weight=None)[0] == [0, 0, 1]


def test_graph_input_rejects_unknown_id(get_matched_adjacency):
    with pytest.raises(fd.InputError, match="other= names 1 id not in the graph: 'x'"):
        get_matched_adjacency([("b", "x")])
