"""Open a distributed graph, on a Dask cluster or out-of-core, and fall back to one when memory is too small."""

import os
import tempfile
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

from fiedler.contract.format import ReadOptions
from fiedler.distributed.cluster import open_dask_cluster, open_out_of_core_cluster
from fiedler.distributed.graph import DistributedGraph, get_max_task_entries
from fiedler.distributed.loading import load_distributed_graph
from fiedler.distributed.read_plan import plan_read
from fiedler.io.reading import Converters
from fiedler.runtime.errors import TooLargeError, UnsupportedError
from fiedler.runtime.limits import get_memory_limit
from fiedler.runtime.notes import Note
from fiedler.runtime.paths import record_inputs, to_local_path
from fiedler.runtime.progress import progress
from fiedler.runtime.threads import get_thread_count

_SCRATCH_BYTES_PER_ROW = 48
_SCRATCH_BYTES_PER_WEIGHT = 32
_MEMORY_BYTES_PER_ENTRY = 128
"""The memory that a thread needs for each CSR entry while it builds a shard."""


class ClusterConfig(Protocol):
    """The settings of a `fiedler.Config` that determine where a distributed graph is stored."""

    @property
    def scheduler(self) -> str | None: ...
    @property
    def scratch(self) -> Path | None: ...


@contextmanager
def open_distributed_graph(
    converters: Converters, config: ClusterConfig, location: Any, read_options: dict[str, Any], executor: Any
) -> Iterator[DistributedGraph]:
    """Yield the graph at the path ``location``, read with ``read_options`` onto a cluster that is released on exit.

    The cluster is ``executor``, or else ``config.scheduler``, or else an out-of-core one in ``config.scratch`` or the
    temporary directory. Raise `UnsupportedError` if ``location`` is not a path, or is ``-``.
    """
    if not isinstance(location, str | os.PathLike) or location == "-":
        raise UnsupportedError(
            "executor= is for a path to Parquet or CSV files that the workers read; a graph in memory needs no cluster"
        )
    path = to_local_path(location).absolute()
    record_inputs([path])
    plan = plan_read(converters, path, ReadOptions(**read_options))
    if executor is None:
        executor = config.scheduler
    task_name = "reading in parts"
    notes = []
    with ExitStack() as stack:
        if executor is None:
            scratch = (config.scratch or Path(tempfile.gettempdir())).expanduser()
            required_bytes = _estimate_scratch_bytes(
                plan.row_count, has_weights=plan.edge_list_options.weighted or plan.edge_list_options.counts_rows
            )
            n_threads = _count_out_of_core_threads()
            cluster = stack.enter_context(
                open_out_of_core_cluster(scratch, required_bytes, get_memory_limit() // 4, n_threads)
            )
            task_name += f", through {scratch}"
            notes = [Note(f"too large for memory, so it was worked on in parts, through scratch files in {scratch}")]
        else:
            cluster = stack.enter_context(open_dask_cluster(executor))
        with progress(task_name):
            graph = load_distributed_graph(plan, cluster)
        yield replace(graph, history=(*graph.history, *notes))


def _estimate_scratch_bytes(row_count: float, *, has_weights: bool) -> float:
    if has_weights:
        return row_count * (_SCRATCH_BYTES_PER_ROW + _SCRATCH_BYTES_PER_WEIGHT)
    return row_count * _SCRATCH_BYTES_PER_ROW


def _count_out_of_core_threads() -> int:
    """Return how many threads can each build a shard within half of the memory limit, and at least 1."""
    bytes_per_thread = _MEMORY_BYTES_PER_ENTRY * get_max_task_entries()
    max_threads = max(get_memory_limit() // 2 // bytes_per_thread, 1)
    return min(get_thread_count(), max_threads)


def run_with_distributed_fallback(
    executor: Any, run_in_memory: Callable[[], Any], run_distributed: Callable[[], Any]
) -> Any:
    """Return ``run_in_memory()``, or ``run_distributed()`` if there is an ``executor`` or after `TooLargeError`.

    If that fallback raises `UnsupportedError`, raise a `TooLargeError` that states both reasons.
    """
    if executor is not None:
        return run_distributed()
    try:
        return run_in_memory()
    except TooLargeError as size_error:
        traceback.clear_frames(size_error.__traceback__)  # The frames reference the data that was read.
        try:
            return run_distributed()
        except UnsupportedError as error:
            raise TooLargeError(f"{size_error}. It can't be processed out-of-core: {error}") from None
