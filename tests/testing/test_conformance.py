import random
from typing import ClassVar

import numpy as np
import pytest

import fiedler as fd
from fiedler.contract.kinds import KINDS
from fiedler.testing import assert_conforms, checks
from tests.support import make_plugin


@pytest.mark.parametrize("check", checks("fiedler"), ids=str)
def test_checks_pass_for_built_in_algorithms(check):
    check()


class FaultyDetector(fd.Detector):
    name = "faulty"
    inputs: ClassVar = {"features": "features"}


def modify_features(graph, params, context):
    if "features" in context.data:
        context.data["features"].base[0, 0] = 7
    return [0] * graph.n_nodes


def label_by_parity(graph, *_):
    return np.arange(graph.n_nodes) % 2


DETECTOR_FAULTS = {
    "returns a complete result": (lambda graph, *_: label_by_parity(graph)[1:], ()),
    "is deterministic for a seed: one seed": (
        lambda graph, *_: np.random.default_rng().integers(3, size=graph.n_nodes),
        (),
    ),
    "is deterministic for a seed: .*threads": (
        lambda graph, params, context: np.arange(graph.n_nodes) % context.threads,
        (),
    ),
    "preserves global random state": (lambda graph, *_: random.seed(0) or label_by_parity(graph), ()),
    "does not modify its inputs": (modify_features, ()),
    "accepts empty graphs": (lambda graph, *_: label_by_parity(graph) * (1 // graph.n_edges), ()),
    "accepts disconnected graphs": (
        lambda graph, *_: label_by_parity(graph) if not graph.n_edges else fd.fiedler_vector(graph) > 0,
        (),
    ),
    "supports weights": (label_by_parity, ["weighted"]),
    "supports direction": (lambda graph, *_: fd.detect(graph.undirected()).labels, ["directed"]),
    "supports signed weights": (lambda graph, *_: fd.detect(graph.unweighted()).labels, ["signed"]),
}


@pytest.mark.parametrize("rule", DETECTOR_FAULTS)
def test_assert_conforms_reports_detector_fault(rule):
    function, supports = DETECTOR_FAULTS[rule]
    registry = fd.Registry()
    registry.register(make_plugin(detectors=[fd.Implementation(FaultyDetector, function, supports=supports)]))
    with pytest.raises(AssertionError, match=f"faulty on native {rule}") as raised:
        assert_conforms("faulty", registry=registry)
    assert "\n" not in str(raised.value) or rule == "returns a complete result"


class FaultyScore(fd.Score):
    name = "faulty"


class FaultyCentrality(fd.Centrality):
    name = "faulty"


class UnknownScoreDetector(fd.Detector):
    name = "faulty"
    optimises = "no_such_score"


class FaultyNullModel(fd.Generator):
    name = "faulty"
    inputs: ClassVar = {"graph": "graph"}


@pytest.mark.parametrize(
    ("rule", "algorithm", "function", "supports"),
    [
        ("is invariant to node order", FaultyCentrality, lambda graph, *_: np.sort(graph.strengths[0]), ()),
        ("is invariant to node order", FaultyScore, lambda graph, labels, *_: (labels[1:] == labels[:-1]).sum(), ()),
        ("is invariant to community ids", FaultyScore, lambda graph, labels, *_: (labels == 0).sum(), ()),
        ("supports direction", FaultyCentrality, lambda graph, *_: graph.undirected().strengths[0], ["directed"]),
        (
            "accepts empty graphs",
            FaultyCentrality,
            lambda graph, *_: np.bincount(graph.edges().sources, minlength=24),
            (),
        ),
        ("declares a known score", UnknownScoreDetector, label_by_parity, ()),
        (
            "preserves the node count",
            FaultyNullModel,
            lambda _, context: context.data["graph"].take([0, 1]).to("scipy"),
            (),
        ),
    ],
)
def test_assert_conforms_reports_kind_specific_fault(rule, algorithm, function, supports):
    registry = fd.Registry()
    registry.register(
        make_plugin(**{KINDS[algorithm.kind].plural: [fd.Implementation(algorithm, function, supports=supports)]})
    )
    with pytest.raises(AssertionError, match=f"faulty on native {rule}"):
        assert_conforms("faulty", registry=registry)


def test_plugins_check_command_runs_every_check(command):
    exit_code, stdout, _ = command("plugins", "--check", "leiden")
    assert exit_code == 0
    assert stdout.count(" ok\n") == len(fd.testing.checks("leiden"))
    assert "FAILED" not in stdout


def test_plugins_check_command_suggests_close_name(command):
    _, _, stderr = command("plugins", "--check", "lieden")
    assert "did you mean 'leiden'" in stderr


@pytest.mark.parametrize("kind", KINDS)
def test_model_json_schema_describes_every_parameter(kind):
    for model in fd.Registry().algorithms(kind).values():
        schema = model.model_json_schema()
        assert set(schema["properties"]) == set(model.model_fields)
        assert schema["additionalProperties"] is False
        assert all(field["description"] for field in schema["properties"].values())
