"""A graph's edge table, and the graphs that are derived from it."""

import datetime
import pickle
from decimal import Decimal
from typing import NamedTuple

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest

import fiedler as fd
from tests.support import to_ordered_edge_dict

PAYMENTS = """payer,payee,amount,date,channel
a,b,5.5,2026-03-01,card
b,a,2,2026-03-02,cash
a,b,1,2026-03-09,card
b,c,0,2026-03-20,
c,d,4,2026-04-02,card
"""
AMBIGUOUS_DATES = "source,target,date\na,b,03/04/2026\nb,c,05/04/2026\n"
DAYS = np.array(["2026-03-01", "2026-03-02", "2026-03-09", "2026-03-20", "2026-04-02"], "M8[D]")


@pytest.fixture
def payments(saved):
    return fd.read(saved(PAYMENTS), weight="amount")


def read_multigraph(file):
    frame = pd.read_csv(file).replace({np.nan: None})
    return nx.from_pandas_edgelist(frame, "payer", "payee", True, nx.MultiDiGraph)


@pytest.mark.parametrize(
    "load_input",
    [
        lambda file: file,
        lambda file: pd.read_csv(file, parse_dates=["date"]),
        lambda file: pl.read_csv(file, try_parse_dates=True),
        lambda file: pl.read_csv(file).to_arrow(),
        read_multigraph,
        lambda file: igraph.Graph.DataFrame(pd.read_csv(file).replace({np.nan: None}), use_vids=False),
        lambda file: list(read_multigraph(file).edges(data=True)),
    ],
)
def test_as_graph_stores_rows_of_every_input_type(load_input, saved):
    graph = fd.as_graph(load_input(saved(PAYMENTS)), weight="amount", directed=True)
    for data in (graph.edge_data, pickle.loads(pickle.dumps(graph)).edge_data):
        order = data["date"].argsort()
        assert set(data) == {"source", "target", "amount", "date", "channel"}
        assert (data["date"].dtype, data["date"][order].tolist()) == (DAYS.dtype, DAYS.tolist())
        assert "".join(data["source"][order]) + "".join(data["target"][order]) == "ababcbabcd"
        assert data["amount"][order].tolist() == [5.5, 2, 1, 0, 4]
        assert data["channel"][order].tolist() == ["card", "cash", "card", None, "card"]


def test_read_stores_plain_edge_list_only_on_request(saved):
    file = saved("b a\na b\nb c\n")
    plain = fd.read(file)
    assert plain.stored_edge_table is None
    assert {name: values.tolist() for name, values in plain.edge_data.items()} == {
        "source": ["a", "b"],
        "target": ["b", "c"],
    }
    assert to_ordered_edge_dict(plain.filter_edges([False, True])) == {("b", "c"): 1}
    with pytest.raises(fd.InputError, match="can't be counted"):
        plain.weighted_by("count")
    assert to_ordered_edge_dict(fd.read(file, edge_data=True).weighted_by("count")) == {("a", "b"): 2, ("b", "c"): 1}


def test_read_without_edge_data_notes_dropped_columns(saved):
    graph = fd.read(saved(PAYMENTS), weight="amount", edge_data=False)
    assert (list(graph.edge_data), graph.notes[-1]) == (
        ["source", "target", "weight"],
        "edge attributes left out: 'date', 'channel'",
    )


def test_as_graph_copies_frame_columns():
    frame = pd.DataFrame({"source": [1, 2], "target": [2, 3], "weight": [1.0, 2.0], "fee": [0.5, 0.25]})
    graph = fd.as_graph(frame)
    frame.loc[0, ["weight", "fee"]] = 9.0
    assert [graph.edge_data[name].tolist() for name in ("weight", "fee")] == [[1, 2], [0.5, 0.25]]


class RandomTable(NamedTuple):
    frame: pl.DataFrame
    mask: np.ndarray
    directed: bool
    options: dict
    graph: fd.Graph


