"""Small kernels over a CSR, shared by the core and by plugins.

An empty ``weights`` array stands for weights of 1, and an empty ``groups`` array for a single group. The union-find
kernels use a ``parent`` array in which no parent is greater than its child, so a root is its set's smallest node.
"""

from numba import int64, uint32, uint64

from fiedler.graph.csr import CSR
from fiedler.runtime.arrays import Array
from fiedler.runtime.jit import atomics, jit
from fiedler.runtime.random_kernels import mix_bits


@jit
def weight_at(graph: CSR, entry: int) -> float:
    """Return the weight of ``entry``, which is 1 if ``graph`` is unweighted."""
    return graph.weights[entry] if len(graph.weights) else 1.0


@jit
def find_entry(graph: CSR, source: int, target: int) -> int:
    """Return the offset of the arc from ``source`` to ``target``, or -1, by binary search."""
    low = int64(graph.indptr[source])
    high = int64(graph.indptr[source + 1])
    while low < high:
        middle = (low + high) >> 1
        if graph.indices[middle] < target:
            low = middle + 1
        else:
            high = middle
    return int(low) if low < graph.indptr[source + 1] and graph.indices[low] == target else -1


@jit(borrows=True)
def mark_stored_pairs(csr: CSR, sources: Array, targets: Array, is_stored: Array) -> None:
    """Set ``is_stored`` to whether ``csr`` has an entry for each pair of ``sources`` and ``targets``."""
    for pair in range(len(sources)):
        is_stored[pair] = find_entry(csr, sources[pair], targets[pair]) >= 0


@jit(borrows=True)
def fill_loop_weights(csr: CSR, loop_weights: Array, start: int, stop: int) -> None:
    """Set ``loop_weights[start:stop]`` to the weight of each node's loop, or zero."""
    for node in range(start, stop):
        entry = find_entry(csr, node, node)
        loop_weights[node] = weight_at(csr, entry) if entry >= 0 else 0.0


@jit(borrows=True)
def add_strengths(csr: CSR, out_strengths: Array, in_strengths: Array) -> None:
    """Add the row sums to ``out_strengths``, and the column sums to ``in_strengths`` unless that is empty."""
    for node in range(len(out_strengths)):
        for entry in range(csr.indptr[node], csr.indptr[node + 1]):
            out_strengths[node] += weight_at(csr, entry)
            if len(in_strengths):
                in_strengths[csr.indices[entry]] += weight_at(csr, entry)


@jit
def find_root(parent: Array, node: int) -> int:
    """Return the root of ``node`` in the union-find forest ``parent``, which path halving modifies in place."""
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@jit(borrows=True)
def union_neighbors(
    csr: CSR, undirected: bool, groups: Array, first_nodes: Array, parent: Array, start: int, stop: int
) -> None:
    """Union the endpoints of each edge in rows ``start:stop`` that lies within one of ``groups``.

    Threads may share ``parent``: a root is linked by compare-and-swap, and path halving never writes to a root.

    An ``undirected`` edge need be visited from one endpoint only. That is the greater endpoint; or, if ``first_nodes``
    has each group's first node, an endpoint that is not yet in that node's set. Where the groups are connected, most
    rows then exit after their first entries.
    """
    for node in range(start, stop):
        root = find_root(parent, node)
        final_root = first_nodes[groups[node]] if len(first_nodes) else -1
        for entry in range(csr.indptr[node], csr.indptr[node + 1]):
            neighbor = int64(csr.indices[entry])
            if root == final_root:
                break
            if undirected and neighbor >= node and not len(first_nodes):
                break
            if parent[neighbor] == root:
                continue
            if len(groups) == 0 or groups[neighbor] == groups[node]:
                other_root = neighbor
                while root != other_root:
                    root = find_root(parent, root)
                    other_root = find_root(parent, other_root)
                    smaller_root = min(root, other_root)
                    other_root = max(root, other_root)
                    root = smaller_root
                    if root != other_root and atomics.compare_and_swap(parent, other_root, other_root, root):
                        break


@jit(borrows=True)
def assign_two_coloring(csr: CSR, colors: Array, queue: Array) -> bool:
    """Fill the zeroed ``colors`` with 1 and -1 by breadth-first search. Return False if the graph has an odd cycle.

    ``queue`` is a scratch array with one element per node.
    """
    head = 0
    tail = 0
    for root in range(len(colors)):
        if not colors[root]:
            colors[root] = 1
            queue[tail] = root
            tail += 1
        while head < tail:
            node = queue[head]
            head += 1
            for neighbor in csr.indices[csr.indptr[node] : csr.indptr[node + 1]]:
                if colors[neighbor] == colors[node]:
                    return False
                if not colors[neighbor]:
                    colors[neighbor] = -colors[node]
                    queue[tail] = neighbor
                    tail += 1
    return True


