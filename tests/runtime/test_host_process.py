"""fiedler embedded in a host program's process."""

import os
import shutil

import pytest

from tests.support import ROOT, run_python

JOB = """
import fiedler as fd, hashlib, io

def run_job(seed=0):
    graph = fd.generate("block_model", sizes=[2000] * 4, p_in=0.01, p_out=0.001, seed=seed)
    buffer = io.BytesIO()
    fd.write(fd.Graph.from_edges([f"n{i}" for i in range(50)], ["hub"] * 50, [0.5] * 50), buffer, format="parquet")
    arrays = [
        fd.detect(graph).labels,
        fd.detect(graph, "spectral", k=4).labels,
        fd.detect(graph, backend="igraph").labels,
        fd.read(io.BytesIO(buffer.getvalue())).csr.weights,
        fd.read(io.StringIO("a,b,0.5\\nb,c,2")).csr.weights,
    ]
    digest = hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()
    return digest, fd.detect(fd.sample("karate"))
"""
posix_only = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and signals")


@pytest.fixture
def run_in_host(tmp_path):
    """A function that runs code in a new interpreter, which can import ``JOB`` as the module ``work``."""
    (tmp_path / "work.py").write_text(JOB)
    return lambda code: run_python(code, cwd=tmp_path)


def test_job_is_deterministic_across_eight_threads(run_in_host):
    output = run_in_host("""
        from concurrent.futures import ThreadPoolExecutor
        from work import run_job
        with ThreadPoolExecutor(8) as pool:
            print(len({digest for digest, _ in pool.map(run_job, [0] * 8)} | {run_job()[0]}))
    """)
    assert output == "1"


@posix_only
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_job_is_deterministic_across_child_processes(run_in_host, method):
    output = run_in_host(f"""
        import multiprocessing, work
        first = work.run_job()
        with multiprocessing.get_context({method!r}).Pool(2) as pool:
            others = pool.map_async(work.run_job, [0, 0]).get(100)
        results = [first, *others, work.run_job()]
        print(len({{(digest, repr(partition)) for digest, partition in results}}))
    """)
    assert output == "1"


def test_registries_isolate_plugins_and_backends(run_in_host):
    assert run_in_host("""
        import sys, fiedler as fd
        class Custom(fd.Detector):
            name = "custom"
        @fd.hookimpl
        def fiedler_detectors():
            return [fd.Implementation(Custom, lambda graph, *_: [0] * graph.n_nodes)]
        custom_registry = fd.Registry(fd.Config(backends=["igraph"]))
        default_registry = fd.Registry()
        custom_registry.register(sys.modules[__name__])
        for registry in (custom_registry, default_registry):
            print(registry.detect([(0, 1)]).provenance.backend, "custom" in registry.algorithms("detector"))
    """).splitlines() == ["igraph True", "native False"]


def test_detect_works_in_read_only_install_without_home(tmp_path):
    """Each cache directory is replaced by a file, so that even root can't write there."""
    for root in ("core", "plugins"):
        shutil.copytree(
            ROOT / root, tmp_path / "site", dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__")
        )
    for directory in [path for path in (tmp_path / "site").rglob("*") if path.is_dir()]:
        (directory / "__pycache__").touch()
    home = tmp_path / "home"
    home.touch()
    initial_paths = set(tmp_path.rglob("*"))
    variables = {"PYTHONPATH": tmp_path / "site", "HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CACHE_DIR": ""}
    code = "import fiedler as fd; print(fd.__file__, fd.detect(fd.sample('three_cliques')).n_communities)"
    assert run_python(code, env=variables, cwd=tmp_path) == f"{tmp_path / 'site' / 'fiedler' / '__init__.py'} 3"
    assert set(tmp_path.rglob("*")) == initial_paths


LONG_RUNNING_CALLS = [
    "fd.edge_betweenness(graph)",
    "fd.path_lengths(graph)",
    "fd.embed(graph, 'node2vec')",
    "fd.detect(graph, effort='best')",
    "fd.significance(graph, runs=10_000)",
    "fd.generate('configuration', graph=graph, swaps=1e5)",
]


@posix_only
def test_native_calls_stop_on_timeout_event_and_sigint(run_in_host):
    """Each call would take minutes, so ending at all shows that it was stopped."""
    output = run_in_host(f"""
        import os, signal, threading, fiedler as fd
        graph = fd.generate("erdos_renyi", n=400_000, m=2_000_000)
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with SIGINT ignored.
        send_sigint = lambda: os.kill(os.getpid(), signal.SIGINT)
        for call in {LONG_RUNNING_CALLS}:
            stop = threading.Event()
            cases = [({{"timeout": 0.3}}, lambda: None), ({{"cancel": stop}}, stop.set), ({{}}, send_sigint)]
            for setting, action in cases:
                timer = threading.Timer(0.3, action)
                timer.start()
                try:
                    with fd.control(**setting):
                        eval("lambda: " + call)()
                except (fd.CancelledError, KeyboardInterrupt) as error:
                    timer.join()
                    print(type(error).__name__, threading.active_count())
    """)
    assert output.splitlines() == ["CancelledError 1", "CancelledError 1", "KeyboardInterrupt 1"] * len(
        LONG_RUNNING_CALLS
    )


def test_detect_releases_gil_for_event_loop(run_in_host):
    """With thread switching disabled, the loop can only run while a kernel has released the GIL."""
    output = run_in_host("""
        import asyncio, sys, fiedler as fd
        graph = fd.generate("erdos_renyi", n=300_000, m=2_000_000)
        registry = fd.Registry(fd.Config(threads=1))
        registry.detect(fd.sample("karate"))
        sys.setswitchinterval(1000)
        async def main():
            task = asyncio.create_task(asyncio.to_thread(registry.detect, graph))
            tick_count = 0
            while not task.done():
                await asyncio.sleep(0.001)
                tick_count += 1
            print(tick_count > 100)
        asyncio.run(main())
    """)
    assert output == "True"


def test_detect_does_not_leak_memory(run_in_host):
    growth = run_in_host("""
        import gc, psutil, fiedler as fd
        graph = fd.sample("karate")
        def measure_rss_after(call_count):
            for seed in range(call_count):
                fd.detect(graph, seed=seed).modularity
            gc.collect()
            return psutil.Process().memory_info().rss
        baseline = measure_rss_after(500)
        print(measure_rss_after(10_000) - baseline)
    """)
    assert int(growth) < 1_000_000


def test_job_preserves_host_settings_and_prints_nothing(run_in_host):
    output = run_in_host("""
        import contextlib, io, logging, numba, scipy.linalg, threadpoolctl, work
        def get_settings():
            pools = threadpoolctl.threadpool_info()
            blas = {pool["filepath"]: pool["num_threads"] for pool in pools if pool["user_api"] == "blas"}
            numba_config = {name: value for name, value in vars(numba.config).items() if name.isupper()}
            return numba_config, list(logging.root.handlers), logging.root.level, blas
        initial_settings = get_settings()
        captured = io.StringIO()
        with contextlib.redirect_stderr(captured), contextlib.redirect_stdout(captured):
            work.run_job()
        print(get_settings() == initial_settings, repr(captured.getvalue()))
    """)
    assert output == "True ''"
