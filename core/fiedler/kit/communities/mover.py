"""Local moving on one in-memory level: a pass over all nodes, then passes over those whose gain margin is negative."""

import numpy as np

from fiedler.kit import Array
from fiedler.kit.communities.levels import Level, create_thread_tallies, refine_communities, renumber_labels
from fiedler.kit.communities.move_kernels import PROPOSAL_DTYPE, MoveState, move_nodes
from fiedler.kit.communities.round_kernels import Rounds
from fiedler.kit.communities.rounds import draw_visit_order, sweep, sweep_active_nodes

# Scanning this many nodes for active ones is charged as one unit of work.
_SCANNED_NODES_PER_WORK_UNIT = 4


class Mover:
    """The `Objective` of modularity and the Potts model. It improves ``community`` in place by moving single nodes."""

    proposal = PROPOSAL_DTYPE

    def __init__(self, level: Level, community: Array, rng: "np.random.Generator") -> None:
        self._level = level
        self._rng = rng
        self._state = create_move_state(level, community)
        self._row_lengths = level.graph.lengths()
        self._get_tally = create_thread_tallies(level.graph, level.label_capacity)
        self._update_margins = False

    def work(self, rounds: Rounds, worker_state: Array) -> None:
        level = self._level
        move_nodes(
            level.graph, level.node_weights, self._state, self._get_tally(), self._update_margins, rounds, worker_state
        )

    def run_passes(self, max_passes: float = 1, min_gain: float = 0) -> float:
        """Visit every node once, then revisit the nodes with a negative gain margin, and return the total gain.

        Revisits stop when no node is active, when the total work reaches that of ``max_passes`` full passes, or after a
        sweep whose gain, scaled to the work of a full pass, is at most ``min_gain``.
        """
        level = self._level
        self._update_margins = max_passes > 1
        self._ensure_capacity()
        self._visit_order = draw_visit_order(level.n_nodes, self._rng, level.size)
        total_gain = sweep(self, self._visit_order, level.size)
        work_budget = (max_passes - 1) * level.size
        while work_budget > 0:
            is_active = self._state.gain_margin < 0
            if not is_active.any():
                break
            self._ensure_capacity()
            gain, work = sweep_active_nodes(self, is_active, self._row_lengths, self._rng)
            total_gain += gain
            work += level.n_nodes // _SCANNED_NODES_PER_WORK_UNIT
            work_budget = work_budget - work if gain * level.size > min_gain * work else 0
        return total_gain

    def _ensure_capacity(self) -> None:
        """Rebuild the community weights if their hash table could fill during the next pass."""
        if not self._state.community_weights.has_capacity(self._level.node_weights):
            community_weights, _ = self._level.compute_group_totals(self._state.community, self._level.label_capacity)
            self._state = self._state._replace(community_weights=community_weights)

    def refine(self, level: Level, community: Array, n_communities: int) -> tuple[Array, int]:
        """Return the refined labels of ``community`` and their count. Call `run_passes` first, for its visit order."""
        return refine_communities(level, community, n_communities, self._visit_order)

    def renumber_communities(self) -> int:
        """Renumber the ``community`` array consecutively from 0 in place, and return the community count."""
        return renumber_labels(self._state.community, self._level.label_capacity)


def create_move_state(level: Level, community: Array) -> MoveState:
    """Return the state for local moving on ``level``. It shares the array ``community``."""
    gain_margin = np.empty(len(community), np.float32)
    next_label = np.array([len(community)])
    weights, sizes = level.compute_group_totals(community, level.label_capacity)
    return MoveState(
        community, weights, sizes, gain_margin, next_label, level.move_penalty, level.node_sizes, level.bounds
    )
