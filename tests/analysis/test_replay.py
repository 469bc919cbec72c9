"""A result records how its graph was read and derived, and `update` and the report repeat that."""

import datetime
import json

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import fiedler as fd
from tests.support import ROOT, to_ordered_edge_dict

UNVERSIONED = ROOT / "tests" / "results" / "unversioned"
"""Results as commit 7e6995f wrote them from purchases.csv."""


def make_payments():
    """Return payments in which ``payer`` and ``payee`` make another graph than ``payer`` and ``final``."""
    rng = np.random.default_rng(0)
    payers = rng.integers(40, size=300)
    columns = {
        "payer": payers,
        "payee": rng.integers(40, size=300),
        "final": payers // 10 * 10 + rng.integers(10, size=300),
        "amount": rng.integers(-100, 900, 300) + 0.5,
        "region": np.where(payers < 30, "EU", "US"),
        "day": np.datetime64("2026-03-01") + rng.integers(20, size=300),
    }
    return pd.DataFrame(columns)


def read_final(path, **options):
    return fd.read(path, source="payer", target="final", weight="amount", **options)


DERIVATIONS = {
    "columns": read_final,
    "direction": lambda path: read_final(path, directed=True, repeats="max").positive().reversed(),
    "filters": lambda path: read_final(path).filter_edges("region=EU").filter_edges("day>=2026-03-05"),
    "count": lambda path: read_final(path).weighted_by("count").without_loops().largest_component(),
    "projection": lambda path: read_final(path, bipartite=True).unweighted().project("payer", max_degree=9),
    "layers": lambda path: read_final(path).layers("day", every=datetime.timedelta(days=7)),
    "one layer": lambda path: read_final(path).layers("region")["EU"],
    "union": lambda path: read_final(path).layers("region").union,
    "knn": lambda path: fd.knn_graph(path, k=5, columns=["payer", "amount"], id=False, standardize=True),
}


@pytest.fixture
def payments_path(tmp_path):
    make_payments().to_csv(tmp_path / "payments.csv", index=False)
    return tmp_path / "payments.csv"


def assert_unchanged(updated, result):
    assert updated.to_dict() == result.to_dict()
    assert to_ordered_edge_dict(updated.graph) == to_ordered_edge_dict(result.graph)
    assert updated.changes()["untouched"].all()


@pytest.mark.parametrize("name", DERIVATIONS)
@pytest.mark.parametrize("storage", [None, "result.parquet", "result.json"])
def test_update_on_the_same_file_changes_nothing(name, storage, payments_path, tmp_path):
    result = fd.detect(DERIVATIONS[name](payments_path))
    previous = result
    for _ in range(2):
        if storage:
            fd.write(previous, tmp_path / storage)
        previous = fd.update(tmp_path / storage if storage else previous, payments_path)
        assert_unchanged(previous, result)


@pytest.mark.parametrize("name", DERIVATIONS)
def test_commands_replay_options_recorded_by_python(name, payments_path, command):
    result = fd.detect(DERIVATIONS[name](payments_path))
    fd.write(result, "result.parquet")
    assert f"{result.n_communities} untouched" in command("update", "result.parquet", payments_path)[2]
    assert result.graph.summary in command("flows", payments_path, "result.parquet")[2]


def test_update_replays_options_recorded_by_command(payments_path, command):
    flags = ["--source", "payer", "--target", "final", "--weight", "amount", "--where", "region=EU", "--positive"]
    command("detect", payments_path, *flags, "-o", "result.json")
    expected = fd.detect(read_final(payments_path).filter_edges("region=EU").positive())
    assert_unchanged(fd.update("result.json", make_payments().astype({"day": str})), expected)
    assert to_ordered_edge_dict(fd.read_partition("result.json", graph=payments_path).graph) == to_ordered_edge_dict(
        expected.graph
    )


def test_report_reads_the_graph_as_the_result_records(payments_path, command, tmp_path):
    result = fd.detect(DERIVATIONS["filters"](payments_path))
    fd.write(result, "result.parquet")
    assert command("report", payments_path, "--partition", "result.parquet", "--runs", 2, "--no-models")[0] == 0
    assert result.graph.summary in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_detect_records_its_read_options(payments_path):
    result = fd.detect(payments_path, source="payer", target="final", weight="amount")
    assert result.provenance.reading == {"source": "payer", "target": "final", "weight": "amount"}
    assert_unchanged(fd.update(result, payments_path), result)


def test_update_replays_inferred_columns_despite_new_standard_names():
    rows = make_payments()[["payer", "payee"]]
    result = fd.detect(rows)
    assert to_ordered_edge_dict(
        fd.update(result, rows.assign(source="web", target="app")).graph
    ) == to_ordered_edge_dict(result.graph)


