"""Local moving on a cluster: the workers propose moves for the rows that they hold, and the client commits them.

Each worker has a replica of the per-node state, and is sent only the moves that were committed.
"""

import pickle
from copy import deepcopy
from itertools import chain
from typing import Any, cast

import numpy as np

from fiedler.distributed.shards import ROUND_COUNT, Part, Parts
from fiedler.graph.csr import CSR, make_read_only_csr
from fiedler.kit.communities.kernels import Tally
from fiedler.kit.communities.levels import Level
from fiedler.kit.communities.move_kernels import PROPOSAL_DTYPE, move_nodes
from fiedler.kit.communities.mover import Mover, create_move_state
from fiedler.kit.communities.node_weights import NodeWeights
from fiedler.kit.communities.round_kernels import Rounds
from fiedler.kit.communities.rounds import run_round_phase
from fiedler.runtime.arrays import Array, make_read_only
from fiedler.runtime.threads import PerThread

_MAX_PASSES = 8
# Larger arrays of moves are shared with the cluster once, and not sent inside each task.
_MAX_INLINE_BYTES = 1 << 20
_BYTES_PER_NODE_UNDIRECTED = 40
_BYTES_PER_NODE_DIRECTED = 60


class _Replica:
    """A copy of the local-moving state (communities and their totals) after ``n_rounds`` committed rounds."""

    def __init__(self, community: Array, outgoing: Array, incoming: Array) -> None:
        edgeless_graph = make_read_only_csr(np.zeros(len(community) + 1, np.uint32), np.zeros(0, np.uint32))
        self.node_weights = NodeWeights(outgoing, incoming)
        self.n_rounds = 0
        self.state = create_move_state(Level(edgeless_graph, self.node_weights), community)
        self._scratch_by_dtype: dict[Any, PerThread[Array]] = {}

    def propose_moves(self, shard: Part) -> tuple[Array, Array]:
        """Return the nodes of ``shard`` that would move, and their proposals."""
        dtype = shard.weights.dtype
        capacity = len(self.state.community_sizes)
        get_weight_to = self._scratch_by_dtype.setdefault(dtype, PerThread(lambda: np.zeros(capacity, dtype)))
        tally = Tally(get_weight_to(), np.empty(int(shard.lengths.max(initial=0)) + 2, np.uint32))
        nodes = shard.nodes.copy()
        proposals = np.empty(len(nodes), PROPOSAL_DTYPE)
        objective = _ShardObjective(self, shard.rows(len(self.state.community)), tally)
        run_round_phase(objective, nodes, proposals, commit=False)
        would_move = proposals["target"] != self.state.community[nodes]
        return nodes[would_move], proposals[would_move]

    def commit_moves(self, nodes: Array, proposals: Array) -> float:
        """Apply those ``proposals`` of ``nodes`` that still gain, increment ``n_rounds``, and return the total gain."""
        empty_graph = CSR(*(make_read_only(np.zeros(0, dtype)) for dtype in (np.uint32, np.uint32, np.int32)))
        tally = Tally(np.zeros(0, np.int32), np.zeros(0, np.uint32))
        self.n_rounds += 1
        return run_round_phase(_ShardObjective(self, empty_graph, tally), nodes, proposals, commit=True)

    def __getstate__(self) -> dict[str, Any]:
        return {"node_weights": self.node_weights, "state": self.state, "n_rounds": self.n_rounds}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(deepcopy(attributes), _scratch_by_dtype={})  # The copied arrays are aligned and writable.

    def __sizeof__(self) -> int:
        bytes_per_node = _BYTES_PER_NODE_DIRECTED if len(self.node_weights.incoming) else _BYTES_PER_NODE_UNDIRECTED
        return len(self.state.community) * bytes_per_node


class _ShardObjective:
    """The `Objective` for one phase of a round, on the rows in ``csr``."""

    proposal = PROPOSAL_DTYPE

    def __init__(self, replica: _Replica, csr: CSR, tally: Tally) -> None:
        self._arguments = (csr, replica.node_weights, replica.state, tally)

    def work(self, rounds: Rounds, worker_state: Array) -> None:
        move_nodes(*self._arguments, False, rounds, worker_state)


def _create_replica(community: Array, *node_weights: Array) -> _Replica:
    return _Replica(community.copy(), *(np.require(array, requirements="W") for array in node_weights))


def _deserialize_replica(serialized_replica: Array) -> _Replica:
    replica: _Replica = pickle.loads(serialized_replica.data)
    return replica


def _get_proposed_moves(replica: _Replica, shards: list[Part], groups: Array | None) -> list[tuple[Array, Array]]:
    """Return ``(nodes, proposals)`` for each of ``shards``, using only edges inside ``groups`` if that is given."""
    if groups is None:
        return [replica.propose_moves(shard) for shard in shards]
    return [replica.propose_moves(shard.filter_entries(shard.mark_internal_entries(groups))) for shard in shards]


