"""Hierarchies whose leaves have at most ``max_size`` nodes, and updating them."""

from typing import ClassVar, NamedTuple

import networkx as nx
import numpy as np
import polars as pl
import pytest
from scipy.cluster.hierarchy import fcluster

import fiedler as fd
from tests.analysis.graph_mutations import are_connected, get_internal_edges, make_planted_graph, mutate_graph
from tests.support import has_same_communities, make_plugin

DETECT_OPTIONS = [
    {},
    {"method": "louvain"},
    {"method": "infomap"},
    {"objective": "cpm", "resolution": 0.05},
    {"n_communities": 3, "min_size": 20},
    {"method": "spectral", "k": 7},
    {"method": "label_propagation"},
]


class TreeNode(NamedTuple):
    """One community of a hierarchy."""

    members: set
    parent_id: int | str | None
    is_leaf: bool


def get_tree_nodes(tree):
    """Return a ``TreeNode`` for each community id of ``tree``."""
    table = tree.memberships().group_by("community").agg("node", "parent", "level", "final")
    for column in ("parent", "level", "final"):
        assert all(len(set(values)) == 1 for values in table[column].to_list())
    return {
        community_id: TreeNode(set(members), parent_ids[0], leaf_flags[0])
        for community_id, members, parent_ids, _, leaf_flags in table.rows()
    }


def index_by_members(tree_nodes):
    """Return a mapping from each member set in ``tree_nodes`` to its community id."""
    return {frozenset(tree_node.members): community_id for community_id, tree_node in tree_nodes.items()}


def get_children(tree_nodes, parent_id):
    return {child_id: child for child_id, child in tree_nodes.items() if child.parent_id == parent_id}


def validate_tree(tree, graph, max_size):
    """Assert that ``tree`` is nested and splits ``graph`` into leaves within ``max_size``. Return its tree nodes."""
    tree_nodes = get_tree_nodes(tree)
    leaves = [tree_node.members for tree_node in tree_nodes.values() if tree_node.is_leaf]
    assert sorted(node for members in leaves for node in members) == sorted(graph)
    for members, parent_id, is_leaf in tree_nodes.values():
        assert (len(members) <= max_size) == is_leaf
        assert parent_id is None or members < tree_nodes[parent_id].members
    assert has_same_communities(tree[-1].communities, leaves)
    for level in tree:
        for community_id, members in zip(level.ids, level.communities, strict=True):
            assert tree_nodes[community_id].members == members
    return tree_nodes


@pytest.fixture(scope="module")
def planted_tree():
    return fd.subdivide(fd.detect(make_planted_graph(3)), 5)


@pytest.mark.parametrize("options", DETECT_OPTIONS)
def test_subdivide_bounds_leaf_size_and_preserves_top_level(options):
    graph = make_planted_graph(1)
    partition = fd.detect(graph, **options)
    tree = fd.subdivide(partition, 4)
    validate_tree(tree, graph, 4)
    assert tree[0].to_dict() == partition.to_dict()


@pytest.mark.parametrize("method", ["leiden", "louvain", "infomap"])
def test_subdivide_runs_detector_on_each_induced_subgraph(method):
    graph = fd.as_graph(nx.disjoint_union_all([nx.barbell_graph(5, 0), nx.barbell_graph(6, 0), nx.complete_graph(6)]))
    labels = [["x", "y", "z"][component] for component in graph.components]
    tree = fd.subdivide(fd.Partition(graph, labels, keep_ids=True), 6, method)
    assert tree[1].sizes.tolist() == [6, 6, 5, 5, 6]
    assert tree.details["forced"] == 0
    assert tree[1].ids.tolist() == [0, 1, 2, 3, "z"]


