"""Time fiedler and its peers in one process, on one input and two threads, warmed up and in interleaved rounds."""

import ctypes
import gc
import multiprocessing
import os
import re
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

BENCHMARKS = {}

_MAX_FAST_CALL_SECONDS = 0.2  # A call up to this long is always repeated.
_MAX_SLOWDOWN_TO_REPEAT = 3  # A peer that is slower than fiedler by more than this keeps its trial timing.
_MIN_TIMEOUT_SECONDS = 0.6
_MEMORY_POLL_SECONDS = 0.02
_MIN_ROUNDS = 3
_MAX_ROUNDS = 200
_MAX_OVERRUN_FACTOR = 10  # A case may take this many times its time budget to complete _MIN_ROUNDS.
_RESET_PEAK_MEMORY = "5"  # The command of /proc/PID/clear_refs that resets VmHWM.

# The keys of the candidates that are not peers.
_FIEDLER_KEY = ""
_TENTH_KEY = "tenth"


def register_benchmark(name):
    """Return a decorator that registers a generator of `Case` objects as ``name``, of the form "group.benchmark"."""

    def add_to_registry(generate_cases):
        BENCHMARKS[name] = generate_cases
        return generate_cases

    return add_to_registry


@dataclass
class Peer:
    """A baseline that fiedler is compared with."""

    run: Callable
    target_speedup: float | None = None
    """How many times faster than this peer fiedler should be."""
    compute_quality: Callable | None = None
    timeout_factor: float | None = None
    """If set, the peer first runs in a child process, which is killed at this multiple of the peer's target time."""
    runs_in_server: bool = False
    """Whether the work is done by a process that outlives the call, so that its memory cannot be measured."""


@dataclass
class Case:
    """One timed call of fiedler, with the peers that do the same job."""

    name: str
    run: Callable
    peers: Mapping[str, Peer] = field(default_factory=dict)
    compute_quality: Callable | None = None
    goal: str = ""
    """The description of a target that is not a speedup."""
    single_run: bool = False
    """Whether to time only one call if that call is slow. Earlier cases have done the warm-up."""
    budget_seconds: float = 3
    """The time budget for the interleaved rounds."""
    run_on_tenth: Callable | None = None
    """The same call on a tenth of the input, to measure how time and memory grow."""
    prepare: Callable = lambda: None
    """Builds the inputs, untimed, once the case is selected."""


class Timing(NamedTuple):
    seconds: float
    quality: float | None
    timed_out: bool = False
    megabytes: float | None = None


class Measurement(NamedTuple):
    fiedler_timing: Timing
    first_call_seconds: float
    peer_timings: dict[str, Timing]
    growth: tuple[float, float | None] | None
    """The factors in time and in memory from a tenth of the input to all of it."""


class ProcessResult(NamedTuple):
    stderr: bytes
    peak_megabytes: float | None


def read_peak_megabytes(pid="self"):
    """Return the peak resident memory of process ``pid`` in MB, or None if the system does not report it."""
    with suppress(OSError, TypeError):
        status = Path(f"/proc/{pid}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1000
    return None


def make_python_runner(*arguments, **options):
    """Return a function that runs Python with ``arguments`` in a subprocess. ``options`` are passed to `Popen`."""

    def run_process():
        command = [sys.executable, *map(str, arguments)]
        peak_megabytes = None
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, **options) as process:
            while process.returncode is None:
                peak_megabytes = read_peak_megabytes(process.pid) or peak_megabytes
                with suppress(subprocess.TimeoutExpired):
                    _, stderr = process.communicate(timeout=_MEMORY_POLL_SECONDS)
        if process.returncode:
            raise RuntimeError(stderr.decode())
        return ProcessResult(stderr, peak_megabytes)

    return run_process


def _time_call(candidate, measure_memory=False):
    """Time one call of ``candidate``, a `Case` or a `Peer`.

    With ``measure_memory``, also record the increase in this process's peak memory. For a call that runs a
    subprocess, record the peak memory of that subprocess.
    """
    gc.collect()
    baseline_megabytes = None
    if measure_memory:
        with suppress(OSError, AttributeError):
            ctypes.CDLL(None).malloc_trim(0)
            Path("/proc/self/clear_refs").write_text(_RESET_PEAK_MEMORY)
            baseline_megabytes = read_peak_megabytes()
    start = time.perf_counter()
    result = candidate.run()
    seconds = time.perf_counter() - start
    megabytes = None
    if isinstance(result, ProcessResult):
        megabytes = result.peak_megabytes
    elif baseline_megabytes:
        megabytes = read_peak_megabytes() - baseline_megabytes
    quality = candidate.compute_quality(result) if candidate.compute_quality else None
    return Timing(seconds, quality, megabytes=megabytes)


