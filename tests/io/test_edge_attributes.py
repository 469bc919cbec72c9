"""Edge attributes round-trip through every format and library that supports them."""

import networkx as nx
import numpy as np
import pytest

import fiedler as fd
from tests.support import to_ordered_edge_dict

FORMATS = ["csv", "tsv", "parquet", "graphml", "gexf", "gml", "json"]
WORDS = ["card", "a b", 'say "x"', "<&>", "é,;|", "=1+1", "two\nlines", "007", "#tag"]


def make_attributed_graph(seed):
    rng = np.random.default_rng(seed)
    edge_count = 25
    start = np.datetime64("2026-01-01")
    columns = {
        "integer": rng.integers(-(10**6), 10**6, edge_count),
        "real": rng.normal(size=edge_count) * 10.0 ** rng.integers(-8, 8, edge_count),
        "words": [*WORDS, *rng.choice(WORDS, edge_count - len(WORDS)).tolist()],
        "day": start + rng.integers(400, size=edge_count),
        "moment": start + rng.integers(10**7, size=edge_count).astype("m8[s]"),
        "gaps": [None if rng.random() < 0.3 else row / 4 for row in range(edge_count)],
        "label": [None if row % 3 else f"x{row}" for row in range(edge_count)],
    }
    endpoints = rng.choice(list("abcdef"), (2, edge_count))
    weights = rng.integers(1, 9, edge_count) / 2 if seed % 3 else None
    return fd.Graph.from_edges(*endpoints, weights, directed=bool(seed % 2), edge_data=columns)


def list_edge_rows(graph):
    """Return the sorted attribute names of ``graph``, and its sorted edge list_edge_rows as text."""
    data = graph.edge_data
    endpoints = zip(data["source"], data["target"], strict=True)
    attributes = {name: data[name].astype(str).tolist() for name in data if name not in ("source", "target")}
    edge_rows = zip(
        [pair if graph.directed else tuple(sorted(pair)) for pair in endpoints],
        *map(attributes.get, sorted(attributes)),
        strict=True,
    )
    return sorted(attributes), sorted(edge_rows)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("seed", range(6))
def test_edge_attributes_round_trip_through_file(format, seed, tmp_path):
    graph = make_attributed_graph(seed)
    file = tmp_path / f"graph.{format}"
    fd.Registry().save(graph, file)
    restored = fd.read(file)
    assert (to_ordered_edge_dict(restored), restored.directed, list_edge_rows(restored)) == (
        to_ordered_edge_dict(graph),
        graph.directed,
        list_edge_rows(graph),
    )


@pytest.mark.parametrize("backend", ["networkx", "igraph"])
@pytest.mark.parametrize("seed", [1, 2, 4, 5])
def test_edge_attributes_round_trip_through_library(backend, seed):
    graph = make_attributed_graph(seed)
    restored = fd.as_graph(graph.to(backend))
    assert (to_ordered_edge_dict(restored), list_edge_rows(restored)) == (
        to_ordered_edge_dict(graph),
        list_edge_rows(graph),
    )


@pytest.mark.parametrize(
    ("format", "read"), [("graphml", nx.read_graphml), ("gexf", nx.read_gexf), ("gml", nx.read_gml)]
)
def test_write_stores_carried_dates_readable_by_networkx(format, read, tmp_path):
    graph = fd.as_graph(
        [("a", "b", {"on": "2026-03-01", "sum": 2}), ("a", "b", {"on": "2026-03-02", "sum": 3})], weight="sum"
    )
    fd.write(fd.detect(graph), tmp_path / f"result.{format}", carry=["on", "sum"])
    edges = [
        (data["on"], data["sum"], data["weight"]) for *_, data in read(tmp_path / f"result.{format}").edges(data=True)
    ]
    assert edges == [("2026-03-01", 2, 2), ("2026-03-02", 3, 3)]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("text", "options", "condition"),
    [
        ("source,target,weight,n\na,b,2,1\nb,a,2,2\nb,c,3,3\n", {}, "n<3"),
        ("source,target,weight,n\na,b,2,1\nb,a,2,2\nb,c,3,3\nc,b,3,4\n", {}, "n!=3"),
        ("source,target,weight,n\na,b,2,1\nb,a,2,2\nb,c,3,3\nc,b,3,4\n", {}, "n>0"),
        ("source,target,weight,value,n\na,b,2,7,1\nb,c,3,7,3\n", {"weight": None}, "n>0"),
        ("source,target,weight,type,id,n\na,b,2,x,5,1\nb,c,3,y,5,3\n", {"weight": "n", "directed": True}, "n>0"),
        ("source,target,Type,n\na,b,Directed,1\nb,c,Undirected,2\n", {}, "n>0"),
        ("source,target,n\na,b,1\nb,a,2\n", {"repeats": "count"}, "n>0"),
        ("source,target,weight,n\na,b,2,1\na,b,-2,2\nb,c,1,3\nc,a,0,4\n", {}, "n>0"),
    ],
)
def test_save_of_filtered_rows_reproduces_graph(format, text, options, condition, saved, tmp_path):
    graph = fd.read(saved(text), **options).filter_edges(condition)
    file = tmp_path / f"graph.{format}"
    fd.Registry().save(graph, file)
    assert (to_ordered_edge_dict(fd.read(file)), fd.read(file).kind) == (to_ordered_edge_dict(graph), graph.kind)
    assert to_ordered_edge_dict(fd.as_graph(graph.to("networkx"))) == to_ordered_edge_dict(graph)