def test_update_ignores_recorded_options_unsupported_by_new_format(payments_path):
    result = fd.detect(read_final(payments_path, separator=",", edge_data=False))
    assert_unchanged(
        fd.update(
            result,
            nx.Graph([(*pair, {"amount": weight}) for pair, weight in to_ordered_edge_dict(result.graph).items()]),
        ),
        result,
    )


def test_update_prefers_explicit_options_to_recorded_options(payments_path, command):
    result = fd.detect(DERIVATIONS["filters"](payments_path))
    fd.write(result, "result.json")
    assert fd.update(result, payments_path, target="payee").graph.origin.mapping.target == "payee"
    summary = read_final(payments_path).filter_edges("day>=2026-03-10").summary
    assert summary in command("update", "result.json", payments_path, "--where", "day>=2026-03-10")[2]


def test_update_skips_replay_when_disabled(payments_path):
    result = fd.detect(DERIVATIONS["filters"](payments_path))
    updated = fd.update(result, payments_path, replay=False, weight="amount")
    assert to_ordered_edge_dict(updated.graph) == to_ordered_edge_dict(fd.read(payments_path, weight="amount"))


def test_update_replays_step_that_had_no_effect():
    result = fd.detect(fd.as_graph([("a", "b", 1), ("b", "c", 1)]).positive())
    assert fd.update(result, [("a", "b", 1), ("b", "c", -1)]).graph.n_edges == 1


@pytest.mark.parametrize("derive", [lambda g: g.subgraph(range(20)), lambda g: g.filter_edges(np.arange(300) < 99)])
def test_update_rejects_step_that_cannot_be_replayed(derive, payments_path):
    with pytest.raises(fd.InputError, match=r"can't be repeated.*replay=False"):
        fd.update(fd.detect(derive(read_final(payments_path))), payments_path)


def test_update_rejects_unknown_method_in_stored_record(saved):
    path = saved("", "result.json")
    fd.write(fd.detect(fd.as_graph([(0, 1)]).positive()), path)
    path.write_text(path.read_text().replace('"positive"', '"to"'))
    with pytest.raises(fd.InputError, match="can't be repeated"):
        fd.update(path, [(0, 1)])


def test_update_requires_node_table(saved):
    edges = saved("source,target\na,b\n")
    nodes = saved("id,age\na,1\nb,2\nc,3\n", "nodes.csv")
    result = fd.detect(fd.read(edges, nodes=nodes))
    with pytest.raises(fd.InputError, match="nodes="):
        fd.update(result, edges)
    assert_unchanged(fd.update(result, edges, nodes=nodes), result)


@pytest.mark.parametrize("text", ["source,target\n", None])
def test_update_on_an_empty_table_is_an_error(text, saved):
    with pytest.raises(fd.InputError, match="none of the result's nodes"):
        fd.update(fd.detect([("a", "b")]), saved(text) if text else [])


OLD_EDGES = [("a", "b"), ("b", "c"), ("x", "y")]


def test_update_reports_untouched_only_with_old_graph():
    labels = fd.detect(OLD_EDGES).to_frame()
    new_edges = [*OLD_EDGES, ("a", "c")]
    assert fd.update(labels, new_edges).changes()["untouched"].to_list() == [False, False]
    assert fd.update(labels, new_edges, old_graph=OLD_EDGES).changes()["untouched"].to_list() == [False, True]


def test_update_with_next_id_does_not_reuse_ended_id():
    second = fd.update(fd.detect(OLD_EDGES), OLD_EDGES[:2])
    new_edges = [*OLD_EDGES[:2], ("p", "q")]
    assert fd.update(second.to_frame(), new_edges, next_id=second.next_id).community_of("p") == 2
    assert any("next_id=" in note for note in fd.update(second.to_frame(), new_edges).notes)


@pytest.mark.parametrize("storage", [None, "result.parquet"])
@pytest.mark.parametrize("new_value", [99, None, "unknown"])
def test_changed_node_attribute_touches_only_its_community(storage, new_value, tmp_path):
    graph = fd.as_graph(OLD_EDGES)
    previous = fd.detect(graph.with_node_data({"age": [1, 2, 3, 4, 5]}))
    if storage:
        fd.write(previous, tmp_path / storage)
        previous = tmp_path / storage
    updated = fd.update(previous, graph.with_node_data({"age": [1, 2, 3, 4, new_value]}))
    assert updated.changes()["untouched"].to_list() == [True, False]


@pytest.mark.parametrize("extension", ["graphml", "gexf", "gml"])
def test_subdivision_round_trips_through_graph_format(extension, tmp_path):
    tree = fd.subdivide(fd.detect(fd.sample("karate")), 6)
    fd.write(tree, tmp_path / f"tree.{extension}")
    loaded = fd.read_partition(tmp_path / f"tree.{extension}")
    assert [level.to_dict() for level in loaded] == [level.to_dict() for level in tree]


