"""Type inference changes no value, and a stray cell never changes a column's type silently."""

import datetime
import io
from decimal import Decimal

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fiedler as fd
from tests.support import make_planted_partition, to_ordered_edge_dict


def read_path_graph(cells, name="x", **options):
    """Read a path whose edge ``i`` has ``cells[i]`` in the column ``name``."""
    rows = [f'{index},{index + 1},"{cell}"' for index, cell in enumerate(cells)]
    return fd.read(io.StringIO("\n".join([f"source,target,{name}", *rows])), **options)


def list_selected_rows(graph, condition):
    return graph.filter_edges(condition).edge_data["source"].tolist()


def test_layers_keep_versions_that_are_equal_as_numbers_apart():
    assert list(read_path_graph(["1.1", "1.10", "1.2"]).layers("x")) == ["1.1", "1.2", "1.10"]


def test_layers_are_named_as_typed():
    assert list(read_path_graph(["1.10", "1.20"]).layers("x")) == ["1.10", "1.20"]


def test_codes_in_exponent_form_stay_text():
    assert read_path_graph(["1E5", "2E4"]).edge_data["x"].tolist() == ["1E5", "2E4"]


def test_condition_selects_one_version():
    assert list_selected_rows(read_path_graph(["1.1", "1.10", "1.2"]), "x=1.10") == [1]


@pytest.mark.parametrize("condition", ["x=2026-03", "x!=2026-03", "x>=2026-03-02", "x=2026-03-01", "x=2026"])
def test_date_condition_names_the_cell_that_is_not_a_date(condition):
    graph = read_path_graph(["2026-03-01", "2026-03-02", "2026-04-02", "pending"])
    with pytest.raises(fd.InputError, match=r"'pending' is not a date.*x!=pending"):
        graph.filter_edges(condition)


@pytest.mark.parametrize("dates", [["2026-03-01", "2026-03-02", "2026-04-02"], ["13/03/2026", "2/3/2026", "2/4/2026"]])
def test_date_condition_works_once_the_stray_rows_are_excluded(dates):
    graph = read_path_graph([*dates, "pending"]).filter_edges("x!=pending")
    assert list_selected_rows(graph, "x=2026-03") == [0, 1]
    assert list(graph.layers("x", every="1mo")) == ["2026-03-01", "2026-04-01"]


@pytest.mark.parametrize("condition", ["x>4", "x=5"])
def test_number_condition_names_the_cell_that_is_not_a_number(condition):
    with pytest.raises(fd.InputError, match="'pending'"):
        read_path_graph(["5.00", "7.50", "pending"]).filter_edges(condition)


def test_number_condition_compares_typed_strings_as_numbers():
    graph = fd.as_graph(pl.DataFrame({"source": [0, 1], "target": [1, 2], "x": ["9", "10"]}))
    assert list_selected_rows(graph, "x>9") == [1]


def test_condition_does_not_take_a_number_for_a_year():
    graph = read_path_graph([1_000_000_000, 1_100_000_000], "bytes")
    assert list_selected_rows(graph, "bytes>2000") == [0, 1]


def test_condition_takes_a_year_beside_unix_times_that_are_named_as_times():
    graph = read_path_graph([1_300_000_000, 1_400_000_000], "created_at")
    assert list_selected_rows(graph, "created_at>=2013") == [1]


def test_condition_rejects_a_possible_year_beside_an_unnamed_column(saved):
    graph = fd.read(saved("a,b,1,1300000000\nb,c,1,1400000000\n"))
    with pytest.raises(fd.InputError, match="a year or a number"):
        graph.filter_edges("column_4>=2013")


@pytest.mark.parametrize(
    "names",
    [
        ["Nov 2025", "Dec 2025", "Jan 2026", "Feb 2026"],
        ["Dec-25", "Jan-26", "Feb-26"],
        ["January", "February", "March", "April"],
        ["Mon", "Tue", "Thu", "Fri"],
        ["Q4 2025", "Q1 2026"],
        ["12/2025", "01/2026"],
        ["week1", "week2", "week10"],
    ],
)
def test_layers_follow_the_calendar(names):
    assert list(read_path_graph(names[::-1]).layers("x")) == names


