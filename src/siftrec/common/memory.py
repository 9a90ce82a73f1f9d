"""Refusing work that cannot fit, before it starts."""

from pathlib import Path

import psutil

from siftrec.common.errors import SiftrecError

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def available() -> int:
    """Bytes that this process can still take, under any container limit or `ulimit -v`."""
    process = psutil.Process()
    used = process.memory_info()
    limits = [psutil.virtual_memory().available]
    if CONTAINER_LIMIT.exists() and (limit := CONTAINER_LIMIT.read_text().strip()).isdigit():
        limits.append(int(limit) - used.rss)
    if psutil.LINUX and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        limits.append(cap - used.vms)
    return max(min(limits), 0)


def require(needed: float, job: str) -> None:
    """Raise, with the estimate, if `job` needs more bytes than there are."""
    if needed > (free := available()):
        raise SiftrecError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free."
        )
