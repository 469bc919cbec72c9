import os
import threading

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors

import fiedler as fd
from fiedler.measures import neighbors
from tests.support import get_graph_signature, make_gaussian_clusters, run_python, to_edge_dict

EXCLUDED = -9  # A similarity below that of any pair of vectors.


def compute_expected_edges(rows, k, metric="euclidean"):
    distances = cdist(rows, rows, metric)
    np.fill_diagonal(distances, np.inf)
    nearest = distances.argsort(axis=1)[:, :k]
    return {frozenset((node, int(neighbor))) for node, row in enumerate(nearest) for neighbor in row}


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(
    "convert", [np.array, np.asfortranarray, sparse.csr_matrix, sparse.coo_array, np.ndarray.tolist]
)
@pytest.mark.parametrize("width", [3, 300])
def test_knn_graph_is_exact_on_small_input(metric, convert, width):
    rows = np.random.default_rng(0).standard_normal((150, width))
    assert set(to_edge_dict(fd.knn_graph(convert(rows), 4, metric))) == compute_expected_edges(rows, 4, metric)


def test_knn_graph_weights_follow_documented_formula():
    rows = np.array([[0.0], [1], [3], [7]])
    assert to_edge_dict(fd.knn_graph(rows, 1)) == {
        frozenset([0, 1]): 0.8,
        frozenset([1, 2]): 0.5,
        frozenset([2, 3]): 0.2,
    }


def test_knn_graph_does_not_modify_input():
    rows = np.array([[0.0], [1], [3], [7]])
    fd.knn_graph(rows, 1)
    assert rows.ravel().tolist() == [0, 1, 3, 7]
    assert rows.flags.writeable


@pytest.mark.parametrize(("scale", "shift"), [(1e-200, 0), (1e200, 0), (1, 1e9)])
def test_knn_graph_is_invariant_to_scale_and_shift(scale, shift):
    rows = np.random.default_rng(1).standard_normal((2500, 3))
    assert to_edge_dict(fd.knn_graph(rows * scale + shift, 3)) == pytest.approx(
        to_edge_dict(fd.knn_graph(rows, 3)), rel=1e-4
    )


def test_knn_graph_standardizes_each_column():
    rows = np.random.default_rng(2).standard_normal((80, 3)) * [1e-9, 1, 1e9] + [0, 50, 0]
    padded = np.column_stack([rows, np.full(80, 0.1)])
    assert set(to_edge_dict(fd.knn_graph(padded, 3, standardize=True))) == compute_expected_edges(
        rows / rows.std(axis=0), 3
    )


