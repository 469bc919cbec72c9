"""Top-k selection by insertion sort. Each query's list stays sorted by descending score."""

from fiedler.runtime.arrays import Array
from fiedler.runtime.jit import jit

_ROWS_PER_BLOCK = 64


@jit(borrows=True)
def update_top_k(products: Array, half_squared_norms: Array, first_row: int, scores: Array, nearest: Array) -> None:
    """Merge a tile of rows, numbered from ``first_row``, into each query's ``scores`` and ``nearest``.

    The score of row y for query x is x.y - |y|^2 / 2, which increases as y approaches x. The earlier row wins a tie.
    Few rows exceed the lowest stored score, so each block is tested first in a loop that vectorizes.
    """
    last_rank = scores.shape[1] - 1
    for query in range(len(products)):
        for start in range(0, len(half_squared_norms), _ROWS_PER_BLOCK):
            block_products = products[query, start : start + _ROWS_PER_BLOCK]
            block_norms = half_squared_norms[start : start + _ROWS_PER_BLOCK]
            min_score = scores[query, last_rank]
            has_candidate = False
            for row in range(len(block_norms)):
                has_candidate |= block_products[row] - block_norms[row] > min_score
            if not has_candidate:
                continue
            for row in range(len(block_norms)):
                score = block_products[row] - block_norms[row]
                if score > scores[query, last_rank]:
                    rank = last_rank
                    while rank > 0 and score > scores[query, rank - 1]:
                        scores[query, rank] = scores[query, rank - 1]
                        nearest[query, rank] = nearest[query, rank - 1]
                        rank -= 1
                    scores[query, rank] = score
                    nearest[query, rank] = first_row + start + row
