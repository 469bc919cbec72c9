"""Preferential attachment: each node occurs among the edges' endpoints as often as its degree."""

from fiedler.kit import Array, jit
from fiedler.kit.kernels import random_below


@jit(borrows=True)
def attach_nodes(endpoints: Array, m: int, start: int, stop: int, last_source: Array, rng_state: Array) -> None:
    """Write ``m`` edges with distinct targets to ``endpoints`` for each of the nodes ``start:stop``.

    ``endpoints`` is a flat array of (source, target) pairs, filled up to node ``start``. Targets are drawn in
    proportion to degree. ``last_source[v]`` is updated to the last node that attached to ``v``, which detects a
    duplicate target.
    """
    for node in range(start, stop):
        previous_size = 2 * m * (node - m)
        size = previous_size
        while size < previous_size + 2 * m:
            target = endpoints[random_below(rng_state, previous_size)]
            if last_source[target] != node:
                last_source[target] = node
                endpoints[size] = node
                endpoints[size + 1] = target
                size += 2
