"""A table's endpoints, layout and format are inferred only if its contents support them."""

import bz2
import io
from collections import Counter
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fiedler as fd
from tests.support import get_graph_signature, to_edge_dict

TRIPLES = [(f"n{index}", ("helps", "fights")[index % 2], f"n{index + 1}") for index in range(40)]
PATH_GRAPH = get_graph_signature(fd.as_graph([(source, target) for source, _, target in TRIPLES]))
TRIANGLE = get_graph_signature(fd.as_graph([(7, 100_000), (100_000, 8), (8, 7)]))
PAIRS = list(nx.gnm_random_graph(30, 90, seed=0).edges)


def format_rows(rows, separator=" "):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize("names", ["subject predicate object", "head relation tail", "gene1 interaction_type gene2"])
def test_read_takes_outer_columns_of_named_triples(names, saved):
    assert get_graph_signature(fd.as_graph(pd.DataFrame(TRIPLES, columns=names.split()))) == PATH_GRAPH
    assert get_graph_signature(fd.read(saved(format_rows([names.split(), *TRIPLES], "\t")))) == PATH_GRAPH


@pytest.mark.parametrize(
    ("rows", "endpoints"),
    [
        (TRIPLES, (1, 3)),
        (TRIPLES[:3], (1, 3)),
        ([(relation, source, target) for source, relation, target in TRIPLES], (2, 3)),
        ([(f"person{index}", "works_at", f"firm{index // 2}") for index in range(9)], (1, 3)),
        ([(u, (u + v) % 3, v) for u, v in PAIRS], (1, 3)),
        ([(u, "helps", v) for u, v in PAIRS[:9] + [(v, u) for u, v in PAIRS[:2]]], (1, 3)),
        ([(index, u, v) for index, (u, v) in enumerate(PAIRS)], (2, 3)),
        ([(28_820 + 20 * (index // 3), u, v) for index, (u, v) in enumerate(PAIRS)], (2, 3)),
        ([(f"2024-01-{index % 9 + 10}", f"a{u}", f"b{v}") for index, (u, v) in enumerate(PAIRS)], (2, 3)),
        ([(f"T{index}", f"n{u}", f"n{v}", 1.5) for index, (u, v) in enumerate(PAIRS)], (2, 3)),
    ],
)
def test_read_requires_options_if_other_columns_could_be_endpoints(rows, endpoints, saved):
    source, target = endpoints
    expected = fd.as_graph([(str(row[source - 1]), str(row[target - 1])) for row in rows])
    read_file = partial(fd.read, saved(format_rows(rows), "rows.txt"), header=False)
    read_frame = partial(fd.as_graph, pd.DataFrame(rows))
    for read in (read_file, read_frame):
        with pytest.raises(fd.InputError, match="source= and target="):
            read()
        assert get_graph_signature(read(source=source, target=target, weight=None), str) == get_graph_signature(
            expected
        )


@pytest.mark.parametrize(
    "rows",
    [
        [(u, v, 1 + (u * v) % 20) for u, v in PAIRS],
        [(u, 1000 + v, 1 + (u + v) % 5) for u, v in PAIRS],
        [(f"u{u}", f"i{v}", ("card", "cash")[u % 2]) for u, v in PAIRS],
        [(f"n{u}", f"n{v}", f"memo{index}") for index, (u, v) in enumerate(PAIRS)],
        [(f"1001.{u:04}", f"1001.{v:04}", 2) for u, v in PAIRS],
        [(index, index + 1, 1 + index % 3) for index in range(50)],
    ],
)
def test_read_takes_leading_endpoints_beside_ordinary_third_column(rows, saved):
    graph = fd.read(saved(format_rows(rows), "rows.txt"), header=False)
    assert to_edge_dict(graph, str).keys() == {frozenset(map(str, row[:2])) for row in rows}


@pytest.mark.parametrize("names", ["PC1 PC2 PC3 PC4", "x1 x2 x3", "u v w", "lat lon", "length width depth", None])
@pytest.mark.parametrize("digits", [1, 9])
def test_as_graph_rejects_table_of_measurements(names, digits, saved):
    width = len(names.split()) if names else 4
    means = np.arange(width) * (9 if width == 2 else 0)
    values = np.random.default_rng(0).normal(means, size=(500, width)).round(digits)
    frame = pd.DataFrame(values, columns=names and names.split())
    for data in (frame, saved(frame.to_csv(index=False, header=bool(names)))):
        with pytest.raises(fd.InputError, match="looks like features"):
            fd.as_graph(data)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.txt", "digraph G {\na -> b\nb -> c\n}\n", "Graphviz"),
        ("g.col", "c a remark\np edge 3 2\ne 1 2\ne 2 3\n", "DIMACS"),
        ("g.csv", "nodedef>name VARCHAR,label VARCHAR\na,A\nedgedef>node1 VARCHAR,node2 VARCHAR\na,a\n", "GDF"),
        ("g.lgl", "# a\nb 2\nc 3\n", "LGL"),
        ("g.tgf", "1 A\n2 B\n#\n1 2\n", "Trivial Graph Format"),
        ("g.xml", '<?xml version="1.0"?>\n<graph label="x">\n</graph>\n', "XML other than"),
        ("g.ewf", "BEGIN some other format\n1 2\n2 3\n", 'what format .ewf is.*format="edgelist"'),
        ("g.txt", "4 3\n1 2\n2 3\n3 4\n", "line 1.*numbers of nodes and of edges"),
        ("g.txt", "4 4 3\n1 2 9\n2 3 9\n3 4 9\n", "line 1.*numbers of nodes and of edges"),
        ("g.txt", "(1, 2)\n(1, 3)\n", "syntax"),
        ("g.txt", "1: 2\n2: 3\n", "syntax"),
        ("g.txt", "# only\n# remarks\n", "has no rows but comments"),
        ("g.txt", format_rows((index, (index + 1) % 12, (index + 5) % 12) for index in range(12)), 'format="adjlist"'),
        ("g.txt", "1 0 0 1 0\n0 1 1 0 0\n0 0 1 1 1\n", "bipartite=True"),
        ("g.txt", "1 2 3\n2 3\n3 4\n", 'format="adjlist"'),
        ("g.txt", "1 2 0.5\n2 3 1.5\n3 4", "line 3: 2 cells"),
        ("g.txt", "wer wem\n1 5 6\n2 6 7\n3 7 5\n", "title, or a header.*header=True"),
        ("g.csv", "source,target\n1,2,5\n2,3,7\n3,1,9\n", "line 2: 3 cells"),
        ("g.csv", "0,1,2\nann,bo,5\nbo,cy,7\n", "a header or an edge"),
        ("g.csv", "wer,7,8,9\nann,0,1,0\nbo,1,0,2\n", "a header or an edge"),
        ("g.csv", "ann,0,1,0\nbo,1,0,2\ncy,0,0,1\n", "crosstab"),
        ("g.csv", "node,community\n1,0\n2,0\n", "read_partition"),
        ("g.csv", "who,whom,from,to\na,b,2020-01-01,2021-01-01\n", "source= and target="),
        ("g.csv", "from,to\n1.23457E+17,5\n5,6\n", "line 2.*lost digits"),
    ],
)
def test_read_error_names_unsupported_layout(name, text, message, saved):
    with pytest.raises(fd.FileError, match=message):
        fd.read(saved(text, name))


@pytest.mark.parametrize(
    "text",
    [
        "from,to\n7,100000\n1e+05,8\n8,7\n",
        '"","from","to"\n"1",7,1e+05\n"2",1e+05,8\n"3",8,7\n',
        '"from" "to"\n"1" 7 1e+05\n"5" 1e+05 8\n"9" 8 7\n',
        "from\tto\n1\t7\t100000\n2\t100000\t8\n3\t8\t7\n",
        '"who" "whom"\n"1" 7 100000\n"2" 100000 8\n"3" 8 7\n',
        "V1 V2\n1 7 100000\n2 100000 8\n3 8 7\n",
        format_rows([f"{node:.18e}" for node in pair] for pair in [(7, 100_000), (100_000, 8), (8, 7)]),
    ],
)
def test_read_accepts_edge_lists_from_r_and_numpy(text, saved):
    assert get_graph_signature(fd.read(saved(text))) == TRIANGLE


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ('"","V1","V2","V3"\n"1",0,2,0\n"2",2,0,5\n"3",0,5,0\n', (1, 2, 3)),
        ('"V1" "V2" "V3"\n"1" 0 2 0\n"2" 2 0 5\n"3" 0 5 0\n', (1, 2, 3)),
        ('"","X10","X20","X30"\n"10",0,2,0\n"30",0,5,0\n"20",2,0,5\n', (10, 20, 30)),
        ("a b c\na 0 2 0\nb 2 0 5\nc 0 5 0\n", "abc"),
    ],
)
def test_read_accepts_matrices_from_r(text, ids, saved):
    assert get_graph_signature(fd.read(saved(text))) == get_graph_signature(
        fd.as_graph([(ids[0], ids[1], 2), (ids[1], ids[2], 5)])
    )


