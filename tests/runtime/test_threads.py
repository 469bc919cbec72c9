"""Parallel maps, and the process-wide state that a call must leave unchanged."""

import random
import threading
import time

import numpy as np
import pytest

import fiedler as fd
from fiedler import kit
from tests.support import make_random_graph


def test_parallel_map_preserves_order_and_uses_all_threads():
    barrier = threading.Barrier(3, timeout=20)

    def wait_for_all_threads(item):
        barrier.wait()
        return item

    with fd.Registry(fd.Config(threads=3)).activate():
        assert kit.parallel_map(wait_for_all_threads, range(9)) == list(range(9))


def test_parallel_map_runs_brief_items_on_calling_thread():
    def get_thread_id(_):
        time.sleep(0.001)
        return threading.get_ident()

    with fd.Registry(fd.Config(threads=2)).activate():
        thread_ids = kit.parallel_map(get_thread_id, range(20), brief=60)
    assert set(thread_ids) == {threading.get_ident()}


def test_parallel_map_adds_threads_once_item_is_slow():
    barrier = threading.Barrier(2, timeout=20)
    with fd.Registry(fd.Config(threads=2)).activate():
        assert kit.parallel_map(lambda item: item < 8 or barrier.wait() < 2, range(10), brief=0.001) == [True] * 10


def test_parallel_map_stops_after_error():
    reciprocals = []

    def append_reciprocal(item):
        reciprocals.append(1 / item)

    with fd.Registry(fd.Config(threads=2)).activate(), pytest.raises(ZeroDivisionError):
        kit.parallel_map(append_reciprocal, range(1_000_000))
    assert len(reciprocals) < 900_000


def test_generate_leaves_no_thread_running():
    initial_count = threading.active_count()
    fd.Registry(fd.Config(threads=4)).generate("erdos_renyi", n=100_000, m=600_000)
    assert threading.active_count() == initial_count


def get_global_random_states():
    return random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002


def test_algorithms_preserve_global_random_state():
    initial_states = get_global_random_states()
    graph = make_random_graph(0, 40, 80)
    function_by_kind = {"detector": fd.detect, "embedder": fd.embed, "centrality": fd.centrality}
    required_inputs = {"local": {"around": 0}, "attributed": {"features": np.eye(graph.n_nodes)}}
    for entry in fd.Registry().plugins()["algorithms"]:
        if entry["kind"] in function_by_kind:
            params = required_inputs.get(entry["name"], {})
            function_by_kind[entry["kind"]](graph, entry["name"], backend=entry["backend"], **params)
    for backend in ("native", "igraph", "networkx"):
        fd.generate("erdos_renyi", n=20, p=0.2, backend=backend)
    assert get_global_random_states() == initial_states
