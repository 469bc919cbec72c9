"""Every analysis passes a detector's data inputs on to the detector."""

import pickle
from typing import ClassVar

import numpy as np
import pytest

import fiedler as fd
from fiedler.testing import assert_conforms
from tests.support import make_plugin

KARATE = fd.sample("karate").with_node_data({"parity": np.arange(34) % 2})
CLUB_MODULARITY = fd.modularity(KARATE, "club")
CLUB_SIZE = 17


class CopyDetector(fd.Detector):
    name = "copied"
    inputs: ClassVar = {"groups": "partition"}


def copy_groups(graph, params, context):
    return context.data["groups"]


class OverlapScore(fd.Score):
    name = "overlap"
    inputs: ClassVar = {"groups": "partition"}


def count_overlap(graph, labels, params, context):
    """Count the nodes that have both the label and the ``groups`` value of node 0."""
    groups = context.data["groups"]
    return ((labels == labels[0]) & (groups == groups[0])).sum()


@pytest.fixture
def registry():
    registry = fd.Registry()
    registry.register(make_plugin(detectors=[fd.Implementation(CopyDetector, copy_groups)]))
    return registry


def test_provenance_records_source_of_input(registry, tmp_path):
    partition = registry.detect(KARATE, "copied", groups="club")
    path = tmp_path / "clubs.json"
    fd.write(partition, path)
    assert partition.provenance.inputs == {"groups": "club"}
    assert '"inputs": {"groups": "club"}' in path.read_text()
    assert registry.detect(KARATE, "copied", groups=path).provenance.inputs == {"groups": "clubs.json"}
    assert registry.detect(KARATE, "copied", groups=partition).provenance.inputs == {"groups": "<Partition>"}


def test_detect_rejects_missing_input(registry):
    with pytest.raises(fd.ParameterError, match=r"^this algorithm needs groups= \(--groups\)"):
        registry.detect(KARATE, "copied")


@pytest.mark.parametrize(("attribute", "is_significant"), [("club", True), ("parity", False)])
def test_significance_passes_inputs_to_each_run(registry, attribute, is_significant):
    result = fd.significance(KARATE, registry.detect(KARATE, "copied", groups=attribute), runs=39)
    assert result.significant == is_significant
    assert abs(result.z) < 20
    assert abs(result.null_mean) < 0.1


def test_significance_aligns_unpickled_inputs_by_node_id(registry):
    partition = registry.detect(KARATE, "copied", groups="club")
    reordered_graph = fd.Graph.from_edges(*KARATE.edges()[:2], nodes=range(33, -1, -1))
    unpickled = pickle.loads(pickle.dumps(partition))
    result = fd.significance(reordered_graph, unpickled, runs=5, registry=registry)
    assert result.null == pytest.approx(fd.significance(KARATE, partition, runs=5).null)


def test_significance_rejects_null_model_without_graph_input():
    with pytest.raises(fd.UnsupportedError, match="use configuration"):
        fd.significance(KARATE, null="kronecker")


def test_consensus_passes_inputs(registry):
    consensus = fd.consensus(KARATE, "copied", groups="club", registry=registry)
    assert consensus.modularity == pytest.approx(CLUB_MODULARITY)


def test_sweep_passes_constant_input(registry):
    sweep = fd.sweep(KARATE, ["copied", "louvain"], groups=KARATE.node_data["club"], registry=registry)
    assert sweep.to_dict()["modularity"][0] == pytest.approx(CLUB_MODULARITY)


def test_sweep_varies_input_in_grid(registry):
    sweep = fd.sweep(KARATE, "copied", {"groups": ["parity", "club"]}, registry=registry)
    assert sweep.best_run.params == {"groups": "club"}


def test_report_passes_inputs(registry, tmp_path):
    fd.report(KARATE, tmp_path / "page.html", "copied", groups="club", runs=19, registry=registry)
    assert "and they stand out from chance" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_assert_conforms_accepts_detector_with_inputs(registry):
    assert_conforms("copied", registry=registry)


def test_score_receives_inputs_shared_with_detector(registry):
    registry.register(make_plugin(scores=[fd.Implementation(OverlapScore, count_overlap)]))
    partition = registry.detect(KARATE, "copied", groups="club")
    assert int(fd.score(KARATE, partition, "overlap")) == CLUB_SIZE
    assert set(fd.significance(KARATE, partition, score="overlap", runs=3).null.astype(int)) == {CLUB_SIZE}
    sweep = fd.sweep(KARATE, "copied", groups="club", score="overlap", registry=registry)
    assert int(sweep.to_dict()["overlap"][0]) == CLUB_SIZE


def test_sweep_command_has_input_flags(command):
    assert command("sweep", "karate", "--initial", "club")[0] == 0
    assert "did you mean 'club'" in command("sweep", "karate", "--initial", "clbu")[2]
