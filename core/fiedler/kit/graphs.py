"""Graph construction from arrays, and graph queries that many algorithms use."""

from fiedler.graph.bipartite_detection import required_sides, two_sides
from fiedler.graph.components import connected_pieces, members_of
from fiedler.graph.csr import MAX_INDEX, make_read_only_csr
from fiedler.graph.csr_assembly import require_graph_capacity
from fiedler.graph.csr_ops import compute_entry_rows, has_entries
from fiedler.measures.clustering.triangles import triangles_at
from fiedler.measures.modularity import modularity_of
from fiedler.runtime.arrays import compute_offsets, make_read_only, sort_unique

__all__ = [
    "MAX_INDEX",
    "compute_entry_rows",
    "compute_offsets",
    "connected_pieces",
    "has_entries",
    "make_read_only",
    "make_read_only_csr",
    "members_of",
    "modularity_of",
    "require_graph_capacity",
    "required_sides",
    "sort_unique",
    "triangles_at",
    "two_sides",
]
