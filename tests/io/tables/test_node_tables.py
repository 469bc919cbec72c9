"""Node tables: the id column, id matching and attribute types."""

import pandas as pd
import pytest

import fiedler as fd

PATH_GRAPH = fd.as_graph([(0, 1), (1, 2)])


def test_read_adds_attributes_and_isolated_nodes_from_node_table(saved):
    nodes = saved("zip;Id;score;kind\n01234;3;1,5;a\n99999;9;;b\n00001;1;2;a\n", "nodes.csv")
    graph = fd.read(saved("1,2\n2,3\n"), nodes=nodes)
    assert (graph.nodes, graph.n_edges) == ([1, 2, 3, 9], 2)
    assert {name: column.tolist() for name, column in graph.node_data.items()} == {
        "zip": ["00001", None, "01234", "99999"],
        "score": [2, None, 1.5, None],
        "kind": ["a", None, "a", "b"],
    }
    assert graph.notes == ("1 node not in the node table", "1 isolated node added from the node table")


def test_read_matches_ids_of_two_files_as_text(saved):
    graph = fd.read(saved("1,2\n2,7\n"), nodes=saved("id,x\n7,a\n007,b\n", "nodes.csv"))
    assert dict(zip(graph.nodes, graph.node_data["x"], strict=True)) == {"007": "b", "1": None, "2": None, "7": "a"}


def test_read_matches_integer_frame_ids_to_text_ids(saved):
    graph = fd.read(saved("1,2\n2,x\n"), nodes=pd.DataFrame({"node": [2, 1], "x": [5, 6]}))
    assert graph.node_data["x"].tolist() == [6, 5, None]


@pytest.mark.parametrize(
    "text", ["a 5\nb 6\n", "who,n\na,5\nb,6\n", ",who,n\n0,a,5\n1,b,6\n", "Members\nname,n\nb,6\na,5\n"]
)
def test_as_graph_infers_id_column_and_header_of_node_table(text, saved):
    graph = fd.as_graph([("a", "b")], nodes=saved(text))
    assert (graph.nodes, list(graph.node_data.values())[-1].tolist()) == (["a", "b"], [5, 6])


@pytest.mark.parametrize(
    ("text", "message"),
    [("id,x\na,1\nb,2\na,3\n", "line 4: 'a' has a row already"), ("id,x\np,1\nq,2\n", "no column holds")],
)
def test_as_graph_rejects_duplicate_or_unmatched_node_ids(text, message, saved):
    with pytest.raises(fd.FileError, match=message):
        fd.as_graph([("a", "b")], nodes=saved(text))


@pytest.fixture
def graph_with_decomposed_accent(saved):
    return fd.as_graph([("Zo\u00eb", "Al")], nodes=saved("id,age,country\nZoe\u0308,30,NA\nAl,NA,ZA\n"))


def test_as_graph_matches_ids_across_unicode_normal_forms(graph_with_decomposed_accent):
    assert graph_with_decomposed_accent.node_data["country"].tolist() == ["ZA", "NA"]


def test_as_graph_reads_na_among_numbers_as_missing(graph_with_decomposed_accent):
    assert graph_with_decomposed_accent.node_data["age"].tolist() == [None, 30]


def test_as_graph_prefers_index_to_column_of_small_integers():
    graph = fd.as_graph(PATH_GRAPH, nodes=pd.DataFrame({"age": [2, 2, 1]}))
    assert graph.node_data["age"].tolist() == [2, 2, 1]


def test_as_graph_prefers_column_named_as_ids_to_index():
    graph = fd.as_graph(PATH_GRAPH, nodes=pd.DataFrame({"user": [2, 0, 1], "x": [7, 8, 9]}))
    assert graph.node_data["x"].tolist() == [8, 9, 7]


def test_as_graph_rejects_column_that_could_be_ids_like_the_index():
    with pytest.raises(fd.InputError, match="the index or the column 'rank'"):
        fd.as_graph(PATH_GRAPH, nodes=pd.DataFrame({"x": [0.5, 0.1, 0.2], "rank": [2, 0, 1]}))


@pytest.mark.parametrize(("name", "message"), [("user", "lacks 1 node: 1"), ("who", "the index or the column 'who'")])
def test_embed_does_not_fall_back_to_index_for_incomplete_id_column(name, message):
    with pytest.raises(fd.InputError, match=message):
        fd.embed(PATH_GRAPH, features=pd.DataFrame({name: [2, 0, 5], "x": [0.5, 0.1, 0.2]}))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.5", "-2e3", "", "NA"], [1.5, -2000, None, None]),
        (["1,5", "-2,25", "3", "4"], [1.5, -2.25, 3, 4]),
        (["1,500", "2", "3", "4"], ["1,500", "2", "3", "4"]),
        (["1.5", "007", "3", "4"], ["1.5", "007", "3", "4"]),
        (["1.5", "1e999", "3", "4"], ["1.5", "1e999", "3", "4"]),
        (["1.5", "2\n3", "3", "4"], ["1.5", "2\n3", "3", "4"]),
    ],
)
def test_as_graph_parses_attribute_as_numbers_only_if_lossless(tmp_path, cells, expected):
    path = tmp_path / "nodes.csv"
    path.write_text("id;x\n" + "".join(map('{};"{}"\n'.format, range(4), cells)))
    assert fd.as_graph([(0, 1), (2, 3)], nodes=path).node_data["x"].tolist() == expected
