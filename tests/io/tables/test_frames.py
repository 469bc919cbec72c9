"""Dataframes, Parquet files and Excel workbooks as edge tables."""

import datetime

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fiedler as fd
from tests.support import to_edge_dict

COLUMNS = {"amount": [2.0, 3.0, 4.0], "Payee": ["7", "007", "x"], "Payer": ["007", "7", "7"]}
EXPECTED = {frozenset({"7", "007"}): 5, frozenset({"7", "x"}): 4}
FRAME_FACTORIES = {
    "pandas": pd.DataFrame,
    "pandas objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "pandas categories": lambda columns: pd.DataFrame(columns).astype("category"),
    "pandas index": lambda columns: pd.DataFrame(columns).set_index(["Payer", "Payee"]),
    "polars": pl.DataFrame,
    "polars categories": lambda columns: pl.DataFrame(columns).cast({"Payer": pl.Categorical}),
    "polars lazy": pl.LazyFrame,
    "arrow": pa.table,
}


@pytest.mark.parametrize("frame_type", FRAME_FACTORIES)
def test_as_graph_reads_each_frame_type(frame_type):
    assert to_edge_dict(fd.as_graph(FRAME_FACTORIES[frame_type](COLUMNS), weight="amount")) == EXPECTED


@pytest.mark.parametrize("frame_type", FRAME_FACTORIES)
def test_as_graph_rejects_repeated_rows_with_ignored_amounts(frame_type):
    with pytest.raises(fd.InputError, match="weight='amount'"):
        fd.as_graph(FRAME_FACTORIES[frame_type](COLUMNS))


@pytest.mark.parametrize("frame_type", FRAME_FACTORIES)
def test_as_graph_rejects_missing_id(frame_type):
    frame = FRAME_FACTORIES[frame_type](COLUMNS | {"Payee": ["7", None, "x"]})
    with pytest.raises(fd.InputError, match="row 1: column 'Payee' has no id"):
        fd.as_graph(frame, weight=None)


def test_as_graph_preserves_id_types():
    assert fd.as_graph(pd.DataFrame({"a": [(0, 1), 5], "b": ["5", 2**70]})).nodes == [5, 2**70, "5", (0, 1)]
    assert fd.as_graph(pl.DataFrame({"a": ["1"], "b": ["2"]})).nodes == ["1", "2"]
    assert fd.as_graph(pa.table({"a": pa.array([2**64 - 1], pa.uint64()), "b": [1]})).nodes == [1, 2**64 - 1]


def test_as_graph_unifies_endpoint_columns_of_different_types():
    assert fd.as_graph(pd.DataFrame({"source": [1, 2], "target": ["2", "x"]})).nodes == ["1", "2", "x"]
    assert fd.as_graph(pd.DataFrame({"source": [1, 2], "target": [2.0, 3.0]})).nodes == [1, 2, 3]


def test_as_graph_rejects_float_ids_that_lost_digits():
    with pytest.raises(fd.InputError, match="lost digits"):
        fd.as_graph(pd.DataFrame({"source": [1e18], "target": [2.0]}))


def test_as_graph_reads_pandas_adjacency_matrix():
    assert to_edge_dict(fd.as_graph(pd.DataFrame([[0, 2], [2, 0]], list("ab"), list("ab")))) == {frozenset("ab"): 2}


def test_as_graph_reads_frame_without_column_names():
    frame = pd.DataFrame(np.array([[5, 6, 2], [6, 7, 3]]))
    assert to_edge_dict(fd.as_graph(frame)) == {frozenset({5, 6}): 2, frozenset({6, 7}): 3}


def test_read_parquet_with_several_row_groups(tmp_path):
    pq.write_table(pa.table(COLUMNS), tmp_path / "edges.parquet", row_group_size=2)
    assert to_edge_dict(fd.read(tmp_path / "edges.parquet", weight="amount")) == EXPECTED


