"""A cover's sizes, strengths, summary, flows and profile."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import fiedler as fd
from tests.strategies import draw_graph

quick_settings = settings(max_examples=30, derandomize=True, deadline=None)
BOWTIE_EDGES = [("a", "b", 1), ("a", "c", 2), ("b", "c", 3), ("c", "d", 4), ("c", "e", 5), ("d", "e", 6), ("e", "f", 7)]


def make_bowtie_cover():
    return fd.Cover(fd.as_graph(BOWTIE_EDGES), [[2, 0, 1], [2, 3, 4]], strengths=[[0.25, 1, 0.5], [0.75, 1, 0.125]])


@st.composite
def draw_cover(draw):
    graph = draw(draw_graph())
    groups = draw(st.lists(st.sets(st.integers(0, graph.n_nodes - 1), min_size=1), min_size=1, max_size=4))
    node_data = {
        "age": draw(st.lists(st.floats(0, 9), min_size=graph.n_nodes, max_size=graph.n_nodes)),
        "team": draw(st.lists(st.sampled_from(["x", "y", None]), min_size=graph.n_nodes, max_size=graph.n_nodes)),
    }
    return fd.Cover(graph.with_node_data(node_data), groups)


def split_off_community(cover, community):
    """Return the partition in which ``community`` has the id 0, and all other nodes the id 1."""
    labels = np.ones(cover.graph.n_nodes, int)
    labels[cover.members[community]] = 0
    return fd.Partition(cover.graph, labels, keep_ids=True)


def test_cover_sizes_count_shared_nodes_in_each_community():
    assert make_bowtie_cover().sizes.tolist() == [3, 3]


def test_cover_table_lists_strengths_by_node():
    expected = [
        ("a", 0, 1),
        ("b", 0, 0.5),
        ("c", 0, 0.25),
        ("c", 1, 0.75),
        ("d", 1, 1),
        ("e", 1, 0.125),
        ("f", None, 0),
    ]
    assert make_bowtie_cover().to_frame().rows() == expected


@pytest.mark.parametrize("strengths", [[[1, 1]], [[1], [1]], [[2]], [[np.nan]]])
def test_cover_rejects_invalid_strengths(strengths):
    with pytest.raises(fd.InputError, match="strengths must"):
        fd.Cover(fd.as_graph(BOWTIE_EDGES), [[0]], strengths=strengths)


@pytest.mark.parametrize("extension", ["csv", "parquet", "json", "xlsx"])
def test_read_partition_restores_strengths(extension, tmp_path):
    cover = make_bowtie_cover()
    fd.write(cover, tmp_path / f"cover.{extension}")
    assert fd.read_partition(tmp_path / f"cover.{extension}").to_frame().rows() == cover.to_frame().rows()


def test_read_partition_notes_invalid_strengths(tmp_path):
    (tmp_path / "cover.csv").write_text("node,community,strength\na,0,7\na,1,1\nb,1,1\n")
    cover = fd.read_partition(tmp_path / "cover.csv")
    assert cover.to_dict() == {"a": [0, 1], "b": [1]}
    assert "'strength' left out" in cover.notes[0]


def test_read_partition_keeps_disjoint_table_with_strengths_as_partition(tmp_path):
    (tmp_path / "labels.csv").write_text("node,community,strength\na,0,0.9\nb,0,0.8\nc,1,1\n")
    assert fd.read_partition(tmp_path / "labels.csv").to_dict() == {"a": 0, "b": 0, "c": 1}


def test_compare_drops_unlabeled_nodes_of_disjoint_communities_attribute():
    graph = fd.as_graph([(0, 1), (2, 3)]).with_node_data({"communities": [0, 0, 1, None]})
    assert fd.compare(fd.detect(graph), "communities").ari == 1


@quick_settings
@given(draw_cover())
def test_cover_summary_matches_each_community_as_partition(cover):
    summary = cover.summary("age").drop("community")
    for community in cover.ids.tolist():
        expected = split_off_community(cover, community).summary("age").drop("community", "central")
        assert_frame_equal(summary.drop("central")[community], expected[0])


def test_cover_summary_ranks_central_members_by_internal_weight():
    assert make_bowtie_cover().summary()["central"].to_list() == [["c", "b", "a"], ["e", "d", "c"]]


def test_cover_summary_separates_negative_weights():
    graph = fd.as_graph([(0, 1, 2), (1, 2, -3), (2, 3, -4)])
    summary = fd.Cover(graph, [[0, 1, 2], [1, 2]]).summary()
    assert summary.select("internal_weight", "negative_boundary_weight").rows() == [(2, 4), (0, 4)]


@quick_settings
@given(draw_cover())
def test_cover_profile_matches_each_community_as_partition(cover):
    profile = cover.profile().drop("p")
    for community in cover.ids.tolist():
        expected = split_off_community(cover, community).profile().filter(community=0).drop("community", "p")
        actual = profile.filter(community=community).drop("community")
        assert_frame_equal(actual, expected, check_dtypes=False)


def test_cover_flows_assign_edges_to_shared_communities():
    assert make_bowtie_cover().flows().rows() == [(1, 1, 15), (1, None, 7), (0, 0, 6)]


@quick_settings
@given(draw_cover())
def test_cover_flows_sum_to_total_weight(cover):
    assert cover.flows()["weight"].sum() == pytest.approx(cover.graph.edges().weights_or_ones().sum())


@quick_settings
@given(draw_graph())
def test_cover_flows_without_overlap_match_partition(graph):
    partition = fd.Partition(graph, np.arange(graph.n_nodes) % 3, keep_ids=True)
    cover = fd.Cover(graph, {label: np.flatnonzero(partition.labels == label) for label in partition.ids.tolist()})
    assert_frame_equal(cover.flows().sort("source", "target"), partition.flows().sort("source", "target"))


def test_empty_cover_has_empty_summary():
    assert fd.Cover(fd.as_graph(BOWTIE_EDGES), []).summary().height == 0


def test_flows_command_accepts_cover(command):
    fd.write(fd.as_graph(BOWTIE_EDGES), "edges.csv")
    fd.write(make_bowtie_cover(), "cover.csv")
    status, stdout, _ = command("flows", "edges.csv", "cover.csv")
    assert (status, stdout.splitlines()[1:]) == (0, ["1,1,15", "1,,7", "0,0,6"])


def test_detect_command_writes_summary_of_cover(command, tmp_path):
    assert command("detect", "three_cliques", "-m", "overlapping", "--summary", "summary.csv")[0] == 0
    assert len((tmp_path / "summary.csv").read_text().splitlines()) == 4
