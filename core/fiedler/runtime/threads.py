"""Parallel maps that run serial kernels on several threads, and functions that divide work among them.

Threads last for one call at most, so none is running when the host program forks.
"""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import ContextVar, copy_context
from itertools import pairwise
from operator import length_hint
from typing import Any, Generic, TypeVar

import numpy as np

from fiedler.runtime.arrays import Array
from fiedler.runtime.machine import count_usable_cores
from fiedler.runtime.settings import checkpoint, get_call_settings, override_settings

Item = TypeVar("Item")
Result = TypeVar("Result")

_MIN_SPAN_LENGTH = 1 << 16
"""The minimum number of items of light work that justifies a thread."""
_MAX_SERIAL_COLUMN_LENGTH = 50_000
"""Up to this many rows, starting a thread costs more than it saves."""
_BATCH_ITEMS_PER_THREAD = 4
"""The number of results per thread that a lazy map computes ahead."""
_STANDBY_ITEMS_PER_POLL = 2
"""A worker thread on standby checks the progress once per this many item durations."""
_current_pool: ContextVar["SharedThreadPool | None"] = ContextVar("fiedler_thread_pool", default=None)


def get_thread_count() -> int:
    """Return the number of threads that the current call may use."""
    return get_call_settings().threads or count_usable_cores()


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item], *, brief: float = 0) -> list[Result]:
    """Apply ``function`` to each of ``items``, on the current call's threads.

    Cancellation, Ctrl-C and an item's error stop all threads at their next `checkpoint`, of which there is one between
    items.

    Parameters
    ----------
    function : callable
        It runs in parallel only where it releases the GIL, as a `jit` kernel does.
    items : sequence
    brief : float, default 0
        The other threads stay idle while each item takes under this many seconds, because work that is mostly Python
        runs slower when threads contend for the GIL.

    Returns
    -------
    list
        The results, in the order of the items.

    Raises
    ------
    CancelledError
        If the call is cancelled. An exception from ``function`` propagates unchanged.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.kit.parallel_map(sum, [range(3), range(5)])
    [3, 10]
    """
    if len(items) == 1:
        checkpoint()
        return [function(items[0])]
    results: list[Any] = [None] * len(items)
    pending_indices = iter(range(len(items)))
    errors: list[BaseException] = []
    stop_event = threading.Event()
    all_started = threading.Event()

    def process_items() -> None:
        """Store the result of each pending item. On an exception, append it to ``errors`` and set ``stop_event``."""
        try:
            for index in pending_indices:
                checkpoint()
                results[index] = function(items[index])
        except BaseException as error:
            errors.append(error)  # Before the event is set, so that the cause precedes the resulting cancellations.
            stop_event.set()

    def run_worker() -> None:
        """Call `process_items`. If ``brief`` is nonzero, first wait until items take that long or all have started."""
        pending_count = length_hint(pending_indices)
        while brief and not all_started.wait(_STANDBY_ITEMS_PER_POLL * brief):
            previous_count = pending_count
            pending_count = length_hint(pending_indices)
            if previous_count - pending_count <= _STANDBY_ITEMS_PER_POLL:  # Items are slow enough to share.
                break
        process_items()

    worker_count = min(get_thread_count(), len(items)) - 1 if len(items) else 0
    if worker_count < 1:
        process_items()
    else:
        futures: list[Future[None]] = []
        # A nested map runs serially, and every checkpoint inside an item sees the stop event.
        with SharedThreadPool() as pool, override_settings(threads=1, cancel=(*get_call_settings().cancel, stop_event)):
            try:
                for _ in range(worker_count):
                    futures.append(pool.submit(run_worker))
                process_items()
                all_started.set()
                _cancel_or_wait(futures)
            except BaseException:  # Ctrl-C arrived while this thread was waiting.
                stop_event.set()
                all_started.set()
                _cancel_or_wait(futures)
                raise
    if errors:
        interrupts = (error for error in errors if not isinstance(error, Exception))
        raise next(interrupts, errors[0])
    return results


