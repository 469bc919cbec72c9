"""Cancellation, timeouts and errors reach every thread of a call."""

import os
import pickle
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import ClassVar

import pytest
import scipy.linalg  # noqa: F401
import threadpoolctl

import fiedler as fd
from fiedler import kit
from fiedler.analysis.executors import LazyPayload
from tests.support import BRIDGED_TRIANGLE_EDGES, make_plugin


def wait_until_cancelled(cancelled_threads):
    """Poll `checkpoint` for up to 30 seconds. On cancellation, append the thread's id to ``cancelled_threads``."""
    deadline = time.monotonic() + 30
    try:
        while time.monotonic() < deadline:
            kit.threads.checkpoint()
            time.sleep(0.001)
    except fd.CancelledError:
        cancelled_threads.append(threading.get_ident())
        raise


@pytest.mark.skipif(os.name == "nt", reason="needs signals")
@pytest.mark.parametrize("main_is_busy", [True, False])
def test_parallel_map_propagates_sigint_to_worker_threads(main_is_busy, request):
    previous_handler = signal.signal(
        signal.SIGINT, signal.default_int_handler
    )  # A shell's background job ignores SIGINT.
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous_handler))
    cancelled_threads = []
    barrier = threading.Barrier(3, timeout=20)

    def process_item(_):
        barrier.wait()
        if threading.current_thread() is not threading.main_thread():
            return wait_until_cancelled(cancelled_threads)
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        return time.sleep(30 if main_is_busy else 0)

    with fd.Registry(fd.Config(threads=3)).activate(), pytest.raises(KeyboardInterrupt):
        kit.parallel_map(process_item, range(3))
    assert len(cancelled_threads) == 2


def test_parallel_map_cancels_other_items_and_raises_original_error():
    cancelled_threads = []
    barrier = threading.Barrier(2, timeout=20)

    def process_item(_):
        barrier.wait()
        return (
            wait_until_cancelled(cancelled_threads) if threading.current_thread() is threading.main_thread() else 1 / 0
        )

    with fd.Registry(fd.Config(threads=2)).activate(), pytest.raises(ZeroDivisionError):
        kit.parallel_map(process_item, range(2))
    assert len(cancelled_threads) == 1


def test_control_applies_outer_timeout_inside_inner_block():
    with fd.control(timeout=0), fd.control(timeout=100), pytest.raises(fd.CancelledError, match="timed out"):
        fd.detect(BRIDGED_TRIANGLE_EDGES)


def test_consensus_propagates_cancellation_to_executor_threads():
    class Endless(fd.Detector):
        name = "endless"

    registry = fd.Registry()
    cancelled_threads = []
    cancel = threading.Event()

    def cancel_and_wait(*_):
        cancel.set()
        return wait_until_cancelled(cancelled_threads)

    registry.register(make_plugin(detectors=[fd.Implementation(Endless, cancel_and_wait)]))
    with ThreadPoolExecutor(1) as pool, fd.control(cancel=cancel), pytest.raises(fd.CancelledError):
        fd.consensus(BRIDGED_TRIANGLE_EDGES, "endless", registry=registry, executor=pool)
    assert len(cancelled_threads) == 1


def test_clique_percolation_checks_cancellation_within_one_node():
    class CountingFlag:
        poll_count = 0

        def is_set(self):
            self.poll_count += 1
            return self.poll_count > 2 * graph.n_nodes

    graph = fd.generate("erdos_renyi", n=160, p=0.85, seed=0)
    flag = CountingFlag()
    with fd.control(cancel=flag), pytest.raises(fd.CancelledError):
        fd.detect(graph, "clique_percolation", k=36)


def test_serial_blas_restores_thread_counts_after_fifo_exit():
    def get_blas_thread_counts():
        """Return each BLAS library's thread count, except faiss's, which follows its OpenMP threads."""
        pools = (pool for pool in threadpoolctl.threadpool_info() if "faiss" not in pool["filepath"])
        return [pool["num_threads"] for pool in pools if pool["user_api"] == "blas"]

    initial_counts = get_blas_thread_counts()
    inner_counts = []
    second_entered = threading.Event()
    first_exited = threading.Event()

    def enter_second():
        with kit.linalg.serial_blas():
            second_entered.set()
            first_exited.wait(20)
            inner_counts.extend(get_blas_thread_counts())

    thread = threading.Thread(target=enter_second)
    with kit.linalg.serial_blas():
        thread.start()
        second_entered.wait(20)
    first_exited.set()
    thread.join()
    assert (set(inner_counts), get_blas_thread_counts()) == ({1}, initial_counts)


class SlowToUnpickle:
    copies: ClassVar = []

    def __reduce__(self):
        return _make_copy_slowly, ()


def _make_copy_slowly():
    time.sleep(0.1)
    copy = object()
    SlowToUnpickle.copies.append(copy)
    return copy


def test_shared_payload_is_unpickled_once_for_all_threads():
    payload = pickle.loads(pickle.dumps(LazyPayload(SlowToUnpickle(), pickle.dumps)))
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: payload.value, range(4)))) == len(SlowToUnpickle.copies) == 1
