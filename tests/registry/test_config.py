import pytest

import fiedler as fd
from tests.support import BRIDGED_TRIANGLE_EDGES, make_random_graph


@pytest.fixture(autouse=True)
def _use_empty_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def layered_config(saved, monkeypatch):
    """Load a configuration whose settings come from a file, environment variables and arguments."""
    saved("seed = 1\nthreads = 1\nbackends = ['networkx']\n[detectors.spectral]\nk = 3\nmax_k = 9\n", "fiedler.toml")
    monkeypatch.setenv("FIEDLER_THREADS", "2")
    monkeypatch.setenv("FIEDLER_SEED", "2")
    monkeypatch.setenv("FIEDLER_DETECTORS__SPECTRAL__K", "4")
    return fd.Config.load(seed=3)


def test_config_load_prefers_arguments_then_environment_then_file(layered_config):
    assert layered_config.backends == ("networkx",)
    assert layered_config.threads == 2
    assert layered_config.seed == 3


def test_config_load_merges_algorithm_tables_by_key(layered_config):
    params = fd.Registry(layered_config).detect(BRIDGED_TRIANGLE_EDGES, "spectral").provenance.params
    assert params["k"] == 4
    assert params["max_k"] == 9


def test_config_origin_names_source_of_each_setting(layered_config):
    assert layered_config.origin("threads") == "FIEDLER_THREADS"
    assert layered_config.origin("seed") == "the arguments"
    assert layered_config.origin("limits.memory") == "the default"
    assert layered_config.origin("backends").endswith("fiedler.toml")


@pytest.mark.parametrize("text", ["igraph,networkx", "igraph, networkx", '["igraph", "networkx"]'])
def test_config_load_parses_list_variable(text, monkeypatch):
    monkeypatch.setenv("FIEDLER_BACKENDS", text)
    assert fd.Config.load().backends == ("igraph", "networkx")


def test_config_load_finds_pyproject_in_parent_directory(saved, tmp_path, monkeypatch):
    saved("\ufeff[tool.fiedler]\r\nseed = 5\r\n", "pyproject.toml")
    (tmp_path / "subdirectory").mkdir()
    monkeypatch.chdir(tmp_path / "subdirectory")
    assert fd.Config.load().seed == 5


def test_default_registry_reads_environment_but_not_working_directory(saved, monkeypatch):
    file = saved("backends = ['igraph']", "fiedler.toml")
    assert fd.detect(BRIDGED_TRIANGLE_EDGES).provenance.backend == "native"
    monkeypatch.setenv("FIEDLER_CONFIG", str(file))
    assert fd.detect(BRIDGED_TRIANGLE_EDGES).provenance.backend == "igraph"


def test_config_constructor_ignores_environment_and_files(saved, monkeypatch):
    saved("seed = 5", "fiedler.toml")
    monkeypatch.setenv("FIEDLER_SEED", "6")
    assert fd.Config().seed == 0


@pytest.fixture
def configured_registry():
    return fd.Registry(fd.Config(seed=4, detectors={"leiden": {"resolution": 2, "backend": "igraph"}}))


def test_detect_uses_configured_defaults(configured_registry):
    provenance = configured_registry.detect(BRIDGED_TRIANGLE_EDGES).provenance
    assert provenance.params["resolution"] == 2
    assert provenance.backend == "igraph"
    assert provenance.seed == 4


def test_detect_keywords_override_configured_defaults(configured_registry):
    provenance = configured_registry.detect(BRIDGED_TRIANGLE_EDGES, resolution=3, backend="native").provenance
    assert provenance.params["resolution"] == 3
    assert provenance.backend == "native"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("thread = 2", "unknown setting 'thread'; did you mean 'threads'"),
        ("threads = 0", "threads=0 should be at least 1"),
        ("[limits]\nmemroy = 1", "limits.memroy.*did you mean 'limits.memory'"),
        ("backends = ['igrahp']", "backends: unknown backend 'igrahp'; did you mean 'igraph'"),
        ("[detectors.lieden]\nresolution = 2", "detectors.lieden: .*did you mean 'leiden'"),
        ("[detectors.leiden]\nresolutoin = 2", "detectors.leiden.resolutoin: .*did you mean 'resolution'"),
        ("[detectors.leiden]\nresolution = -2", "detectors.leiden.resolution: -2 should be"),
        ("[generators.kronecker]\nbackend = 'nativ'", "generators.kronecker.backend: .*did you mean 'native'"),
        ("seed = ", ".*Invalid value"),
    ],
)
def test_config_error_names_file_and_key(saved, text, message):
    saved(text, "fiedler.toml")
    with pytest.raises(fd.ConfigError, match=r"fiedler\.toml: .*" + message):
        fd.Registry(fd.Config.load()).detect(BRIDGED_TRIANGLE_EDGES)


@pytest.mark.parametrize(
    ("name", "value"), [("FIEDLER_THREADS", "many"), ("FIEDLER_BACKEND", "igraph"), ("FIEDLER_BACKENDS", "igrahp")]
)
def test_config_error_names_environment_variable(name, value, monkeypatch):
    monkeypatch.setenv(name, value)
    with pytest.raises(fd.ConfigError, match=name):
        fd.detect(BRIDGED_TRIANGLE_EDGES)


def test_spectrum_enforces_configured_memory_limit(monkeypatch):
    graph = make_random_graph(0, 5000, 20_000)
    monkeypatch.setenv("FIEDLER_LIMITS__MEMORY", "1MB")
    with pytest.raises(fd.LimitError, match=r"over the memory limit of 1\.0 MB"):
        fd.spectrum(graph, 20)
