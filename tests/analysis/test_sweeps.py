"""Parameter sweeps, and detection on many graphs."""

import csv
import io
import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import networkx as nx
import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_mutual_info_score

import fiedler as fd
from tests.support import BRIDGED_TRIANGLE_EDGES, CLIQUE_COMMUNITIES, TRIANGLE_COMMUNITIES

KARATE = fd.sample("karate")
SPECTRAL_GRID = {"spectral": {"k": [2, 4, 6]}}


def test_sweep_rows_match_individual_detections():
    grid = {"resolution": np.array([0.5, 2]), "k": range(2, 4)}
    sweep = fd.sweep(KARATE, ["leiden", "spectral"], grid, seeds=[3, 9])
    rows = sweep.to_frame().to_dicts()
    grid_points = [(0.5, None), (2, None), (None, 2), (None, 3)]
    expected = [(resolution, k, seed) for resolution, k in grid_points for seed in (3, 9)]
    assert [(row["resolution"], row["k"], row["seed"]) for row in rows] == expected
    for row in rows:
        params = {name: row[name] for name in grid if row[name] is not None}
        assert row["modularity"] == fd.detect(KARATE, row["method"], seed=row["seed"], **params).modularity
    assert sweep.best.modularity == max(row["modularity"] for row in rows)


def test_sweep_selects_best_by_truth():
    assert fd.sweep(KARATE, SPECTRAL_GRID, truth="club").best.n_communities == 2


def test_sweep_selects_best_by_score_function():
    assert fd.sweep(KARATE, SPECTRAL_GRID, score=lambda partition: partition.n_communities).best.n_communities == 6


def test_sweep_of_covers_without_truth_has_no_best():
    assert fd.sweep(KARATE, "clique_percolation").best is None


def test_sweep_records_failed_run_and_continues():
    sweep = fd.sweep(fd.sample("three_cliques"), "spectral", {"k": [3, 99]})
    assert sweep.best.communities == CLIQUE_COMMUNITIES
    assert [failure.task.params for failure in sweep.failures] == [{"k": 99}]
    assert "99" in sweep.to_dict()["error"][1]
    assert "1 failed" in repr(sweep)


@pytest.mark.parametrize(
    ("grid", "message"),
    [({"resolutoin": [1]}, "resolution"), ({"resolution": []}, "no values"), ({"resolution": -1}, "-1")],
)
def test_sweep_rejects_invalid_grid(grid, message):
    with pytest.raises(fd.InputError, match=message):
        fd.sweep(KARATE, "leiden", grid)


@pytest.mark.parametrize(
    "make_executor", [ThreadPoolExecutor, lambda n: ProcessPoolExecutor(n, multiprocessing.get_context("spawn"))]
)
def test_detect_many_isolates_failure_on_executor(make_executor, saved):
    path = saved("".join(f"{source} {target}\n" for source, target in BRIDGED_TRIANGLE_EDGES), "bridged.txt")
    with make_executor(2) as executor:
        first, failure, last = fd.detect_many(
            [path, path.with_name("missing.txt"), BRIDGED_TRIANGLE_EDGES], executor=executor
        )
    assert first.communities == last.communities == TRIANGLE_COMMUNITIES
    assert failure.task == 1
    assert "missing.txt" in failure.message


def test_sweep_command_writes_table_and_best_partition(command, tmp_path):
    status, stdout, stderr = command(
        "sweep", "three_cliques", "-m", "spectral", "--grid", "k=2,3,99", "--to", "csv", "--best", "b.csv"
    )
    assert status == 0
    assert "k=99, seed=0 failed" in stderr
    assert [row["communities"] for row in csv.DictReader(io.StringIO(stdout))] == ["2", "3", ""]
    assert fd.read_partition(tmp_path / "b.csv").communities == CLIQUE_COMMUNITIES


def test_sweep_ranks_by_ami_so_singletons_are_not_best():
    graph = fd.generate("lfr", n=1000, mu=0.7, seed=0)
    sweep = fd.sweep(graph, grid={"resolution": [1, 2, 500]}, truth="community")
    table = sweep.to_dict()
    assert np.argmax(table["nmi"]) == 2
    assert sweep.score == "ami"
    assert sweep.best_run.params["resolution"] < 500
    expected = adjusted_mutual_info_score(graph.node_data["community"], sweep.best.labels)
    assert max(table["ami"]) == pytest.approx(expected)


def test_sweep_ranks_covers_by_overlapping_nmi():
    sweep = fd.sweep(fd.sample("three_cliques"), "clique_percolation", {"k": [2, 3]}, truth=CLIQUE_COMMUNITIES)
    assert (sweep.score, sweep.best.communities) == ("nmi", CLIQUE_COMMUNITIES)


@pytest.mark.parametrize("graph", [nx.path_graph(3), pl.DataFrame({"source": [0], "target": [1]})])
def test_detect_many_rejects_single_graph(graph):
    with pytest.raises(fd.InputError, match=r"for one, use fd\.detect"):
        fd.detect_many(graph)
