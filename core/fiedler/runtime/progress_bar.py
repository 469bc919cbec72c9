"""The terminal progress bar. Importing this module imports tqdm."""

import os
import shutil
import sys
import threading
from weakref import WeakSet

from tqdm import tqdm  # type: ignore[import-untyped, unused-ignore]

from fiedler.runtime.settings import Progress

_REDRAW_SECONDS = 0.1
_BAR_FORMAT = "{desc} [{bar:20}] {percentage:.0f}%"
_COUNTER_FORMAT = "{desc} ... {n:,.0f}"
_TASK_ONLY_FORMAT = "{desc} ..."


class ProgressBar(tqdm):  # type: ignore[misc, unused-ignore]
    """A one-line bar on standard error that shares no state with the host program's tqdm bars.

    By default tqdm starts a monitor thread that outlives the bar, and creates a multiprocessing lock, which fixes the
    process's start method. This class does neither.
    """

    monitor_interval = 0

    def __init__(self, report: Progress) -> None:
        terminal_size = shutil.get_terminal_size()  # tqdm's own lookup hides the bar if the terminal reports 0 by 0.
        super().__init__(
            desc=report.task,
            total=report.total or None,
            initial=_clamp_done(report),
            bar_format=_select_format(report),
            file=sys.stderr,
            ncols=terminal_size.columns - 1,  # Writing to the last column would wrap the line.
            nrows=terminal_size.lines,
            mininterval=_REDRAW_SECONDS,
            miniters=0,
            position=0,  # Nested tasks share one line.
            ascii=" #",
            leave=False,
        )

    def show_report(self, report: Progress) -> None:
        """Move the bar to ``report``, and redraw it if the redraw interval has passed."""
        self.bar_format = _select_format(report)
        self.update(_clamp_done(report) - self.n)

    @classmethod
    def reset_shared_state(cls) -> None:
        """Give this class its own thread lock and set of open bars, in place of those that tqdm shares."""
        cls.set_lock(threading.RLock())
        cls._instances = WeakSet[ProgressBar]()


def _clamp_done(report: Progress) -> float:
    """Return ``report.done``, capped at any total, since tqdm warns beyond it."""
    return min(report.done, report.total) if report.total else report.done


def _select_format(report: Progress) -> str:
    """Return the tqdm format for ``report``: a bar if it has a total, a counter if any work is done, else the task."""
    if report.total:
        return _BAR_FORMAT
    return _COUNTER_FORMAT if report.done else _TASK_ONLY_FORMAT


ProgressBar.reset_shared_state()
if hasattr(os, "register_at_fork"):  # Another thread may hold the lock at the time of a fork.
    os.register_at_fork(after_in_child=ProgressBar.reset_shared_state)
