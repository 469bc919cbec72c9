"""Write graphs and results in each format, and read them restored with fiedler and other libraries."""

import csv
import json
import random
import stat
import warnings

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io

import fiedler as fd
from tests.support import get_graph_signature, make_bridged_triangles, make_plugin, make_random_graph, to_edge_dict

EXTENSIONS = ["csv", "tsv", "edges", "parquet", "gml", "graphml", "gexf", "json", "mtx", "net", "graph", "csv.gz"]
ID_FRAGMENTS = [
    *"ab01 ,;|\t\n\r\"'#%=+-@<>&\\{}[]().*é\u00a0\u2028中😀",
    "New York",
    "&amp;",
    "source",
    "NA",
    "=SUM(A1)",
    "]]>",
    "sep=",
]


def write_without_warnings(obj, path, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", fd.LossWarning)
        return fd.write(obj, path, **options)


def make_arbitrary_graph(seed, extension):
    """Return a graph with random ids and weights that the format ``extension`` can store."""
    rng = random.Random(seed)
    is_metis = extension == "graph"
    ids = sorted({"".join(rng.choices(ID_FRAGMENTS, k=rng.randint(1, 4))) for _ in range(8)})
    if seed % 5 == 0:
        ids = rng.sample([0, 1, -7, 2**31, 2**63, 10**25, 1_700_000_000, 3], 6)
    directed = not is_metis and rng.random() < 0.5
    pairs = {tuple(rng.sample(ids[1:], 2) if is_metis else rng.choices(ids[1:], k=2)) for _ in range(rng.randint(1, 9))}
    draw_weight = rng.choice(
        [
            lambda: rng.uniform(-1, 1) * 10 ** rng.randint(-300, 300),
            lambda: rng.randint(1, 9) * 1e-7,
            lambda: 1.7e9 + rng.randint(0, 9),
        ]
    )
    weights = [rng.randint(1, 10**6) if is_metis else draw_weight() for _ in pairs] if rng.random() < 0.6 else None
    nodes = None if "sv" in extension else ids
    return fd.Graph.from_edges(*zip(*sorted(pairs), strict=True), weights, nodes=nodes, directed=directed)


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_write_round_trips_arbitrary_ids_and_weights(extension, tmp_path):
    for seed in range(150):
        graph = make_arbitrary_graph(seed, extension)
        path = tmp_path / f"g.{extension}"
        write_without_warnings(graph, path)
        restored = fd.read(path)
        assert (get_graph_signature(restored, str), restored.weighted) == (
            get_graph_signature(graph, str),
            graph.weighted,
        ), seed


@pytest.mark.parametrize("extension", EXTENSIONS)
@pytest.mark.parametrize("node_count", [0, 3])
def test_write_round_trips_edgeless_graph(extension, node_count, tmp_path):
    path = tmp_path / f"g.{extension}"
    notes = write_without_warnings(fd.Graph.from_edges([], [], nodes=range(node_count)), path)
    assert (
        fd.read(path).nodes == range(node_count)
        or "can't hold the 3 isolated nodes; Parquet and GraphML can" in notes[0]
    )


def convert_frame_to_networkx(frame):
    return nx.from_pandas_edgelist(frame, edge_attr="weight", create_using=nx.DiGraph if "type" in frame else nx.Graph)


NETWORKX_READERS = {
    "gml": nx.read_gml,
    "graphml": nx.read_graphml,
    "gexf": nx.read_gexf,
    "net": nx.read_pajek,
    "json": lambda path: nx.node_link_graph(json.loads(path.read_text()), edges="edges"),
    "csv": lambda path: convert_frame_to_networkx(pd.read_csv(path, dtype={"source": str, "target": str})),
}
IGRAPH_ID_ATTRIBUTES = {"gml": "label", "graphml": "id", "net": "name"}


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(
    ("extension", "library"),
    [*((e, "networkx") for e in NETWORKX_READERS), *((e, "igraph") for e in IGRAPH_ID_ATTRIBUTES)],
)
def test_write_output_is_readable_by_networkx_and_igraph(extension, library, directed, tmp_path):
    ids = [
        "New York",
        "007",
        "a <c>" if library == "igraph" else "a&b <c>",
        "Zoe" if (extension, library) == ("gml", "igraph") else "Zoë",
        "alone",
    ]
    graph = fd.Graph.from_edges(
        ids[:4], [*ids[1:4], ids[3]], [1e-7, 2, 3.25, 4], nodes=ids[: 4 if extension == "csv" else 5], directed=directed
    )
    path = tmp_path / f"g.{extension}"
    fd.write(graph, path)
    if library == "igraph":
        read = igraph.Graph.Read(str(path))
        read.vs["name"] = read.vs[IGRAPH_ID_ATTRIBUTES[extension]]
    else:
        read = NETWORKX_READERS[extension](path)
    assert get_graph_signature(fd.as_graph(read)) == get_graph_signature(graph)


@pytest.mark.parametrize("directed", [False, True])
def test_write_mtx_and_edge_list_are_readable_by_scipy_and_networkx(directed, tmp_path):
    graph = make_random_graph(0, 12, 40, directed=directed, weighted=True, loops=True)
    fd.write(graph, tmp_path / "g.mtx")
    fd.write(graph, tmp_path / "g.edges")
    assert np.array_equal(scipy.io.mmread(tmp_path / "g.mtx", spmatrix=False).toarray(), graph.adjacency.toarray())
    read = nx.read_weighted_edgelist(
        tmp_path / "g.edges", nodetype=int, create_using=nx.DiGraph if directed else nx.Graph
    )
    assert get_graph_signature(fd.as_graph(read)) == get_graph_signature(graph)


def test_write_metis_matches_manual_layout(tmp_path):
    fd.write(fd.Graph.from_edges([1, 2], [2, 4], [5, 6], nodes=[1, 2, 3, 4]), tmp_path / "g.graph")
    assert (tmp_path / "g.graph").read_text() == "4 2 1\n2 5\n1 5 4 6\n\n2 6\n"


@pytest.mark.parametrize("extension", ["gml", "graphml", "gexf", "json"])
def test_write_round_trips_node_attributes_without_replacing_ids(extension, tmp_path):
    data = {"age": [1, None, 3], "score": [0.5, 1e-9, 2.0], "name": ["x", "y", "<z>"], "label": ["p", "q", "r"]}
    path = tmp_path / f"g.{extension}"
    with pytest.warns(fd.LossWarning, match="'label' is written as 'label_'"):
        fd.write(fd.Graph.from_edges([7], [8], nodes=[9, 8, 7], node_data=data), path)
    restored = fd.read(path)
    assert restored.nodes == [9, 8, 7]
    assert {name.rstrip("_"): column.tolist() for name, column in restored.node_data.items()} == data


@pytest.mark.parametrize(
    ("graph", "name", "message"),
    [
        (make_bridged_triangles(0.5), "g.graph", "METIS can't hold weights.*Matrix Market"),
        (fd.as_graph([(1, "1")]), "g.csv", "both print as '1'.*JSON"),
        (fd.as_graph([("a\x01", "b")]), "g.graphml", "XML can't hold.*JSON"),
        (fd.as_graph([("", "b")]), "g.csv", "empty"),
        (make_bridged_triangles(), "g.sif", "use one of"),
    ],
)
def test_write_rejects_unrepresentable_graph_and_keeps_existing_file(graph, name, message, saved, tmp_path):
    old_path = saved("old", name)
    with pytest.raises(fd.InputError, match=message):
        fd.write(graph, old_path)
    assert (old_path.read_text(), list(tmp_path.iterdir())) == ("old", [old_path])


def test_write_keeps_existing_file_when_interrupted(saved, tmp_path):
    def write_then_interrupt(graph, file):
        file.write(b"half")
        raise KeyboardInterrupt

    registry = fd.Registry()
    old_path = saved("old", "g.half")
    registry.register(make_plugin(formats=[fd.Format("half", extensions=[".half"], write=write_then_interrupt)]))
    with pytest.raises(KeyboardInterrupt):
        registry.write(make_bridged_triangles(), old_path)
    assert (old_path.read_text(), list(tmp_path.iterdir())) == ("old", [old_path])


def test_write_keeps_file_mode_and_follows_symlink(saved, tmp_path):
    old_path = saved("old")
    old_path.chmod(0o600)
    link = tmp_path / "link.csv"
    link.symlink_to(old_path)
    fd.write(make_bridged_triangles(), link)
    assert (link.is_symlink(), stat.S_IMODE(old_path.stat().st_mode), fd.read(old_path).n_edges) == (True, 0o600, 7)


def test_write_csv_escapes_formulas_reversibly(tmp_path):
    risky = ["=1+1", "+SUM(A1)", "-cmd|' /C calc'!A0", "@HYPERLINK (x)", "'=already", " =padded"]
    harmless = ["@handle", "-5", "+442071234567", "+44 (0)20", "'quoted'"]
    graph = fd.Graph.from_edges([*risky, *harmless], ["x"] * 11)
    path = tmp_path / "g.csv"
    with pytest.warns(fd.LossWarning, match="6 values.*Parquet"):
        fd.write(graph, path)
    cells = {cell for row in list(csv.reader(path.read_text().splitlines()))[1:] for cell in row}
    assert cells == {"x", *harmless, *("'" + node for node in risky)}
    assert to_edge_dict(fd.read(path)) == to_edge_dict(graph)


TABLE_READERS = [
    ("csv", pd.read_csv),
    ("tsv", lambda path: pd.read_csv(path, sep="\t")),
    ("parquet", pd.read_parquet),
    ("json", lambda path: pd.DataFrame(json.loads(path.read_text())["rows"])),
]


@pytest.mark.parametrize(("extension", "read"), TABLE_READERS)
def test_write_stores_partition_as_table(extension, read, tmp_path):
    result = fd.detect(fd.sample("karate"))
    path = tmp_path / f"out.{extension}"
    fd.write(result, path, carry=True)
    assert read(path).to_dict("list") == {
        "node": list(range(34)),
        "community": result.labels.tolist(),
        "club": result.graph.node_data["club"].tolist(),
    }


@pytest.mark.parametrize(("extension", "read"), TABLE_READERS)
def test_write_stores_embedding_as_table(extension, read, tmp_path):
    embedding = fd.embed(fd.sample("karate"), dim=3)
    path = tmp_path / f"out.{extension}"
    fd.write(embedding, path)
    assert np.allclose(read(path).to_numpy()[:, 1:], embedding.vectors, rtol=1e-13)


@pytest.mark.parametrize("extension", ["gml", "graphml", "gexf"])
def test_write_renames_input_attribute_that_conflicts_with_result(extension, tmp_path):
    result = fd.detect(make_bridged_triangles().with_node_data({"community": list("uvwxyz")}))
    path = tmp_path / f"out.{extension}"
    fd.write(result, path, carry=True)
    assert NETWORKX_READERS[extension](path).nodes["4"].items() >= {"community": 1, "community_input": "y"}.items()


def test_write_rejects_ambiguous_dataframe(tmp_path):
    with pytest.raises(fd.InputError, match="as_graph"):
        fd.write(fd.detect(fd.sample("karate")).flows(), tmp_path / "out.csv")
    assert not list(tmp_path.iterdir())


def test_write_warning_names_lost_edge_attributes(tmp_path):
    with pytest.warns(fd.LossWarning, match="colour"):
        fd.write([(1, 2, {"weight": 3, "colour": "red"})], tmp_path / "out.edges")
    assert (tmp_path / "out.edges").read_text().endswith("\n1 2 3\n")


@pytest.mark.parametrize("directed", [False, True])
def test_edge_list_survives_saving_with_byte_order_mark_and_crlf(directed, tmp_path):
    graph = fd.Graph.from_edges([0, 1], [1, 2], [2.0, 3.0], nodes=range(4), directed=directed)
    path = tmp_path / "edges.txt"
    with pytest.warns(fd.LossWarning, match="isolated"):
        fd.write(graph, path)
    path.write_text(path.read_text(encoding="utf-8"), encoding="utf-8-sig", newline="\r\n")
    assert get_graph_signature(fd.read(path)) == get_graph_signature(graph)
