"""Sweeps that move supernodes between the blocks of a fit, with the description length as the `Objective`."""

import math

import numpy as np

from fiedler import kit
from fiedler.kit import Array
from fiedler.kit.communities import Rounds, sweep, sweep_active_nodes
from fiedler_plugins.block_model.description_length.kernels import INTERNAL_EDGE_COUNT, Supernodes
from fiedler_plugins.block_model.description_length.supernodes import build_column_map, create_block_accumulator
from fiedler_plugins.block_model.detector.candidate_kernels import (
    FIND_PARTNERS,
    IMPROVE,
    MERGE,
    SAMPLE_ADJACENT,
    SAMPLE_RANGE,
    Scratch,
    SweepPlan,
)
from fiedler_plugins.block_model.detector.cost_kernels import ASSORTATIVE, BlockState, fill_block_costs
from fiedler_plugins.block_model.detector.count_kernels import BlockMatrix, fill_block_matrix
from fiedler_plugins.block_model.detector.model import BlockModel, Fit, get_lookup_tables
from fiedler_plugins.block_model.detector.move_kernels import PROPOSAL_DTYPE, move_supernodes
from fiedler_plugins.block_model.detector.weight_cost_kernels import LENGTH, WeightState, fill_weight_state

_MIN_GAIN_NATS = 1e-7
_MERGE_TOLERANCE_NATS = 1e-3
_WORK_PER_ENTRY = 8
_MOVE_TRIALS = 4
_MERGE_TRIALS = 12
_MAX_SAMPLING_CANDIDATES = 16
_SAMPLED_NODES_PER_CALL = 1 << 16
_MERGED_BLOCKS_PER_CALL = 1 << 14
_MIN_SHARED_SLOTS = 1 << 16
_SLOTS_PER_TASK = 1 << 18
# The free slot count of a table that is as wide as its row, and so cannot fill.
_UNLIMITED_SLOTS = 1 << 62


class BlockMover:
    """An `Objective` that moves ``supernodes`` between the blocks of ``fit``, starting from the blocks ``labels``.

    Moves update ``self.labels``, a copy of ``labels``. Only a merge takes a block below its entry in ``min_sizes``,
    which defaults to 1 node.
    """

    proposal = PROPOSAL_DTYPE

    def __init__(
        self, model: BlockModel, supernodes: Supernodes, labels: Array, fit: Fit, min_sizes: Array | None = None
    ) -> None:
        self.labels = labels.astype(np.uint32)
        self._rng = model.rng
        self._supernodes = supernodes
        self._cost_model = model.build_cost_model(fit)
        n_blocks = fit.n_blocks
        block_costs = np.empty(n_blocks)
        fill_block_costs(get_lookup_tables(), model.variant, fit.blocks, block_costs)
        self._state = BlockState(
            labels=self.labels,
            block_columns=build_column_map(supernodes, labels),
            totals=fit.blocks.totals.copy(),
            costs=block_costs,
            matrix=_build_block_matrix(fit.blocks, len(model.nodes.csr.indices), model.variant == ASSORTATIVE),
            internal_edge_count=fit.blocks.totals[:, INTERNAL_EDGE_COUNT].sum(keepdims=True),
            min_sizes=np.ones(n_blocks, np.int64) if min_sizes is None else min_sizes,
        )
        self._get_scratch = kit.threads.PerThread(
            lambda: Scratch(
                create_block_accumulator(supernodes, n_blocks), np.empty(n_blocks + 2, np.int64), np.zeros(1, np.uint64)
            )
        )
        weight_state = _build_weight_state(model, supernodes, fit.blocks, self._state)
        self._get_weight_state = kit.threads.PerThread(lambda: _copy_for_thread(weight_state))
        self._is_active = np.ones(len(labels), bool)
        self._node_work = supernodes.csr.lengths() * _WORK_PER_ENTRY
        self._partners = np.empty(n_blocks, np.uint32)
        self._merge_costs = np.empty(n_blocks)

    def work(self, rounds: Rounds, worker_state: Array) -> None:
        """Run this thread's tasks in ``rounds`` under the current plan. A sweep calls this on each worker."""
        tables = get_lookup_tables()
        scratch = self._get_scratch()
        weights = self._get_weight_state()
        move_supernodes(
            tables, self._cost_model, self._supernodes, self._state, weights, self._plan, scratch, rounds, worker_state
        )

    def _set_plan(
        self,
        mode: int,
        n_trials: int = 0,
        temperature: float = 0,
        max_cost: float = -_MIN_GAIN_NATS,
        max_merges: int = 0,
    ) -> None:
        """Store the `SweepPlan` for the next sweep, with a new random salt.

        ``n_trials`` is the number of candidate blocks to draw, ``temperature`` scales the noise on their costs, and a
        move must cost less than ``max_cost`` nats plus that noise. ``max_merges`` applies only to the ``mode`` `MERGE`.
        """
        self._plan = SweepPlan(
            mode=mode,
            n_trials=n_trials,
            temperature=float(temperature),
            max_cost=float(max_cost),
            salt=int(self._rng.integers(2**62)),
            is_active=self._is_active,
            partners=self._partners,
            merge_costs=self._merge_costs,
            remaining_merges=np.array([max_merges]),
        )

    def run_greedy_sweep(self, temperature: float = 0) -> float:
        """Move each active supernode to its best candidate block if that saves nats, and return the total saved.

        Initially all supernodes are active. A positive ``temperature`` adds noise to the costs, so a move may increase
        the description length.
        """
        self._set_plan(IMPROVE, _MOVE_TRIALS, temperature)
        gain, _ = sweep_active_nodes(self, self._is_active, self._node_work, self._rng)
        return gain

    def run_gibbs_sweep(self) -> None:
        """Run one serial sweep of Gibbs sampling, or two if there are too many blocks to evaluate them all."""
        modes = [SAMPLE_RANGE]
        if len(self._partners) > _MAX_SAMPLING_CANDIDATES:
            modes.append(SAMPLE_ADJACENT)
        for mode in modes:
            order = self._rng.permutation(len(self.labels)).astype(np.uint32)
            for start, stop in kit.threads.spans(len(order), _SAMPLED_NODES_PER_CALL):
                self._set_plan(mode, _MAX_SAMPLING_CANDIDATES, temperature=1, max_cost=0)
                sweep(self, order[start:stop], 0)

    @property
    def is_nearly_full(self) -> bool:
        """Whether under a quarter of some block's hash table is free, so that moves may soon be rejected."""
        matrix = self._state.matrix
        return bool((4 * matrix.free_slots < np.diff(matrix.offsets)).any())

    def compute_merge_costs(self) -> Array:
        """Return the cost of merging each block into its best candidate, at a constant block count.

        The cost is inf for a block without a valid candidate. The partners and costs are stored for `merge_blocks`.
        Each supernode must be a whole block.
        """
        self._set_plan(FIND_PARTNERS, _MERGE_TRIALS)
        sweep_active_nodes(self, self._is_active, self._node_work, self._rng)
        return self._merge_costs

    def merge_blocks(self, order: Array, max_merges: int) -> None:
        """Merge up to ``max_merges`` of the blocks in ``order`` into their partners from `compute_merge_costs`.

        A merge is skipped if its cost has risen above the highest finite initial cost in ``order``.
        """
        order = order[self._merge_costs[order] < math.inf].astype(np.uint32)
        max_cost = self._merge_costs[order].max(initial=-math.inf) + _MERGE_TOLERANCE_NATS
        for start, stop in kit.threads.spans(len(order), _MERGED_BLOCKS_PER_CALL):
            self._set_plan(MERGE, max_cost=max_cost, max_merges=max_merges)
            sweep(self, order[start:stop], 0)
            max_merges = int(self._plan.remaining_merges[0])


