import json

import networkx as nx
import numpy as np
import polars as pl
import pytest

import fiedler as fd

OLD_EDGES = "payer,payee,amount\na,b,5\nb,c,1\nc,d,5\nd,a,1\n"
NEW_EDGES = OLD_EDGES + "d,e,5\nx,y,2\n"


def test_update_reuses_recorded_read_options_and_detector(command, saved):
    saved(OLD_EDGES, "old.csv")
    saved(NEW_EDGES, "new.csv")
    command(
        "detect", "old.csv", "--weight", "amount", "--directed", "-m", "louvain", "--resolution", 1.1, "-o", "1.json"
    )
    status, stdout, stderr = command(
        "update", "1.json", "new.csv", "--json", "--changes", "changes.csv", "-o", "2.parquet"
    )
    document = json.loads(stdout)
    assert (status, document["graph"]["directed"], document["graph"]["weighted"]) == (0, True, True)
    assert (document["provenance"]["algorithm"], document["provenance"]["params"]["resolution"]) == ("louvain", 1.1)
    assert [row["community"] for row in document["rows"]] == [0, 0, 1, 1, 1, 2, 2]
    assert "1 continued, 1 grown, 1 new; 1 untouched" in stderr
    assert pl.read_csv("changes.csv")["joiners"].to_list() == [None, "e", "x y"]
    assert "3 continued; 3 untouched" in command("update", "2.parquet", "new.csv")[2]


def test_update_uses_old_graph_to_find_changed_edges(command, saved):
    saved("a b\nb c\nx y\n", "old.txt")
    saved("a b\nb c\nc a\nx y\n", "new.txt")
    command("detect", "old.txt", "-o", "result.csv")
    assert "0 untouched" in command("update", "result.csv", "new.txt")[2]
    assert "1 untouched" in command("update", "result.csv", "new.txt", "--old-graph", "old.txt")[2]


def test_update_accepts_flags_of_recorded_detector(command):
    command("detect", "karate", "-m", "infomap", "-o", "result.json")
    document = json.loads(command("update", "result.json", "karate", "--trials", 2, "--json")[1])
    assert document["provenance"]["params"] == {"trials": 2}


def test_update_rejects_flag_of_another_detector(command):
    command("detect", "karate", "-m", "infomap", "-o", "result.json")
    assert "not a flag of infomap" in command("update", "result.json", "karate", "--resolution", 2)[2]


def test_update_rejects_previous_result_as_output(command):
    command("detect", "karate", "-m", "infomap", "-o", "result.json")
    assert (
        "input or output of this command already" in command("update", "result.json", "karate", "-o", "result.json")[2]
    )


def test_subdivision_is_written_updated_and_tracked(command):
    graph = nx.ring_of_cliques(40, 4)
    fd.write(graph, "old.csv")
    _, _, stderr = command("detect", "old.csv", "--subdivide", 4, "-o", "1.csv", "--levels", "wide.csv")
    assert "40 leaves in 2 levels" in stderr
    leaves = pl.read_csv("1.csv").filter("final")
    assert leaves["community"].to_list() == pl.read_csv("wide.csv")["level_1"].to_list()
    graph.add_edge(0, 160)
    fd.write(graph, "new.csv")
    assert command("update", "1.csv", "new.csv", "-o", "2.csv")[0] == 0
    updated_leaves = pl.read_csv("2.csv").filter("final")
    assert updated_leaves["community"].value_counts()["count"].max() == 4
    assert updated_leaves[4:160].equals(leaves[4:])
    assert pl.read_csv(command("track", "1.csv", "2.csv")[1].encode()).height == pl.read_csv("2.csv").height


def test_detect_applies_community_count_bounds(command):
    document = json.loads(command("detect", "karate", "--n-communities", 3, "--min-size", 8, "--json")[1])
    assert document["n_communities"] == 3


def test_detect_rejects_infeasible_bounds(command):
    assert "needs 4 communities" in command("detect", "karate", "--n-communities", 3, "--max-size", 9)[2]


def test_update_replays_repeats_option_unless_flags_override(command, saved):
    saved(OLD_EDGES + "a,b,1\n", "old.csv")
    command("detect", "old.csv", "--unweighted", "--repeats", "count", "--directed", "-o", "1.json")
    assert "2 untouched" in command("update", "1.json", "old.csv")[2]
    graph = json.loads(command("update", "1.json", "old.csv", "--undirected", "--unweighted", "--json")[1])["graph"]
    assert (graph["directed"], graph["weighted"]) == (False, False)


def test_detect_plots_and_writes_subdivision(command, tmp_path):
    assert command("detect", "karate", "--subdivide", 6, "--plot", "tree.svg", "-o", "tree.graphml")[0] == 0
    assert "Dendrogram" in (tmp_path / "tree.svg").read_text()
    assert fd.read_partition("tree.graphml")[-1].sizes.max() <= 6


@pytest.mark.parametrize(
    "flags", [["--bipartite"], ["--project", "a"], ["--knn", "4", "--standardize", "--no-id"], ["--largest-component"]]
)
def test_update_replays_graph_derivation_flags(command, flags):
    rng = np.random.default_rng(0)
    pl.DataFrame({"a": rng.integers(60, size=50), "b": rng.integers(30, 130, size=50)}).write_csv("rows.csv")
    assert command("detect", "rows.csv", *flags, "-o", "0.parquet")[0] == 0
    for day in (1, 2):
        assert command("update", f"{day - 1}.parquet", "rows.csv", "-o", f"{day}.parquet", "--changes", "c.csv")[0] == 0
        assert pl.read_parquet(f"{day}.parquet").equals(pl.read_parquet("0.parquet"))
        assert pl.read_csv("c.csv")["untouched"].all()


def test_score_reads_coupled_result_from_file(command):
    rows = pl.DataFrame({"source": list("abxabx"), "target": list("bcybxy"), "week": [1, 1, 1, 2, 2, 2]})
    rows.write_csv("rows.csv")
    flags = ["--layers", "week", "--coupling", "0.5"]
    assert command("detect", "rows.csv", *flags, "-o", "result.csv")[0] == 0
    expected = fd.detect(fd.as_graph(rows).layers("week"), coupling=0.5).modularity
    assert float(command("score", "rows.csv", "result.csv", *flags)[1]) == pytest.approx(expected)


def test_roles_carries_node_attributes(command):
    assert command("roles", "karate", "club", "--carry", "club", "-o", "roles.csv")[0] == 0
    assert pl.read_csv("roles.csv")["club"].to_list() == fd.sample("karate").node_data["club"].tolist()