@pytest.mark.parametrize("library", ["pandas", "polars", "parquet"])
def test_layers_follow_a_declared_order(library, tmp_path):
    order = ["low", "medium", "high"]
    edges = pd.DataFrame({"source": [0, 1, 2], "target": [1, 2, 3]})
    edges["x"] = pd.Categorical(["high", "low", "medium"], order, ordered=True)
    edges.to_parquet(tmp_path / "edges.parquet")
    polars_edges = pl.from_pandas(edges).cast({"x": pl.String}).cast({"x": pl.Enum(order)})
    inputs = {"pandas": edges, "polars": polars_edges, "parquet": tmp_path / "edges.parquet"}
    assert list(fd.as_graph(inputs[library]).layers("x")) == order


def test_layers_accept_elapsed_seconds(saved):
    rows = "".join(f"{index % 7} {index % 5 + 1} {index * 120}\n" for index in range(60))
    layers = fd.read(saved(rows, "edges.txt"), source=1, target=2, weight=None).layers(3, every="1h")
    assert {name: len(layer.edge_data["source"]) for name, layer in layers.items()} == {0: 30, 3600: 30}


def test_layers_take_the_unit_of_elapsed_times_from_the_column_name():
    assert list(read_path_graph([0, 6, 7, 20], "day").layers("day", every="1w")) == [0, 7, 14]


def test_layers_reject_elapsed_times_that_would_give_one_layer():
    with pytest.raises(fd.InputError, match="all fall in one period"):
        read_path_graph([1, 2, 30], "time").layers("time", every="7d")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$400.00", "($30.00)", "30.00-"], [400, -30, -30]),
        (["-$1,200.50", "$-3", "$1,000"], [-1200.5, -3, 1000]),
        (["1.200,50 \u20ac", "-3,00 \u20ac"], [1200.5, -3]),
        (["USD 400.00", "7.5 USD"], [400, 7.5]),
    ],
)
def test_amounts_are_weights(cells, expected):
    assert read_path_graph(cells, weight="x").edges().weights.tolist() == expected
    assert read_path_graph(cells).weighted_by("x").edges().weights.tolist() == expected


def test_mixed_currencies_are_an_error():
    cells = ["$400.00", "\u20ac30.00"]
    with pytest.raises(fd.FileError, match=r"line 3.*one currency"):
        read_path_graph(cells, weight="x")
    with pytest.raises(fd.InputError, match="one currency"):
        read_path_graph(cells).weighted_by("x")


def test_euro_amount_with_either_decimal_mark_is_an_error():
    with pytest.raises(fd.FileError, match="decimal="):
        read_path_graph(["1.500 \u20ac"], weight="x")


def run_attribute_profile(cells, saved):
    """Return a graph of two groups of 20 whose nodes have ``cells`` as an attribute, and the groups' profile."""
    graph, labels = make_planted_partition(2, 20)
    rows = "".join(f"{node},{cell}\n" for node, cell in enumerate(cells))
    graph = fd.as_graph(graph, nodes=saved("id,x\n" + rows))
    return graph, fd.Partition(graph, labels, keep_ids=True).profile().sort("community")


@pytest.mark.parametrize("stray_cell", ["#DIV/0!", "closed"])
def test_profile_ranks_numbers_beside_a_stray_cell(stray_cell, saved):
    balances = [f"{100 + 3.5 * index:.2f}" for index in range(39)]
    graph, profile = run_attribute_profile([stray_cell, *balances], saved)
    assert profile.select("value", "count", "effect").rows() == [("lower", 19, -1), ("higher", 20, 1)]
    assert stray_cell in " ".join(graph.notes)


def test_profile_names_the_stray_cell_of_an_attribute_from_memory():
    graph, labels = make_planted_partition(2, 20)
    graph = graph.with_node_data({"x": ["#DIV/0!", *np.arange(39.0)]})
    assert "'#DIV/0!'" in fd.Partition(graph, labels).profile()["note"][0]


def test_profile_ranks_dates(saved):
    _, profile = run_attribute_profile(np.datetime64("2026-01-01") + np.arange(40), saved)
    assert profile.select("value", "effect").rows() == [("lower", -1), ("higher", 1)]
    assert profile["inside"][0] == pytest.approx(2026 + 9.5 / 365, abs=0.002)


def save_workbook(rows, path):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("row", [["#N/A", "#N/A"], ["=A2", "=B2"], ["c", "#REF!"]])
@pytest.mark.parametrize("later_rows", [[], [["b", "c"]]])
def test_excel_row_of_errors_is_named(row, later_rows, tmp_path):
    path = save_workbook([["source", "target"], ["a", "b"], row, *later_rows], tmp_path / "edges.xlsx")
    with pytest.raises(fd.FileError, match=r"line 3: .* instead of an id"):
        fd.read(path)


