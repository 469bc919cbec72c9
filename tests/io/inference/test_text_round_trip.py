"""Property: any text column survives a read and a write in every table format."""

import csv
import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import fiedler as fd

LOOKALIKES = [
    *("1.1", "1.10", "1.2", "1E5", "10E4", "1e-05", "5", "5.0", "2.50", "-0.00", "0.00", "007", "+5", ".5", "5."),
    *("1,5", "1,000", "1 000", "$400.00", "($30.00)", "30.00-", "12345678901234567890", "0.12345678901234567891"),
    *("NA", "null", "#N/A", "#DIV/0!", "nan", "inf", "TRUE", "false", "a", "a ", " a", "=1+1", "'=1+1", "# a", '\\"'),
    *("2026-03-01", "2026-03-01 10:00:00", "2026-03-01T10:00:00", "2026/03/01", "13/03/2026", "Mar 1, 2026", "_x0041_"),
]
CELLS = [
    st.sampled_from(LOOKALIKES),
    st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1, max_size=6),
    st.text('ab ,;"\\\n#', min_size=1, max_size=5),
    st.integers().map(str),
    st.floats().map(repr),
    st.floats(-99, 99).map("{:.2f}".format),
    st.floats(-99, 99).map("{:g}".format),
    st.datetimes().map(str),
    st.dates().map(str),
]
TEXT_COLUMNS = st.one_of(*(st.lists(cell, min_size=1, max_size=6) for cell in [*CELLS, st.one_of(CELLS)]))
SEPARATORS = {"csv": ",", "tsv": "\t"}
REGISTRY = fd.Registry()


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("round_trip")


def write_input(columns, path):
    """Write text columns with a library other than fiedler."""
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    file_format = path.suffix[1:]
    if file_format == "parquet":
        pq.write_table(pa.table(columns), path)
    elif file_format == "json":
        path.write_text(json.dumps([dict(zip(rows[0], row, strict=True)) for row in rows[1:]]))
    else:
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=SEPARATORS[file_format], quoting=csv.QUOTE_ALL).writerows(rows)


def print_column(graph_or_result, name, **options):
    """Return a column as fiedler prints it in CSV, parsed by the standard library."""
    output = io.BytesIO()
    REGISTRY.save(graph_or_result, output, format="csv", **options)
    rows = csv.DictReader(io.StringIO(output.getvalue().decode(), newline=""))
    return [row[name] for row in rows]


def remove_formula_guards(printed_texts, expected_texts):
    """Text that a spreadsheet would run gets an apostrophe in CSV, which is not part of the value."""
    pairs = zip(printed_texts, expected_texts, strict=True)
    return [expected if printed == "'" + expected else printed for printed, expected in pairs]


@pytest.mark.parametrize("input_format", ["csv", "tsv", "parquet"])
@pytest.mark.parametrize("output_format", ["csv", "tsv", "parquet"])
@settings(max_examples=60)
@given(texts=TEXT_COLUMNS)
@example(texts=["1.1", "1.10", "1.2"])
@example(texts=["1E5", "10E4"])
@example(texts=["5.0", "2.25"])
@example(texts=["1.10", "2.50"])
def test_edge_attribute_text_survives(directory, input_format, output_format, texts):
    ids = [f"n{index}" for index in range(len(texts) + 1)]
    input_path = directory / f"edges.{input_format}"
    output_path = directory / f"edges_out.{output_format}"
    write_input({"source": ids[:-1], "target": ids[1:], "text": texts}, input_path)

    REGISTRY.save(fd.read(input_path), output_path)

    assert remove_formula_guards(print_column(fd.read(output_path), "text"), texts) == texts


@pytest.mark.parametrize("input_format", ["csv", "parquet", "json"])
@pytest.mark.parametrize("output_format", ["csv", "tsv", "parquet", "json", "xlsx"])
@settings(max_examples=40)
@given(texts=TEXT_COLUMNS)
@example(texts=["1.1", "1.10", "1.2"])
@example(texts=["1.10", "2.50"])
@example(texts=["a", "a ", " a"])
def test_carried_node_attribute_text_survives(directory, input_format, output_format, texts):
    ids = [f"n{index}" for index in range(len(texts))]
    input_path = directory / f"nodes.{input_format}"
    output_path = directory / f"result.{output_format}"
    write_input({"id": ids, "text": texts}, input_path)
    edges = [(node, ids[0]) for node in ids]

    REGISTRY.save(fd.detect(fd.as_graph(edges, nodes=input_path)), output_path, carry=["text"])

    reread = fd.detect(fd.as_graph(edges, nodes=output_path))
    assert remove_formula_guards(print_column(reread, "text", carry=["text"]), texts) == texts


@pytest.mark.parametrize("output_format", ["csv", "tsv", "parquet", "json", "xlsx"])
@settings(max_examples=40)
@given(texts=TEXT_COLUMNS)
@example(texts=["a", "a "])
def test_node_ids_survive_in_a_result(directory, output_format, texts):
    partition = fd.detect(fd.Graph.from_edges([], [], nodes=["x", *dict.fromkeys(texts).keys() - {"x"}]))
    path = directory / f"ids.{output_format}"

    REGISTRY.save(partition, path)

    assert fd.read_partition(path).to_dict() == partition.to_dict()


def test_amounts_with_cents_are_numbers_in_parquet_and_excel(saved, tmp_path):
    graph = fd.as_graph([("a", "b")], nodes=saved("id,balance\na,10.50\nb,3.25\n"))
    fd.write(fd.detect(graph), tmp_path / "out.parquet", carry=True)
    fd.write(fd.detect(graph), tmp_path / "out.xlsx", carry=True)

    assert pq.read_table(tmp_path / "out.parquet").schema.field("balance").type == pa.decimal128(4, 2)
    cell = openpyxl.load_workbook(tmp_path / "out.xlsx").active["C2"]
    assert (cell.value, cell.number_format) == (10.5, "0.00")