def _advance_replica(replica: _Replica, n_rounds: int, nodes: Array, proposals: Array) -> _Replica:
    """Commit the ``proposals`` of round number ``n_rounds`` to ``replica`` in place, and return ``replica``.

    A round that is already committed is skipped, so Dask may rerun the task. No task reads the earlier state.
    """
    if replica.n_rounds < n_rounds:
        replica.commit_moves(nodes.copy(), proposals.astype(PROPOSAL_DTYPE))
    return replica


class DistributedMover(Mover):
    """A `Mover` whose passes visit every node, since neighbours in other shards cannot be marked as active.

    If ``groups`` is given, it uses only the edges inside those groups.
    """

    def __init__(self, level: Level, community: Array, rng: "np.random.Generator", groups: Array | None = None) -> None:
        self._level = level
        self._shards = cast(Parts, level.graph)
        self._rng = rng
        node_weights = cast(NodeWeights, level.node_weights)
        self._client_replica = _Replica(community, *node_weights)
        self._state = self._client_replica.state
        cluster = self._shards.cluster
        self._shared_groups = None if groups is None else cluster.broadcast_array(groups)
        shared_arrays = [cluster.broadcast_array(array) for array in (community, *node_weights)]
        n_workers = min(cluster.n_workers, len(self._shards.buckets))
        self._replicas = [
            cluster.submit(_create_replica, *shared_arrays, worker_index=index) for index in range(n_workers)
        ]

    def run_passes(self, max_passes: float = 1, min_gain: float = 0) -> float:
        """Run passes over all nodes until one gains at most ``min_gain``, and return the total gain.

        The limit is one pass if ``max_passes`` is 1, and ``_MAX_PASSES`` for any other value.
        """
        total_gain = 0.0
        for _ in range(1 if max_passes == 1 else _MAX_PASSES):
            gain = sum(map(self._run_round, self._rng.permutation(ROUND_COUNT).tolist()))
            total_gain += gain
            if gain <= min_gain:
                break
        return total_gain

    def refine(self, level: Level, community: Array, n_communities: int) -> tuple[Array, int]:
        """Return refined labels and their count, from one pass that starts at singletons and stays in ``community``."""
        refined_community = np.arange(level.n_nodes, dtype=np.uint32)
        mover = DistributedMover(level, refined_community, self._rng, community)
        mover.run_passes()
        return refined_community, mover.renumber_communities()

    def _match_replicas_to_workers(self) -> None:
        """Send the current state to the workers that have joined, and drop the replicas of those that have left."""
        cluster = self._shards.cluster
        replica_count = min(cluster.n_workers, len(self._shards.buckets))
        del self._replicas[replica_count:]
        if len(self._replicas) < replica_count:
            serialized_replica = cluster.broadcast_array(np.frombuffer(pickle.dumps(self._client_replica), np.uint8))
            for worker_index in range(len(self._replicas), replica_count):
                self._replicas.append(
                    cluster.submit(_deserialize_replica, serialized_replica, worker_index=worker_index)
                )

    def _run_round(self, round_index: int) -> float:
        """Collect the workers' proposals for one round, commit and broadcast them, and return the gain."""
        self._match_replicas_to_workers()
        cluster = self._shards.cluster
        community = self._state.community
        futures = [
            cluster.submit(_get_proposed_moves, self._replicas[index], shards, self._shared_groups, worker_index=index)
            for index, shards in self._shards.list_round_tasks(round_index)
        ]
        shard_moves = [moves for moves in chain.from_iterable(cluster.gather_results(futures)) if len(moves[0])]
        if not shard_moves:
            return 0.0
        shard_moves.sort(key=lambda moves: moves[0][0])  # By first node, so that the worker count has no effect.
        nodes = np.concatenate([shard_nodes for shard_nodes, _ in shard_moves])
        proposals = np.concatenate([shard_proposals for _, shard_proposals in shard_moves], dtype=PROPOSAL_DTYPE)
        old_labels = community[nodes]
        gain = self._client_replica.commit_moves(nodes, proposals)
        has_moved = community[nodes] != old_labels
        moved_nodes = nodes[has_moved]
        moves = proposals[has_moved]
        if moves.nbytes > _MAX_INLINE_BYTES:
            moved_nodes = cluster.broadcast_array(moved_nodes)
            moves = cluster.broadcast_array(moves)
        n_rounds = self._client_replica.n_rounds
        self._replicas = [
            cluster.submit(_advance_replica, replica, n_rounds, moved_nodes, moves, worker_index=index)
            for index, replica in enumerate(self._replicas)
        ]
        return gain