def test_knn_graph_links_duplicate_rows_and_outliers():
    rows = np.vstack([np.repeat(np.eye(4), 60, axis=0), [[1e12, 0, 0, 0]]])
    graph = fd.knn_graph(rows, 5)
    assert graph.csr.lengths().min() >= 5
    assert not graph.loops.any()
    assert fd.compare(fd.detect(graph), dict(enumerate(np.arange(240) // 60))).ari == 1


def test_knn_graph_assigns_unit_weights_if_all_rows_are_equal():
    assert set(fd.knn_graph(np.ones((9, 2)), 3).csr.weights) == {1}


def test_knn_graph_is_complete_if_k_exceeds_row_count():
    assert [fd.knn_graph(np.eye(5)[:n]).n_edges for n in range(5)] == [0, 0, 1, 3, 6]


def test_knn_graph_leaves_zero_rows_isolated_under_cosine():
    graph = fd.knn_graph([[1, 0], [0, 0], [1, 1]], metric="cosine")
    assert set(to_edge_dict(graph)) == {frozenset([0, 2])}
    assert "1 row of zeros" in graph.notes[0]


@pytest.mark.parametrize(
    ("rows", "kwargs", "message"),
    [
        ([[0, 1], [np.nan, 2]], {"nodes": ["a", "b"]}, "node 'b' has a missing"),
        ([[0, 1], [2]], {}, "all of one length"),
        ([["a", "b"]], {}, "real numbers"),
        (np.eye(3), {"nodes": ["a", "b"]}, "an id for each of the 3 rows"),
        (np.eye(3), {"k": 0}, "k"),
        (np.eye(3), {"metric": "cosin"}, "cosine"),
        (np.eye(3), {"columns": ["a"]}, "columns of a table"),
        (7, {}, "should be an array"),
    ],
)
def test_knn_graph_rejects_invalid_input(rows, kwargs, message):
    with pytest.raises(fd.InputError, match=message):
        fd.knn_graph(rows, **kwargs)


def test_knn_graph_keeps_ids_and_attributes_of_embedding():
    embedding = fd.embed(fd.sample("les_miserables").with_node_data({"rank": range(77)}), "node2vec", dim=4)
    graph = fd.knn_graph(embedding, 3)
    assert get_graph_signature(graph) == get_graph_signature(
        fd.knn_graph(embedding.vectors, 3, nodes=list(embedding.nodes))
    )
    assert graph.node_data["rank"].tolist() == list(range(77))


@pytest.fixture
def force_approximate_search(monkeypatch):
    monkeypatch.setattr(neighbors, "_MAX_BRUTE_FORCE_PAIRS", 0)


@pytest.mark.parametrize("dataset", ["clouds", "plane", "for a valid test", "far apart", "few values", "copies"])
def test_approximate_search_reaches_recall_for_any_thread_count(dataset, force_approximate_search):
    rng = np.random.default_rng(3)
    rows = {
        "clouds": make_gaussian_clusters(12, 500, 20)[0],
        "plane": rng.random((6000, 2)),
        "for a valid test": rng.standard_normal((6000, 30)),
        "far apart": make_gaussian_clusters(12, 500, center_norm=1e5)[0],
        "few values": rng.integers(3, size=(6000, 3)).astype(float),
        "copies": make_gaussian_clusters(12, 500, 20)[0][rng.integers(6000, size=6000) // rng.choice([1, 300], 6000)],
    }[dataset]
    queries, nearest, _ = neighbors.find_nearest_rows(rows, np.arange(6000), 10, 0)
    kth_distances = NearestNeighbors(n_neighbors=10, algorithm="kd_tree").fit(rows).kneighbors()[0][:, -1]
    assert len(set(zip(queries, nearest, strict=True))) == 60_000
    assert (np.linalg.norm(rows[queries] - rows[nearest], axis=1) <= kth_distances[queries] + 1e-9).mean() >= 0.95
    serial, parallel = (fd.knn_graph(rows, 10, registry=fd.Registry(fd.Config(threads=n))) for n in (1, 3))
    assert all(map(np.array_equal, serial.csr, parallel.csr))


@pytest.mark.skipif(not neighbors.can_load_faiss(), reason="needs faiss")
def test_knn_graph_reports_progress_and_supports_cancellation(force_approximate_search, capfd):
    import faiss

    rows = make_gaussian_clusters(12, 500)[0]
    reports = []
    cancel = threading.Event()
    thread_count = faiss.omp_get_max_threads()
    with fd.control(progress=reports.append):
        assert "recall" in fd.knn_graph(rows).notes[0]
    assert reports[-1] == ("finding neighbours", 6000, 6000)
    with (
        fd.control(progress=lambda report: report.done and cancel.set(), cancel=cancel),
        pytest.raises(fd.CancelledError),
    ):
        fd.knn_graph(rows)
    assert faiss.omp_get_max_threads() == thread_count
    assert capfd.readouterr() == ("", "")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
def test_knn_graph_works_after_fork():
    code = """
        import multiprocessing, numpy as np, fiedler as fd
        fd.measures.neighbors._MAX_BRUTE_FORCE_PAIRS = 0
        def count_edges(_):
            return fd.knn_graph(np.random.default_rng(0).random((6000, 8))).n_edges
        expected = count_edges(0)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.map(count_edges, [0]) == [expected])
    """
    assert run_python(code, timeout=120) == "True"


@pytest.mark.parametrize("unlinked", [False, True])
def test_nearest_matches_brute_force(unlinked):
    graph = fd.sample("les_miserables")
    vectors = np.random.default_rng(4).standard_normal((77, 6))
    vectors[5] = 0
    with np.errstate(invalid="ignore"):
        similarities = np.nan_to_num(1 - cdist(vectors, vectors, "cosine"), nan=EXCLUDED)
    similarities[np.eye(77, dtype=bool) | (unlinked & (graph.adjacency.toarray() > 0))] = EXCLUDED
    queries = [graph.nodes.index("Valjean"), 70, 6, 3]
    expected = []
    for query in queries:
        ranked = (-similarities[query]).argsort()[:50]
        expected += [(query, neighbor) for neighbor in ranked if similarities[query, neighbor] > EXCLUDED]
    table = fd.Embedding(graph, vectors).nearest([*graph.nodes[np.array(queries)], "Valjean"], 50, unlinked)
    assert table.select("node", "neighbor").rows() == [tuple(graph.nodes[np.array(pair)]) for pair in expected]
    assert table["similarity"].to_list() == pytest.approx([similarities[pair] for pair in expected])


@pytest.fixture
def tuple_id_embedding():
    return fd.Embedding(fd.as_graph([((0, 1), (0, 2)), ((0, 2), (0, 3))]), [[1, 0], [1, 1], [0, 1]])


def test_nearest_accepts_single_tuple_id(tuple_id_embedding):
    assert tuple_id_embedding.nearest((0, 1), library="pandas").neighbor.tolist() == [(0, 2), (0, 3)]


def test_nearest_defaults_to_all_nodes(tuple_id_embedding):
    assert len(tuple_id_embedding.nearest()) == 6


def test_nearest_is_empty_without_queries_or_candidates(tuple_id_embedding):
    assert len(tuple_id_embedding.nearest([])) == 0
    assert len(tuple_id_embedding.nearest((0, 2), unlinked=True)) == 0


def test_nearest_rejects_unknown_id(tuple_id_embedding):
    with pytest.raises(fd.InputError, match="'nobody'"):
        tuple_id_embedding.nearest("nobody")


def test_nearest_excludes_linked_nodes_with_hub_and_duplicate_vectors(force_approximate_search):
    rng = np.random.default_rng(5)
    graph = fd.Graph.from_edges([*[0] * 2500, 1], [*range(1, 2501), 2], nodes=range(3000))
    vectors = rng.standard_normal((40, 7))[rng.integers(40, size=3000)]
    similarities = 1 - cdist(vectors, vectors, "cosine")
    similarities[np.eye(3000, dtype=bool) | (graph.adjacency.toarray() > 0)] = EXCLUDED
    table = fd.Embedding(graph, vectors).nearest(k=90, unlinked=True)
    assert len(table.unique(["node", "neighbor"])) == 3000 * 90
    np.testing.assert_allclose(
        similarities[table["node"], table["neighbor"]].reshape(3000, 90), -np.sort(-similarities)[:, :90]
    )


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array])
def test_find_nearest_rows_sorts_thousands_of_neighbors(convert):
    rows = np.random.default_rng(6).standard_normal((2600, 4))
    nearest = neighbors.find_nearest_rows(convert(rows), np.array([7]), 2200, 0).neighbors
    assert nearest.tolist() == cdist(rows[[7]], rows)[0].argsort()[1:2201].tolist()


@pytest.mark.parametrize(("sentinel", "sentinel_count"), [(999_999_999, 250), (999_999_999, 400), (1e18, 400)])
@pytest.mark.parametrize("width", [4, 300])
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_knn_graph_stays_exact_with_huge_sentinel_values(sentinel, sentinel_count, width, convert):
    rows = np.random.default_rng(0).standard_normal((600, width))
    rows[:sentinel_count, 0] = sentinel
    nearest = cdist(rows, rows).argsort(axis=1)[:, 1:6]
    expected = {frozenset((row, neighbor)) for row in range(600) for neighbor in nearest[row].tolist()}
    assert to_edge_dict(fd.knn_graph(convert(rows), k=5)).keys() == expected


@pytest.mark.parametrize(
    "setup",
    [
        pytest.param("sys.modules['faiss'] = None", id="faiss is absent"),
        pytest.param(
            "neighbors.sys = SimpleNamespace(platform='darwin'); neighbors.find_spec = lambda name: name",
            id="macOS with PyTorch",
        ),
    ],
)
def test_find_nearest_rows_uses_brute_force_if_faiss_is_unusable(setup):
    code = f"""
        import sys
        from types import SimpleNamespace
        import numpy as np
        from scipy.spatial import KDTree
        from fiedler.measures import neighbors

        neighbors._MAX_BRUTE_FORCE_PAIRS = 0
        {setup}
        rows = np.random.default_rng(0).random((3000, 8))
        nearest = neighbors.find_nearest_rows(rows, np.arange(3000), 1, 0).neighbors
        recall = np.mean(nearest == KDTree(rows).query(rows, 2)[1][:, 1])
        print(recall > 0.999, sys.modules.get("faiss") is None)
    """
    assert run_python(code) == "True True"
