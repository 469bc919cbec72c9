"""Unsupervised training: minimise the distance between neighbours, and the similarity between all node pairs.

The sum over all pairs of their squared dot products equals the sum of the squared correlations between the columns,
so no negative pairs are sampled (as in CCA-SSG: Zhang and others, 2021).
"""

from typing import Any

import numpy as np
import torch

import fiedler as fd
from fiedler_plugins.embedders.gnn import GNN
from fiedler_plugins.embedders.gnn.training.batches import BatchLoader
from fiedler_plugins.embedders.gnn.training.network import TrainableNetwork

_DEFAULT_SMOOTHING_STEPS = 1
_DEFAULT_FULL_BATCH_STEPS = 40
_DEFAULT_MINI_BATCH_STEPS = 200
_DEFAULT_LEARNING_RATE = 0.001
_DENSE_DROPOUT = 0.5
_SPARSE_DROPOUT = 0.7
_DECORRELATION_WEIGHT = 0.3
# The default dim is a quarter of the node count within these bounds, or a constant for a large graph.
_MIN_DEFAULT_DIM = 8
_MAX_DEFAULT_DIM = 512
_LARGE_GRAPH_DIM = 128
_LARGE_GRAPH_NODE_COUNT = 200_000


def train_unsupervised(
    graph: fd.Graph, features: Any, params: GNN, context: fd.Context, device: Any
) -> tuple[TrainableNetwork, dict[str, Any]]:
    """Train on randomly sampled edges, and return the network, with standardised outputs, and the training history.

    Raise `InputError` if fewer than two nodes of ``graph`` have an outgoing edge.
    """
    rng = context.rng
    layer_count = params.layers or 1
    dim = params.dim or _choose_default_dim(graph.n_nodes)
    loader = BatchLoader(graph, features, params, layer_count, dim, device, is_classifier=False)
    smoothing = _DEFAULT_SMOOTHING_STEPS if params.smoothing is None else params.smoothing
    widths = [features.shape[1]] + [dim] * layer_count
    activation = params.activation or "identity"
    network = TrainableNetwork(widths, activation, smoothing, loader.aggregation_gain, None, rng, device)
    optimizer = torch.optim.Adam(network.parameters, params.learning_rate or _DEFAULT_LEARNING_RATE, fused=True)
    indptr, indices, _ = graph.csr
    anchor_nodes = np.flatnonzero(np.diff(indptr))
    if len(anchor_nodes) < 2:
        raise fd.InputError("gnn: unsupervised training needs edges to learn from")

    dropout = params.dropout
    if dropout is None:
        dropout = _DENSE_DROPOUT if isinstance(features, np.ndarray) else _SPARSE_DROPOUT
    steps_per_epoch = len(loader.split_nodes(anchor_nodes, rng))
    default_steps = _DEFAULT_FULL_BATCH_STEPS if loader.is_full_batch else _DEFAULT_MINI_BATCH_STEPS
    epoch_count = params.epochs or -(-default_steps // steps_per_epoch)
    losses = []
    with context.progress("training", epoch_count * steps_per_epoch) as advance:
        for _ in range(epoch_count):
            epoch_loss = 0.0
            for nodes in loader.split_nodes(anchor_nodes, rng):
                neighbors = indices[rng.integers(indptr[nodes], indptr[nodes + 1])].astype(np.int64)
                batch = loader.load_batch(np.append(nodes, neighbors), rng)
                vectors = network(batch, dropout)
                vectors = (vectors - vectors.mean(0)) * (vectors.var(0) + 1e-8).rsqrt()
                loss = _compute_loss(*vectors.index_select(0, batch.output_indices).split(len(nodes)))
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                epoch_loss += loss.item() / steps_per_epoch
                advance(1)
            losses.append(epoch_loss)
    with torch.no_grad():
        network.standardize_outputs(network(batch))
    return network, {"loss": losses, "smoothing": smoothing, "batch_size": loader.batch_size}


def _choose_default_dim(n_nodes: int) -> int:
    """Return ``n_nodes // 4`` clipped to 8..512, or 128 if ``n_nodes`` is above 200,000."""
    if n_nodes > _LARGE_GRAPH_NODE_COUNT:
        return _LARGE_GRAPH_DIM
    return int(np.clip(n_nodes // 4, _MIN_DEFAULT_DIM, _MAX_DEFAULT_DIM))


def _compute_loss(anchor_vectors: Any, neighbor_vectors: Any) -> Any:
    """Return half the mean squared difference of the two matrices, plus a decorrelation penalty.

    The penalty is on the squared correlations between distinct columns of ``anchor_vectors``, which must be
    standardised.
    """
    row_count, dim = anchor_vectors.shape
    correlations = anchor_vectors.T @ anchor_vectors / row_count
    redundancy = (correlations.square().sum() - correlations.diagonal().square().sum()) / dim**2
    return (anchor_vectors - neighbor_vectors).square().mean() / 2 + _DECORRELATION_WEIGHT * redundancy
