"""Breadth-first search over the clique overlap graph, whose edges are found through an inverted index."""

from typing import NamedTuple

from numba import int64

from fiedler.kit import Array, jit

# In clique members compared.
_MAX_WORK_PER_CALL = 1 << 24


class CliqueIndex(NamedTuple):
    """Clique ``c`` is ``members[offsets[c]:offsets[c + 1]]``, sorted by the number of cliques that each member is in.

    Node ``u`` is in the cliques ``node_cliques[starts[u]:stops[u]]``, from which labelled cliques are removed.
    """

    offsets: Array
    members: Array
    starts: Array
    stops: Array
    node_cliques: Array


@jit(borrows=True)
def label_cliques(
    index: CliqueIndex, min_overlap: int, labels: Array, queue: Array, last_clique: Array, cursor: Array
) -> None:
    """Replace each -1 in ``labels`` with the first clique that is connected to it by overlaps of ``min_overlap`` nodes.

    ``last_clique`` holds the clique that last marked each node. Labelled cliques are removed from the node lists of
    ``index``. A call does a bounded amount of work, and ``cursor`` keeps the head and the tail of ``queue``, and the
    first unlabelled clique. The labelling is complete when the head reaches ``len(labels)``.
    """
    offsets, members, starts, stops, node_cliques = index
    head = cursor[0]["head"]
    tail = cursor[0]["tail"]
    first_unlabelled = cursor[0]["first_unlabelled"]
    work = 0
    while head < len(labels) and work < _MAX_WORK_PER_CALL:
        if head == tail:
            while labels[first_unlabelled] >= 0:
                first_unlabelled += 1
            labels[first_unlabelled] = first_unlabelled
            queue[tail] = first_unlabelled
            tail += 1
        clique = queue[head]
        head += 1
        for node in members[offsets[clique] : offsets[clique + 1]]:
            last_clique[node] = clique
        # The overlap cannot lie within the last `min_overlap - 1` members, so the long lists of hubs are skipped.
        for node in members[offsets[clique] : offsets[clique + 1] - min_overlap + 1]:
            write_index = starts[node]
            for candidate in node_cliques[starts[node] : stops[node]]:
                if labels[candidate] >= 0:
                    continue
                overlap = 0
                for member in members[offsets[candidate] : offsets[candidate + 1]]:
                    overlap += last_clique[member] == clique  # Branch-free.
                work += int64(offsets[candidate + 1] - offsets[candidate])
                if overlap >= min_overlap:
                    labels[candidate] = labels[clique]
                    queue[tail] = candidate
                    tail += 1
                else:
                    node_cliques[write_index] = candidate
                    write_index += 1
            stops[node] = write_index
    cursor[0]["head"] = head
    cursor[0]["tail"] = tail
    cursor[0]["first_unlabelled"] = first_unlabelled
