"""Combine the weights of repeated rows, and recognise a list that has most of its edges in both directions."""

from typing import Literal, TypeAlias

import numpy as np

from fiedler.graph.csr import Edges
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import InputError

Repeats: TypeAlias = Literal["merge", "count", "sum", "max", "min", "mean"]
REDUCERS: dict[str, np.ufunc] = {"max": np.maximum, "min": np.minimum, "mean": np.add}
"""The values of ``repeats`` under which weights don't simply add up."""

_SAMPLE_SIZE = 1 << 14
_HASH_MULTIPLIER = np.uint32(0x9E3779B1)
# A list is partly mirrored if this many of its pairs, and this fraction of its rows, recur reversed with one weight.
_MIN_MIRRORED_PAIRS = 3
MIN_MIRRORED_FRACTION = 0.25
# Equal weights are no evidence if all weights are equal, so nearly all rows must then be mirrored.
_MIN_MIRRORED_FRACTION_CONSTANT_WEIGHT = 0.8
# Real traffic in both directions has equal weights in far fewer than this fraction of the reciprocal pairs.
_MIN_EQUAL_FRACTION = 0.9


def check_repeats_option(repeats: Repeats | None, *, weighted: bool) -> None:
    """Raise `InputError` if ``repeats`` is ``"count"`` and ``weighted`` is true, or needs weights and it is false."""
    if repeats == "count" and weighted:
        raise InputError('repeats="count" is for unweighted edges, but these have weights; pass weight=None as well')
    if repeats in ("sum", *REDUCERS) and not weighted:
        raise InputError(
            f"repeats={repeats!r} combines weights, but these edges have none; name the column with weight= "
            '(--weight), or count the rows with repeats="count"'
        )


def describe_repeats(repeats: Repeats, *, weighted: bool) -> str:
    """Return the phrase that says in a note how ``repeats`` combined the edges, such as "added up"."""
    if repeats in REDUCERS:
        return f"combined by their {repeats}"
    if repeats == "count":
        return "counted as weight"
    return "added up" if weighted else "merged"


def reduce_repeats(edges: Edges, repeats: Repeats, *, directed: bool) -> Edges:
    """Return one edge per node pair, with its weights reduced by ``repeats``, which must be a key of `REDUCERS`."""
    _, first_rows, groups = np.unique(edges.pair_keys(directed=directed), return_index=True, return_inverse=True)
    return edges.where(first_rows)._replace(weights=_reduce_groups(edges.weights_or_ones(), groups, repeats))


def share_reduced_weights(weights: Array, groups: Array, repeats: Repeats) -> Array:
    """Return, for each row, its group's ``weights`` reduced by ``repeats`` and divided by the group's size.

    ``groups`` has each row's group number, consecutive from 0.
    """
    shares: Array = (_reduce_groups(weights, groups, repeats) / np.bincount(groups))[groups]
    return shares


def _reduce_groups(weights: Array, groups: Array, repeats: Repeats) -> Array:
    """Return each group's maximum, minimum or mean of ``weights``, per ``repeats``. ``groups`` has each row's group."""
    sizes = np.bincount(groups)
    if not len(sizes):
        return weights
    sorted_weights = weights[groups.argsort(kind="stable")]
    reduced: Array = REDUCERS[repeats].reduceat(sorted_weights, sizes.cumsum() - sizes)
    return reduced / sizes if repeats == "mean" else reduced


def sample_pairs(edges: Edges, total_row_count: float) -> Edges:
    """Return the rows of ``edges`` in a hash-based sample of the unordered node pairs.

    The sample has about `_SAMPLE_SIZE` of the ``total_row_count`` rows of the entire table, or all rows of a smaller
    table. It is deterministic, so the samples of a table's parts can be concatenated.
    """
    if total_row_count <= _SAMPLE_SIZE:
        return edges
    hashes = np.add(edges.sources, edges.targets, dtype=np.uint32, casting="unsafe")
    hashes *= _HASH_MULTIPLIER
    return edges.where(hashes < int(2**32 * _SAMPLE_SIZE / total_row_count))


def is_partly_mirrored(edges: Edges) -> bool:
    """Return whether, in a sample of ``edges``, enough arcs have a reverse arc of equal weight to suggest mirroring.

    The thresholds are this module's ``MIN`` constants. Loops and zero weights are ignored. The result is False for
    unweighted ``edges``, and may be True if all arcs are mirrored.
    """
    if edges.weights is None:
        return False
    edges = sample_pairs(edges, len(edges.sources))
    edges = edges.where((edges.sources != edges.targets) & (edges.weights != 0))
    keys, first_rows, groups = np.unique(edges.pair_keys(directed=True), return_index=True, return_inverse=True)
    if not len(keys):
        return False
    weights = np.bincount(groups, edges.weights_or_ones())
    reverse_keys = edges.where(first_rows).swap_endpoints().pair_keys(directed=True)
    reverse_indices = np.minimum(np.searchsorted(keys, reverse_keys), len(keys) - 1)
    is_reciprocal = keys[reverse_indices] == reverse_keys
    mirrored_count = np.count_nonzero(is_reciprocal & (weights[reverse_indices] == weights))

    has_constant_weight = weights.min() == weights.max()
    min_fraction = _MIN_MIRRORED_FRACTION_CONSTANT_WEIGHT if has_constant_weight else MIN_MIRRORED_FRACTION
    min_count = max(2 * _MIN_MIRRORED_PAIRS, min_fraction * len(keys), _MIN_EQUAL_FRACTION * is_reciprocal.sum())
    return bool(mirrored_count >= min_count)


def reject_partial_mirror(edges: Edges) -> None:
    """Raise `InputError` if `is_partly_mirrored` holds for ``edges``, since summing would double mirrored weights."""
    if is_partly_mirrored(edges):
        raise InputError(
            "many edges, but not all, are listed in both directions with equal weights; read them with "
            'repeats="max" (--repeats max) to hold each once, repeats="sum" to add them up, or directed=True'
        )
