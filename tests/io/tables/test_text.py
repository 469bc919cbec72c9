"""Each variant of a text table gives the same graph as the clean file, or an error that names the cause."""

import bz2
import gzip
import io
import lzma

import pytest

import fiedler as fd
from tests.support import get_graph_signature, to_edge_dict

CLEAN = "source,target,weight\nNew York,Zoë,1.5\nZoë,007,2\n007,New York,1200.25\n"
EXPECTED = {frozenset({"New York", "Zoë"}): 1.5, frozenset({"Zoë", "007"}): 2, frozenset({"007", "New York"}): 1200.25}


def map_lines(transform, text=CLEAN):
    return "".join(transform(line) + "\n" for line in text.splitlines())


FILE_VARIANTS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace("New York", '"New York"').replace(",", "   "),
    "decimal comma": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal comma": CLEAN.replace("1.5", '"1,5"').replace("1200.25", '"1.200,25"'),
    "thousands": CLEAN.replace("1200.25", '"1,200.25"'),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "crcrlf": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "comments": "# made today\n% by us\n" + CLEAN + "# the end, really\n#end\n",
    "empty rows": "\n" + map_lines(lambda line: f"{line}\n,,\n  "),
    "title": "Payments for March\n\n" + CLEAN,
    "padded title": "Report,,\nExported,2024-01-31,\n" + CLEAN,
    "padded": map_lines(lambda line: " " + line.replace(",", " ,\t") + "\u00a0"),
    "quoted": map_lines(lambda line: '"' + line.replace(",", '", "') + '" '),
    "header case": CLEAN.replace("source,target,weight", "SOURCE,Target,WEIGHT"),
    "marked header": "#" + CLEAN,
    "commented header": "# " + CLEAN,
    "other names": CLEAN.replace("source,target", "payer_id,payee_id"),
    "unknown names": "A title\n" + CLEAN.replace("source,target", "wer,wem"),
    "no header": CLEAN.partition("\n")[2],
    "column order": map_lines(lambda line: ",".join(line.split(",")[::-1])),
    "extra columns": map_lines(lambda line: f'id,{line},"a, ""b""\nc"'),
    "trailing separator": map_lines(lambda line: line + ","),
    "trailing separator on rows": CLEAN.replace("5\n", "5,\n"),
    "dashes": CLEAN.replace("weight\n", "weight\n---,---,---\n"),
    "joined files": CLEAN.replace("Zoë,007", "source,target,weight\nZoë,007"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_read_gives_same_graph_for_each_file_variant(variant, saved):
    graph = fd.read(saved(FILE_VARIANTS[variant]))
    assert (to_edge_dict(graph), graph.n_nodes) == (EXPECTED, 3)


def test_read_notes_skipped_lines_and_unused_columns(saved):
    notes = fd.read(saved("Report\n# a remark\nsource,target,memo\na,b,x\n")).notes
    assert notes == ("1 title line skipped: 'Report'", "1 comment line skipped", "1 column unused: 'memo'")


def test_read_accepts_text_and_binary_streams():
    assert to_edge_dict(fd.read(io.StringIO(CLEAN))) == to_edge_dict(fd.read(io.BytesIO(CLEAN.encode()))) == EXPECTED


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_read_requires_encoding_option_unless_utf8(encoding, saved):
    path = saved(CLEAN.encode(encoding))
    with pytest.raises(fd.FileError, match="encoding="):
        fd.read(path)
    assert to_edge_dict(fd.read(path, encoding=encoding)) == EXPECTED


@pytest.mark.parametrize(
    ("text", "nodes", "edge_count"),
    [
        ("1 2\n2 1000", [1, 2, 1000], 2),
        ("007,1\n7,2", ["007", "1", "2", "7"], 2),
        ("NA,ZA\nnull,BW", ["BW", "NA", "ZA", "null"], 2),
        ("9223372036854775807,9223372036854775808\n1,100000000000000000001", [1, 2**63 - 1, 2**63, 10**20 + 1], 2),
        ("1,2\n2,x", ["1", "2", "x"], 2),
        ("-5,+5\n-0,0\n1e3,1.0", ["+5", "-0", "-5", "0", "1.0", "1e3"], 3),
        ("C# Java\nGo F#\nGo F", ["C#", "F", "F#", "Go", "Java"], 3),
        ("#a,#b\n#b,c\n", ["#a", "#b", "c"], 2),
        ("1 2 # why\n#3 4\n2 3", [1, 2, 3], 2),
        ('5" disk,O\'Neil\n"a ""b""",x', ['5" disk', "O'Neil", 'a "b"', "x"], 2),
        ("from to\nto you\n", ["from", "to", "you"], 2),
    ],
)
def test_read_preserves_id_text(text, nodes, edge_count, saved):
    graph = fd.read(saved(text, "edges.txt"), header=False)
    assert (graph.nodes, graph.n_edges) == (nodes, edge_count)


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        ("a,b,2\nb,a,3\na,b,4", [9]),
        ("1 2\t0.5\n2 3\t1e-3", [0.5, 0.001]),
        ("a b 0,5\nb c 2,25", [0.5, 2.25]),
        ("a b {}\nb c {'weight': np.float64(2.5), 'x': 'y, z'}", [1, 2.5]),
        ("% sym\n1 2 3 1247658439\n2 3 4 1247658440", [3, 4]),
        ("a,b,friend\nb,c,foe", [1, 1]),
    ],
)
def test_read_infers_weights_from_third_column_without_header(text, weights, saved):
    assert list(to_edge_dict(fd.read(saved(text, "edges.txt"))).values()) == weights


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("source,target\na,b\n\nc,\n", r"line 4: column 'target' has no id, in the row 'c', ''"),
        ("source,target\r\r\na,b\r\r\n,d\r\r\n", "line 3: column 'source' has no id"),
        ("source,target\na,b\nc\n", r"line 3: 1 cell \('c'\) where line 1 has 2"),
        ('source,target\n"a\nb",c\nd,e,f\n', r"line 4: 3 cells \('d', 'e', 'f'\)"),
        ("1 2\n1 2 3 4\n", 'line 2: 4 cells.*format="adjlist"'),
        ("source,target,weight\na,b,1\nb,c,n/a\n", "line 3: weight 'n/a' is not a number"),
        ("source,target,weight\na,b,inf\n", "line 2: weight 'inf' is not a number"),
        ("source,target,weight\na,b,1\nb,c,\n", "line 3: the weight is missing"),
        ("1,2,5\n2,3,five\n3,4,6\n", "line 2: weight 'five'"),
        ("1,2,5%\n2,3,6%\n", "line 1: weight '5%'"),
        ('source,target\na,"b\nc,d\n', "line 2: the quote that opens"),
        ("a,\nb,c\nc,d\n", "line 1: "),
        ("a\nb\n", "only one column"),
        ("", "has no rows"),
    ],
)
def test_read_error_names_file_line_and_value(text, message, saved):
    with pytest.raises(fd.FileError, match=r"edges\.csv.*" + message):
        fd.read(saved(text))


