"""The conformance rules. A ``check_*`` function reports a violation by returning a message or by raising."""

import copy
import pickle
import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from fiedler.contract.implementation import Implementation
from fiedler.contract.kinds import KINDS
from fiedler.graph.graph import Graph
from fiedler.runtime.settings import override_settings
from fiedler.testing.subjects import TEST_GRAPH_NODE_COUNT, Subject, are_results_equal, make_test_graph

_GRAPH_PAIR_COUNT = 12
"""The number of graph pairs on which a declared capability may show its effect."""

_PairFactory: TypeAlias = Callable[[int, "np.random.Generator"], tuple[Graph, Graph]]


@dataclass(frozen=True)
class Rule:
    """A ``check_*`` function, and the description by which reports name it."""

    description: str
    function: Callable[[Subject], str | None]

    def __call__(self, subject: Subject) -> str | None:
        return self.function(subject)


def check_complete_result(subject: Subject) -> str | None:
    """Check that the result covers every node, which the registry enforces, and survives pickling."""
    result = subject.run(make_test_graph())
    if not are_results_equal(result, pickle.loads(pickle.dumps(result))):
        return "its result changes when it is pickled"
    return None


def check_determinism(subject: Subject) -> str | None:
    """Check that one seed gives one result, at any thread count."""
    for seed in range(3):
        results = []
        for threads in (1, 1, 3):
            with override_settings(threads=threads):
                results.append(subject.run(make_test_graph(seed), seed))
        serial, serial_repeat, parallel = results
        if not are_results_equal(serial, serial_repeat):
            return "one seed gave two results; draw all randomness from context.rng"
        if not are_results_equal(serial_repeat, parallel):
            return "its result depends on the number of threads"
    return None


def _get_global_random_state() -> Any:
    """Return a comparable snapshot of the global generators of Python and numpy."""
    return random.getstate(), pickle.dumps(np.random.get_state())  # noqa: NPY002


def check_global_random_state(subject: Subject) -> str | None:
    """Check that a run leaves the global generators of Python and numpy unchanged."""
    # Advance both generators, so that reseeding with the previous seed is detected too.
    random.random()
    np.random.random()  # noqa: NPY002
    initial_state = _get_global_random_state()
    subject.run(make_test_graph())
    if _get_global_random_state() != initial_state:
        return "it used or seeded the global generator; use context.rng"
    return None


def check_inputs_unchanged(subject: Subject) -> str | None:
    """Check that a run modifies no input array. Optional labels are omitted, since they may start a long training."""
    graph = make_test_graph()
    input_kinds = subject.implementation.algorithm.inputs
    inputs = subject.make_inputs(graph)
    data = {name: value for name, value in inputs.items() if input_kinds[name] not in ("labels", "graph")}
    original_arrays = copy.deepcopy([*graph.csr, *data.values()])
    subject.run(graph, **data)
    if not all(map(np.array_equal, original_arrays, [*graph.csr, *data.values()])):
        return "it modified an input array"
    return None


def check_empty_graphs(subject: Subject) -> None:
    """Run on edgeless graphs of 0, 1 and 3 nodes, omitting the first if ``subject`` requires seed nodes.

    The registry raises for an output of the wrong length.
    """
    requires_seed_nodes = "nodes" in subject.implementation.algorithm.inputs.values() and subject.requires_inputs
    node_counts = (1, 3) if requires_seed_nodes else (0, 1, 3)
    for n_nodes in node_counts:
        subject.run(Graph.from_edges([], [], nodes=range(n_nodes)))


def check_disconnected_graph(subject: Subject) -> None:
    """Run on two triangles with a self-loop and an isolated node."""
    subject.run(Graph.from_edges([0, 1, 2, 3, 4, 5, 5], [1, 2, 0, 4, 5, 3, 5], nodes=range(7)))


