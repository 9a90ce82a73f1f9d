"""Refusing work that cannot fit, before it starts."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import proclimits
import psutil

from siftrec.common.errors import SiftrecError

_assumed: ContextVar[float | None] = ContextVar("memory", default=None)


def available() -> int:
    """Bytes that this process can still take, under any container limit or `ulimit -v`."""
    limits = [psutil.virtual_memory().available]
    if budget := proclimits.get_memory_budget():
        limits.append(budget.available)
    if cap := address_limit():
        limits.append(cap - psutil.Process().memory_info().vms)
    return max(min(limits), 0)


def address_limit() -> int | None:
    """The bytes of `ulimit -v`. "No limit" is −1 in Python 3.11, and 2⁶⁴ − 1 in 3.15."""
    cap = psutil.Process().rlimit(psutil.RLIMIT_AS)[0] if psutil.LINUX else -1
    return cap if 0 < cap < 2**63 else None


@contextmanager
def assumed(free: float | None) -> Iterator[None]:
    """Within this, `require` checks work that is for another machine, with so many bytes."""
    token = _assumed.set(free)
    try:
        yield
    finally:
        _assumed.reset(token)


def require(needed: float, job: str) -> None:
    """Raise, with the estimate, if `job` needs more bytes than there are."""
    if needed > (free := _assumed.get() or available()):
        raise SiftrecError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free."
        )
