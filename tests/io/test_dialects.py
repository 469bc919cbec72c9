"""Files in other programs' dialects are read correctly, or raise an error that names the unsupported construct."""

import io
import json
from xml.etree import ElementTree

import igraph
import networkx as nx
import numpy as np
import pytest
import scipy.io
from scipy import sparse

import fiedler as fd
from tests.support import get_graph_signature, make_random_graph, to_edge_dict

PATH_EDGES = {frozenset("ab"): 1, frozenset("bc"): 1}
NODES = [{"id": node} for node in "abc"]


def read_json(document):
    return fd.read(io.StringIO(json.dumps(document)), format="json")


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("convert", [nx.adjacency_data, nx.cytoscape_data])
def test_read_json_accepts_networkx_adjacency_and_cytoscape_forms(convert, directed):
    networkx_graph = nx.relabel_nodes(
        make_random_graph(0, directed=directed, weighted=True, loops=True).to("networkx"), "n{}".format
    )
    networkx_graph.graph["name"] = "made"
    assert get_graph_signature(read_json(convert(networkx_graph))) == get_graph_signature(fd.as_graph(networkx_graph))


@pytest.mark.parametrize(
    "document",
    [
        nx.adjacency_data(nx.path_graph("abc")),
        {"nodes": NODES, "links": [{"source": 0, "target": 1}, {"source": 1, "target": 2}]},
        {"nodes": NODES, "edges": [], "links": [{"source": "a", "target": "b"}, {"source": "b", "target": "c"}]},
        {"nodes": NODES, "edges": [{"from": u, "to": v, "source": "web"} for u, v in ("ab", "bc")]},
        {
            "nodes": [{"id": n, "name": n * 2} for n in "abc"],
            "links": [{"source": u * 2, "target": v * 2} for u, v in ("ab", "bc")],
        },
        {
            "nodes": [{"name": n, "index": index} for index, n in ((2, "c"), (0, "a"), (1, "b"))],
            "links": [{"source": 0, "target": 1}, {"source": 1, "target": 2}],
        },
        {
            "options": {"type": "undirected"},
            "nodes": [{"key": key, "attributes": {"id": other}} for key, other in zip("abc", "bca", strict=True)],
            "edges": [{"source": u, "target": v} for u, v in ("ab", "bc")],
        },
        {
            "network": {
                "items": [{"id": index + 1, "label": node} for index, node in enumerate("abc")],
                "links": [{"source_id": index, "target_id": index + 1, "strength": 1} for index in (1, 2)],
                "clusters": [{"cluster": 1, "label": "all"}],
            },
            "config": {"parameters": {"scale": 1}},
        },
        [
            *({"data": {"id": node, "source": "survey"}} for node in "abc"),
            *({"data": {"source": u, "target": v}} for u, v in ("ab", "bc")),
        ],
        {
            "nodes": [{"data": node} for node in NODES],
            "edges": [{"data": {"source": u, "target": v}} for u, v in ("ab", "bc")],
        },
    ],
)
def test_read_json_resolves_endpoints_by_dialect_key(document):
    graph = read_json(document)
    assert (to_edge_dict(graph), graph.n_nodes) == (PATH_EDGES, 3)


