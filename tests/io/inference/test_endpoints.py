"""A column becomes an endpoint or the weight only with positive evidence."""

import collections
import io
import sqlite3

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import fiedler as fd
from tests.support import to_edge_dict, to_ordered_edge_dict

EDGES = list(nx.gnm_random_graph(30, 90, seed=0).edges)
ENDPOINT_NAMES = [
    ("source", "target"),
    ("payer_id", "payee_id"),
    ("gene1", "gene2"),
    ("from_airport", "to_airport"),
    ("customer", "product"),
    ("who", "whom"),
]
ATTRIBUTE_NAMES = ["row_number", "reference", "category", "rating", "price", "day", "unix_time", "seconds", "flag"]


def read_text(text, **options):
    return fd.read(io.StringIO(text), **options)


def format_rows(rows, separator=" "):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def make_attribute(name, row_count, rng):
    columns = {
        "row_number": np.arange(row_count),
        "reference": [f"T{number}" for number in rng.permutation(row_count)],
        "category": rng.choice(["card", "cash", "wire"], row_count),
        "rating": rng.integers(1, 6, row_count),
        "price": rng.integers(100, 9999, row_count) / 100 + 0.001,
        "day": [f"2026-03-{day}" for day in rng.integers(10, 29, row_count)],
        "unix_time": rng.integers(1_600_000_000, 1_700_000_000, row_count),
        "seconds": np.sort(rng.integers(100_000, size=row_count)),
        "flag": rng.choice(["yes", "no"], row_count),
    }
    return columns[name]


