"""How many cores this process may use, which on a shared machine is fewer than it can see."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_CGROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def granted() -> int:
    """The least that CPU affinity, a cgroup's quota, SLURM and Ray allow."""
    visible = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return math.ceil(min(limit for limit in (visible, *_quotas(), _from_slurm(), _from_ray()) if limit > 0))


def _quotas() -> Iterator[float]:
    """Of this process's cgroup and of each one above it."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []:
        _, controllers, path = line.split(":", 2)
        names = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]  # version 1, or 2
        for group in (own := Path(path.lstrip("/")), *own.parents):
            with suppress(OSError, ValueError):  # no such file, or "max"
                quota, period = " ".join((_CGROUPS / controllers / group / name).read_text() for name in names).split()
                yield int(quota) / int(period)


def _from_slurm() -> int:
    count = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE", "")
    return int(count) if count.isdecimal() else 0


def _from_ray() -> float:
    ray = sys.modules.get("ray")
    if ray and ray.is_initialized() and (context := ray.get_runtime_context()).worker.mode == ray.WORKER_MODE:
        return context.get_assigned_resources().get("CPU", 0)
    return 0
