"""Semi-supervised node classification: cross-entropy with Adam, and early stopping on validation accuracy.

With smoothing and full batches, a consistency loss also moves each node's prediction towards a sharpened version of
itself, as in GRAND.
"""

from typing import Any

import numpy as np
import torch

import fiedler as fd
from fiedler.kit import Array
from fiedler_plugins.embedders.gnn import GNN
from fiedler_plugins.embedders.gnn.network import DEFAULT_DIM, DEFAULT_LAYER_COUNT
from fiedler_plugins.embedders.gnn.training.batches import BatchLoader
from fiedler_plugins.embedders.gnn.training.labels import DEFAULT_SMOOTHING_STEPS, is_smoothing_beneficial, split_labels
from fiedler_plugins.embedders.gnn.training.network import TrainableNetwork

_DEFAULT_STEP_COUNT = 300
_MIN_DEFAULT_EPOCHS = 3
_DEFAULT_LEARNING_RATE = 0.01
_DEFAULT_DROPOUT = 0.5
_DEFAULT_WEIGHT_DECAY = 5e-4
# High-dimensional sparse features overfit the most.
_SPARSE_DROPOUT = 0.8
_SPARSE_WEIGHT_DECAY = 1e-2
_STEPS_BETWEEN_VALIDATIONS = 5
_MAX_MINI_BATCH_VALIDATION_NODES = 10_000
_CONSISTENCY_WARMUP_EPOCHS = 50
_INVERSE_TEMPERATURE = 2


def train_supervised(
    graph: fd.Graph, features: Any, params: GNN, context: fd.Context, device: Any
) -> tuple[TrainableNetwork, dict[str, Any]]:
    """Train a classifier on ``context.data["labels"]``, and return the network and the training history.

    The network has the parameters of the best validation epoch, or of the last epoch if there are no validation nodes.
    Training stops early after ``params.patience`` steps without improvement. Raise `ParameterError` if the loss is not
    finite.
    """
    rng = context.rng
    layer_count = params.layers or DEFAULT_LAYER_COUNT
    dim = params.dim or DEFAULT_DIM
    classes, training_set, validation_set = split_labels(context.data["labels"], context.data.get("validation"), rng)
    loader = BatchLoader(graph, features, params, layer_count, dim, device, is_classifier=True)
    smoothing = params.smoothing
    if smoothing is None:
        use_smoothing = loader.is_full_batch and is_smoothing_beneficial(graph, features, training_set, validation_set)
        smoothing = DEFAULT_SMOOTHING_STEPS if use_smoothing else 0
    widths = [features.shape[1]] + [dim] * layer_count
    activation = params.activation or "relu"
    network = TrainableNetwork(widths, activation, smoothing, loader.aggregation_gain, classes, rng, device)
    dropout, weight_decay = _resolve_regularization(params, features, smoothing)
    learning_rate = params.learning_rate or _DEFAULT_LEARNING_RATE
    optimizer = torch.optim.Adam(network.parameters, learning_rate, weight_decay=weight_decay, fused=True)
    targets = torch.full((graph.n_nodes,), -1, device=device)
    for labeled in (training_set, validation_set):
        targets[torch.from_numpy(labeled.nodes)] = torch.from_numpy(labeled.class_indices).to(device)

    steps_per_epoch = len(loader.split_nodes(training_set.nodes, rng))
    epoch_count = params.epochs or max(_DEFAULT_STEP_COUNT // steps_per_epoch, _MIN_DEFAULT_EPOCHS)
    validation_interval = max(_STEPS_BETWEEN_VALIDATIONS // steps_per_epoch, 1)
    validation_nodes = rng.permutation(validation_set.nodes)
    if not loader.is_full_batch:
        validation_nodes = validation_nodes[:_MAX_MINI_BATCH_VALIDATION_NODES]
    can_use_consistency = smoothing > 0 and loader.is_full_batch
    history: dict[str, Any] = {"loss": [], "validation_loss": {}, "validation_accuracy": {}, "smoothing": smoothing}
    best_score = (-1.0, 0.0)  # The validation accuracy, and the negated loss to break ties.
    best_epoch = 0
    best_parameters = []
    soft_targets = None
    with context.progress("training", epoch_count * steps_per_epoch) as advance:
        for epoch in range(1, epoch_count + 1):
            epoch_loss = 0.0
            for nodes in loader.split_nodes(training_set.nodes, rng):
                batch = loader.load_batch(nodes, rng)
                logits = network(batch, dropout)
                loss = torch.nn.functional.cross_entropy(logits[batch.output_indices], targets[torch.from_numpy(nodes)])
                epoch_loss += loss.item() * len(nodes) / len(training_set.nodes)
                if soft_targets is not None:
                    weight = params.consistency * min(epoch / _CONSISTENCY_WARMUP_EPOCHS, 1)
                    loss = loss + weight * (logits.softmax(1) - soft_targets).square().sum() / len(soft_targets)
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                advance(1)
            history["loss"].append(epoch_loss)
            if not np.isfinite(epoch_loss):
                raise fd.ParameterError("gnn: the loss overflowed; lower learning_rate, or scale down the edge weights")
            if epoch % validation_interval != 0 and epoch < epoch_count:
                continue
            with torch.no_grad():
                if can_use_consistency and params.consistency:
                    soft_targets = (network(batch) * _INVERSE_TEMPERATURE).softmax(1)
                if not len(validation_nodes):
                    continue
                validation_loss, accuracy = _evaluate_network(network, loader, validation_nodes, targets, rng)
                history["validation_loss"][epoch] = validation_loss
                history["validation_accuracy"][epoch] = accuracy
                if (accuracy, -validation_loss) > best_score:
                    best_score = (accuracy, -validation_loss)
                    best_epoch = epoch
                    best_parameters = [parameter.clone() for parameter in network.parameters]
                elif (epoch - best_epoch) * steps_per_epoch >= params.patience:
                    break
    for parameter, best_values in zip(network.parameters, best_parameters, strict=False):
        parameter.data = best_values
    return network, history | {"best_epoch": best_epoch or epoch_count, "batch_size": loader.batch_size}


def _resolve_regularization(params: GNN, features: Any, smoothing: int) -> tuple[float, float]:
    """Return the dropout rate and the weight decay, whose defaults are higher for sparse features with smoothing."""
    if smoothing and not isinstance(features, np.ndarray):
        dropout = _SPARSE_DROPOUT
        weight_decay = _SPARSE_WEIGHT_DECAY
    else:
        dropout = _DEFAULT_DROPOUT
        weight_decay = _DEFAULT_WEIGHT_DECAY
    if params.dropout is not None:
        dropout = params.dropout
    if params.weight_decay is not None:
        weight_decay = params.weight_decay
    return dropout, weight_decay


def _evaluate_network(
    network: TrainableNetwork, loader: BatchLoader, nodes: Array, targets: Any, rng: "np.random.Generator"
) -> tuple[float, float]:
    """Return the mean cross-entropy and the accuracy on ``nodes``. ``targets`` holds every node's class index."""
    total_loss = 0.0
    correct_count = 0
    for batch_nodes in loader.split_nodes(nodes, rng):
        batch = loader.load_batch(batch_nodes, rng)
        logits = network(batch)[batch.output_indices]
        batch_targets = targets[torch.from_numpy(batch_nodes)]
        total_loss += torch.nn.functional.cross_entropy(logits, batch_targets, reduction="sum").item()
        correct_count += (logits.argmax(1) == batch_targets).sum().item()
    return total_loss / len(nodes), correct_count / len(nodes)
