import inspect
import os
import subprocess
import sys
from functools import partial
from itertools import islice

import networkx as nx
import pytest

from tests.support import (
    BRIDGED_TRIANGLE_EDGES,
    TRIANGLE_COMMUNITIES,
    has_same_communities,
    make_bridged_triangles,
    make_random_graph,
    run_python,
)

SEED_DEPENDENT_NETWORKX_TESTS = [
    "test_karate_club_partition",
    "test_undirected_selfloops",
    "test_directed_partition",
    "test_none_weight_param",
    "test_petersen",
    "test_resolution_kwarg_cpm",
    "test_expected_stable_across_code_changes_cpm",
    "(test_leiden and test_directed_selfloops)",
]


@pytest.fixture(autouse=True)
def _disable_conversion_cache():
    with nx.config(cache_converted_graphs=False):
        yield


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("normalized", [False, True])
def test_edge_betweenness_matches_networkx(directed, normalized):
    graph = nx.relabel_nodes(
        make_random_graph(0, 30, 60, directed=directed, weighted=True, loops=True).to("networkx"), lambda node: -node
    )
    actual, expected = (
        nx.edge_betweenness_centrality(graph, normalized=normalized, backend=backend)
        for backend in ("fiedler", "networkx")
    )
    assert (list(actual), actual) == (list(expected), pytest.approx(expected))


def test_girvan_newman_is_lazy_and_ignores_weights():
    karate = nx.karate_club_graph()
    actual, expected = (
        list(islice(nx.community.girvan_newman(karate, backend=backend), 4)) for backend in ("fiedler", "networkx")
    )
    assert actual == expected


HAS_METRIC = "metric" in inspect.signature(nx.community.leiden_communities).parameters
leiden_by_modularity = partial(nx.community.leiden_communities, **({"metric": "modularity"} if HAS_METRIC else {}))


@pytest.mark.parametrize("function", [nx.community.louvain_communities, leiden_by_modularity])
def test_community_functions_match_weight_name_exactly(function):
    graph = make_bridged_triangles(10).to("networkx")
    assert len(function(graph, seed=0, backend="fiedler")) == 3
    assert function(graph, weight="Weight", seed=0, backend="fiedler") == TRIANGLE_COMMUNITIES


def test_community_functions_ignore_fiedler_settings(monkeypatch):
    monkeypatch.setenv("FIEDLER_DETECTORS__LEIDEN__OBJECTIVE", "cpm")
    monkeypatch.setenv("FIEDLER_DETECTORS__LOUVAIN__RESOLUTION", "50")
    for function in (leiden_by_modularity, nx.community.louvain_communities):
        assert function(nx.Graph(BRIDGED_TRIANGLE_EDGES), backend="fiedler") == TRIANGLE_COMMUNITIES


@pytest.mark.skipif(not HAS_METRIC, reason="needs networkx 3.7")
@pytest.mark.parametrize("graph_class", [nx.Graph, nx.DiGraph])
@pytest.mark.parametrize("options", [{}, {"resolution": 0.3, "theta": 0.1}, {"metric": "modularity"}])
def test_leiden_metric_matches_networkx(graph_class, options):
    graph = graph_class(nx.Graph([(*edge, {"weight": 0.9}) for edge in nx.ring_of_cliques(4, 5).edges]))
    actual, expected = (
        nx.community.leiden_communities(graph, seed=0, backend=backend, **options)
        for backend in ("fiedler", "networkx")
    )
    assert has_same_communities(actual, expected)
    assert len(actual) == (4 if options else 20)


def test_backend_priority_falls_back_for_unsupported_graphs():
    tuple_key_graph = nx.Graph(
        [(*edge, {("a", "key"): 10 if tuple(edge) == (2, 3) else 1}) for edge in BRIDGED_TRIANGLE_EDGES]
    )
    nan_id_graph = nx.relabel_nodes(nx.Graph(BRIDGED_TRIANGLE_EDGES), {0: float("nan")})
    calls = [
        lambda **backend: len(
            nx.community.louvain_communities(tuple_key_graph, weight=("a", "key"), seed=0, **backend)
        ),
        lambda **backend: nx.average_shortest_path_length(nan_id_graph, **backend),
        lambda **backend: nx.edge_betweenness_centrality(nan_id_graph, **backend),
        lambda **backend: next(nx.community.girvan_newman(nan_id_graph, **backend)),
    ]
    with nx.config.backend_priority(algos=["fiedler"]):
        assert [call() for call in calls] == [call(backend="networkx") for call in calls]


def test_explicit_backend_rejects_unsupported_calls():
    with pytest.raises(NotImplementedError):
        nx.average_shortest_path_length(make_bridged_triangles(10).to("networkx"), weight="weight", backend="fiedler")
    with pytest.raises(NotImplementedError):
        nx.community.louvain_communities(make_bridged_triangles(-1).to("networkx"), backend="fiedler")


def test_backend_priority_loads_kernels_lazily():
    code = """
        import sys, networkx as nx
        print("fiedler" in sys.modules, nx.average_shortest_path_length(nx.path_graph(5)))
        print("fiedler.measures.paths.kernels" in sys.modules)
        print(nx.average_shortest_path_length(nx.path_graph(5), weight="w"))
    """
    assert run_python(code, env={"NETWORKX_BACKEND_PRIORITY": "fiedler"}).split() == ["False", "2.0", "True", "2.0"]


def test_networkx_test_suite_passes_on_backend(tmp_path):
    (tmp_path / "counting.py").write_text("""
import collections, functools
from fiedler_plugins.networkx_backend import get_info, interface
calls = collections.Counter()
for name in get_info()["functions"]:
    def count_call(*args, _function=getattr(interface, name), **kwargs):
        calls[_function.__name__] += 1
        return _function(*args, **kwargs)
    setattr(interface, name, functools.wraps(getattr(interface, name))(count_call))
def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"functions reached: {len(calls)}")
""")
    modules = [f"community.tests.test_{name}" for name in ("louvain", "leiden", "centrality")]
    modules += ["centrality.tests.test_betweenness_centrality", "shortest_paths.tests.test_generic"]
    arguments = [
        "-p",
        "counting",
        "-p",
        "no:cacheprovider",
        "-q",
        "--pyargs",
        *(f"networkx.algorithms.{name}" for name in modules),
    ]
    arguments += ["-k", " and ".join(f"not {name}" for name in SEED_DEPENDENT_NETWORKX_TESTS)]
    environment = os.environ | {"NETWORKX_TEST_BACKEND": "fiedler", "NETWORKX_FALLBACK_TO_NX": "True"}
    process = subprocess.run(
        [sys.executable, "-m", "pytest", *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stdout[-3000:]
    assert "functions reached: 5" in process.stdout