@pytest.fixture(scope="module", params=range(24))
def random_table(request):
    seed = request.param
    rng = np.random.default_rng(seed)
    minimums = {"source": 0, "target": 0, "x": -2, "y": 0}
    frame = pl.DataFrame({name: rng.integers(minimum, 6, 30) for name, minimum in minimums.items()})
    mask = rng.random(30) < 0.6
    directed = seed % 2 == 1
    options = [{"weight": "x"}, {"weight": None}, {"weight": None, "repeats": "count"}][seed % 3]
    return RandomTable(frame, mask, directed, options, fd.as_graph(frame, directed=directed, **options))


def test_filter_edges_matches_reading_selected_rows(random_table):
    frame, mask, directed, options, graph = random_table
    filtered = graph.filter_edges(mask)
    assert to_ordered_edge_dict(filtered) == to_ordered_edge_dict(
        fd.as_graph(frame.filter(mask), directed=directed, **options)
    )
    assert filtered.nodes == graph.nodes


@pytest.mark.parametrize(
    ("column", "options"), [("y", {"weight": "y"}), ("count", {"weight": None, "repeats": "count"})]
)
def test_weighted_by_matches_reading_with_that_weight(column, options, random_table):
    frame, mask, directed, _, graph = random_table
    expected = fd.as_graph(frame.filter(mask), directed=directed, **options)
    assert to_ordered_edge_dict(graph.filter_edges(mask).weighted_by(column)) == to_ordered_edge_dict(expected)


def test_layers_match_reading_their_rows(random_table):
    frame, _, directed, options, graph = random_table
    for value, layer in graph.layers("y").items():
        expected = fd.as_graph(frame.filter(y=value), directed=directed, **options)
        assert to_ordered_edge_dict(layer) == to_ordered_edge_dict(expected)
        assert layer.nodes == expected.nodes


def test_edge_data_stays_consistent_in_derived_graphs(random_table):
    frame, _, directed, _, graph = random_table
    for derived in (
        graph.undirected(),
        graph.reversed(),
        graph.positive(),
        graph.unweighted(),
        graph.without_loops(),
        graph.subgraph([0, 2, 3]),
    ):
        edge_data = derived.edge_data
        assert to_ordered_edge_dict(derived.filter_edges(edge_data["y"] >= 0)) == to_ordered_edge_dict(derived)
        is_reversed = derived is not graph and to_ordered_edge_dict(derived) == to_ordered_edge_dict(graph.reversed())
        endpoint_names = ("target", "source") if directed and is_reversed else ("source", "target")
        columns = [edge_data[name] for name in (*endpoint_names, "x", "y")]
        assert set(zip(*columns, strict=True)) <= set(frame.rows())


def test_filter_edges_stores_mirrored_edge_once(saved):
    graph = fd.read(saved("source,target,weight,n\na,b,2,1\nb,a,2,2\nb,c,3,3\nc,b,3,4\n"))
    assert to_ordered_edge_dict(graph.filter_edges("n!=3")) == {("a", "b"): 2, ("b", "c"): 3}


def test_filter_edges_does_not_treat_selection_as_mirrored(saved):
    graph = fd.read(saved("source,target,weight,n\na,b,2,1\nb,a,2,2\nb,c,3,3\n"))
    assert to_ordered_edge_dict(graph.filter_edges("n<3")) == {("a", "b"): 4}


def test_filter_edges_keeps_direction_of_each_row(saved):
    graph = fd.read(saved("Source,Target,Type,n\na,b,Directed,1\nb,c,Undirected,2\n"))
    assert to_ordered_edge_dict(graph.filter_edges("n=2")) == {("b", "c"): 1, ("c", "b"): 1}


def test_read_with_node_table_keeps_row_endpoints(saved):
    graph = fd.read(saved(PAYMENTS), weight="amount", nodes=saved("id,age\n0,1\nb,2\n", "nodes.csv"))
    assert "".join(graph.edge_data["payer"]) == "ababc"


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("channel=card", [0, 2, 4]),
        (" Channel == 'card' ", [0, 2, 4]),
        ("channel!=card", [1, 3]),
        ("channel=", [3]),
        ("amount>=2", [0, 1, 4]),
        ("amount<1e0", [3]),
        ("date>2026-03-09", [3, 4]),
        ("date=2026-03", [0, 1, 2, 3]),
        ("payer=b", [1, 3]),
        ("channel=__import__('os').getcwd()", []),
    ],
)
def test_filter_edges_selects_rows_by_condition(condition, rows, payments):
    assert payments.filter_edges(condition).edge_data["date"].tolist() == DAYS[rows].tolist()


