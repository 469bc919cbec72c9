"""The code templates that ``fiedler new-plugin`` fills in for each kind of algorithm."""

ALGORITHM_TEMPLATES = {
    "detector": '''class {class_name}(fd.Detector):
    """Group nodes whose degrees fall in the same bin."""

    name = "{name}"
    uses_weights = False

    width: int = Field(default=2, ge=1, description="The width of a degree bin.")


def run_{name}(graph, params, context):
    """Return a community label for each of the nodes 0..n-1 of the networkx ``graph``."""
    return [degree // params.width for _, degree in graph.degree]
''',
    "generator": '''class {class_name}(fd.Generator):
    """Generate a random recursive tree: each node attaches to a uniformly chosen earlier node."""

    name = "{name}"

    n: int = Field(default=20, ge=0, description="The number of nodes.")


def run_{name}(params, context):
    """Return a graph on the nodes 0..n-1. Draw all random numbers from ``context.rng``."""
    children = range(1, params.n)
    parents = [int(context.rng.integers(child)) for child in children]
    return fd.Graph.from_edges(children, parents, nodes=range(params.n))
''',
    "embedder": '''class {class_name}(fd.Embedder):
    """Embed each node as the sum of its neighbours' random vectors."""

    name = "{name}"

    dim: int = Field(default=8, ge=1, description="The number of dimensions.")


def run_{name}(graph, params, context):
    """Return a matrix with a row for each of the nodes 0..n-1. Draw all random numbers from ``context.rng``."""
    random_vectors = context.rng.normal(size=(graph.n_nodes, params.dim))
    return graph.adjacency @ random_vectors
''',
    "score": '''class {class_name}(fd.Score):
    """Sum the weights of the edges between communities."""

    name = "{name}"
    higher_is_better = False

    per_node: bool = Field(default=False, description="Divide by the number of nodes.")


def run_{name}(graph, labels, params, context):
    """Return the score of ``labels``, which holds the community of each of the nodes 0..n-1."""
    edges = graph.edges()
    is_cut = labels[edges.sources] != labels[edges.targets]
    cut_weight = edges.weights_or_ones()[is_cut].sum()
    if params.per_node:
        return cut_weight / max(graph.n_nodes, 1)
    return cut_weight
''',
    "centrality": '''class {class_name}(fd.Centrality):
    """Count the walks that start at each node."""

    name = "{name}"

    steps: int = Field(default=2, ge=1, description="The length of the walks.")


def run_{name}(graph, params, context):
    """Return a centrality value for each of the nodes 0..n-1."""
    walk_counts = [1.0] * graph.n_nodes
    for _ in range(params.steps):
        walk_counts = graph.adjacency @ walk_counts
    return walk_counts
''',
}
IMPLEMENTATION_ARGUMENTS = {
    "detector": ', backend="networkx"',
    "generator": "",
    "embedder": ', supports=["weighted", "directed"]',
    "score": ', supports=["weighted"]',
    "centrality": ', supports=["weighted", "directed"]',
}
"""The source code of the arguments of ``fd.Implementation`` that follow the function."""
