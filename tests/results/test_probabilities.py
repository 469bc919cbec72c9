import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fiedler as fd
from tests.support import make_edgeless_graph, make_plugin

PROBABILITIES = np.array([[0.6, 0.1, 0.3], [0.2, 0.1, 0.7], [0.0, 0.2, 0.8]])


class SoftDetector(fd.Detector):
    name = "soft"


def run_soft_detector(graph=(("a", "b"), ("b", "c")), **output):
    registry = fd.Registry()
    registry.register(make_plugin(detectors=[fd.Implementation(SoftDetector, lambda *_: fd.Detected(**output))]))
    return registry.detect(graph, "soft")


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array, sparse.coo_matrix, np.ndarray.tolist])
@pytest.mark.parametrize("labels", [None, [0, 2, 2]])
def test_detect_orders_probability_columns_by_community_size(convert, labels):
    partition = run_soft_detector(probabilities=convert(PROBABILITIES), labels=labels)
    assert partition.labels.tolist() == [1, 0, 0]
    assert np.array_equal(sparse.csr_array(partition.probabilities).toarray(), PROBABILITIES[:, [2, 0, 1]])
    frame = partition.to_frame()
    assert frame.columns == ["node", "community", "probability", "p_0", "p_1", "p_unused_0"]
    assert frame.row(0) == ("a", 1, 0.6, 0.3, 0.6, 0.1)


def test_write_names_probability_columns_by_tracked_ids(tmp_path):
    tracked = fd.track({"a": "x", "b": "y", "c": "y"}, run_soft_detector(probabilities=PROBABILITIES))
    fd.write(tracked, tmp_path / "soft.csv")
    table = pd.read_csv(tmp_path / "soft.csv")
    assert (table.p_x.tolist(), table.p_y.tolist()) == (PROBABILITIES[:, 0].tolist(), PROBABILITIES[:, 2].tolist())
    assert fd.read_partition(tmp_path / "soft.csv").to_dict() == tracked.to_dict()
    fd.write(tracked, tmp_path / "soft.graphml")
    assert fd.read(tmp_path / "soft.graphml").node_data["probability"].tolist() == [0.6, 0.7, 0.8]


def test_to_frame_encodes_wide_sparse_probabilities_as_text():
    probabilities = sparse.eye_array(500) * 0.75 + sparse.eye_array(500, k=1) * 0.25
    assert run_soft_detector(make_edgeless_graph(500), probabilities=probabilities).to_frame().row(7) == (
        7,
        7,
        0.75,
        "7:0.75 8:0.25",
    )


@pytest.mark.parametrize("extension", ["csv", "tsv", "parquet", "json", "xlsx", "graphml", "gexf", "gml"])
@pytest.mark.parametrize("ids", [None, {"a": "north east", "b": 7, "c": 7}], ids=["fresh", "tracked"])
def test_read_partition_round_trips_probabilities(tmp_path, extension, ids):
    graph = fd.as_graph([("a", "b"), ("b", "c")]).with_node_data({"p_value": [0.5, 3, 0.1]})
    partition = run_soft_detector(graph, probabilities=PROBABILITIES)
    if ids is not None and extension != "gml":
        partition = fd.track(ids, partition)
    path = tmp_path / f"soft.{extension}"
    fd.write(partition, path, carry=True)
    for reloaded in (fd.read_partition(path), fd.read_partition(path, graph=graph)):
        assert reloaded.to_frame().columns == partition.to_frame().columns
        assert np.array_equal(reloaded.probabilities, partition.probabilities)


@pytest.mark.parametrize("extension", ["csv", "parquet", "graphml"])
def test_read_partition_round_trips_wide_sparse_probabilities(tmp_path, extension):
    probabilities = sparse.eye_array(500) * 0.75 + sparse.eye_array(500, k=1) * 1e-7
    path = tmp_path / f"soft.{extension}"
    fd.write(run_soft_detector(make_edgeless_graph(500), probabilities=probabilities), path)
    assert (fd.read_partition(path).probabilities != probabilities).nnz == 0


def test_read_partition_aligns_probabilities_of_sorted_or_filtered_rows():
    frame = run_soft_detector(probabilities=PROBABILITIES).to_frame()
    assert np.array_equal(fd.read_partition(frame.reverse()).probabilities, PROBABILITIES[:, [2, 0, 1]])
    assert np.array_equal(fd.read_partition(frame[:1]).probabilities, PROBABILITIES[:1, [0, 2, 1]])


