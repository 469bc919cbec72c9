"""The current call's settings: registry, threads, limits, progress and cancellation.

They are stored in a context variable, so concurrent calls are isolated from each other.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from pydantic import BaseModel, ByteSize, ConfigDict, Field

from fiedler.runtime.errors import CancelledError


class Limits(BaseModel):
    """Resource limits, which are checked before work starts. They are the setting ``limits`` of a `Config`.

    Parameters
    ----------
    memory
        The most that one step may need; by default, the machine's.
    unpack_ratio
        How many times its own size a compressed file may unpack to.
    nesting
        How deep a GML, XML or JSON file may nest.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.Config(limits=fd.Limits(memory="2GB")).limits.memory
    2000000000
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    memory: ByteSize | None = Field(
        default=None, description="The most that one step may need; by default, the machine's."
    )
    unpack_ratio: float = Field(
        default=250, gt=1, description="How many times its own size a compressed file may unpack to."
    )
    nesting: int = Field(default=100, ge=8, le=400, description="How deep a GML, XML or JSON file may nest.")


class Progress(NamedTuple):
    """The progress of a task. The ``progress`` callback of `control` receives one at each step.

    Attributes
    ----------
    task : str
        The description of the task.
    done : float
        The amount of work completed.
    total : float or None
        The total amount of work, or None if that is unknown.

    Examples
    --------
    >>> import fiedler as fd
    >>> reports = []
    >>> with fd.control(progress=reports.append):
    ...     runs = fd.sweep(fd.sample("karate"), seeds=3)
    >>> max(report.done for report in reports if report.task == "sweeping")
    3.0
    """

    task: str
    done: float
    total: float | None


class Flag(Protocol):
    """A cancellation flag, such as ``threading.Event``."""

    def is_set(self) -> bool: ...


class Settings(NamedTuple):
    """The settings of one call.

    ``threads`` is None for all usable cores. ``progress`` is a callback, True for the default display, or False for
    none. Any flag in ``cancel`` stops the call, as does ``deadline``, a value of ``time.monotonic()``.
    """

    registry: Any = None
    threads: int | None = None
    limits: Limits = Limits()
    progress: Callable[[Progress], object] | bool = True
    cancel: tuple[Flag, ...] = ()
    deadline: float | None = None
    input_paths: set[Path] | None = None
    """The files that the running call has read."""


_DEFAULTS = Settings()
_current_settings: ContextVar[Settings] = ContextVar("fiedler_settings", default=_DEFAULTS)


def get_call_settings() -> Settings:
    """Return the settings of the current call."""
    return _current_settings.get()


@contextmanager
def override_settings(**changes: Any) -> Iterator[None]:
    """Replace the `Settings` fields in ``changes`` inside the block."""
    token = _current_settings.set(get_call_settings()._replace(**changes))
    try:
        yield
    finally:
        _current_settings.reset(token)


@contextmanager
def control(
    *,
    progress: Callable[[Progress], object] | bool | None = None,
    cancel: Flag | None = None,
    timeout: float | None = None,
) -> Iterator[None]:
    """Monitor or cancel the fiedler calls made inside the block.

    An outer block's ``cancel`` and ``timeout`` still apply.

    Parameters
    ----------
    progress : callable or bool, optional
        A function that receives each `Progress`, or False for no output. The default is the outer block's setting.
    cancel : threading.Event, optional
        Setting this event stops the running call.
    timeout : float, optional
        The seconds, from the start of the block, after which the running call is stopped.

    Returns
    -------
    context manager

    Raises
    ------
    CancelledError
        From the running call, once ``cancel`` is set or the timeout has passed.

    Examples
    --------
    >>> import fiedler as fd
    >>> with fd.control(timeout=0):
    ...     fd.detect(fd.sample("karate"))
    Traceback (most recent call last):
    fiedler.runtime.errors.CancelledError: timed out
    """
    outer = get_call_settings()
    if progress is None:
        progress = outer.progress
    cancel_flags = outer.cancel
    if cancel is not None:
        cancel_flags = (*cancel_flags, cancel)
    deadline = outer.deadline
    if timeout is not None:
        inner_deadline = time.monotonic() + timeout
        deadline = inner_deadline if deadline is None else min(deadline, inner_deadline)
    with override_settings(progress=progress, cancel=cancel_flags, deadline=deadline):
        yield


def checkpoint() -> None:
    """Raise `CancelledError` if the current call is cancelled or timed out. Call it between bounded units of work."""
    settings = get_call_settings()
    for flag in settings.cancel:
        if flag.is_set():
            raise CancelledError("cancelled")
    if settings.deadline is not None and time.monotonic() >= settings.deadline:
        raise CancelledError("timed out")
