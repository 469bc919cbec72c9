"""Marginal block probabilities of each node, from several chains of Gibbs sampling.

Each sample's labels are matched to those of the fit before they are counted.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array, eye_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.block_model.detector.model import BlockModel, Fit
from fiedler_plugins.block_model.detector.moves import BlockMover

_CHAIN_COUNT = 4
# The number of sweeps times the node count plus the CSR entry count.
_WORK_BUDGET_PER_CHAIN = 1e7
_MIN_SWEEPS = 50
_MAX_SWEEPS = 500
_BURN_IN_FRACTION = 0.2
_MAX_BLOCKS_FOR_DENSE_OUTPUT = 100
# The minimum size of a block, relative to its fitted size. If blocks could empty, the marginals would be overconfident.
_MIN_SIZE_FRACTION = 0.9
# The contingency table is dense up to this many cells per node, plus a constant.
_DENSE_CELLS_PER_NODE = 4
_DENSE_CELL_ALLOWANCE = 10_000
# Added to the diagonal of a sparse contingency table, so that a perfect matching exists.
_DIAGONAL_WEIGHT = 1e-3


def estimate_marginals(model: BlockModel, fit: Fit, seed: int) -> Any:
    """Return the node-by-block probabilities, sampled from partitions whose block sizes are close to those of ``fit``.

    The result is a dense array for up to `_MAX_BLOCKS_FOR_DENSE_OUTPUT` blocks, and otherwise a ``csr_array``.
    """
    n_nodes = len(fit.labels)
    shape = (n_nodes, fit.n_blocks)
    if fit.n_blocks < 2:
        return np.ones(shape)
    n_sweeps = int(np.clip(_WORK_BUDGET_PER_CHAIN / (n_nodes + len(model.nodes.csr.indices)), _MIN_SWEEPS, _MAX_SWEEPS))
    with kit.threads.progress("sampling partitions", _CHAIN_COUNT * n_sweeps) as advance:

        def run_chain(chain_index: int) -> Any:
            """Return a sparse node-by-block matrix that counts one Gibbs chain's aligned labels after the burn-in."""
            chain_model = model._replace(rng=kit.block_rng(seed, 1, chain_index))
            samples = []
            for sweep_index, labels in enumerate(islice(iterate_samples(chain_model, fit), n_sweeps)):
                if sweep_index >= _BURN_IN_FRACTION * n_sweeps:
                    samples.append(_align_labels(labels, fit))
                advance(1)
            rows = np.tile(np.arange(n_nodes, dtype=np.int32), len(samples))
            return csr_array((np.ones(len(rows), np.int32), (rows, np.concatenate(samples))), shape)

        counts: Any = sum(kit.parallel_map(run_chain, range(_CHAIN_COUNT)))
    probabilities = counts / counts[[0]].sum()
    return probabilities.toarray() if fit.n_blocks <= _MAX_BLOCKS_FOR_DENSE_OUTPUT else probabilities


def iterate_samples(model: BlockModel, fit: Fit) -> Iterator[Array]:
    """Yield the labels after each Gibbs sweep from ``fit``, indefinitely. The array is reused.

    Each block keeps at least about `_MIN_SIZE_FRACTION` of its size in ``fit``.
    """
    sizes = np.bincount(fit.labels)
    min_sizes = np.maximum(_MIN_SIZE_FRACTION * sizes - np.sqrt(sizes), 1).astype(np.int64)
    mover = BlockMover(model, model.nodes, fit.labels, fit, min_sizes)
    while True:
        mover.run_gibbs_sweep()
        yield mover.labels
        if mover.is_nearly_full:
            mover = BlockMover(
                model, model.nodes, mover.labels, model.evaluate_partition(mover.labels, fit.upper_labels), min_sizes
            )


def _align_labels(labels: Array, fit: Fit) -> Array:
    """Return ``labels`` permuted to agree with ``fit.labels`` on as many nodes as possible."""
    k = fit.n_blocks
    if (2 * np.bincount(labels, labels == fit.labels) > np.bincount(labels)).all():
        return labels.astype(np.int32)
    if k * k <= _DENSE_CELLS_PER_NODE * len(labels) + _DENSE_CELL_ALLOWANCE:
        overlaps = np.bincount(labels.astype(np.int64) * k + fit.labels, minlength=k * k).reshape(k, k)
        matching = linear_sum_assignment(overlaps, maximize=True)[1]
    else:
        overlaps = csr_array((np.ones(len(labels)), (labels, fit.labels)), (k, k)) + _DIAGONAL_WEIGHT * eye_array(k)
        matching = min_weight_full_bipartite_matching(overlaps, maximize=True)[1]
    aligned_labels: Array = matching.astype(np.int32)[labels]
    return aligned_labels