def test_filter_edges_date_covers_entire_day():
    for times in (["2026-03-31 18:00", "2026-04-01 00:00"], [1774980000, 1775001600]):
        graph = fd.Graph.from_edges([1, 2], [2, 3], edge_data={"at": times})
        assert to_ordered_edge_dict(graph.filter_edges("at<=2026-03-31")) == {(1, 2): 1}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda graph: graph.filter_edges("chanel=card"), "did you mean 'channel'"),
        (lambda graph: graph.filter_edges("card"), "should be a column, one of"),
        (lambda graph: graph.filter_edges("amount=>2"), "should be a column, one of"),
        (lambda graph: graph.filter_edges("channel>card"), "holds text"),
        (lambda graph: graph.filter_edges("channel>2026-01-01"), "'card' is not a date"),
        (lambda graph: graph.filter_edges("date>1/3/2026"), "write it as in 2026-03-01"),
        (lambda graph: graph.filter_edges("amount>5 and channel=card"), "several conditions"),
        (lambda graph: graph.filter_edges([0, 1, 1, 0, 1]), "true or false for each of the 5 rows"),
        (lambda graph: graph.weighted_by("channel"), "edge 'a' - 'b': channel 'card' is not a finite number"),
        (lambda graph: graph.weighted_by("date"), "holds dates"),
        (lambda graph: graph.layers("date", every="1m"), "should be a period"),
        (lambda graph: graph.layers("date", every=7), "add a unit"),
        (lambda graph: graph.layers("amount", every="7d"), "doesn't hold dates"),
    ],
)
def test_derivations_reject_invalid_arguments(call, message, payments):
    with pytest.raises(fd.InputError, match=message):
        call(payments)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["13/04/2026", "1/2/2026", ""], ["2026-04-13", "2026-02-01", "NaT"]),
        (["4/13/26 1:05 PM", "1/2/26 12:00 AM"], ["2026-04-13T13:05", "2026-01-02T00:00"]),
        (["13.04.2026", "01.02.2026"], ["2026-04-13", "2026-02-01"]),
        (["3-Apr-26", "14 March 2026", "Jan 5 2026"], ["2026-04-03", "2026-03-14", "2026-01-05"]),
        (["2026/4/3", "NA"], ["2026-04-03", "NaT"]),
        (["2026-04-03T23:30:00-02:00", "2026-04-03 01:00:00.25Z"], ["2026-04-04T01:30", "2026-04-03T01:00:00.25"]),
        (["01/01/2026", "02/02/2026"], ["2026-01-01", "2026-02-02"]),
    ],
)
def test_edge_data_parses_dates(texts, expected, saved):
    graph = fd.read(saved("source,target,when\n" + "".join(f"a,b,{text}\n" for text in texts)))
    assert np.array_equal(graph.edge_data["when"], np.array(expected, "M8[ms]"), equal_nan=True)


@pytest.mark.parametrize(
    "texts",
    [["1.2.10", "1.13.11"], ["20-11-12"], ["2026-02-30"], ["1 Marketing 2026"], ["2026-01-01", "soon"], ["007", "1.5"]],
)
def test_edge_data_keeps_invalid_dates_and_codes_as_text(texts, saved):
    graph = fd.read(saved("source,target,code\n" + "".join(f"a,b,{text}\n" for text in texts)), weight=None)
    assert graph.edge_data["code"].tolist() == texts


def test_write_preserves_ambiguous_dates(saved, tmp_path):
    graph = fd.read(saved(AMBIGUOUS_DATES))
    fd.write(pickle.loads(pickle.dumps(graph)), tmp_path / "copy.csv")
    assert "03/04/2026" in (tmp_path / "copy.csv").read_text()


