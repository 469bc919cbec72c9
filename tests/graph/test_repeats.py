"""How the weights of repeated rows combine."""

import numpy as np
import pandas as pd
import pytest

import fiedler as fd
from tests.support import to_ordered_edge_dict

PAIRS = [(2 * index, 2 * index + 1, index + 1.5) for index in range(20)]
NEARLY_MIRRORED = [*PAIRS, *((target, source, weight) for source, target, weight in PAIRS), (0, 2, 7.0)]


def make_rows(row_count=200, node_count=8):
    rng = np.random.default_rng(0)
    sources, targets = rng.integers(node_count, size=(2, row_count))
    weights = rng.integers(1, 1000, row_count)
    return pd.DataFrame({"source": sources, "target": targets, "weight": weights, "week": weights % 2})


def aggregate_with_pandas(rows, repeats, directed):
    endpoints = rows[["source", "target"]].to_numpy()
    keys = endpoints if directed else np.sort(endpoints)
    return rows.groupby([keys[:, 0], keys[:, 1]])["weight"].agg(repeats).to_dict()


@pytest.mark.parametrize("repeats", ["sum", "max", "min", "mean"])
@pytest.mark.parametrize("directed", [False, True])
class TestReducers:
    def test_as_graph_weights_match_pandas(self, repeats, directed):
        graph = fd.as_graph(make_rows(), repeats=repeats, directed=directed)
        assert to_ordered_edge_dict(graph) == pytest.approx(aggregate_with_pandas(make_rows(), repeats, directed))

    def test_filter_edges_and_layers_apply_reducer(self, repeats, directed):
        graph = fd.as_graph(make_rows(), repeats=repeats, directed=directed)
        expected = pytest.approx(aggregate_with_pandas(make_rows().query("week == 1"), repeats, directed))
        assert to_ordered_edge_dict(graph.filter_edges("week=1")) == expected
        assert to_ordered_edge_dict(graph.layers("week")[1]) == expected

    def test_save_round_trips_reduced_weights(self, repeats, directed, tmp_path):
        graph = fd.as_graph(make_rows(), repeats=repeats, directed=directed)
        fd.Registry().save(graph, tmp_path / "edges.csv")
        assert to_ordered_edge_dict(fd.read(tmp_path / "edges.csv")) == pytest.approx(to_ordered_edge_dict(graph))


def test_as_graph_rejects_reducer_without_weights():
    with pytest.raises(fd.InputError, match="combines weights, but these edges have none"):
        fd.as_graph([(0, 1)], repeats="max")


def test_as_graph_rejects_nearly_mirrored_list():
    with pytest.raises(fd.InputError, match=r'repeats="max".*repeats="sum"'):
        fd.as_graph(NEARLY_MIRRORED)


@pytest.mark.parametrize(("repeats", "factor"), [("max", 1), ("sum", 2)])
def test_as_graph_accepts_nearly_mirrored_list_with_repeats_option(repeats, factor):
    expected = {(source, target): factor * weight for source, target, weight in PAIRS} | {(0, 2): 7}
    assert to_ordered_edge_dict(fd.as_graph(NEARLY_MIRRORED, repeats=repeats)) == expected


def test_as_graph_detects_large_nearly_mirrored_list_from_sample():
    rows = make_rows(100_000, 50_000).drop(columns="week")
    mirrored_rows = rows.rename(columns={"source": "target", "target": "source"})[1:]
    with pytest.raises(fd.InputError, match='repeats="max"'):
        fd.as_graph(pd.concat([rows, mirrored_rows]))


def test_weighted_by_rejects_a_nearly_mirrored_column():
    graph = fd.as_graph(pd.DataFrame(NEARLY_MIRRORED, columns=["source", "target", "score"]), weight=None)
    with pytest.raises(fd.InputError, match='repeats="max"'):
        graph.weighted_by("score")


def test_write_round_trips_summed_nearly_mirrored_rows(tmp_path):
    rows = pd.DataFrame(NEARLY_MIRRORED, columns=["source", "target", "weight"]).assign(memo="x")
    graph = fd.as_graph(rows, repeats="sum")
    fd.write(graph, tmp_path / "edges.csv")
    assert to_ordered_edge_dict(fd.read(tmp_path / "edges.csv")) == to_ordered_edge_dict(graph)
