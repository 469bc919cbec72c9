"""The inputs of one training step: the full graph, or a mini-batch of nodes with sampled neighbourhoods."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.embedders.gnn import GNN
from fiedler_plugins.embedders.gnn.aggregation import build_aggregation_operator, build_smoothing_operator
from fiedler_plugins.embedders.gnn.network import Hop
from fiedler_plugins.embedders.gnn.training.sparse import SparseMatrix

_MAX_FULL_BATCH_HOST_BYTES = 2e9
_DEFAULT_BATCH_SIZE = 1024


class Batch(NamedTuple):
    inputs: Any
    hops: list[Hop]
    output_indices: Any
    """The row of each requested node in the network's output."""
    smoothing_operator: Callable[[Any], Any] | None = None
    """None for a mini-batch, which cannot be smoothed. Such a network is smoothed only at inference."""


def get_full_batch_memory_limit(device: Any) -> float:
    """Return the bytes that one full-batch step may use on ``device``.

    On CUDA it is half of the free memory, including PyTorch's unused cache. Other devices share host memory, so it is a
    third of the memory limit, and at most 2 GB.
    """
    if device.type == "cuda":
        # The driver counts as used what PyTorch has cached from an earlier training, though PyTorch would reuse it.
        cached_bytes = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return float((torch.cuda.mem_get_info(device)[0] + cached_bytes) / 2)
    return min(_MAX_FULL_BATCH_HOST_BYTES, kit.threads.get_memory_limit() / 3)


class BatchLoader:
    """A source of batches. It uses the full graph if that fits in memory and ``params.batch_size`` is not set."""

    def __init__(
        self,
        graph: fd.Graph,
        features: Any,
        params: GNN,
        layer_count: int,
        dim: int,
        device: Any,
        *,
        is_classifier: bool,
    ) -> None:
        self._features = features
        self._layer_count = layer_count
        self._fanout = params.fanout
        self._device = device
        self._aggregation = build_aggregation_operator(graph, params.aggregator).to_scipy()
        self.aggregation_gain = 1.0
        """The factor by which aggregation enlarges the values."""
        if params.aggregator == "sum":
            self.aggregation_gain = max(float(self._aggregation.sum()) / graph.n_nodes, 1)
        dense_width = features.shape[1] if isinstance(features, np.ndarray) else 0
        full_batch_bytes = 4 * graph.n_nodes * (2 * dense_width + 8 * layer_count * dim) + 40 * self._aggregation.nnz
        self.batch_size = params.batch_size
        """The number of nodes per step, or None for all."""
        if self.batch_size is None and full_batch_bytes >= get_full_batch_memory_limit(device):
            self.batch_size = _DEFAULT_BATCH_SIZE
        if self.batch_size is None:
            self._inputs = self._to_tensor(features)
            self._aggregation_tensor = SparseMatrix(self._aggregation, device)
            self._aggregated_inputs = None
            self._get_smoothing_tensor = cache(
                lambda: SparseMatrix(build_smoothing_operator(graph, is_classifier=is_classifier).to_scipy(), device)
            )

    @property
    def is_full_batch(self) -> bool:
        return self.batch_size is None

    def _to_tensor(self, matrix: Any) -> Any:
        """Return ``matrix`` on the device: a tensor for a numpy array, and otherwise a `SparseMatrix`."""
        if isinstance(matrix, np.ndarray):
            return torch.from_numpy(matrix).to(self._device)
        return SparseMatrix(matrix, self._device)

    def split_nodes(self, nodes: Array, rng: "np.random.Generator") -> list[Array]:
        """Return ``[nodes]`` in full-batch mode, and otherwise shuffled batches of at most ``batch_size`` nodes."""
        if self.batch_size is None:
            return [nodes]
        batch_count = -(-len(nodes) // self.batch_size)
        return np.array_split(rng.permutation(nodes), batch_count)

    def load_batch(self, nodes: Array, rng: "np.random.Generator") -> Batch:
        """Return the `Batch` that computes the outputs of ``nodes``, which may contain duplicates.

        It covers the whole graph in full-batch mode. Otherwise each layer samples up to ``params.fanout`` neighbours
        per node with ``rng``.
        """
        if self.is_full_batch:
            hops = [Hop(self._aggregate_full_graph)] * self._layer_count
            output_indices = torch.from_numpy(nodes).to(self._device)
            return Batch(self._inputs, hops, output_indices, lambda values: self._get_smoothing_tensor() @ values)
        frontier, inverse = np.unique(nodes, return_inverse=True)
        hops = []
        for _ in range(self._layer_count):  # From the last layer to the first.
            select_outputs = partial(torch.narrow, dim=0, start=0, length=len(frontier))
            block, frontier = self._sample_neighbors(frontier, rng)
            hops.insert(0, Hop(SparseMatrix(block, self._device).__matmul__, select_outputs))
        return Batch(self._to_tensor(self._features[frontier]), hops, torch.from_numpy(inverse).to(self._device))

    def _aggregate_full_graph(self, values: Any) -> Any:
        """Aggregate ``values``. The result for the input features is cached, since they never change."""
        if values is not self._inputs:
            return self._aggregation_tensor @ values
        if self._aggregated_inputs is None:
            self._aggregated_inputs = self._aggregation_tensor @ values
        return self._aggregated_inputs

    def _sample_neighbors(self, nodes: Array, rng: "np.random.Generator") -> tuple[Any, Array]:
        """Return an unbiased estimate of the rows ``nodes`` of the aggregation matrix, and the node of each column.

        The first columns are ``nodes``. Entries are evenly spaced from a random start, so none is drawn twice.
        """
        matrix = self._aggregation
        row_starts = matrix.indptr[nodes]
        degrees = matrix.indptr[nodes + 1] - row_starts
        sample_counts = np.minimum(degrees, self._fanout)
        indptr = kit.graphs.compute_offsets(sample_counts)
        rows = np.repeat(np.arange(len(nodes)), sample_counts)
        strides = (degrees / np.maximum(sample_counts, 1))[rows]
        steps = np.arange(len(rows)) - indptr[rows] + rng.random(len(nodes))[rows]
        entries = row_starts[rows] + (steps * strides).astype(int)
        neighbors = matrix.indices[entries]
        column_nodes = np.append(nodes, np.setdiff1d(neighbors, nodes))
        column_by_node = np.empty(matrix.shape[0], np.int64)
        column_by_node[column_nodes] = np.arange(len(column_nodes))
        block = csr_array(
            (matrix.data[entries] * strides, column_by_node[neighbors], indptr), shape=(len(nodes), len(column_nodes))
        )
        block.sort_indices()
        return block, column_nodes
