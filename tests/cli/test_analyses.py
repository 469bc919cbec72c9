import json

import networkx as nx
import polars as pl
import pytest

import fiedler as fd


def test_describe_prints_table(command):
    assert "mean clustering         0.5706" in command("describe", "karate")[1]


def test_describe_prints_json(command):
    assert json.loads(command("describe", "karate", "--json")[1])["diameter"] == 5


def test_fit_writes_parameters_that_generate_reads(command):
    assert command("fit", "karate", "configuration", "-o", "model.json")[0] == 0
    command("generate", "configuration", "--params", "model.json", "-o", "drawn.gml")
    assert fd.read("drawn.gml").strengths[0].tolist() == fd.sample("karate").strengths[0].tolist()


def test_generate_rejects_parameters_of_another_model(command):
    command("fit", "karate", "configuration", "-o", "model.json")
    assert "not of lfr" in command("generate", "lfr", "--params", "model.json")[2]


def test_fit_passes_size_to_kronecker(command):
    assert len(json.loads(command("fit", "karate", "--model", "kronecker", "--size", 3)[1])["params"]["initiator"]) == 3


def test_fit_without_model_compares_all_models(command):
    lines = command("fit", "karate", "--samples", 2)[1].splitlines()
    assert {line.split()[0] for line in lines[1:-1]} == {"real", *fd.Registry().catalog.get_fittable_generators()}


def test_generate_reads_graph_input_from_file(command, saved):
    saved("a b\nb c\nc d\nd a\n")
    assert (
        json.loads(command("generate", "configuration", "--graph", "edges.csv", "--json")[1])["graph"]["n_edges"] == 4
    )


def test_detect_runs_consensus_significance_and_summary(command, tmp_path):
    _, stdout, stderr = command("detect", "karate", "--consensus", 4, "--significance", 19, "--summary", "groups.csv")
    assert stdout.startswith("node,community,stability\n")
    assert "stand out from chance" in stderr
    assert (tmp_path / "groups.csv").read_text().splitlines()[1].startswith("0,12,")


def test_anomalies_ranks_nodes_and_carries_attributes(command, saved):
    saved("a b\nb c\n")
    saved("id,spend,town\nc,2,x\nb,5,y\na,1,z\n", "nodes.csv")
    stdout = command("anomalies", "edges.csv", "--nodes", "nodes.csv", "--signal", "spend", "--carry", "town")[1]
    assert stdout == "node,score,signal,town\nb,7,5,y\nc,-3,2,x\na,-4,1,z\n"


@pytest.fixture
def partition_files(saved):
    saved("node,community\na,5\nb,5\nc,9\n", "before.csv")
    saved("node,community\nc,0\nd,0\na,1\nb,1\n", "after.csv")


def test_compare_scores_shared_nodes(command, partition_files):
    assert json.loads(command("compare", "before.csv", "after.csv", "--json")[1])["ari"] == pytest.approx(1)


def test_track_keeps_community_ids(command, partition_files):
    assert command("track", "before.csv", "after.csv")[1] == "node,community\na,5\nb,5\nc,9\nd,9\n"


def test_track_lists_changes(command, partition_files):
    assert "9,continued,1,2,0.5,d,\n" in command("track", "before.csv", "after.csv", "--changes")[1]


@pytest.mark.parametrize(
    "command_line",
    [
        "anomalies edges.csv --signal by_node.csv",
        "score edges.csv by_node.csv",
        "sweep edges.csv --truth by_node.csv",
        "fit edges.csv block_model --partition by_node.csv",
        "detect edges.csv --initial by_node.csv --signal by_node.csv --summary groups.csv",
    ],
)
def test_encoding_flag_applies_to_node_value_files(command_line, command, saved):
    def run_with_encoding(encoding):
        saved("source,target\né,b\nb,c\nc,d\n".encode(encoding))
        saved("node,group\né,1\nb,1\nc,2\nd,2\n".encode(encoding), "by_node.csv")
        flags = [] if encoding == "utf-8" else ["--encoding", encoding]
        status, stdout, _ = command(*command_line.split(), *flags)
        if "sweep" in command_line:  # The last column is a duration, which varies.
            return status, stdout.splitlines()[1].split()[:-1]
        return status, stdout

    assert run_with_encoding("cp1252") == run_with_encoding("utf-8")
    assert run_with_encoding("cp1252")[0] == 0


def test_detect_nested_block_model_writes_levels_and_probabilities(command, tmp_path):
    fd.write(fd.as_graph(nx.ring_of_cliques(40, 8)), "ring.csv")
    flags = ["-m", "block_model", "--nested", "--probabilities", "--levels", "levels.csv"]
    _, stdout, stderr = command("detect", "ring.csv", *flags)
    assert "40 communities" in stderr
    assert "description length" in stderr
    assert stdout.startswith("node,community,probability,p_0,")
    levels = pl.read_csv(tmp_path / "levels.csv")
    assert levels["level_0"].n_unique() < levels[levels.columns[-1]].n_unique() == 40


def test_detect_levels_requires_hierarchical_method(command):
    assert "needs a method with a hierarchy" in command("detect", "karate", "-m", "infomap", "--levels", "x.csv")[2]
