"""Clustering the rows of a numeric table through their k-nearest-neighbor graph."""

import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_mutual_info_score
from sklearn.neighbors import NearestNeighbors

import fiedler as fd
from tests.benchmarks.harness import Case, Peer, make_python_runner, register_benchmark

_NEIGHBOR_COUNT = 15
_RECALL_SAMPLE_SIZE = 500  # Rows.
_PYNNDESCENT_SCRIPT = """
import igraph, numpy, pandas, pynndescent
table = pandas.read_csv("rows.csv", index_col="id")
nearest = pynndescent.NNDescent(table.to_numpy("float32"), n_neighbors=16).neighbor_graph[0][:, 1:]
graph = igraph.Graph(len(table), numpy.c_[numpy.repeat(range(len(table)), 15), nearest.ravel()]).simplify()
pandas.DataFrame({"node": table.index, "community": graph.community_leiden("modularity").membership}).to_csv("out.csv")
"""


def _generate_mixture(n_rows, separation=1.0):
    """Return ``n_rows`` points from twenty overlapping Gaussians in 40 dimensions, and their labels.

    ``separation`` is the standard deviation of the centers.
    """
    rng = np.random.default_rng(0)
    labels = rng.integers(20, size=n_rows)
    centers = separation * rng.standard_normal((20, 40))
    return centers[labels] + rng.standard_normal((n_rows, 40)), labels


@register_benchmark("segments.whole_process")
def benchmark_knn_command():
    """Time a complete process, from a CSV file of 150,000 rows and 40 columns to labels. Quality is the AMI."""
    import pynndescent  # noqa: F401  # Its ImportError skips the benchmark.

    points, labels = _generate_mixture(150_000)
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        pd.DataFrame(points.round(4)).add_prefix("x").rename_axis("id").to_csv(directory / "rows.csv")

        def compute_ami(_):
            return adjusted_mutual_info_score(labels, pd.read_csv(directory / "out.csv").community)

        arguments = ["-m", "fiedler", "detect", "rows.csv", "--knn", _NEIGHBOR_COUNT, "-o", "out.csv"]
        environment = os.environ | {"NUMBA_CACHE_DIR": str(directory / "kernels")}
        run_cold = make_python_runner(*arguments, cwd=directory, env=environment)
        yield Case("empty caches", run_cold, compute_quality=compute_ami, goal="15 s", single_run=True)

        run_fiedler = make_python_runner(*arguments, cwd=directory)
        run_peer = make_python_runner("-c", _PYNNDESCENT_SCRIPT, cwd=directory)

        def warm_up():
            run_fiedler()
            run_peer()

        peers = {"pynndescent and igraph": Peer(run_peer, 2.5, compute_ami)}
        yield Case("warm", run_fiedler, peers, compute_ami, single_run=True, prepare=warm_up)


def _compute_recall(points, graph):
    """Return the fraction of exact nearest neighbors that are adjacent in ``graph``, for a sample of ``points``."""
    sample = np.arange(0, len(points), len(points) // _RECALL_SAMPLE_SIZE)
    model = NearestNeighbors(n_neighbors=_NEIGHBOR_COUNT + 1).fit(points)
    exact_neighbors = model.kneighbors(points[sample], return_distance=False)[:, 1:]  # Column 0 is the point itself.
    return (graph.adjacency[np.repeat(sample, _NEIGHBOR_COUNT), exact_neighbors.ravel()] != 0).mean()


def _run_scikit_learn(points):
    return NearestNeighbors(n_neighbors=_NEIGHBOR_COUNT).fit(points).kneighbors()


@register_benchmark("segments.neighbors")
def benchmark_knn_graph():
    """Time the search for 15 nearest neighbors in 40 dimensions. Quality is the recall."""
    for n_rows, separation in ((2000, 1), (20_000, 1), (150_000, 1), (50_000, 0)):
        points, _ = _generate_mixture(n_rows, separation)
        name = f"{n_rows:,} rows"
        if not separation:
            name += " without groups"
        yield Case(
            name,
            partial(fd.knn_graph, points),
            {"scikit-learn": Peer(partial(_run_scikit_learn, points), 2, timeout_factor=2)},
            partial(_compute_recall, points),
            single_run=n_rows > 20_000,
        )
