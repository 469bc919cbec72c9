"""The Infomap search: Louvain-style aggregation, then fine tuning of nodes and coarse tuning of submodules.

It runs on a `Level` whose edge weights and node weights are the flows of a random walk. Tuning repeats until it
reduces the codelength by less than a minimum gain.
"""

import math

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array
from fiedler.kit.communities import (
    MAX_SMALL_LEVEL_SIZE,
    Level,
    Reviser,
    Rounds,
    aggregate,
    create_thread_tallies,
    renumber_labels,
    sweep_active_nodes,
)
from fiedler_plugins.map_equation.codelength.flow import compute_node_entropy, evaluate_modules
from fiedler_plugins.map_equation.infomap import kernels

_MIN_SWEEP_GAIN_BITS = 1e-4
_MIN_TUNING_GAIN_BITS_SMALL_GRAPH = 3e-4
_MIN_TUNING_GAIN_BITS = 3e-3
_MAX_SWEEPS = 10
_MAX_SUBMODULE_SWEEPS = 4
_SMALL_GRAPH_TRIALS = 3
# The approximate gain when one unit of flow becomes internal to a module.
_BITS_PER_FLOW = 6
_NO_PARENT_LABELS = np.zeros(0, np.uint32)


def minimize_codelength(level: Level, initial: Array | None, trials: int | None, seed: int) -> tuple[float, Array]:
    """Return the codelength and the modules of the best trial, or of the connected components if those are no worse.

    Each trial starts from ``initial``, or from singletons if it is None. If ``trials`` is None, a small ``level`` gets
    3 and any other gets 1.
    """
    is_small = level.size <= MAX_SMALL_LEVEL_SIZE
    trials = trials or (_SMALL_GRAPH_TRIALS if is_small else 1)
    with kit.threads.progress("infomap", trials) as advance:

        def run_trial(trial_index: int) -> tuple[float, Array]:
            labels = _create_singletons(level) if initial is None else initial.astype(np.uint32)
            result = _optimize_modules(level, labels, kit.block_rng(seed, trial_index))
            advance(1)
            return result

        components = kit.graphs.connected_pieces(level.graph, undirected=True).view(np.uint32)
        map_trials = kit.parallel_map if is_small else map  # A trial on a large graph uses every thread itself.
        results = [(evaluate_modules(level, components)[0], components), *map_trials(run_trial, range(trials))]
    bits, labels = min(results, key=lambda result: round(result[0], 10))
    return bits + compute_node_entropy(level), labels


def update_modules(level: Level, initial: Array, changed: fd.Labels, seed: int) -> tuple[float, Array]:
    """Return the codelength and the modules after an incremental update of ``initial`` around ``changed``."""
    reviser = Reviser(
        lambda level, labels, rng: _optimize_modules(level, labels, rng)[1],
        lambda level, labels: -2 * evaluate_modules(level, labels)[0],
        _BITS_PER_FLOW,
        reads_fixed_rows=True,
    )
    labels = reviser.update_partition(level, initial, changed, seed)
    return evaluate_modules(level, labels)[0] + compute_node_entropy(level), labels


def _optimize_modules(level: Level, initial: Array, rng: "np.random.Generator") -> tuple[float, Array]:
    """Run one trial from ``initial``, and return the codelength without the node entropy, and the modules.

    ``initial`` is modified in place.
    """
    min_gain = _MIN_TUNING_GAIN_BITS_SMALL_GRAPH if level.size <= MAX_SMALL_LEVEL_SIZE else _MIN_TUNING_GAIN_BITS
    labels = _move_and_aggregate(level, initial, rng)
    previous_bits = math.inf
    bits = evaluate_modules(level, labels)[0]
    while bits < previous_bits - min_gain:
        previous_bits = bits
        labels = _move_and_aggregate(level, labels, rng)
        submodules = _create_singletons(level)
        n_submodules = _run_local_moving(level, submodules, rng, parent_labels=labels)
        submodule_labels = np.empty(n_submodules, np.uint32)
        submodule_labels[submodules] = labels
        labels = _move_and_aggregate(aggregate(level, submodules, n_submodules), submodule_labels, rng).take(submodules)
        bits = evaluate_modules(level, labels)[0]
    return bits, labels


def _create_singletons(level: Level) -> Array:
    return np.arange(level.n_nodes, dtype=np.uint32)


def _move_and_aggregate(level: Level, labels: Array, rng: "np.random.Generator") -> Array:
    """Alternate local moving and aggregation from ``labels`` until no nodes merge, and return each node's module.

    ``labels`` is modified in place.
    """
    base_labels = _create_singletons(level)
    while True:
        n_modules = _run_local_moving(level, labels, rng)
        if n_modules >= level.n_nodes:
            return base_labels
        base_labels = labels.take(base_labels)
        level = aggregate(level, labels, n_modules)
        labels = _create_singletons(level)


class _MapEquationObjective:
    """The map equation as an `Objective`."""

    proposal = kernels.PROPOSAL_DTYPE

    def __init__(self, level: Level, labels: Array, parent_labels: Array) -> None:
        modules = evaluate_modules(level, labels)[1]
        is_active = np.ones(level.n_nodes, bool)
        exit_flow = np.array([modules.cut.sum() / 2])
        next_label = np.array([level.n_nodes])
        move_penalty = level.move_penalty
        if len(parent_labels):  # Joining a submodule changes no module, so only fixed nodes are penalized.
            move_penalty = np.where(np.isinf(move_penalty), np.inf, 0)
        self.state = kernels.MoveState(labels, modules, exit_flow, next_label, parent_labels, is_active, move_penalty)
        self._level = level
        self._get_tally = create_thread_tallies(level.graph, level.label_capacity)

    def work(self, rounds: Rounds, worker_state: Array) -> None:
        """Propose and commit this thread's node moves, until ``rounds`` has no tasks left."""
        kernels.move_nodes(
            self._level.graph, self._level.node_weights, self.state, self._get_tally(), rounds, worker_state
        )


def _run_local_moving(
    level: Level, labels: Array, rng: "np.random.Generator", parent_labels: Array = _NO_PARENT_LABELS
) -> int:
    """Improve ``labels`` in place by local moving, renumber them from 0, and return the module count.

    If ``parent_labels`` is nonempty, a node joins only the modules of neighbours with the same parent label.
    """
    objective = _MapEquationObjective(level, labels, parent_labels)
    row_lengths = level.graph.lengths()
    for _ in range(_MAX_SUBMODULE_SWEEPS if len(parent_labels) else _MAX_SWEEPS):
        gain, _ = sweep_active_nodes(objective, objective.state.is_active, row_lengths, rng)
        if gain < _MIN_SWEEP_GAIN_BITS:
            break
    return renumber_labels(labels, level.label_capacity)