@pytest.mark.parametrize(
    ("text", "message", "options", "edge_count"),
    [
        ("NA,ZA\nnull,BW\n", "header=", {"header": False}, 2),
        ("NA,ZA\nnull,BW\n", "header=", {"header": True}, 1),
        (",who,whom\n0,a,b\n1,b,c\n", "row number.*source=", {"source": "who", "target": "whom"}, 2),
        ("n,who,whom,x\n1,a,b,1\n2,b,c,1\n3,c,d,1\n", "source=", {"source": 2, "target": 3}, 3),
        ("customer,tea,jam,oil\nann,1,0,2\nbo,0,1,2\n", "crosstab.*bipartite=True", {"bipartite": True}, 4),
        ("txn,who,whom,x\nT9,a,b,1\nT4,b,c,1\n", "source=", {"source": "WHO", "target": "whom"}, 2),
        ("when,who,whom\n2024-01-31,a,b\n", "holds dates", {"source": "who", "target": "whom"}, 1),
        ("who,paid,whom\na,1.50,b\n", "holds measurements", {"source": "who", "target": "whom"}, 1),
        ("from_bank,from_acct,to_bank,to_acct\n1,a,1,b\n", "could be", {"source": "from_acct"}, 1),
        ("1 2 1289241911\n2 3 1289241941\n", "times.*weight=None", {"weight": None}, 2),
        ("1,2,20240131\n2,3,20240201\n", "times", {"weight": 3}, 2),
        ("payer,payee,amount\na,b,5\na,b,7\n", "weight='amount'.*repeats=.*weight=None", {"weight": "amount"}, 1),
        ("payer,payee,amount\na,b,5\nb,a,7\nb,c,1\n", "rows repeat", {"repeats": "count"}, 2),
        ("source;target;weight\na;b;1,234\n", "line 2: '1,234' could be 1234 or 1.234.*decimal=", {"decimal": ","}, 1),
        ("source,target\n#a,b\nc,d\n", "line 2: '#a'.*comments=", {"comments": False}, 2),
        ("source,target\n#a,b\nc,d\n", "comments=", {"comments": True}, 1),
        ("0 1 1\n1 0 0\n1 0 0\n", 'format="matrix"', {"format": "matrix"}, 2),
    ],
)
def test_read_rejects_ambiguous_table_until_option_resolves_it(text, message, options, edge_count, saved):
    path = saved(text)
    with pytest.raises(fd.FileError, match=message):
        fd.read(path)
    assert fd.read(path, **options).n_edges == edge_count


