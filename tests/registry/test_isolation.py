"""No public function reads the ``FIEDLER_*`` variables when it is given a registry."""

import inspect
import pickle
import threading

import pytest
from matplotlib.figure import Figure

import fiedler as fd
from fiedler.integrations.sklearn import CommunityEncoder, NodeEmbedder
from fiedler.testing import assert_conforms
from tests.support import BRIDGED_TRIANGLE_EDGES, TRIANGLE_COMMUNITIES, make_plugin

FUNCTION_NAMES = [name for name in fd.__all__ if inspect.isfunction(getattr(fd, name)) and name != "control"]
RESULT_ONLY_PLOTS = ("embedding", "training", "dendrogram", "timeline", "sweep", "benchmark")
ARGUMENTS = {
    "anomalies": (BRIDGED_TRIANGLE_EDGES, list(range(6))),
    "benchmark_detectors": ("leiden", {"triangles": ("edges.csv", "partition.csv")}),
    "compare": (TRIANGLE_COMMUNITIES, "partition.csv"),
    "detect_many": ([BRIDGED_TRIANGLE_EDGES, "edges.csv"],),
    "fit": (BRIDGED_TRIANGLE_EDGES, "erdos_renyi"),
    "generate": ("erdos_renyi",),
    "generate_to": ("shards", "erdos_renyi"),
    "kronecker_product": (BRIDGED_TRIANGLE_EDGES, BRIDGED_TRIANGLE_EDGES),
    "load_model": ("model.safetensors",),
    "modularity": (BRIDGED_TRIANGLE_EDGES, TRIANGLE_COMMUNITIES),
    "read": ("edges.csv",),
    "read_partition": ("partition.csv",),
    "report": (BRIDGED_TRIANGLE_EDGES, "page.html"),
    "sample": ("karate",),
    "score": (BRIDGED_TRIANGLE_EDGES, "partition.csv"),
    "subdivide": (fd.Partition(fd.as_graph(BRIDGED_TRIANGLE_EDGES), [0] * 6), 3),
    "update": ("partition.csv", "edges.csv"),
    "track": ("partition.csv", TRIANGLE_COMMUNITIES),
    "write": (BRIDGED_TRIANGLE_EDGES, "edges.gml"),
}


