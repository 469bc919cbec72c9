"""Training with PyTorch. No module outside this package imports it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.embedders.gnn import GNN
from fiedler_plugins.embedders.gnn.inference import normalize_features
from fiedler_plugins.embedders.gnn.model import GNNModel
from fiedler_plugins.embedders.gnn.training.supervised import train_supervised
from fiedler_plugins.embedders.gnn.training.unsupervised import train_unsupervised

# Features are treated as sparse if they have more columns than this, and a lower fraction of nonzero entries.
_MAX_ALWAYS_DENSE_COLUMNS = 64
_MAX_SPARSE_DENSITY = 0.1
# A column whose standard deviation is below this fraction of its mean is constant.
_MIN_RELATIVE_DEVIATION = 1e-9


def train_model(
    graph: fd.Graph, features: Any, params: GNN, context: fd.Context, model_options: dict[str, Any]
) -> tuple[GNNModel, dict[str, Any]]:
    """Return the trained model, which is constructed with ``model_options``, and the training history.

    Training is supervised if ``context.data`` has ``"labels"``, and otherwise unsupervised. The columns of ``features``
    are standardised if they are structural or not sparse. Raise `InputError` if ``graph`` has no nodes.
    """
    if not graph.n_nodes:
        raise fd.InputError("there are no nodes to train on")
    shift = None
    scale = None
    if model_options["structural"] or not _is_sparse(features):
        shift, scale = _fit_standardization(features)
    train_network = train_supervised if "labels" in context.data else train_unsupervised
    with _limit_torch_threads(context.threads), torch.enable_grad():
        network, details = train_network(
            graph, normalize_features(features, shift, scale), params, context, _resolve_device(params.device)
        )
    return network.to_model(shift, scale, model_options), details | {"device": str(network.device)}


def _is_sparse(features: Any) -> bool:
    """Return whether ``features`` has over 64 columns and under 10% nonzero entries, whatever its storage format."""
    row_count, column_count = features.shape
    nonzero_count = np.count_nonzero(features if isinstance(features, np.ndarray) else features.data)
    is_wide = column_count > _MAX_ALWAYS_DENSE_COLUMNS
    return bool(is_wide and nonzero_count < _MAX_SPARSE_DENSITY * row_count * column_count)


def _fit_standardization(features: Any) -> tuple[Array, Array]:
    """Return each column's mean and divisor, which give the rows of ``features`` a norm of about 1.

    The divisor is the standard deviation (1 for a constant column) times the square root of the column count.
    """
    matrix = features if isinstance(features, np.ndarray) else features.toarray()
    means = matrix.mean(axis=0, dtype=np.float64)
    square_sums = sum(((matrix[rows] - means) ** 2).sum(axis=0) for rows in kit.linalg.split_row_blocks(matrix))
    deviations = np.sqrt(square_sums / len(matrix))
    deviations = np.where(deviations > _MIN_RELATIVE_DEVIATION * np.abs(means), deviations, 1)
    return means, deviations * np.sqrt(matrix.shape[1])


def _resolve_device(name: str) -> Any:
    """Return the PyTorch device ``name``, or raise `ParameterError` if it cannot allocate a tensor.

    ``"auto"`` selects CUDA if it is available, and otherwise the CPU.
    """
    resolved_name = name
    try:
        if name == "auto":
            resolved_name = "cuda" if torch.cuda.is_available() else "cpu"
        device = torch.device(resolved_name)
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError) as error:
        raise fd.ParameterError(f'device={name!r} can\'t be used ({str(error).splitlines()[0]}); try "cpu"') from None
    return device


@contextmanager
def _limit_torch_threads(max_count: int) -> Iterator[None]:
    previous_count = torch.get_num_threads()
    torch.set_num_threads(min(max_count, previous_count))
    try:
        yield
    finally:
        torch.set_num_threads(previous_count)
