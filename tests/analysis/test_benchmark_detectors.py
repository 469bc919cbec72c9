"""Benchmarks of detectors on graphs with known communities, from Python and the CLI."""

import json
from concurrent.futures import ThreadPoolExecutor
from typing import ClassVar

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.stats import sem
from sklearn.metrics import adjusted_mutual_info_score

import fiedler as fd
from fiedler_plugins.detectors import Leiden
from fiedler_plugins.generators import LFR
from tests.support import make_plugin

KARATE = fd.sample("karate")
KARATE_DATASET = {"karate": (KARATE, "club")}
SMALL_SERIES = {"series": {"model": "lfr", "n": 400, "mu": [0.2, 0.6]}}


class FailsOnOddSeed(fd.Detector):
    name = "fails_on_odd_seed"


class FromSignal(fd.Detector):
    name = "from_signal"
    inputs: ClassVar = {"value": "signal"}


def run_failing_detector(graph, params, context):
    if context.seed % 2:
        raise ValueError("odd seed")
    return graph.components


@pytest.fixture
def registry():
    registry = fd.Registry()
    implementations = [
        fd.Implementation(FailsOnOddSeed, run_failing_detector),
        fd.Implementation(FromSignal, lambda graph, params, context: context.data["value"].astype(int)),
    ]
    registry.register(make_plugin(detectors=implementations))
    return registry


def test_benchmark_matches_sklearn_mean_and_standard_error():
    row = fd.benchmark_detectors("louvain", SMALL_SERIES, seed_count=3).rows[1]
    graphs = [fd.generate("lfr", n=400, mu=0.6, seed=seed) for seed in range(3)]
    scores = [
        adjusted_mutual_info_score(graph.node_data["community"], fd.detect(graph, "louvain", seed=seed).labels)
        for seed, graph in enumerate(graphs)
    ]
    assert (row.dataset, row.parameter, row.value, row.metric, row.runs) == ("series", "mu", 0.6, "ami", 3)
    assert (row.quality, row.standard_error) == pytest.approx((np.mean(scores), sem(scores)))


def test_benchmark_defaults_to_lfr_and_planted_overlap():
    frame = fd.benchmark_detectors("leiden", seed_count=1).to_frame()
    assert frame.group_by("dataset", "metric").len().sort("dataset").rows() == [
        ("lfr", "ami", 7),
        ("overlap", "overlapping_nmi", 5),
    ]


def test_benchmark_scores_every_method_by_overlapping_nmi_if_one_overlaps():
    rows = fd.benchmark_detectors(["leiden", "clique_percolation"], KARATE_DATASET, seed_count=1).rows
    partition = fd.detect(KARATE)
    as_cover = fd.Cover(KARATE, [np.flatnonzero(partition.labels == label) for label in partition.ids])
    assert [row.metric for row in rows] == ["overlapping_nmi"] * 2
    assert rows[0].quality == pytest.approx(fd.compare(as_cover, "club").nmi)


def test_benchmark_keeps_successful_runs_of_failing_detector(registry):
    (row,) = fd.benchmark_detectors("fails_on_odd_seed", KARATE_DATASET, registry=registry).rows
    assert (row.runs, row.quality) == (3, pytest.approx(0))
    assert "odd seed" in row.error


def test_benchmark_has_row_for_detector_that_always_fails(registry):
    failed_row, other_row = fd.benchmark_detectors(["from_signal", "leiden"], KARATE_DATASET, registry=registry).rows
    assert (failed_row.runs, failed_row.quality, other_row.runs) == (0, None, 5)
    assert "needs value=" in failed_row.error


def test_benchmark_passes_data_inputs_to_detectors_that_declare_them(registry):
    value = dict(zip(KARATE.nodes, (KARATE.node_data["club"] == "Mr. Hi") * 1.0, strict=True))
    datasets = {"karate": (KARATE, "club", {"value": value})}
    result = fd.benchmark_detectors(["from_signal", "leiden"], datasets, registry=registry)
    assert (result.rows[0].quality, result.failures) == (1, [])


def test_benchmark_labels_parameter_models():
    result = fd.benchmark_detectors([Leiden(resolution=0.01), "leiden"], KARATE_DATASET, seed_count=1)
    assert result.to_frame().select("method", "communities").rows() == [("leiden(resolution=0.01)", 1), ("leiden", 4)]