@pytest.mark.parametrize("format", ["edges", "net", "mtx"])
def test_write_warns_if_format_lacks_edge_attributes(format, tmp_path):
    with pytest.warns(fd.LossWarning, match=r"can't hold the edge attributes \(kind\)"):
        fd.write(fd.as_graph([(1, 2, {"kind": "x"})]), tmp_path / f"graph.{format}")


PAJEK = """*Vertices 3
1 "a"
2 "b"
3 "c"
*Arcs :1 "likes"
1 2 2 [1-3,7]
2 3 [4-*]
*Arcs :2 "dislikes"
3 1 1 c Red
*Arcs
1: 3 2 5 [2]
"""


def test_read_pajek_stores_relations_and_times_as_attributes(saved):
    graph = fd.read(saved(PAJEK, "in.net"))
    assert graph.edge_data["time"].tolist() == ["1-3,7", "4-*", None, "2"]
    assert np.array_equal(
        [graph.edge_data["start"], graph.edge_data["end"]], [[1, 4, np.nan, 2], [7, np.nan, np.nan, 2]], True
    )
    assert {name: to_ordered_edge_dict(layer) for name, layer in graph.layers("relation").items()} == {
        "dislikes": {("c", "a"): 1},
        "likes": {("a", "b"): 2, ("b", "c"): 1, ("c", "b"): 5},
    }


def test_write_pajek_round_trips_relations_and_times(saved, tmp_path):
    graph = fd.read(saved(PAJEK, "in.net"))
    fd.write(graph, tmp_path / "out.net")
    assert list_edge_rows(fd.read(tmp_path / "out.net")) == list_edge_rows(graph)


@pytest.mark.parametrize(
    ("name", "text", "column"),
    [
        (
            "in.dl",
            "DL N=3 NM=2\nlabels:\na b c\nmatrix labels:\nwork play\ndata:\n0 1 0 1 0 0 0 0 0\n0 0 0 0 0 1 0 1 0\n",
            "relation",
        ),
        ("in.sif", "a work b\nb play c\n", "interaction"),
    ],
)
def test_layers_splits_dl_and_sif_relations(name, text, column, saved):
    layers = fd.read(saved(text, name)).layers(column)
    assert {name: to_ordered_edge_dict(layer) for name, layer in layers.items()} == {
        "work": {("a", "b"): 1},
        "play": {("b", "c"): 1},
    }


def test_read_gexf_stores_times_as_attributes(saved):
    edges = '<edge source="a" target="b" start="1.0"/>'
    edges += '<edge source="b" target="a"><spells><spell start="2.5" end="3"/></spells></edge>'
    graph = fd.read(
        saved(
            f'<gexf><graph><nodes><node id="a"/><node id="b"/></nodes><edges>{edges}</edges></graph></gexf>', "in.gexf"
        )
    )
    assert graph.edge_data["start"].tolist() == [1, 2.5]


@pytest.mark.parametrize("weight", [None, 5])
def test_to_networkx_keeps_reciprocal_rows_with_different_attributes(weight):
    def convert_to_networkx(*kinds):
        return fd.Graph.from_edges(["a", "b"], ["b", "a"], weight and [weight] * 2, edge_data={"kind": kinds}).to(
            "networkx"
        )

    assert sorted(kind for *_, kind in convert_to_networkx("card", "cash").edges(data="kind")) == ["card", "cash"]
    assert convert_to_networkx("x", "x").size() == 1
    assert convert_to_networkx("card", "cash").size("weight") == (weight or 2)


@pytest.mark.parametrize("coupling", [None, 1])
@pytest.mark.parametrize("weight", [None, "integer"])
def test_save_of_layered_result_keeps_edge_attributes(coupling, weight, tmp_path):
    graph = fd.as_graph(make_attributed_graph(0), weight=weight)
    result = fd.detect(graph.layers("day", "6mo"), coupling=coupling)
    fd.Registry().save(result, tmp_path / "result.gexf", carry=True)
    restored = fd.read(tmp_path / "result.gexf")
    assert sorted(restored.edge_data["day"]) == sorted(graph.edge_data["day"])
    assert to_ordered_edge_dict(restored) == pytest.approx(to_ordered_edge_dict(result.graph))


@pytest.mark.parametrize("format", ["json", "gexf", "csv"])
def test_save_preserves_edge_attributes_named_id_and_type(format, saved, tmp_path):
    graph = fd.read(saved('{"links": [{"source": "a", "target": "b", "id": "tx1", "type": "Directed"}]}', "in.json"))
    file = tmp_path / f"out.{format}"
    fd.Registry().save(graph, file)
    assert (fd.read(file).edge_data["id"].tolist(), fd.read(file).directed) == (["tx1"], False)


def test_write_graphml_omits_attribute_with_forbidden_character(tmp_path):
    with pytest.warns(fd.LossWarning, match="'memo'"):
        fd.write([(1, 2, {"memo": "\x01", "n": 1})], tmp_path / "out.graphml")
    assert list(fd.read(tmp_path / "out.graphml").edge_data) == ["source", "target", "n"]
