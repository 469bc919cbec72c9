"""AnnData, PyTorch Geometric, and matrices with ids."""

import json
import warnings
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import silhouette_score

import fiedler as fd
from fiedler.runtime.arrays import to_object_array
from tests.support import get_graph_signature, make_bridged_triangles, make_planted_partition, run_python

CELL_IDS = list("fedcba")


def import_or_skip(name):
    with warnings.catch_warnings(action="ignore"):
        return pytest.importorskip(name)


def get_node_data_lists(graph):
    return {name: column.tolist() for name, column in graph.node_data.items()}


@pytest.mark.parametrize(
    "ids", [CELL_IDS, tuple(CELL_IDS), np.array(CELL_IDS), pd.Index(CELL_IDS), pd.Series(CELL_IDS)]
)
def test_as_graph_labels_matrix_rows_with_ids(ids):
    graph = fd.as_graph(make_bridged_triangles().to("scipy"), nodes=ids)
    assert list(graph.nodes) == CELL_IDS
    assert fd.detect(graph).communities == [set("fed"), set("cba")]


@pytest.mark.parametrize(
    ("source", "ids", "message"),
    [(np.eye(2), "aab", "distinct"), (np.eye(2), "abc", "2 rows"), ([(0, 1)], "ab", "matrix")],
)
def test_as_graph_rejects_invalid_ids(source, ids, message):
    with pytest.raises(fd.InputError, match=message):
        fd.as_graph(source, nodes=list(ids))


@pytest.fixture
def cells():
    obs = pd.DataFrame({"kind": pd.Categorical([*"xxxyy", None]), "genes": range(6)}, index=CELL_IDS)
    cells = import_or_skip("anndata").AnnData(obs=obs)
    cells.obsp["connectivities"] = cells.obsp["distances"] = make_bridged_triangles(0.5).to("scipy").astype(np.float32)
    return cells


def test_from_anndata_requires_connectivities(cells):
    cells.obsp.clear()
    with pytest.raises(fd.InputError, match="run scanpy"):
        fd.detect(cells)


def test_anndata_round_trip_preserves_graph_and_obs(cells):
    cells.obs["leiden"] = pd.Categorical(fd.detect(cells).labels)
    graph = fd.as_graph(cells)
    assert get_node_data_lists(graph) == {
        "kind": [*"xxxyy", None],
        "genes": list(range(6)),
        "leiden": [0, 0, 0, 1, 1, 1],
    }
    assert (
        get_graph_signature(graph)
        == get_graph_signature(make_bridged_triangles(0.5), CELL_IDS.__getitem__)
        == get_graph_signature(fd.as_graph(graph.to("anndata")))
    )


def test_from_anndata_drops_weights_on_request(cells):
    assert not fd.as_graph(cells, weight=None).weighted


def test_significance_of_anndata_requires_explicit_null_model(cells):
    with pytest.raises(fd.UnsupportedError, match="any neighbour graph scores above its rewirings"):
        fd.significance(cells)
    assert fd.significance(cells, null="rewiring", runs=2).null_model == "rewiring"


def test_from_anndata_rejects_distances_as_weight(cells):
    with pytest.raises(fd.InputError, match="a weight is a strength"):
        fd.as_graph(cells, weight="distances")


@pytest.fixture
def data():
    torch = import_or_skip("torch")
    geometric = import_or_skip("torch_geometric")
    edge_index = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])
    node_attributes = {
        "x": torch.arange(12.0).view(4, 3),
        "y": torch.tensor([1, 0, 1, 2]),
        "train_mask": torch.arange(4) < 2,
    }
    return geometric.data.Data(edge_index=edge_index, edge_weight=torch.tensor([2.0, 2, 5, 5]), **node_attributes)


def test_pyg_round_trip_preserves_tensors(data):
    graph = fd.as_graph(data)
    assert get_graph_signature(graph) == ({0, 1, 2, 3}, False, {frozenset([0, 1]): 2, frozenset([1, 2]): 5})
    restored = graph.to("pyg")
    assert restored.validate()
    for key in data.keys():  # noqa: SIM118
        assert restored[key].dtype == data[key].dtype
        assert restored[key].equal(data[key])


def test_embed_reads_pyg_features_by_name(data):
    by_name = fd.embed(data, features="x", dim=2)
    by_array = fd.embed(data, features=data.x.numpy(), dim=2)
    assert np.array_equal(by_name.vectors, by_array.vectors)


def test_from_pyg_is_directed_for_asymmetric_edge_index(data):
    data.edge_index[1, 0] = 3
    assert fd.as_graph(data).directed


def test_pyg_round_trip_preserves_ids_strings_and_self_loops(data):
    for graph in (fd.sample("les_miserables"), fd.sample("karate"), fd.as_graph([(7, 7, 2), (7, 9, 1)], directed=True)):
        restored = fd.as_graph(graph.to("pyg"))
        assert get_graph_signature(restored) == get_graph_signature(graph)
        assert get_node_data_lists(restored) == get_node_data_lists(graph)


@pytest.mark.parametrize("name", ["graph.json", "graph.graphml", "partition.csv", "partition.parquet"])
def test_write_keeps_vector_attributes_untruncated(data, tmp_path, name):
    graph = fd.as_graph(data)
    partition = fd.detect(graph)
    with warnings.catch_warnings(action="ignore", category=fd.LossWarning):
        if "graph" in name:
            fd.write(graph, tmp_path / name)
        else:
            fd.write(partition, tmp_path / name, carry=True)
    text = str(pd.read_parquet(tmp_path / name).x[3]) if "parquet" in name else (tmp_path / name).read_text()
    assert "11." in text
    assert "x" not in partition.profile()["attribute"].to_list()


