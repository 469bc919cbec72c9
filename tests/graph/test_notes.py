"""Every derivation that drops nodes or edges reports how many."""

import pickle

import pandas as pd
import pytest
from hypothesis import given

import fiedler as fd
from tests.strategies import draw_graph
from tests.support import BRIDGED_TRIANGLE_EDGES

DISCONNECTED_GRAPH = fd.as_graph([*((*edge, 1) for edge in BRIDGED_TRIANGLE_EDGES), (7, 8, -2), (8, 9, -1), (9, 9, 3)])
PURCHASES = fd.as_graph(pd.DataFrame({"user": list("aabc"), "item": list("xyxy")}), bipartite=True)


@pytest.mark.parametrize(
    ("derived", "note"),
    [
        (DISCONNECTED_GRAPH.largest_component(), "3 nodes and 3 edges outside the largest component left out"),
        (DISCONNECTED_GRAPH.subgraph([0, 1]), "7 nodes and 9 edges outside the subgraph left out"),
        (DISCONNECTED_GRAPH.positive(), "2 edges of negative weight left out"),
        (DISCONNECTED_GRAPH.without_loops(), "1 loop left out"),
        (PURCHASES.project("user"), "2 nodes of the other side and 4 edges replaced by the projection"),
        (
            fd.as_graph([(0, 1), (1, 0), (1, 2)], directed=True).undirected(),
            "1 pair of opposite arcs made one edge each",
        ),
        (fd.kronecker_product([(0, 1, 1e-200)], [(0, 1, 1e-200)]), "2 edges whose weights come to zero left out"),
    ],
)
def test_notes_count_dropped_nodes_and_edges(derived, note):
    assert derived.notes == pickle.loads(pickle.dumps(derived)).notes == (note,)
    assert type(derived.notes[0]) is str


@given(draw_graph())
def test_history_counts_sum_to_dropped_edge_count(graph):
    simple = graph.simple()
    assert sum(note.count for note in simple.history[len(graph.history) :]) == graph.n_edges - simple.n_edges


def test_notes_are_empty_if_nothing_is_dropped():
    assert fd.as_graph(BRIDGED_TRIANGLE_EDGES).largest_component().positive().simple().notes == ()


def test_report_shows_notes(tmp_path):
    fd.report(DISCONNECTED_GRAPH.positive().largest_component(), tmp_path / "page.html", runs=2)
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "2 edges of negative weight left out" in page
    assert "3 nodes and 1 edge outside the largest component" in page
    assert "Nothing was merged or left out" not in page


def test_read_and_write_ignore_user_text_in_notes(saved, tmp_path):
    assert fd.read(saved("Every repeated edge is gone\npayer,payee,amount\na,b,5\nb,c,7\n")).n_edges == 2
    file = saved("Rows left out: none\nsource,target\na,b\n")
    assert fd.write(file, tmp_path / "copy.csv") == []
