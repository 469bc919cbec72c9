"""Write result tables as Excel workbooks."""

import openpyxl
import pytest

import fiedler as fd

IDS = ["007", "=1+1", "+SUM(A1)", "1e5", "https://example.org", "12345678901234567890"]


def test_write_workbook_stores_ids_as_exact_text(tmp_path):
    result = fd.detect(list(zip(IDS[::2], IDS[1::2], strict=True)))
    path = tmp_path / "result.xlsx"
    fd.write(result, path)
    nodes, communities = openpyxl.load_workbook(path).active.iter_cols(min_row=2)
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in nodes] == [
        (node, "s", None) for node in result.nodes
    ]
    assert set(result.nodes) == set(IDS)
    assert [cell.value for cell in communities] == result.labels.tolist()
    assert fd.read_partition(path).to_dict() == result.to_dict()


@pytest.mark.parametrize("table", ["summary", "roles", "flows"])
def test_write_workbook_stores_complete_partition_table(tmp_path, table):
    frame = getattr(fd.detect(fd.sample("karate")), table)()
    fd.write(frame, tmp_path / "table.xlsx")
    header, *rows = openpyxl.load_workbook(tmp_path / "table.xlsx").active.values
    column_index = frame.columns.index({"summary": "density", "roles": "z_score", "flows": "weight"}[table])
    assert list(header) == frame.columns
    assert [row[column_index] for row in rows] == pytest.approx(frame[:, column_index].to_list())


def test_write_workbook_rejects_overlong_cell(tmp_path):
    with pytest.raises(fd.InputError, match="longer than"):
        fd.write(fd.detect([("a" * 40_000, "b")]), tmp_path / "long.xlsx")
    assert not list(tmp_path.iterdir())


def test_write_rejects_xls_extension(tmp_path):
    with pytest.raises(fd.InputError, match="only as"):
        fd.write(fd.detect([("a", "b")]), tmp_path / "old.xls")
    assert not list(tmp_path.iterdir())
