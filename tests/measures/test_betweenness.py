import networkx as nx
import pytest

import fiedler as fd
from tests.support import make_bridged_triangles, make_random_graph


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(("n_nodes", "n_edges"), [(15, 20), (300, 700)])
def test_edge_betweenness_matches_networkx(n_nodes, n_edges, directed):
    graph = make_random_graph(n_nodes, n_nodes, n_edges, directed=directed, loops=True)
    expected = nx.edge_betweenness_centrality(graph.to("networkx"), normalized=False)
    scores = fd.edge_betweenness(graph)
    assert len(scores) == len(expected)
    assert {edge: scores[edge] for edge in expected} == pytest.approx(expected)


def test_edge_betweenness_divides_by_edge_weight():
    scores = fd.edge_betweenness(make_bridged_triangles(10))
    assert scores[2, 3] == scores[3, 2] == pytest.approx(9 / 10)


def test_edge_betweenness_frame_has_endpoint_and_score_columns():
    assert fd.edge_betweenness(make_bridged_triangles(10)).to_frame().columns == ["source", "target", "betweenness"]
