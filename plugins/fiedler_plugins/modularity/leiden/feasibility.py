"""Counting arguments that prove the bounds on community count and size infeasible, before any search."""

from typing import NamedTuple

import numpy as np

import fiedler as fd
from fiedler.kit import CSR, Array
from fiedler.kit.communities import Bounds


class CountLimits(NamedTuple):
    """The minimum and the maximum number of communities in each connected component."""

    min_counts: Array
    max_counts: Array


def validate_bounds(
    graph: CSR, component_sizes: Array, k: int | None, bounds: Bounds, *, is_signed: bool
) -> CountLimits:
    """Return each component's limits on its community count, or raise `ParameterError` for infeasible constraints.

    ``k`` is the required number of communities, if any. The checks are necessary conditions only, so a search may still
    fail. ``is_signed`` affects only the error message.
    """
    min_size, max_size, _ = bounds
    limits = CountLimits(-(-component_sizes // max_size), np.maximum(component_sizes // min_size, 1))
    is_infeasible = limits.min_counts > limits.max_counts
    if is_infeasible.any():
        size = component_sizes[is_infeasible.argmax()]
        raise _create_error(
            f"a component of {size:,} nodes can't be divided into communities of {min_size:,} to {max_size:,}"
        )
    if k:
        _validate_community_count(k, limits, bounds, is_signed=is_signed)
    if min_size > 1:
        leaves = np.flatnonzero(graph.lengths() == 1)
        parents = graph.indices[graph.indptr[leaves]]
        max_leaf_count = np.bincount(parents[parents != leaves]).max(initial=0)
        if max_leaf_count >= max_size:
            raise _create_error(
                f"one node has {max_leaf_count:,} neighbours of degree 1, and with min_size={min_size} they must all "
                f"be in its community; raise max_size above {max_leaf_count:,}, or leave out min_size"
            )
    return limits


def _validate_community_count(k: int, limits: CountLimits, bounds: Bounds, *, is_signed: bool) -> None:
    """Raise `ParameterError` if ``k`` is below the component count or outside the totals of ``limits``."""
    n_components = len(limits.min_counts)
    if k < n_components and is_signed:
        raise _create_error(
            f"positive edges connect each community, and they form {n_components:,} connected components, so "
            f"n_communities={k} is too few; raise it, or use g.positive().largest_component() to see the largest"
        )
    if k < n_components:
        raise _create_error(
            f"communities are connected and the graph has {n_components:,} connected components, so "
            f"n_communities={k} is too few; raise it, or use g.largest_component() (--largest-component)"
        )
    min_count = limits.min_counts.sum()
    if k < min_count:
        raise _create_error(
            f"with max_size={bounds.max_size} the graph needs {min_count:,} communities, not n_communities={k}"
        )
    max_count = limits.max_counts.sum()
    if k > max_count:
        capacity = f"{max_count:,} nodes"
        if bounds.min_size > 1:
            capacity = f"at most {max_count:,} communities of min_size={bounds.min_size}"
        raise _create_error(f"n_communities={k} is too many, since the graph has {capacity}")


def _create_error(reason: str) -> fd.ParameterError:
    return fd.ParameterError(f"leiden: {reason}")
