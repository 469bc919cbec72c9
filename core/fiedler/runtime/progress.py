"""Progress reporting: to the caller's callback if there is one, and otherwise as a bar if stderr is a terminal."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from fiedler.runtime.settings import Progress, checkpoint, get_call_settings

if TYPE_CHECKING:
    from fiedler.runtime.progress_bar import ProgressBar


class _DelayedBar:
    """A progress callback that opens a bar once ``delay`` seconds have passed, so short tasks never import tqdm."""

    def __init__(self, delay: float) -> None:
        self._open_time = time.monotonic() + delay
        self._bar: ProgressBar | None = None

    def __call__(self, report: Progress) -> None:
        if self._bar is not None:
            self._bar.show_report(report)
        elif time.monotonic() >= self._open_time:
            from fiedler.runtime.progress_bar import ProgressBar

            self._bar = ProgressBar(report)

    def close(self) -> None:
        """Erase the bar, if it was opened."""
        if self._bar is not None:
            self._bar.close()


def _is_stderr_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


@contextmanager
def progress(task: str, total: float | None = None, *, delay: float = 0.5) -> Iterator[Callable[[float], None]]:
    """Report the progress of ``task`` towards ``total``.

    The block receives ``advance(amount)``, which is thread-safe and is also a `checkpoint`. A terminal shows nothing
    for the first ``delay`` seconds.
    """
    setting = get_call_settings().progress
    bar = _DelayedBar(delay) if setting is True and _is_stderr_terminal() else None
    callback = bar if isinstance(setting, bool) else setting
    lock = threading.Lock()
    done = 0.0

    def advance(amount: float) -> None:
        """Add ``amount`` to the completed work, report the new total to any callback, and call `checkpoint`."""
        nonlocal done
        if callback is not None:
            with lock:
                done += amount
                callback(Progress(task, done, total))
        checkpoint()

    try:
        advance(0)
        yield advance
    finally:
        if bar is not None:
            bar.close()
