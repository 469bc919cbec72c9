"""Deterministic parallel local moving: the result is the same for any thread count.

A sweep is divided into rounds. All nodes of a round propose a move against the same frozen state, so the assignment of
nodes to threads does not matter. The moves are then committed in order, each checked against the current totals. The
rounds depend only on the amount of work, and a small sweep has one round per node.

Gottesbueren and Hamann (2022), Deterministic parallel hypergraph partitioning.
"""

import time
from typing import Any, Protocol

import numpy as np

from fiedler.kit.communities.round_kernels import CLAIMED_INDEX, COMPLETED_INDEX, RUN_LENGTH, Rounds, expand_runs
from fiedler.runtime.arrays import Array, make_cursor
from fiedler.runtime.settings import checkpoint
from fiedler.runtime.threads import get_thread_count, parallel_map

_STRIDES = (2, 3, 5)
# Work is counted in CSR entries. Below this much, a second thread gains less than the rounds cost.
_MIN_PARALLEL_WORK = 1 << 18
_TARGET_ROUND_WORK = 1 << 16
_MIN_ROUND_COUNT = 16
_MAX_ROUND_COUNT = 64
_MIN_BLOCK_WORK = 1 << 10
_MAX_BLOCK_WORK = 1 << 14
_BLOCKS_PER_THREAD = 4
_MIN_TARGET_BLOCK_COUNT = 16
_MAX_WORK_PER_CALL = 1 << 22
_SLEEP_SECONDS = 5e-5
# A thread's current task, and how many more tasks it is allowed before it returns to check for Ctrl-C.
_INITIAL_WORKER_STATE = make_cursor("task", "is_busy", "allowed")


class Objective(Protocol):
    """The interface through which `sweep` improves an objective function."""

    proposal: np.dtype[Any]
    """The dtype of one node's proposed move, including whatever the commit needs to check it."""

    def work(self, rounds: Rounds, worker_state: Array, /) -> None:
        """Run a kernel that does the `current_task` while there is a `next_task`. Threads call this concurrently.

        A proposal may write only its node's elements, the thread's scratch space, and flags that no proposal reads.
        """


def sweep(objective: Objective, nodes: Array, work: int) -> float:
    """Propose and commit a move of ``objective`` for each of ``nodes``, in that order, and return the total gain.

    ``work`` is about the total length of their CSR rows, and determines the number of rounds and tasks.
    """
    n_rounds, n_blocks = _plan_rounds(work)
    round_size = max(-(-len(nodes) // n_rounds), 1)
    n_tasks = -(-len(nodes) // round_size) * (n_blocks + 1)
    task_counters = np.zeros(COMPLETED_INDEX + 1, np.int64)
    rounds = Rounds(nodes, np.empty(round_size, objective.proposal), n_blocks, n_tasks, task_counters, np.zeros(1))

    def run_worker(_: int) -> None:
        worker_state = _INITIAL_WORKER_STATE.copy()
        task_quota = worker_state["allowed"]
        while task_counters[CLAIMED_INDEX] < n_tasks:
            checkpoint()
            if task_quota[0]:  # No task was ready, perhaps because this thread holds a core that another one needs.
                time.sleep(_SLEEP_SECONDS)
            task_quota[0] = n_tasks * _MAX_WORK_PER_CALL // max(work, 1) + 1
            objective.work(rounds, worker_state)

    parallel_map(run_worker, range(max(min(get_thread_count(), n_blocks), 1)))
    return float(rounds.gain[0])


def _plan_rounds(work: int) -> tuple[int, int]:
    """Return the number of rounds, and the number of propose tasks per round, which is 0 for a serial sweep."""
    if work < _MIN_PARALLEL_WORK:
        return 1, 0
    n_rounds = min(max(work // _TARGET_ROUND_WORK, _MIN_ROUND_COUNT), _MAX_ROUND_COUNT)
    round_work = work // n_rounds
    target_block_count = max(_MIN_TARGET_BLOCK_COUNT, _BLOCKS_PER_THREAD * get_thread_count())
    n_blocks = min(round_work // _MIN_BLOCK_WORK, target_block_count)
    return n_rounds, max(n_blocks, round_work // _MAX_BLOCK_WORK, 1)


def run_round_phase(objective: Objective, nodes: Array, proposals: Array, *, commit: bool) -> float:
    """Run one phase of a round on the calling thread, and return the gain, which is 0 for the propose phase.

    If ``commit`` is False, write the moves of ``nodes`` to ``proposals``. Otherwise commit those ``proposals``.
    """
    task = 1 if commit else 0  # A round with one block has the propose task 0 and the commit task 1.
    task_counters = np.zeros(COMPLETED_INDEX + 1, np.int64)
    task_counters[[CLAIMED_INDEX, COMPLETED_INDEX]] = task
    worker_state = _INITIAL_WORKER_STATE.copy()
    worker_state["allowed"] = 1
    rounds = Rounds(nodes, proposals, 1, task + 1, task_counters, np.zeros(1))
    objective.work(rounds, worker_state)
    return float(rounds.gain[0])


def sweep_active_nodes(
    objective: Objective, is_active: Array, row_lengths: Array, rng: "np.random.Generator"
) -> tuple[float, int]:
    """Visit the nodes in the mask ``is_active`` in random order, and return the gain and the work.

    ``is_active`` is cleared first, so that the visits can set it for the next sweep.
    """
    nodes = np.flatnonzero(is_active).astype(np.uint32)
    work = len(nodes) + int(row_lengths.take(nodes).sum())
    is_active.fill(False)
    return sweep(objective, nodes.take(draw_visit_order(len(nodes), rng, work)), work), work


def draw_visit_order(n_nodes: int, rng: "np.random.Generator", work: int = 0) -> Array:
    """Return a random node order. On a large graph it consists of runs of nearby nodes, for memory locality.

    Nodes with close indices are often neighbours, and two that always shared a round could swap communities forever.
    So if ``work`` is enough for parallel rounds, a run has a random stride of 2, 3 or 5.
    """
    if n_nodes < RUN_LENGTH * RUN_LENGTH:
        return rng.permutation(n_nodes).astype(np.uint32)
    stride = 1 if work < _MIN_PARALLEL_WORK else _STRIDES[rng.integers(len(_STRIDES))]
    block_starts = np.arange(0, n_nodes, stride * RUN_LENGTH, dtype=np.uint32)
    run_starts = rng.permutation(np.add.outer(block_starts, np.arange(stride, dtype=np.uint32)).ravel())
    order = np.empty(n_nodes, np.uint32)
    expand_runs(run_starts, stride, order)
    return order
