import numpy as np
import pytest
from scipy import stats

import fiedler as fd


def compute_mixing(graph):
    communities = graph.node_data["community"]
    sources, targets, _ = graph.edges()
    return (communities[sources] != communities[targets]).mean()


@pytest.fixture(scope="module", params=[0, 0.1, 0.3, 0.6, 1])
def lfr_graph(request):
    return fd.generate("lfr", n=5000, mu=request.param, seed=0), request.param


def test_lfr_has_requested_mixing(lfr_graph):
    graph, mu = lfr_graph
    assert compute_mixing(graph) == pytest.approx(mu, abs=0.002)


def test_lfr_has_requested_degrees(lfr_graph):
    graph, _ = lfr_graph
    degrees = graph.strengths[0]
    assert degrees.mean() == pytest.approx(20, rel=0.03)
    assert degrees.max() <= 50


def test_lfr_has_requested_community_sizes(lfr_graph):
    graph, _ = lfr_graph
    sizes = np.bincount(graph.node_data["community"])
    assert sizes.min() >= 20
    assert sizes.max() <= 100


def test_lfr_has_no_self_loops(lfr_graph):
    graph, _ = lfr_graph
    assert not graph.loops.any()


def test_lfr_matches_networkit():
    generators = pytest.importorskip("networkit.generators")
    pytest.importorskip("networkit").setSeed(0, False)
    generator = generators.LFRGenerator(20_000)
    generator.generatePowerlawDegreeSequence(20, 50, -2)
    generator.generatePowerlawCommunitySizeSequence(20, 100, -1)
    generator.setMu(0.3)
    reference = fd.as_graph(list(generator.generate().iterEdges()))
    reference = reference.with_node_data({"community": generator.getPartition().getVector()})
    graph = fd.generate("lfr", n=20_000, mu=0.3, seed=0)
    assert compute_mixing(graph) == pytest.approx(compute_mixing(reference), abs=0.02)  # NetworKit's is about 0.315.
    assert fd.clustering(graph).mean == pytest.approx(fd.clustering(reference).mean, abs=0.04)
    assert stats.ks_2samp(graph.strengths[0], reference.strengths[0]).statistic < 0.1


@pytest.mark.parametrize(
    "params",
    [{"max_degree": 10}, {"max_community": 30}, {"min_community": 200, "max_community": 200}, {"average_degree": 1.1}],
)
def test_lfr_rejects_infeasible_parameters(params):
    with pytest.raises(fd.ParameterError, match="lfr: "):
        fd.generate("lfr", n=200, mu=0.3, **params)
