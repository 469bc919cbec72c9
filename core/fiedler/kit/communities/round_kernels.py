"""A lock-free task queue, by which threads share a sweep without returning to Python.

Tasks are claimed in order, through two atomic counters. A propose task may start once the previous round's commit is
done, and a commit task once all earlier tasks are done.
"""

from typing import NamedTuple

from numba import uint64

from fiedler.runtime.arrays import Array
from fiedler.runtime.jit import atomics, jit

# The number of nodes in one run of a visit order.
RUN_LENGTH = 64
# Indices into `Rounds.task_counters`, in different cache lines.
CLAIMED_INDEX = 0
COMPLETED_INDEX = 16
# How often a thread polls for a task before it yields its core, which takes about 50 microseconds.
_MAX_SPIN_COUNT = 1 << 17


class Rounds(NamedTuple):
    """The tasks of a sweep, in order: for each round, ``n_blocks`` propose tasks and one commit task.

    A round has ``len(proposals)`` nodes. If ``n_blocks`` is 0, each node proposes and commits before the next.
    """

    nodes: Array
    proposals: Array
    n_blocks: int
    n_tasks: int
    task_counters: Array
    gain: Array
    """One float, to which the commits add."""


@jit
def next_task(rounds: Rounds, worker_state: Array) -> bool:
    """Mark this thread's task as completed, if it has one, and return whether another was claimed.

    The claim is recorded in ``worker_state``. The result is False if no task remains, the thread's task quota is
    exhausted, or no task becomes ready within ``_MAX_SPIN_COUNT`` polls.
    """
    worker = worker_state[0]
    if worker["is_busy"]:
        atomics.fetch_add(rounds.task_counters, COMPLETED_INDEX, 1)
        worker["is_busy"] = False
    for _ in range(_MAX_SPIN_COUNT):
        task = atomics.load(rounds.task_counters, CLAIMED_INDEX)
        if task == rounds.n_tasks or not worker["allowed"]:
            break
        block = task % (rounds.n_blocks + 1)
        prerequisite_count = task if block == rounds.n_blocks else task - block
        is_ready = atomics.load(rounds.task_counters, COMPLETED_INDEX) >= prerequisite_count
        if is_ready and atomics.compare_and_swap(rounds.task_counters, CLAIMED_INDEX, task, task + 1):
            worker["task"] = task
            worker["is_busy"] = True
            worker["allowed"] -= 1
            return True
    return False


@jit
def current_task(rounds: Rounds, worker_state: Array) -> tuple[Array, Array, bool, bool]:
    """Return this thread's task as ``(nodes, proposals, should_propose, should_commit)``.

    The task covers the first ``len(proposals)`` of ``nodes``, which continues to the end of the sweep.
    """
    round_size = len(rounds.proposals)
    n_blocks = rounds.n_blocks
    round_index, block = divmod(worker_state[0]["task"], n_blocks + 1)
    nodes = rounds.nodes[round_index * round_size :]
    start = 0
    stop = min(round_size, len(nodes))
    should_commit = block == n_blocks
    if not should_commit:
        start = stop * block // n_blocks
        stop = stop * (block + 1) // n_blocks
    should_propose = not should_commit or not n_blocks
    return nodes[start:], rounds.proposals[start:stop], should_propose, should_commit


@jit(borrows=True)
def expand_runs(run_starts: Array, stride: int, order: Array) -> None:
    """Fill ``order`` with up to `RUN_LENGTH` nodes, ``stride`` apart, from each of ``run_starts``."""
    index = 0
    for start in run_starts:
        for node in range(start, min(start + stride * RUN_LENGTH, len(order)), stride):
            order[uint64(index)] = node
            index += 1
