"""One detection on Dask workers over loopback, from shards of a block model."""

import multiprocessing
import re
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import fiedler as fd
from tests.benchmarks.harness import read_peak_megabytes, register_benchmark
from tests.distributed.support import start_local_cluster

BLOCK_SIZE = 20_000  # Nodes.
INTERNAL_DEGREE = 48
EXTERNAL_DEGREE = 12


def _call_in_new_process(function, *arguments):
    """Return ``function(*arguments)`` from a new process, so that its peak memory is measured in isolation."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _write_shards(directory, n_edges):
    n_nodes = 2 * n_edges // (INTERNAL_DEGREE + EXTERNAL_DEGREE)
    sizes = [BLOCK_SIZE] * (n_nodes // BLOCK_SIZE)
    p_in = INTERNAL_DEGREE / BLOCK_SIZE
    p_out = EXTERNAL_DEGREE / n_nodes
    fd.generate_to(directory, "block_model", seed=0, sizes=sizes, p_in=p_in, p_out=p_out)


def _read_loopback_bytes():
    return int(re.search(r"lo:\s*(\d+)", Path("/proc/net/dev").read_text())[1])


def _measure_detection(directory, n_workers):
    """Warm up, and return the metrics of a detection on the shards in ``directory``.

    If ``n_workers`` is 0, the detection runs in memory. Otherwise the scheduler runs in the client's process.
    """
    if not n_workers:
        fd.detect(fd.generate("lfr", n=50_000, mu=0.3, seed=0))
        return _time_detection(directory, None)
    with (
        start_local_cluster(n_workers, memory_limit="2GB") as client,
        tempfile.TemporaryDirectory() as warm_up_directory,
    ):
        _write_shards(warm_up_directory, 1_200_000)
        fd.detect(warm_up_directory, executor=client, registry=fd.Registry(fd.Config(limits={"memory": "256MB"})))
        initial_workers = set(client.nthreads())
        initial_bytes = _read_loopback_bytes()
        metrics = _time_detection(directory, client)
        metrics["GB moved"] = (_read_loopback_bytes() - initial_bytes) / 1e9
        metrics["worker GB"] = max(client.run(read_peak_megabytes).values()) / 1000
        metrics["died"] = len(initial_workers - set(client.nthreads()))
        return metrics


def _time_detection(directory, client):
    start = time.perf_counter()
    partition = fd.detect(directory, executor=client)
    metrics = {"s": time.perf_counter() - start, "Q": partition.modularity, "client GB": read_peak_megabytes() / 1000}
    ground_truth = fd.Partition(partition.graph, np.arange(len(partition.nodes)) // BLOCK_SIZE)
    metrics["AMI"] = fd.compare(partition, ground_truth).ami
    return metrics


def _print_measurements(n_edges, worker_counts):
    """Print the metrics of a detection on ``n_edges`` for each of ``worker_counts``.

    Each detection needs a separate process, so these benchmarks return no cases to the harness.
    """
    directory = tempfile.mkdtemp()
    try:
        _call_in_new_process(_write_shards, directory, n_edges)
        for n_workers in worker_counts:
            metrics = _call_in_new_process(_measure_detection, directory, n_workers)
            summary = ", ".join(f"{name} {value:.5g}" for name, value in metrics.items())
            print(f"  {n_edges:,} edges, {n_workers or 'no'} workers: {summary}", flush=True)
    finally:
        shutil.rmtree(directory)


@register_benchmark("huge.against_memory")
def benchmark_distributed_against_in_memory():
    """Time single-threaded workers of 2 GB, and an in-memory run, on graphs of mean degree 60."""
    _print_measurements(30_000_000, [2])
    _print_measurements(60_000_000, [0, 2, 1])
    return []


@register_benchmark("huge.beyond_memory")
def benchmark_larger_than_memory():
    """Time single-threaded workers of 2 GB on a graph of mean degree 60."""
    _print_measurements(300_000_000, [2])
    return []
