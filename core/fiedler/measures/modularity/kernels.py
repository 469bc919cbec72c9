"""Kernels that sum the intra-community edge weight: of one partition, or of every level of a dendrogram in one pass."""

from numba import int64

from fiedler.graph.csr import CSR
from fiedler.graph.kernels import weight_at
from fiedler.runtime.arrays import Array
from fiedler.runtime.jit import jit


@jit(borrows=True)
def sum_internal_weight(graph: CSR, labels: Array, loop_factor: int, degrees: Array, start: int, stop: int) -> float:
    """Return the weight of the entries in rows ``start:stop`` whose endpoints have the same label.

    Each row's total weight is written to ``degrees``. A self-loop counts ``loop_factor`` times.
    """
    total = 0.0
    for node in range(start, stop):
        internal_weight = 0.0
        row_weight = 0.0
        # An unweighted graph is counted in integers, which leaves no branch to mispredict.
        internal_count = 0
        row_count = 0
        for entry in range(graph.indptr[node], graph.indptr[node + 1]):
            multiplicity = loop_factor if graph.indices[entry] == node else 1
            internal_multiplicity = multiplicity * (labels[graph.indices[entry]] == labels[node])  # Branch-free.
            if len(graph.weights):
                row_weight += multiplicity * graph.weights[entry]
                internal_weight += internal_multiplicity * graph.weights[entry]
            else:
                row_count += multiplicity
                internal_count += internal_multiplicity
        degrees[node] = row_weight + row_count
        total += internal_weight + internal_count
    return total


@jit(borrows=True)
def add_weight_by_merge(graph: CSR, labels: Array, parent: Array, merge_step: Array, step_weights: Array) -> None:
    """Add each entry's weight to ``step_weights`` at the merge step that first puts its endpoints in one group.

    Step 0 is for endpoints that have the same label. Group ``g`` joins ``parent[g]`` at ``merge_step[g]``, counted
    from 1, and a root has a step after the last merge. Steps increase toward the root, so ascending from the group
    that merged earlier arrives at the lowest common ancestor.
    """
    for node in range(len(labels)):
        for entry in range(graph.indptr[node], graph.indptr[node + 1]):
            group = labels[node]
            other_group = labels[graph.indices[entry]]
            step = int64(0)
            while group != other_group and step < len(step_weights):
                if merge_step[group] > merge_step[other_group]:
                    group, other_group = other_group, group
                step = merge_step[group]
                group = parent[group]
            if step < len(step_weights):
                step_weights[step] += weight_at(graph, entry)
