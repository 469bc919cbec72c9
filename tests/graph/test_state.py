"""A graph's typed state follows it through derivations and pickling, as its notes do."""

import pickle

import pandas as pd
import pytest

import fiedler as fd
from fiedler.graph.graph import record_construction, replace_state
from fiedler.graph.state import GraphState

ROWS = [(0, 1, {"day": 1}), (1, 0, {"day": 1}), (0, 1, {"day": 2}), (1, 2, {"day": 2}), (3, 4, {"day": 2})]
DERIVATIONS = {
    "pickle": lambda graph: pickle.loads(pickle.dumps(graph)),
    "undirected": lambda graph: graph.undirected(),
    "reversed": lambda graph: graph.reversed(),
    "largest_component": lambda graph: graph.largest_component(),
    "filter_edges": lambda graph: graph.filter_edges("day=2"),
    "weighted_by": lambda graph: graph.weighted_by("count"),
    "without_edge_data": lambda graph: graph.without_edge_data(),
    "union of split layers": lambda graph: graph.layers("day").union,
    "union of given layers": lambda graph: fd.Layers({"only": graph}).union,
}


@pytest.fixture(scope="module")
def graph():
    return record_construction(fd.as_graph(ROWS, directed=True), "neighbors")


@pytest.fixture(scope="module")
def projection():
    return fd.as_graph(pd.DataFrame({"user": list("aabc"), "item": list("xyxy")}), bipartite=True).project("user")


@pytest.mark.parametrize("name", DERIVATIONS)
def test_state_keeps_constructions_in_derived_graph(name, graph):
    assert DERIVATIONS[name](graph).state.constructions == ("neighbors",)


@pytest.mark.parametrize("name", DERIVATIONS)
def test_state_has_merged_edges_agrees_with_notes(name, graph):
    derived = DERIVATIONS[name](graph)
    assert derived.state.has_merged_edges == any(note.kind in ("repeats", "folded") for note in derived.history)


def test_state_keeps_is_detached_after_pickling(graph):
    assert DERIVATIONS["pickle"](replace_state(graph, is_detached=True)).state.is_detached


def test_anonymous_drops_state(graph):
    assert graph.anonymous().state == GraphState()


def test_project_records_source_for_derived_graphs(projection):
    state = DERIVATIONS["pickle"](projection.subgraph(["a", "b"])).state
    assert state.constructions == ("projection",)
    assert state.projection_source.ids == ["a", "b", "c"]


def test_layers_drops_source_of_single_layer(projection):
    state = fd.Layers({"only": projection}).union.state
    assert state.constructions == ("projection",)
    assert state.projection_source is None