def _build_weight_state(
    model: BlockModel, supernodes: Supernodes, blocks: Supernodes, state: BlockState
) -> WeightState | None:
    """Return the moments of ``supernodes`` and ``blocks`` in the layout of ``state``, or None without covariates."""
    if model.prior is None:
        return None
    assert supernodes.moments is not None
    assert blocks.moments is not None
    block_count = len(blocks.totals)
    weights = WeightState(
        prior=model.prior,
        supernode_entries=supernodes.moments.entries,
        supernode_internal=supernodes.moments.internal,
        slots=np.zeros((len(state.matrix.slots), LENGTH + 1)),
        internal=np.column_stack([blocks.moments.internal, np.zeros(block_count)]),
        external=blocks.moments.entries.sum(axis=0) / 2,
        tally=np.zeros((blocks.n_degree_classes + (block_count << blocks.directed), 2)),
    )
    fill_weight_state(weights, blocks, blocks.moments.entries, state, model.variant == ASSORTATIVE)
    return weights


def _copy_for_thread(weights: WeightState | None) -> WeightState | None:
    """Return ``weights`` with separate scratch space. All other arrays are shared."""
    if weights is None:
        return None
    return weights._replace(tally=np.zeros_like(weights.tally))


def _build_block_matrix(blocks: Supernodes, n_entries: int, degrees_only: bool) -> BlockMatrix:
    """Return a hash table of counts for each of ``blocks``. With ``degrees_only``, omit the edge counts.

    The memory is proportional to the blocks' CSR entries plus the graph's ``n_entries``.
    """
    n_blocks = len(blocks.totals)
    row_lengths = blocks.csr.lengths().astype(np.int64)
    n_columns = blocks.n_degree_classes + (0 if degrees_only else n_blocks << blocks.directed)
    shared_slots = max(2 * n_entries, _MIN_SHARED_SLOTS) // n_blocks
    min_sizes = np.minimum(2 * row_lengths + 8 + shared_slots, max(n_columns, 1))
    sizes = 1 << np.frexp(min_sizes - 1)[1].astype(np.int64)  # Rounded up to a power of two.
    offsets = kit.graphs.compute_offsets(sizes)
    free_slots = np.where(sizes >= n_columns, _UNLIMITED_SLOTS, sizes - sizes // 8)
    matrix = BlockMatrix(np.empty((offsets[-1], 2), np.int32), offsets, free_slots)
    spans = kit.threads.balanced_spans(offsets, _SLOTS_PER_TASK)
    kit.parallel_map(lambda span: fill_block_matrix(blocks, degrees_only, matrix, *span), spans)
    return matrix