def test_read_json_uses_vosviewer_strength_as_weight():
    links = [{"source_id": 1, "target_id": 2, "strength": 7}]
    graph = read_json({"network": {"items": [{"id": 1}, {"id": 2}], "links": links}})
    assert to_edge_dict(graph) == {frozenset({1, 2}): 7}


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"nodes": NODES, "relations": [["a", "b"]]}, '"relations" could hold edges'),
        ({"nodes": NODES, "edges": [], "graph": {"ties": [{"u": "a", "v": "b"}]}}, '"graph.ties"'),
        ({"nodes": NODES, "neighbours": {"a": {"b": 1}}}, '"neighbours"'),
        ({"nodes": [{"id": "a", "friends": ["b"]}, {"id": "b"}]}, '"friends"'),
        ({"edges": [{"source": "a", "target": "b"}], "links": [{"source": "b", "target": "c"}]}, '"links" could'),
        ({"nodes": NODES, "links": [{"source": "x", "target": "y"}]}, "that it doesn't list"),
    ],
)
def test_read_json_rejects_unrecognized_edge_lists(document, message):
    with pytest.raises(fd.FileError, match=message):
        read_json(document)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.gml", "graph [ node [ id 1 ] node [ id 2 ] link [ source 1 target 2 ] ]", "'link"),
        ("g.gml", "graph [ node [ id 1 ] node [ id 2 ] ] edge [ source 1 target 2 ]", "'edge"),
        ("g.gml", "graph [ node [ id 1 ] arc [ from 1 to 1 ] arc [ from 1 to 2 ] ]", "'arc"),
        ("g.gml", "graph [ node [ id 1 ] node [ id 2 ] edge [ source 1 target 1 target 2 ] ]", "more than one target"),
        (
            "g.gml",
            'graph [ node [ id 1 label "a" ] node [ id 2 label "b" ] edge [ source 1 target "b" ] ]',
            "their labels",
        ),
        ("g.graphml", '<graphml><graph><node id="a"/><link source="a" target="a"/></graph></graphml>', "<link>"),
        (
            "g.graphml",
            '<graphml><graph><node id="a"/></graph><edge source="a" target="a"/></graphml>',
            "inside a <graph>",
        ),
        (
            "g.gexf",
            '<gexf><graph><nodes><node id="a"/></nodes><links><link u="a" v="a"/></links></graph></gexf>',
            "<links>",
        ),
        ("g.gexf", "<gexf><graph/><graph/></gexf>", "found 2"),
        ("g.graph", "3 1\n2\n3\n\n", "node 1 lists 2, which doesn't list it back.*header"),
        ("g.graph", "2 1 1\n2 5\n1 6\n", "at that weight"),
        ("g.net", "*Vertices 3\n*Edges 2\n1 2\n", "declares 2 lines"),
        ("g.mtx", "%%MatrixMarket matrix coordinate pattern general\n2 3 1\n1 3\n", "bipartite=True"),
        ("g.adj", "0 1 1\n1 0 0\n1 0 0\n", 'format="matrix"'),
        ("g.adj", "1 2 0.5\n2 3 1.5\n", "edges with weights"),
        ("g.adjlist", "a 1\nb {}\nb 0\n", "multi-line"),
        ("g.adjlist", "1: 2 3\n2: 3\n", "colon"),
        ("g.dl", "DL N=2 NM=2\nDATA:\n0 1\n1 0\n", "declares 2 matrices"),
        ("g.dl", "DL N=2\nDATA:\n0 1\n1\n", "4 cells"),
        ("g.dl", "DL N=2 FORMAT=BLOCKMATRIX\nDATA:\n", "'blockmatrix' is not read"),
        ("g.dl", "DL N=2 FORMAT=EDGELIST1\nDATA:\n1 2\n1 3\n", "line 4: '3' is not a node"),
    ],
)
def test_read_error_names_unsupported_construct(name, text, message, saved):
    with pytest.raises(fd.FileError, match=message):
        fd.read(saved(text, name))


@pytest.mark.parametrize(
    "body",
    [
        "FORMAT = FULLMATRIX\nLABELS:\na,b,c\nDATA:\n0 2 0\n2 0 1\n0 1 0",
        'format=fullmatrix diagonal absent\nrow labels:\n"a"\n"b"\n"c"\ncolumn labels:\na b c\ndata:\n2 0 2\n1 0 1',
        "labels embedded\ndata:\n  a b c\nc 0 1 0\na 0 2 0\nb 2 0 1",
        "format = lowerhalf labels: a b c data:\n0\n2 0\n0 1 0",
        "format = upperhalf diagonal = absent labels: a b c data: 2 0 1",
        "format = edgelist1\nlabels:\na b c\ndata:\n1 2 2\n2 1 2\n2 3\n3 2",
        "format = edgelist1\nlabels embedded:\ndata:\na, b, 2\nb a 2\nb c\nc b",
    ],
)
def test_read_dl_accepts_every_layout(body, saved):
    graph = fd.read(saved(f"DL N=3\n{body}\n", "network.txt"))
    assert get_graph_signature(graph) == get_graph_signature(fd.as_graph([("a", "b", 2), ("b", "c", 1)]))


