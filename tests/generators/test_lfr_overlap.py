"""LFR graphs with overlapping communities."""

from collections import Counter

import numpy as np
import pytest

import fiedler as fd


def generate_overlap(memberships_per_node=2, mu=0.3):
    """Return a graph with 600 overlapping nodes of 2,000, and each node's set of communities."""
    graph = fd.generate("lfr", n=2000, mu=mu, overlapping_nodes=600, memberships_per_node=memberships_per_node, seed=0)
    return graph, [set(cell.split()) for cell in graph.node_data["communities"]]


@pytest.mark.parametrize("memberships_per_node", [2, 5])
def test_lfr_plants_exact_membership_counts(memberships_per_node):
    _, memberships = generate_overlap(memberships_per_node)
    assert Counter(map(len, memberships)) == {1: 1400, memberships_per_node: 600}


def test_lfr_overlap_respects_size_bounds():
    _, memberships = generate_overlap(4)
    sizes = Counter(community for communities in memberships for community in communities).values()
    assert min(sizes) >= 20
    assert max(sizes) <= 100


@pytest.mark.parametrize("mu", [0, 0.3, 0.6])
def test_lfr_overlap_has_requested_mixing(mu):
    graph, memberships = generate_overlap(mu=mu)
    is_external = [memberships[u].isdisjoint(memberships[v]) for u, v in zip(*graph.edges()[:2], strict=True)]
    assert np.mean(is_external) == pytest.approx(mu, abs=0.01)


def test_lfr_overlapping_nodes_keep_mean_degree():
    graph, memberships = generate_overlap(3)
    is_overlapping = np.array([len(communities) > 1 for communities in memberships])
    assert graph.strengths[0][is_overlapping].mean() == pytest.approx(20, rel=0.07)


def test_compare_reads_planted_overlap_as_cover():
    graph, memberships = generate_overlap()
    truth = {node: sorted(communities) for node, communities in enumerate(memberships)}
    partition = fd.detect(graph)
    assert fd.compare(partition, "communities").nmi == pytest.approx(fd.compare(partition, truth).nmi)


def test_lfr_rejects_more_overlapping_nodes_than_nodes():
    with pytest.raises(fd.ParameterError, match="overlapping_nodes=501"):
        fd.generate("lfr", n=500, mu=0.2, overlapping_nodes=501)


def test_lfr_rejects_more_memberships_than_communities():
    with pytest.raises(fd.ParameterError, match="memberships_per_node=30"):
        fd.generate("lfr", n=200, mu=0.2, overlapping_nodes=2, memberships_per_node=30, seed=0)


def test_lfr_rejects_sizes_that_cannot_hold_all_memberships():
    with pytest.raises(fd.ParameterError, match="can't add up"):
        fd.generate("lfr", n=100, mu=0.2, min_community=60, max_community=200, overlapping_nodes=10)
