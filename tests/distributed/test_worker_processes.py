"""Distributed community detection on Dask worker processes."""

import itertools
import os
import signal
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
from distributed import Client, get_task_stream

import fiedler as fd
from fiedler.kit.communities.distributed_mover import DistributedMover
from tests.distributed.support import make_shuffled_columns, make_small_registry, start_local_cluster, write_dataset

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
GRAPH = fd.generate("barabasi_albert", n=3000, m=3, seed=0)
"""It has no clear communities, so any difference between two runs shows in the labels."""


@pytest.fixture(scope="module")
def edge_directory(tmp_path_factory):
    columns = {name: [f"n{node:04}" for node in endpoints] for name, endpoints in make_shuffled_columns(GRAPH).items()}
    return write_dataset(tmp_path_factory.mktemp("edges"), columns, "csv")


@pytest.fixture(scope="module")
def three_worker_client():
    with start_local_cluster(3) as client:
        yield client


@pytest.fixture(scope="module")
def one_worker_partitions(edge_directory):
    with start_local_cluster(1) as client:
        return {
            name: make_small_registry().detect(edge_directory, name, executor=client) for name in ("leiden", "louvain")
        }


@pytest.mark.parametrize("method", ["leiden", "louvain"])
def test_detect_result_is_independent_of_worker_count(
    one_worker_partitions, three_worker_client, edge_directory, method
):
    partition = make_small_registry().detect(edge_directory, method, executor=three_worker_client)
    assert partition.to_dict() == one_worker_partitions[method].to_dict()
    assert partition.modularity == pytest.approx(fd.modularity(GRAPH, partition.labels))
    assert partition.modularity > fd.detect(GRAPH, method).modularity - 0.01


def test_detect_leiden_gives_connected_communities(one_worker_partitions):
    labels = one_worker_partitions["leiden"].labels
    assert not any(GRAPH.take(labels == label).components.any() for label in np.unique(labels))


def test_detect_command_uses_scheduler(command, three_worker_client, edge_directory, tmp_path):
    assert (
        command(
            "detect", edge_directory, "--scheduler", three_worker_client.scheduler.address, "-o", "partition.parquet"
        )[0]
        == 0
    )
    partition = fd.read_partition(tmp_path / "partition.parquet")
    assert (len(partition.nodes), partition.provenance.backend) == (3000, "dask")


def test_describe_command_uses_scheduler(command, three_worker_client, edge_directory):
    assert "8,991" in command("describe", edge_directory, "--scheduler", three_worker_client.scheduler.address)[1]


def test_detect_error_from_worker_names_file_and_line(three_worker_client, tmp_path):
    write_dataset(tmp_path, make_shuffled_columns(GRAPH), "csv")
    (tmp_path / "part-00003-c000.csv").write_text("source,target\n1,2\n3,\n")
    with pytest.raises(fd.FileError, match=r"part-00003-c000\.csv line 3"):
        fd.detect(tmp_path, executor=three_worker_client)


def test_detect_recovers_from_killed_workers(one_worker_partitions, three_worker_client, edge_directory, monkeypatch):
    run_round = DistributedMover._run_round
    round_indices = itertools.count()
    killed_pids = []

    def kill_worker_and_run_round(mover, number):
        if next(round_indices) in (11, 45):
            workers_by_key = three_worker_client.who_has([mover._shards.buckets[0][0]])
            worker_address = next(iter(workers_by_key.values()))[0]
            pid = three_worker_client.run(os.getpid)[worker_address]
            killed_pids.append(pid)
            os.kill(pid, signal.SIGKILL)
        return run_round(mover, number)

    monkeypatch.setattr(DistributedMover, "_run_round", kill_worker_and_run_round)
    assert (
        make_small_registry().detect(edge_directory, executor=three_worker_client).to_dict()
        == one_worker_partitions["leiden"].to_dict()
    )
    assert len(set(killed_pids)) == 2


def test_detect_uses_workers_that_join_later(one_worker_partitions, edge_directory, monkeypatch):
    run_round = DistributedMover._run_round
    round_indices = itertools.count()

    def grow_cluster_and_run_round(mover, number):
        if next(round_indices) == 3:
            client.cluster.scale(3)
            client.wait_for_workers(3)
        return run_round(mover, number)

    monkeypatch.setattr(DistributedMover, "_run_round", grow_cluster_and_run_round)
    with start_local_cluster(1) as client, get_task_stream(client) as stream:
        partition = make_small_registry().detect(edge_directory, executor=client)
    task_counts = Counter(task["worker"] for task in stream.data if "proposed" in task["key"])
    assert len(task_counts) == 3
    assert max(task_counts.values()) < 0.7 * task_counts.total()
    assert partition.to_dict() == one_worker_partitions["leiden"].to_dict()


@contextmanager
def start_scheduler_process(directory):
    """Yield a client, with one worker, of a scheduler in another process; and that process."""
    scheduler_file = directory / "scheduler.json"
    arguments = ["--host", "127.0.0.1", "--port", "0", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [["dask_scheduler", *arguments], ["dask_worker", "--no-nanny", "--nthreads", "1", *arguments[:2]]]
    with ExitStack() as stack:
        processes = []
        for module, *flags in commands:
            command = [sys.executable, "-m", f"distributed.cli.{module}", "--scheduler-file", scheduler_file, *flags]
            processes.append(stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL)))
            stack.callback(processes[-1].kill)
        with Client(scheduler_file=str(scheduler_file), set_as_default=False) as client:
            yield client, processes[0]


def test_detect_reports_lost_scheduler(edge_directory, tmp_path, monkeypatch):
    run_round = DistributedMover._run_round

    def kill_scheduler_and_run_round(mover, number):
        scheduler.kill()
        return run_round(mover, number)

    monkeypatch.setattr(DistributedMover, "_run_round", kill_scheduler_and_run_round)
    expected_error = pytest.raises(fd.FiedlerError, match=r"^the Dask scheduler was lost")
    with start_scheduler_process(tmp_path) as (client, scheduler), expected_error:
        make_small_registry().detect(edge_directory, executor=client.scheduler.address)


def test_sweep_reports_lost_scheduler(tmp_path):
    with start_scheduler_process(tmp_path) as (client, scheduler):
        scheduler_pid = scheduler.pid

        def kill_scheduler(partition):
            os.kill(scheduler_pid, signal.SIGKILL)
            return 0

        with pytest.raises(fd.FiedlerError, match=r"^the Dask scheduler was lost"):
            fd.sweep(fd.sample("karate"), seeds=4, score=kill_scheduler, executor=client)
