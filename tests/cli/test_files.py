import io

import pytest

import fiedler as fd
from tests.support import get_graph_signature

PAYMENTS = "payer;payee;amount\n007;7;1,5\n007;7;2\n7;=x();4\n"


def test_convert_preserves_ids_and_sums_repeated_edges(command, saved):
    saved(PAYMENTS)
    status, _, stderr = command("convert", "edges.csv", "out.gexf", "--weight", "amount", "--directed")
    assert (status, "1 repeated edge added up" in stderr) == (0, True)
    assert get_graph_signature(fd.read("out.gexf")) == (
        {"007", "7", "=x()"},
        True,
        {("007", "7"): 3.5, ("7", "=x()"): 4},
    )


def test_convert_writes_named_format_to_stdout(command, saved):
    saved(PAYMENTS)
    command("convert", "edges.csv", "out.gexf", "--weight", "amount", "--directed")
    assert command("convert", "out.gexf", "--to", "gml")[1].startswith("graph [")


def test_detect_reads_stdin_and_escapes_formulas(command, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(PAYMENTS.encode())))
    _, stdout, stderr = command("detect", "-", "--repeats", "count")
    assert stdout == "node,community\n007,0\n7,0\n'=x(),0\n"
    assert "Parquet" in stderr


def test_detect_carries_node_table_columns(command, saved):
    saved("a b\nb c\n")
    saved("id,age,town\nc,30,Oslo\nz,40,Rome\n", "nodes.csv")
    stdout = command("detect", "edges.csv", "--nodes", "nodes.csv", "--carry", "all")[1]
    assert stdout == "node,community,age,town\na,0,,\nb,0,,\nc,0,30,Oslo\nz,1,40,Rome\n"


def test_detect_suggests_attribute_for_misspelled_carry(command, saved):
    saved("a b\nb c\n")
    saved("id,age,town\nc,30,Oslo\nz,40,Rome\n", "nodes.csv")
    assert "did you mean 'town'" in command("detect", "edges.csv", "--nodes", "nodes.csv", "--carry", "twon")[2]


def test_detect_prefixes_bipartite_ids(command, saved):
    saved("customer,product\n1,1\n2,1\n")
    assert "product:1,0" in command("detect", "edges.csv", "--bipartite")[1]


def test_convert_projects_bipartite_graph(command, saved):
    saved("customer,product\n1,1\n2,1\n")
    assert command("convert", "edges.csv", "--project", "customer")[1] == "source,target,weight\n1,2,1\n"


@pytest.mark.parametrize("output", ["edges.csv", "./edges.csv", "link.csv", "nodes.csv"])
@pytest.mark.parametrize("subcommand", ["detect", "embed", "convert"])
def test_commands_never_overwrite_input(command, saved, tmp_path, subcommand, output):
    edges = saved("1,2\n")
    nodes = saved("id\n1\n", "nodes.csv")
    (tmp_path / "link.csv").symlink_to(edges)
    status, _, stderr = command(subcommand, "edges.csv", "--nodes", "nodes.csv", "-o", output)
    assert (status, edges.read_text(), nodes.read_text()) == (1, "1,2\n", "id\n1\n")
    assert "is an input" in stderr
