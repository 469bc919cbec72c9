"""An output holds only what was selected, and never replaces an input."""

import base64
import gzip
import re

import openpyxl
import pandas as pd
import pytest

import fiedler as fd
from tests.distributed.support import write_dataset

EDGES = "source,target,region,iban\nann,bob,EU,DE89-SECRET\nbob,cy,EU,DE90-SECRET\nzeno,yuri,US,US11-SECRET\n"
NODES = (
    "id,town,ssn,balance\nann,Oslo,078-SECRET,5\nbob,Rome,219-SECRET,7\ncy,Bern,457-SECRET,SECRET\nxavier,Nice,0,9\n"
)
QUICK_REPORT = {"runs": 2, "models": False}


@pytest.fixture
def graph(saved):
    return fd.read(saved(EDGES), nodes=saved(NODES, "nodes.csv"))


def read_page(path):
    """Return a report's text, with its compressed data."""
    page = path.read_text(encoding="utf-8")
    document = gzip.decompress(base64.b64decode(re.search('id="data-document".*?>(.*?)<', page)[1])).decode()
    return re.sub(r"[A-Za-z0-9+/=]{60,}", "", page) + document


@pytest.mark.parametrize("extension", ["graphml", "gexf", "gml", "csv", "json"])
@pytest.mark.parametrize("carry", [False, ["town"]])
def test_result_holds_only_the_carried_attributes(graph, extension, carry, tmp_path):
    fd.write(fd.detect(graph), tmp_path / f"result.{extension}", carry=carry)
    text = (tmp_path / f"result.{extension}").read_text()
    assert ("SECRET" in text, "ssn" in text, "Oslo" in text) == (False, False, bool(carry))


def test_carry_true_keeps_node_and_edge_attributes(graph, tmp_path):
    fd.write(fd.detect(graph), tmp_path / "result.graphml", carry=True)
    loaded = fd.read(tmp_path / "result.graphml")
    assert (set(loaded.node_data), "iban" in loaded.edge_data) == ({"community", "town", "ssn", "balance"}, True)


def test_filter_drops_the_nodes_of_other_rows(graph):
    selection = graph.filter_edges("region=EU")
    assert selection.nodes == ["ann", "bob", "cy"]
    assert selection.notes[-1] == "3 nodes in none of the selected rows left out"
    assert graph.filter_edges("region=EU", keep_nodes=True).nodes == graph.nodes


def test_report_holds_only_the_selected_rows(graph, tmp_path):
    fd.report(graph.filter_edges("region=EU"), tmp_path / "page.html", **QUICK_REPORT)
    assert re.findall("zeno|yuri|xavier|SECRET|iban|ssn|ann\\b", read_page(tmp_path / "page.html")) == ["ann"]


def test_report_of_a_wider_result_names_no_other_node(graph, command, tmp_path):
    fd.write(fd.detect(graph), "all.csv")
    assert command("report", "edges.csv", "--where", "region=EU", "--partition", "all.csv", "--no-models")[0] == 0
    assert "zeno" not in read_page(tmp_path / "report.html")


def test_report_from_the_command_holds_no_directory(graph, command, saved, tmp_path):
    signal = saved("id,x\nann,1\nbob,2\ncy,3\nzeno,4\nyuri,5\nxavier,6\n", "signal.csv")
    flags = [f"--nodes={tmp_path / 'nodes.csv'}", "--signal", signal, f"-o{tmp_path / 'page.html'}", "--no-models"]
    assert command("report", tmp_path / "edges.csv", *flags, "--runs", 2)[0] == 0
    page = read_page(tmp_path / "page.html")
    assert tmp_path.name not in page
    assert "edges.csv --nodes=nodes.csv --signal signal.csv -opage.html" in page


def test_report_from_python_holds_no_directory(saved, tmp_path):
    signal = saved("id,x\nann,1\nbob,2\ncy,3\nzeno,4\nyuri,5\n", "signal.csv")
    fd.report(saved(EDGES), tmp_path / "page.html", signal=str(signal), **QUICK_REPORT)
    assert tmp_path.name not in read_page(tmp_path / "page.html")


def test_stored_result_holds_no_directory(graph, tmp_path):
    fd.write(fd.detect(graph), tmp_path / "start.csv")
    fd.write(fd.detect(graph, initial=tmp_path / "start.csv"), tmp_path / "result.json")
    assert tmp_path.name not in (tmp_path / "result.json").read_text()


@pytest.mark.parametrize(
    "make_output",
    [
        fd.detect,
        fd.describe,
        fd.centrality,
        lambda path: fd.detect(fd.read(path).largest_component()).hierarchy,
        lambda path: fd.detect(fd.read(path).layers("week"), coupling=1),
        lambda path: fd.detect(fd.knn_graph(path, k=1, id=False)),
    ],
)
def test_write_rejects_the_input_workbook(make_output, tmp_path):
    path = tmp_path / "book.xlsx"
    pd.DataFrame({"source": [1, 2, 3, 3], "target": [2, 3, 1, 4], "week": 1}).to_excel(path, index=False)
    with pytest.raises(fd.InputError, match="is an input"):
        fd.write(make_output(str(path)), path)
    assert openpyxl.load_workbook(path).active["A1"].value == "source"


def test_write_rejects_the_node_table(graph, tmp_path):
    with pytest.raises(fd.InputError, match="is an input"):
        fd.write(fd.detect(graph), tmp_path / "nodes.csv")


def test_write_rejects_a_data_input(graph, tmp_path):
    fd.write(fd.detect(graph), tmp_path / "start.csv")
    with pytest.raises(fd.InputError, match="is an input"):
        fd.write(fd.detect(graph, initial=tmp_path / "start.csv"), tmp_path / "start.csv")


def test_write_rejects_another_name_of_the_input(graph, tmp_path):
    (tmp_path / "link.csv").symlink_to(tmp_path / "edges.csv")
    with pytest.raises(fd.InputError, match="is an input"):
        fd.write(graph, tmp_path / "link.csv")


def test_write_adds_no_file_to_an_input_dataset(tmp_path):
    write_dataset(tmp_path, {"source": [1, 2, 3], "target": [2, 3, 4]})
    with pytest.raises(fd.InputError, match="inside the input directory"):
        fd.write(fd.detect(tmp_path), tmp_path / "communities.parquet")


def test_write_allows_updated_result_to_replace_previous_result(graph, tmp_path):
    fd.write(fd.detect(graph), tmp_path / "result.parquet")
    fd.write(fd.update(tmp_path / "result.parquet", graph), tmp_path / "result.parquet")
    assert fd.read_partition(tmp_path / "result.parquet").next_id == 3


def test_write_rejects_input_of_result_that_was_moved_to_another_graph(saved):
    path = saved("source,target\na,b\nb,c\n", "edges.csv")
    moved = fd.detect(path).on(fd.as_graph([("a", "c"), ("b", "c")]))
    with pytest.raises(fd.InputError, match="is an input"):
        fd.write(moved, path)


def test_report_omits_id_that_a_condition_excluded(saved, tmp_path, command):
    path = saved("payer,payee\na,b\nb,c\nc,a\nSecretAccount,a\n", "edges.csv")
    assert command("report", path, "--where", "payer!=SecretAccount", "--no-models", "-o", "page.html")[0] == 0
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "payer!=..." in page
    assert "SecretAccount" not in page