@pytest.fixture
def registry(monkeypatch, tmp_path):
    """Return a registry and write its input files, with a variable set that breaks the default registry."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FIEDLER_THREADS", "broken")
    registry = fd.Registry(fd.Config(threads=1, generators={"erdos_renyi": {"n": 20, "p": 0.2}}))
    registry.write(BRIDGED_TRIANGLE_EDGES, "edges.csv")
    registry.write(registry.detect(BRIDGED_TRIANGLE_EDGES), "partition.csv")
    registry.embed(BRIDGED_TRIANGLE_EDGES, "gnn").model.save("model.safetensors")
    return registry


@pytest.mark.parametrize("name", FUNCTION_NAMES)
def test_public_function_uses_registry_argument(name, registry):
    function = getattr(fd, name)
    arguments = ARGUMENTS.get(name, (BRIDGED_TRIANGLE_EDGES,))
    result = function(*arguments, registry=registry)
    if isinstance(result, list):
        assert not any(isinstance(item, fd.RunFailure) for item in result)
    assert repr(result)
    if name != "sample":
        with pytest.raises(fd.ConfigError, match="FIEDLER_THREADS"):
            function(*arguments)


def make_plot_input(plot_name, registry):
    """Return the kind of result that the plot ``plot_name`` draws, computed by ``registry``."""
    if plot_name in ("embedding", "training"):
        embedding = registry.embed(BRIDGED_TRIANGLE_EDGES, dim=2)
        embedding.details["loss"] = [2, 1]
        return embedding
    if plot_name == "sweep":
        return fd.sweep(BRIDGED_TRIANGLE_EDGES, grid={"resolution": [1, 2]}, registry=registry)
    if plot_name == "benchmark":
        return fd.benchmark_detectors(*ARGUMENTS["benchmark_detectors"], registry=registry)
    if plot_name == "dendrogram":
        return registry.detect(BRIDGED_TRIANGLE_EDGES, "girvan_newman", k=2)
    partition = registry.detect(BRIDGED_TRIANGLE_EDGES, "spectral", k=2)
    return [partition] if plot_name == "timeline" else partition


@pytest.mark.parametrize("name", fd.plot.__all__)
def test_plot_uses_registry_of_result(name, registry):
    assert getattr(fd.plot, name)(make_plot_input(name, registry), ax=Figure().subplots()).has_data()


@pytest.mark.parametrize("name", [name for name in fd.plot.__all__ if name not in RESULT_ONLY_PLOTS])
def test_plot_uses_registry_argument(name, registry):
    assert getattr(fd.plot, name)(BRIDGED_TRIANGLE_EDGES, ax=Figure().subplots(), registry=registry).has_data()


def test_derived_result_keeps_registry(registry):
    partition = registry.detect(BRIDGED_TRIANGLE_EDGES)
    unpickled = pickle.loads(pickle.dumps(partition))
    for result in (partition, partition.hierarchy[0], unpickled, fd.track(TRIANGLE_COMMUNITIES, partition)):
        assert result.summary(list(range(6)))["mean_signal"].to_list() == [1, 4]
        assert fd.compare(result, TRIANGLE_COMMUNITIES).ari == 1
        assert fd.significance(BRIDGED_TRIANGLE_EDGES, result, runs=2).modularity == pytest.approx(5 / 14)
        assert fd.write(result, "copy.csv") == []


def test_public_function_uses_registry_of_result_argument(registry):
    partition = registry.detect(BRIDGED_TRIANGLE_EDGES)
    assert fd.detect(BRIDGED_TRIANGLE_EDGES, initial=partition).communities == TRIANGLE_COMMUNITIES
    assert fd.write(fd.sweep(BRIDGED_TRIANGLE_EDGES, truth=partition), "runs.csv") == []
    assert fd.write(fd.compare(partition, partition), "agreement.csv") == []


def test_graph_to_uses_registry_argument(registry):
    assert registry.detect(BRIDGED_TRIANGLE_EDGES).graph.to("networkx", registry=registry).number_of_edges() == 7


def test_sklearn_estimators_use_registry_argument(registry):
    assert CommunityEncoder(BRIDGED_TRIANGLE_EDGES, registry=registry).fit_transform([0, 5]).tolist() == [
        [1, 0],
        [0, 1],
    ]
    assert NodeEmbedder(BRIDGED_TRIANGLE_EDGES, dim=2, registry=registry).fit_transform([0, 5]).shape == (2, 2)


def test_assert_conforms_uses_registry_argument(registry):
    assert_conforms("degree", registry=registry)


class Wrapper(fd.Detector):
    name = "wrapper"


@pytest.fixture
def wrapper_result(registry):
    """Run a registered detector that calls ``fd.detect``, and that holds a lock and so can't be pickled."""
    lock = threading.Lock()

    def run_nested_detect(graph, params, context):
        with lock:
            return fd.detect(graph.to("networkx")).labels

    registry.register(make_plugin(detectors=[fd.Implementation(Wrapper, run_nested_detect)]))
    return registry.detect(BRIDGED_TRIANGLE_EDGES, "wrapper")


def test_nested_call_uses_running_registry(wrapper_result):
    assert wrapper_result.communities == TRIANGLE_COMMUNITIES


def test_pickled_result_omits_unpicklable_plugin(wrapper_result):
    unpickled = pickle.loads(pickle.dumps(wrapper_result))
    assert unpickled.communities == TRIANGLE_COMMUNITIES
    assert unpickled.registry.config.threads == 1
    assert "wrapper" not in unpickled.registry.algorithms("detector")


def test_result_of_registry_rejects_string_path(registry):
    with pytest.raises(fd.InputError, match="opens only a pathlib"):
        registry.detect(BRIDGED_TRIANGLE_EDGES).summary("partition.csv")


@pytest.mark.parametrize("command_line", ["compare big.csv big.csv", "track big.csv big.csv", "score karate big.csv"])
def test_cli_enforces_memory_limit_of_config_file(command, tmp_path, command_line):
    (tmp_path / "big.csv").write_text("node,community\n" + "".join(f"{node},0\n" for node in range(50_000)))
    (tmp_path / "fiedler.toml").write_text('[limits]\nmemory = "1MB"')
    assert "over the memory limit" in command(*command_line.split())[2]
