"""Arrays are validated once, at each public entry point, since the kernels do not check bounds."""

from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fiedler as fd
from fiedler import kit
from tests.support import (
    BRIDGED_TRIANGLE_EDGES,
    get_graph_signature,
    make_bridged_triangles,
    make_plugin,
    make_random_graph,
    to_edge_dict,
)

NAN = float("nan")
INVALID_BLOCKS = {
    "unequal lengths": ([0, 1, 2], [1]),
    "short weights": ([0, 1], [1, 2], [1.0]),
    "NaN weight": ([0, 1], [1, 2], [1.0, NAN]),
    "fractions": ([0.5], [1.5]),
    "too high": ([0], [3]),
    "negative": ([-1], [0]),
    "two axes": ([[0, 1]], [[1, 2]]),
}
INVALID_CSR_ARRAYS = {
    "index out of range": ([0, 1, 1, 1], [7], [1.0]),
    "negative index": ([0, 1, 1, 1], [-1], [1.0]),
    "index past 32 bits": ([0, 1, 1, 1], [2**32 + 1], [1.0]),
    "decreasing indptr": ([0, 2, 1, 2], [1, 2], [1.0, 1.0]),
    "indptr that returns to zero": ([0, 900, 0, 0], [], []),
    "indptr past the end": ([0, 1, 2, 900], [1, 2], [1.0, 1.0]),
    "short indptr": ([0, 1], [1], [1.0]),
    "short weights": ([0, 2, 2, 2], [1, 2], [1.0]),
}


class StubGenerator(fd.Generator):
    name = "stub"


def make_generator_call(make_output):
    """Return a function that runs a plugin generator whose output is ``make_output()``."""
    registry = fd.Registry()
    registry.register(
        make_plugin(generators=[fd.Implementation(StubGenerator, lambda *_: make_output())]), "test_plugin"
    )
    return lambda: registry.generate("stub")


def make_corrupt_matrix(matrix_type, indptr, indices, data):
    matrix = matrix_type((3, 3))
    matrix.indptr = np.array(indptr)
    matrix.indices = np.array(indices, np.int64)
    matrix.data = np.array(data)
    return matrix


@pytest.mark.parametrize("fault", INVALID_BLOCKS)
def test_from_blocks_reports_invalid_block_as_input_or_plugin_error(fault):
    def make_output():
        return fd.Graph.from_blocks(3, [kit.Edges(*map(np.array, INVALID_BLOCKS[fault]))])

    with pytest.raises(fd.InputError):
        make_output()
    with pytest.raises(fd.PluginError, match="'test_plugin'"):
        make_generator_call(make_output)()


def test_from_blocks_drops_zero_weights_and_fills_missing_weights():
    blocks = [kit.Edges(np.array([0, 1]), np.array([1, 2]), np.array([0, 5])), kit.Edges(np.array([0]), np.array([2]))]
    graph = fd.Graph.from_blocks(3, blocks, directed=True)
    assert (to_edge_dict(graph), graph.notes) == ({(1, 2): 5, (0, 2): 1}, ("1 edge of weight zero left out",))


@pytest.mark.parametrize("fault", INVALID_CSR_ARRAYS)
def test_graph_rejects_corrupt_csr(fault):
    arrays = INVALID_CSR_ARRAYS[fault]
    with pytest.raises(fd.InputError):
        fd.Graph(kit.CSR(*map(np.array, arrays)), range(3), directed=True)


@pytest.mark.parametrize("fault", INVALID_CSR_ARRAYS)
def test_entry_points_reject_corrupt_sparse_matrix(fault):
    arrays = INVALID_CSR_ARRAYS[fault]
    for matrix_type in (sparse.csr_array, sparse.csc_matrix):
        with pytest.raises(fd.InputError, match="damaged"):
            fd.as_graph(make_corrupt_matrix(matrix_type, *arrays))
        with pytest.raises(fd.InputError, match="damaged"):
            fd.embed([(0, 1), (1, 2)], features=make_corrupt_matrix(matrix_type, *arrays))
        with pytest.raises(fd.PluginError, match="damaged"):
            make_generator_call(lambda matrix_type=matrix_type: make_corrupt_matrix(matrix_type, *arrays))()


def test_as_graph_rejects_corrupt_coo_matrix():
    matrix = sparse.coo_array(np.eye(3))
    matrix.col[0] = 900
    with pytest.raises(fd.InputError, match="damaged"):
        fd.as_graph(matrix)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (([0, 2, 3, 4], [2, 1, 0, 0], []), "strictly increasing"),
        (([0, 1, 1, 1], [1], []), "both endpoints"),
        (([0, 1, 2, 2], [1, 0], [1, 2]), "both endpoints"),
        (([0, 1, 2, 2], [1, 0], [0, 0]), "zero"),
        (([0, 1, 2, 2], [1, 0], [NAN, NAN]), "edge 'a' - 'b'"),
    ],
)
def test_graph_rejects_csr_that_breaks_invariants(arrays, message):
    with pytest.raises(fd.InputError, match=message):
        fd.Graph(kit.CSR(*map(np.array, arrays)), ["a", "b", "c"], directed=False)