def check_node_order_invariance(subject: Subject) -> str | None:
    """Check that permuting the nodes changes no score and no node's value, unless another seed does too."""
    graph = make_test_graph()
    sources, targets, _ = graph.edges()
    permutation = np.random.default_rng(0).permutation(graph.n_nodes)
    permuted_graph = Graph.from_edges(graph.nodes[sources], graph.nodes[targets], nodes=graph.nodes[permutation])
    result = subject.run(graph)
    if are_results_equal(result, subject.run(permuted_graph)):
        return None
    depends_on_seed = not are_results_equal(result, subject.run(graph, 1))
    if depends_on_seed:
        return None
    return "its result changes with the order of the nodes; return the values in the order 0..n-1"


def check_label_invariance(subject: Subject) -> str | None:
    """Check that renumbering the communities doesn't change the score."""
    labels = np.minimum(np.arange(TEST_GRAPH_NODE_COUNT) // 5, 2)
    renumbered_labels = 2 - labels
    score = subject.run(make_test_graph(), partition=labels)
    renumbered_score = subject.run(make_test_graph(), partition=renumbered_labels)
    if not are_results_equal(score, renumbered_score):
        return "its score changes when the communities are numbered differently"
    return None


def check_optimised_score(subject: Subject) -> None:
    """Evaluate the score that the detector optimises, which must be registered and must accept its result."""
    partition = subject.run(make_test_graph())
    subject.registry.score(partition.graph, partition)


def check_null_model_node_count(subject: Subject) -> str | None:
    """Check that a null model preserves the node count, given only the graph and its required parameters."""
    graph = make_test_graph()
    fields = subject.implementation.algorithm.model_fields
    optional_names = {name for name, field in fields.items() if not field.is_required()}
    required_params = {name: value for name, value in subject.params.items() if name not in optional_names}
    null_model = replace(subject, params=required_params)
    sample = null_model.run(graph, **null_model.make_inputs(graph))
    if sample.n_nodes != graph.n_nodes:
        return f"it returned {sample.n_nodes} nodes for a graph of {graph.n_nodes}"
    return None


def check_fit_round_trip(subject: Subject) -> str | None:
    """Check that a model fitted to a generated graph generates at least as many nodes."""
    graph = subject.run(make_test_graph())
    model = subject.registry.fit(graph, subject.implementation.algorithm.name)
    if subject.registry.generate(model, seed=0).n_nodes < graph.n_nodes:
        return "the fitted model has fewer nodes than the graph"
    return None


def _check_capability(subject: Subject, capability: str, make_pair: _PairFactory) -> str | None:
    """Check that the results differ on some pair of graphs from ``make_pair``, which differ only in ``capability``."""
    for seed in range(_GRAPH_PAIR_COUNT):
        first_graph, second_graph = make_pair(seed, np.random.default_rng(seed))
        if not are_results_equal(subject.run(first_graph), subject.run(second_graph)):
            return None
    return f"it declares support for {capability} graphs, but that never changed its result"


def check_weight_support(subject: Subject) -> str | None:
    """Check that edge weights affect the result."""

    def make_pair(seed: int, rng: "np.random.Generator") -> tuple[Graph, Graph]:
        """Return the test graph of ``seed`` with random positive integer weights, and with unit weights."""
        weighted_graph = make_test_graph(seed, lambda edge_count: np.ceil(rng.lognormal(1, 2, edge_count)))
        return weighted_graph, make_test_graph(seed, np.ones)

    problem = _check_capability(subject, "weighted", make_pair)
    if problem is None or _responds_to_weight_groups(subject, internal_weight=5, external_weight=1):
        return None
    return problem


def check_sign_support(subject: Subject) -> str | None:
    """Check that the signs of the weights affect the result."""

    def make_pair(seed: int, rng: "np.random.Generator") -> tuple[Graph, Graph]:
        """Return the test graph of ``seed`` with random weights of -1 or 1, and with unit weights."""
        signed_graph = make_test_graph(seed, lambda edge_count: rng.choice([-1, 1], edge_count))
        return signed_graph, make_test_graph(seed, np.ones)

    problem = _check_capability(subject, "signed", make_pair)
    if problem is None or _responds_to_weight_groups(subject, internal_weight=1, external_weight=-1):
        return None
    return problem


def _responds_to_weight_groups(subject: Subject, *, internal_weight: float, external_weight: float) -> bool:
    """Return whether the result on a complete graph changes if its weights, rather than being 1, show two groups.

    An inferential method is right to ignore random weights, but not these.
    """
    sources, targets = np.triu_indices(TEST_GRAPH_NODE_COUNT, 1)
    weights = np.where(sources % 2 == targets % 2, internal_weight, external_weight)
    result = subject.run(Graph.from_edges(sources, targets, weights))
    return not are_results_equal(result, subject.run(Graph.from_edges(sources, targets, np.ones(len(weights)))))


def check_direction_support(subject: Subject) -> str | None:
    """Check that direction affects the result.

    A count such as the degree may not depend on the orientation of an arc, but it must distinguish two arcs from one.
    """
    make_pair = _make_reciprocal_pair if subject.kind.is_permutation_invariant else _make_reoriented_pair
    return _check_capability(subject, "directed", make_pair)


def _make_reciprocal_pair(seed: int, rng: "np.random.Generator") -> tuple[Graph, Graph]:
    """Return a directed graph in which about half of the arcs are reciprocated, and its undirected version."""
    oriented_graph = make_test_graph(seed, direction_rng=rng)
    sources, targets, _ = oriented_graph.edges()
    is_reciprocated = rng.random(len(sources)) < 0.5
    source_ids = oriented_graph.nodes[np.append(sources, targets[is_reciprocated])]
    target_ids = oriented_graph.nodes[np.append(targets, sources[is_reciprocated])]
    graph = Graph.from_edges(source_ids, target_ids, nodes=oriented_graph.nodes, directed=True)
    return graph, graph.undirected()


def _make_reoriented_pair(seed: int, rng: "np.random.Generator") -> tuple[Graph, Graph]:
    """Return two random orientations of the test graph of ``seed``.

    For the last seed, `_GRAPH_PAIR_COUNT` - 1, return a transitive and a random tournament instead.
    """
    if seed < _GRAPH_PAIR_COUNT - 1:
        return make_test_graph(seed, direction_rng=rng), make_test_graph(seed, direction_rng=rng)
    # The last pair is a transitive and a random tournament, which even the most conservative method distinguishes.
    transitive_arcs = np.triu_indices(TEST_GRAPH_NODE_COUNT, 1)
    random_arcs = np.where(rng.random(len(transitive_arcs[0])) < 0.5, transitive_arcs, transitive_arcs[::-1])
    return Graph.from_edges(*transitive_arcs, directed=True), Graph.from_edges(*random_arcs, directed=True)


def select_rules(implementation: Implementation) -> list[Rule]:
    """Return the rules that apply to ``implementation``."""
    algorithm = implementation.algorithm
    kind = KINDS[algorithm.kind]
    takes_graph = "graph" in kind.argument_names
    is_null_model = not takes_graph and "graph" in algorithm.inputs.values()
    capabilities = implementation.supports if takes_graph else ()
    conditional_rules: list[tuple[object, Rule]] = [
        (True, Rule("returns a complete result", check_complete_result)),
        (True, Rule("is deterministic for a seed", check_determinism)),
        (True, Rule("preserves global random state", check_global_random_state)),
        (takes_graph, Rule("does not modify its inputs", check_inputs_unchanged)),
        (takes_graph, Rule("accepts empty graphs", check_empty_graphs)),
        (takes_graph, Rule("accepts disconnected graphs", check_disconnected_graph)),
        (kind.is_permutation_invariant, Rule("is invariant to node order", check_node_order_invariance)),
        ("partition" in kind.argument_names, Rule("is invariant to community ids", check_label_invariance)),
        (getattr(algorithm, "optimises", None), Rule("declares a known score", check_optimised_score)),
        (is_null_model, Rule("preserves the node count", check_null_model_node_count)),
        (implementation.fit, Rule("fits its generated graphs", check_fit_round_trip)),
        ("weighted" in capabilities, Rule("supports weights", check_weight_support)),
        ("directed" in capabilities, Rule("supports direction", check_direction_support)),
        ("signed" in capabilities, Rule("supports signed weights", check_sign_support)),
    ]
    return [rule for applies, rule in conditional_rules if applies]
