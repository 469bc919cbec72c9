"""Running analyses on a Dask cluster."""

import os
import sys
import types

import numpy as np
import pytest
from distributed import Client, LocalCluster

import fiedler as fd
from tests.support import get_graph_signature

GRAPH = fd.sample("les_miserables")
GRID = {"resolution": [0.5, 1, 2]}
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def drop_timings(sweep):
    return {name: column for name, column in sweep.to_dict().items() if name != "seconds"}


def test_analyses_on_dask_match_local_results(client):
    def run_analyses(**options):
        return [
            drop_timings(fd.sweep(GRAPH, "leiden", GRID, seeds=3, **options)),
            fd.significance(GRAPH, runs=6, **options).null.tolist(),
            fd.consensus(GRAPH, runs=6, **options).to_frame().to_dicts(),
            fd.compare_models(GRAPH, ["erdos_renyi"], samples=2, **options).to_dict(),
            [partition.to_dict() for partition in fd.detect_many([GRAPH, fd.sample("karate")], **options)],
        ]

    assert run_analyses(executor=client) == run_analyses()


def test_sweep_recovers_from_killed_worker(client, tmp_path):
    client_pid = os.getpid()
    marker_path = tmp_path / "killed"

    def score_or_kill_worker(partition):
        is_target_run = os.getpid() != client_pid and partition.provenance.seed == 5
        if is_target_run and not marker_path.exists():
            marker_path.touch()
            os.kill(os.getpid(), 9)
        return partition.modularity

    remote_sweep = fd.sweep(GRAPH, "leiden", GRID, seeds=8, score=score_or_kill_worker, executor=client)
    local_sweep = fd.sweep(GRAPH, "leiden", GRID, seeds=8, score=score_or_kill_worker, executor=None)
    assert marker_path.exists()
    assert drop_timings(remote_sweep) == drop_timings(local_sweep)
    client.wait_for_workers(2)


def make_probe_plugin():
    """Return a plugin that tags each copy of the graph. Its classes are local, so they are pickled by value."""

    class Probe(fd.Detector):
        name = "probe"

    def run_probe(graph, params, context):
        copy_id = vars(graph).setdefault("copy_id", os.urandom(8))
        return fd.Detected(np.zeros(graph.n_nodes, int), details={"copy_id": copy_id, "threads": context.threads})

    class Plugin:
        @fd.hookimpl
        def fiedler_detectors(self):
            return [fd.Implementation(Probe, run_probe)]

    return Plugin()


def test_sweep_reuses_graph_on_workers_and_runs_single_threaded(client):
    registry = fd.Registry()
    registry.register(make_probe_plugin(), "probe")

    def get_copy_id(partition):
        if partition.details["threads"] != 1:
            return -1
        return int.from_bytes(partition.details["copy_id"][:6])

    sweep = fd.sweep(GRAPH, "probe", seeds=20, score=get_copy_id, registry=registry, executor=client)
    copy_ids = sweep.to_dict()["score"]
    assert len(set(copy_ids)) <= 4  # One copy for each worker, but a busy cluster may fetch a copy again.
    assert min(copy_ids) > 0


def test_consensus_names_worker_that_lacks_plugin(client, monkeypatch):
    plugin = types.ModuleType("only_here")
    monkeypatch.setitem(sys.modules, "only_here", plugin)
    plugin.fiedler_detectors = fd.hookimpl(lambda: [])
    registry = fd.Registry()
    registry.register(plugin)
    with pytest.raises(fd.FiedlerError, match=r"only_here.*on the worker tcp://127\.0\.0\.1"):
        fd.consensus(GRAPH, runs=2, registry=registry, executor=client)


def test_generate_command_writes_shards_with_scheduler_flag(client, command):
    address = client.scheduler.address
    command_line = f"generate erdos_renyi --n 3000 --p 0.01 --seed 2 -o set --shards 3 --scheduler {address}"
    assert command(*command_line.split())[0] == 0
    assert get_graph_signature(fd.read("set")) == get_graph_signature(
        fd.generate("erdos_renyi", n=3000, p=0.01, seed=2)
    )


def test_sweep_command_reads_scheduler_from_environment(client, command, monkeypatch):
    monkeypatch.setenv("FIEDLER_SCHEDULER", client.scheduler.address)
    assert "on the worker tcp://" in command("sweep", "karate", "-m", "spectral", "--grid", "k=2,99")[2]


def test_sweep_command_rejects_invalid_scheduler_address(command):
    assert "can't reach a Dask scheduler" in command("sweep", "karate", "--scheduler", "127.0.0.1:port")[2]


def test_consensus_scales_up_adaptive_cluster_without_workers():
    # With dashboard_address=None, the scheduler's HTTP server would still bind the fixed port 8787.
    settings = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=0, processes=False, **settings) as cluster, Client(cluster) as client:
        cluster.adapt(minimum=0, maximum=1, interval="100ms")
        graph = fd.sample("karate")
        assert fd.consensus(graph, runs=3, executor=client).to_dict() == fd.consensus(graph, runs=3).to_dict()