@st.composite
def draw_edge_table(draw):
    """Draw a table whose first two columns are the endpoints, with up to three attributes."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    node_count = draw(st.sampled_from([30, 300]))
    row_count = draw(st.sampled_from([100, 600]))
    sources, targets = rng.integers(node_count, size=(2, row_count))
    if draw(st.booleans()):
        targets += 1000
    id_format = draw(st.sampled_from([int, "n{}".format, "{:05}".format]))
    source_name, target_name = draw(st.sampled_from(ENDPOINT_NAMES))
    columns = {source_name: list(map(id_format, sources)), target_name: list(map(id_format, targets))}
    attribute_names = draw(st.lists(st.sampled_from(ATTRIBUTE_NAMES), max_size=3, unique=True))
    has_descriptive_names = draw(st.booleans())
    for name, letter in zip(attribute_names, "pqr", strict=False):
        columns[name if has_descriptive_names else letter] = make_attribute(name, row_count, rng)
    return pd.DataFrame(columns)


@settings(max_examples=400)
@given(table=draw_edge_table(), form=st.sampled_from(["header", "no header", "dataframe"]), data=st.data())
def test_permuted_columns_give_the_same_graph_or_an_error(table, form, data):
    permuted = table[data.draw(st.permutations(list(table)))]
    has_header = form == "header"
    options = {"weight": None, "repeats": "merge"}
    try:
        if form == "dataframe":
            graph = fd.as_graph(permuted, **options)
        else:
            graph = read_text(permuted.to_csv(index=False, header=has_header), header=has_header, **options)
    except fd.InputError:
        assume(False)  # Hypothesis fails the test if nearly every table is an error.
    expected = {frozenset(map(str, row[:2])) for row in table.itertuples(index=False)}
    assert to_edge_dict(graph, str).keys() == expected


def test_error_shows_the_first_rows_and_names_the_options():
    with pytest.raises(fd.FileError) as error:
        read_text("name,age,city\nAnn,31,Oslo\nBob,45,Rome\n")
    message = str(error.value)
    assert "source= and target= (--source, --target)" in message
    assert [line.split() for line in message.splitlines()[-3:]] == [
        ["name", "age", "city"],
        ["Ann", "31", "Oslo"],
        ["Bob", "45", "Rome"],
    ]


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("10 1 20 1 5\n20 1 30 1 5\n10 2 30 2 5\n", id="muxViz"),
        pytest.param(format_rows((u, 1 + u % 2, v, 1 + u % 2, 5) for u, v in EDGES), id="muxViz, long"),
        pytest.param(format_rows((1 + u % 3, u, v, 1) for u, v in EDGES), id="layer first"),
        pytest.param("account,device,card\na,d1,c1\nb,d1,c2\n", id="three entities"),
        pytest.param("From Bank,Account,To Bank,Account.1\n1,a,2,b\n", id="banks beside accounts"),
        pytest.param("sender,recipient,payer,payee\na,b,c,d\n", id="two named pairs"),
        pytest.param("id,phone1,phone2\nann,555-1,555-2\nbob,555-3,555-4\n", id="numbered attributes"),
        pytest.param("name,city,income\nAnn,Oslo,1.5\nBob,Oslo,2.5\n", id="node table"),
        pytest.param("x1,x2,x3\n1,2,3\n2,1,3\n3,1,1\n", id="integer features"),
        pytest.param("customer,amount\nann,5\nbob,7\n", id="amounts"),
    ],
)
def test_table_without_evidence_is_an_error(text):
    with pytest.raises(fd.FileError, match="source= and target="):
        read_text(text)


def test_muxviz_list_reads_with_the_options():
    graph = read_text("10 1 20 1 5\n20 1 30 1 5\n10 2 30 2 5\n", source=1, target=3, weight=5)
    assert to_ordered_edge_dict(graph) == {(10, 20): 5, (20, 30): 5, (10, 30): 5}


def test_cytoscape_edge_table_is_named():
    with pytest.raises(fd.FileError, match=r"Cytoscape.*GraphML"):
        read_text("SUID,interaction,name\n100,pp,a (pp) b\n103,pp,b (pp) c\n")


@pytest.mark.parametrize(
    "times",
    [np.arange(60), np.arange(60) * 37, np.arange(60) // 4 * 20, np.arange(60) * 1.5, 1990 + np.arange(60) * 7 % 30],
)
def test_third_column_of_times_is_not_a_weight(times):
    edges = list(nx.complete_graph(14).edges)
    edges = [edges[index] for index in np.random.default_rng(0).permutation(len(edges))]
    text = format_rows((*edge, time) for edge, time in zip(edges, times.tolist(), strict=False))
    with pytest.raises(fd.FileError, match=r"looks like times.*weight=None"):
        read_text(text)
    assert read_text(text, weight=None).n_edges == 60


def test_user_and_movie_with_one_id_are_not_merged_silently():
    text = "userId,movieId,rating\n1,1,4.5\n2,1,3.5\n"
    with pytest.raises(fd.FileError, match="bipartite=True"):
        read_text(text)
    assert read_text(text, bipartite=True).n_nodes == 3
    assert read_text(text, bipartite=False).n_nodes == 2


@pytest.mark.parametrize(
    ("text", "options", "unused_name"),
    [
        ("account,device,card\na,d1,c1\nb,d1,c2\n", {"bipartite": True}, "card"),
        ("unique_id_l,unique_id_r,match_probability\n1,2,0.9\n3,4,0.2\n", {}, "match_probability"),
        ("left,right,match_probability\na,b,0.9\nb,c,0.2\n", {}, "match_probability"),
    ],
)
def test_note_names_the_unused_columns(text, options, unused_name):
    assert f"1 column unused: {unused_name!r}" in read_text(text, **options).notes


def test_repr_and_command_report_the_mapping(command, saved):
    path = saved("day,payee,payer,amount\n2026-03-01,a,b,5\n")
    expected = "source='payer', target='payee', weight='amount'"
    assert f"{expected}; 1 column unused: 'day'" in repr(fd.read(path, weight="amount"))
    assert expected in command("describe", path, "--weight", "amount")[2]


def test_mapping_follows_a_new_weight():
    graph = read_text("source,target,amount,fee\na,b,5,1\n", weight="amount").weighted_by("fee")
    assert "weight='fee'; 1 column unused: 'amount'>" in repr(graph)


@pytest.mark.parametrize("row_factory", [None, sqlite3.Row])
def test_cursor_is_read_by_column_name(row_factory):
    connection = sqlite3.connect(":memory:")
    connection.row_factory = row_factory
    cursor = connection.execute("select 1 as id, 10 as source, 20 as target union select 2, 20, 30")
    assert to_ordered_edge_dict(fd.as_graph(cursor)) == {(10, 20): 1, (20, 30): 1}
    connection.close()


def test_rows_with_named_fields_are_read_by_name():
    frame = pd.DataFrame({"id": [1, 2], "source": [10, 20], "target": [20, 30]})
    Edge = collections.namedtuple("Edge", "id source target")
    for rows in (frame.itertuples(), frame.to_dict("records"), [Edge(1, 10, 20), Edge(2, 20, 30)]):
        assert to_ordered_edge_dict(fd.as_graph(rows)) == {(10, 20): 1, (20, 30): 1}


GRAPHRAG_COMMUNITIES = {"id": ["u0", "u1"], "community": [0, 1], "entity_ids": [["a", "b"], ["c"]]}


@pytest.mark.parametrize("extension", ["parquet", "csv"])
def test_member_lists_are_the_communities(extension, tmp_path):
    frame = pd.DataFrame(GRAPHRAG_COMMUNITIES | {"relationship_ids": [["r1"], []]})
    path = tmp_path / f"communities.{extension}"
    getattr(frame, f"to_{extension}")(path, index=False)
    assert fd.read_partition(path).to_dict() == {"a": 0, "b": 0, "c": 1}


def test_nested_member_lists_are_a_subdivision():
    communities = {"community": [0, 1, 2, 3], "level": [0, 0, 1, 1], "parent": [-1, -1, 0, 0]}
    tree = fd.read_partition(pl.DataFrame(communities | {"entity_ids": [["a", "b"], ["c"], ["a"], ["b"]]}))
    assert [level.to_dict() for level in tree] == [{"a": 0, "b": 0, "c": 1}, {"a": 2, "b": 3, "c": 1}]


def test_unnamed_member_lists_are_an_error():
    frame = pl.DataFrame(GRAPHRAG_COMMUNITIES).rename({"entity_ids": "things"})
    with pytest.raises(fd.FileError, match="'things' could be the members"):
        fd.read_partition(frame)


def test_lists_of_communities_by_node_are_a_cover():
    frame = pl.DataFrame({"id": ["a", "b", "c"], "communities": [[0], [0, 1], [1]]})
    assert fd.read_partition(frame).to_dict() == {"a": [0], "b": [0, 1], "c": [1]}


@pytest.mark.parametrize("template", ["[0,{}]", "[0. {}.]", "{{0,{}}}", "[0.0, {}e0]"])
def test_knn_graph_compares_vectors_that_are_text(template):
    rows = zip("abcd", [10, 90, 11, 91], [1, 2, 8, 9], strict=True)
    text = "id,n_tokens,embedding\n" + "".join(f'{node},{size},"{template.format(y)}"\n' for node, size, y in rows)
    assert to_ordered_edge_dict(fd.knn_graph(io.StringIO(text), k=1)).keys() == {("a", "b"), ("c", "d")}


def test_knn_graph_rejects_a_truncated_vector():
    with pytest.raises(fd.FileError, match=r"line 2.*not a whole one"):
        fd.knn_graph(io.StringIO('id,n,embedding\na,1,"[0.1 ... 0.2]"\nb,2,"[0.3 ... 0.4]"\n'), k=1)


def test_separator_ignores_the_lines_inside_quoted_cells(saved):
    rows = [f'{node},{30 + node},"{node} High Street\nFlat {node}\nNew York"' for node in range(4)]
    graph = fd.as_graph([(0, 1), (2, 3)], nodes=saved("\n".join(["id,age,address", *rows])))
    assert graph.node_data["age"].tolist() == [30, 31, 32, 33]


@pytest.mark.parametrize(
    ("cell", "options", "expected"),
    [
        (r'"Bob \"B\" Ltd"', {}, 'Bob "B" Ltd'),
        (r'"5\", a\\b"', {}, r'5", a\b'),
        (r'"C:\data\"', {}, "C:\\data\\"),
        (r'"a\\b, c"', {"escape": "backslash"}, r"a\b, c"),
    ],
)
def test_quotes_escaped_with_backslashes(cell, options, expected):
    assert set(read_text(f"source,target\n{cell},x\n", **options).nodes) == {expected, "x"}


@pytest.mark.parametrize("declaration", ['<attribute id="weight" title="Weight" type="float"/>', ""])
def test_gexf_dynamic_weight_is_the_weight(declaration):
    text = f"""<gexf><graph><attributes class="edge" mode="dynamic">{declaration}</attributes>
        <nodes><node id="a"/><node id="b"/><node id="c"/></nodes><edges>
        <edge source="a" target="b"><attvalues><attvalue for="weight" value="9" start="2010"/></attvalues></edge>
        <edge source="b" target="c" weight="3"/></edges></graph></gexf>"""
    assert to_ordered_edge_dict(read_text(text)) == {("a", "b"): 9, ("b", "c"): 3}


def test_as_graph_accepts_arrow_records():
    graph = fd.as_graph([{"x": "a", "arrow": "->", "y": 1}, {"x": 1, "arrow": "->", "y": "b"}])
    assert graph.directed
    assert set(graph.nodes) == {"a", 1, "b"}
