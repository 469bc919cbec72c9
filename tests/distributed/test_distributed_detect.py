"""Distributed community detection in one process, in memory and out-of-core."""

import json
import pickle
from types import SimpleNamespace

import numpy as np
import pytest

import fiedler as fd
from fiedler.distributed import cluster, graph
from fiedler.graph import csr_assembly
from tests.distributed.support import make_shuffled_columns, make_small_registry, write_dataset
from tests.support import make_planted_partition, make_plugin, make_random_graph

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
GRAPH, TRUTH = make_planted_partition(20, 150, internal_degree=24, noise_degree=4)


@pytest.fixture
def edge_directory(tmp_path):
    return write_dataset(tmp_path / "edges", make_shuffled_columns(GRAPH))


@pytest.fixture
def scratch(tmp_path):
    (tmp_path / "scratch").mkdir()
    return tmp_path / "scratch"


@pytest.mark.parametrize("method", ["leiden", "louvain"])
@pytest.mark.parametrize("resolution", [1, 4])
def test_detect_on_dask_matches_native_quality(method, resolution):
    graph = fd.generate("lfr", n=4000, mu=0.5, seed=0)
    distributed_score, native_score = (
        fd.score(graph, make_small_registry().detect(graph, method, backend=name, resolution=resolution))
        for name in ("dask", "native")
    )
    assert distributed_score > native_score - 0.002


def test_detect_cpm_matches_native_quality_with_connected_communities():
    graph = make_random_graph(1, 3000, 9000, directed=True, weighted=True)
    distributed_partition, native_partition = (
        make_small_registry("1MB").detect(graph, objective="cpm", resolution=0.1, backend=name)
        for name in ("dask", "native")
    )
    assert fd.score(graph, distributed_partition) > 0.98 * fd.score(graph, native_partition)
    assert not any(graph.subgraph(members).components.any() for members in distributed_partition.communities)


@pytest.mark.parametrize("directed", [False, True])
def test_detect_runs_out_of_core_above_memory_limit(tmp_path, scratch, directed, capfd):
    columns = {name: np.append(endpoints, [7, 7]) for name, endpoints in make_shuffled_columns(GRAPH).items()}
    edge_directory = write_dataset(tmp_path / "edges", columns | {"weight": np.arange(GRAPH.n_edges + 2) % 5 + 1})
    registry = make_small_registry(scratch=scratch)
    spilled_paths = []
    with fd.control(progress=lambda _: spilled_paths.extend(scratch.glob("*/parts/*"))):
        partition = fd.detect(edge_directory, directed=directed, registry=registry)
    expected = fd.Partition(fd.read(edge_directory, directed=directed), partition.labels)
    assert fd.compare(partition, dict(enumerate(TRUTH))).ami == pytest.approx(1)
    assert partition.modularity == pytest.approx(expected.modularity)
    assert partition.summary().equals(expected.summary())
    assert str(scratch) in partition.notes[-2]
    assert spilled_paths
    assert not list(scratch.iterdir())
    assert capfd.readouterr() == ("", "")
    assert_result_works_without_edges(partition, tmp_path)


def assert_result_works_without_edges(partition, output_directory):
    """Assert that the out-of-core ``partition`` can be pickled and written, and that operations on its edges raise."""
    unpickled = pickle.loads(pickle.dumps(partition))
    fd.write(unpickled, output_directory / "partition.parquet")
    assert fd.read_partition(output_directory / "partition.parquet").to_dict() == partition.to_dict()
    for call in (
        unpickled.flows,
        lambda: unpickled.summary(TRUTH),
        lambda: fd.write(unpickled, output_directory / "partition.graphml"),
    ):
        with pytest.raises(fd.InputError, match=r"graph|edges"):
            call()
    for call in (
        lambda: fd.report(unpickled, output_directory / "page.html"),
        lambda: fd.plot.network(unpickled),
        lambda: fd.describe(unpickled.graph),
    ):
        with pytest.raises(fd.UnsupportedError, match="edges are not in memory"):
            call()


def test_detect_handles_more_entries_than_max_index(edge_directory, monkeypatch):
    for module in (csr_assembly, graph):
        monkeypatch.setattr(module, "MAX_INDEX", 30_000)
    monkeypatch.setattr(graph, "_MAX_ENTRIES_PER_TASK", 20_000)
    with pytest.raises(fd.LimitError, match="too large"):
        fd.read(edge_directory)
    assert fd.compare(fd.detect(edge_directory), dict(enumerate(TRUTH))).ami == pytest.approx(1)


