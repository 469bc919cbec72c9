"""Tables with a row for each point, as input to knn_graph."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fiedler as fd
from tests.support import get_graph_signature, to_edge_dict

ROWS = np.random.default_rng(0).standard_normal((12, 2)).round(3)
IDS = [f"{number:04}" for number in range(7, 127, 10)]
FRAME = pd.DataFrame({"customer": IDS, "x": ROWS[:, 0], "city": ["Oslo", "Lima"] * 6, "y": ROWS[:, 1]})
EXPECTED = fd.knn_graph(ROWS, 2, nodes=IDS)


def compute_knn_edges(rows, **options):
    return set(to_edge_dict(fd.knn_graph(rows, 2, **options)))


@pytest.mark.parametrize(
    "transform",
    [
        lambda frame: frame,
        lambda frame: frame.set_index("customer"),
        lambda frame: frame.set_index("customer").rename_axis(None),
        lambda frame: frame[["x", "y", "city", "customer"]],
        lambda frame: frame.rename(columns={"customer": "Kunde"}),
        lambda frame: frame.assign(store_id=[1, 900] * 6, label=[0, 50, 99] * 4, zip=["00120", "09000"] * 6),
        pl.from_pandas,
    ],
)
def test_knn_graph_uses_numeric_columns_in_any_table_layout(transform):
    graph = fd.knn_graph(transform(FRAME.sample(frac=1, random_state=0)), 2)
    assert to_edge_dict(graph) == pytest.approx(to_edge_dict(EXPECTED))
    assert list(graph.nodes) == IDS
    assert graph.node_data["city"].tolist() == FRAME.city.tolist()
    assert graph.node_data["y"].tolist() == FRAME.y.tolist()
    assert "not compared, and kept as attributes: 'city'" in graph.notes[0]


def test_knn_graph_reads_each_table_format(tmp_path):
    FRAME.to_csv(tmp_path / "plain.csv", index=False)
    FRAME.to_csv(tmp_path / "indexed.csv")
    FRAME.to_csv(tmp_path / "german.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig")
    FRAME.to_csv(tmp_path / "bare.tsv", index=False, sep="\t", header=False, columns=["customer", "x", "y"])
    FRAME.to_parquet(tmp_path / "rows.parquet")
    FRAME.to_excel(tmp_path / "rows.xlsx", index=False)
    FRAME.to_json(tmp_path / "rows.json", orient="records")
    pl.DataFrame({"id": IDS, "vector": ROWS.tolist(), "age": range(12)}).write_parquet(tmp_path / "vectors.parquet")
    fd.write(fd.Embedding(EXPECTED, ROWS), tmp_path / "embedding.csv")
    for path in tmp_path.iterdir():
        assert compute_knn_edges(path) == set(to_edge_dict(EXPECTED)), path.name


def test_knn_graph_reads_npy_file(tmp_path):
    np.save(tmp_path / "rows.npy", ROWS)
    assert get_graph_signature(fd.knn_graph(tmp_path / "rows.npy", 2, nodes=IDS)) == get_graph_signature(EXPECTED)


def test_knn_graph_falls_back_to_index_or_row_numbers():
    frame = FRAME[["x", "y"]]
    assert compute_knn_edges(frame) == compute_knn_edges(ROWS) == compute_knn_edges(pd.DataFrame(ROWS))
    assert compute_knn_edges(frame[2:]) == compute_knn_edges(ROWS[2:], nodes=range(2, 12))


def test_knn_graph_uses_boolean_column_as_feature():
    is_oslo = FRAME.city == "Oslo"
    assert compute_knn_edges(FRAME.assign(city=is_oslo)) == compute_knn_edges(
        np.column_stack([ROWS, is_oslo]), nodes=IDS
    )


def test_knn_graph_one_hot_encodes_requested_text_column():
    is_oslo = FRAME.city == "Oslo"
    assert compute_knn_edges(FRAME, columns=["x", "city"]) == compute_knn_edges(
        np.column_stack([ROWS[:, 0], is_oslo, ~is_oslo]), nodes=IDS
    )


def test_knn_graph_notes_column_that_dominates_variance():
    assert "'y' has 100% of the variance; standardize" in fd.knn_graph(FRAME.assign(y=FRAME.y * 1e4)).notes[1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,x,y\na,1,2\nb,,3\nc,2,4\n", "line 3: the feature 'x' is missing for 1 node: 'b'"),
        ("id,x,y\na,1,2\nb,,3\nc,,4\n", "'x' is missing for 2 nodes"),
        ("id,x,y\na,1,2\nb,1O,3\nc,2,4\n", "line 3: feature 'x' '1O' is not a number"),
        ("id,x,y\na,1,2\nb,2,3\na,2,4\n", "line 4: 'a' has a row already"),
        ("id,city\na,Oslo\nb,Lima\n", "no column holds numbers"),
        ("income,age\n5200,30\n900,41\n3100,30\n", "'income' could hold ids or a measurement"),
        ("id,x,x\na,1,2\nb,2,3\n", "distinct names"),
        ("id,x,y\na,1,2\nb,2,3\nGrand Total,3,5\n", "line 4: the row 'Grand Total'"),
        ("id,x,y\n", "no rows"),
    ],
)
def test_knn_graph_error_names_invalid_or_ambiguous_input(saved, text, message):
    with pytest.raises(fd.InputError, match=message):
        fd.knn_graph(saved(text))


def test_knn_graph_uses_id_option(saved):
    path = saved("income,age\n5200,30\n900,41\n3100,30\n")
    assert list(fd.knn_graph(path, id="income").nodes) == [900, 3100, 5200]


def test_knn_graph_numbers_rows_if_id_column_is_disabled_or_a_feature(saved):
    path = saved("income,age\n5200,30\n900,41\n3100,30\n")
    expected = compute_knn_edges([[5200, 30], [900, 41], [3100, 30]])
    assert compute_knn_edges(path, id=False) == expected
    assert compute_knn_edges(path, columns=["income", "age"]) == expected


def test_knn_graph_skips_default_pandas_header(saved):
    assert compute_knn_edges(saved(pd.DataFrame(ROWS).to_csv(index=False))) == compute_knn_edges(ROWS)


def test_knn_graph_rejects_ambiguous_numeric_header(saved):
    with pytest.raises(fd.FileError, match="could be a header or data"):
        compute_knn_edges(saved("0,1\n4,4\n3,5\n4,9\n"))


def test_knn_graph_excludes_class_labels_and_notes_features():
    graph = fd.knn_graph(FRAME.assign(target=[0, 99] * 6, Segment=[50, 0, 7] * 4), 2)
    assert to_edge_dict(graph) == to_edge_dict(EXPECTED)
    assert "in 2 columns ('x', 'y')" in graph.notes[-1]


def test_knn_graph_rejects_masked_value():
    with pytest.raises(fd.InputError, match="node 2 has a missing"):
        compute_knn_edges(np.ma.masked_equal(ROWS, ROWS[2, 1]))


def test_knn_graph_rejects_percentages_as_text():
    prices = pd.DataFrame({"income": [f"{number}%" for number in range(50)], "age": np.arange(50) / 2})
    with pytest.raises(fd.InputError, match="percentages as text"):
        compute_knn_edges(prices)
    with pytest.raises(fd.InputError, match="not categories"):
        compute_knn_edges(prices, columns=["income", "age"])
