"""A context manager that limits BLAS to one thread, and restores its thread count afterwards."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any


class _SerialBlas:
    """A reference-counted limit of one BLAS thread.

    Some BLAS builds have one thread count per process, and others one per thread. The first caller to enter therefore
    lowers the process's count, the last to exit restores it, and each caller also lowers its own thread's count.
    threadpoolctl lets only the thread that lowered a process-wide count change it while that thread lives. The first
    and the last caller may differ, so both steps run on a temporary thread.
    """

    def __init__(self) -> None:
        self._process_limiter: Any = None
        self._reset_state()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset_state)

    def _reset_state(self) -> None:
        """Create a new lock, zero the caller count and restore the BLAS thread count. This also runs after a fork."""
        self._lock = threading.Lock()
        self._caller_count = 0
        self._restore_process_limit()

    def _restore_process_limit(self) -> None:
        if self._process_limiter is not None:
            with self._process_limiter:  # Exiting the limiter restores the original thread count.
                self._process_limiter = None

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._caller_count:
                _get_blas_controller()  # Its imports must run on the caller's thread.
                self._process_limiter = _run_on_temporary_thread(_limit_to_one_thread)
            self._caller_count += 1
        try:
            with _limit_to_one_thread():
                yield
        finally:
            with self._lock:
                self._caller_count -= 1
                if not self._caller_count:
                    _run_on_temporary_thread(self._restore_process_limit)


def _run_on_temporary_thread(function: Callable[[], Any]) -> Any:
    with ThreadPoolExecutor(1, "fiedler") as pool:
        return pool.submit(function).result()


def _limit_to_one_thread() -> Any:
    """Limit BLAS to one thread immediately, and return a context manager that restores the count on exit."""
    return _get_blas_controller().limit(limits=1)


@cache
def _get_blas_controller() -> Any:
    import scipy.linalg  # noqa: F401  (threadpoolctl only finds a BLAS library that is loaded)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


serial_blas = _SerialBlas()
"""Run BLAS on the calling thread inside the block. Its own threads would busy-wait beside ours, and change rounding."""