def test_knn_graph_accepts_tensor_that_requires_grad(data):
    assert get_graph_signature(fd.knn_graph(data.x.clone().requires_grad_(), 1)) == get_graph_signature(
        fd.knn_graph(data.x.numpy(), 1)
    )


def test_from_pyg_rejects_hetero_data(data):
    with pytest.raises(fd.InputError, match="to_homogeneous"):
        fd.as_graph(data.to_heterogeneous())


def make_path_data(**attributes):
    """Return the path 0-1-2 and an isolated node: four nodes, and four entries."""
    edge_index = import_or_skip("torch").tensor([[0, 1, 1, 2], [1, 0, 2, 1]])
    return import_or_skip("torch_geometric").data.Data(edge_index=edge_index, num_nodes=4, **attributes)


WEIGHTED_PATH = ({0, 1, 2, 3}, False, {frozenset([0, 1]): 2, frozenset([1, 2]): 5})


@pytest.mark.parametrize(("key", "options"), [("weight", {}), ("amount", {"weight": "amount"})])
def test_from_pyg_finds_weight_when_node_count_equals_entry_count(key, options):
    graph = fd.as_graph(make_path_data(**{key: import_or_skip("torch").tensor([2.0, 2, 5, 5])}), **options)
    assert get_graph_signature(graph) == WEIGHTED_PATH
    assert not graph.node_data


def test_from_pyg_rejects_weight_that_could_be_node_attribute():
    data = make_path_data(weight=import_or_skip("torch").tensor([60.0, 70, 80, 90]))
    with pytest.raises(fd.InputError, match="could belong to the nodes or to the edges"):
        fd.as_graph(data)
    assert fd.as_graph(data, weight=None).node_data["weight"].tolist() == [60, 70, 80, 90]


def test_pyg_round_trip_keeps_node_attribute_called_weight():
    import_or_skip("torch_geometric")
    cycle = fd.as_graph([(0, 1), (1, 2), (2, 0)], directed=True).with_node_data({"weight": [60, 70, 80]})
    restored = fd.as_graph(cycle.to("pyg"))
    assert restored.node_data["weight"].tolist() == [60, 70, 80]
    assert restored.adjacency.sum() == 3


@pytest.mark.parametrize("dtype", [np.int64, np.float64])
def test_to_pyg_keeps_large_values_distinct(dtype):
    import_or_skip("torch_geometric")
    seconds = (1_700_000_000 + np.arange(6)).astype(dtype)
    data = make_bridged_triangles().with_node_data({"created": seconds}).to("pyg")
    assert data.created.tolist() == seconds.tolist()


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_from_pyg_widens_half_precision(dtype):
    torch = import_or_skip("torch")
    values = torch.tensor([2, 2, 5, 5], dtype=getattr(torch, dtype))
    graph = fd.as_graph(make_path_data(edge_weight=values, x=values[:, None]))
    assert get_graph_signature(graph) == WEIGHTED_PATH
    assert graph.node_data["x"].tolist() == [2, 2, 5, 5]
    assert set(get_graph_signature(fd.knn_graph(values[:, None], 1))[2]) == {frozenset([0, 1]), frozenset([2, 3])}


@pytest.mark.filterwarnings("ignore:Sparse:UserWarning")
def test_from_pyg_reads_transposed_adjacency(data):
    data.edge_index[1, 0] = 3
    expected = fd.as_graph(data)
    sparse_data = import_or_skip("torch_geometric").transforms.ToSparseTensor()(data)
    graph = fd.as_graph(sparse_data)
    assert get_graph_signature(graph) == get_graph_signature(expected)
    assert list(graph.node_data) == list(expected.node_data)
    assert sparse_data.edge_index is None


def test_to_anndata_can_be_written_with_missing_values(tmp_path):
    anndata = import_or_skip("anndata")
    columns = {
        "kind": ["x", None, "y", "y", "x", "x"],
        "age": [30, None, 41, 2**60 + 1, 5, 6],
        "active": [True, None, False, True, True, True],
        "score": [0.5, None, 1, 2, 3, 4],
        "empty": [None] * 6,
    }
    as_text = {"mixed": [1, "a", None, 2, 3, 4], "day": np.array(["2026-01-02"] * 5 + ["NaT"], "datetime64[D]")}
    vectors = to_object_array(list(np.eye(6)))
    make_bridged_triangles().with_node_data(columns | as_text | {"x": vectors}).to("anndata").write_h5ad(
        tmp_path / "cells.h5ad"
    )
    cells = anndata.read_h5ad(tmp_path / "cells.h5ad")
    node_data = fd.as_graph(cells).node_data
    assert {name: node_data[name].tolist() for name in columns} == columns
    assert node_data["mixed"].tolist() == ["1", "a", None, "2", "3", "4"]
    assert node_data["day"].tolist() == ["2026-01-02"] * 5 + [None]
    assert np.array_equal(cells.obsm["x"], np.eye(6))


@pytest.mark.skipif(find_spec("scanpy") is None, reason="needs scanpy")
def test_to_anndata_is_accepted_by_scanpy_umap(tmp_path, monkeypatch):
    graph, labels = make_planted_partition(2, 40, internal_degree=10, noise_degree=1)
    graph.to("anndata").write_h5ad(tmp_path / "cells.h5ad")
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")  # Compiling UMAP takes minutes.
    code = f"""
        import warnings
        warnings.simplefilter("ignore")
        import scanpy
        cells = scanpy.read_h5ad({str(tmp_path / "cells.h5ad")!r})
        scanpy.tl.umap(cells, maxiter=30, random_state=0)
        print(cells.obsm["X_umap"].tolist())
    """
    coordinates = json.loads(run_python(code).splitlines()[-1])
    assert silhouette_score(coordinates, labels) > 0.5