def test_benchmark_accepts_generator_and_generated_graph():
    datasets = {"model": LFR(n=400, mu=0.6), "graph": fd.generate("lfr", n=400, mu=0.6, seed=7)}
    model_row, graph_row = fd.benchmark_detectors("leiden", datasets, seed_count=1, seed=7).rows
    assert model_row.quality == graph_row.quality


def test_benchmark_does_not_vary_parameter_that_takes_sequence():
    datasets = {"blocks": {"model": "block_model", "sizes": [30, 30], "p_in": 0.5, "p_out": [0.01, 0.02]}}
    rows = fd.benchmark_detectors("leiden", datasets, seed_count=1).rows
    assert [(row.parameter, row.quality) for row in rows] == [("p_out", 1), ("p_out", 1)]


def test_benchmark_on_executor_matches_local_run():
    with ThreadPoolExecutor(2) as executor:
        remote = fd.benchmark_detectors("louvain", SMALL_SERIES, seed_count=2, executor=executor)
    local = fd.benchmark_detectors("louvain", SMALL_SERIES, seed_count=2)
    assert remote.to_frame().drop("seconds").equals(local.to_frame().drop("seconds"))


@pytest.mark.parametrize(
    ("methods", "datasets", "message"),
    [
        ("liden", None, "leiden"),
        ([], None, "at least one method"),
        ("leiden", {}, "at least one dataset"),
        ("leiden", "karate", "unknown dataset"),
        ("leiden", [(KARATE, "club")], "should be a dict"),
        ("leiden", {"g": KARATE}, "no node attribute 'community'"),
        ("leiden", {"g": (KARATE, {"x": 0})}, "none of the graph's nodes"),
        ("leiden", {"g": {"n": 100}}, "name of a generator"),
        ("leiden", {"g": {"model": "lfr", "n": [400, 500], "mu": [0.1, 0.2]}}, "can vary one parameter"),
        ("leiden", {"g": {"model": "lfr", "n": 400, "mu": [0.1, 2]}}, "mu"),
    ],
)
def test_benchmark_rejects_invalid_argument(methods, datasets, message):
    with pytest.raises(fd.InputError, match=message):
        fd.benchmark_detectors(methods, datasets)


def test_plot_benchmark_draws_quality_against_parameter():
    result = fd.benchmark_detectors("louvain", KARATE_DATASET | SMALL_SERIES, seed_count=2)
    (container,) = fd.plot.benchmark(result, "series", ax=Figure().subplots()).containers
    assert container.lines[0].get_xydata().tolist() == [[row.value, row.quality] for row in result.rows[1:]]


def test_plot_benchmark_marks_failed_detector(registry):
    result = fd.benchmark_detectors(["from_signal", "leiden"], KARATE_DATASET, registry=registry)
    ax = fd.plot.benchmark(result, ax=Figure().subplots())
    assert ax.get_legend_handles_labels()[1] == ["from_signal (failed)", "leiden"]


def test_benchmark_command_matches_python(command):
    arguments = [
        "-m",
        "louvain,leiden(resolution=0.5,connected=false)",
        "--graph",
        "karate",
        "club",
        "--dataset",
        "lfr",
    ]
    _, stdout, _ = command("benchmark", *arguments, "--grid", "n=400", "--grid", "mu=0.2,0.6", "--json")
    expected = fd.benchmark_detectors(
        ["louvain", Leiden(resolution=0.5, connected=False)], SMALL_SERIES | KARATE_DATASET
    )
    assert [row["quality"] for row in json.loads(stdout)["rows"]] == pytest.approx(expected.to_dict()["quality"])


def test_benchmark_command_writes_panel_for_each_series(command, tmp_path):
    assert command("benchmark", "-m", "leiden", "--seed-count", 1, "--plot", "accuracy.svg")[0] == 0
    assert (tmp_path / "accuracy.svg").read_text().count('id="axes_') == 2


def test_benchmark_command_does_not_overwrite_truth(command):
    fd.write(fd.detect(KARATE), "truth.csv")
    _, _, stderr = command("benchmark", "-m", "leiden", "--graph", "karate", "truth.csv", "-o", "truth.csv")
    assert "is an input or output of this command already" in stderr
