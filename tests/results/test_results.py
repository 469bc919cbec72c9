import pickle

import networkx as nx
import numpy as np
import pytest
from scipy.cluster import hierarchy

import fiedler as fd
from tests.support import compute_dense_modularity, has_same_communities, make_random_graph


def test_partition_numbers_communities_by_descending_size():
    partition = fd.Partition(fd.as_graph([("a", "b"), ("c", "d"), ("d", "e")]), np.array([9, 9, -4, -4, -4]))
    assert partition.to_dict() == {"a": 1, "b": 1, "c": 0, "d": 0, "e": 0}
    assert partition.communities == [{"c", "d", "e"}, {"a", "b"}]
    assert (partition.n_communities, partition.community_of("a"), partition.hierarchy) == (2, 1, None)


@pytest.mark.parametrize("library", ["polars", "pandas"])
@pytest.mark.parametrize("ids", [["007", "7", "x"], [(0, 1), (1, 2), (2, 3)], [1, "1", 2.5], [2**63, 1, 2]])
def test_to_frame_preserves_id_values_and_types(library, ids):
    frame = fd.detect(nx.path_graph(ids)).to_frame(library)
    assert [(node, type(node)) for node in frame["node"].to_list()] == [(node, type(node)) for node in ids]
    assert frame["community"].to_list() == [0, 0, 0]


@pytest.mark.parametrize("directed", [False, True])
def test_hierarchy_modularities_match_dense_formula(directed):
    graph = make_random_graph(2, 25, 40, directed=directed, weighted=True, loops=True)
    levels = fd.detect(graph, "girvan_newman").hierarchy
    assert [level.n_communities for level in levels] == list(range(graph.components.max() + 1, 26))
    assert levels.modularities == pytest.approx([compute_dense_modularity(graph, level.labels) for level in levels])


def test_to_linkage_reproduces_levels_in_scipy():
    graph = make_random_graph(5, 30, 32)
    levels = fd.detect(graph, "girvan_newman").hierarchy
    linkage = levels.to_linkage()
    assert hierarchy.is_valid_linkage(linkage)
    for level in levels[:-1]:
        labels = hierarchy.fcluster(linkage, level.n_communities, "maxclust")
        assert has_same_communities(fd.Partition(graph, labels).communities, level.communities)


def test_cover_lists_every_membership():
    cover = fd.Cover(
        fd.as_graph([("a", "b"), ("b", "c"), ("c", "d"), ("d", "e")]), [np.array([2, 3]), np.array([0, 1, 2])]
    )
    assert cover.communities == [{"a", "b", "c"}, {"c", "d"}]
    assert cover.to_dict() == {"a": [0], "b": [0], "c": [0, 1], "d": [1], "e": []}
    assert cover.to_frame().rows()[2:] == [("c", 0), ("c", 1), ("d", 1), ("e", None)]


def test_provenance_reproduces_run():
    first = fd.detect(make_random_graph(0, 200, 500), resolution=1.5, seed=7)
    provenance = first.provenance
    assert (provenance.algorithm, provenance.backend, provenance.plugin, provenance.version) == (
        "leiden",
        "native",
        "leiden",
        fd.__version__,
    )
    repeated = fd.detect(
        first.graph, provenance.algorithm, seed=provenance.seed, backend=provenance.backend, **provenance.params
    )
    assert repeated.to_dict() == first.to_dict()


def test_partition_round_trips_through_pickle():
    partition = fd.detect(fd.sample("karate"), "girvan_newman")
    copy = pickle.loads(pickle.dumps(partition))
    assert (copy.to_dict(), copy.provenance) == (partition.to_dict(), partition.provenance)
    assert copy.hierarchy.cut(2).modularity == pytest.approx(0.36, abs=5e-5)


@pytest.mark.parametrize("edges", [nx.karate_club_graph().edges, nx.barbell_graph(4, 26).edges])
@pytest.mark.parametrize("convert", [lambda cover: list(cover.communities), fd.Cover.to_dict])
def test_compare_counts_uncovered_nodes_in_every_form_of_a_cover(edges, convert):
    cover = fd.detect(list(edges), "clique_percolation", k=3)
    ground_truth = {node: node // 17 for node in range(34)}
    assert fd.compare(convert(cover), ground_truth).to_dict() == pytest.approx(
        fd.compare(cover, ground_truth).to_dict(), nan_ok=True
    )


def test_compare_treats_nodes_omitted_from_sets_as_uncovered():
    cover = fd.detect(fd.sample("karate"), "clique_percolation", k=3)
    ground_truth = {node: node // 17 for node in range(34)}
    assert fd.compare(list(map(set, cover.communities)), ground_truth).nmi == pytest.approx(
        fd.compare(cover, ground_truth).nmi
    )


def test_cover_rejects_duplicate_seed_nodes():
    with pytest.raises(fd.InputError, match="more than once"):
        fd.Cover(fd.as_graph([(0, 1), (1, 2)]), [[0, 1], [0, 2]], around=[0, 0])


def test_cover_maps_seed_nodes_to_given_ids():
    graph = fd.as_graph([("a", "b"), ("b", "c")])
    cover = fd.Cover(graph, {"y": [0, 1], "empty": [], "x": [2]}, around=[0, 1, 2])
    assert cover.around == {"a": "y", "c": "x"}
    assert cover.to_frame().rows() == [("c", "x", "c"), ("a", "y", "a"), ("b", "y", "a")]
