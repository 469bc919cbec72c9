import io
import json

import numpy as np
import pandas as pd
import pytest

import fiedler as fd
from tests.support import make_gaussian_clusters

KNN_ARGUMENTS = ("rows.csv", "--knn", 10, "--standardize")


@pytest.fixture
def customer_file(tmp_path):
    rows, groups = make_gaussian_clusters(3, 30, 3)
    frame = pd.DataFrame(rows * [1, 1e4, 1], columns=list("abc")).assign(group=np.array(list("xyz"))[groups])
    frame.rename(index="c{}".format).rename_axis("customer").to_csv(tmp_path / "rows.csv")


def test_detect_builds_knn_graph_from_feature_rows(command, customer_file):
    status, stdout, stderr = command("detect", *KNN_ARGUMENTS, "--carry", "group", "--significance", 19)
    assert (status, len(pd.read_csv(io.StringIO(stdout)).groupby(["community", "group"]))) == (0, 3)
    assert "one mode in each column" in stderr


def test_sweep_builds_knn_graph_from_feature_rows(command, customer_file, tmp_path):
    _, stdout, _ = command(
        "sweep", *KNN_ARGUMENTS, "--grid", "resolution=0.5,9", "--score", "stability", "--plot", "sweep.svg"
    )
    assert "most stable runs is leiden, resolution=0.5" in stdout
    assert "communities" in (tmp_path / "sweep.svg").read_text()


def test_convert_passes_knn_flags(command, customer_file):
    command("convert", "rows.csv", "links.csv", "--knn", 3, "--metric", "cosine", "--columns", "a, c", "--unweighted")
    expected = fd.knn_graph("rows.csv", 3, "cosine", columns=["a", "c"])
    assert fd.read("links.csv").summary == expected.unweighted().summary


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--standardize"], "add --knn"),
        (["--knn", 3, "--directed"], "directed"),
        (["--knn", 3, "--id", "a", "--no-id"], "pass only one"),
    ],
)
def test_detect_rejects_incompatible_knn_flags(command, customer_file, flags, message):
    status, _, stderr = command("detect", "rows.csv", *flags)
    assert status == 1
    assert message in stderr


def test_nearest_matches_python_api_from_graph_or_vector_file(command):
    expected = fd.embed(fd.sample("karate"), dim=4).nearest([33, 5], 3, unlinked=True, library="pandas")
    command("embed", "karate", "--dim", 4, "-o", "vectors.csv")
    for flags in (["--dim", 4], ["--vectors", "vectors.csv"]):
        stdout = command("nearest", "karate", "--ids", "33,5", "-k", 3, "--unlinked", *flags)[1]
        pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(stdout)), expected)


def test_link_prediction_matches_python_api(command):
    expected = fd.link_prediction(fd.sample("karate"), "gnn", 0.2, dim=4, seed=3)
    flags = ("link-prediction", "karate", "-m", "gnn", "--holdout", 0.2, "--dim", 4, "--seed", 3)
    assert json.loads(command(*flags, "--json")[1]) == expected.to_dict()
    assert command(*flags)[1].strip() == expected.verdict