def test_layers_rejects_ambiguous_dates(saved):
    graph = fd.read(saved(AMBIGUOUS_DATES))
    with pytest.raises(fd.InputError, match=r"'03/04/2026'.*dayfirst=True or False \(--dayfirst"):
        graph.layers("date")


def test_read_resolves_ambiguous_dates_with_dayfirst(saved):
    file = saved(AMBIGUOUS_DATES)
    assert [list(fd.read(file, dayfirst=dayfirst).layers("date")) for dayfirst in (True, False)] == [
        ["2026-04-03", "2026-04-05"],
        ["2026-03-04", "2026-05-04"],
    ]


@pytest.mark.parametrize(
    ("every", "sizes"),
    [
        ("7d", {"2026-03-01": 2, "2026-03-08": 1, "2026-03-15": 1, "2026-03-29": 1}),
        (datetime.timedelta(weeks=3), {"2026-03-01": 4, "2026-03-22": 1}),
        ("1 month", {"2026-03-01": 4, "2026-04-01": 1}),
    ],
)
def test_layers_periods_start_at_first_midnight(every, sizes):
    graph = fd.Graph.from_edges(range(5), range(1, 6), edge_data={"at": DAYS + np.array([23, 1, 1, 1, 1], "m8[h]")})
    assert {name: layer.n_edges for name, layer in graph.layers("at", every).items()} == sizes


def test_layers_groups_rows_by_value(payments):
    layers = payments.layers("channel")
    assert {name: to_ordered_edge_dict(layer) for name, layer in layers.items()} == {
        "card": {("a", "b"): 6.5, ("c", "d"): 4},
        "cash": {("a", "b"): 2},
    }
    assert layers.notes[-1] == "1 row without a channel left out"


def test_layers_groups_numbers_by_step(payments):
    assert list(payments.layers("amount", every=2.5)) == [0, 2.5, 5]


def test_detect_reweights_by_named_column(payments):
    assert to_ordered_edge_dict(fd.detect(payments, weight="count").graph) == {
        ("a", "b"): 3,
        ("b", "c"): 1,
        ("c", "d"): 1,
    }


@pytest.mark.parametrize(
    ("values", "condition"),
    [
        ([1_300_000_000, 1_400_000_000], "x>=2013-01"),
        ([20250301, 20260301], "x=2026"),
        (["2026-03", "2026-04"], "x>2026-03"),
        (["2026-03-01T09:00:00Z", "2026-03-01T10:00:00Z"], "x>=2026-03-01T10:00:00Z"),
        ([None, True], "x=True"),
        (["False", "TRUE"], "x=true"),
        (np.array([0.2, 0.1], np.float32), "x=0.1"),
        ([Decimal("9.90"), Decimal("10.10")], "x=10.1"),
        (pd.PeriodIndex(["2026-03", "2026-04"], freq="M"), "x=2026-04"),
        (pd.cut([1, 9], [0, 5, 10]), "x=(5, 10]"),
    ],
)
def test_filter_edges_compares_by_column_type(values, condition):
    graph = fd.as_graph(pd.DataFrame({"source": [1, 2], "target": [2, 3], "x": values}))
    assert to_ordered_edge_dict(graph.filter_edges(condition)) == {(2, 3): 1}


def test_filter_edges_never_applies_condition_to_merged_edges(saved, command):
    with pytest.raises(fd.InputError, match="edge_data=True"):
        fd.read(saved("source,target,weight\nb,a,5\nb,a,7\n")).filter_edges("weight>6")
    assert command("convert", "edges.csv", "--where", "weight>6", "--where", "source=b")[1].endswith("a,b,7\n")


def test_filter_edges_matches_bipartite_node_by_bare_id(saved):
    graph = fd.read(saved("customer,product,day\n1,1,x\n2,1,x\n"), bipartite=True)
    assert graph.filter_edges("customer=2").n_edges == 1


def test_edge_data_uses_decimal_mark_of_weight_column(saved):
    graph = fd.read(saved("source;target;amount;fee\na;b;1.234,50;1.500\nb;c;7,25;2.000\n"), weight="amount")
    assert graph.edge_data["fee"].tolist() == [1500, 2000]