def test_report_of_a_stored_layered_result_names_its_method(payments_path, command, tmp_path):
    layers = read_final(payments_path).positive().layers("region")
    fd.write(fd.detect(layers, "louvain", coupling=2), "result.parquet")
    assert fd.read_partition("result.parquet").coupling == 2
    assert command("report", payments_path, "--partition", "result.parquet", "--no-models")[0] == 0
    assert "louvain, on the native backend" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_stored_results_have_a_format_version(tmp_path):
    result = fd.detect(OLD_EDGES)
    fd.write(result, tmp_path / "result.json")
    fd.write(result, tmp_path / "result.parquet")
    assert json.loads((tmp_path / "result.json").read_text())["format_version"] == 1
    assert json.loads(pq.read_schema(tmp_path / "result.parquet").metadata[b"fiedler"])["format_version"] == 1


def test_read_partition_rejects_newer_format_version(saved):
    with pytest.raises(fd.FileError, match="format_version is 2"):
        fd.read_partition(saved('{"format_version": 2, "rows": [{"node": 1, "community": 0}]}', "result.json"))


def test_unversioned_result_repeats_its_flags():
    result = fd.read_partition(UNVERSIONED / "projected.json")
    updated = fd.update(result, UNVERSIONED / "purchases.csv")
    assert updated.to_dict() == {"ann": 0, "bob": 0, "cy": 0, "di": 1, "ed": 1}
    assert to_ordered_edge_dict(updated.graph) == {("ann", "bob"): 10, ("bob", "cy"): 4, ("di", "ed"): 9}
    assert updated.changes()["untouched"].all()
    assert updated.provenance.params["resolution"] == 1.5


def test_unversioned_subdivision_keeps_its_fingerprints():
    updated = fd.update(UNVERSIONED / "subdivided.parquet", UNVERSIONED / "purchases.csv")
    assert (updated.max_size, updated.graph.directed) == (3, True)
    assert updated.changes()["untouched"].all()


def test_unversioned_layered_result_has_its_method():
    result = fd.read_partition(UNVERSIONED / "layered.parquet")
    assert (list(result), result.provenance.algorithm) == (["EU", "US"], "leiden")


def test_update_replays_inferred_decimal_mark(saved):
    partition = fd.detect(saved("source;target;weight\na;b;1.500,5\nb;c;2.000\n", "old.csv"))
    updated = fd.update(partition, saved("source;target;weight\na;b;1.500\nb;c;2.000\n", "new.csv"))
    assert to_ordered_edge_dict(updated.graph) == {("a", "b"): 1500, ("b", "c"): 2000}


def test_update_replays_inferred_absence_of_header(saved):
    partition = fd.detect(saved("ann,bob\nbob,cy\ncy,ann\n", "old.csv"))
    assert fd.update(partition, saved("di,ed\nann,bob\nbob,cy\n", "new.csv")).graph.n_edges == 3


def test_update_stays_unweighted_beside_new_weight_column(saved):
    partition = fd.detect(saved("source,target\na,b\nb,c\n", "old.csv"))
    graph = fd.update(partition, saved("source,target,weight\na,b,5\nb,c,0\n", "new.csv")).graph
    assert (graph.n_edges, graph.weighted) == (2, False)
    assert "1 column unused: 'weight'" in graph.notes


@pytest.mark.parametrize("extension", [None, "json", "parquet"])
def test_update_replays_filter_of_result_without_provenance(saved, tmp_path, extension):
    path = saved("source,target,region\na,b,EU\nb,c,EU\nx,y,US\n", "edges.csv")
    graph = fd.read(path).filter_edges("region=EU")
    partition = fd.detect(graph).on(graph)
    if extension:
        fd.write(partition, tmp_path / f"result.{extension}")
        partition = fd.read_partition(tmp_path / f"result.{extension}")
    assert list(fd.update(partition, path).nodes) == ["a", "b", "c"]


def test_update_of_consensus_on_same_file_touches_nothing(saved):
    path = saved("source,target,kind\na,b,x\nb,c,x\nc,a,y\n", "edges.csv")
    assert fd.update(fd.consensus(fd.read(path), runs=3), path).changes()["untouched"].to_list() == [True]


def test_update_replays_period_with_fraction_of_second():
    times = np.datetime64("2026-03-01") + np.array([0, 1200, 1600], "m8[ms]")
    rows = pd.DataFrame({"source": ["a", "b", "x"], "target": ["b", "c", "y"], "time": times})
    partition = fd.detect(fd.as_graph(rows).layers("time", every=datetime.timedelta(seconds=1.5)))
    (derivation,) = partition.provenance.derivations
    replayed_layers = fd.as_graph(rows).layers(**derivation.arguments)
    assert [layer.n_edges for layer in replayed_layers.values()] == [2, 1]
