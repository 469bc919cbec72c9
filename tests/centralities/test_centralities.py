import networkx as nx
import numpy as np
import pytest

import fiedler as fd
from tests.support import make_random_graph

PAW_EDGES = [("a", "b"), ("b", "c"), ("b", "d"), ("c", "d")]


@pytest.fixture(params=range(3))
def graph(request, directed, weighted):
    """A random graph with self-loops. The seed also sets the density."""
    seed = request.param
    return make_random_graph(seed, 60, 60 * (seed + 1) ** 2, loops=True, directed=directed, weighted=weighted)


over_directedness = pytest.mark.parametrize("directed", [False, True])
over_weightedness = pytest.mark.parametrize("weighted", [False, True])


@over_directedness
@over_weightedness
def test_core_matches_igraph(graph):
    assert fd.centrality(graph, "core").values.tolist() == graph.to("igraph").coreness()


@over_directedness
@over_weightedness
def test_betweenness_matches_igraph(graph):
    assert fd.centrality(graph, "betweenness").values == pytest.approx(graph.to("igraph").betweenness())


@over_directedness
@over_weightedness
@pytest.mark.parametrize(("direction", "igraph_mode"), [("both", "all"), ("in", "in"), ("out", "out")])
def test_degree_matches_igraph(graph, direction, igraph_mode):
    expected = graph.to("igraph").strength(mode=igraph_mode, weights="weight" if graph.weighted else None)
    assert fd.centrality(graph, "degree", direction=direction).values == pytest.approx(expected)


def test_betweenness_with_samples_estimates_exact_values():
    graph = make_random_graph(0, 600, 2400)
    exact = fd.centrality(graph, "betweenness", samples=None).values
    estimate = fd.centrality(graph, "betweenness", samples=200).values
    assert estimate.sum() == pytest.approx(exact.sum(), rel=0.03)
    assert 0.9 < np.corrcoef(exact, estimate)[0, 1] < 1


def test_top_returns_highest_nodes_up_to_count():
    result = fd.centrality(PAW_EDGES, "degree")
    assert result.top(3) == ["b", "c", "d"]
    assert result.top(0) == []
    assert len(result.top(9)) == 4


def test_to_frame_has_one_row_per_node():
    assert fd.centrality(PAW_EDGES, "degree").to_frame().rows() == [("a", 1), ("b", 3), ("c", 2), ("d", 2)]


def test_write_stores_centrality_as_node_attribute(tmp_path):
    result = fd.centrality(PAW_EDGES, "degree")
    fd.write(result, tmp_path / "g.graphml")
    assert dict(nx.read_graphml(tmp_path / "g.graphml").nodes(data="degree")) == result.to_dict()


@pytest.mark.parametrize(
    "arguments", ["karate pagerank --around 0,33", "--around 0,33 karate", "karate -m pagerank --around=0,33"]
)
def test_centrality_command_matches_api(command, arguments):
    status, stdout, _ = command("centrality", *arguments.split())
    expected = fd.centrality(fd.sample("karate"), around=[0, 33]).values
    assert status == 0
    assert [float(line.split(",")[1]) for line in stdout.split()[1:]] == pytest.approx(expected)


def test_centrality_command_suggests_name_for_typo(command):
    _, _, stderr = command("centrality", "karate", "cor")
    assert "did you mean 'core'" in stderr


def test_top_omits_nan_values():
    scores = fd.NodeScores(fd.as_graph([(0, 1), (2, 3)]), np.array([1, np.nan, 3, np.nan]), "custom")
    assert scores.top(2) == [2, 0]