@pytest.mark.parametrize(
    ("name", "text", "weights"),
    [
        ("g.net", "# from to\n1 2\n2 3\n", [1, 1]),
        ("g.net", "#source target [weight]\n1 2\n2 3 4\n", [1, 4]),
        ("g.txt", "1 2 0.5\n2 3\n", [0.5, 1]),
        ("g.txt", "a\tb\t2\nb\tc\n", [2, 1]),
    ],
)
def test_read_link_list_defaults_missing_weights_to_one(name, text, weights, saved):
    graph = fd.read(saved(text, name))
    assert (graph.n_nodes, list(to_edge_dict(graph).values())) == (3, weights)
    assert ("1 edge without a weight given weight 1" in graph.notes) == graph.weighted


def test_read_accepts_neo4j_typed_header(saved):
    graph = fd.read(saved(":TYPE,:END_ID,:START_ID,weight:float\nKNOWS,b,a,2.5\nKNOWS,c,b,1\n"), directed=True)
    assert to_edge_dict(graph) == {("a", "b"): 2.5, ("b", "c"): 1}


def test_read_takes_neo4j_id_spaces_as_bipartite_sets(saved):
    graph = fd.read(saved(":START_ID(Actor),role,:END_ID(Film)\n1,lead,1\n2,extra,1\n"))
    assert set(graph.nodes) == {("Actor", 1), ("Actor", 2), ("Film", 1)}


