import json

import polars as pl

import fiedler as fd

PAYMENTS = """payer,payee,amount,date,channel
a,b,5,13/03/2026,card
b,c,2,14/03/2026,cash
a,b,1,21/03/2026,card
x,y,4,22/03/2026,card
"""
SIGNED_EDGES = "source,target,weight\na,b,2\nb,c,-1\nc,d,2\n"
INPUT_ARGUMENTS = ("edges.csv", "--weight", "amount")


def test_where_filters_rows(command, saved):
    saved(PAYMENTS)
    status, stdout, stderr = command(
        "convert", *INPUT_ARGUMENTS, "--where", "channel=card", "--where", "date>=2026-03-21"
    )
    assert (status, stdout) == (
        0,
        "source,target,weight,amount,date,channel\na,b,1,1,21/03/2026,card\nx,y,4,4,22/03/2026,card\n",
    )
    assert "1 row left out by channel=card" in stderr


def test_where_rejects_condition_that_matches_no_row(command, saved):
    saved(PAYMENTS)
    assert (
        "no row is left after the condition 'channel=crad'"
        in command("detect", *INPUT_ARGUMENTS, "--where", "channel=crad")[2]
    )


def test_detect_layers_returns_one_partition_that_score_and_update_accept(command, saved):
    saved(PAYMENTS)
    document = json.loads(
        command("detect", *INPUT_ARGUMENTS, "--layers", "channel", "--json", "-o", "partition.json")[1]
    )
    assert document["modularity"] == fd.modularity(
        fd.read("edges.csv", weight="amount").layers("channel"), "partition.json"
    )
    assert (
        float(command("score", *INPUT_ARGUMENTS, "partition.json", "--layers", "channel")[1]) == document["modularity"]
    )
    assert "2 untouched" in command("update", "partition.json", "edges.csv", "--layers", "channel")[2]


def test_detect_coupling_returns_partition_per_layer(command, saved, tmp_path):
    saved(PAYMENTS)
    stdout = command(
        "detect", *INPUT_ARGUMENTS, "--layers", "date", "--every", "7d", "--coupling", 1, "--plot", "weeks.svg"
    )[1]
    assert pl.read_csv(stdout.encode()).filter(node="a").rows() == [("a", "2026-03-13", 0), ("a", "2026-03-20", 0)]
    assert "2026-03-20" in (tmp_path / "weeks.svg").read_text()


def test_detect_coupling_requires_layers(command):
    assert "--layers" in command("detect", "karate", "--coupling", 1)[2]


def test_detect_every_requires_layers(command):
    assert "--every needs --layers" in command("detect", "karate", "--every", "7d")[2]


def test_detect_significance_rejects_layers(command):
    assert "doesn't go with --layers" in command("detect", "karate", "--layers", "x", "--significance", 19)[2]


def test_detect_summarizes_signed_graph(command, saved, tmp_path):
    saved(SIGNED_EDGES)
    assert "Q = 0.5000" in command("detect", "edges.csv", "--summary", "groups.csv")[2]
    assert "negative_boundary_weight" in (tmp_path / "groups.csv").read_text()


def test_report_accepts_signed_graph(command, saved):
    saved(SIGNED_EDGES)
    assert command("report", "edges.csv", "--runs", 2)[0] == 0


def test_detect_prints_barber_modularity(command, saved):
    saved(SIGNED_EDGES)
    assert "Barber's Q = 0.5000" in command("detect", "edges.csv", "--positive", "--objective", "barber")[2]