def _time_call_in_child_process(peer, timeout):
    """Time one call of ``peer`` in a forked process, which is killed after ``timeout`` seconds."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def run_child():
        os.setpgid(0, 0)  # A new process group, so that the child's subprocesses are killed with it.
        # Use a new thread, since OpenMP would wait forever for the worker threads of the thread that forked.
        sender.send(ThreadPoolExecutor(1).submit(_time_call, peer, measure_memory=True).result())

    process = multiprocessing.get_context("fork").Process(target=run_child)
    process.start()
    try:
        timing = receiver.recv() if receiver.poll(timeout) else Timing(timeout, None, timed_out=True)
        exit_code = process.exitcode
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.join()
    if timing.timed_out and exit_code:
        raise RuntimeError(f"the peer failed, with status {exit_code}")
    return timing


def _time_interleaved(candidates, budget_seconds):
    """Return the median time and mean quality of each of ``candidates``, which are called once per round.

    There are at least `_MIN_ROUNDS` rounds, unless that would far exceed ``budget_seconds``.
    """
    rounds = []
    start = time.perf_counter()
    while candidates and len(rounds) < _MAX_ROUNDS:
        max_seconds = budget_seconds
        if len(rounds) < _MIN_ROUNDS:
            max_seconds *= _MAX_OVERRUN_FACTOR
        if time.perf_counter() - start >= max_seconds:
            break
        rounds.append([_time_call(candidate) for candidate in candidates.values()])

    summaries = {}
    timings_by_candidate = zip(*rounds, strict=True)
    for (name, candidate), timings in zip(candidates.items(), timings_by_candidate, strict=True):
        median_seconds = statistics.median(timing.seconds for timing in timings)
        mean_quality = statistics.mean(timing.quality for timing in timings) if candidate.compute_quality else None
        summaries[name] = Timing(median_seconds, mean_quality)
    return summaries


def measure_case(case):
    """Prepare ``case``, time fiedler and each peer, and return the `Measurement`."""
    case.prepare()
    gc.freeze()  # Otherwise the collection before each call would traverse all inputs and evict the CPU caches.
    try:
        return _measure_prepared_case(case)
    finally:
        gc.collect()
        gc.unfreeze()


def _measure_prepared_case(case):
    first_timing = _time_call(case, measure_memory=True)
    is_single_run = case.single_run and first_timing.seconds > _MAX_FAST_CALL_SECONDS
    timings = {}
    candidates_to_repeat = {}
    if is_single_run:
        timings[_FIEDLER_KEY] = first_timing
    else:
        timings[_FIEDLER_KEY] = _time_call(case, measure_memory=True)
        candidates_to_repeat[_FIEDLER_KEY] = case
    fiedler_seconds = timings[_FIEDLER_KEY].seconds

    peers = dict(case.peers)
    if case.run_on_tenth:
        peers[_TENTH_KEY] = Peer(case.run_on_tenth)
    for name, peer in peers.items():
        if peer.timeout_factor:
            timings[name], should_repeat = _run_trial(peer, fiedler_seconds, is_single_run)
        else:
            timings[name] = _time_call(peer, measure_memory=not peer.runs_in_server)
            should_repeat = not is_single_run or name == _TENTH_KEY
        if should_repeat:
            candidates_to_repeat[name] = peer

    for name, timing in _time_interleaved(candidates_to_repeat, case.budget_seconds).items():
        timings[name] = timing._replace(megabytes=timings[name].megabytes)
    fiedler_timing = timings.pop(_FIEDLER_KEY)
    tenth_timing = timings.pop(_TENTH_KEY, None)
    growth = _compute_growth(fiedler_timing, tenth_timing) if tenth_timing else None
    return Measurement(fiedler_timing, first_timing.seconds, timings, growth)


def _run_trial(peer, fiedler_seconds, is_single_run):
    """Time ``peer`` once with a timeout. Return the timing, and whether the peer is fast enough to repeat."""
    timeout = max(fiedler_seconds * (peer.target_speedup or 1) * peer.timeout_factor, _MIN_TIMEOUT_SECONDS)
    timing = _time_call_in_child_process(peer, timeout)
    max_seconds = _MAX_FAST_CALL_SECONDS
    if not is_single_run:
        max_seconds = max(max_seconds, _MAX_SLOWDOWN_TO_REPEAT * fiedler_seconds)
    return timing, not timing.timed_out and timing.seconds <= max_seconds


def _compute_growth(full_timing, tenth_timing):
    """Return the factors in time and in memory from ``tenth_timing`` to ``full_timing``."""
    memory_factor = full_timing.megabytes / tenth_timing.megabytes if tenth_timing.megabytes else None
    return full_timing.seconds / tenth_timing.seconds, memory_factor
