"""Submit batches of runs to a ``concurrent.futures`` executor or a Dask cluster."""

import math
import os
import pickle
import socket
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeAlias

from fiedler.distributed.cluster import connect_executor, is_dask_client, require_scheduler
from fiedler.runtime.errors import InputError
from fiedler.runtime.settings import checkpoint, control
from fiedler.runtime.threads import spans

_POLL_SECONDS = 0.02
_MAX_DASK_TASK_COUNT = 2000
_MAX_ATTEMPT_COUNT = 3

Serializer: TypeAlias = Callable[[Any], bytes]


class LazyPayload:
    """A value that is unpickled once on each worker, inside a run, where a missing module can be reported.

    Without ``serialize``, the value stays in this process.
    """

    def __init__(self, value: Any, serialize: Serializer | None) -> None:
        self._lock = threading.Lock()
        self._value = value if serialize is None else None
        self._is_loaded = serialize is None
        try:
            self._pickled = b"" if serialize is None else serialize(value)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise InputError(f"the task can't be pickled for another process: {error}") from error

    @property
    def value(self) -> Any:
        """The value, which is unpickled on first access."""
        with self._lock:  # A worker's threads access it concurrently.
            if not self._is_loaded:
                self._value = pickle.loads(self._pickled)
                self._is_loaded = True
            return self._value

    def __getstate__(self) -> dict[str, bytes]:
        return {"pickled": self._pickled}

    def __setstate__(self, state: dict[str, bytes]) -> None:
        self._lock = threading.Lock()
        self._value = None
        self._is_loaded = False
        self._pickled = state["pickled"]


def iter_finished_batches(
    executor: Any, run_batch: Callable[[LazyPayload, LazyPayload], Any], shared: Any, tasks: Sequence[Any]
) -> Generator[tuple[int, int, Any]]:
    """Yield each batch's start and stop in ``tasks``, with the result or error of ``run_batch``, as batches finish.

    ``run_batch`` receives ``shared`` and the batch, each as a `LazyPayload`. A batch that Dask loses is submitted up to
    ``_MAX_ATTEMPT_COUNT`` times.
    """
    with connect_executor(executor) as executor:
        serialize, batch_size = _plan_batches(executor, len(tasks))
        shared_payload = LazyPayload(shared, serialize)
        remaining_spans = spans(len(tasks), max(batch_size, 1))
        for attempt in range(_MAX_ATTEMPT_COUNT):
            if not remaining_spans:
                return
            can_retry = attempt < _MAX_ATTEMPT_COUNT - 1
            batches = [LazyPayload(tasks[start:stop], serialize) for start, stop in remaining_spans]
            with _submit_batches(executor, run_batch, shared_payload, batches) as submitted:
                future_by_span = dict(zip(remaining_spans, submitted, strict=True))
                remaining_spans = []
                for span, future in _iter_completed(executor, future_by_span):
                    # Dask loses a batch when the last worker that holds the shared value dies.
                    is_lost = getattr(future, "status", "") in ("cancelled", "lost")
                    if is_lost and can_retry:
                        remaining_spans.append(span)
                    else:
                        yield *span, _get_result_or_error(future)


def _plan_batches(executor: Any, task_count: int) -> tuple[Serializer | None, int]:
    """Return the serializer (None for threads) and batch size for ``executor``. Raise if its type is unsupported."""
    if isinstance(executor, futures.ThreadPoolExecutor):
        return None, 1
    if isinstance(executor, futures.Executor):
        worker_count = getattr(executor, "_max_workers", None) or os.cpu_count() or 1
        return pickle.dumps, math.ceil(task_count / worker_count)
    if is_dask_client(executor):
        import cloudpickle

        return cloudpickle.dumps, math.ceil(task_count / _MAX_DASK_TASK_COUNT)
    raise InputError(
        "executor should be a concurrent.futures executor, a Dask Client or a scheduler's address, "
        f"not {executor!r:.60}"
    )


def _iter_completed(executor: Any, future_by_span: dict[tuple[int, int], Any]) -> Iterator[tuple[tuple[int, int], Any]]:
    """Remove and yield the items of ``future_by_span`` as they finish. Polling lets the caller cancel."""
    while future_by_span:
        checkpoint()
        require_scheduler(executor)
        finished_spans = [span for span, future in future_by_span.items() if future.done()]
        for span in finished_spans:
            yield span, future_by_span.pop(span)
        if future_by_span:
            time.sleep(_POLL_SECONDS)


def _get_result_or_error(future: Any) -> Any:
    try:
        return future.result()
    except Exception as error:
        return error


@contextmanager
def _submit_batches(
    executor: Any, run_batch: Callable[..., Any], shared_payload: LazyPayload, batches: list[LazyPayload]
) -> Iterator[list[Any]]:
    """Yield a future for each of ``batches``. On exit, cancel the unfinished ones and stop those on local threads."""
    pending: list[Any] = []
    stop_event = threading.Event()
    try:
        if isinstance(executor, futures.ThreadPoolExecutor):
            run_batch = partial(_run_until_stopped, stop_event, run_batch)
        if isinstance(executor, futures.Executor):
            for batch in batches:
                pending.append(executor.submit(run_batch, shared_payload, batch))
        else:
            # Scattering needs a worker, and an adaptive cluster starts one only for a task.
            probe = executor.submit(int, pure=False)
            pending.append(probe)
            while not probe.done():
                checkpoint()
                time.sleep(_POLL_SECONDS / 10)
            (shared_future,) = executor.scatter([shared_payload], hash=False)  # Each worker fetches it once.
            pending = executor.map(run_batch, [shared_future] * len(batches), batches, pure=False)
        yield pending
    finally:
        stop_event.set()
        for future in pending:
            if not future.done():
                future.cancel()


def _run_until_stopped(stop_event: threading.Event, run_batch: Callable[..., Any], *payloads: LazyPayload) -> Any:
    with control(cancel=stop_event):
        return run_batch(*payloads)


def get_worker_name() -> str:
    """Return the host and process id of this worker, after its address if it is a Dask worker."""
    name = f"{socket.gethostname()}, process {os.getpid()}"
    try:
        address = sys.modules["distributed"].get_worker().address
    except (KeyError, ValueError):  # This is not a Dask worker.
        return name
    return f"{address}, {name}"
