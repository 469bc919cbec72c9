"""Map a function over many runs: on this process's threads, on an executor, or on a Dask cluster."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from fiedler.analysis.executors import LazyPayload, get_worker_name, iter_finished_batches
from fiedler.runtime.errors import CancelledError, FiedlerError, InputError
from fiedler.runtime.plugin_errors import format_exception_line
from fiedler.runtime.progress import progress
from fiedler.runtime.settings import control, override_settings
from fiedler.runtime.threads import parallel_map
from fiedler.session import Registry

Outcome = TypeVar("Outcome")

MIN_PARALLEL_RUN_SECONDS = 0.002
"""Shorter runs stay on one thread."""


@dataclass(frozen=True)
class RunFailure:
    """One of many runs that raised an error. It replaces that run's result, so that the others are kept.

    Attributes
    ----------
    task : object
        Which run it was. From `detect_many`, the graph's position or key.
    message : str
        The error's message.
    is_input_error : bool
        Whether the error was an `InputError`.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.detect_many({"good": [(1, 2)], "bad": "nowhere.csv"})["bad"].is_input_error
    True
    """

    task: Any
    message: str
    is_input_error: bool

    def __str__(self) -> str:
        return self.message

    def to_error(self) -> FiedlerError:
        if self.is_input_error:
            return InputError(self.message)
        return FiedlerError(self.message)


def map_runs(
    function: Callable[[Registry, Any, Any], Outcome],
    shared: Any,
    tasks: Sequence[Any],
    registry: Registry,
    executor: Any,
    label: str,
    *,
    uses_local_threads: bool = True,
) -> list[Outcome | RunFailure]:
    """Return ``function(registry, shared, task)`` for each of ``tasks`` in order, or a `RunFailure` where it raised.

    Runs are concurrent, on ``executor``, or else the configured scheduler, or else local threads. ``shared`` is sent to
    each worker once, and ``label`` names the progress report. Without ``uses_local_threads``, local runs are
    sequential.
    """
    if executor is None:
        executor = registry.config.scheduler
    with registry.activate(), progress(label, len(tasks)) as advance:

        def run_locally(task: Any) -> Outcome | RunFailure:
            with control(progress=False):
                outcome = _try_run(function, registry, shared, task)
            advance(1)
            return outcome

        if executor is None and not uses_local_threads:
            outcomes = [run_locally(task) for task in tasks]
        elif executor is None:
            outcomes = parallel_map(run_locally, tasks, brief=MIN_PARALLEL_RUN_SECONDS)
        else:
            outcomes = _map_on_executor(executor, function, (registry, shared), tasks, advance)
    for index, outcome in enumerate(outcomes):
        if isinstance(outcome, RunFailure):
            outcomes[index] = replace(outcome, task=tasks[index])
    return outcomes


def require_success(outcomes: Sequence[Outcome | RunFailure]) -> list[Outcome]:
    """Return ``outcomes``, or raise the error of the first one that failed."""
    results = []
    for outcome in outcomes:
        if isinstance(outcome, RunFailure):
            raise outcome.to_error()
        results.append(outcome)
    return results


def _map_on_executor(
    executor: Any, function: Callable[..., Any], shared: Any, tasks: Sequence[Any], advance: Callable[[int], Any]
) -> list[Any]:
    """Return the outcomes of ``tasks``. Every task of a batch that raised gets that batch's failure."""
    outcomes: list[Any] = [None] * len(tasks)
    batches = iter_finished_batches(executor, partial(_run_batch, function), shared, tasks)
    with closing(batches):
        for start, stop, batch_outcomes in batches:
            if isinstance(batch_outcomes, Exception):
                batch_outcomes = [_make_failure(batch_outcomes)] * (stop - start)
            outcomes[start:stop] = batch_outcomes
            advance(stop - start)
    return outcomes


def _run_batch(
    function: Callable[..., Any], shared_payload: LazyPayload, task_payload: LazyPayload
) -> list[Any] | Exception:
    """Run a batch of tasks on a worker, or return the error if the worker cannot unpickle it."""
    location = f" (on the worker {get_worker_name()})"
    try:
        registry, shared = shared_payload.value
        tasks = task_payload.value
    except Exception as error:
        return FiedlerError(f"{format_exception_line(error)}{location}; install the same plugins on every worker")
    with override_settings(threads=1, progress=False):
        return [_try_run(function, registry, shared, task, location) for task in tasks]


def _make_failure(error: Exception, location: str = "") -> RunFailure:
    """Return a failure without its task, which may be a graph and need not be sent back from a worker."""
    return RunFailure(None, format_exception_line(error) + location, isinstance(error, InputError))


def _try_run(
    function: Callable[..., Outcome], registry: Registry, shared: Any, task: Any, location: str = ""
) -> Outcome | RunFailure:
    """Call ``function``. Return any error but `CancelledError` as a `RunFailure` whose message ends in ``location``."""
    try:
        with registry.activate():
            return function(registry, shared, task)
    except CancelledError:
        raise
    except Exception as error:
        return _make_failure(error, location)