@pytest.fixture
def save_workbook(tmp_path):
    def save_sheets(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save_sheets


def test_read_excel_skips_title_offset_and_other_sheets(save_workbook):
    date = datetime.date(2024, 1, 31)
    rows = [
        ["Payments"],
        [],
        [None, "Payer", "Payee", "Weight", "On"],
        [None, "007", 7, 5, date],
        [None, 7, " x ", 4.0, date],
    ]
    graph = fd.read(save_workbook(About=[["Made by us"]], Data=rows, Blank=[]))
    assert to_edge_dict(graph) == EXPECTED
    assert "read the sheet 'Data', and not 'About'" in graph.notes


@pytest.fixture
def two_sheet_workbook(save_workbook):
    return save_workbook(May=[["from", "to"], [1, 2]], June=[["from", "to"], [], [1, None]])


def test_read_excel_requires_sheet_option_among_several_tables(two_sheet_workbook):
    with pytest.raises(fd.FileError, match="sheet="):
        fd.read(two_sheet_workbook)
    assert fd.read(two_sheet_workbook, sheet="may").nodes == [1, 2]


def test_read_excel_error_names_sheet_and_line(two_sheet_workbook):
    with pytest.raises(fd.FileError, match="sheet 'June' line 3"):
        fd.read(two_sheet_workbook, sheet="June")


def test_read_excel_takes_edges_and_nodes_from_one_workbook(save_workbook):
    path = save_workbook(Nodes=[["Id", "Age"], [1, 30], [9, 40]], Edges=[["Source", "Target"], [1, 2]])
    assert fd.read(path, nodes=path).node_data["Age"].tolist() == [30, None, 40]


@pytest.mark.parametrize("options", [{}, {"decimal": ","}])
def test_read_excel_does_not_reparse_numeric_cells(save_workbook, options):
    edges = [["from", "to", "weight"], [1, 2, 1.234], [2, "3", "2,5"]]
    nodes = [["id", "x"], [1, 1.234], [2, "2,5"], [3, "NA"]]
    path = save_workbook(Edges=edges, Nodes=nodes)
    graph = fd.read(path, nodes=path, **options)
    assert to_edge_dict(graph) == {frozenset({1, 2}): 1.234, frozenset({2, 3}): 2.5}
    assert graph.node_data["x"].tolist() == [1.234, 2.5, None]


def test_read_excel_rejects_rounded_ids(save_workbook):
    with pytest.raises(fd.FileError, match="lost digits"):
        fd.read(save_workbook(Edges=[["from", "to"], [1234567890123456.0, 5], [5, 6]]))


@pytest.mark.parametrize("ids", [["1", "2"], [(0, 1), (1, 2)], [0.5, 1.5]])
def test_as_graph_preserves_matrix_label_types(ids):
    labels = pd.Index(ids, tupleize_cols=False)
    assert fd.as_graph(pd.DataFrame([[0, 2], [2, 0]], labels, labels)).nodes == ids


EDGES = pd.DataFrame({"user": list("abc"), "friend": list("bca"), "kind": list("xyx")})


@pytest.mark.parametrize(
    "frame",
    [
        EDGES.set_index(["user", "friend"]),
        EDGES.set_index("user"),
        EDGES[["user", "friend"]].iloc[[2, 0, 1, 0]],
        EDGES[["user", "friend"]].set_axis(list("pqr")),
        pd.DataFrame([["a", "b"], ["b", "c"], ["c", "a"]]),
        pd.DataFrame(1 - np.eye(3), list("abc"), list("abc")),
    ],
)
def test_read_parquet_from_pandas_matches_its_frame(frame, tmp_path):
    frame.to_parquet(tmp_path / "edges.parquet")
    triangle = dict.fromkeys(map(frozenset, ("ab", "bc", "ca")), 1)
    assert to_edge_dict(fd.read(tmp_path / "edges.parquet")) == to_edge_dict(fd.as_graph(frame)) == triangle


def test_as_graph_uses_parquet_index_as_node_ids(tmp_path):
    pd.DataFrame({"age": [1, 1, 2]}, [2, 0, 1]).to_parquet(tmp_path / "nodes.parquet")
    assert fd.as_graph([(0, 1), (1, 2)], nodes=tmp_path / "nodes.parquet").node_data["age"].tolist() == [1, 2, 1]


@pytest.fixture
def spark_directory(tmp_path):
    """A partitioned Parquet dataset with checksums and an empty file, as Spark writes it."""
    for name, rows in {"day=1/part-0": slice(0, 1), "day=1/part-1": slice(0), "day=2/part-0": slice(1, 3)}.items():
        path = tmp_path / "out.parquet" / f"{name}.snappy.parquet"
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(COLUMNS)[rows], path)
        path.with_name(f".{path.name}.crc").write_bytes(b"crc")
    (tmp_path / "out.parquet" / "_SUCCESS").touch()
    return tmp_path / "out.parquet"


def test_read_parquet_directory_adds_partition_column(spark_directory):
    graph = fd.read(spark_directory, weight="amount")
    assert to_edge_dict(graph) == EXPECTED
    assert list(graph.edge_data)[-1] == "day"


def test_detect_command_reads_parquet_directory(spark_directory, command):
    assert command("detect", spark_directory, "--weight", "amount")[0] == 0


@pytest.mark.parametrize(
    ("extra_name", "message"),
    [("_temporary", "still writing"), ("_delta_log", "Delta"), ("other.parquet", "not a part of the same table")],
)
def test_read_rejects_directory_that_is_not_one_table(spark_directory, extra_name, message):
    pq.write_table(pa.table({"x": [1]}), spark_directory / extra_name)
    with pytest.raises(fd.FileError, match=message):
        fd.read(spark_directory, weight="amount")