@pytest.mark.parametrize(
    "text",
    [
        "DL n=4\nformat = nodelist1\nlabels embedded:\ndata:\nann bo cy\ncy ann\ndi\n",
        "DL n=4\nformat = edgelist1\nlabels:\nann,bo,cy,di\ndata:\n1 2 4\n3 1 2\n",
    ],
)
def test_read_dl_matches_igraph(text, saved):
    file = saved(text, "g.dl")
    assert get_graph_signature(fd.read(file)) == get_graph_signature(fd.as_graph(igraph.Graph.Read_DL(str(file))))


def test_read_dl_accepts_bipartite_matrix(saved):
    graph = fd.read(saved("dl nr=2, nc=3\nrow labels:\nann bo\ndata:\n1 0 1\n0 0 1\n", "g.dl"))
    assert (graph.n_nodes, graph.n_edges, to_edge_dict(graph.project("row"))) == (5, 3, {frozenset({"ann", "bo"}): 1})


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (
            "DL\nN=4 NM=2\nFORMAT = FULLMATRIX\nDATA:\n0 1 0 0\n" + "0 0 0 0\n" * 4 + "0 0 1 0\n" + "0 0 0 0\n" * 2,
            "'1', '2'",
        ),
        ("dl n=4 nm=2 format=edgelist1\nmatrix labels:\nlikes,dislikes\ndata:\n1 2\n!\n2 3\n", "'likes', 'dislikes'"),
        ('*Vertices 4\n*Arcs :1 "likes"\n1 2\n*Arcs :2 "dislikes"\n2 3\n', "'likes', 'dislikes'"),
        ('*Vertices 4\n*Arcs :1 "likes"\n*Arcs :2 "dislikes"\n*Arcs\n1: 1 2\n2: 2 3 1\n', "'likes', 'dislikes'"),
        ("*Vertices 4\n*Arcs\n1: 1 2\n2: 2 3\n", "'1', '2'"),
    ],
)
def test_read_merges_relations_and_names_them_in_note(text, names, saved):
    graph = fd.read(saved(text, "network"))
    assert (graph.nodes, to_edge_dict(graph)) == ([1, 2, 3, 4], {(1, 2): 1, (2, 3): 1})
    assert graph.notes == (f"2 relations merged into one graph: {names}", "1 column unused: 'relation'")


def test_read_pajek_accepts_infomap_dialect(saved):
    text = '# a network\n*Vertices 3\n1 "a"\n2 "b"\n3 "c"\n*Links 2\n# source target weight\n1 2 1\n2 3\n'
    assert to_edge_dict(fd.read(saved(text, "g.net"))) == PATH_EDGES


@pytest.mark.parametrize("weights", [(5, 0), (0, 5), (0, 5, 0)])
def test_read_gexf_keeps_last_nonzero_dynamic_weight(weights, saved):
    attvalues = "".join(
        f'<attvalue for="weight" value="{weight}" start="{index}"/>' for index, weight in enumerate(weights)
    )
    text = f"""<gexf><graph mode="dynamic"><attributes class="edge" mode="dynamic">
    <attribute id="weight" title="Weight" type="float"/></attributes><nodes><node id="a"/><node id="b"/></nodes>
    <edges><edge source="a" target="b"><attvalues>{attvalues}</attvalues></edge></edges></graph></gexf>"""
    assert to_edge_dict(fd.read(saved(text, "g.gexf"))) == {frozenset("ab"): 5}