def test_read_merges_repeated_rows_beside_dates_and_row_numbers(saved):
    assert fd.read(saved("id,source,target,when\n1,a,b,1700000000\n2,a,b,1700000009\n")).n_edges == 1


@pytest.mark.parametrize(
    "names", ["from,to", "Payer,Payee", "x1,x2", "node_1,node_2", "FromNodeId,ToNodeId", "src,dst"]
)
def test_read_orients_edges_by_known_names_in_any_column_order(names, saved):
    source, target = names.split(",")
    assert to_edge_dict(fd.read(saved(f"memo,{target},{source}\nhi,b,a\n"), directed=True)) == {("a", "b"): 1}


def test_read_takes_mixed_directions_from_gephi_type_column(saved):
    graph = fd.read(saved("Source,Target,Type\na,b,Directed\nb,c,Undirected\n"))
    assert set(to_edge_dict(graph)) == {("a", "b"), ("b", "c"), ("c", "b")}


def test_read_matches_matrix_rows_by_label(saved):
    graph = fd.read(saved(",1,2,3\n3,,,\n1,0,2.5,0\n2,0,0,1\n"))
    assert get_graph_signature(graph) == ({1, 2, 3}, True, {(1, 2): 2.5, (2, 3): 1})


@pytest.mark.parametrize("quoted", [False, True])
def test_read_counts_rows_and_lines_across_chunks(quoted, saved):
    cell = '"x\n{}"' if quoted else "x{}"
    rows = [f"{cell.format(i)},{cell.format(i + 1)},{i + 1}" for i in range(300_000)]
    graph = fd.read(saved("\n".join(["source,target,weight", *rows])))
    assert (graph.n_nodes, graph.edges().weights.sum()) == (300_001, 300_000 * 300_001 / 2)
    lines_per_row = 3 if quoted else 1
    with pytest.raises(fd.FileError, match=f"line {2 + 300_000 * lines_per_row}: weight 'no'"):
        fd.read(saved("\n".join(["source,target,weight", *rows, "a,b,no"])))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weight": "amont"}, "unknown weight column"),
        ({"wieght": 3}, "did you mean 'weight'"),
        ({"sheet": "x"}, "doesn't apply"),
        ({"format": "gmll"}, "did you mean 'gml'"),
        ({"encoding": "nope"}, "encoding='nope'"),
    ],
)
def test_read_rejects_invalid_option(options, message, saved):
    with pytest.raises(fd.InputError, match=message):
        fd.read(saved(CLEAN), **options)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("source,target\n1,2.0\n2,3.0\n", {}, fd.as_graph([(1, 2), (2, 3)])),
        ("source,target\n1.1,2.0\n2.0,2\n", {}, fd.as_graph([("1.1", "2.0"), ("2.0", "2")])),
        (
            "ann -> bo\nbo -> cy\ncy -> ann\n",
            {},
            fd.as_graph([("ann", "bo"), ("bo", "cy"), ("cy", "ann")], directed=True),
        ),
        ("1 -- 2\n2 -- 3\n", {}, fd.as_graph([(1, 2), (2, 3)])),
        ("payer,payee\na,b\nb,a\n", {"repeats": "count"}, fd.as_graph([("a", "b", 2)])),
    ],
)
def test_read_accepts_common_endpoint_notations(saved, text, options, expected):
    assert get_graph_signature(fd.read(saved(text), **options)) == get_graph_signature(expected)


def test_read_notes_null_like_id(saved):
    assert "'NULL' read as ids" in repr(fd.read(saved("source,target\na,b\nb,NULL\n")))