@pytest.mark.parametrize("level", range(1, 10))
def test_read_detects_bzip2_at_each_level(level):
    assert fd.read(io.BytesIO(bz2.compress(b"1,2\n2,3\n", level))).n_edges == 2


def test_as_graph_reads_incidence_matrix_from_each_input_type(saved):
    counts = np.array([[1, 0, 2, 0], [0, 3, 1, 1], [0, 0, 0, 0]])
    text = format_rows(counts.tolist())
    for matrix in (counts, sparse.coo_array(counts), pd.DataFrame(counts), saved(text, "m.txt")):
        graph = fd.as_graph(matrix, bipartite=True)
        assert np.array_equal(graph.adjacency.toarray()[:3, 3:], counts)
        assert (graph.nodes[0], graph.nodes[-1]) == (("row", 0), ("column", 3))
        assert graph.project("row").n_edges == 1


def test_as_graph_reads_crosstab_as_its_counted_rows(saved):
    rows = pd.DataFrame({"customer": ["ann", "ann", "bo", "bo", "bo"], "product": ["7", "8", "8", "9", "9"]})
    crosstab = pd.crosstab(rows.customer, rows["product"])
    expected = fd.as_graph(rows, bipartite=True, repeats="count")
    assert get_graph_signature(fd.as_graph(crosstab, bipartite=True)) == get_graph_signature(expected)
    for table in (crosstab.rename_axis(index=None, columns=None), saved(crosstab.to_csv())):
        graph = fd.as_graph(table, bipartite=True)
        assert to_edge_dict(graph, lambda node: str(node.id)) == to_edge_dict(expected, lambda node: node.id)


def test_as_graph_preserves_weights_of_each_container():
    weights = {("a", "b"): 5, ("b", "c"): 1}
    multigraph = nx.MultiGraph([(*pair, {"weight": weight}) for pair, weight in weights.items()])
    series = pd.Series(weights)
    for data in (
        Counter(weights),
        weights.items(),
        series,
        series.to_frame(),
        multigraph.edges,
        nx.Graph(multigraph).edges,
    ):
        assert to_edge_dict(fd.as_graph(data)) == {frozenset(pair): weight for pair, weight in weights.items()}


def test_as_graph_reads_mapping_without_values_as_unweighted():
    assert not fd.as_graph(dict.fromkeys([("a", "b"), ("b", "c")])).weighted


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (Counter({("a", "b"): 5}).most_common(), r"dict\(rows\)"),
        ({(0, 0): [(0, 1)], (0, 1): []}, "networkx.Graph"),
        (Counter(TRIPLES), "to a weight"),
        ([[0, 2, 3], [2, 0, 4], [3, 4, 0]], "edges or a matrix"),
        (np.random.default_rng(0).random((9, 3)).tolist(), "features"),
    ],
)
def test_as_graph_rejects_containers_that_only_resemble_edges(data, message):
    with pytest.raises(fd.InputError, match=message):
        fd.as_graph(data)
