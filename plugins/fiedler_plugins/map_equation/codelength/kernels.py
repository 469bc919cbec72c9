"""Kernels for the two-level map equation.

An edge weight is the flow between two nodes, summed over both directions. A node's first weight is its visit rate, and
for a directed flow its second weight is its net outflow. Both are additive over a module, so a `Level` can store them.
"""

import math
from typing import NamedTuple

from fiedler.kit import CSR, Array, jit
from fiedler.kit.communities import AnyNodeWeights


class Modules(NamedTuple):
    """The totals of each module."""

    flow: Array
    """The sum of its nodes' visit rates."""
    cut: Array
    """The exit flow plus the entry flow."""
    net_outflow: Array
    """The exit flow minus the entry flow."""
    codelength: Array
    """Its term of the codelength."""
    sizes: Array


@jit
def plogp(probability: float) -> float:
    """Return p log2(p), which is 0 for p = 0."""
    return probability * math.log2(probability) if probability > 0 else 0.0


@jit
def compute_module_codelength(flow: float, cut: float, net_outflow: float) -> float:
    """Return one module's term of the codelength, in bits."""
    exit_flow = (cut + net_outflow) / 2
    exit_term = plogp(exit_flow)
    entry_term = plogp((cut - net_outflow) / 2) if net_outflow else exit_term
    return plogp(exit_flow + flow) - exit_term - entry_term


@jit(borrows=True)
def compute_node_cuts(csr: CSR, labels: Array, node_cuts: Array, start: int, stop: int) -> None:
    """Write the flow between each of the nodes ``start:stop`` and the other modules to ``node_cuts``."""
    for node in range(start, stop):
        module = labels[node]
        cut = 0.0
        for entry in range(csr.indptr[node], csr.indptr[node + 1]):
            cut += csr.weights[entry] * (labels[csr.indices[entry]] != module)  # Branch-free.
        node_cuts[node] = cut


@jit(borrows=True)
def accumulate_modules(node_weights: AnyNodeWeights, node_cuts: Array, labels: Array, modules: Modules) -> float:
    """Fill the zero-initialised ``modules``, and return the codelength minus the entropy of the visit rates."""
    for node in range(len(labels)):
        module = labels[node]
        modules.sizes[module] += 1
        modules.flow[module] += node_weights.outgoing[node]
        modules.cut[module] += node_cuts[node]
        if len(node_weights.incoming):
            modules.net_outflow[module] += node_weights.incoming[node]
    codelength = 0.0
    total_exit_flow = 0.0
    for module in range(len(modules.flow)):
        if modules.sizes[module]:
            modules.codelength[module] = compute_module_codelength(
                modules.flow[module], modules.cut[module], modules.net_outflow[module]
            )
            codelength += modules.codelength[module]
            total_exit_flow += modules.cut[module] / 2
    return codelength + plogp(total_exit_flow)
