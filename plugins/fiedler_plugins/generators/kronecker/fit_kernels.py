"""Kernels for KronFit: Metropolis sampling of the node permutation, and the log-likelihood of the edges.

A position is a row of the Kronecker power, with one base-``initiator_size`` digit per level. ``tables[chunk, cell]``
holds the log-probability and the probability that one chunk of digits contributes to a pair.
"""

import math
from typing import NamedTuple

from numba import int64, uint32, uint64

from fiedler.kit import CSR, Array, jit
from fiedler.kit.kernels import random_below, random_bits, random_uniform

# A position's digits are packed into chunks of this many bits, so that one table lookup covers several levels.
CHUNK_BITS = 6
_CHUNK_MASK = 2**CHUNK_BITS - 1


class Permutation(NamedTuple):
    """The assignment of nodes to positions."""

    positions: Array
    """Each node's position."""
    packed_positions: Array
    """Each node's position, packed into chunks."""
    inverse: Array
    """The node at each position, or -1."""
    packing_table: Array
    """The packed form of every position."""


@jit
def _get_cell_index(source: int, target: int, chunk: int) -> int:
    """Return the index of the packed positions ``source`` and ``target`` in the table of ``chunk``."""
    shift = CHUNK_BITS * chunk
    cell: int = uint32((source >> shift & _CHUNK_MASK) << CHUNK_BITS | target >> shift & _CHUNK_MASK)
    return cell


@jit
def _compute_edge_term(tables: Array, source: int, target: int) -> float:
    """Return log p - log(1 - p), which an edge adds to the log-likelihood of the empty graph.

    p is the probability in ``tables`` of the packed positions ``source`` and ``target``. As for the empty graph, log(1
    - p) is expanded to second order.
    """
    log_probability = 0.0
    probability = 1.0
    for chunk in range(len(tables)):
        cell = _get_cell_index(source, target, 0)
        log_probability += tables[chunk, cell, 0]
        probability *= tables[chunk, cell, 1]
        source = source >> CHUNK_BITS
        target = target >> CHUNK_BITS
    return log_probability + probability * (1 + probability / 2)


@jit
def _compute_move_delta(
    csr: CSR, tables: Array, permutation: Permutation, node: int, partner: int, old: int, new: int
) -> float:
    """Return the change in the terms of the edges of ``node`` if it swaps with ``partner``.

    ``old`` and ``new`` are the packed positions of ``node`` before and after the swap.
    """
    delta = 0.0
    for entry in range(csr.indptr[node], csr.indptr[node + 1]):
        neighbor = csr.indices[entry]
        neighbor_position = permutation.packed_positions[neighbor]
        if neighbor != partner:
            new_term = _compute_edge_term(tables, new, neighbor_position)
            delta += new_term - _compute_edge_term(tables, old, neighbor_position)
        else:  # This edge is visited from both endpoints.
            delta += (_compute_edge_term(tables, new, old) - _compute_edge_term(tables, old, new)) / 2
    return delta


@jit
def _propose_position(position: int, digit_weights: Array, base: int, rng_state: Array) -> int:
    """Return a uniform position (probability 1/8), or ``position`` with one digit changed (2/8) or two swapped (5/8).

    ``digit_weights[i]`` is ``base ** i``. Swapping two digits keeps the expected degree. If they are equal, one digit
    is changed instead.
    """
    bits = random_bits(rng_state)
    digit_count = uint64(len(digit_weights))
    first_weight = digit_weights[((bits & uint64(0xFFFF)) * digit_count) >> uint64(16)]
    second_weight = digit_weights[((bits >> uint64(16) & uint64(0xFFFF)) * digit_count) >> uint64(16)]
    move_type = bits >> uint64(61)
    first_digit = int64(uint32(position) // first_weight % uint32(base))
    second_digit = int64(uint32(position) // second_weight % uint32(base))
    if move_type == 0:
        return random_below(rng_state, digit_weights[-1] * base)
    proposal: int = position + (second_digit - first_digit) * (int64(first_weight) - int64(second_weight))
    if move_type < 3 or first_digit == second_digit:
        new_digit = (first_digit + 1 + random_below(rng_state, base - 1)) % base
        proposal = position + (new_digit - first_digit) * first_weight
    return proposal


@jit(borrows=True)
def run_metropolis(
    csrs: tuple[CSR, CSR],
    tables: tuple[Array, Array],
    permutation: Permutation,
    digit_weights: Array,
    initiator_size: int,
    proposal_count: int,
    rng_state: Array,
) -> None:
    """Update ``permutation`` with ``proposal_count`` Metropolis steps, each of which proposes to swap two positions.

    The second of ``csrs`` and of ``tables`` is for incoming edges. That table is empty for an undirected graph.
    """
    direction_count = 2 if len(tables[1]) else 1
    for _ in range(proposal_count):
        node = random_below(rng_state, len(permutation.positions))
        old_position = permutation.positions[node]
        new_position = _propose_position(old_position, digit_weights, initiator_size, rng_state)
        partner = permutation.inverse[new_position]
        old_packed = permutation.packed_positions[node]
        new_packed = permutation.packing_table[new_position]
        delta = 0.0
        for direction in range(direction_count):
            csr = csrs[direction]
            table = tables[direction]
            delta += _compute_move_delta(csr, table, permutation, node, partner, old_packed, new_packed)
            if partner >= 0:
                delta += _compute_move_delta(csr, table, permutation, partner, node, new_packed, old_packed)
        if delta >= 0 or random_uniform(rng_state) < math.exp(delta):
            permutation.positions[node] = new_position
            permutation.packed_positions[node] = new_packed
            permutation.inverse[new_position] = node
            permutation.inverse[old_position] = partner
            if partner >= 0:
                permutation.positions[partner] = old_position
                permutation.packed_positions[partner] = old_packed


@jit(borrows=True)
def accumulate_edge_terms(csr: CSR, tables: Array, packed_positions: Array, cell_gradients: Array) -> float:
    """Return the sum of the edge terms. Add each term's derivative by log p to its cells of ``cell_gradients``."""
    total = 0.0
    for node in range(len(packed_positions)):
        for entry in range(csr.indptr[node], csr.indptr[node + 1]):
            source = packed_positions[node]
            target = packed_positions[csr.indices[entry]]
            total += _compute_edge_term(tables, source, target)
            probability = 1.0
            for chunk in range(len(tables)):
                probability *= tables[chunk, _get_cell_index(source, target, chunk), 1]
            for chunk in range(len(tables)):
                cell_gradients[chunk, _get_cell_index(source, target, chunk)] += 1 + probability * (1 + probability)
    return total
