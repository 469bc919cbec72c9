"""The connected components of each node's ego network, by union-find over the positions in its CSR row.

The row's slice of ``entry_personas`` is first the union-find forest, in which a parent precedes its children, and then
holds the persona of each entry.
"""

from numba import int64

from fiedler.kit import CSR, Array, jit
from fiedler.kit.kernels import find_entry, find_root

# The cost of one binary search, in sequential reads of CSR entries.
_BINARY_SEARCH_COST = 8
_NO_PERSONA = 2**32 - 1


@jit
def _union_sets(parent: Array, first: int, second: int) -> None:
    """Merge the sets of ``first`` and ``second`` in the union-find forest ``parent``, under the smaller root."""
    first = find_root(parent, first)
    second = find_root(parent, second)
    parent[max(first, second)] = min(first, second)


@jit
def _label_components(parent: Array, neighbors: Array, row_position: Array, keep_singletons: bool) -> tuple[int, int]:
    """Replace the forest ``parent`` with persona indices from 0, and clear ``row_position`` at ``neighbors``.

    A component of one neighbour gets `_NO_PERSONA` unless ``keep_singletons``. Return the number of personas that got
    an index, and the number of all components. An empty ``parent`` counts as one singleton component.
    """
    for index in range(len(parent)):
        if parent[index] != index:
            row_position[neighbors[parent[index]]] = 0  # Marks the parent as not a singleton.
    n_personas = 0
    n_components = 0
    for index in range(len(parent)):
        if parent[index] != index:
            parent[index] = parent[parent[index]]
        else:
            n_components += 1
            if keep_singletons or not row_position[neighbors[index]]:
                parent[index] = n_personas
                n_personas += 1
            else:
                parent[index] = _NO_PERSONA
        row_position[neighbors[index]] = 0
    if keep_singletons:
        n_personas = max(n_personas, 1)
    return n_personas, max(n_components, 1)


@jit(borrows=True)
def split_egos(
    graph: CSR,
    row_position: Array,
    keep_singletons: bool,
    entry_personas: Array,
    persona_counts: Array,
    start: int,
    stop: int,
) -> int:
    """Fill ``entry_personas`` and ``persona_counts`` for the nodes ``start:stop``, and return the component count.

    A component of one neighbour gets no persona unless ``keep_singletons``, but is in the returned count.
    ``row_position`` holds each neighbour's position in the current row plus 1, and is all zeros before and after.
    """
    total_components = 0
    for ego in range(start, stop):
        neighbors = graph.indices[graph.indptr[ego] : graph.indptr[ego + 1]]
        parent = entry_personas[graph.indptr[ego] : graph.indptr[ego + 1]]
        for index in range(len(neighbors)):
            parent[index] = index
            row_position[neighbors[index]] = index + 1
        for index in range(len(neighbors)):
            neighbor = int64(neighbors[index])
            is_hub = graph.indptr[neighbor + 1] - graph.indptr[neighbor] > _BINARY_SEARCH_COST * index
            if is_hub:  # Search its row for the ego's neighbours, instead of scanning the row.
                for earlier_index in range(index):
                    if find_entry(graph, neighbor, int64(neighbors[earlier_index])) >= 0:
                        _union_sets(parent, index, earlier_index)
            else:
                for entry in range(graph.indptr[neighbor], graph.indptr[neighbor + 1]):
                    if graph.indices[entry] > neighbor:
                        break
                    if row_position[graph.indices[entry]]:
                        _union_sets(parent, index, row_position[graph.indices[entry]] - 1)
        persona_counts[ego], n_components = _label_components(parent, neighbors, row_position, keep_singletons)
        total_components += n_components
    return total_components


@jit(borrows=True)
def list_persona_edges(
    graph: CSR, entry_personas: Array, persona_offsets: Array, endpoints: Array, entries: Array, start: int, stop: int
) -> int:
    """List each edge from the nodes ``start:stop`` to a higher node that has personas, and return the edge count.

    The edge's two personas are written to a column of ``endpoints``, and its CSR entry to ``entries``.
    ``persona_offsets`` holds the index of each node's first persona.
    """
    edge_count = 0
    for ego in range(start, stop):
        for entry in range(graph.indptr[ego], graph.indptr[ego + 1]):
            neighbor = int64(graph.indices[entry])
            if neighbor > ego and entry_personas[entry] != _NO_PERSONA:
                endpoints[0, edge_count] = persona_offsets[ego] + entry_personas[entry]
                endpoints[1, edge_count] = persona_offsets[neighbor] + entry_personas[find_entry(graph, neighbor, ego)]
                entries[edge_count] = entry
                edge_count += 1
    return edge_count
