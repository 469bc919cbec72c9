"""fiedler as a networkx backend. ``import networkx`` loads this module, so it imports nothing."""

_FUNCTION_NOTES = {
    "louvain_communities": "Declines max_level, another threshold, and negative weights.",
    "leiden_communities": "Declines max_level and negative weights. Its refinement is greedy, for any theta.",
    "girvan_newman": "Declines most_valuable_edge and multigraphs.",
    "edge_betweenness_centrality": "Declines k, weight and multigraphs.",
    "average_shortest_path_length": "Declines weight.",
}


def get_info() -> dict[str, object]:
    """Return the metadata for the ``networkx.backend_info`` entry point."""
    return {
        "backend_name": "fiedler",
        "project": "fiedler",
        "package": "fiedler",
        "short_summary": "Compiled community detection, betweenness and path lengths.",
        "functions": {name: {"additional_docs": text} for name, text in _FUNCTION_NOTES.items()},
    }