@pytest.mark.parametrize("graph", [nx.complete_graph(25), nx.star_graph(24), nx.complete_bipartite_graph(3, 22)])
@pytest.mark.parametrize("max_size", [1, 10])
def test_subdivide_forces_split_when_detector_returns_one_community(graph, max_size):
    tree = fd.subdivide(fd.Partition(fd.as_graph(graph), [0] * 25), max_size, "infomap")
    tree_nodes = validate_tree(tree, graph, max_size)
    assert are_connected(graph, [tree_node.members for tree_node in tree_nodes.values()])
    assert tree.details["forced"] >= 1


def test_subdivision_implements_hierarchy_interface():
    graph = make_planted_graph(2)
    tree = fd.subdivide(fd.detect(graph), 3)
    assert len(tree) > 2
    assert tree.modularities == pytest.approx([nx.community.modularity(graph, level.communities) for level in tree])
    assert tree.n_communities.tolist() == [level.n_communities for level in tree]
    assert tree.best().to_dict() == tree[0].to_dict()
    for height, level in enumerate(reversed(tree)):
        assert fd.compare(level, fcluster(tree.to_linkage(), height, "distance")).ari == 1


def test_read_partition_preserves_level_without_splits():
    paths = {"a": [0, 1, 2], "b": [0, 1, 3]}
    rows = [
        (node, level, community_id, level == 2)
        for node, path in paths.items()
        for level, community_id in enumerate(path)
    ]
    tree = fd.read_partition(pl.DataFrame(rows, ["node", "level", "community", "final"], orient="row"))
    assert [level.n_communities for level in tree[:]] == tree.n_communities.tolist() == [1, 1, 2]
    assert tree.cut(2).n_communities == 2


def test_memberships_supports_girvan_newman_hierarchy():
    hierarchy = fd.detect(nx.path_graph(4), "girvan_newman").hierarchy
    community_ids = [level.community_of(3) for level in hierarchy]
    parent_ids = [None, *community_ids]
    expected = [
        (3, depth, community_id, parent_ids[depth], depth == 3) for depth, community_id in enumerate(community_ids)
    ]
    assert hierarchy.memberships().filter(node=3).rows() == expected


@pytest.mark.parametrize("filename", ["tree.csv", "tree.parquet", "tree.json"])
def test_subdivision_round_trips_through_file(filename, planted_tree, tmp_path):
    path = tmp_path / filename
    fd.write(planted_tree, path)
    for loaded in (fd.read_partition(path), fd.read_partition(path, graph=make_planted_graph(3))):
        assert get_tree_nodes(loaded) == get_tree_nodes(planted_tree)
        assert loaded.max_size == 5


@pytest.mark.parametrize("filename", ["tree.csv", "tree.parquet", "tree.json"])
def test_update_accepts_stored_subdivision(filename, planted_tree, tmp_path):
    fd.write(planted_tree, tmp_path / filename)
    graph = make_planted_graph(3)
    old_graph = graph.copy() if filename == "tree.csv" else None
    graph.add_edge("far", "away")
    updated = fd.update(tmp_path / filename, graph, old_graph=old_graph)
    assert updated.changes().filter(~pl.col("untouched"))["joiners"].to_list() == [["far", "away"]]


def test_read_partition_accepts_shuffled_memberships(planted_tree):
    shuffled = planted_tree.memberships().sample(fraction=1, shuffle=True, seed=0)
    assert get_tree_nodes(fd.read_partition(shuffled)) == get_tree_nodes(planted_tree)


def test_read_partition_rejects_memberships_with_missing_level(planted_tree):
    with pytest.raises(fd.FileError, match="one row for each level from 0"):
        fd.read_partition(planted_tree.memberships()[1:])


def test_read_partition_rejects_memberships_that_are_not_nested(planted_tree):
    with pytest.raises(fd.FileError, match="not one set within one parent"):
        fd.read_partition(planted_tree.memberships().with_columns(pl.col("community") % 7))