@jit(borrows=True)
def number_sets(parent: Array) -> int:
    """Overwrite the forest ``parent`` with set labels, in order of first node, and return the number of sets.

    Every parent must precede its children.
    """
    set_count = 0
    for node in range(len(parent)):
        if parent[node] == node:
            parent[node] = set_count
            set_count += 1
        else:
            parent[node] = parent[parent[node]]
    return set_count


@jit(borrows=True)
def compute_mirror_checksum(sources: Array, targets: Array, weight_bits: Array) -> tuple[int, int]:
    """Return the count and the hash sum of the edges with source < target, minus those with source > target.

    Both are modulo 2^64, and are 0 if reversing the edges gives the same multiset. ``weight_bits`` has each weight's
    bit pattern, or is empty to ignore the weights.
    """
    count_difference = uint64(0)
    checksum = uint64(0)
    for edge in range(len(sources)):
        smaller = min(sources[edge], targets[edge])
        greater = max(sources[edge], targets[edge])
        edge_hash = mix_bits(uint64(smaller) << uint64(32) | uint64(greater))
        if len(weight_bits):
            edge_hash = mix_bits(edge_hash ^ weight_bits[edge])
        # Branch-free: 1, -1 modulo 2^64, or 0 for a loop.
        sign = uint64(sources[edge] < targets[edge]) - uint64(sources[edge] > targets[edge])
        count_difference += sign
        checksum += sign * edge_hash
    return count_difference, checksum


@jit(borrows=True)
def copy_induced_rows(csr: CSR, nodes: Array, new_positions: Array, groups: Array, out: CSR) -> int:
    """Copy the rows of ``nodes`` to ``out``, renumbered by ``new_positions``, and return the entry count.

    A neighbor is omitted if its new position is -1 or it is in another of ``groups``. ``out.indptr`` receives the row
    lengths.
    """
    entry_count = 0
    for row, node in enumerate(nodes):
        row_start = entry_count
        for entry in range(csr.indptr[node], csr.indptr[node + 1]):
            column = new_positions[csr.indices[entry]]
            out.indices[uint64(entry_count)] = column
            if len(csr.weights):
                out.weights[uint64(entry_count)] = csr.weights[entry]
            is_same_group = len(groups) == 0 or groups[csr.indices[entry]] == groups[node]
            entry_count += (column >= 0) & is_same_group  # Branch-free: the next entry overwrites an omitted one.
        out.indptr[row] = entry_count - row_start
    return entry_count


@jit(borrows=True)
def apply_laplacian_by_differences(csr: CSR, directed: bool, signal: Array, out: Array) -> None:
    """Add the Laplacian of ``signal`` to the zeroed ``out``. An arc counts at both endpoints.

    It is summed from differences, so that it is exactly zero where neighbors have equal values.
    """
    for node in range(len(out)):
        row_sum = 0.0
        for entry in range(csr.indptr[node], csr.indptr[node + 1]):
            difference = weight_at(csr, entry) * (signal[node] - signal[csr.indices[entry]])
            row_sum += difference
            if directed:
                out[csr.indices[entry]] -= difference
        out[node] += row_sum


@jit(borrows=True)
def add_transpose(csr: CSR, transpose: CSR, out: CSR, start: int, stop: int) -> int:
    """Merge rows ``start:stop`` of ``csr`` and ``transpose`` into ``out``, and return the entry count.

    The weights of opposite arcs are summed, but a loop's counts once. ``out.indptr`` receives the row lengths.
    """
    entry_count = 0
    sentinel = len(csr.indptr)  # Greater than every column.
    for node in range(start, stop):
        out_entry = csr.indptr[node]
        in_entry = transpose.indptr[node]
        row_start = entry_count
        while out_entry < csr.indptr[node + 1] or in_entry < transpose.indptr[node + 1]:
            successor = csr.indices[out_entry] if out_entry < csr.indptr[node + 1] else sentinel
            predecessor = transpose.indices[in_entry] if in_entry < transpose.indptr[node + 1] else sentinel
            column = min(successor, predecessor)
            out.indices[uint64(entry_count)] = column
            # Branch-free: which side has the column is unpredictable, so both weights are read and then masked.
            has_out_arc = successor == column
            has_in_arc = predecessor == column
            if len(out.weights):
                last_entry = uint32(len(csr.indices) - 1)
                out_weight = weight_at(csr, min(out_entry, last_entry))
                in_weight = weight_at(transpose, min(in_entry, last_entry))
                counts_in_arc = has_in_arc & (column != node)
                out.weights[uint64(entry_count)] = out_weight * has_out_arc + in_weight * counts_in_arc
            out_entry = uint32(out_entry + has_out_arc)
            in_entry = uint32(in_entry + has_in_arc)
            entry_count += 1
        out.indptr[node - start] = entry_count - row_start
    return entry_count
