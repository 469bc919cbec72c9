"""Read each graph file format, including its defaults, dialects and errors."""

import csv
import gzip

import networkx as nx
import pytest

import fiedler as fd
from tests.support import DATA_DIRECTORY, get_graph_signature, make_plugin, require_data_file, to_edge_dict

GRAPHML = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="w" for="edge" attr.name="weight" attr.type="double"><default>2</default></key>
<key id="c" for="node" attr.name="age" attr.type="int"><default>7</default></key>
<graph edgedefault="undirected"><node id="a"><data key="c">1</data></node><node id="b"/><node id="c"/>
<edge source="a" target="b" directed="true"/><edge source="b" target="c"><data key="w">5</data></edge>
</graph></graphml>"""
GEXF = """<gexf><graph defaultedgetype="undirected">
<attributes class="node"><attribute id="0" title="age" type="integer"><default>7</default></attribute></attributes>
<nodes><node id="0" label="a"><attvalues><attvalue for="0" value="1"/></attvalues></node>
<node id="1" label="b"/><node id="2" label="c"/></nodes>
<edges><edge source="0" target="1" type="directed" weight="2"/><edge source="1" target="2" weight="5"/>
</edges></graph></gexf>"""
PAJEK = '*Vertices 3\n1 "a"\n2 b\n3 "c"\n*Arcs\n1 2 2 c Blue\n*Edges\n2 3 5\n*Partition age\n*Vertices 3\n1\n7\n7\n'
GML = """graph [ node [ id 1 label "a" age 1 ] node [ id 2 label "b" age 7 ] node [ id 3 label "c" age 7 ] # a remark
edge [ source 1 target 2 directed 1 value 2 ] edge [ source 2 target 3 value 5 ] ]"""
GRAPHOLOGY = """{"options": {"type": "mixed"}, "nodes": [{"key": "a", "attributes": {"age": 1}},
{"key": "b", "attributes": {"age": 7}}, {"key": "c", "attributes": {"age": 7}}], "edges": [
{"source": "a", "target": "b", "attributes": {"weight": 2}},
{"source": "b", "target": "c", "undirected": true, "attributes": {"weight": 5}}]}"""


@pytest.mark.parametrize("text", [GRAPHML, GEXF, PAJEK, GML, GRAPHOLOGY])
def test_read_applies_defaults_and_keeps_mixed_directions(text, saved):
    graph = fd.read(saved(text, "no_extension"))
    assert to_edge_dict(graph) == {("a", "b"): 2, ("b", "c"): 5, ("c", "b"): 5}
    assert graph.node_data["age"].tolist() == [1, 7, 7]


@pytest.mark.parametrize(
    ("labels", "nodes"),
    [
        (("", ""), [5, 3]),
        (('label "x"', 'label "x"'), [5, 3]),
        (('label "Zoë"', 'label "Zo&#235; &amp; co"'), ["Zoë", "Zoë & co"]),
    ],
)
def test_read_gml_uses_labels_as_ids_only_if_distinct(labels, nodes, saved):
    edge = "edge [ source 5 target 3 weight 1e-3 colour 1 ]"
    graph = fd.read(saved(f"graph [ node [ id 5 {labels[0]} ] node [ id 3 {labels[1]} ] {edge} {edge} ]", "g.gml"))
    assert (graph.nodes, list(to_edge_dict(graph).values())) == (nodes, [0.002])
    assert "colour" in graph.edge_data


@pytest.mark.parametrize(
    ("name", "text", "nodes", "edge_count"),
    [
        (
            "g.gml",
            'graph\n[\nCreator "Gephi"\nnode\n[\nid node 0\n]\nnode\n[\nid b\n]\n'
            "edge\n[\nsource node 0\ntarget b\n]\n]",
            ["node 0", "b"],
            1,
        ),
        ("g.json", '{"nodes": [{"name": "a"}, {"name": "b"}], "links": [{"source": 0, "target": 1}]}', ["a", "b"], 1),
        (
            "g.json",
            '{"nodes": [{"id": 1}, {"id": [2, 3]}], "edges": [{"source": "1", "target": [2, 3]}]}',
            [1, (2, 3)],
            1,
        ),
        (
            "g.cyjs",
            '{"elements": [{"data": {"id": "7", "name": "a"}}, {"data": {"source": "7", "target": "7"}}]}',
            ["a"],
            1,
        ),
        ("g.graph", "% remark\n4 1 1\n\n3 5\n2 5\n\n", [1, 2, 3, 4], 1),
        ("g.mtx", "%MatrixMarket matrix coordinate pattern symmetric\n3 3 1\n2 1\n", [1, 2, 3], 1),
        ("g.mtx", "%%MatrixMarket matrix array real general\n2 2\n0\n0\n3\n0\n", [1, 2], 1),
        ("g.net", "*vertices 3\n*arcslist\n1 2 3\n", [1, 2, 3], 2),
        ("g.net", "*Vertices 2\n*Matrix\n0 1\n0 0\n", [1, 2], 1),
        ("g.adjlist", "#script.py\n# GMT today\n#\na b c\nb c\nd\n", ["a", "b", "c", "d"], 3),
        ("g.sif", "a b\tpp\tc\td e\nf\n", ["a b", "c", "d e", "f"], 2),
        ("out.shop", "% bip unweighted\n1 1\n", [("source", 1), ("target", 1)], 1),
    ],
)
def test_read_accepts_dialect(name, text, nodes, edge_count, saved):
    graph = fd.read(saved(text, name))
    assert (graph.nodes, graph.n_edges) == (nodes, edge_count)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.gml", "graph [ node [ id 1 ]", "truncated"),
        ("g.gml", "graph [ node [ id 1 ] node [ id 1 ] ]", "two nodes have the id"),
        ("g.gml", 'graph [ node [ id 1 ] edge [ source 1 target 1 weight "x" ] ]', "weight 'x'"),
        ("g.graphml", "<graphml><graph><hyperedge/></graph></graphml>", "hyperedges"),
        ("g.graphml", "<graphml>\n<graph>", "line 2"),
        ("g.json", '{"nodes": [\n1,]}', "line 2"),
        ("g.graph", "3 2\n2\n1\n", "declares 2 edges"),
        ("g.graph", "2 1\n2\n7\n", "line 3: '7' is not a node"),
        ("g.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 1\n", "declares 2 entries"),
        ("g.mtx", "%%MatrixMarket matrix coordinate complex general\n", "line 1"),
        ("g.net", "*Vertices 2\n*Edges\n1 3\n", "line 3"),
        ("g.csv.gz", gzip.compress(b"1,2\n" * 100, mtime=0)[:-10], "truncated"),
    ],
)
def test_read_error_names_file_and_defect(name, text, message, saved):
    with pytest.raises(fd.FileError, match=f"{name}.*{message}"):
        fd.read(saved(text, name))


def test_plugin_format_round_trips_with_compression(saved, tmp_path):
    def read_pairs(source, options):
        return fd.as_graph([tuple(word) for word in source.text().split()])

    def write_pairs(graph, file):
        file.write(" ".join(map("".join, map(sorted, to_edge_dict(graph)))).encode())

    registry = fd.Registry()
    registry.register(
        make_plugin(formats=[fd.Format("pairs", extensions=[".pairs"], read=read_pairs, write=write_pairs)])
    )
    graph = registry.read(saved("ab bc", "g.pairs"))
    registry.write(graph, tmp_path / "copy.pairs.gz")
    assert get_graph_signature(registry.read(tmp_path / "copy.pairs.gz")) == get_graph_signature(
        fd.as_graph([("a", "b"), ("b", "c")])
    )


def list_public_graphs():
    if not (DATA_DIRECTORY / "MANIFEST.tsv").exists():
        return [pytest.param(None, marks=pytest.mark.skip(reason="the public data sets are absent"))]
    rows = csv.DictReader((DATA_DIRECTORY / "MANIFEST.tsv").read_text().splitlines(), delimiter="\t")
    return [
        pytest.param(row, id=row["path"]) for row in rows if row["simple_edges"] and not row["path"].endswith(".npz")
    ]


@pytest.mark.parametrize("manifest_row", list_public_graphs())
def test_read_matches_manifest_counts_of_public_graph(manifest_row):
    path = manifest_row["path"]
    options = {}
    if "blogcatalog" in path:
        options["format"] = "adjlist"
    elif "bitcoin" in path:
        options["weight"] = None
    graph = fd.read(DATA_DIRECTORY / path, **options)
    simple = graph.unweighted().undirected().without_loops()
    assert (simple.n_nodes, simple.n_edges) == (int(manifest_row["nodes"]), int(manifest_row["simple_edges"]))
    assert graph.weighted == (manifest_row["weighted"] != "no" and "bitcoin" not in path)


def test_read_keeps_ids_and_total_amount_of_payments():
    file = require_data_file("payments/payments_month1.csv.gz")
    with gzip.open(file, "rt") as text:
        ids = {row[column] for row in csv.DictReader(text) for column in ("payer", "payee")}
    graph = fd.read(file, weight="amount")
    assert (set(graph.nodes), len(ids)) == (ids, 19_819)
    assert graph.edges().weights.sum() == pytest.approx(30_073_464.54, abs=1e-4)


@pytest.mark.parametrize(
    "irregular_text", ["", 'edge [ target 3 source 41 weight 2 note "] edge [" ]', "# edge [ source 1 ]"]
)
def test_read_gml_handles_irregular_edge_within_run(saved, irregular_text):
    edges = [f"edge [ source {u} target {u + 1} weight {u + 0.5} ]" for u in range(40)]
    nodes = [f'node [ id {u} label "n{u}" ]' for u in range(42)]
    path = saved("\n".join(["graph [", *nodes, *edges[:20], irregular_text, *edges[20:], "]"]), "g.gml")
    expected = {frozenset((u, v)): weight for u, v, weight in nx.read_gml(path).edges(data="weight")}
    assert to_edge_dict(fd.read(path)) == expected


@pytest.mark.parametrize(
    "irregular_text", ['label "two words" age 1', 'label "x"', 'age 2.5 label "]"', 'label "&#233;" age "7"']
)
def test_read_gml_keeps_order_and_attributes_of_node_run(saved, irregular_text):
    nodes = [f'node [ id {u} label "n{99 - u}" age {u} ]' for u in range(40)]
    nodes[20] = f"node [ id 20 {irregular_text} ]"
    path = saved("\n".join(["graph [", *nodes, "edge [ source 20 target 39 ]", "]"]), "g.gml")
    actual = fd.read(path).to("networkx")
    expected = nx.read_gml(path)
    assert list(actual.nodes(data=True)) == list(expected.nodes(data=True))
    assert list(actual.edges) == list(expected.edges)


def test_read_pajek_keeps_id_with_comma_as_text(saved):
    assert fd.read(saved('*Vertices 2\n1 "3"\n2 "4,5"\n*Edges\n1 2\n', "g.net")).nodes == ["3", "4,5"]