def test_modularity_rejects_memberships_table(planted_tree):
    with pytest.raises(fd.InputError, match=r"is a hierarchy; choose a level.*read_partition"):
        fd.modularity(make_planted_graph(3), planted_tree.memberships())


@pytest.mark.parametrize("seed", range(8))
def test_update_preserves_max_size_and_untouched_branches_along_series(seed):
    rng = np.random.default_rng(seed)
    graph = make_planted_graph(seed, directed=seed == 5)
    tree = fd.subdivide(fd.detect(graph, **DETECT_OPTIONS[seed % 4]), 4)
    before = validate_tree(tree, graph, 4)
    retired_ids = set()
    preserved_child_count = 0
    for step in range(5):
        if step % 2 == 1:
            new_graph = mutate_graph(graph, rng, step)
        else:
            new_graph = nx.restricted_view(graph, [f"n{step}"], []).copy()
        tree = fd.update(tree, new_graph)
        after = validate_tree(tree, new_graph, 4)
        assert are_connected(new_graph, [tree_node.members for tree_node in after.values()])
        assert not retired_ids & after.keys()
        retired_ids |= before.keys() - after.keys()

        new_ids = index_by_members(after)
        untouched_ids = set(tree.changes().filter("untouched")["community"])
        for community_id, tree_node in before.items():
            members = frozenset(tree_node.members)
            assert new_ids.get(members, community_id) == community_id
            has_same_edges = get_internal_edges(graph, members) == get_internal_edges(new_graph, members)
            is_unchanged = members in new_ids and has_same_edges
            assert is_unchanged == (community_id in untouched_ids)
            if is_unchanged:
                children = get_children(before, community_id)
                assert children == get_children(after, community_id)
                preserved_child_count += len(children)
        before = after
        graph = new_graph
    assert preserved_child_count > 10


def test_track_preserves_ids_of_identical_member_sets_across_levels():
    graph = make_planted_graph(4)
    before = fd.subdivide(fd.detect(graph), 4)
    merged = fd.Partition(before.graph, np.maximum(before[0].labels, 1))
    after = fd.track(before, fd.subdivide(merged, 4))
    old_ids = index_by_members(get_tree_nodes(before))
    new_ids = index_by_members(validate_tree(after, graph, 4))
    assert all(new_ids[members] == old_ids[members] for members in old_ids.keys() & new_ids.keys())
    assert after.changes().filter(community=0).select("level", "overlap").row(0) == (1, 1)


def test_subdivide_rejects_partition_without_graph(tmp_path):
    fd.write(fd.detect(fd.sample("karate")), tmp_path / "partition.csv")
    with pytest.raises(fd.InputError, match="no graph with edges to subdivide"):
        fd.subdivide(fd.read_partition(tmp_path / "partition.csv"), 5)


def test_subdivide_rejects_zero_max_size():
    with pytest.raises(fd.ParameterError, match="max_size=0"):
        fd.subdivide(fd.detect(fd.sample("karate")), 0)


def test_subdivide_rejects_cover():
    with pytest.raises(fd.InputError, match="needs a Partition"):
        fd.subdivide(fd.detect(fd.sample("karate"), "clique_percolation"), 5)


def test_update_from_file_touches_only_changed_branches(tmp_path):
    graph = nx.powerlaw_cluster_graph(3000, 3, 0.5, seed=0)
    tree = fd.subdivide(fd.detect(graph), 10)
    fd.write(tree, tmp_path / "tree.parquet")
    new_edge = next(edge for leaf in tree[-1].communities for edge in nx.non_edges(graph.subgraph(leaf)))
    graph.add_edge(*new_edge)
    updated = fd.update(tmp_path / "tree.parquet", graph)

    after = get_tree_nodes(updated)
    touched_ids = set(updated.changes().filter(~pl.col("untouched"))["community"])
    for community_id, tree_node in get_tree_nodes(tree).items():
        if tree_node.members >= set(new_edge):
            assert community_id in touched_ids
        if tree_node.parent_id is not None and tree_node.parent_id not in touched_ids:
            assert after[community_id] == tree_node
    assert len(touched_ids) < 25


