"""Kernels that the generators share: geometric skipping, and the conversion of pair indices to node pairs."""

import math

from fiedler.kit import Array, jit

# Keeps the product with a draw finite for a tiny rate.
_MAX_SCALE = 1e300
# Keeps a gap within int64.
_MAX_GAP = 2.0**62


@jit(borrows=True)
def fill_success_indices(exponentials: Array, rate: float, trial_index: int, trial_count: int, out: Array) -> int:
    """Write the indices of the Bernoulli successes after ``trial_index`` to ``out``, and return their number.

    ``rate`` is -ln(1 - p) for the success probability p. Each of ``exponentials``, which are standard exponential
    draws, gives one geometric gap. The loop ends at ``trial_count`` or after the last draw.
    """
    scale = min(1 / rate, _MAX_SCALE)
    for draw_index in range(len(exponentials)):
        gap = exponentials[draw_index] * scale
        trial_index += 1 + int(gap if gap < _MAX_GAP else _MAX_GAP)
        if trial_index >= trial_count:
            return draw_index
        out[draw_index] = trial_index
    return len(exponentials)


@jit(borrows=True)
def decode_pair_indices(
    pair_indices: Array, offset: int, n_nodes: int, directed: bool, sources: Array, targets: Array
) -> None:
    """Write the node pair of each of the increasing ``pair_indices + offset`` to ``sources`` and ``targets``.

    Pairs are indexed in row-major order without the diagonal. Undirected pairs are those of the lower triangle.
    """
    row = 0
    row_start = 0
    row_stop = 0
    for edge in range(len(pair_indices)):
        pair_index = pair_indices[edge] + offset
        if pair_index >= row_stop and directed:
            row = pair_index // (n_nodes - 1)
            row_start = row * (n_nodes - 1)
            row_stop = (row + 1) * (n_nodes - 1)
        elif pair_index >= row_stop:
            if pair_index <= row_stop + row:
                row += 1
            else:  # An upper bound on the row, which the loop below corrects.
                row = int((1 + math.sqrt(8.0 * pair_index + 1)) / 2) + 1
            while row * (row - 1) // 2 > pair_index:
                row -= 1
            row_start = row * (row - 1) // 2
            row_stop = row * (row + 1) // 2
        column = pair_index - row_start
        sources[edge] = row
        targets[edge] = column + (column >= row)  # Branch-free: skip the diagonal.
