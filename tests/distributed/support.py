"""Helpers that write edge tables as dataset directories, and start a local Dask cluster."""

from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from distributed import Client, LocalCluster

import fiedler as fd


def make_small_registry(memory="2MB", **settings):
    """Return a registry with the limit ``memory``. The default divides a graph into shards of about 8,000 entries."""
    return fd.Registry(fd.Config(limits={"memory": memory}, **settings))


def write_dataset(directory, columns, extension="parquet", file_count=3):
    """Write ``columns`` to ``file_count`` files with Spark's names in ``directory``, and return it."""
    table = pa.table(columns)
    directory.mkdir(exist_ok=True)
    for number, rows in enumerate(np.array_split(np.arange(len(table)), file_count)):
        write = pq.write_table if extension == "parquet" else pyarrow.csv.write_csv
        write(table.take(rows), directory / f"part-{number:05}-c000.{extension}")
    (directory / "_SUCCESS").touch()
    return directory


def make_shuffled_columns(graph, seed=0):
    """Return the source and target columns of the edges of ``graph``, in random order."""
    edges = graph.edges().where(np.random.default_rng(seed).permutation(graph.n_edges))
    return {"source": edges.sources, "target": edges.targets}


@contextmanager
def start_local_cluster(worker_count, **settings):
    """Yield a client of a local cluster of ``worker_count`` single-threaded workers."""
    settings |= {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with (
        LocalCluster(n_workers=worker_count, threads_per_worker=1, **settings) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
