"""The overlapping detector."""

import itertools

import networkx as nx
import numpy as np
import pytest

import fiedler as fd
from tests.support import require_data_file


def make_cliques_with_shared_node():
    return [*itertools.combinations(range(6), 2), *itertools.combinations(range(5, 11), 2)]


def count_memberships(cover):
    return np.array([len(communities) for communities in cover.to_dict().values()])


def test_overlapping_puts_shared_node_in_both_cliques():
    cover = fd.detect(make_cliques_with_shared_node(), "overlapping")
    assert cover.communities == [set(range(6)), set(range(5, 11))]


def test_overlapping_strength_is_fraction_of_edge_weight():
    edges = [(u, v, 2 if 5 in (u, v) and min(u, v) < 5 else 1) for u, v in make_cliques_with_shared_node()]
    edges += [(u, v, 1) for u, v in [(0, 20), *itertools.combinations(range(20, 30), 2)]]
    strengths = fd.detect(edges, "overlapping").to_frame().filter(node=5)["strength"]
    assert sorted(strengths) == pytest.approx([1 / 3, 2 / 3])


@pytest.mark.parametrize(
    ("overlapping_nodes", "memberships_per_node", "mu", "min_nmi"),
    [(450, 2, 0.2, 0.97), (750, 2, 0.35, 0.88), (150, 3, 0.2, 0.92)],
)
def test_overlapping_recovers_planted_overlap(overlapping_nodes, memberships_per_node, mu, min_nmi):
    overlap = {"overlapping_nodes": overlapping_nodes, "memberships_per_node": memberships_per_node}
    graph = fd.generate("lfr", n=1500, mu=mu, average_degree=25, seed=1, **overlap)
    assert fd.compare(fd.detect(graph, "overlapping"), "communities").nmi >= min_nmi


@pytest.mark.parametrize("mu", [0.1, 0.3, 0.5])
def test_overlapping_finds_little_overlap_in_disjoint_communities(mu):
    cover = fd.detect(fd.generate("lfr", n=2000, mu=mu, seed=0), "overlapping")
    assert (count_memberships(cover) > 1).mean() < 0.02


def test_overlapping_leaves_randomly_attached_nodes_uncovered():
    graph = fd.generate("lfr", n=2000, mu=0.1, seed=0)
    sources, targets, _ = graph.edges()
    outliers = np.arange(2000, 2100).repeat(15)
    neighbors = np.random.default_rng(0).integers(2000, size=len(outliers))
    graph = fd.Graph.from_edges(np.append(sources, outliers), np.append(targets, neighbors))
    membership_counts = count_memberships(fd.detect(graph, "overlapping"))
    assert (membership_counts[2000:] == 0).mean() > 0.8
    assert (membership_counts[:2000] == 1).mean() > 0.99


def test_overlapping_leaves_isolated_node_uncovered():
    graph = nx.Graph(make_cliques_with_shared_node())
    graph.add_node(99)
    assert fd.detect(graph, "overlapping").to_frame().filter(node=99).rows() == [(99, None, 0.0)]


def test_overlapping_recovers_groups_that_show_only_in_weights():
    groups = [set(range(start, start + 22)) for start in range(0, 100, 20)]
    edges = [
        (u, v, 1 if any({u, v} <= group for group in groups) else 0.005)
        for u, v in itertools.combinations(range(102), 2)
    ]
    assert sorted(fd.detect(edges, "overlapping").communities, key=min) == groups


@pytest.mark.parametrize("scale", [2.0**-600, 2.0**-3, 2.0**600])
def test_overlapping_ignores_scale_of_weights(scale):
    sources, targets, _ = fd.sample("les_miserables").edges()
    weights = np.random.default_rng(0).uniform(1, 5, len(sources))
    expected = fd.detect(fd.Graph.from_edges(sources, targets, weights), "overlapping")
    actual = fd.detect(fd.Graph.from_edges(sources, targets, weights * scale), "overlapping")
    assert actual.communities == expected.communities


def test_overlapping_is_independent_of_thread_count():
    graph = fd.generate("lfr", n=8000, mu=0.3, overlapping_nodes=2000, seed=0)
    tables = [fd.Registry(fd.Config(threads=count)).detect(graph, "overlapping").to_frame() for count in (1, 3)]
    assert tables[0].equals(tables[1])


def test_overlapping_respects_max_memberships():
    graph = fd.generate("lfr", n=1000, mu=0.1, overlapping_nodes=100, memberships_per_node=3, seed=0)
    assert count_memberships(fd.detect(graph, "overlapping", max_memberships=2)).max() == 2


def test_overlapping_dissolves_communities_below_min_size():
    graph = nx.disjoint_union(nx.complete_graph(4), nx.complete_graph(8))
    assert fd.detect(graph, "overlapping", min_size=5).communities == [set(range(4, 12))]


def test_overlapping_adds_hub_to_community_that_gets_few_of_its_edges():
    graph = nx.disjoint_union_all([nx.complete_graph(60), *[nx.complete_graph(6)] * 60])
    graph.add_edges_from((0, node) for node in range(60, 66))
    assert {0, *range(60, 66)} in fd.detect(graph, "overlapping").communities


def test_overlapping_starts_from_leiden_where_infomap_finds_one_module():
    graph = fd.generate("block_model", sizes=[300, 300], p_in=0.2, p_out=0.1, seed=0)
    cover = fd.detect(graph, "overlapping")
    assert cover.details["start"] == "leiden"
    assert fd.compare(cover, "community").nmi > 0.95


def test_overlapping_divides_each_component_that_infomap_leaves_undivided():
    component = fd.generate("block_model", sizes=[300, 300], p_in=0.2, p_out=0.1, seed=0)
    sources, targets, _ = component.edges()
    graph = fd.Graph.from_edges(np.append(sources, sources + 600), np.append(targets, targets + 600))
    assert fd.compare(fd.detect(graph, "overlapping"), np.arange(1200) // 300).nmi > 0.95


def test_overlapping_beats_nocd_on_facebook_circles():
    scores = []
    for ego in (0, 348, 686, 1684, 3980):
        arrays = np.load(require_data_file(f"circles/facebook_{ego}.npz"))
        graph = fd.Graph.from_edges(*arrays["edges"].T, nodes=range(len(arrays["memberships"])))
        circles = fd.Cover(graph, map(np.flatnonzero, arrays["memberships"].T))
        scores.append(fd.compare(fd.detect(graph, "overlapping"), circles).nmi)
    assert np.mean(scores) > np.mean([0.073, 0.341, 0.195, 0.335, 0.236])
