"""The stationary flow of a random walk on nodes and edges, from which the map equation is computed."""

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array
from fiedler.kit.communities import Level, NodeWeights
from fiedler_plugins.map_equation.codelength.kernels import Modules, accumulate_modules, compute_node_cuts

_TELEPORT_PROBABILITY = 0.15
# The power iteration stops at this L1 change.
_TOLERANCE = 1e-10
# A CSR entry must be nonzero.
_MIN_EDGE_FLOW = 1e-300
_ENTRIES_PER_BLOCK = 1 << 17


def build_flow_level(graph: fd.Graph) -> Level:
    """Return the `Level` whose edge weights are the flows between distinct nodes, summed over both directions.

    Its node weights are each node's visit rate and, if ``graph`` is directed, its net outflow.
    """
    graph = graph.rescaled()
    out_strengths = graph.strengths[0]
    if graph.directed:
        flow_per_weight = _compute_directed_flow(graph)
    else:
        flow_per_weight = np.full(graph.n_nodes, 2 / out_strengths.sum())
    edge_flows = np.maximum(graph.adjacency.data * np.repeat(flow_per_weight, graph.csr.lengths()), _MIN_EDGE_FLOW)
    flow_csr = kit.graphs.make_read_only_csr(graph.csr.indptr, graph.csr.indices, edge_flows)
    flow_graph = fd.Graph(flow_csr, graph.nodes, graph.directed)
    if graph.directed:
        outflows, visit_rates = flow_graph.strengths
        net_outflows = outflows - visit_rates
    else:
        visit_rates = out_strengths / out_strengths.sum()
        net_outflows = np.zeros(0)
    return Level(flow_graph.without_loops().symmetrized().csr, NodeWeights(visit_rates.copy(), net_outflows))


def _compute_directed_flow(graph: fd.Graph) -> Array:
    """Return the fraction of all steps that each node sends along one unit of its outgoing weight.

    At a dangling node, and otherwise with a fixed probability, the walk teleports to the source of a random edge.
    Teleportation is not recorded as a step (Lambiotte and Rosvall 2012).
    """
    out_strengths = graph.strengths[0]
    transposed = graph.adjacency.T.tocsr()
    inverse_strengths = np.divide(1, out_strengths, out=np.zeros(graph.n_nodes), where=out_strengths > 0)
    teleport_distribution = out_strengths / out_strengths.sum()
    ranks = teleport_distribution
    change = 1.0
    while change > _TOLERANCE:
        kit.threads.checkpoint()
        next_ranks = transposed @ (ranks * inverse_strengths) * (1 - _TELEPORT_PROBABILITY)
        next_ranks += (1 - next_ranks.sum()) * teleport_distribution
        change = np.abs(next_ranks - ranks).sum()
        ranks = next_ranks
    flow_per_weight: Array = ranks * inverse_strengths / ranks[out_strengths > 0].sum()
    return flow_per_weight


def evaluate_modules(level: Level, labels: Array) -> tuple[float, Modules]:
    """Return the codelength of ``labels`` minus the node entropy, and the flows of its modules."""
    flows, cuts, net_outflows, codelengths = np.zeros((4, level.label_capacity))
    modules = Modules(flows, cuts, net_outflows, codelengths, np.zeros(level.label_capacity, np.int32))
    node_cuts = np.empty(level.n_nodes)
    spans = kit.threads.balanced_spans(level.graph.indptr, _ENTRIES_PER_BLOCK)
    kit.parallel_map(lambda span: compute_node_cuts(level.graph, labels, node_cuts, *span), spans)
    return accumulate_modules(level.node_weights, node_cuts, labels, modules), modules


def compute_node_entropy(level: Level) -> float:
    """Return the entropy of the visit rates in bits, which is the term that does not depend on the partition."""
    visit_rates = level.node_weights.outgoing[level.node_weights.outgoing > 0]
    return -float((visit_rates * np.log2(visit_rates)).sum())
