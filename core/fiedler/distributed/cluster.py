"""Task execution for one job: on Dask, which stores, spills and recomputes results, or synchronously in process."""

import logging
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias
from uuid import uuid4
from weakref import WeakSet

import numpy as np

from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import FiedlerError, FileError, InputError, LimitError, format_os_error
from fiedler.runtime.limits import format_byte_size
from fiedler.runtime.progress import progress
from fiedler.runtime.settings import Limits, checkpoint, override_settings
from fiedler.runtime.threads import spans

TaskFuture: TypeAlias = Any
"""A reference to a task's result. A task that takes it as an argument, alone or in a list, receives the value."""

_POLL_SECONDS = 0.2
"""The interval between cancellation checks, and between refreshes of the worker list."""
_LOST_SCHEDULER_MESSAGE = "the Dask scheduler was lost or dropped the work; connect a new client and run this again"
_MAX_MESSAGE_BYTES = 1 << 23
"""Dask warns about larger messages."""


class Cluster:
    """A cluster that runs each task synchronously in this process, and the interface of all clusters."""

    n_workers = 1
    threads_per_worker = 1

    def submit(self, function: Callable[..., Any], *arguments: Any, worker_index: int | None = None) -> TaskFuture:
        """Schedule ``function(*arguments)`` and return its future, which in this base class is the result itself.

        Tasks with the same ``worker_index`` prefer the same worker. Raise if the call was cancelled or has timed out.
        """
        checkpoint()
        return function(*arguments)

    def gather_results(self, futures: Sequence[TaskFuture]) -> list[Any]:
        """Wait for ``futures``, and return their values."""
        return list(futures)

    def broadcast_array(self, values: Array) -> TaskFuture:
        """Upload ``values`` in chunks, and return a future of the array for many tasks to read.

        The array is a task's result, so it is recomputed if its workers are lost.
        """
        blocks = spans(len(values), _MAX_MESSAGE_BYTES // values.itemsize) or [(0, 0)]
        chunks = [self.submit(np.array, values[start:stop].copy()) for start, stop in blocks]
        return self.submit(np.concatenate, chunks)


class DaskCluster(Cluster):
    """A cluster on a Dask client. Its worker list tracks the scheduler's, but changes only while gathering results."""

    def __init__(self, client: Any) -> None:
        """Wrap the Dask ``client``, and block until a worker has run a trivial task."""
        self._client = client
        self._workers: list[str] = []
        self._futures = WeakSet[Any]()
        self._last_refresh_time = 0.0
        with progress("waiting for a worker"):
            self.gather_results([self.submit(int)])  # An adaptive cluster starts a worker only for a task.

    def submit(self, function: Callable[..., Any], *arguments: Any, worker_index: int | None = None) -> TaskFuture:
        checkpoint()
        placement = {}
        if (
            worker_index is not None and len(self._workers) > 1
        ):  # A preference for the only worker would starve later ones.
            placement = {"workers": [self._workers[worker_index % self.n_workers]], "allow_other_workers": True}
        function_name = getattr(function, "func", function).__name__.strip("_<>")
        key = f"fiedler_{function_name}-{uuid4().hex}"
        with _report_lost_scheduler(self._client):
            future = self._client.submit(partial(_run_task, function), *arguments, key=key, **placement)
        self._futures.add(future)
        return future

    def gather_results(self, futures: Sequence[TaskFuture]) -> list[Any]:
        with _report_lost_scheduler(self._client):
            values = self._wait_and_gather(futures)
            if time.monotonic() - self._last_refresh_time > _POLL_SECONDS:
                self._refresh_workers()
        return values

    def _wait_and_gather(self, futures: Sequence[TaskFuture]) -> list[Any]:
        """Return the values of ``futures``, checking for cancellation while waiting.

        The first failure ends the wait, and its error is re-raised. Dask's ``KilledWorker`` becomes a `FiedlerError`.
        """
        from distributed import KilledWorker, wait

        with self._client.as_current():
            while not all(future.done() for future in futures):
                if any(future.status == "error" for future in futures):
                    break
                checkpoint()
                with suppress(TimeoutError):
                    wait(futures, _POLL_SECONDS)
        try:
            failed_futures = [future for future in futures if future.status == "error"]
            return list(self._client.gather(failed_futures[:1] or list(futures)))
        except KilledWorker as error:
            raise FiedlerError(
                f"workers terminated repeatedly, most likely because they run out of memory: {error}"
            ) from None

    def _refresh_workers(self) -> None:
        """Update the worker list, ``n_workers`` and ``threads_per_worker``. Known workers keep their order."""
        thread_counts = self._client.nthreads()
        remaining_workers = [worker for worker in self._workers if worker in thread_counts]
        self._workers = remaining_workers + sorted(thread_counts.keys() - set(remaining_workers))
        self.n_workers = max(len(thread_counts), 1)
        self.threads_per_worker = min(thread_counts.values(), default=1)
        self._last_refresh_time = time.monotonic()

    def cancel_tasks(self) -> None:
        """Cancel every task that is unfinished or whose result is still referenced."""
        if self._client.status == "running":
            self._client.cancel(list(self._futures))


def _run_task(function: Callable[..., Any], *arguments: Any) -> Any:
    """Return ``function(*arguments)`` with aligned arrays, one thread, no progress output and default limits."""
    with override_settings(threads=1, progress=False, limits=Limits()):
        return function(*(ensure_aligned(value) if isinstance(value, np.ndarray) else value for value in arguments))


def ensure_aligned(values: Array) -> Array:
    """Return ``values`` in aligned memory, which kernels require. Arrays from the network or disk may be unaligned."""
    return np.require(values, requirements="A")


def is_dask_client(executor: Any) -> bool:
    """Return whether ``executor`` is a Dask client, without importing Dask."""
    return isinstance(executor, getattr(sys.modules.get("distributed"), "Client", ()))


@contextmanager
def connect_executor(executor: Any) -> Iterator[Any]:
    """Yield a new Dask client, closed on exit, if ``executor`` is an address, and otherwise ``executor`` itself.

    Raise `FiedlerError` if the scheduler is unreachable, or is lost inside the block.
    """
    if not isinstance(executor, str):
        with _report_lost_scheduler(executor):
            yield executor
        return
    from distributed import Client
    from distributed.comm import resolve_address

    try:
        # Resolve the address first, because a client that fails to resolve it hangs on exit.
        client = Client(resolve_address(executor), set_as_default=False)
    except (OSError, ValueError) as error:
        raise FiedlerError(f"can't reach a Dask scheduler at {executor}: {error}") from None
    with client, _report_lost_scheduler(client):
        yield client


def require_scheduler(executor: Any) -> None:
    """Raise `FiedlerError` if ``executor`` is a Dask client without a connection to its scheduler."""
    if is_dask_client(executor) and executor.status != "running":
        raise FiedlerError(f"{_LOST_SCHEDULER_MESSAGE} (the client is {executor.status})")


@contextmanager
def _report_lost_scheduler(executor: Any) -> Iterator[None]:
    """Raise `FiedlerError` if the Dask client ``executor`` is disconnected on entry, or after an error in the block.

    Dask's cancellation and closed-connection errors are converted too. Any other kind of ``executor`` is ignored.
    """
    if not is_dask_client(executor):
        yield
        return
    from distributed.comm import CommClosedError

    require_scheduler(executor)
    try:
        yield
    except FiedlerError:
        raise
    except Exception as error:
        if executor.status == "running" and not isinstance(error, CancelledError | CommClosedError):
            raise
        raise FiedlerError(f"{_LOST_SCHEDULER_MESSAGE}: {error}") from error


@contextmanager
def open_dask_cluster(executor: Any) -> Iterator[Cluster]:
    """Yield a cluster on the Dask client or scheduler address ``executor``, and cancel its tasks on exit.

    Raise `InputError` for any other ``executor``.
    """
    with connect_executor(executor) as client:
        if not is_dask_client(client):
            raise InputError(f"one graph needs a Dask Client or a scheduler's address as executor=, not {client!r:.60}")
        cluster = DaskCluster(client)
        try:
            yield cluster
        finally:
            cluster.cancel_tasks()


@contextmanager
def open_out_of_core_cluster(
    scratch: Path, required_bytes: float, memory_bytes: int, thread_count: int
) -> Iterator[Cluster]:
    """Yield an in-process cluster that keeps ``memory_bytes`` of results and spills the rest under ``scratch``.

    It has one worker with ``thread_count`` threads, and its files are deleted on exit. Raise `FileError` if ``scratch``
    is not writable, and `LimitError` if it has less than ``required_bytes`` free.
    """
    from distributed import Client, LocalCluster
    from distributed.spill import SpillBuffer

    advice = "name another directory in the setting scratch (FIEDLER_SCRATCH)"
    with ExitStack() as stack:
        try:
            free_bytes = shutil.disk_usage(scratch).free
            spill_directory = stack.enter_context(tempfile.TemporaryDirectory(prefix="fiedler-", dir=scratch))
        except OSError as error:
            raise FileError(f"can't put scratch files in {scratch}: {format_os_error(error)}; {advice}") from None
        if required_bytes > free_bytes:
            raise LimitError(
                "this graph is beyond the memory limit, "
                f"and needs about {format_byte_size(required_bytes)} of scratch files, "
                f"but {scratch} has {format_byte_size(free_bytes)} free; {advice}"
            )
        cluster_options = {
            "dashboard_address": "127.0.0.1:0",
            "worker_dashboard_address": "127.0.0.1:0",
            "data": partial(SpillBuffer, spill_directory + "/parts", memory_bytes),
            "memory_limit": 0,
            "local_directory": spill_directory,
            "scheduler_kwargs": {"dashboard": False},
            "silence_logs": logging.CRITICAL,
        }

        def start_client() -> Any:
            cluster = stack.enter_context(
                LocalCluster(n_workers=1, threads_per_worker=thread_count, processes=False, **cluster_options)
            )
            return stack.enter_context(Client(cluster, set_as_default=False))

        with ThreadPoolExecutor(1) as pool:  # Ctrl-C then waits for startup to finish, so cleanup is complete.
            client = pool.submit(start_client).result()
        yield stack.enter_context(open_dask_cluster(client))
