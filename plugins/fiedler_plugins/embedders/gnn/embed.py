"""Run the gnn embedder: resolve the features, obtain a model (given, trained or closed-form), and apply it."""

from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import fiedler as fd
from fiedler import kit
from fiedler_plugins.embedders.gnn import GNN
from fiedler_plugins.embedders.gnn.aggregation import build_aggregation_operator, build_message_graph
from fiedler_plugins.embedders.gnn.closed_form import fit_layer_matrices
from fiedler_plugins.embedders.gnn.inference import apply_model
from fiedler_plugins.embedders.gnn.label_validation import validate_class_labels
from fiedler_plugins.embedders.gnn.model import GNNModel
from fiedler_plugins.embedders.gnn.network import DEFAULT_DIM, DEFAULT_LAYER_COUNT, NEIGHBOR_FRACTION
from fiedler_plugins.embedders.gnn.structural_features import STRUCTURAL_FEATURE_COUNT, compute_structural_features

_PARAMETERS_FIXED_BY_MODEL = ("dim", "layers", "activation", "aggregator", "neighbors")


def embed_nodes(graph: fd.Graph, params: GNN, context: fd.Context) -> fd.Embedded:
    """Return the node vectors of ``graph``, with the model and any training history.

    The model is ``context.data["model"]`` if present; otherwise it is trained, or fitted in closed form if the training
    mode is "none". Without a ``features`` input, structural features are used.
    """
    features = context.data.get("features")
    model = context.data.get("model")
    validated_labels = {
        name: validate_class_labels(value, params.minus_one, graph.n_nodes, name)
        for name, value in context.data.items()
        if isinstance(value, fd.Labels)
    }
    context = replace(context, data={**context.data, **validated_labels})
    training_mode = _resolve_training_mode(params, context)
    if model is not None:
        _validate_model(model, params, features)
    model_options = params.model_dump(include={"neighbors", "aggregator"})
    model_options["structural"] = features is None
    if features is None:
        features = compute_structural_features(graph)
    dim = params.dim or DEFAULT_DIM
    neighbors = params.neighbors
    aggregator = params.aggregator
    if model is not None:
        dim = model.dim
        neighbors = model.neighbors or neighbors
        aggregator = model.aggregator or aggregator
    kit.require_memory(4 * dim * (4 * graph.n_nodes + 12 * dim), f"a network of {dim:,} dimensions", "lower dim")
    graph = build_message_graph(graph, neighbors)

    details: dict[str, Any] = {}
    if training_mode != "none":
        from fiedler_plugins.embedders.gnn.training import train_model

        model, details = train_model(graph, features, params, context, model_options)
    with kit.linalg.serial_blas():
        aggregation = build_aggregation_operator(graph, aggregator)
        if model is None:
            activation = params.activation or "identity"
            layer_count = params.layers or DEFAULT_LAYER_COUNT
            matrices = fit_layer_matrices(
                aggregation, features, dim, layer_count, context.rng, use_both_signs=activation == "relu"
            )
            neighbor_weights = [NEIGHBOR_FRACTION * matrix for matrix in matrices]
            self_weights = [(1 - NEIGHBOR_FRACTION) * matrix for matrix in matrices]
            model = GNNModel(neighbor_weights, self_weights, activation, **model_options)
        return replace(apply_model(model, graph, aggregation, features), details=details)


def _resolve_training_mode(params: GNN, context: fd.Context) -> str:
    """Return ``params.training``, which defaults to "supervised" if there are labels and otherwise to "none".

    Raise `ParameterError` if it conflicts with the data inputs, and `UnsupportedError` if training needs PyTorch and it
    is missing.
    """
    has_labels = "labels" in context.data
    default_mode = "supervised" if has_labels else "none"
    mode = params.training or default_mode
    has_unused_validation = "validation" in context.data and not has_labels
    if (mode == "supervised") != has_labels or has_unused_validation:
        raise fd.ParameterError('gnn: labels= and validation= require training="supervised", which needs labels')
    if mode != "none" and "model" in context.data:
        raise fd.ParameterError("gnn: model= is applied as it is, so it takes no labels or training")
    if mode != "none" and find_spec("torch") is None:
        raise fd.UnsupportedError('training needs PyTorch; in a clone of fiedler, run: pip install ".[torch]"')
    return mode


def _validate_model(model: Any, params: GNN, features: Any) -> None:
    """Raise unless ``model`` is a `GNNModel` that is compatible with ``params`` and ``features``."""
    if not isinstance(model, GNNModel):
        raise fd.InputError(f"gnn needs a GNNModel, not a {type(model).__name__}")
    for name in params.model_fields_set.intersection(_PARAMETERS_FIXED_BY_MODEL):
        requested_value = getattr(params, name)
        model_value = getattr(model, name)
        if None not in (requested_value, model_value) and requested_value != model_value:
            raise fd.ParameterError(f"{name}={requested_value!r}, but the model has {model_value!r}; omit {name}")
    if features is None and not model.structural:
        raise fd.InputError(f"this model takes {model.n_features} features for each node; pass them as features=")
    if features is not None and model.structural:
        raise fd.InputError("this model was fitted without features, so it takes none")
    feature_count = STRUCTURAL_FEATURE_COUNT if features is None else features.shape[1]
    if feature_count != model.n_features:
        raise fd.InputError(
            f"this model takes {model.n_features} features for each node, but there are {feature_count}"
        )
