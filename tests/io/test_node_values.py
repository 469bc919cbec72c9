"""Every argument with per-node values accepts every supported input type."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure

import fiedler as fd

IDS = list("fedcba")
SIDES = [0, 0, 0, 1, 1, 1]
GRAPH = fd.Graph.from_edges(list("fefcbcd"), list("eddbaac"), nodes=IDS, node_data={"side": SIDES})
SIDE_BY_ID = dict(sorted(zip(IDS, SIDES, strict=True)))
PARTITION = fd.Partition(GRAPH, SIDES)


def write_partition(directory, extension):
    path = directory / f"sides.{extension}"
    fd.write(PARTITION, path)
    return path


INPUT_FACTORIES = {
    "attribute": lambda _: "side",
    "dict": lambda _: SIDE_BY_ID,
    "series": lambda _: pd.Series(SIDE_BY_ID),
    "pandas": lambda _: pd.DataFrame({"id": list(SIDE_BY_ID), "side": list(SIDE_BY_ID.values())}),
    "polars": lambda _: pl.DataFrame({"id": list(SIDE_BY_ID), "side": list(SIDE_BY_ID.values())}),
    "result": lambda _: PARTITION,
    "csv by name": lambda directory: str(write_partition(directory, "csv")),
    "parquet": lambda directory: write_partition(directory, "parquet"),
    "array": lambda _: np.array(SIDES),
    "list": lambda _: SIDES,
}


def count_plotted_colors(values):
    ax = fd.plot.embedding(fd.embed(GRAPH, dim=2), values, ax=Figure().subplots())
    return len(np.unique(ax.collections[0].get_facecolors(), axis=0))


CALLS = {
    "modularity": (lambda values: fd.modularity(GRAPH, values), 5 / 14),
    "score": (lambda values: fd.score(GRAPH, values, "coverage"), 6 / 7),
    "initial": (lambda values: fd.detect(GRAPH, initial=values).modularity, 5 / 14),
    "significance": (lambda values: fd.significance(GRAPH, values, runs=2).modularity, 5 / 14),
    "compare": (lambda values: fd.compare(PARTITION, values).ari, 1),
    "compare, first": (lambda values: fd.compare(values, PARTITION).ari, 1),
    "track": (lambda values: fd.track(values, PARTITION).community_of("a"), 1),
    "truth": (lambda values: fd.sweep(GRAPH, truth=values).to_dict()["ami"][0], 1),
    "anomalies": (lambda values: fd.anomalies(GRAPH, values).to_dict()["c"], 1),
    "summary": (lambda values: PARTITION.summary(values)["mean_signal"].to_list(), [0, 1]),
    "features": (lambda values: len(np.unique(fd.embed(GRAPH, features=values).vectors.round(5), axis=0)), 4),
    "labels": (
        lambda values: fd.Registry().trusting().match_node_values(GRAPH, values, "labels", "y").values.tolist(),
        SIDES,
    ),
    "network": (lambda values: fd.plot.network(GRAPH, values, ax=Figure().subplots()).get_title("left")[:2], "2 "),
    "color": (count_plotted_colors, 2),
}


@pytest.mark.parametrize("call_name", CALLS)
@pytest.mark.parametrize("input_type", INPUT_FACTORIES)
def test_node_argument_accepts_every_input_type(call_name, input_type, tmp_path):
    call, expected = CALLS[call_name]
    assert call(INPUT_FACTORIES[input_type](tmp_path)) == pytest.approx(expected)


@pytest.mark.parametrize("call_name", CALLS)
def test_node_argument_suggests_attribute_for_misspelling(call_name):
    call, _ = CALLS[call_name]
    with pytest.raises(fd.InputError, match=r"did you mean 'side'.*no such file"):
        call("sied")


@pytest.mark.parametrize("call_name", ["modularity", "compare", "truth", "network", "labels"])
def test_community_argument_accepts_sets_and_graph_file(call_name, tmp_path):
    call, expected = CALLS[call_name]
    assert call([set("fed"), set("abc")]) == pytest.approx(expected)
    assert call(write_partition(tmp_path, "graphml")) == pytest.approx(expected)


def test_node_values_encodes_attributes_as_features():
    graph = GRAPH.with_node_data({"kind": list("xyxyxy")})
    expected = np.column_stack([SIDES, [1, 0] * 3, [0, 1] * 3])
    assert np.array_equal(fd.Registry().match_node_values(graph, ["side", "kind"], "features", "x"), expected)


def test_node_values_aligns_embedding_with_subgraph():
    embedding = fd.embed(GRAPH.reversed(), dim=2)
    features = fd.Registry().match_node_values(GRAPH.subgraph(list("abc")), embedding, "features", "x")
    assert np.array_equal(features, embedding.vectors[3:])


def test_node_values_accepts_centrality_as_signal():
    degrees = fd.centrality(GRAPH, "degree")
    assert fd.Registry().match_node_values(GRAPH, degrees, "signal", "x").tolist() == [2, 2, 3, 3, 2, 2]


def test_embed_rejects_attribute_as_both_features_and_labels():
    with pytest.raises(fd.InputError, match="the labels would be features"):
        fd.embed(GRAPH, features=["side"], labels="side")


@pytest.mark.parametrize("values", [set(range(6)), {node: [0] for node in IDS}, np.zeros((6, 2))])
def test_modularity_rejects_unordered_or_multivalued_labels(values):
    with pytest.raises(fd.InputError, match=r"should be a node attribute's name|not a row"):
        fd.modularity(GRAPH, values)


def test_community_file_id_column_is_detected_from_graph(saved):
    file = saved("side,who\n" + "".join(f"{side},{node}\n" for node, side in SIDE_BY_ID.items()) + "1,z\n")
    assert fd.sweep(GRAPH, truth=file).to_dict()["ami"] == [1]
    agreement = fd.compare(PARTITION, file)
    assert (agreement.ari, agreement.n_unmatched) == (1, 1)


def test_track_keeps_new_nodes_of_later_snapshot(saved):
    assert fd.track(PARTITION, saved("node,community\nx,0\ny,0\n")).to_dict() == {"x": 2, "y": 2}


def test_node_weights_accept_generator():
    graph = fd.Graph.from_edges([0, 1, 2], [1, 2, 3])
    weights = [0.5, 1.0, 1.5, 2.0]
    expected = fd.centrality(graph, "pagerank", around=weights).to_dict()
    assert fd.centrality(graph, "pagerank", around=iter(weights)).to_dict() == expected
