"""A community has one id, in every method, table, file and plot."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import fiedler as fd
from tests.support import (
    BRIDGED_TRIANGLE_EDGES,
    TRIANGLE_COMMUNITIES,
    make_bridged_triangles,
    make_edgeless_graph,
    make_plugin,
    make_random_graph,
)

GRAPH = fd.as_graph([("a", "b"), ("x", "y"), ("y", "z"), ("z", "x"), ("b", "x")])
SMALL = {"a", "b"}
LARGE = {"x", "y", "z"}


def make_labels(small_id, large_id):
    return dict.fromkeys(sorted(SMALL), small_id) | dict.fromkeys(sorted(LARGE), large_id)


def make_tracked_partition(small_id, large_id):
    return fd.track(make_labels(small_id, large_id), fd.detect(GRAPH))


def make_loaded_partition(small_id, large_id):
    return fd.read_partition(
        pd.DataFrame(make_labels(small_id, large_id).items(), columns=["id", "group"]), graph=GRAPH
    )


def test_track_keeps_id_zero_for_smaller_community():
    partition = fd.track({"a": 0, "b": 0, "c": 0, "x": 1, "y": 1}, [SMALL, LARGE])
    assert (partition.to_dict()["a"], partition.community_of("a"), partition.communities) == (0, 0, [SMALL, LARGE])
    assert partition.summary()["community", "size"].rows() == partition.changes()["community", "size_after"].rows()


@pytest.mark.parametrize("make_partition", [make_tracked_partition, make_loaded_partition])
@pytest.mark.parametrize(("small_id", "large_id"), [(0, 1), (7, 3), (-1, 0), ("west", "$east$")])
def test_partition_uses_same_ids_in_every_output(make_partition, small_id, large_id, tmp_path):
    partition = pickle.loads(pickle.dumps(make_partition(small_id, large_id)))
    expected = make_labels(small_id, large_id)
    assert partition.to_dict() == dict(partition.to_frame().rows()) == expected
    assert dict(zip(partition.nodes, partition.labels, strict=True)) == expected
    assert {node: partition.community_of(node) for node in partition.nodes} == expected
    assert (partition.communities[small_id], partition.communities[large_id]) == (SMALL, LARGE)
    assert dict(zip(partition.ids, partition.communities, strict=True)) == {small_id: SMALL, large_id: LARGE}
    assert dict(partition.summary()["community", "size"].rows()) == dict(
        zip(partition.ids, partition.sizes, strict=True)
    )
    assert partition.modularity == pytest.approx(nx.community.modularity(GRAPH.to("networkx"), partition.communities))
    assert pickle.loads(pickle.dumps(partition.communities))[small_id] == SMALL
    for extension in ("csv", "parquet", "json", "graphml", "gml", "gexf"):
        path = tmp_path / f"out.{extension}"
        fd.write(partition, path)
        assert fd.read_partition(path).to_dict() == expected


@pytest.mark.parametrize("partition", [make_tracked_partition(7, 3), make_loaded_partition(7, 3), make_labels(7, 3)])
def test_plot_network_labels_communities_by_id(partition):
    ax = fd.plot.network(GRAPH, partition, ax=Figure().subplots())
    positions = {text.get_text(): np.array(text.get_position()) for text in ax.texts}
    assert min(["#3", "#7"], key=lambda tag: np.hypot(*positions[tag] - positions["a"])) == "#7"


@pytest.mark.parametrize("partition", [make_tracked_partition(7, 3), make_loaded_partition(7, 3), make_labels(7, 3)])
def test_plot_embedding_lists_community_ids_in_legend(partition):
    ax = fd.plot.embedding(fd.embed(GRAPH, dim=2), partition, ax=Figure().subplots())
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["#3", "#7"]


def test_communities_raises_key_error_for_unknown_id():
    with pytest.raises(KeyError, match="the ids are 3, 7"):
        make_tracked_partition(7, 3).communities[0]


@pytest.mark.parametrize(("first_id", "second_id", "expected_id"), [(0.0, 1.0, 2), ("0", "x", 1), (0.5, 2.0, 3)])
def test_track_allocates_id_distinct_from_existing_ids(first_id, second_id, expected_id):
    assert fd.track({"a": first_id, "b": second_id}, [{"a"}, {"b"}, {"c"}]).community_of("c") == expected_id


def test_read_partition_keeps_cover_ids_and_attaches_graph(saved):
    cover = fd.read_partition(saved("node,community\na,9\nb,9\nb,4\nx,4\ny,4\n"), graph=GRAPH)
    assert (cover.communities[9], cover.to_dict()["b"], cover.to_dict()["z"]) == (SMALL, [4, 9], [])
    assert cover.graph.n_edges == 5


def test_read_partition_ignores_duplicate_rows(saved):
    assert fd.read_partition(saved("id,group\na,1\nb,2\na,1\n")).to_dict() == {"a": 1, "b": 2}


@pytest.mark.parametrize("directed", [False, True])
def test_leiden_hierarchy_has_connected_communities_at_every_level(directed):
    for seed in range(30, 130):
        graph = nx.gnm_random_graph(30, 60, seed=seed, directed=directed)
        for level in fd.detect(graph).hierarchy:
            assert all(nx.is_connected(graph.to_undirected().subgraph(group)) for group in level.communities), seed


def detect_with_merges(graph, merges):
    class Merges(fd.Detector):
        name = "merges"

    registry = fd.Registry()
    supports = ["weighted", "signed"]
    registry.register(
        make_plugin(detectors=[fd.Implementation(Merges, lambda *_: fd.Detected(merges=merges), supports=supports)])
    )
    return registry.detect(graph, "merges")


def test_detect_does_not_merge_across_negative_bridge():
    assert detect_with_merges(make_bridged_triangles(-2), BRIDGED_TRIANGLE_EDGES).communities == TRIANGLE_COMMUNITIES


def test_detect_selects_level_with_highest_signed_modularity():
    rng = np.random.default_rng(0)
    nx_graph = make_random_graph(0, 20, 60).to("networkx")
    weights = {edge: rng.choice([-1, 2]) for edge in nx_graph.edges}
    partition = detect_with_merges(
        fd.as_graph([(*edge, weight) for edge, weight in weights.items()]), [(0, node) for node in range(20)][::-1]
    )

    def compute_signed_modularity(level):
        subgraphs = [nx.Graph([edge for edge in weights if weights[edge] == weight]) for weight in (2, -1)]
        return sum(
            weight
            * subgraph.size()
            * nx.community.modularity(subgraph, [group & set(subgraph) for group in level.communities])
            for weight, subgraph in zip((2, -1), subgraphs, strict=True)
        )

    assert compute_signed_modularity(partition) == pytest.approx(
        max(map(compute_signed_modularity, partition.hierarchy))
    )


def test_detect_ignores_merges_on_edgeless_graph():
    assert detect_with_merges(make_edgeless_graph(3), [(0, 1), (1, 2)]).n_communities == 3


def test_cut_suggests_other_detectors_for_small_k():
    with pytest.raises(fd.ParameterError, match="spectral and girvan_newman") as raised:
        fd.detect(fd.sample("les_miserables")).hierarchy.cut(2)
    assert "largest_component" not in str(raised.value)


def test_cut_suggests_largest_component_for_disconnected_graph():
    with pytest.raises(fd.ParameterError, match=r"has 3 connected components.*largest_component"):
        fd.detect([(0, 1), (2, 3), (4, 5)]).hierarchy.cut(2)