@pytest.mark.parametrize(
    "text",
    [
        "NODE,COMMUNITY,PROBABILITY,P_EAST,P_7\na,east,0.9,0.9,0.1\nb,7,0.75,0.25,0.75",
        "Node,Community,Probability,P east,P 7\na,east,0.9,0.9,0.1\nb,7,0.75,0.25,0.75",
        "NODE,COMMUNITY,PROBABILITY,PROBABILITIES\na,east,0.9,east:0.9 7:0.1\nb,7,0.75,east:0.25 7:0.75",
    ],
)
def test_read_partition_accepts_probability_headers_with_changed_spelling(saved, text):
    partition = fd.read_partition(saved(text))
    columns = [partition.ids.tolist().index(label) for label in partition.labels.tolist()]
    assert sparse.csr_array(partition.probabilities)[:, columns].toarray().tolist() == [[0.9, 0.1], [0.25, 0.75]]


def test_read_partition_drops_invalid_probabilities_with_note(tmp_path):
    path = tmp_path / "soft.csv"
    path.write_text("node,community,probability,p_0,p_1\na,0,0.9,0.9,0.1\nb,1,,,\n")
    partition = fd.read_partition(path)
    assert (partition.to_dict(), partition.probabilities) == ({"a": 0, "b": 1}, None)
    assert partition.notes == ("probabilities left out: the probabilities should be finite, from 0 to 1",)


@pytest.mark.parametrize("labels", [("west", "east"), (1, 0)])
def test_read_partition_drops_probabilities_after_relabeling(labels):
    columns = {"probability": [0.9, 0.8], "p_0": [0.9, 0.2], "p_1": [0.1, 0.8]}
    partition = fd.read_partition(pd.DataFrame({"node": ["a", "b"], "community": labels, **columns}))
    assert partition.probabilities is None
    assert "as after a change of labels" in partition.notes[0]


@pytest.mark.parametrize("extension", ["graphml", "csv"])
@pytest.mark.parametrize("new_probabilities", [None, [[0.3, 0.7], [0.6, 0.4], [0.9, 0.1]]], ids=["hard", "soft"])
def test_write_renames_probability_attributes_of_previous_result(tmp_path, extension, new_probabilities):
    previous = run_soft_detector(probabilities=PROBABILITIES)
    first_path = tmp_path / "first.graphml"
    fd.write(previous, first_path)
    graph = fd.read(first_path)
    partition = (
        fd.detect(graph)
        if new_probabilities is None
        else run_soft_detector(graph, probabilities=np.array(new_probabilities))
    )
    second_path = tmp_path / f"second.{extension}"
    fd.write(partition, second_path, carry=True)
    reloaded = fd.read_partition(second_path)
    assert np.array_equal(reloaded.probabilities, partition.probabilities)
    assert not reloaded.notes
    columns = fd.read(second_path).node_data if extension == "graphml" else pd.read_csv(second_path)
    assert np.array_equal(columns["p_1_input"], previous.probabilities[:, 1])


def test_read_partition_matches_probability_columns_renamed_by_gml(tmp_path):
    partition = fd.track({"a": "New York", "b": -1, "c": -1}, run_soft_detector(probabilities=PROBABILITIES))
    path = tmp_path / "soft.gml"
    with pytest.warns(UserWarning, match="is written as"):
        fd.write(partition, path)
    assert np.array_equal(fd.read_partition(path).probabilities, partition.probabilities)


def test_read_partition_rejects_npz_archive(tmp_path):
    path = tmp_path / "soft.npz"
    fd.write(run_soft_detector(probabilities=PROBABILITIES), path)
    with pytest.raises(fd.InputError, match="can be written but not read"):
        fd.read_partition(path)


def test_read_partition_ignores_lone_probability_column():
    frame = pd.DataFrame({"node": ["a", "b", "b"], "community": [0, 1, 1], "probability": [0.9, 0.4, 0.4]})
    partition = fd.read_partition(frame)
    assert (partition.probabilities, partition.notes) == (None, ())


def test_detect_returns_no_probabilities_for_hard_partition():
    assert fd.detect(fd.sample("karate")).probabilities is None


@pytest.mark.parametrize(
    "output",
    [
        {"probabilities": PROBABILITIES[:2]},
        {"probabilities": PROBABILITIES * np.nan},
        {"probabilities": PROBABILITIES * 2},
        {"probabilities": PROBABILITIES, "labels": [0, 1, 3]},
        {"probabilities": PROBABILITIES, "groups": [[0, 1]]},
    ],
)
def test_detect_raises_plugin_error_for_malformed_probabilities(output):
    with pytest.raises(fd.PluginError, match="probabilities"):
        run_soft_detector(**output)


def test_detect_rejects_groups_with_merges():
    with pytest.raises(fd.PluginError, match="can't be combined with merges"):
        run_soft_detector(groups=[[0, 1]], merges=[(0, 1)])
