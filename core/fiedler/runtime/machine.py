"""The number of cores and the amount of memory that this process may use."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

_CGROUP_ROOT = Path("/sys/fs/cgroup")
_PROCESS_CGROUP_FILE = Path("/proc/self/cgroup")


def count_usable_cores() -> int:
    """Return the number of cores in the process's affinity mask, capped by a container's CPU quota."""
    if hasattr(os, "sched_getaffinity"):
        return _apply_cpu_quota(len(os.sched_getaffinity(0)))
    return os.cpu_count() or 1


@cache
def _apply_cpu_quota(core_count: int) -> int:
    """Return the minimum of ``core_count`` and joblib's CPU count, which respects a container's CPU quota."""
    from joblib import cpu_count

    return min(core_count, int(cpu_count()))


@cache
def get_usable_memory() -> int:
    """Return the machine's memory in bytes, capped by the limit of a container, a Slurm job or a systemd unit."""
    import psutil

    limits = [int(psutil.virtual_memory().total)]
    for path in _list_memory_limit_files():
        with suppress(OSError, ValueError):  # The cgroup doesn't exist, or its limit is "max".
            limits.append(int(path.read_text()))
    return min(limits)


def _list_memory_limit_files() -> Iterator[Path]:
    """Yield the memory limit file of each cgroup of this process, and of their ancestors."""
    with suppress(OSError):
        for line in _PROCESS_CGROUP_FILE.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            process_cgroup = PurePosixPath(path.lstrip("/"))
            for cgroup in (process_cgroup, *process_cgroup.parents):
                if not controllers:  # cgroup v2
                    yield _CGROUP_ROOT / cgroup / "memory.max"
                elif "memory" in controllers.split(","):  # cgroup v1
                    yield _CGROUP_ROOT / "memory" / cgroup / "memory.limit_in_bytes"
