"""Read community files in the layouts that other programs write."""

import pytest

import fiedler as fd
from tests.support import BRIDGED_TRIANGLE_EDGES, TRIANGLE_COMMUNITIES, read_real_graph, require_data_file

LABELS = "".join(f"{node},{node // 3}\n" for node in range(6))


@pytest.mark.parametrize("text", ["1\t1\n2\t1 2\n3\t2\n", "1\t1 \n2\t1 2 \n3\t2 \n", "1 1\n2 1 2\n3 2\n"])
@pytest.mark.parametrize("graph", [None, [(1, 2), (2, 3)]])
def test_read_partition_accepts_node_and_labels_per_line(text, graph, saved):
    result = fd.read_partition(saved(text, "community.dat"), graph=graph)
    assert (result.communities[1], result.communities[2], result.n_communities) == ({1, 2}, {2, 3}, 2)


@pytest.mark.parametrize(
    "groups",
    [[[0, 1], [2, 3, 4, 5]], [[0, 1, 2], [3, 4, 5]], [[0, 1, 2], [2, 3, 4, 5], [0, 5]], [[3, 4, 5], [0], [1, 2]]],
)
@pytest.mark.parametrize("graph", [None, BRIDGED_TRIANGLE_EDGES])
@pytest.mark.parametrize("separator", ["\t", " ", ","])
def test_read_partition_accepts_community_per_line(groups, graph, separator, saved):
    file = saved("".join(separator.join(map(str, group)) + "\n" for group in groups), "top.cmty.txt")
    assert fd.read_partition(file, graph=graph).communities == list(map(set, groups))


def test_read_partition_accepts_lines_that_omit_nodes(saved):
    result = fd.read_partition(saved("0 1 2\n3 4\n"), graph=BRIDGED_TRIANGLE_EDGES)
    assert (result.communities, result.to_dict()[5]) == ([{0, 1, 2}, {3, 4}], [])


def test_read_partition_does_not_split_labels_with_spaces(saved):
    assert fd.read_partition(saved("1\tMr. Hi\n2\tOfficer\n3\tMr. Hi\n")).communities["Mr. Hi"] == {1, 3}
    with pytest.raises(fd.FileError, match="line 2"):
        fd.read_partition(saved("1 Mr. Hi\n2 Officer\n3 Mr. Hi\n"))


def test_read_partition_requires_lines_option_for_ambiguous_layout(saved, command):
    file = saved("1 2\n3\n4\n")
    with pytest.raises(fd.FileError, match='lines="nodes" or "communities"'):
        fd.read_partition(file)
    assert fd.read_partition(file, lines="communities").communities == [{1, 2}, {3}, {4}]
    assert fd.read_partition(file, lines="nodes").to_dict() == {1: [2], 3: [], 4: []}
    labels = saved("1,a\n2,a\n3,b\n4,c\n", "labels.csv")
    assert "NMI 1.0000" in command("compare", labels, file, "--lines", "communities")[1]


@pytest.mark.parametrize(
    ("text", "expected_note"),
    [
        (f"node,community\n{LABELS}Total,6\n", "1 id that the graph lacks left out: 'Total'"),
        (f"node,community\n{LABELS}Total,\n", "1 id that the graph lacks left out: 'Total'"),
        (f"node,community\nKnoten,Gruppe\n{LABELS}", "1 id that the graph lacks left out: 'Knoten'"),
        (f"node,community\nnode,community\n{LABELS}", "1 repeat of the header skipped"),
    ],
)
def test_read_partition_notes_row_that_is_not_a_node(text, expected_note, saved):
    result = fd.read_partition(saved(text), graph=BRIDGED_TRIANGLE_EDGES)
    assert (result.notes, result.to_dict()) == ((expected_note,), {node: node // 3 for node in range(6)})
    assert expected_note in repr(result)


def test_modularity_rejects_file_with_overlapping_communities(saved):
    with pytest.raises(fd.InputError, match="2 has several"):
        fd.modularity(BRIDGED_TRIANGLE_EDGES, saved(f"node,community\n{LABELS}2,1\n"))


def test_detect_accepts_initial_file_with_community_per_line(saved):
    assert fd.detect(BRIDGED_TRIANGLE_EDGES, initial=saved("0 1 2\n3 4 5\n")).communities == TRIANGLE_COMMUNITIES


@pytest.mark.parametrize("extension", ["graphml", "gml", "gexf"])
def test_read_partition_restores_cover_from_graph_file(extension, tmp_path):
    cover = fd.detect(fd.sample("karate"), "clique_percolation")
    path = tmp_path / f"out.{extension}"
    fd.write(cover, path)
    assert fd.read_partition(path).to_dict() == cover.to_dict()


def test_read_partition_reads_blogcatalog_labels():
    graph = read_real_graph("blogcatalog_adjlist.txt.gz", format="adjlist")
    result = fd.read_partition(require_data_file("graphs/blogcatalog_labels.txt"), graph=graph)
    assert (result.n_communities, all(result.to_dict().values())) == (39, True)


def test_read_partition_keeps_numerically_equal_labels_distinct(saved):
    assert fd.read_partition(saved("id,group\na,1.1\nb,1.10\n")).to_dict() == {"a": "1.1", "b": "1.10"}
