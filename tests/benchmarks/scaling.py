"""Detectors on one thread and on two, and the fraction of a run that is parallel."""

import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import fiedler as fd
from fiedler.kit.communities import sweep
from fiedler.runtime.threads import parallel_map
from tests.benchmarks.harness import Case, Peer, register_benchmark
from tests.benchmarks.inputs import copy_without_cache, generate_lfr, to_weighted_digraph

METHODS = ("leiden", "louvain", "label_propagation", "infomap", "ego_splitting")
GRAPH_GENERATORS = {
    "Kronecker, 3,500,000 edges": partial(
        fd.generate, "kronecker", initiator=[[0.9, 0.6], [0.6, 0.3]], power=18, seed=1
    ),
    "LFR, 3,000,000 edges": partial(generate_lfr, 300_000),
    "LFR, 10,000,000 edges": partial(generate_lfr, 1_000_000),
}

# A map counts as parallel only if it has enough tasks, and no task takes too much of its time.
_MIN_PARALLEL_TASKS = 16
_MAX_TASK_TIME_FRACTION = 1 / 8

_BYTES_PER_EDGE_SCRIPT = """
import io, sys, fiedler as fd
from tests.benchmarks.harness import read_peak_megabytes
with open(sys.argv[1]) as file:
    fd.detect(fd.read(io.StringIO("".join(file.readlines(1 << 16))), format="csv"))
baseline_megabytes = read_peak_megabytes()
n_edges = fd.detect(sys.argv[1]).graph.n_edges
print(1e6 * (read_peak_megabytes() - baseline_megabytes) / n_edges)
"""


def _measure_parallel_fraction(run):
    """Call ``run`` on one thread, and return the fraction of its time that is spent in maps that count as parallel."""
    parallel_seconds = []

    def time_parallel_map(function, items, **options):
        def time_task(item):
            start = time.perf_counter()
            result = function(item)
            return result, time.perf_counter() - start

        first_nested_index = len(parallel_seconds)
        timed_results = parallel_map(time_task, items, **options)
        task_seconds = [seconds for _, seconds in timed_results]
        total_seconds = sum(task_seconds)
        if len(task_seconds) >= _MIN_PARALLEL_TASKS and max(task_seconds) <= _MAX_TASK_TIME_FRACTION * total_seconds:
            parallel_seconds[first_nested_index:] = [total_seconds]  # The total includes any nested maps.
        return [result for result, _ in timed_results]

    def time_sweep(objective, nodes, work):
        def run_round(rounds, turn):
            """Run the proposal phase, which counts as a map, separately from the commit phase, which is serial."""
            if rounds.n_blocks >= _MIN_PARALLEL_TASKS:
                turn["allowed"] = rounds.n_blocks
                start = time.perf_counter()
                objective.work(rounds, turn)
                parallel_seconds.append(time.perf_counter() - start)
                turn["allowed"] = 1
            objective.work(rounds, turn)

        return sweep(SimpleNamespace(proposal=objective.proposal, work=run_round), nodes, work)

    with ExitStack() as patches, fd.Registry(fd.Config(threads=1)).activate():
        run()  # Warm-up.
        for module_name, module in list(sys.modules.items()):
            for original, replacement in ((parallel_map, time_parallel_map), (sweep, time_sweep)):
                if module_name.startswith("fiedler") and vars(module).get(original.__name__) is original:
                    patches.enter_context(patch.object(module, original.__name__, replacement))
        start = time.perf_counter()
        run()
        return sum(parallel_seconds) / (time.perf_counter() - start)


def _run_detection(n_threads, load_graph, method):
    return fd.Registry(fd.Config(threads=n_threads)).detect(copy_without_cache(load_graph()), method)


def _make_metric_case(name, measure_metric, goal, prepare):
    """Return a case whose quality is the number that ``measure_metric`` returns."""
    return Case(
        name, measure_metric, compute_quality=float, goal=goal, single_run=True, budget_seconds=0, prepare=prepare
    )


@register_benchmark("scaling.share")
def benchmark_parallel_fraction():
    """Run each detector on one thread. Quality is the parallel fraction."""
    for label, generate_graph in GRAPH_GENERATORS.items():
        load_graph = cache(generate_graph)
        for method in METHODS:
            measure_fraction = partial(_measure_parallel_fraction, partial(_run_detection, 1, load_graph, method))
            yield _make_metric_case(f"{method}, {label}", measure_fraction, "0.9", load_graph)


@register_benchmark("scaling.second_thread")
def benchmark_two_threads():
    for label, generate_graph in GRAPH_GENERATORS.items():
        load_graph = cache(generate_graph)
        for method in METHODS:
            run = partial(_run_detection, 2, load_graph, method)
            peers = {"one thread": Peer(partial(_run_detection, 1, load_graph, method), 1.7)}
            yield Case(f"{method}, {label}", run, peers, budget_seconds=2, prepare=load_graph)


@register_benchmark("scaling.csv")
def benchmark_csv():
    """Read a CSV file. Quality is the parallel fraction of reading, or the bytes per edge of reading and detection."""

    def write_graph(generate_graph, path):
        fd.Registry().save(generate_graph(), path)

    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "edges.csv"
        for label, generate_graph in (
            ("10,000,000 edges", partial(generate_lfr, 1_000_000)),
            ("3,000,000 arcs", lambda: to_weighted_digraph(generate_lfr(300_000))),
        ):
            write_csv = cache(partial(write_graph, generate_graph, path))
            measure_fraction = partial(_measure_parallel_fraction, partial(fd.read, path))
            yield _make_metric_case(f"share, {label}", measure_fraction, "0.85", write_csv)
            measure_memory = partial(subprocess.check_output, [sys.executable, "-c", _BYTES_PER_EDGE_SCRIPT, path])
            yield _make_metric_case(f"memory, {label}", measure_memory, "40", write_csv)
