import sys

import pytest

import fiedler as fd
from tests.support import BRIDGED_TRIANGLE_EDGES, TRIANGLE_COMMUNITIES, run_python

VALID_PLUGIN = """
import fiedler as fd

class OneCommunity(fd.Detector):
    name = "one_community"

@fd.hookimpl
def fiedler_detectors():
    return [fd.Implementation(OneCommunity, lambda graph, params, context: [0] * graph.n_nodes)]
"""
BROKEN_PLUGINS = {
    "import not_a_module": "ModuleNotFoundError: No module named 'not_a_module'",
    "raise SystemExit(3)": "SystemExit: 3",
    "def (": "SyntaxError",
    VALID_PLUGIN + "@fd.hookimpl\ndef fiedler_formats():\n    raise RuntimeError('oops')": "RuntimeError: oops",
    VALID_PLUGIN.replace("fiedler_detectors", "fiedler_detector"): "did you mean 'fiedler_detectors'",
    VALID_PLUGIN.replace("fiedler_detectors", "fiedler_embedders"): "is a detector",
    VALID_PLUGIN.replace("@fd.hookimpl", ""): "implements no hook",
    VALID_PLUGIN.replace('"one_community"', '"leiden"'): "defines 'leiden' already",
    VALID_PLUGIN.replace(
        "[fd.Implementation(OneCommunity,", "[(OneCommunity,"
    ): "should return a list of fd.Implementation",
    VALID_PLUGIN + "fiedler_contract = 99": "contract version 99",
}


@pytest.fixture
def install_plugin(tmp_path, monkeypatch):
    """Yield a function that writes a one-module plugin distribution, as an installer would."""

    def write_distribution(name, source):
        (tmp_path / f"{name}.py").write_text(source)
        metadata_directory = tmp_path / f"{name}-2.0.dist-info"
        metadata_directory.mkdir()
        (metadata_directory / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}-dist\nVersion: 2.0\n")
        (metadata_directory / "entry_points.txt").write_text(f"[fiedler]\n{name} = {name}\n")
        monkeypatch.syspath_prepend(tmp_path)

    yield write_distribution
    for name in ("a_broken", "good"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize(("source", "reason"), BROKEN_PLUGINS.items(), ids=list(BROKEN_PLUGINS.values()))
def test_registry_isolates_broken_plugin(install_plugin, source, reason):
    install_plugin("a_broken", source)
    install_plugin("good", VALID_PLUGIN)
    registry = fd.Registry()
    (failure,) = registry.failures
    assert (failure.name, failure.plugin.distribution) == ("a_broken", "a_broken-dist")
    assert reason in failure.reason
    assert registry.detect(BRIDGED_TRIANGLE_EDGES).communities == TRIANGLE_COMMUNITIES
    provenance = registry.detect(BRIDGED_TRIANGLE_EDGES, "one_community").provenance
    assert (provenance.plugin, provenance.version) == ("good", "2.0")


def test_registry_does_not_import_disabled_plugin(install_plugin):
    install_plugin("a_broken", "raise RuntimeError")
    registry = fd.Registry(fd.Config(disabled_plugins=["a_broken", "leiden"]))
    assert registry.failures == ()
    with pytest.raises(fd.InputError, match="disabled_plugins"):
        registry.detect(BRIDGED_TRIANGLE_EDGES)


def test_plugins_imports_no_heavy_module():
    module_names = run_python("""
        import sys, fiedler, fiedler.cli, fiedler.kit
        assert len(fiedler.Registry().plugins()["algorithms"]) > 10
        print(*{name.partition(".")[0] for name in sys.modules})
    """)
    heavy_modules = {
        "numba",
        "igraph",
        "networkx",
        "polars",
        "sklearn",
        "matplotlib",
        "torch",
        "scipy",
        "pyarrow",
        "pandas",
    }
    assert heavy_modules.isdisjoint(module_names.split())
