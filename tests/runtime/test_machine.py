import os

import pytest

from fiedler import kit
from fiedler.runtime import machine


@pytest.fixture(autouse=True)
def _isolate_caches():
    def clear_caches():
        machine.get_usable_memory.cache_clear()
        machine._apply_cpu_quota.cache_clear()

    clear_caches()
    yield
    clear_caches()


@pytest.mark.parametrize(
    ("cgroup_lines", "limits"),
    [
        ("0::/", {"memory.max": 3000}),
        ("0::/slurm/job_7/step_0", {"slurm/job_7/memory.max": 3000, "slurm/job_7/step_0/memory.max": "max"}),
        ("0::/system.slice/a.service", {"system.slice/a.service/memory.max": 3000, "system.slice/b/memory.max": 1}),
        ("5:cpu:/x\n4:memory:/slurm/job_7", {"memory/slurm/job_7/memory.limit_in_bytes": 3000}),
        ("4:memory:/docker/container-id", {"memory/memory.limit_in_bytes": 3000}),
    ],
)
def test_memory_limit_uses_tightest_ancestor_cgroup(cgroup_lines, limits, tmp_path, monkeypatch):
    for name, text in (limits | {"cgroup": cgroup_lines}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(machine, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(machine, "_PROCESS_CGROUP_FILE", tmp_path / "cgroup")
    assert kit.threads.get_memory_limit() == 3000


def test_thread_count_respects_cpu_quota(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
    monkeypatch.setattr("joblib.cpu_count", lambda: 3)
    assert kit.threads.get_thread_count() == 3
