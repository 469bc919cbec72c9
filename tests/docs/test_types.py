from typing import get_args

import pytest

import fiedler as fd
from fiedler.registry.parameters import CoverMethod, PartitionMethod
from tests.support import ROOT

RESULT_TYPES = dict.fromkeys(get_args(PartitionMethod), fd.Partition) | dict.fromkeys(get_args(CoverMethod), fd.Cover)
USER_SCRIPT = """
from typing import assert_type

import fiedler as fd

g = fd.sample("karate")
partition = assert_type(fd.detect(g), fd.Partition)
assert_type(fd.detect("edges.csv", "spectral", k=2, weight=None), fd.Partition)
assert_type(fd.detect(g, method="ego_splitting", seed=1), fd.Cover)
assert_type(fd.detect(g.layers("date"), coupling=1), fd.LayeredPartition)
assert_type(fd.update(fd.subdivide(partition, 10), g), fd.Subdivision)
print(partition.labels, fd.detect(g, "a plugin's").labels, fd.Registry().detect(g).labels, fd.sweep(g).best.labels)
print(fd.update(partition, g).labels, fd.track(partition, partition).changes(), fd.read_partition("found.csv").labels)
fd.plot.network(partition).set_title("Karate")
partition.lables  # type: ignore[attr-defined]
"""


def test_mypy_accepts_user_script(saved, monkeypatch):
    monkeypatch.chdir(ROOT)
    mypy_api = pytest.importorskip("mypy.api")
    stdout, _, status = mypy_api.run([str(saved(USER_SCRIPT, "analysis.py"))])
    assert status == 0, stdout


def test_method_literals_list_every_builtin_detector():
    rows = fd.Registry().plugins()["algorithms"]
    detector_names = {row["name"] for row in rows if row["kind"] == "detector" and row["distribution"] == "fiedler"}
    assert detector_names == set(RESULT_TYPES)


def test_detect_returns_annotated_result_type():
    graph = fd.sample("three_cliques")
    required_inputs = {"local": {"around": 1}, "attributed": {"features": {node: node % 2 for node in graph.nodes}}}
    for method, expected_type in RESULT_TYPES.items():
        params = required_inputs.get(method, {})
        assert type(fd.detect(graph, method, **params)) is expected_type, method
