"""Threads, progress and limits.

Split the work into blocks that do not depend on the thread count, and run a serial kernel on each block.
"""

from fiedler.runtime.arrays import make_cursor
from fiedler.runtime.limits import get_memory_limit
from fiedler.runtime.progress import progress
from fiedler.runtime.settings import checkpoint
from fiedler.runtime.threads import PerThread, balanced_spans, get_thread_count, parallel_imap, spans

__all__ = [
    "PerThread",
    "balanced_spans",
    "checkpoint",
    "get_memory_limit",
    "get_thread_count",
    "make_cursor",
    "parallel_imap",
    "progress",
    "spans",
]