def test_excel_error_in_an_attribute_is_missing_with_a_note(tmp_path):
    path = save_workbook([["id", "x"], ["a", 1.5], ["b", "#DIV/0!"]], tmp_path / "nodes.xlsx")
    graph = fd.as_graph([("a", "b")], nodes=path)
    assert graph.node_data["x"].tolist() == [1.5, None]
    assert "#DIV/0!" in graph.notes[0]


def test_csv_row_of_spreadsheet_errors_is_not_a_comment(saved):
    with pytest.raises(fd.FileError, match="line 3: '#N/A'"):
        fd.read(saved("source,target\n1,2\n#N/A,3\n"))


def test_int96_timestamp_in_the_year_9999(tmp_path):
    moment = datetime.datetime(9999, 12, 31)
    table = pa.table({"source": [1], "target": [2], "valid_to": pa.array([moment], pa.timestamp("us"))})
    pq.write_table(table, tmp_path / "edges.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert fd.read(tmp_path / "edges.parquet").edge_data["valid_to"].tolist() == [moment.date()]


@pytest.mark.parametrize("largest_id", [3, 10**30 + 1])
@pytest.mark.parametrize("convert", [lambda table: table, pa.Table.to_pandas])
def test_decimal_ids_are_integers(largest_id, convert):
    ids = pa.array([Decimal(1), Decimal(2), Decimal(largest_id)], pa.decimal128(38, 0))
    graph = fd.as_graph(convert(pa.table({"source": ids[:2], "target": ids[1:]})))
    assert to_ordered_edge_dict(graph) == {(1, 2): 1, (2, largest_id): 1}
    assert set(map(type, graph.nodes)) == {int}


@pytest.mark.parametrize("largest_id", [2**64 - 1, 10**30, 10**40])
def test_to_frame_has_a_typed_column_for_large_ids(largest_id):
    frame = fd.detect([(1, largest_id)]).to_frame()
    assert [int(node) for (node,) in duckdb.from_arrow(frame.to_arrow()).select("node").fetchall()] == [1, largest_id]


def test_to_frame_prints_bipartite_ids_as_files_do():
    partition = fd.detect(fd.as_graph(pl.DataFrame({"customer": [1], "product": [1]}), bipartite=True))
    assert duckdb.from_arrow(partition.to_frame().to_arrow()).fetchall() == [("customer:1", 0), ("product:1", 0)]
    assert partition.summary()["central"].dtype == pl.List(pl.String)
    assert fd.compare(partition, partition.to_frame("pandas")).n_nodes == 2


def read_column(name, cells):
    rows = "".join(f"a{index},b{index},{cell}\n" for index, cell in enumerate(cells))
    return fd.read(io.StringIO(f"source,target,{name}\n{rows}"))


@pytest.mark.parametrize(
    ("name", "cells", "condition", "expected_count"),
    [
        ("charge", ["0", "0.00", "5"], "charge!=0", 1),
        ("price", ["1.5", "1.50", "5"], "price=1.5", 2),
        ("release", ["1.1", "1.10", "5"], "release=1.1", 1),
        ("posted", [1735776000, 1772323200], "posted>=2026", 1),
        ("amount", [20010101, 20200505], "amount>2010", 2),
        ("ref", [2**53 + 1, ""], f"ref={2**53}", 0),
    ],
)
def test_filter_edges_compares_by_what_the_column_holds(name, cells, condition, expected_count):
    assert read_column(name, cells).filter_edges(condition).n_edges == expected_count


def test_filter_edges_rejects_year_that_could_be_a_number():
    with pytest.raises(fd.InputError, match="a year or a number"):
        read_column("sent", [1735776000, 1772323200]).filter_edges("sent>=2026")


def test_parquet_round_trip_keeps_nested_and_ordered_types(tmp_path):
    levels = pa.DictionaryArray.from_arrays(pa.array([2, 0], pa.int32()), ["low", "mid", "high"], ordered=True)
    attributes = {"units": [["t1", "t2"], []], "blob": [b"\xff", b"a"], "point": [{"x": 1}, {"x": 2}], "level": levels}
    table = pa.table({"source": ["a", "b"], "target": ["b", "c"], **attributes})
    fd.write(fd.as_graph(table), tmp_path / "edges.parquet")
    assert pq.read_table(tmp_path / "edges.parquet").to_pylist() == table.to_pylist()
    assert list(fd.read(tmp_path / "edges.parquet").layers("level")) == ["low", "high"]