def test_read_gml_keeps_all_values_of_repeated_key(saved):
    graph = fd.read(saved('graph [ node [ id 1 tags "x" tags "y" ] node [ id 2 tags "z" ] ]', "g.gml"))
    assert graph.node_data["tags"].tolist() == [["x", "y"], "z"]


def test_read_gml_accepts_networkx_lists(tmp_path):
    networkx_graph = nx.Graph()
    networkx_graph.add_nodes_from([("a", {"tags": [1, 2, 3]}), ("b", {"tags": [4]})])
    nx.write_gml(networkx_graph, tmp_path / "networkx.gml")
    assert fd.read(tmp_path / "networkx.gml").node_data["tags"].tolist() == [[1, 2, 3], [4]]


def test_read_graphml_notes_overwritten_value(saved):
    text = '<graphml><graph><node id="a"><data key="t">x</data><data key="t">y</data></node></graph></graphml>'
    assert fd.read(saved(text, "g.graphml")).notes == ("1 value replaced by a later one for the same key",)


@pytest.mark.parametrize("convert", [np.array, sparse.coo_array])
def test_read_matrix_market_accepts_scipy_output(convert, tmp_path):
    counts = np.array([[0, 2, 0], [3, 0, 1], [0, 0, 0]], np.uint32)
    path = tmp_path / "g.mtx"
    scipy.io.mmwrite(path, convert(counts))
    assert np.array_equal(fd.read(path).adjacency.toarray(), counts)
    scipy.io.mmwrite(path, convert(counts[:2]))
    assert np.array_equal(fd.read(path, bipartite=True).adjacency.toarray()[:2, 2:], counts[:2])


@pytest.mark.parametrize("extension", ["graphml", "gexf"])
def test_write_xml_uses_schema_spelling_of_non_finite_numbers(extension, tmp_path):
    values = [float("nan"), float("inf"), float("-inf")]
    path = tmp_path / f"g.{extension}"
    fd.write(fd.as_graph([(0, 1), (1, 2)]).with_node_data({"x": values}), path)
    cells = [element for element in ElementTree.parse(path).iter() if element.tag.endswith(("}data", "}attvalue"))]
    assert [cell.text or cell.get("value") for cell in cells] == ["NaN", "INF", "-INF"]
    assert np.array_equal(fd.read(path).node_data["x"], values, equal_nan=True)


@pytest.mark.parametrize("element_index", [0, 400, -4])
def test_read_graphml_handles_unusual_element_in_any_chunk(saved, element_index):
    graph = nx.gnm_random_graph(300, 900, seed=1, directed=True)
    nx.set_edge_attributes(graph, {edge: 1 + index / 8 for index, edge in enumerate(graph.edges)}, "weight")
    nx.set_node_attributes(graph, {node: f"kind {node % 3}" for node in graph}, "kind")
    text = "\n".join(nx.generate_graphml(graph))
    element_offsets = [index for index in range(len(text)) if text.startswith(("<node ", "<edge "), index)]
    offset = element_offsets[element_index]

    def read_with_inserted(markup):
        return fd.read(saved(text[:offset] + markup + text[offset:], "g.graphml"))

    nested = read_with_inserted('<node id="300"><graph><node id="301"/><edge source="301" target="0"/></graph></node>')
    assert to_edge_dict(nested) == to_edge_dict(fd.as_graph(graph)) | {(301, 0): 1}
    assert dict(zip(nested.nodes, nested.node_data["kind"].tolist(), strict=True)) == {
        300: None,
        301: None,
        **dict(graph.nodes(data="kind")),
    }
    for markup, message in [("<hyperedge/>", "hyperedges"), ('<link source="1" target="2"/>', "<link>")]:
        with pytest.raises(fd.FileError, match=message):
            read_with_inserted(markup)


def test_read_adjacency_list_ignores_separators_in_comments_before_long_row(saved):
    text = "#run.py --only csv|tsv, 300,000\n# GMT Mon Jan  4\n# \n" + " ".join(map(str, range(20_000))) + "\n1\n2 3\n"
    assert fd.read(saved(text, "g.adjlist")).n_edges == 20_000