def test_describe_out_of_core_gives_counts_degrees_and_components(tmp_path):
    graph = make_random_graph(2, 9000, 9000, loops=True, directed=True)
    directory = write_dataset(
        tmp_path, {name: np.tile(endpoints, 4) for name, endpoints in make_shuffled_columns(graph).items()}
    )
    description = fd.describe(directory, directed=True, registry=make_small_registry())
    expected = fd.describe(directory, directed=True)
    computed = {name: value for name, value in description.to_dict().items() if value is not None and value == value}
    assert computed == {name: expected.to_dict()[name] for name in computed} | {"paths_exact": False}
    assert {"n_edges", "degree_distribution", "n_components", "giant_share"} < set(computed)
    expected_lines = repr(expected).splitlines()
    assert repr(description).splitlines()[:-1] == [*expected_lines[:4], expected_lines[6]]


@pytest.mark.parametrize("error", [KeyboardInterrupt, fd.CancelledError])
def test_detect_removes_scratch_files_when_interrupted(edge_directory, scratch, error):
    def interrupt_leiden(report):
        if report.task == "leiden":
            assert list(scratch.iterdir())
            raise error

    with fd.control(progress=interrupt_leiden), pytest.raises(error):
        make_small_registry(scratch=scratch).detect(edge_directory)
    assert not list(scratch.iterdir())


def test_detect_rejects_missing_scratch_directory(edge_directory, scratch):
    with pytest.raises(fd.FileError, match="FIEDLER_SCRATCH"):
        make_small_registry(scratch=scratch / "nowhere").detect(edge_directory)
    assert not list(scratch.iterdir())


def test_detect_rejects_node_count_above_memory_limit(edge_directory, scratch):
    with pytest.raises(fd.LimitError, match="even when distributed, a graph of 3,000 nodes"):
        make_small_registry("200KB", scratch=scratch).detect(edge_directory)
    assert not list(scratch.iterdir())


def test_detect_rejects_insufficient_disk_space(edge_directory, scratch, monkeypatch):
    monkeypatch.setattr(cluster.shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(fd.LimitError, match=r"scratch files.*has 1.0 KB free"):
        make_small_registry(scratch=scratch).detect(edge_directory)
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    ("keywords", "reason"),
    [
        ({"method": "infomap"}, "infomap needs the complete graph.*leiden and louvain"),
        ({"effort": "best"}, "effort"),
        ({"initial": "club"}, "initial="),
        ({"backend": "igraph"}, "igraph"),
    ],
)
def test_detect_error_names_feature_without_distributed_support(edge_directory, keywords, reason):
    with pytest.raises(fd.UnsupportedError, match=reason):
        fd.detect(edge_directory, executor="never reached", **keywords)
    with pytest.raises(fd.LimitError, match=f"memory limit.*{reason}"):
        make_small_registry().detect(edge_directory, **keywords)


def test_detect_rejects_executor_for_graph_in_memory():
    with pytest.raises(fd.UnsupportedError, match="a path"):
        fd.detect(GRAPH, executor="never reached")


def test_detect_runs_third_party_dask_implementation(edge_directory):
    class Halves(fd.Detector):
        name = "halves"

    def run_dask(graph, params, context):
        is_low = np.arange(graph.n_nodes) < 1500
        has_mostly_low_neighbors = graph.parts.by_node(
            lambda shard, mask: shard.sums(mask[shard.indices]) > shard.lengths / 2, is_low
        )
        return has_mostly_low_neighbors.astype(int)

    registry = make_small_registry()
    registry.register(make_plugin(detectors=[fd.Implementation(Halves, run_dask, backend="dask")]))
    assert registry.detect(edge_directory, "halves").communities == [set(range(1500)), set(range(1500, 3000))]


def test_detect_command_runs_out_of_core(command, edge_directory, monkeypatch):
    monkeypatch.setenv("FIEDLER_LIMITS__MEMORY", "2MB")
    exit_code, stdout, stderr = command(
        "detect", edge_directory, "-m", "louvain", "-o", "partition.csv", "--summary", "sums.csv", "--json"
    )
    assert exit_code == 0
    report = json.loads(stdout)
    assert report["graph"]["n_edges"] == GRAPH.n_edges
    assert report["n_communities"] == 20
    assert "scratch files in" in stderr


def test_describe_command_runs_out_of_core(command, edge_directory, monkeypatch):
    monkeypatch.setenv("FIEDLER_LIMITS__MEMORY", "2MB")
    _, stdout, _ = command("describe", edge_directory)
    assert f"{GRAPH.n_edges:,}" in stdout


def test_detect_command_rejects_largest_component_out_of_core(command, edge_directory, monkeypatch):
    monkeypatch.setenv("FIEDLER_LIMITS__MEMORY", "2MB")
    _, _, stderr = command("detect", edge_directory, "--largest-component")
    assert "--largest-component needs the complete graph" in stderr
