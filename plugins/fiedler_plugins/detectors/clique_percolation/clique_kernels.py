"""Bron-Kerbosch clique enumeration with pivoting, among each node's neighbours of higher degree.

The recursion is an explicit stack, so that it can be suspended. Each clique is maximal only among those neighbours.
That is enough for percolation, since together the cliques contain every k-clique.
"""

from typing import NamedTuple

from fiedler.kit import CSR, Array, jit

# The state of a neighbour at one depth, or 0 if it is not adjacent to the whole clique. A branch is a candidate that
# the search will descend into, so `state >> 1` is 1 for candidates and branches, and otherwise 0.
_EXCLUDED = 1
_CANDIDATE = 2
_BRANCH = 3
_MAX_WORK_PER_CALL = 1 << 27
_WORK_PER_STEP = 16


class SearchStack(NamedTuple):
    """The search among one node's neighbours, which are indexed by their position in its CSR row."""

    row_position: Array
    """For each node, its position plus 1 while ``adjacency`` is built, and otherwise 0."""
    adjacency: Array
    states: Array
    """The state of each position at each depth."""
    clique: Array
    """The position that was added to the clique at each depth."""


class Cursor(NamedTuple):
    """The point to resume from: a ``node``, and the ``depth`` in its search, which is -1 before the search starts.

    ``is_new_depth`` is whether the search has just descended to that depth, and has yet to choose its branches.
    """

    node: int
    depth: int
    is_new_depth: bool


@jit
def _start_search(oriented_graph: CSR, neighbors: Array, stack: SearchStack) -> None:
    """Write the adjacency matrix of ``neighbors`` to ``stack``, and mark them all as candidates at depth 0."""
    for index in range(len(neighbors)):
        stack.row_position[neighbors[index]] = index + 1
        stack.states[0, index] = _CANDIDATE
        for column in range(len(neighbors)):
            stack.adjacency[index, column] = 0
    for index in range(len(neighbors)):
        source = neighbors[index]
        for target in oriented_graph.indices[oriented_graph.indptr[source] : oriented_graph.indptr[source + 1]]:
            if stack.row_position[target]:
                column = stack.row_position[target] - 1
                stack.adjacency[index, column] = 1
                stack.adjacency[column, index] = 1
    for node in neighbors:
        stack.row_position[node] = 0


@jit
def _choose_branches(adjacency: Array, states: Array, n_candidates: int) -> None:
    """Mark as `_BRANCH` in ``states`` each candidate that is not adjacent to the pivot.

    The pivot is the candidate or excluded node that is adjacent to the most candidates. Every maximal clique has a node
    that is not adjacent to it.
    """
    pivot = 0
    max_degree = -1
    for index in range(len(states)):
        if states[index] and max_degree < n_candidates - 1:
            degree = 0
            for column in range(len(states)):
                degree += adjacency[index, column] & (states[column] >> 1)
            if degree > max_degree:
                pivot = index
                max_degree = degree
    for index in range(len(states)):
        states[index] += states[index] == _CANDIDATE and not adjacency[pivot, index]  # Branch-free: + 1 is _BRANCH.


@jit
def _enter_depth(node: int, neighbors: Array, k: int, depth: int, stack: SearchStack, output: Array) -> int:
    """Choose the branches at ``depth``, or write a maximal clique and -1 to ``output``. Return the length written.

    The clique consists of ``node`` and ``depth`` of its ``neighbors``. Do neither if it cannot reach ``k`` nodes, or if
    only excluded nodes extend it.
    """
    states = stack.states[depth, : len(neighbors)]
    n_candidates = 0
    n_adjacent = 0
    for state in states:  # Branch-free counts.
        n_candidates += state >> 1
        n_adjacent += state > 0
    if n_candidates and depth + 1 + n_candidates >= k:
        _choose_branches(stack.adjacency, states, n_candidates)
    elif not n_adjacent and depth + 1 >= k:
        for index in range(depth):
            output[index] = neighbors[stack.clique[index]]
        output[depth] = node
        output[depth + 1] = -1
        return depth + 2
    return 0


@jit
def _take_next_branch(n_neighbors: int, depth: int, stack: SearchStack) -> bool:
    """Add the next branch at ``depth`` to ``stack.clique`` and return True, or return False if none remains.

    The branch becomes excluded at ``depth``, and the states at ``depth + 1`` are set from its neighbours.
    """
    states = stack.states[depth]
    index = 0
    while index < n_neighbors and states[index] != _BRANCH:
        index += 1
    if index == n_neighbors:
        return False
    stack.clique[depth] = index
    states[index] = _EXCLUDED
    for column in range(n_neighbors):
        stack.states[depth + 1, column] = stack.adjacency[index, column] * min(states[column], _CANDIDATE)
    return True


@jit(borrows=True)
def list_cliques(oriented_graph: CSR, k: int, cursor: Cursor, stack: SearchStack, output: Array) -> tuple[Cursor, int]:
    """Write cliques of at least ``k`` nodes to ``output``, for a bounded amount of work and while they fit.

    Return the cursor to resume from, and the length written.
    """
    node, depth, is_new_depth = cursor
    length = 0
    work = 0
    while node < len(stack.row_position) and work < _MAX_WORK_PER_CALL:
        if length + len(stack.clique) >= len(output):
            break
        neighbors = oriented_graph.indices[oriented_graph.indptr[node] : oriented_graph.indptr[node + 1]]
        work += _WORK_PER_STEP + len(neighbors) ** 2
        if depth < 0 and len(neighbors) + 1 >= k:
            _start_search(oriented_graph, neighbors, stack)
            depth = 0
            is_new_depth = True
        if depth >= 0:
            if is_new_depth:
                length += _enter_depth(node, neighbors, k, depth, stack, output[length:])
            is_new_depth = _take_next_branch(len(neighbors), depth, stack)
            depth += 1 if is_new_depth else -1
        if depth < 0:
            node += 1
    return Cursor(node, depth, is_new_depth), length