def test_update_reuses_stored_subdivision_parameters(tmp_path):
    graph = nx.complete_graph(4)
    fd.write(fd.subdivide(fd.detect(graph), 3, objective="cpm", resolution=2), tmp_path / "tree.json")
    assert fd.update(tmp_path / "tree.json", nx.disjoint_union(graph, graph))[-1].n_communities == 8


def test_track_distinguishes_rewired_from_untouched_community():
    nx_graph = nx.disjoint_union(nx.path_graph(3), nx.barbell_graph(3, 0))
    old_graph = fd.as_graph(nx_graph)
    labels = old_graph.components
    before = fd.subdivide(fd.Partition(old_graph, labels), 3)
    nx_graph.add_edge(0, 2)
    after = fd.track(before, fd.subdivide(fd.Partition(fd.as_graph(nx_graph), labels), 3))
    assert after.changes().filter(~pl.col("untouched"))["community"].to_list() == [1]


def test_functions_of_partitions_reject_hierarchy():
    karate = fd.sample("karate")
    partition = fd.detect(karate)
    tree = fd.subdivide(partition, 6)
    for call in (
        lambda: fd.compare(tree, partition),
        lambda: fd.score(karate, tree),
        lambda: fd.update(partition.hierarchy, karate),
    ):
        with pytest.raises(fd.InputError, match="is a hierarchy; choose a level"):
            call()


def test_update_rejects_single_level_of_subdivision():
    karate = fd.sample("karate")
    tree = fd.subdivide(fd.detect(karate), 6)
    with pytest.raises(fd.InputError, match="update the Subdivision"):
        fd.update(tree[-1], karate)


def test_subdivide_works_without_leiden_when_detector_suffices():
    registry = fd.Registry(fd.Config(disabled_plugins=["leiden"]))
    tree = fd.subdivide(registry.detect(nx.ring_of_cliques(40, 4), "louvain"), 4)
    assert tree[-1].sizes.tolist() == [4] * 40


def test_subdivide_raises_without_detector_that_enforces_max_size():
    registry = fd.Registry(fd.Config(disabled_plugins=["leiden"]))
    with pytest.raises(fd.UnsupportedError, match="enforces_max_size is disabled"):
        fd.subdivide(registry.detect(nx.complete_graph(9), "louvain"), 4)


class BinByValue(fd.Detector):
    name = "bin_by_value"
    inputs: ClassVar = {"value": "signal"}


def make_binning_registry():
    def run_binning(graph, params, context):
        return np.asarray(context.data["value"]).astype(int)

    registry = fd.Registry()
    registry.register(make_plugin(detectors=[fd.Implementation(BinByValue, run_binning)]))
    return registry


def test_update_reuses_overriding_detector_with_attribute_input():
    graph = fd.as_graph(nx.complete_graph(8)).with_node_data({"bin": np.arange(8) % 2})
    registry = make_binning_registry()
    tree = fd.subdivide(fd.detect(graph), 4, "bin_by_value", value="bin", registry=registry)
    changed_graph = graph.with_node_data({"bin": np.arange(8) // 4})
    updated = fd.update(tree, changed_graph.take(np.arange(7)), registry=registry)
    assert has_same_communities(updated[-1].communities, [range(4), range(4, 7)])


def test_update_rejects_overriding_detector_with_unrecorded_input():
    graph = fd.as_graph(nx.complete_graph(8))
    registry = make_binning_registry()
    values = {node: node % 2 for node in range(8)}
    tree = fd.subdivide(fd.detect(graph), 4, "bin_by_value", value=values, registry=registry)
    with pytest.raises(fd.InputError, match="subdivided by bin_by_value with value="):
        fd.update(tree, graph.take(np.arange(7)), registry=registry)