@pytest.mark.parametrize("directed", [False, True])
def test_graph_copies_valid_csr(directed):
    graph = make_random_graph(0, directed=directed, weighted=True, loops=True)
    arrays = kit.CSR(*(array.copy() for array in graph.csr))
    constructed_graph = fd.Graph(arrays, graph.nodes, directed)
    arrays.indices[:] = 900
    assert get_graph_signature(constructed_graph) == get_graph_signature(graph)


NODE_MASK = np.array([True, False, True, True, False, False])


@pytest.mark.parametrize("positions", [NODE_MASK, NODE_MASK.tolist(), [0, 2, 3]])
def test_take_accepts_mask_or_increasing_positions(positions):
    assert get_graph_signature(make_bridged_triangles().take(positions)) == get_graph_signature(
        fd.as_graph([(0, 2), (2, 3)])
    )


@pytest.mark.parametrize("positions", [[2, 0], [0, 0, 1], [5, 4, 3, 2, 1, 0], [0, 6], [-1], NODE_MASK[:3], [0.5]])
def test_take_rejects_invalid_positions(positions):
    graph = make_bridged_triangles()
    with pytest.raises(fd.InputError):
        graph.take(np.array(positions))


@pytest.mark.parametrize(
    "make_output",
    [
        lambda graph: fd.Partition(graph, np.zeros(2, int)),
        lambda graph: fd.Partition(graph, np.full(6, 0.5)),
        lambda graph: fd.Cover(graph, [np.array([0, 6])]),
        lambda graph: fd.Cover(graph, [np.array([0.5])]),
        lambda graph: fd.Hierarchy(graph, np.arange(5), []),
        lambda graph: fd.Hierarchy(graph, np.arange(6), [[(0, -1)]]),
        lambda graph: fd.Embedding(graph, np.zeros((5, 2))),
        lambda graph: fd.Anomalies(graph, np.zeros(2)),
        lambda graph: kit.graphs.modularity_of(graph, np.zeros(2, int)),
        lambda graph: kit.graphs.connected_pieces(graph.csr, np.zeros(2, int)),
    ],
)
def test_results_reject_arrays_that_do_not_match_graph(make_output):
    with pytest.raises(fd.InputError):
        make_output(make_bridged_triangles())


def test_with_node_data_matches_values_by_id():
    graph = fd.as_graph([("a", "b"), ("b", "c")])
    ages = {"c": 3, "a": 1, "b": 2}
    for values in (ages, pd.Series(ages), pd.Series([1, 2, 3])):
        assert graph.with_node_data({"age": values}).node_data["age"].tolist() == [1, 2, 3]


def test_read_validates_format_output(saved):
    broken_format = fd.Format("broken", extensions=[".broken"], read=lambda *_: [(0, 1)])
    registry = fd.Registry()
    registry.register(make_plugin(formats=[broken_format]))
    with pytest.raises(fd.PluginError, match="'broken' returned"):
        registry.read(saved("", "g.broken"))


def test_embed_validates_embedder_output():
    class StubEmbedder(fd.Embedder):
        name = "stub"

    output = fd.Embedded(np.zeros((6, 1)), probabilities=np.full((6, 2), NAN), classes=["x", "y"])
    registry = fd.Registry()
    registry.register(make_plugin(embedders=[fd.Implementation(StubEmbedder, lambda *_: output)]))
    with pytest.raises(fd.PluginError, match="probabilities"):
        registry.embed(BRIDGED_TRIANGLE_EDGES, "stub")


def test_register_rejects_unknown_input_kind():
    class Misspelt(fd.Detector):
        name = "misspelt"
        inputs: ClassVar = {"x": "feature"}

    with pytest.raises(fd.PluginError, match="'features', 'graph', 'labels', 'layers', 'model', 'nodes', 'partition'"):
        fd.Registry().register(make_plugin(detectors=[fd.Implementation(Misspelt, print)]))


@pytest.mark.parametrize(("size", "advice"), [((50_000, 20), "features.*knn_graph"), ((50, 2), "from_edges")])
def test_as_graph_suggests_alternative_for_non_square_array(size, advice):
    with pytest.raises(fd.InputError, match=advice):
        fd.as_graph(np.ones(size))