def _cancel_or_wait(futures: list[Future[None]]) -> None:
    """Cancel the ``futures`` that have not started, and wait for the others."""
    wait([future for future in futures if not future.cancel()])


def map_columns(function: Callable[[Item], Result], columns: Sequence[Item], row_count: int) -> list[Result]:
    """Return ``function`` applied to each of ``columns``, in parallel only if ``row_count`` exceeds 50,000."""
    if row_count > _MAX_SERIAL_COLUMN_LENGTH:
        return parallel_map(function, columns)
    return list(map(function, columns))


def parallel_imap(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Yield ``function(item)`` for each of ``items`` in order, computing one small batch at a time in parallel."""
    for start, stop in spans(len(items), _BATCH_ITEMS_PER_THREAD * get_thread_count()):
        yield from parallel_map(function, items[start:stop])


class SharedThreadPool:
    """A thread pool that all maps inside the block share. Nested blocks reuse the outermost pool.

    Threads start on demand, and starting one takes a third of a millisecond.
    """

    _executor: ThreadPoolExecutor | None = None

    def __enter__(self) -> "SharedThreadPool":
        pool = _current_pool.get() or self
        self._token = _current_pool.set(pool)
        return pool

    def __exit__(self, *_: object) -> None:
        _current_pool.reset(self._token)
        if self._executor:
            self._executor.shutdown()

    def submit(self, function: Callable[[], None]) -> Future[None]:
        """Run ``function`` on a pool thread, in a copy of the current context."""
        if self._executor is None:
            self._executor = ThreadPoolExecutor(sys.maxsize, "fiedler")
        return self._executor.submit(copy_context().run, function)


class PerThread(Generic[Result]):
    """Thread-local scratch space. A call returns the calling thread's value, which ``factory`` creates on first use."""

    def __init__(self, factory: Callable[[], Result]) -> None:
        self._factory = factory
        self.values_by_thread: dict[int, Result] = {}

    def __call__(self) -> Result:
        thread_id = threading.get_ident()
        if thread_id not in self.values_by_thread:
            self.values_by_thread[thread_id] = self._factory()
        return self.values_by_thread[thread_id]


def spans(length: int, size: int) -> list[tuple[int, int]]:
    """Split ``range(length)`` into ``(start, stop)`` blocks of ``size``, independently of the thread count."""
    return [(start, min(start + size, length)) for start in range(0, length, size)]


def split_among_threads(length: int, min_length: int = 0) -> list[tuple[int, int]]:
    """Split ``range(length)`` into at most one ``(start, stop)`` span per thread.

    Each span has at least ``min_length`` and at least `_MIN_SPAN_LENGTH` items, unless it is the only one. Use it only
    for inexpensive work whose result doesn't depend on the split.
    """
    max_span_count = length // max(min_length, _MIN_SPAN_LENGTH)
    if max_span_count < 2:
        return [(0, length)]
    span_count = min(max_span_count, get_thread_count())
    return list(pairwise(length * index // span_count for index in range(span_count + 1)))


def parallel_take(values: Array, indices: Array, out: Array | None = None) -> Array:
    """Return ``values[indices]``, computed in parallel. ``out`` may be the same array as ``indices``."""
    if len(indices) < 2 * _MIN_SPAN_LENGTH:
        return values.take(indices, out=out)
    if out is None:
        out = np.empty(len(indices), values.dtype)
    parallel_map(
        lambda span: values.take(indices[slice(*span)], out=out[slice(*span)]), split_among_threads(len(indices))
    )
    return out


def balanced_spans(offsets: Array, work: float) -> list[tuple[int, int]]:
    """Return consecutive ``(start, stop)`` spans of items, each with a total cost of about ``work``.

    ``offsets`` is the items' cumulative cost, starting at 0, such as a CSR's indptr.
    """
    length = len(offsets) - 1
    if offsets[-1] <= work:
        return [(0, length)]
    boundaries = np.searchsorted(offsets, np.arange(work, offsets[-1], work).astype(offsets.dtype))
    return list(pairwise(sorted({0, *boundaries.tolist(), length})))
